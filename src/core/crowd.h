// The joint fit of overlapping spots: the interface of the back ends, and the work on a batch.
#ifndef CS_CROWD_H
#define CS_CROWD_H

#include "core/localize.h"

// All arrays are on the device.
typedef struct {
  cs_crowd_plan plan;
  cs_array room;     // a column for each team, which holds only finite numbers at first
  cs_array records;  // a column for each spot, in no order
  cs_array places;   // CS_I32: the cs_place of each
  cs_array counters; // CS_I32: how many records there are, and how many tiles have been begun
  cs_array noise;    // CS_F64: a cs_crowd_noise for each tile; its data may be NULL
} cs_crowd;

typedef struct {
  // How many teams keep the device busy.
  cs_status (*teams)(cs_device *device, const cs_crowd_plan *plan, cs_type type, int64_t *teams);
  // Adds the records of some tiles, which are numbered through all frames.
  cs_status (*solve)(cs_device *device, const cs_frames *frames, const cs_crowd *crowd, int first,
                     int count);
} cs_crowd_ops;

extern const cs_crowd_ops cs_cpu_crowd, cs_cuda_crowd;

// The device memory that each frame of a batch needs.
int64_t cs_crowd_frame_bytes(const cs_crowd_plan *plan, cs_type type);

// Makes scratch for batches of up to so many `frames`.
cs_status cs_crowd_open(cs_device *device, const cs_movie *movie, cs_type type, int64_t frames,
                        cs_crowd *crowd);

// Sets the device to work on frames that have been calibrated and smoothed, and does not wait.
cs_status cs_crowd_start(cs_device *device, const cs_frames *frames, const cs_crowd *crowd);

// Fetches their spots, once that has been called. The table is whole only after cs_crowd_sort().
cs_status cs_crowd_finish(cs_device *device, const cs_frames *frames, const cs_crowd *crowd,
                          cs_found *found);

// This needs only the host, and so can run beside the next batch.
cs_status cs_crowd_sort(const cs_crowd *crowd, int64_t frames, cs_found *found);

#endif
