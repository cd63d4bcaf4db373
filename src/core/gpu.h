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

// A card that drives a display kills a launch of about 2 s.
typedef struct {
  bool is_on;
  int multiprocessors; // a block runs on one, and so has that share of cs_slice_work()
} cs_watchdog;

// What is loaded at run time: the driver, NVRTC, and the libraries that work on a card.
typedef enum { CS_CUDA_DRIVER, CS_CUDA_COMPILER, CS_CUDA_LIBRARIES, CS_CUDA_PARTS } cs_cuda_part;

typedef struct {
  // The driver is loaded when it is needed. The other parts must be loaded first, from files that
  // each come after those that they need. The message of a failure is a phrase.
  bool (*is_loaded)(cs_cuda_part part);
  cs_status (*load)(cs_cuda_part part, const char *const *files, int count);
  // As 1000 major + 10 minor, or 0 if there is none.
  int (*driver_version)(void);
  int (*compiler_version)(void);
  // Fails, with the reason, unless there is at least one card.
  cs_status (*count)(int *count);
  // Learning the free memory of a card that is not open takes a moment, so it is done on request.
  cs_status (*describe)(int card, bool find_free, cs_card *out);
  // Fails if the driver alone can tell that the card is of no use.
  cs_status (*check)(int card);
  // Opens a card that has passed `check`, and runs code on it. It stays until the process ends.
  cs_status (*open)(int card, cs_device **out);
  cs_watchdog (*watchdog)(cs_device *device);
  // What device code is compiled for: such as "sm_80" for machine code, or "compute_80" for PTX,
  // which the driver finishes. A card that is newer than the compiler gets PTX.
  cs_status (*choose_architecture)(int capability, bool needs_ptx, cs_architecture *out);
  cs_architecture (*architecture)(cs_device *device);
  // Compiling needs no card. A program goes through the cache on disk; its cubin, or PTX, is host
  // scratch.
  cs_status (*compile_program)(cs_device_code program, const char *architecture, cs_array *cubin);
  // Fills that cache on all threads. Code that does not compile is passed over.
  cs_status (*compile_together)(const cs_device_code *programs, int count,
                                const char *architecture);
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

static inline cs_watchdog cs_watchdog_of(cs_device *device) {
  return cs_gpu() && !cs_is_cpu(device) ? cs_gpu()->watchdog(device) : (cs_watchdog){false, 1};
}

// Do doubles run at half the rate of singles, and not at a thirtieth or less?
static inline bool cs_has_fast_doubles(const cs_device *device) {
  return 2 * cs_slice_work(device, CS_F64) >= cs_slice_work(device, CS_F32);
}

#endif
