#include "methods/fit_table.h"

#include "core/gpu.h"
#include "core/host.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/threads.h"
#include "core/transfer.h"

// R wants each column in a vector of its own, and a chunk's share of one is too short to fetch at
// full speed. So the table gathers on the device, up to this much at a time.
#define SLAB_BYTES ((int64_t)256 << 20)

double cs_slices_of_fit(const cs_device *device, const cs_fit_options *options, double work) {
  enum { PIXEL_COST = 24 };
  return PIXEL_COST * work * (options->control.maxit + 8) /
         cs_threaded_slice_work(device, options->type);
}

int64_t cs_fits_at_once(cs_device *device, const cs_fit_options *options, double work) {
  cs_watchdog watchdog = cs_watchdog_of(device);
  int64_t least = watchdog.is_on ? watchdog.multiprocessors : 256;
  if (cs_is_cpu(device)) least = 16 * cs_threads();
  return cs_max(least, (int64_t)(1 / cs_slices_of_fit(device, options, work)));
}

cs_status cs_share_or_stream(cs_device *device, const cs_fit_options *options, cs_array x,
                             cs_array *shared, cs_port *port) {
  if (x.cols == 1) return cs_fetch(device, x, options->type, NULL, shared);
  *port = cs_fit_port(options, x);
  return CS_OK;
}

static cs_chunk_job part_of(cs_chunk_job job, int64_t first, int64_t count) {
  for (int i = 0; i < CS_MAX_PORTS; i++) {
    cs_port *port = &job.in[i];
    if (port->array.data.raw)
      port->array = (port->by_column ? cs_cols : cs_rows)(port->array, first, count);
  }
  job.items = count;
  return job;
}

cs_status cs_fill_table(cs_device *device, const cs_fit_options *options, cs_chunk_job job,
                        const cs_fit_table *table) {
  job.items = table->rows;
  job.out[0] = (cs_port){.array = table->matrix, .type = options->type};
  if (table->matrix.data.raw || table->rows == 0) return cs_run_chunks(device, &job);

  int columns = cs_fit_columns(options->method);
  int64_t bytes = cs_min(SLAB_BYTES, cs_memory_available(device) / 4);
  int64_t rows = cs_min(table->rows, cs_max(1, bytes / (columns * cs_type_size(options->type))));
  // Long work goes a chunk to a slab, so that the progress of the whole can be told.
  if (rows < table->rows) rows = cs_min(rows, job.most_items);
  job.quiet = rows < table->rows;
  cs_array slab;
  CS_TRY(cs_scratch(device, options->type, rows, columns, &slab));
  for (int64_t first = 0; first < table->rows; first += rows) {
    cs_chunk_job part = part_of(job, first, cs_min(rows, table->rows - first));
    part.out[0].array = cs_rows(slab, 0, part.items);
    CS_TRY(cs_run_chunks(device, &part));
    for (int j = 0; j < columns; j++)
      CS_TRY(cs_copy(device, cs_rows(table->columns[j], first, part.items),
                     cs_cols(part.out[0].array, j, 1)));
    CS_TRY(cs_progress((double)(first + part.items) / (double)table->rows));
  }
  return CS_OK;
}
