// The CPU as a device: its memory is the host's, and its work is done when a call returns.
#include "core/device.h"

#include "core/convert.h"
#include "core/memory.h"

static cs_status ready(cs_device *device) {
  (void)device;
  return CS_OK;
}

// The latest blocks of middling size to be released are kept for arrays of the same size. The C
// library would often hand them back to the system, and new pages are slow to touch.
enum { LEAST_KEPT = 128 << 10, LARGEST_KEPT = 32 << 20, MOST_KEPT = 128 << 20, KEPT_BLOCKS = 128 };
typedef struct {
  cs_pointer data;
  int64_t bytes;
} block;
static block kept[KEPT_BLOCKS]; // the oldest first
static int kept_count;
static int64_t kept_bytes;

static cs_pointer take_kept(int index) {
  block taken = kept[index];
  memmove(kept + index, kept + index + 1, (size_t)(--kept_count - index) * sizeof *kept);
  kept_bytes -= taken.bytes;
  return taken.data;
}

static void trim(cs_device *device) {
  (void)device;
  while (kept_count > 0) cs_host_release(take_kept(kept_count - 1));
}

static cs_status allocate(cs_device *device, int64_t bytes, cs_pointer *data) {
  (void)device;
  for (int i = kept_count; bytes >= LEAST_KEPT && i-- > 0;)
    if (kept[i].bytes == bytes) {
      *data = take_kept(i);
      return CS_OK;
    }
  return cs_host_allocate(bytes, data);
}

static void release(cs_device *device, cs_pointer data, int64_t bytes) {
  (void)device;
  if (bytes < LEAST_KEPT || bytes > LARGEST_KEPT) {
    cs_host_release(data);
    return;
  }
  while (kept_count == KEPT_BLOCKS || kept_bytes + bytes > MOST_KEPT) cs_host_release(take_kept(0));
  kept[kept_count++] = (block){data, bytes};
  kept_bytes += bytes;
}

static int64_t free_bytes(cs_device *device) { return device->capacity - device->used; }

static cs_status zero(cs_device *device, cs_array x) {
  (void)device;
  if (cs_is_packed(x)) x = cs_reshape(x, cs_length(x), 1);
  for (int64_t col = 0; col < x.cols; col++) {
    cs_array column = cs_cols(x, col, 1);
    memset(column.data.raw, 0, (size_t)cs_bytes(column));
  }
  return CS_OK;
}

static cs_status copy(cs_device *device, cs_array to, cs_array from, const double *centre,
                      cs_queue queue) {
  (void)device, (void)queue;
  cs_convert(to, 0, from, 0, cs_length(to), centre);
  return CS_OK;
}

static cs_status in_order(cs_device *device, cs_queue queue, int event) {
  (void)device, (void)queue, (void)event;
  return CS_OK;
}

cs_device *cs_cpu_device(void) {
  static const cs_device_ops ops = {.enter = ready,
                                    .synchronize = ready,
                                    .allocate = allocate,
                                    .release = release,
                                    .free_bytes = free_bytes,
                                    .trim = trim,
                                    .zero = zero,
                                    .copy = copy,
                                    .signal = in_order,
                                    .await = in_order};
  static cs_device cpu = {
      .ops = &ops, .card = -1, .single_slice_work = 0x1p33, .double_slice_work = 0x1p33};
  cpu.capacity = cs_host_capacity();
  return &cpu;
}
