// Launches a function of a user's module.
#include "core/host.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/compiler.h"
#include "cuda/launch.h"

#include <time.h>

// A writable array is followed by a guard: as many bytes as the spare threads of a last block
// reach, filled with a pattern. That catches a missing `if (i < n)`, which would otherwise change
// some other array unnoticed.
enum { GUARD_BYTES = 8192, GUARD_PATTERN = 0xa5 };

static cs_status check_resources(cs_device *device, cs_function function,
                                 const cs_module_launch *launch) {
  int most_threads, fixed_shared;
  CS_DRIVER(device,
            cuFuncGetAttribute(&most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
  CS_DRIVER(device,
            cuFuncGetAttribute(&fixed_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
  int threads = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
  if (threads > most_threads)
    return cs_fail(CS_ERROR_ARGUMENT, "`block` has %d threads, and this function allows %d.",
                   threads, most_threads);
  int most_shared = cs_cuda(device)->shared_per_block - fixed_shared;
  if (launch->shared > most_shared)
    return cs_fail(CS_ERROR_ARGUMENT, "`shared` is %.0f bytes, and this card has room for %d.",
                   (double)launch->shared, most_shared);
  if (launch->shared > 0)
    CS_DRIVER(device, cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         (int)launch->shared));
  return CS_OK;
}

static cs_array guard_after(cs_array x) {
  cs_array guard = {{.u8 = x.data.u8 + cs_bytes(x)}, CS_U8, false, GUARD_BYTES, 1, GUARD_BYTES};
  return guard;
}

static cs_status place(cs_device *device, const cs_module_argument *argument, cs_array *placed) {
  cs_array given = cs_reshape(argument->given, cs_length(argument->given), 1);
  if (argument->passing == CS_READ_ONLY)
    return cs_fetch(device, given, argument->type, NULL, placed);
  int64_t spare = GUARD_BYTES / cs_type_size(argument->type);
  CS_TRY(cs_scratch(device, argument->type, given.rows + spare, 1, placed));
  *placed = cs_reshape(*placed, given.rows, 1);
  CS_CUDA(device, cudaMemsetAsync(guard_after(*placed).data.raw, GUARD_PATTERN, GUARD_BYTES,
                                  cs_stream(device)));
  return cs_copy(device, *placed, given);
}

static cs_status collect(cs_device *device, const cs_module_argument *argument, cs_array placed) {
  uint8_t guard[GUARD_BYTES];
  CS_CUDA(device,
          cudaMemcpy(guard, guard_after(placed).data.raw, GUARD_BYTES, cudaMemcpyDeviceToHost));
  for (int i = 0; i < GUARD_BYTES; i++)
    if (guard[i] != GUARD_PATTERN)
      return cs_fail(CS_ERROR_DEVICE,
                     "The function wrote past the end of %s. Make that longer, or stop the spare "
                     "threads with such as `if (i >= n) return;`.",
                     argument->label);
  return argument->result.data.raw ? cs_copy(device, argument->result, placed) : CS_OK;
}

// Spins for the first millisecond, which is all that most launches take, and then naps.
static cs_status wait_for_end(cs_device *device) {
  double started = cs_seconds();
  cudaError_t state;
  while ((state = cudaStreamQuery(cs_stream(device))) == cudaErrorNotReady) {
    if (cs_seconds() - started > 1e-3) nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    cs_status status = cs_poll();
    cs_cuda(device)->abandoned = status != CS_OK;
    CS_TRY(status);
  }
  CS_TRY(cs_cuda_status(device, state, "cuLaunchKernel"));
  return cs_synchronize(device); // which also flushes the function's printf()
}

cs_status cs_launch_module(cs_device *device, const cs_module_launch *launch) {
  cs_function function;
  CS_TRY(cs_cuda_image_function(device, &function, launch->image, launch->symbol));
  CS_TRY(check_resources(device, function, launch));

  cs_array placed[CS_MAX_ARGUMENTS];
  void *addresses[CS_MAX_ARGUMENTS];
  const cs_module_argument *arguments = launch->arguments;
  for (int i = 0; i < launch->argument_count; i++) {
    bool by_value = arguments[i].passing == CS_BY_VALUE;
    if (!by_value) CS_TRY(place(device, &arguments[i], &placed[i]));
    addresses[i] = by_value ? arguments[i].given.data.raw : &placed[i].data;
  }

  const unsigned *grid = launch->grid, *block = launch->block;
  if (grid[0] && grid[1] && grid[2])
    CS_DRIVER(device,
              cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                             (unsigned)launch->shared, cs_stream(device), addresses, NULL));
  CS_TRY(wait_for_end(device));
  for (int i = 0; i < launch->argument_count; i++)
    if (arguments[i].passing == CS_WRITABLE) CS_TRY(collect(device, &arguments[i], placed[i]));
  return CS_OK;
}
