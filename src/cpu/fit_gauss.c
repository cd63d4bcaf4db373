#include "cpu/fit_gauss.h"

#include "core/scope.h"
#include "core/threads.h"

static cs_status fit(cs_device *device, const cs_fit_options *options, cs_spot_form form,
                     const cs_spots *spots, cs_array table) {
  (void)device;
  const cs_spot_loops *loops = CS_PICK(cs_spot, options->type);
  int64_t groups = cs_ceil_div(table.rows, loops->width);
  int threads = (int)cs_min(groups, cs_threads_for(groups * spots->pixels.rows, 256));
  int turn CS_OMP_ONLY = (int)cs_max(1, cs_min(16, groups / threads / 8));
  cs_array room;
  CS_TRY(cs_host_scratch(options->type, cs_round_up(2 * spots->pixels.rows * loops->width, 16),
                         threads, &room));
  CS_OMP(parallel for num_threads(threads) schedule(dynamic, turn) if (threads > 1))
  for (int64_t group = 0; group < groups; group++)
    loops->fit(options, form, spots, table, group * loops->width,
               cs_cols(room, cs_thread_index(), 1).data);
  return CS_OK;
}

const cs_spot_ops cs_cpu_spot = {.fit = fit};
