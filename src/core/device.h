// A device, and the interface that each back end gives it.
#ifndef CS_DEVICE_H
#define CS_DEVICE_H

#include "core/array.h"
#include "core/host.h"
#include "core/status.h"
#include "core/threads.h"

typedef struct cs_device cs_device;

// Work runs in order on the main queue. The chunk loop overlaps it with copies on two more, and
// routines that run together use all eight. CS_QUEUE_HOST stands for the calling thread.
typedef enum { CS_QUEUE_MAIN, CS_QUEUE_UPLOAD, CS_QUEUE_DOWNLOAD, CS_QUEUE_HOST = 8 } cs_queue;

// The first two events belong to the chunk loop.
enum { CS_EVENT_FOLLOW = 2, CS_EVENTS };

typedef struct {
  // Makes the device current, or says why it cannot be used.
  cs_status (*enter)(cs_device *device);
  cs_status (*synchronize)(cs_device *device);
  // Memory is aligned to 64 bytes, and ordered on the main queue.
  cs_status (*allocate)(cs_device *device, int64_t bytes, cs_pointer *data);
  void (*release)(cs_device *device, cs_pointer data, int64_t bytes);
  int64_t (*free_bytes)(cs_device *device);
  // Hands unused memory back to the system.
  void (*trim)(cs_device *device);
  cs_status (*zero)(cs_device *device, cs_array x);
  // As cs_copy(), but where one side is on the host, the other is packed.
  cs_status (*copy)(cs_device *device, cs_array to, cs_array from, const double *centre,
                    cs_queue queue);
  // `await` holds a queue until the work before the event's latest `signal` is done.
  cs_status (*signal)(cs_device *device, cs_queue queue, int event);
  cs_status (*await)(cs_device *device, cs_queue queue, int event);
} cs_device_ops;

// Memory that cs_scratch() hands out in turn, so that work which is replayed allocates nothing.
typedef struct {
  cs_array memory; // CS_U8
  int64_t wanted;  // bytes asked for so far, which may be more than it has
} cs_workspace;

struct cs_device {
  const cs_device_ops *ops;
  cs_device *target;       // if set, this device only records work for that one: see recorder.h
  cs_workspace *workspace; // or NULL
  bool is_capturing;       // work goes into a graph, so nothing may wait for it: see routine.h
  int card;                // the CUDA ordinal, or -1 for the CPU
  int64_t capacity;        // this and the rest in bytes
  int64_t used, peak, uploaded, downloaded;
  int64_t scratch; // the part of `used` that the calls in progress hold
  int64_t settled; // the least that R has held since the latest collection
  int64_t live;    // the same, since the latest full collection

  double single_slice_work, double_slice_work; // see cs_slice_work()
};

static inline bool cs_is_cpu(const cs_device *device) { return device->card < 0; }
static inline bool cs_is_recorder(const cs_device *device) { return device->target != NULL; }
static inline cs_status cs_synchronize(cs_device *device) {
  return device->ops->synchronize(device);
}

// Holds one queue until another has done what it has been given so far.
static inline cs_status cs_follow(cs_device *device, cs_queue later, cs_queue earlier) {
  CS_TRY(device->ops->signal(device, earlier, CS_EVENT_FOLLOW));
  return device->ops->await(device, later, CS_EVENT_FOLLOW);
}

// The arithmetic operations that a card, or one CPU thread, does at its peak in about a tenth of a
// second: a power of two. A routine divides this by its cost in such operations to size its slices.
static inline double cs_slice_work(const cs_device *device, cs_type type) {
  return type == CS_F32 ? device->single_slice_work : device->double_slice_work;
}

// The same for all the CPU's threads. It is only for work whose result does not depend on the cuts.
static inline double cs_threaded_slice_work(const cs_device *device, cs_type type) {
  return cs_slice_work(device, type) * (cs_is_cpu(device) ? cs_threads() : 1);
}

// Waits for the slice in progress, so that an interrupt leaves little work behind, and polls.
static inline cs_status cs_end_slice(cs_device *device) {
  if (device->is_capturing) return CS_OK;
  CS_TRY(cs_synchronize(device));
  return cs_poll();
}

// A topic's header declares `extern const cs_<topic>_ops cs_cpu_<topic>, cs_cuda_<topic>;`, and
// CS_OPS(device, <topic>) is the table of that device's back end.
#ifdef CS_HAVE_CUDA
#define CS_OPS(device, topic) (cs_is_cpu(device) ? &cs_cpu_##topic : &cs_cuda_##topic)
#else
#define CS_OPS(device, topic) ((void)(device), &cs_cpu_##topic)
#endif

cs_device *cs_cpu_device(void);

#endif
