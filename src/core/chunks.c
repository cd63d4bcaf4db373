#include "core/chunks.h"

#include "core/host.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/survey.h"
#include "core/transfer.h"

// Enough to hide the cost of a launch, and little enough that the pipeline fills quickly.
#define STAGED_BYTES ((int64_t)32 << 20)
#define WORK_BYTES ((int64_t)1 << 30)

// Events 0 and 1 say that the work on a buffer is done.
enum { BUFFERS = 2 };

static bool is_staged(const cs_device *device, const cs_port *port) {
  return port->array.data.raw &&
         (!cs_is_reachable(device, port->array) || port->array.type != port->type || port->centre);
}

static int64_t width(const cs_port *port) {
  return port->by_column ? port->array.rows : port->array.cols;
}

static cs_array part(const cs_port *port, int64_t first, int64_t count) {
  return port->by_column ? cs_cols(port->array, first, count) : cs_rows(port->array, first, count);
}

static int64_t staged_bytes(const cs_device *device, const cs_port *ports) {
  int64_t bytes = 0;
  for (int i = 0; i < CS_MAX_PORTS; i++)
    if (is_staged(device, &ports[i])) bytes += width(&ports[i]) * cs_type_size(ports[i].type);
  return bytes;
}

static int64_t chunk_items(cs_device *device, const cs_chunk_job *job) {
  int64_t staged = staged_bytes(device, job->in) + staged_bytes(device, job->out);
  int64_t items = cs_min(job->items, cs_host.chunk_items);
  if (job->most_items) items = cs_min(items, job->most_items);
  if (staged && !job->costly) items = cs_min(items, STAGED_BYTES / staged);
  if (job->work_bytes) items = cs_min(items, WORK_BYTES / job->work_bytes);
  int64_t bytes = BUFFERS * staged + job->work_bytes;
  if (bytes) items = cs_min(items, cs_memory_available(device) / 2 / bytes);
  // Whole tiles keep the start of each chunk aligned.
  return items > 1024 && items < job->items ? items / 256 * 256 : cs_max(items, 1);
}

static cs_status allocate_buffers(cs_device *device, const cs_port *ports, int64_t items,
                                  cs_array *buffers) {
  for (int i = 0; i < CS_MAX_PORTS; i++)
    if (is_staged(device, &ports[i]))
      CS_TRY(cs_scratch(device, ports[i].type, width(&ports[i]), items, &buffers[i]));
  return CS_OK;
}

// Points `views` at the chunk's items: a staged port's view is its buffer, reshaped.
static void aim(const cs_device *device, const cs_port *ports, const cs_chunk *chunk,
                cs_array *views) {
  for (int i = 0; i < CS_MAX_PORTS; i++) {
    if (!ports[i].array.data.raw) continue;
    cs_array wanted = part(&ports[i], chunk->first, chunk->count);
    views[i] =
        is_staged(device, &ports[i]) ? cs_reshape(views[i], wanted.rows, wanted.cols) : wanted;
    views[i].on_host = false;
  }
}

static bool uploads(const cs_device *device, const cs_chunk_job *job) {
  for (int i = 0; i < CS_MAX_PORTS; i++)
    if (job->in[i].array.data.raw && !cs_is_reachable(device, job->in[i].array)) return true;
  return false;
}

typedef struct {
  cs_device *device;
  const cs_chunk_job *job;
  int64_t items;    // in a chunk
  bool checks_each; // chunk as it arrives; an input that the device can read is checked at once
  cs_chunk buffers[BUFFERS];
} loop;

static cs_chunk chunk_at(const loop *l, int64_t index) {
  cs_chunk chunk = l->buffers[index % BUFFERS];
  chunk.first = index * l->items;
  chunk.count = cs_min(l->items, l->job->items - chunk.first);
  aim(l->device, l->job->in, &chunk, chunk.in);
  aim(l->device, l->job->out, &chunk, chunk.out);
  return chunk;
}

// A job that uploads nothing leaves the queues apart, since it may run within another whose next
// chunk is on its way.
static cs_status follow(const loop *l, cs_queue later, cs_queue earlier) {
  return uploads(l->device, l->job) ? cs_follow(l->device, later, earlier) : CS_OK;
}

static cs_status load(const loop *l, int64_t index) {
  cs_chunk chunk = chunk_at(l, index);
  for (int i = 0; i < CS_MAX_PORTS; i++) {
    const cs_port *port = &l->job->in[i];
    if (!is_staged(l->device, port)) continue;
    CS_TRY(cs_copy_on(l->device, chunk.in[i], part(port, chunk.first, chunk.count), port->centre,
                      port->array.on_host ? CS_QUEUE_UPLOAD : CS_QUEUE_MAIN));
  }
  return CS_OK;
}

static bool is_refused(const cs_chunk_job *job) { return job->refused && *job->refused; }

static cs_status check(const loop *l, cs_array x) {
  cs_survey survey;
  CS_TRY(cs_scratch_survey(l->device, x, &survey));
  *l->job->refused = survey.bad_row >= 0;
  return CS_OK;
}

static cs_status work(const loop *l, int64_t index) {
  cs_chunk chunk = chunk_at(l, index);
  cs_scope scope = cs_scope_open();
  if (l->checks_each) CS_TRY(check(l, chunk.in[0]));
  if (!is_refused(l->job)) CS_TRY(l->job->work(l->device, &chunk, l->job->state));
  cs_scope_close(scope);
  return l->device->ops->signal(l->device, CS_QUEUE_MAIN, (int)(index % BUFFERS));
}

// It waits for the work, so the chunk's buffers are free afterwards.
static cs_status store(const loop *l, int64_t index) {
  cs_chunk chunk = chunk_at(l, index);
  CS_TRY(l->device->ops->await(l->device, CS_QUEUE_HOST, (int)(index % BUFFERS)));
  for (int i = 0; i < CS_MAX_PORTS; i++) {
    const cs_port *port = &l->job->out[i];
    if (!is_staged(l->device, port)) continue;
    CS_TRY(cs_copy_on(l->device, part(port, chunk.first, chunk.count), chunk.out[i], NULL,
                      port->array.on_host ? CS_QUEUE_DOWNLOAD : CS_QUEUE_MAIN));
  }
  return CS_OK;
}

static cs_status pipeline(cs_device *device, const cs_chunk_job *job) {
  loop l = {.device = device, .job = job, .items = chunk_items(device, job)};
  l.checks_each = job->checks && !cs_is_reachable(device, job->in[0].array);
  if (job->checks && !l.checks_each) CS_TRY(check(&l, job->in[0].array));
  int64_t count = cs_ceil_div(job->items, l.items);
  for (int buffer = 0; buffer < cs_min(BUFFERS, count); buffer++) {
    CS_TRY(allocate_buffers(device, job->in, l.items, l.buffers[buffer].in));
    CS_TRY(allocate_buffers(device, job->out, l.items, l.buffers[buffer].out));
  }
  CS_TRY(follow(&l, CS_QUEUE_UPLOAD, CS_QUEUE_MAIN));

  bool ahead = job->waits || l.checks_each;
  for (int64_t i = 0; i < count; i++) {
    if (i == 0 || !ahead) CS_TRY(load(&l, i));
    CS_TRY(follow(&l, CS_QUEUE_MAIN, CS_QUEUE_UPLOAD));
    if (ahead && i + 1 < count) {
      if (i > 0) CS_TRY(device->ops->await(device, CS_QUEUE_UPLOAD, (int)((i - 1) % BUFFERS)));
      CS_TRY(load(&l, i + 1));
    }
    CS_TRY(work(&l, i));
    if (is_refused(job)) return cs_synchronize(device);
    if (i > 0) CS_TRY(store(&l, i - 1));
    CS_TRY(job->quiet ? cs_poll() : cs_progress((double)i / (double)count));
  }
  return store(&l, count - 1);
}

cs_status cs_run_chunks(cs_device *device, const cs_chunk_job *job) {
  if (job->items == 0) return CS_OK;
  cs_scope scope = cs_scope_open();
  cs_status status = pipeline(device, job);
  // After a failure, a copy may still be on its way into the buffers.
  if (status != CS_OK) cs_synchronize(device);
  cs_scope_close(scope);
  return status;
}
