#include "core/routine.h"

static cs_status replay(cs_device *device, cs_routine *routine) {
  (void)device;
  return routine->work(routine->state);
}

static void release(cs_device *device, cs_routine *routine) { (void)device, (void)routine; }

const cs_routine_ops cs_cpu_routine = {replay, release};
