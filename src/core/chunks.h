// The chunk loop: runs a job over items a chunk at a time, in bounded device memory, uploading the
// next chunk and downloading the last while this one computes. It polls for interrupts.
#ifndef CS_CHUNKS_H
#define CS_CHUNKS_H

#include "core/device.h"

enum { CS_MAX_PORTS = 6 };

// An input or an output with a row, or a column, for each item.
typedef struct {
  cs_array array;       // on either side; a port whose data are NULL is skipped
  cs_type type;         // as the work sees it
  bool by_column;       // items are columns
  const double *centre; // optional, for an input whose items are rows: see cs_copy_centred()
} cs_port;

// The ports' parts, on the device. Where no copy is needed they are views of the ports' own arrays,
// so heed `stride`.
typedef struct {
  int64_t first, count;
  cs_array in[CS_MAX_PORTS], out[CS_MAX_PORTS];
} cs_chunk;

typedef struct {
  int64_t items;
  int64_t most_items; // that a chunk may hold, to keep it under a second; 0 for no limit
  int64_t work_bytes; // of scratch that `work` takes for each item; it is released after each chunk
  bool quiet;         // one step of a longer call, so report no progress
  bool waits;         // `work` waits for the device, so the next chunk sets out before it starts
  bool costly;        // a call of `work` costs much however small, so chunks are as large as fit
  bool checks;        // a value of the first input that is not finite sets `*refused`
  bool *refused;      // optional; once it is set, the job ends and its outputs mean nothing
  cs_port in[CS_MAX_PORTS], out[CS_MAX_PORTS];
  cs_status (*work)(cs_device *device, const cs_chunk *chunk, void *state);
  void *state;
} cs_chunk_job;

cs_status cs_run_chunks(cs_device *device, const cs_chunk_job *job);

#endif
