#include "cuda/blas.h"

#include "core/blas.h"
#include "core/scope.h"
#include "core/tf32.h"
#include "cuda/launch.h"

cs_status cs_cublas_status(cs_device *device, cublasStatus_t status, const char *call) {
  if (status == CUBLAS_STATUS_SUCCESS) return CS_OK;
  CS_TRY(cs_cuda_status(device, cudaGetLastError(), call));
  return cs_fail(status == CUBLAS_STATUS_ALLOC_FAILED ? CS_ERROR_MEMORY : CS_ERROR_DEVICE,
                 "cuBLAS reports \"%s\" in %.*s().", cublasGetStatusString(status),
                 (int)strcspn(call, "("), call);
}

cs_status cs_cublas(cs_device *device, cublasHandle_t *handle) {
  cs_cuda_context *context = cs_cuda(device);
  if (!context->cublas) {
    // Without a workspace of its own, cuBLAS puts allocations into the graphs that capture it.
    size_t bytes = (size_t)(context->capability >= 90 ? 32 : 4) << 20;
    cs_pointer workspace;
    CS_CUBLAS(device, cublasCreate(handle));
    CS_CUBLAS(device, cublasSetStream(*handle, cs_stream(device)));
    CS_CUDA(device, cudaMalloc(&workspace.raw, bytes));
    CS_CUBLAS(device, cublasSetWorkspace(*handle, workspace.raw, bytes));
    context->cublas = *handle;
  }
  *handle = context->cublas;
  return CS_OK;
}

// Calls the routine for the type of `x`.
#define BLAS(x, name, ...)                                                                         \
  cs_cublas_status(device,                                                                         \
                   (x).type == CS_F64 ? cublasD##name(handle, __VA_ARGS__)                         \
                                      : cublasS##name(handle, __VA_ARGS__),                        \
                   #name)
#define SCALAR(x, value)                                                                           \
  ((x).type == CS_F64 ? (const void *)&(double){value} : (const void *)&(float){(float)(value)})
#define MATRIX(x) (x).data.raw, (int)(x).stride

static cublasOperation_t op(bool transpose) { return transpose ? CUBLAS_OP_T : CUBLAS_OP_N; }

// Where the matrix about fits the L2 cache, these kernels beat cuBLAS by a tenth or more.
static bool is_tall_times_vector(const cs_product *p) {
  bool is_plain = p->c.cols == 1 && !p->transpose_b && p->alpha == 1 && p->beta == 0;
  return is_plain && p->a.rows >= 8192 && cs_length(p->a) <= 1 << 23 && p->a.cols >= 16 &&
         p->a.cols <= (p->transpose_a ? 512 : 64);
}

static cs_status tall_times_vector(cs_device *device, const cs_product *p) {
  enum { THREADS = 256, TILE_COLS = 8 }; // as in tall.cu
  enum { ROWS_OF_THREAD = 4, BLOCKS = 400 };
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "tall.cu",
                          p->transpose_a ? "transposed_times_vector" : "times_vector",
                          "-DCS_BITS=%d", cs_type_bits(p->c.type)));
  int cols = (int)p->a.cols;
  cs_grid grid = cs_grid_of(cs_ceil_div(p->a.rows, THREADS), THREADS, 0);
  cs_scope scope = cs_scope_open();
  cs_array partial = {0};
  if (p->transpose_a) {
    grid.blocks_y = (int)cs_ceil_div(cols, TILE_COLS);
    grid.blocks = cs_min(cs_ceil_div(grid.blocks, ROWS_OF_THREAD), BLOCKS / grid.blocks_y);
    CS_TRY(cs_scratch(device, p->c.type, grid.blocks, grid.blocks_y * TILE_COLS, &partial));
  }
  CS_TRY(CS_LAUNCH(device, function, grid, &p->c.data, &p->a.data, &p->a.stride, &p->b.data,
                   &p->a.rows, &cols, &partial.data));
  cs_scope_close(scope);
  return CS_OK;
}

// Cards before Ampere do it in single.
static cs_status rounded_gemm(cs_device *device, cublasHandle_t handle, const cs_product *p) {
  float alpha = (float)p->alpha, beta = (float)p->beta;
  cublasStatus_t status =
      cublasGemmEx(handle, op(p->transpose_a), op(p->transpose_b), (int)p->c.rows, (int)p->c.cols,
                   (int)cs_inner_size(p), &alpha, p->a.data.f32, CUDA_R_32F, (int)p->a.stride,
                   p->b.data.f32, CUDA_R_32F, (int)p->b.stride, &beta, p->c.data.f32, CUDA_R_32F,
                   (int)p->c.stride, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT);
  return cs_cublas_status(device, status, "cublasGemmEx()");
}

static cs_status gemm(cs_device *device, const cs_product *p) {
  if (is_tall_times_vector(p)) return tall_times_vector(device, p);
  cublasHandle_t handle;
  CS_TRY(cs_cublas(device, &handle));
  cs_array c = p->c;
  if (cs_allows_tf32 && c.type == CS_F32) return rounded_gemm(device, handle, p);
  return BLAS(c, gemm, op(p->transpose_a), op(p->transpose_b), (int)c.rows, (int)c.cols,
              (int)cs_inner_size(p), SCALAR(c, p->alpha), MATRIX(p->a), MATRIX(p->b),
              SCALAR(c, p->beta), MATRIX(c));
}

static cs_status syrk(cs_device *device, const cs_rank_update *u) {
  cs_array a = u->a, c = u->c;
  // syrk gives a block to each tile of c, which leaves most of the card idle when c is small.
  if (c.rows < 1536)
    return gemm(device, &(cs_product){a, a, c, !u->outer, u->outer, u->alpha, u->beta});
  cublasHandle_t handle;
  CS_TRY(cs_cublas(device, &handle));
  return BLAS(c, syrk, CUBLAS_FILL_MODE_UPPER, op(!u->outer), (int)c.rows,
              (int)(u->outer ? a.cols : a.rows), SCALAR(c, u->alpha), MATRIX(a), SCALAR(c, u->beta),
              MATRIX(c));
}

static cs_status trsm(cs_device *device, const cs_triangular_system *s) {
  cublasHandle_t handle;
  CS_TRY(cs_cublas(device, &handle));
  cs_array b = s->b;
  cublasFillMode_t fill = s->lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  cublasDiagType_t diagonal = s->unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  return BLAS(b, trsm, s->right ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT, fill, op(s->transpose),
              diagonal, (int)b.rows, (int)b.cols, SCALAR(b, 1), MATRIX(s->a), MATRIX(b));
}

static cs_status triangle(cs_device *device, cs_array to, cs_array from, cs_triangle_form form) {
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "dense.cu", "triangle", "-DCS_BITS=%d",
                          cs_type_bits(to.type)));
  cs_grid grid = cs_grid_of(cs_ceil_div(to.rows, 32), 256, 0);
  grid.blocks_y = (int)grid.blocks;
  int from_lower = form == CS_LOWER_TO_UPPER, mirror = form == CS_MIRROR_UPPER;
  return CS_LAUNCH(device, function, grid, &to.data, &to.stride, &from.data, &from.stride, &to.rows,
                   &from_lower, &mirror);
}

const cs_blas_ops cs_cuda_blas = {.gemm = gemm, .syrk = syrk, .trsm = trsm, .triangle = triangle};
