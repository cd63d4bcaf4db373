// Device code as R sees it: columns `file`, `name`, `options` and `generated`, which is "" for
// none.
#ifndef CS_GLUE_DEVICE_CODE_H
#define CS_GLUE_DEVICE_CODE_H

#include "core/host.h"

// For cs_host: they call R/cuda-foresee.R.
cs_status cs_foresee(cs_device_code missed, const char *architecture);
cs_status cs_find_help(const cs_device_code *missing, int count, const char *architecture);

#endif
