#include "cpu/dist.h"

static cs_status slice(cs_device *device, const cs_dist_slice *work) {
  (void)device;
  CS_PICK(cs_dist, work->x.type)->slice(work);
  return CS_OK;
}

const cs_dist_ops cs_cpu_dist = {slice};
