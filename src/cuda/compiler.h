// The parts of cs_cuda_gpu that compile device code, with NVRTC, and launch users' modules.
#ifndef CS_CUDA_COMPILER_H
#define CS_CUDA_COMPILER_H

#include "core/gpu.h"

enum { CS_MAX_OPTIONS_TEXT = 1024 };

int cs_compiler_version(void);
cs_status cs_choose_architecture(int capability, bool needs_ptx, cs_architecture *out);
cs_status cs_compile_cached(cs_device_code program, const char *architecture, cs_array *cubin);
cs_status cs_compile_together(const cs_device_code *programs, int count, const char *architecture);
// As cs_compile_cached(), but a miss compiles nothing and leaves the data of `cubin` NULL.
cs_status cs_read_cached(cs_device_code program, const char *architecture, cs_array *cubin);
cs_status cs_compile_module(const cs_module_source *source, const char *architecture,
                            cs_compiled_module *out);
cs_status cs_launch_module(cs_device *device, const cs_module_launch *launch);

#endif
