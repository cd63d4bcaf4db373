#include "cuda/launch.h"

#include "core/scope.h"
#include "cuda/cache.h"
#include "cuda/compiler.h"
#include "cuda/rehearsal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHARED_WITHOUT_ASKING = 48 * 1024 };

static bool find_module(const cs_cuda_context *context, uint64_t key, CUmodule *module) {
  for (size_t i = context->module_count; i-- > 0;) {
    *module = context->modules[i].module;
    if (context->modules[i].key == key) return true;
  }
  return false;
}

// A module stays loaded until the process ends.
static cs_status load_image(cs_device *device, uint64_t key, cs_array image, CUmodule *module) {
  cs_cuda_context *context = cs_cuda(device);
  cs_loaded_module *modules =
      realloc(context->modules, (context->module_count + 1) * sizeof *modules);
  if (!modules) return cs_fail(CS_ERROR_MEMORY, "The host is out of memory.");
  context->modules = modules;

  char log[4000] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log}; // NOLINT(performance-no-int-to-ptr)
  CUresult result = cuModuleLoadDataEx(module, image.data.raw, 2, options, values);
  if (result != CUDA_SUCCESS && *log)
    return cs_fail(CS_ERROR_COMPILE, "The NVIDIA driver cannot load the code:\n%s", log);
  CS_TRY(cs_cuda_status(device, result, "cuModuleLoadDataEx"));
  modules[context->module_count++] = (cs_loaded_module){key, *module};
  return CS_OK;
}

// The data of `cubin` are NULL if it has yet to be compiled.
static cs_status find_image(cs_device *device, cs_device_code program, cs_array *cubin) {
  const char *architecture = cs_cuda(device)->architecture.name;
  CS_TRY(cs_read_cached(program, architecture, cubin));
  if (cubin->data.raw || device->is_capturing) return CS_OK;
  CS_TRY(cs_host.foresee(program, architecture));
  return cs_read_cached(program, architecture, cubin);
}

static uint64_t key_of(cs_device_code program) {
  uint64_t key = cs_hash_text(cs_hash_text(CS_HASH_START, program.file), program.name);
  key = cs_hash_text(key, program.options);
  return program.generated ? cs_hash_text(key, program.generated) : key;
}

static cs_status load_module(cs_device *device, cs_device_code program, CUmodule *module) {
  uint64_t key = key_of(program);
  if (find_module(cs_cuda(device), key, module)) return CS_OK;

  cs_scope scope = cs_scope_open();
  cs_array cubin;
  CS_TRY(find_image(device, program, &cubin));
  if (!cubin.data.raw)
    CS_TRY(cs_compile_cached(program, cs_cuda(device)->architecture.name, &cubin));
  CS_TRY(load_image(device, key, cubin, module));
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status note_if_missing(cs_rehearsal *rehearsal, cs_device_code program) {
  uint64_t key = key_of(program);
  CUmodule module;
  if (find_module(cs_cuda(rehearsal->device), key, &module) || cs_is_noted(rehearsal, key))
    return CS_OK;
  cs_scope scope = cs_scope_open();
  cs_array cubin;
  CS_TRY(find_image(rehearsal->device, program, &cubin));
  if (cubin.data.raw) {
    CS_TRY(load_image(rehearsal->device, key, cubin, &module));
  } else {
    cs_note(rehearsal, key, program);
  }
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_cuda_image_function(cs_device *device, cs_function *out, cs_array image,
                                 const char *name) {
  uint64_t key = cs_hash(CS_HASH_START, image);
  CUmodule module;
  if (!find_module(cs_cuda(device), key, &module)) CS_TRY(load_image(device, key, image, &module));
  CS_DRIVER(device, cuModuleGetFunction(out, module, name));
  return CS_OK;
}

static cs_status find_function(cs_device *device, cs_function *out, cs_device_code program,
                               const char *name, const char *format, va_list arguments) {
  char options[CS_MAX_OPTIONS_TEXT];
  if (vsnprintf(options, sizeof options, format, arguments) >= (int)sizeof options)
    return cs_fail(CS_ERROR_INTERNAL, "The options for %s are too long.", program.file);
  program.options = options;
  program.name = name;
  *out = NULL;
  if (cs_cuda(device)->rehearsal) return note_if_missing(cs_cuda(device)->rehearsal, program);
  CUmodule module;
  CS_TRY(load_module(device, program, &module));
  CS_DRIVER(device, cuModuleGetFunction(out, module, name));
  return CS_OK;
}

cs_status cs_cuda_function(cs_device *device, cs_function *out, const char *file, const char *name,
                           const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  cs_status status =
      find_function(device, out, (cs_device_code){.file = file}, name, format, arguments);
  va_end(arguments);
  return status;
}

cs_status cs_cuda_generated_function(cs_device *device, cs_function *out, const char *file,
                                     const char *name, const char *generated, const char *format,
                                     ...) {
  va_list arguments;
  va_start(arguments, format);
  cs_device_code program = {.file = file, .generated = generated};
  cs_status status = find_function(device, out, program, name, format, arguments);
  va_end(arguments);
  return status;
}

// The real card would allow more than the one that it poses as.
static cs_status check_shared(cs_device *device, cs_function function, int64_t bytes) {
  int fixed, most = cs_cuda(device)->shared_per_block;
  CS_DRIVER(device, cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
  if (fixed + bytes <= most) return CS_OK;
  return cs_fail(CS_ERROR_INTERNAL,
                 "A launch needs %.0f bytes of shared memory, and the card has %d.",
                 (double)(fixed + bytes), most);
}

// Static shared memory counts towards the 48 KiB too, so ask well before that.
static cs_status allow_shared(cs_device *device, cs_function function, int64_t bytes) {
  if (cs_cuda(device)->is_posing) CS_TRY(check_shared(device, function, bytes));
  if (bytes > SHARED_WITHOUT_ASKING / 2)
    CS_DRIVER(device, cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         (int)bytes));
  return CS_OK;
}

cs_status cs_resident_blocks(cs_device *device, cs_function function, int threads, int64_t shared,
                             int64_t *blocks) {
  int each = 1;
  if (!cs_cuda(device)->rehearsal) {
    CS_TRY(allow_shared(device, function, shared));
    CS_DRIVER(device, cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, function, threads,
                                                                  (size_t)shared));
  }
  *blocks = cs_max(each, 1) * cs_cuda(device)->multiprocessors;
  return CS_OK;
}

cs_status cs_launch(cs_device *device, cs_function function, cs_grid grid, void **arguments) {
  if (cs_cuda(device)->rehearsal) return CS_OK;
  if (grid.blocks == 0 || grid.blocks_y == 0 || grid.blocks_z == 0) return CS_OK;
  if (grid.blocks > INT32_MAX) return cs_fail(CS_ERROR_INTERNAL, "A launch has too many blocks.");
  CS_TRY(allow_shared(device, function, grid.shared));
  CS_DRIVER(device, cuLaunchKernel(function, (unsigned)grid.blocks, (unsigned)grid.blocks_y,
                                   (unsigned)grid.blocks_z, (unsigned)grid.threads, 1, 1,
                                   (unsigned)grid.shared, cs_stream(device), arguments, NULL));
  return CS_OK;
}
