// Products with a kernel matrix whose points stay on the host. One side is held on the device, a
// block at a time, while the other goes by in the chunk loop.
#include "methods/kernel.h"

#include "core/chunks.h"
#include "core/map.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/transfer.h"

enum { PORT_POINTS, PORT_VECTORS };

typedef struct {
  const cs_streamed_product *job;
  cs_array held;    // features
  cs_array vectors; // those of the held columns
  cs_array sums[2]; // those of the held rows so far, and room for the next
} stream;

static cs_status make_features(cs_device *device, const cs_streamed_product *job, cs_array points,
                               cs_array *out) {
  CS_TRY(cs_scratch(device, job->type, points.rows, job->recipe.cols, out));
  CS_TRY(cs_fetch(device, points, CS_F64, NULL, &points));
  return CS_OPS(device, kernel)->features(device, points, job->recipe, *out);
}

static cs_status multiply(cs_device *device, const cs_streamed_product *job, cs_array x, cs_array y,
                          cs_array v, cs_array out) {
  cs_pairs pairs = {.kernel = job->kernel, .x = x, .y = y, .v = v, .width = v.cols, .quiet = true};
  return cs_kernel_multiply(device, pairs, out);
}

static cs_status multiply_rows(cs_device *device, const cs_chunk *chunk, void *state) {
  const stream *s = state;
  cs_array x;
  CS_TRY(make_features(device, s->job, chunk->in[PORT_POINTS], &x));
  return multiply(device, s->job, x, s->held, s->vectors, chunk->out[0]);
}

static cs_status add_columns(cs_device *device, const cs_chunk *chunk, void *state) {
  stream *s = state;
  cs_array y, part, before = s->sums[0], after = s->sums[1];
  CS_TRY(make_features(device, s->job, chunk->in[PORT_POINTS], &y));
  CS_TRY(cs_scratch(device, s->job->type, before.rows, before.cols, &part));
  CS_TRY(multiply(device, s->job, s->held, y, chunk->in[PORT_VECTORS], part));
  s->sums[0] = after;
  s->sums[1] = before;
  return CS_MAP(device, after, s->job->add, before, part);
}

// A point's features, a copy of it, and its vectors or sums, all as doubles.
static int64_t point_bytes(const cs_streamed_product *job) {
  return 8 * (job->recipe.cols + job->x.cols + 3 * job->v.cols);
}

static cs_chunk_job chunks_of(cs_array points, stream *s) {
  return (cs_chunk_job){.items = points.rows,
                        .work_bytes = 8 * (s->job->recipe.cols + s->job->v.cols),
                        .waits = true,
                        .in = {[PORT_POINTS] = {points, CS_F64}},
                        .state = s};
}

static cs_status stream_rows(cs_device *device, const cs_streamed_product *job) {
  stream s = {.job = job};
  CS_TRY(make_features(device, job, job->y, &s.held));
  CS_TRY(cs_fetch(device, job->v, job->type, NULL, &s.vectors));
  cs_chunk_job chunks = chunks_of(job->x, &s);
  chunks.out[0] = (cs_port){.array = job->out, .type = job->type};
  chunks.work = multiply_rows;
  return cs_run_chunks(device, &chunks);
}

static cs_status stream_columns(cs_device *device, const cs_streamed_product *job, int64_t first,
                                int64_t rows) {
  cs_scope scope = cs_scope_open();
  stream s = {.job = job};
  CS_TRY(make_features(device, job, cs_rows(job->x, first, rows), &s.held));
  for (int i = 0; i < 2; i++)
    CS_TRY(cs_scratch_zeros(device, CS_F64, rows, job->v.cols, &s.sums[i]));
  cs_chunk_job chunks = chunks_of(job->y, &s);
  chunks.in[PORT_VECTORS] = (cs_port){.array = job->v, .type = job->type};
  chunks.quiet = rows < job->x.rows;
  chunks.work = add_columns;
  CS_TRY(cs_run_chunks(device, &chunks));
  CS_TRY(cs_copy(device, cs_rows(job->out, first, rows), s.sums[0]));
  cs_scope_close(scope);
  return cs_progress((double)(first + rows) / (double)job->x.rows);
}

cs_status cs_kernel_stream(cs_device *device, const cs_streamed_product *job) {
  int64_t n = job->x.rows, most = cs_max(1, cs_memory_available(device) / 3 / point_bytes(job));
  if (job->y.rows <= most) return stream_rows(device, job);
  int64_t rows = cs_ceil_div(n, cs_ceil_div(n, most));
  for (int64_t first = 0; first < n; first += rows)
    CS_TRY(stream_columns(device, job, first, cs_min(rows, n - first)));
  return CS_OK;
}
