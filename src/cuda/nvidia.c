#include "cuda/nvidia.h"

#include <dlfcn.h>

#define TYPE(name, definition)
#define CONSTANT(name, value)
#define FUNCTION(part, result, name, suffix, ...) result (*(name))(__VA_ARGS__);
#include "cuda/nvidia_list.h"

static const struct {
  cs_cuda_part part;
  const char *symbol;
  void *pointer;
} functions[] = {
#define TYPE(name, definition)
#define CONSTANT(name, value)
#define FUNCTION(part, result, name, suffix, ...) {CS_CUDA_##part, #name suffix, (void *)&(name)},
#include "cuda/nvidia_list.h"
};

enum { FUNCTIONS = sizeof functions / sizeof *functions, MAX_FILES = 16 };

static bool loaded[CS_CUDA_PARTS];

bool cs_cuda_is_loaded(cs_cuda_part part) { return loaded[part]; }

static cs_status find_functions(cs_cuda_part part, void *const *handles, int count) {
  for (int i = 0; i < FUNCTIONS; i++) {
    if (functions[i].part != part) continue;
    void *address = NULL;
    for (int j = 0; j < count && !address; j++) address = dlsym(handles[j], functions[i].symbol);
    if (!address) return cs_fail(CS_ERROR_DEVICE, "%s() is missing", functions[i].symbol);
    // ISO C has no cast from dlsym()'s pointer to a function pointer.
    memcpy(functions[i].pointer, (const void *)&address, sizeof address);
  }
  return CS_OK;
}

cs_status cs_cuda_load(cs_cuda_part part, const char *const *files, int count) {
  if (loaded[part]) return CS_OK;
  if (count > MAX_FILES) return cs_fail(CS_ERROR_DEVICE, "there are too many files");
  void *handles[MAX_FILES];
  int opened = 0;
  while (opened < count && (handles[opened] = dlopen(files[opened], RTLD_LAZY | RTLD_LOCAL)))
    opened++;
  cs_status status = opened < count ? cs_fail(CS_ERROR_DEVICE, "%s", dlerror())
                                    : find_functions(part, handles, count);
  loaded[part] = status == CS_OK;
  // Left open, they would stand in for the files of the same names in the next place tried.
  while (!loaded[part] && opened > 0) dlclose(handles[--opened]);
  return status;
}
