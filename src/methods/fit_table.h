// What the batched fits share on their way through the chunk loop.
#ifndef CS_FIT_TABLE_H
#define CS_FIT_TABLE_H

#include "core/chunks.h"
#include "core/fit.h"

// The most fits that a chunk may hold if each sweep of one costs `work`, where a pixel of a round
// spot is 1, and all of them run to the iteration limit.
int64_t cs_fits_at_once(cs_device *device, const cs_fit_options *options, double work);

double cs_spot_work(cs_spot_form form);

// A port for data with a column for each fit.
static inline cs_port cs_fit_port(const cs_fit_options *options, cs_array x) {
  return (cs_port){.array = x, .type = options->type, .by_column = true};
}

// Fetches `x` into `shared` if its one column serves all fits, and otherwise makes it a port.
cs_status cs_share_or_stream(cs_device *device, const cs_fit_options *options, cs_array x,
                             cs_array *shared, cs_port *port);

// Runs `job`, whose first output port this sets to the rows of `table`.
cs_status cs_fill_table(cs_device *device, const cs_fit_options *options, cs_chunk_job job,
                        const cs_fit_table *table);

// How many slices of the whole device's work one fit takes, if it runs to the iteration limit.
double cs_slices_of_fit(const cs_device *device, const cs_fit_options *options, double work);

#endif
