// Copies go through a ring of pinned buffers: all threads fill or drain one, converting as they go,
// while the card moves another. cudaMemcpy() from R's own memory runs at a seventh of that rate.
#include "core/transfer.h"

#include "core/convert.h"
#include "core/host.h"
#include "core/scope.h"
#include "cuda/launch.h"

#define SLOT_BYTES ((int64_t)8 << 20)
enum { SMALL_BYTES = 32768, SLOTS_BETWEEN_POLLS = 64 };

// The next slot of the ring, once its latest copy is done.
static cs_status take_slot(cs_device *device, cs_staging_ring *ring, int *slot) {
  *slot = ring->next;
  ring->next = (*slot + 1) % CS_STAGING_SLOTS;
  cudaEvent_t *event = &ring->events[*slot];
  if (!*event) CS_CUDA(device, cudaEventCreateWithFlags(event, cudaEventDisableTiming));
  if (!ring->slots[*slot].raw)
    CS_CUDA(device, cudaHostAlloc(&ring->slots[*slot].raw, SLOT_BYTES, cudaHostAllocDefault));
  CS_CUDA(device, cudaEventSynchronize(*event));
  return CS_OK;
}

// Piece `index` of a packed array that is cut to the size of a slot.
static cs_array piece(cs_array x, int64_t index) {
  int64_t most = SLOT_BYTES / cs_type_size(x.type), length = cs_length(x);
  return cs_rows(cs_reshape(x, length, 1), index * most, cs_min(most, length - index * most));
}

static cs_status upload(cs_device *device, cs_array to, cs_array from, const double *centre,
                        cudaStream_t stream) {
  cs_staging_ring *ring = &cs_cuda(device)->up;
  if (cs_bytes(to) <= SMALL_BYTES) {
    // The driver takes its own copy of so little, and nothing waits for the card.
    double buffer[SMALL_BYTES / sizeof(double)];
    cs_convert(cs_host_array(buffer, to.type, cs_length(to), 1), 0, from, 0, cs_length(to), centre);
    CS_CUDA(device, cudaMemcpyAsync(to.data.raw, buffer, (size_t)cs_bytes(to),
                                    cudaMemcpyHostToDevice, stream));
    return CS_OK;
  }
  for (int64_t i = 0, done = 0; done < cs_length(to); i++) {
    int slot;
    CS_TRY(take_slot(device, ring, &slot));
    cs_array part = piece(to, i);
    cs_array staged = cs_host_array(ring->slots[slot].raw, to.type, part.rows, 1);
    cs_convert(staged, 0, from, done, part.rows, centre);
    CS_CUDA(device, cudaMemcpyAsync(part.data.raw, staged.data.raw, (size_t)cs_bytes(part),
                                    cudaMemcpyHostToDevice, stream));
    CS_CUDA(device, cudaEventRecord(ring->events[slot], stream));
    done += part.rows;
    if ((i + 1) % SLOTS_BETWEEN_POLLS == 0) CS_TRY(cs_poll());
  }
  return CS_OK;
}

static cs_status download(cs_device *device, cs_array to, cs_array from, cudaStream_t stream) {
  cs_staging_ring *ring = &cs_cuda(device)->down;
  ring->next = 0; // all are free, and small results then pin only one
  int64_t pieces = cs_ceil_div(cs_bytes(from), SLOT_BYTES), requested = 0, done = 0;
  int slots[CS_STAGING_SLOTS] = {0};
  for (int64_t i = 0; i < pieces; i++) {
    // A poll can run R code that uses the ring, so no request reaches past one.
    int64_t stop = cs_min(pieces, cs_round_up(i + 1, SLOTS_BETWEEN_POLLS));
    for (; requested < cs_min(stop, i + CS_STAGING_SLOTS); requested++) {
      int *slot = &slots[requested % CS_STAGING_SLOTS];
      CS_TRY(take_slot(device, ring, slot));
      cs_array part = piece(from, requested);
      CS_CUDA(device, cudaMemcpyAsync(ring->slots[*slot].raw, part.data.raw, (size_t)cs_bytes(part),
                                      cudaMemcpyDeviceToHost, stream));
      CS_CUDA(device, cudaEventRecord(ring->events[*slot], stream));
    }
    int slot = slots[i % CS_STAGING_SLOTS];
    CS_CUDA(device, cudaEventSynchronize(ring->events[slot]));
    int64_t count = piece(from, i).rows;
    cs_convert(to, done, cs_host_array(ring->slots[slot].raw, from.type, count, 1), 0, count, NULL);
    done += count;
    if ((i + 1) % SLOTS_BETWEEN_POLLS == 0) CS_TRY(cs_poll());
  }
  return CS_OK;
}

static cs_status copy_within(cs_device *device, cs_array to, cs_array from, const double *centre) {
  bool packed = cs_is_packed(to) && cs_is_packed(from);
  if (packed && !centre && to.type == from.type) {
    CS_CUDA(device, cudaMemcpyAsync(to.data.raw, from.data.raw, (size_t)cs_bytes(to),
                                    cudaMemcpyDeviceToDevice, cs_stream(device)));
    return CS_OK;
  }
  if (packed && !centre) from = cs_reshape(from, cs_length(from), 1);
  if (packed) to = cs_reshape(to, from.rows, from.cols);

  cs_scope scope = cs_scope_open();
  cs_array centres = {0};
  if (centre)
    CS_TRY(cs_clone(device, cs_host_array(centre, CS_F64, from.cols, 1), CS_F64, &centres));
  cs_function convert;
  CS_TRY(cs_cuda_function(device, &convert, "convert.cu", "convert", "-Dfrom_t=%s -Dto_t=%s",
                          cs_type_name(from.type), cs_type_name(to.type)));
  cs_grid grid = cs_grid_over(device, cs_ceil_div(from.rows, 4), from.rows < 256 ? 32 : 256);
  grid.blocks_y = (int)cs_min(from.cols, 65535);
  CS_TRY(CS_LAUNCH(device, convert, grid, &to.data, &to.stride, &from.data, &from.stride,
                   &from.rows, &from.cols, &centres.data));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_cuda_copy(cs_device *device, cs_array to, cs_array from, const double *centre,
                       cs_queue queue) {
  cudaStream_t stream = cs_cuda(device)->streams[queue];
  if (from.on_host) return upload(device, to, from, centre, stream);
  if (to.on_host) return download(device, to, from, stream);
  return copy_within(device, to, from, centre);
}
