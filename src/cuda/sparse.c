// Products take the algorithms that cuSPARSE promises to repeat bit for bit.
#include "core/sparse.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "cuda/launch.h"
#include "maths/vectors.h"

enum { THREADS = 256, ROWS_PER_THREAD = 4 };

static cs_status sparse_status(cs_device *device, cusparseStatus_t status, const char *call) {
  if (status == CUSPARSE_STATUS_SUCCESS) return CS_OK;
  CS_TRY(cs_cuda_status(device, cudaGetLastError(), call));
  return cs_fail(status == CUSPARSE_STATUS_ALLOC_FAILED ? CS_ERROR_MEMORY : CS_ERROR_DEVICE,
                 "cuSPARSE reports \"%s\" in %.*s().", cusparseGetErrorString(status),
                 (int)strcspn(call, "("), call);
}

#define CUSPARSE(call) CS_TRY(sparse_status(device, call, #call))

static void destroy_sparse(void *descriptor) { cusparseDestroySpMat(descriptor); }
static void destroy_vector(void *descriptor) { cusparseDestroyDnVec(descriptor); }
static void destroy_matrix(void *descriptor) { cusparseDestroyDnMat(descriptor); }

static cudaDataType data_type(cs_array x) { return x.type == CS_F64 ? CUDA_R_64F : CUDA_R_32F; }

// The address of 1 or 0 in the type of `x`.
static const void *scalar(cs_array x, bool one) {
  static const double doubles[] = {0, 1};
  static const float floats[] = {0, 1};
  return x.type == CS_F64 ? (const void *)&doubles[one] : (const void *)&floats[one];
}

static cs_status times_vector(cs_device *device, cusparseSpMatDescr_t a, cs_array to,
                              cs_array from) {
  cusparseDnVecDescr_t x, y;
  CUSPARSE(cusparseCreateDnVec(&x, from.rows, from.data.raw, data_type(from)));
  CS_TRY(cs_defer(destroy_vector, x));
  CUSPARSE(cusparseCreateDnVec(&y, to.rows, to.data.raw, data_type(to)));
  CS_TRY(cs_defer(destroy_vector, y));
  size_t bytes;
  cs_array work;
#define PRODUCT                                                                                    \
  cs_cuda(device)->cusparse, CUSPARSE_OPERATION_NON_TRANSPOSE, scalar(to, true), a, x,             \
      scalar(to, false), y, data_type(to), CUSPARSE_SPMV_CSR_ALG2
  CUSPARSE(cusparseSpMV_bufferSize(PRODUCT, &bytes));
  CS_TRY(cs_scratch(device, CS_U8, (int64_t)bytes, 1, &work));
  CUSPARSE(cusparseSpMV(PRODUCT, work.data.raw));
#undef PRODUCT
  return CS_OK;
}

static cs_status describe_matrix(cs_device *device, cs_array x, cusparseDnMatDescr_t *descriptor) {
  CUSPARSE(cusparseCreateDnMat(descriptor, x.rows, x.cols, x.stride, x.data.raw, data_type(x),
                               CUSPARSE_ORDER_COL));
  return cs_defer(destroy_matrix, *descriptor);
}

static cs_status times_matrix(cs_device *device, cusparseSpMatDescr_t a, cs_array to,
                              cs_array from) {
  cusparseDnMatDescr_t x, y;
  CS_TRY(describe_matrix(device, from, &x));
  CS_TRY(describe_matrix(device, to, &y));
  size_t bytes;
  cs_array work;
#define PRODUCT                                                                                    \
  cs_cuda(device)->cusparse, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE,   \
      scalar(to, true), a, x, scalar(to, false), y, data_type(to), CUSPARSE_SPMM_CSR_ALG3
  CUSPARSE(cusparseSpMM_bufferSize(PRODUCT, &bytes));
  CS_TRY(cs_scratch(device, CS_U8, (int64_t)bytes, 1, &work));
  CUSPARSE(cusparseSpMM(PRODUCT, work.data.raw));
#undef PRODUCT
  return CS_OK;
}

static cs_status multiply(cs_device *device, const cs_sparse *a, cs_array to, cs_array from) {
  cs_cuda_context *context = cs_cuda(device);
  if (!context->cusparse) {
    cusparseHandle_t handle;
    CUSPARSE(cusparseCreate(&handle));
    CUSPARSE(cusparseSetStream(handle, cs_stream(device)));
    context->cusparse = handle;
  }
  cs_scope scope = cs_scope_open();
  cusparseSpMatDescr_t matrix;
  CUSPARSE(cusparseCreateCsr(&matrix, a->rows, a->cols, a->values.rows, a->starts.data.raw,
                             a->columns.data.raw, a->values.data.raw, CUSPARSE_INDEX_32I,
                             CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, data_type(to)));
  CS_TRY(cs_defer(destroy_sparse, matrix));
  CS_TRY((to.cols == 1 ? times_vector : times_matrix)(device, matrix, to, from));
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status find(cs_device *device, const char *name, cs_type type, cs_function *function) {
  return cs_cuda_function(device, function, "vectors.cu", name, "-DCS_BITS=%d", cs_type_bits(type));
}

static cs_status combine(cs_device *device, const cs_combination *c) {
  cs_function function;
  CS_TRY(find(device, "combine", c->y.type, &function));
  cs_grid grid = cs_grid_over(device, c->y.rows, THREADS);
  for (int64_t first = 0; first < c->y.cols; first += CS_COMBINED_COLUMNS) {
    grid.blocks_y = (int)cs_min(CS_COMBINED_COLUMNS, c->y.cols - first);
    cs_coefficients coefficients = {{0}, {0}};
    memcpy(coefficients.of_y, c->of_y + first, (size_t)grid.blocks_y * sizeof(double));
    memcpy(coefficients.of_x, c->of_x + first, (size_t)grid.blocks_y * sizeof(double));
    cs_array y = cs_cols(c->y, first, 1), x = cs_cols(c->x, first, 1);
    CS_TRY(CS_LAUNCH(device, function, grid, &y.data, &x.data, &c->scale.data, &y.rows,
                     &coefficients));
  }
  return CS_OK;
}

static cs_status partial_dots(cs_device *device, const cs_dots *dots, cs_array *partial) {
  cs_function function;
  cs_array a = dots->a, pairs;
  CS_TRY(find(device, "dots", a.type, &function));
  int64_t filling = cs_ceil_div(8L * cs_cuda(device)->multiprocessors, a.cols);
  cs_grid grid = cs_grid_of(
      cs_min(cs_ceil_div(a.rows, (int64_t)THREADS * ROWS_PER_THREAD), filling), THREADS, 0);
  grid.blocks_y = (int)cs_min(a.cols, 65535);
  CS_TRY(cs_scratch(device, CS_F64, 2 * grid.blocks, a.cols, &pairs));
  CS_TRY(cs_host_scratch(CS_F64, pairs.rows, pairs.cols, partial));
  CS_TRY(CS_LAUNCH(device, function, grid, &a.data, &dots->b.data, &dots->scale.data, &a.rows,
                   &a.cols, &pairs.data));
  return cs_copy(device, *partial, pairs);
}

const cs_sparse_ops cs_cuda_sparse = {
    .multiply = multiply, .combine = combine, .partial_dots = partial_dots};
