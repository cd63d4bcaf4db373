#ifndef CS_GLUE_DEVICE_H
#define CS_GLUE_DEVICE_H

#include "core/gpu.h"

// The GPU back end with NVRTC loaded, or an error that says how to get it.
const cs_gpu_ops *cs_require_compiler(void);

#endif
