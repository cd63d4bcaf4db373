// An open card, and how CUDA's errors become statuses.
#ifndef CS_CUDA_CONTEXT_H
#define CS_CUDA_CONTEXT_H

#include "core/device.h"
#include "cuda/nvidia.h"

enum { CS_STAGING_SLOTS = 4 };

// Pinned buffers for transfers, each with the event that says it is free again.
typedef struct {
  cs_pointer slots[CS_STAGING_SLOTS];
  cudaEvent_t events[CS_STAGING_SLOTS];
  int next;
} cs_staging_ring;

typedef struct {
  uint64_t key;
  CUmodule module;
} cs_loaded_module;

typedef struct {
  cs_device device;
  bool lost;
  bool abandoned; // Ctrl-C has left a user's function running, and it may never end
  int capability; // 10 major + minor
  bool hopper;    // device code is built for sm_90a, so CS_HOPPER is 1 in it
  bool has_watchdog;
  bool is_posing; // as another card, whose limits launches must keep to
  int multiprocessors;
  int shared_per_block;                // bytes, at most
  cudaStream_t streams[CS_QUEUE_HOST]; // by cs_queue
  cudaEvent_t events[CS_EVENTS];
  cudaMemPool_t pool; // NULL on a card that has none
  cs_architecture architecture;

  int64_t room;      // what the pool could hold in all, when the driver was last asked
  double room_asked; // and when that was

  cs_staging_ring up, down; // apart, so that a result never waits for the next upload

  cs_loaded_module *modules;
  size_t module_count;
  struct cs_rehearsal
      *rehearsal; // set only in the copy of a context that rehearses: see rehearsal.h

  // Each library's handle is made on first use.
  struct cublasContext *cublas;
  struct cusolverDnContext *cusolver;
  struct cusparseContext *cusparse;
} cs_cuda_context;

static inline cs_cuda_context *cs_cuda(cs_device *device) { return (cs_cuda_context *)device; }
static inline cudaStream_t cs_stream(cs_device *device) {
  return cs_cuda(device)->streams[CS_QUEUE_MAIN];
}

// Also notes a fault that has killed the context.
cs_status cs_cuda_status(cs_device *device, cudaError_t error, const char *call);

#define CS_CUDA(device, call) CS_TRY(cs_cuda_status(device, call, #call))
// The driver's error codes are the runtime's.
#define CS_DRIVER CS_CUDA

// May this process still call CUDA on the device? Code that releases resources asks first.
bool cs_cuda_is_alive(cs_device *device);

// Parts of cs_device_ops that other files provide.
void cs_cuda_open_pool(cs_device *device);
cs_status cs_cuda_allocate(cs_device *device, int64_t bytes, cs_pointer *data);
void cs_cuda_release(cs_device *device, cs_pointer data, int64_t bytes);
int64_t cs_cuda_free_bytes(cs_device *device);
void cs_cuda_trim(cs_device *device);
cs_status cs_cuda_zero(cs_device *device, cs_array x);
cs_status cs_cuda_copy(cs_device *device, cs_array to, cs_array from, const double *centre,
                       cs_queue queue);

#endif
