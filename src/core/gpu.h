// What only a GPU back end has: cards, a compiler for device code, and users' modules.
#ifndef CS_GPU_H
#define CS_GPU_H

#include "core/device.h"

typedef struct {
  char name[256];
  int major, minor;    // the compute capability
  int64_t total, free; // bytes; `free` is -1 where it is not known
} cs_card;

typedef struct {
  const char *file;      // in inst/cuda
  const char *options;   // split at spaces
  const char *generated; // the text of "generated.cuh", or NULL
} cs_program;

typedef struct {
  char name[16];
} cs_architecture;

// A user's source. `expressions` name instances of templates, whose mangled names are wanted.
typedef struct {
  const char *name, *text;
  const char *const *options, *const *expressions;
  int option_count, expression_count;
} cs_module_source;

// All of it lives in the scope. Only `log` is set where the source does not compile.
typedef struct {
  const char *log, *ptx;
  cs_array cubin;
  const char **mangled; // the caller supplies one for each expression
} cs_compiled_module;

enum { CS_MAX_ARGUMENTS = 256 };

typedef enum { CS_BY_VALUE, CS_READ_ONLY, CS_WRITABLE } cs_passing;

typedef struct {
  const char *label; // for messages
  cs_passing passing;
  cs_array given;  // on either side; by value, the parameter's own bytes on the host
  cs_type type;    // of the elements that the function sees
  cs_array result; // where a writable argument is copied afterwards, unless its data are NULL
} cs_module_argument;

typedef struct {
  cs_array image;
  const char *symbol;
  unsigned grid[3], block[3];
  int64_t shared; // bytes
  const cs_module_argument *arguments;
  int argument_count;
} cs_module_launch;

typedef struct {
  // As 1000 major + 10 minor; the driver's is 0 if there is none.
  void (*versions)(int *runtime, int *driver);
  // Fails, with the reason, unless there is at least one card.
  cs_status (*count)(int *count);
  // Learning the free memory of a card that is not open takes a moment, so it is done on request.
  cs_status (*describe)(int card, bool find_free, cs_card *out);
  // A card's device lives until the process ends.
  cs_status (*open)(int card, cs_device **out);
  // What device code is compiled for on an open card, such as "sm_80".
  cs_architecture (*architecture)(cs_device *device);
  // Compiling needs no card. A program goes through the cache on disk; its cubin is host scratch.
  cs_status (*compile_program)(cs_program program, const char *architecture, cs_array *cubin);
  cs_status (*compile_module)(const cs_module_source *source, const char *architecture,
                              cs_compiled_module *out);
  // Waits for the function to end, so that a fault is reported by the call that caused it.
  cs_status (*launch_module)(cs_device *device, const cs_module_launch *launch);
} cs_gpu_ops;

extern const cs_gpu_ops cs_cuda_gpu;

// NULL in a build without CUDA.
static inline const cs_gpu_ops *cs_gpu(void) {
#ifdef CS_HAVE_CUDA
  return &cs_cuda_gpu;
#else
  return NULL;
#endif
}

#endif
