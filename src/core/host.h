// What the engine takes from the program that hosts it. The glue fills these in.
#ifndef CS_HOST_H
#define CS_HOST_H

#include "core/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  const char *file;      // in inst/cuda
  const char *options;   // split at spaces
  const char *generated; // the text of "generated.cuh", or NULL
  const char *name;      // of the one kernel that is wanted, or NULL for all
} cs_device_code;

typedef struct {
  int threads;                // 0 for the default
  int64_t memory_limit;       // bytes; INT64_MAX for none
  int64_t chunk_items;        // the most that the chunk loop takes at once; INT64_MAX for no limit
  int64_t failing_allocation; // counts down to an allocation that fails, for tests; 0 for none
  int64_t interrupted_poll;   // the same, to a poll that meets an interrupt
  const char *package_dir;    // holds cuda/ and include/
  const char *cache_dir;      // compiled device code
  cs_status (*poll)(double done);
  cs_status (*collect)(bool full);
  // Told of code that is not in the cache, the host may compile it with what usually follows.
  cs_status (*foresee)(cs_device_code missed, const char *architecture);
  // The host may start other processes on some of `missing`, which leave theirs in the cache.
  cs_status (*find_help)(const cs_device_code *missing, int count, const char *architecture);
} cs_host_services;

extern cs_host_services cs_host;

// Long work calls one of these between slices, on the main thread, and returns a failure at once.
// cs_progress() also reports the share of the whole call that is done.
static inline cs_status cs_poll(void) { return cs_host.poll(-1); }
static inline cs_status cs_progress(double done) { return cs_host.poll(done); }

// A monotonic clock.
double cs_seconds(void);

#endif
