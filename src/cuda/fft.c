// Transforms by cuFFT. They are out of place, and neither kind that is used writes to its input.
#include "core/fft.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/launch.h"

// A plan's tables are outside the pool, and for an awkward length they are larger than the data. So
// the plans that are kept are few, and serve at most 1 / PLANNED_SHARE of the card's memory in all,
// unless there is only one.
enum { MOST_PLANS = 16, PLANNED_SHARE = 32, THREADS = 256 };

typedef struct {
  cs_device *device;
  cs_fft_shape shape;
  cufftType type;
  int64_t served; // bytes of one transform of the batch
  cufftHandle handle;
  size_t work; // bytes
} plan;

// The most recently used comes first.
static plan plans[MOST_PLANS];
static int plan_count;

static cs_status fft_status(cs_device *device, cufftResult result, const char *call) {
  if (result == CUFFT_SUCCESS) return CS_OK;
  CS_TRY(cs_cuda_status(device, cudaGetLastError(), call));
  if (result == CUFFT_ALLOC_FAILED)
    return cs_fail(CS_ERROR_MEMORY, "The device has no room for a Fourier transform's tables.");
  if (result == CUFFT_INVALID_SIZE || result == CUFFT_NOT_SUPPORTED)
    return cs_fail(CS_ERROR_ARGUMENT, "cuFFT has no transform of this size. Pad to `nextn()`.");
  return cs_fail(CS_ERROR_DEVICE, "cuFFT reports error %d in %.*s().", (int)result,
                 (int)strcspn(call, "("), call);
}

#define CUFFT(call) CS_TRY(fft_status(device, call, #call))

// The plan may be on another card than `current`, and may still be running.
static void drop_oldest_plan(cs_device *current) {
  const plan *oldest = &plans[--plan_count];
  if (!cs_cuda_is_alive(oldest->device) || cs_cuda(oldest->device)->abandoned) return;
  cudaSetDevice(oldest->device->card);
  cudaStreamSynchronize(cs_stream(oldest->device));
  cufftDestroy(oldest->handle);
  cudaSetDevice(current->card);
}

static bool has_room_for(const plan *wanted) {
  int64_t served = wanted->served;
  for (int i = 0; i < plan_count; i++) served += plans[i].served;
  return plan_count < MOST_PLANS && served <= wanted->device->capacity / PLANNED_SHARE;
}

static cs_status configure_plan(plan *p) {
  cs_device *device = p->device;
  // cuFFT lists the fastest extent last.
  long long extents[CS_MAX_FFT_RANK];
  int rank = 0;
  for (int i = CS_MAX_FFT_RANK; i-- > 0;)
    if (p->shape.extents[i] > 1) extents[rank++] = p->shape.extents[i];
  CUFFT(cufftSetAutoAllocation(p->handle, 0));
  CUFFT(cufftMakePlanMany64(p->handle, rank, extents, NULL, 1, 1, NULL, 1, 1, p->type,
                            p->shape.batch, &p->work));
  CUFFT(cufftSetStream(p->handle, cs_stream(device)));
  return CS_OK;
}

static cs_status make_plan(plan *p) {
  cs_device *device = p->device;
  CUFFT(cufftCreate(&p->handle));
  cs_status status = configure_plan(p);
  if (status != CS_OK) cufftDestroy(p->handle);
  return status;
}

static bool is_same_plan(const plan *a, const plan *b) {
  return a->device == b->device && a->type == b->type &&
         memcmp(&a->shape, &b->shape, sizeof a->shape) == 0;
}

// Completes `wanted` with a handle, and makes it the most recent.
static cs_status find_plan(plan *wanted) {
  int at = 0;
  while (at < plan_count && !is_same_plan(&plans[at], wanted)) at++;
  if (at < plan_count) {
    *wanted = plans[at];
  } else {
    while (plan_count > 0 && !has_room_for(wanted)) drop_oldest_plan(wanted->device);
    if (make_plan(wanted) != CS_OK) {
      // The other plans, or the pool's idle memory, may hold what it needs.
      while (plan_count > 0) drop_oldest_plan(wanted->device);
      cs_cuda_trim(wanted->device);
      CS_TRY(make_plan(wanted));
    }
    at = plan_count++;
  }
  memmove(plans + 1, plans, (size_t)at * sizeof *plans);
  plans[0] = *wanted;
  return CS_OK;
}

static cufftResult run_plan(const plan *p, cs_array to, cs_array from, bool inverse) {
  int direction = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
  if (p->type == CUFFT_D2Z) return cufftExecD2Z(p->handle, from.data.f64, to.data.raw);
  if (p->type == CUFFT_R2C) return cufftExecR2C(p->handle, from.data.f32, to.data.raw);
  if (p->type == CUFFT_Z2Z) return cufftExecZ2Z(p->handle, from.data.raw, to.data.raw, direction);
  return cufftExecC2C(p->handle, from.data.raw, to.data.raw, direction);
}

static cs_status execute(cs_device *device, cufftType type, cs_fft_shape shape, cs_array to,
                         cs_array from, bool inverse) {
  plan p = {.device = device, .shape = shape, .type = type, .served = cs_bytes(to) / shape.batch};
  cs_array work;
  CS_TRY(find_plan(&p));
  CS_TRY(cs_scratch(device, CS_U8, cs_max(1, (int64_t)p.work), 1, &work));
  // A collection in that allocation runs R's finalizers, which could have displaced the plan.
  CS_TRY(find_plan(&p));
  CUFFT(cufftSetWorkArea(p.handle, work.data.raw));
  CUFFT(run_plan(&p, to, from, inverse));
  return CS_OK;
}

// Half of the transform, and then the rest from its symmetry.
static cs_status transform_reals(cs_device *device, cs_array to, cs_array from, cs_fft_shape shape,
                                 bool inverse) {
  int64_t length = cs_fft_length(shape), count = length / shape.extents[0] * cs_half_rows(shape);
  cs_array half;
  CS_TRY(cs_scratch(device, to.type, 2 * count, 1, &half));
  CS_TRY(execute(device, to.type == CS_F64 ? CUFFT_D2Z : CUFFT_R2C, shape, half, from, false));
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "fft.cu", "unfold", "-DCS_BITS=%d -Dindex_t=%s",
                          cs_type_bits(to.type), length <= INT32_MAX ? "uint32_t" : "uint64_t"));
  int sign = inverse ? -1 : 1;
  return CS_LAUNCH(device, function, cs_grid_over(device, count, THREADS), &to.data, &half.data,
                   &shape, &sign);
}

static cs_status transform(cs_device *device, cs_array to, cs_array from, cs_fft_shape shape,
                           bool inverse) {
  // cuFFT wants even real input aligned as complex numbers are.
  if ((uintptr_t)from.data.raw % (uintptr_t)(2 * cs_type_size(from.type)) != 0)
    CS_TRY(cs_clone(device, from, from.type, &from));
  if (cs_length(from) < cs_length(to)) return transform_reals(device, to, from, shape, inverse);
  return execute(device, to.type == CS_F64 ? CUFFT_Z2Z : CUFFT_C2C, shape, to, from, inverse);
}

const cs_fft_ops cs_cuda_fft = {transform};
