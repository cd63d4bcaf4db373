#include "core/routine.h"

static cs_status replay(cs_device *device, cs_routine *const *routines, int count) {
  (void)device;
  if (count == 1) return routines[0]->work(routines[0]->state);
  int worst = CS_OK;
  CS_OMP(parallel for num_threads(cs_threads_for(count, 1)) schedule(dynamic) reduction(max : worst))
  for (int i = 0; i < count; i++) worst = (int)cs_max(worst, routines[i]->work(routines[i]->state));
  return (cs_status)worst;
}

static void release(cs_device *device, cs_routine *routine) { (void)device, (void)routine; }

static cs_status rehearse(cs_device *device, cs_rehearsed work, const void *state) {
  (void)device, (void)work, (void)state;
  return CS_OK;
}

const cs_routine_ops cs_cpu_routine = {replay, release, rehearse};
