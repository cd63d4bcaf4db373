#include "cpu/evolve.h"

#include "core/scope.h"
#include "core/threads.h"

enum { ROWS_FOR_A_THREAD = 1 << 15 }; // summed over trees

static cs_status tune(cs_device *device, cs_type type, const cs_forest *forest) {
  (void)device;
  const cs_evolve_loops *loops = CS_PICK(cs_evolve, type);
  int threads = cs_threads_for(forest->count * forest->tuning_rows, ROWS_FOR_A_THREAD);
  cs_array room;
  CS_TRY(cs_host_scratch(type, cs_tuning_room(forest->largest), threads, &room));
  CS_OMP(parallel for num_threads(threads) if (threads > 1) schedule(dynamic))
  for (int64_t tree = 0; tree < forest->count; tree++)
    loops->tune(forest, tree, cs_cols(room, cs_thread_index(), 1).data.raw);
  return CS_OK;
}

static cs_status score(cs_device *device, cs_type type, const cs_forest *forest) {
  (void)device;
  const cs_evolve_loops *loops = CS_PICK(cs_evolve, type);
  CS_OMP_ONLY int threads = cs_threads_for(forest->count * forest->rows, ROWS_FOR_A_THREAD);
  CS_OMP(parallel for num_threads(threads) if (threads > 1) schedule(dynamic, 4))
  for (int64_t tree = 0; tree < forest->count; tree++) loops->score(forest, tree);
  return CS_OK;
}

const cs_evolve_ops cs_cpu_evolve = {tune, score};
