// Device memory, from a stream-ordered pool of our own. A card that has no pools, as some virtual
// ones do not, gets plain allocation, where each release waits for the work in progress.
#include "cuda/context.h"

#define LARGE ((int64_t)16 << 20)
#define SECONDS_BETWEEN_ASKING 0.05

// At each synchronisation the pool gives the driver back what it holds beyond this mark. Keeping
// an eighth of the card spares a loop from mapping its temporaries anew on every round.
static void set_release_mark(cs_device *device, int64_t used) {
  uint64_t mark = (uint64_t)(used + device->capacity / 8);
  cudaMemPoolSetAttribute(cs_cuda(device)->pool, cudaMemPoolAttrReleaseThreshold, &mark);
}

void cs_cuda_open_pool(cs_device *device) {
  struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned};
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device->card;
  cudaMemPool_t pool;
  if (cudaMemPoolCreate(&pool, &properties) != cudaSuccess) {
    cudaGetLastError();
    return;
  }
  cs_cuda(device)->pool = pool;
  set_release_mark(device, 0);
}

cs_status cs_cuda_allocate(cs_device *device, int64_t bytes, cs_pointer *data) {
  if (!cs_cuda(device)->pool)
    return cs_cuda_status(device, cudaMalloc(&data->raw, (size_t)cs_max(bytes, 1)), "cudaMalloc");
  CS_CUDA(device, cudaMallocFromPoolAsync(&data->raw, (size_t)cs_max(bytes, 1),
                                          cs_cuda(device)->pool, cs_stream(device)));
  if (bytes >= LARGE) set_release_mark(device, device->used + bytes);
  return CS_OK;
}

static void release_plainly(cs_device *device, cs_pointer data) {
  if (cs_cuda(device)->abandoned) return; // the wait might never end
  cudaStreamSynchronize(cs_stream(device));
  cudaFree(data.raw);
}

void cs_cuda_release(cs_device *device, cs_pointer data, int64_t bytes) {
  if (!cs_cuda_is_alive(device)) return;
  if (!cs_cuda(device)->pool) {
    release_plainly(device, data);
    return;
  }
  cudaFreeAsync(data.raw, cs_stream(device));
  if (bytes >= LARGE) set_release_mark(device, device->used);
}

static int64_t reserved_by_pool(cs_device *device) {
  if (!cs_cuda(device)->pool) return device->used;
  uint64_t reserved = 0;
  cudaMemPoolGetAttribute(cs_cuda(device)->pool, cudaMemPoolAttrReservedMemCurrent, &reserved);
  return (int64_t)reserved;
}

// Asking the driver is slow beside a chunk's work, and other processes can change its answer at any
// time anyway.
int64_t cs_cuda_free_bytes(cs_device *device) {
  cs_cuda_context *context = cs_cuda(device);
  if (cs_seconds() - context->room_asked > SECONDS_BETWEEN_ASKING) {
    size_t free_bytes = 0, total;
    cudaMemGetInfo(&free_bytes, &total);
    context->room = (int64_t)free_bytes + reserved_by_pool(device);
    context->room_asked = cs_seconds();
  }
  return cs_max(0, context->room - device->used);
}

void cs_cuda_trim(cs_device *device) {
  if (cs_cuda(device)->abandoned) return;
  if (!cs_cuda_is_alive(device) || reserved_by_pool(device) - device->used < 16 * LARGE) return;
  cudaStreamSynchronize(cs_stream(device));
  cudaMemPoolTrimTo(cs_cuda(device)->pool, 0);
}

cs_status cs_cuda_zero(cs_device *device, cs_array x) {
  if (cs_length(x) == 0) return CS_OK;
  size_t size = (size_t)cs_type_size(x.type);
  if (cs_is_packed(x))
    CS_CUDA(device, cudaMemsetAsync(x.data.raw, 0, (size_t)cs_bytes(x), cs_stream(device)));
  else
    CS_CUDA(device, cudaMemset2DAsync(x.data.raw, (size_t)x.stride * size, 0, (size_t)x.rows * size,
                                      (size_t)x.cols, cs_stream(device)));
  return CS_OK;
}
