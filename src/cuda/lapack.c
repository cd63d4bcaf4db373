// cuSOLVER's 64-bit interface, which takes the type as an argument.
#include "core/lapack.h"

#include "core/blas.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/launch.h"

static cs_status solver_status(cs_device *device, cusolverStatus_t status, const char *call) {
  if (status == CUSOLVER_STATUS_SUCCESS) return CS_OK;
  CS_TRY(cs_cuda_status(device, cudaGetLastError(), call));
  return cs_fail(status == CUSOLVER_STATUS_ALLOC_FAILED ? CS_ERROR_MEMORY : CS_ERROR_DEVICE,
                 "cuSOLVER reports error %d in %.*s().", (int)status, (int)strcspn(call, "("),
                 call);
}

#define CUSOLVER(call) CS_TRY(solver_status(device, call, #call))

// What one call needs beside its operands.
typedef struct {
  cs_scope scope;
  cusolverDnHandle_t handle;
  cudaDataType type;
  size_t device_bytes, host_bytes;
  cs_array device_work, host_work, info;
  bool reads_work; // the routine reads parts of its workspace that it has not written
} solver_call;

static cs_status begin(cs_device *device, cs_type type, solver_call *call) {
  cs_cuda_context *context = cs_cuda(device);
  if (!context->cusolver) {
    cusolverDnHandle_t handle;
    CUSOLVER(cusolverDnCreate(&handle));
    CUSOLVER(cusolverDnSetStream(handle, cs_stream(device)));
    context->cusolver = handle;
  }
  *call = (solver_call){.scope = cs_scope_open(),
                        .handle = context->cusolver,
                        .type = type == CS_F64 ? CUDA_R_64F : CUDA_R_32F};
  return cs_scratch_zeros(device, CS_I32, 1, 1, &call->info);
}

static cs_status allocate_work(cs_device *device, solver_call *call) {
  CS_TRY(cs_scratch(device, CS_U8, (int64_t)call->device_bytes, 1, &call->device_work));
  if (call->reads_work) CS_TRY(device->ops->zero(device, call->device_work));
  return cs_host_scratch(CS_U8, (int64_t)call->host_bytes, 1, &call->host_work);
}

// Waits for the call, so that its workspace on the host can go.
static cs_status finish(cs_device *device, const solver_call *call, int *info) {
  CS_TRY(cs_copy(device, cs_host_array(info, CS_I32, 1, 1), call->info));
  cs_scope_close(call->scope);
  return *info >= 0 ? CS_OK : cs_fail(CS_ERROR_INTERNAL, "cuSOLVER refuses argument %d.", -*info);
}

#define VECTOR(x) call.type, (x).data.raw
#define MATRIX(x) VECTOR(x), (x).stride

// Asks for the workspace of a routine, allocates it, and runs the routine.
#define RUN(routine, query, ...)                                                                   \
  CUSOLVER(cusolverDnX##routine##_bufferSize(call.handle, NULL, EXPAND query, call.type,           \
                                             &call.device_bytes, &call.host_bytes));               \
  CS_TRY(allocate_work(device, &call));                                                            \
  CUSOLVER(cusolverDnX##routine(call.handle, NULL, EXPAND query, __VA_ARGS__))
#define EXPAND(...) __VA_ARGS__
#define WORK                                                                                       \
  call.type, call.device_work.data.raw, call.device_bytes, call.host_work.data.raw,                \
      call.host_bytes, call.info.data.i32

static cs_status find(cs_device *device, const char *name, cs_type type, cs_function *function) {
  return cs_cuda_function(device, function, "dense.cu", name, "-DCS_BITS=%d", cs_type_bits(type));
}

// One launch, where cuSOLVER and the passes around it take half a dozen.
static cs_status small_cholesky(cs_device *device, cs_array r, cs_array a) {
  cs_function function;
  int n = (int)r.rows;
  CS_TRY(find(device, "small_cholesky", r.type, &function));
  return CS_LAUNCH(device, function, cs_grid_of(1, 256, 0), &r.data, &r.stride, &a.data, &a.stride,
                   &n);
}

// As finish(), but a failure stays on the device, as a NaN in `r`.
static cs_status finish_on_device(cs_device *device, const solver_call *call, cs_array r) {
  cs_function function;
  CS_TRY(find(device, "mark_failure", r.type, &function));
  CS_TRY(CS_LAUNCH(device, function, cs_grid_of(1, 1, 0), &r.data, &call->info.data));
  if (call->host_bytes > 0) CS_TRY(cs_end_slice(device));
  cs_scope_close(call->scope);
  return CS_OK;
}

// cuSOLVER's lower factorisation is much the faster, and worth two transposing passes.
static cs_status potrf(cs_device *device, cs_array r, cs_array a, int64_t *minor) {
  if (!minor && r.rows <= CS_LARGEST_SMALL_CHOLESKY) return small_cholesky(device, r, a);
  solver_call call;
  int info = 0;
  CS_TRY(begin(device, r.type, &call));
  CS_TRY(cs_triangle(device, r, a, CS_MIRROR_UPPER));
  RUN(potrf, (CUBLAS_FILL_MODE_LOWER, r.rows, MATRIX(r)), WORK);
  CS_TRY(cs_triangle(device, r, r, CS_LOWER_TO_UPPER));
  if (!minor) return finish_on_device(device, &call, r);
  CS_TRY(finish(device, &call, &info));
  *minor = info;
  return CS_OK;
}

static cs_status getrf(cs_device *device, cs_array a, cs_array swaps) {
  solver_call call;
  cs_array pivots;
  int info = 0;
  CS_TRY(begin(device, a.type, &call));
  CS_TRY(cs_scratch(device, CS_I64, a.cols, 1, &pivots));
  RUN(getrf, (a.rows, a.cols, MATRIX(a)), pivots.data.i64, WORK);
  CS_TRY(cs_copy(device, swaps, pivots));
  return finish(device, &call, &info);
}

static cs_status geqrf(cs_device *device, cs_array a, cs_array tau) {
  solver_call call;
  cs_array factors;
  int info = 0;
  CS_TRY(begin(device, a.type, &call));
  CS_TRY(cs_scratch_zeros(device, a.type, a.cols, 1, &factors));
  call.reads_work = true;
  RUN(geqrf, (a.rows, a.cols, MATRIX(a), VECTOR(factors)), WORK);
  CS_TRY(cs_copy(device, tau, factors));
  return finish(device, &call, &info);
}

static cs_status syevd(cs_device *device, cs_array a, cs_array values, bool vectors) {
  solver_call call;
  int info = 0;
  CS_TRY(begin(device, a.type, &call));
  cusolverEigMode_t job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  RUN(syevd, (job, CUBLAS_FILL_MODE_LOWER, a.rows, MATRIX(a), VECTOR(values)), WORK);
  CS_TRY(finish(device, &call, &info));
  return cs_check_converged(info);
}

static cs_status gesvd(cs_device *device, cs_array a, cs_array values, cs_array u, cs_array vt) {
  solver_call call;
  int info = 0;
  CS_TRY(begin(device, a.type, &call));
  signed char job = cs_length(u) > 0 ? 'A' : 'N';
  int64_t n = a.rows;
  call.reads_work = true;
  RUN(gesvd, (job, job, n, n, MATRIX(a), VECTOR(values), VECTOR(u), n, VECTOR(vt), n), WORK);
  CS_TRY(finish(device, &call, &info));
  return cs_check_converged(info);
}

// cuBLAS takes many times as long over this shape.
static cs_status solve_rows(cs_device *device, cs_array to, cs_array from, cs_array r) {
  enum { THREADS = 128 };
  cs_function function;
  int cols = (int)r.cols, width = cols <= 16 ? 16 : cols <= 32 ? 32 : 64;
  int64_t blocks;
  CS_TRY(cs_cuda_function(device, &function, "solve_rows.cu", "solve_rows",
                          "-DCS_BITS=%d -DWIDTH=%d", cs_type_bits(to.type), width));
  CS_TRY(cs_resident_blocks(device, function, THREADS, 0, &blocks));
  cs_grid grid = cs_grid_of(cs_min(blocks, cs_ceil_div(to.rows, THREADS)), THREADS, 0);
  return CS_LAUNCH(device, function, grid, &to.data, &to.stride, &from.data, &from.stride, &to.rows,
                   &cols, &r.data, &r.stride);
}

static cs_status permute_rows(cs_device *device, cs_array to, cs_array from, cs_array order) {
  cs_function function;
  CS_TRY(find(device, "permute_rows", to.type, &function));
  cs_grid grid = cs_grid_over(device, to.rows, 256);
  grid.blocks_y = (int)cs_min(to.cols, 65535);
  return CS_LAUNCH(device, function, grid, &to.data, &to.stride, &from.data, &from.stride, &to.rows,
                   &to.cols, &order.data);
}

static cs_status column_norms(cs_device *device, cs_array a, cs_array norms) {
  cs_function function;
  CS_TRY(find(device, "column_norms", a.type, &function));
  return CS_LAUNCH(device, function, cs_grid_of(a.cols, 256, 0), &a.data, &a.stride, &a.rows,
                   &norms.data);
}

const cs_lapack_ops cs_cuda_lapack = {.potrf = potrf,
                                      .getrf = getrf,
                                      .geqrf = geqrf,
                                      .syevd = syevd,
                                      .gesvd = gesvd,
                                      .solve_rows = solve_rows,
                                      .permute_rows = permute_rows,
                                      .column_norms = column_norms};
