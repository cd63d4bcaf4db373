// Work that is given to a device many times with the same addresses. The GPU captures it as a CUDA
// graph, so it must not allocate, wait or copy to or from the host. The CPU just calls it.
#ifndef CS_ROUTINE_H
#define CS_ROUTINE_H

#include "core/device.h"

// It starts as zeros but for `work` and `state`.
typedef struct {
  cs_status (*work)(const void *state);
  const void *state;
  bool is_warm; // its device code has been loaded, which a capture must not do
  struct CUgraphExec_st *graph;
} cs_routine;

// Work that only launches the engine's own kernels on `stand_in`, and never waits for a result.
typedef cs_status (*cs_rehearsed)(cs_device *stand_in, const void *state);

typedef struct {
  cs_status (*replay)(cs_device *device, cs_routine *const *routines, int count);
  void (*release)(cs_device *device, cs_routine *routine);
  // Compiles all that `work` would need, side by side, without doing any of it.
  cs_status (*rehearse)(cs_device *device, cs_rehearsed work, const void *state);
} cs_routine_ops;

extern const cs_routine_ops cs_cpu_routine, cs_cuda_routine;

static inline cs_status cs_replay(cs_device *device, cs_routine *routine) {
  return CS_OPS(device, routine)->replay(device, &routine, 1);
}

// Runs routines that share no memory side by side, on a card's queues or the CPU's threads. So
// their work must not poll, or touch anything of the engine's but its arrays.
static inline cs_status cs_replay_together(cs_device *device, cs_routine *const *routines,
                                           int count) {
  return CS_OPS(device, routine)->replay(device, routines, count);
}

// The routine may be replayed again afterwards.
static inline void cs_routine_release(cs_device *device, cs_routine *routine) {
  CS_OPS(device, routine)->release(device, routine);
}

#endif
