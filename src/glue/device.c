// Entries that choose, describe and time devices.
#include "glue/device.h"

#include "core/host.h"
#include "core/memory.h"
#include "core/threads.h"
#include "core/view.h"
#include "cpu/simd.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/results.h"

#include <stdio.h>

static cs_device *current;

cs_device *cs_current(void) {
  cs_device *recorder = cs_recorder_in_use();
  if (recorder) return recorder;
  if (!current) cs_call_r("use_default_device", R_NilValue);
  if (!current) cs_abort(CS_ERROR_INTERNAL, "No device has been chosen.");
  cs_check(current->ops->enter(current));
  return current;
}

static const cs_gpu_ops *require_gpu(void) {
  if (cs_gpu()) return cs_gpu();
  cs_abort(CS_ERROR_DEVICE, "cudastat was built without CUDA, which it uses on Linux only, and not "
                            "if it is installed with CUDASTAT_CUDA=no.");
}

const cs_gpu_ops *cs_require_compiler(void) {
  if (!require_gpu()->is_loaded(CS_CUDA_COMPILER)) cs_call_r("load_compiler", R_NilValue);
  return cs_gpu();
}

static cs_device *open_card(int card) {
  cs_device *device = NULL;
  cs_check(require_gpu()->check(card));
  if (!cs_gpu()->is_loaded(CS_CUDA_LIBRARIES)) cs_call_r("load_libraries", R_NilValue);
  cs_check(cs_gpu()->open(card, &device));
  return device;
}

// NULL, or why the files cannot be loaded.
CS_ENTRY(load_cuda) {
  SEXP files = cs_arg(args, "files");
  cs_cuda_part part = cs_arg_flag(args, "compiler") ? CS_CUDA_COMPILER : CS_CUDA_LIBRARIES;
  cs_status status = require_gpu()->load(part, cs_strings_of(files), Rf_length(files));
  return status == CS_OK ? R_NilValue : Rf_mkString(cs_message());
}

// An error unless the card works. It does not become the device in use.
CS_ENTRY(open_card) {
  open_card((int)cs_arg_count(args, "card"));
  return R_NilValue;
}

CS_ENTRY(set_folders) {
  static char package_dir[4096], cache_dir[4096];
  snprintf(package_dir, sizeof package_dir, "%s", cs_arg_string(args, "package"));
  snprintf(cache_dir, sizeof cache_dir, "%s", cs_arg_string(args, "cache"));
  cs_host.package_dir = package_dir;
  cs_host.cache_dir = cache_dir;
  return R_NilValue;
}

// `card` is -1 for the CPU, or NULL to leave the choice open.
CS_ENTRY(use_device) {
  cs_device *device = NULL;
  if (cs_arg(args, "card") != R_NilValue) {
    int card = (int)cs_arg_double(args, "card");
    device = card < 0 ? cs_cpu_device() : open_card(card);
  }
  current = device;
  return R_NilValue;
}

CS_ENTRY(current_card) { return current ? Rf_ScalarInteger(current->card) : R_NilValue; }

// A list for each card; an error, with the reason, if there is none.
CS_ENTRY(cards) {
  int count;
  cs_check(require_gpu()->count(&count));
  SEXP cards = PROTECT(Rf_allocVector(VECSXP, count));
  for (int i = 0; i < count; i++) {
    cs_card card;
    cs_check(require_gpu()->describe(i, cs_arg_flag(args, "find_free"), &card));
    SEXP row = SET_VECTOR_ELT(cards, i, CS_NEW_LIST("name", "capability", "total", "free"));
    SET_VECTOR_ELT(row, 0, Rf_mkString(card.name));
    SET_VECTOR_ELT(row, 1, Rf_ScalarReal(card.major + card.minor / 10.0));
    SET_VECTOR_ELT(row, 2, Rf_ScalarReal((double)card.total));
    SET_VECTOR_ELT(row, 3, Rf_ScalarReal(card.free < 0 ? NA_REAL : (double)card.free));
  }
  UNPROTECT(1);
  return cards;
}

// NULL in a build without CUDA.
CS_ENTRY(driver_version) {
  return cs_gpu() ? Rf_ScalarInteger(cs_gpu()->driver_version()) : R_NilValue;
}

// `runtime` is the version of the toolkit, which this loads if it can.
CS_ENTRY(build_info) {
  if (cs_gpu() && !cs_gpu()->is_loaded(CS_CUDA_COMPILER))
    cs_call_r("try_load_compiler", R_NilValue);
  SEXP info = PROTECT(CS_NEW_LIST("runtime", "driver", "threads", "simd"));
  SET_VECTOR_ELT(info, 0, Rf_ScalarInteger(cs_gpu() ? cs_gpu()->compiler_version() : 0));
  SET_VECTOR_ELT(info, 1, Rf_ScalarInteger(cs_gpu() ? cs_gpu()->driver_version() : 0));
  SET_VECTOR_ELT(info, 2, Rf_ScalarInteger(cs_threads()));
  SET_VECTOR_ELT(info, 3, Rf_mkString(cs_simd_name(cs_simd())));
  UNPROTECT(1);
  return info;
}

// The device's operations in a slice of work, in each precision.
CS_ENTRY(slice_work) {
  cs_device *device = cs_current();
  SEXP work = PROTECT(CS_NEW_LIST("single", "double"));
  SET_VECTOR_ELT(work, 0, Rf_ScalarReal(cs_slice_work(device, CS_F32)));
  SET_VECTOR_ELT(work, 1, Rf_ScalarReal(cs_slice_work(device, CS_F64)));
  UNPROTECT(1);
  return work;
}

CS_ENTRY(memory) {
  cs_device *device = cs_current();
  cs_check(cs_free_parents(device));
  int64_t limit = cs_min(cs_host.memory_limit, device->used + device->ops->free_bytes(device));
  int64_t bytes[] = {device->used, device->peak, limit, device->uploaded, device->downloaded};
  SEXP result = PROTECT(CS_NEW_LIST("used", "peak", "limit", "uploaded", "downloaded"));
  for (int i = 0; i < 5; i++) SET_VECTOR_ELT(result, i, Rf_ScalarReal((double)bytes[i]));
  if (cs_arg_flag(args, "reset")) device->peak = device->used;
  UNPROTECT(1);
  return result;
}

CS_ENTRY(trim) {
  if (!current) return R_NilValue;
  cs_check(cs_free_parents(current));
  current->ops->trim(current);
  return R_NilValue;
}

static void force_arrays(SEXP x, int depth) {
  cs_value *value = cs_value_held(x);
  if (value) cs_check(cs_value_force(value));
  for (R_xlen_t i = 0; TYPEOF(x) == VECSXP && depth > 0 && i < Rf_xlength(x); i++)
    force_arrays(VECTOR_ELT(x, i), depth - 1);
}

// Computes the arrays in `value`, waits for the device, and reads the clock.
CS_ENTRY(finish) {
  force_arrays(cs_arg(args, "value"), 8);
  cs_check(cs_synchronize(cs_current()));
  return Rf_ScalarReal(cs_seconds());
}

CS_ENTRY(threads) { return Rf_ScalarInteger(cs_threads()); }

CS_ENTRY(set_blas_threads) {
  return Rf_ScalarInteger(cs_set_blas_threads((int)cs_arg_count(args, "count")));
}

// For tests: makes the n-th allocation from now fail, or the n-th poll meet an interrupt, and
// returns what was left of that count before.
CS_ENTRY(arm_fault) {
  bool poll = cs_arg_choice(args, "fault", (const char *[]){"allocation", "interrupt", NULL});
  int64_t *count = poll ? &cs_host.interrupted_poll : &cs_host.failing_allocation, left = *count;
  *count = cs_arg_count(args, "n");
  return Rf_ScalarReal((double)left);
}

// For tests: what a card of this capability would have its code compiled for.
CS_ENTRY(choose_architecture) {
  int capability = (int)cs_arg_count(args, "capability");
  cs_architecture chosen;
  cs_check(cs_require_compiler()->choose_architecture(capability, false, &chosen));
  return Rf_mkString(chosen.name);
}

// For tests: compiles a file of inst/cuda, and returns the cubin.
CS_ENTRY(compile) {
  cs_device_code program = {cs_arg_string(args, "file"), cs_arg_string(args, "options"), NULL,
                            NULL};
  if (cs_arg(args, "generated") != R_NilValue) program.generated = cs_arg_string(args, "generated");
  cs_array cubin;
  cs_check(
      cs_require_compiler()->compile_program(program, cs_arg_string(args, "architecture"), &cubin));
  SEXP result = Rf_allocVector(RAWSXP, (R_xlen_t)cubin.rows);
  memcpy(RAW(result), cubin.data.raw, (size_t)cubin.rows);
  return result;
}
