// Matrix products and triangular solves, on the device's BLAS. Operands are on the device, of one
// floating type, and may be strided. Work of more than cs_slice_work() is cut into slices with a
// poll between them; less than that neither waits nor polls, so a graph can capture it.
#ifndef CS_BLAS_H
#define CS_BLAS_H

#include "core/device.h"

// c = alpha op(a) op(b) + beta c.
typedef struct {
  cs_array a, b, c;
  bool transpose_a, transpose_b;
  double alpha, beta;
} cs_product;

// The upper triangle of c = alpha a'a + beta c, or of alpha a a' + beta c if `outer`. What lies
// below the diagonal of c is undefined afterwards: see cs_triangle().
typedef struct {
  cs_array a, c;
  bool outer;
  double alpha, beta;
} cs_rank_update;

// b = op(a)^-1 b, or b op(a)^-1 if `right`. Only one triangle of the square a is read.
typedef struct {
  cs_array a, b;
  bool lower, transpose, right;
  bool unit; // take the diagonal as ones
} cs_triangular_system;

typedef enum {
  CS_KEEP_UPPER,    // with zeros below it
  CS_MIRROR_UPPER,  // a symmetric matrix
  CS_LOWER_TO_UPPER // the transpose of the lower triangle, with zeros below it
} cs_triangle_form;

// No dimension is empty, and all dimensions and strides fit an int.
typedef struct {
  cs_status (*gemm)(cs_device *device, const cs_product *product);
  cs_status (*gemm_among_passes)(cs_device *device, const cs_product *product); // or NULL
  cs_status (*syrk)(cs_device *device, const cs_rank_update *update);
  cs_status (*trsm)(cs_device *device, const cs_triangular_system *system);
  cs_status (*triangle)(cs_device *device, cs_array to, cs_array from, cs_triangle_form form);
  int64_t (*largest_triangle)(void); // or NULL
} cs_blas_ops;

extern const cs_blas_ops cs_cpu_blas, cs_cuda_blas;

// Is R's BLAS a fast one? If not, the CPU multiplies by itself.
extern bool cs_has_tuned_blas;

static inline int64_t cs_inner_size(const cs_product *product) {
  return product->transpose_a ? product->a.rows : product->a.cols;
}

// Rows of `x`, or of its transpose.
static inline cs_array cs_rows_of(cs_array x, bool transposed, int64_t first, int64_t count) {
  return transposed ? cs_cols(x, first, count) : cs_rows(x, first, count);
}

// The side of the largest triangle that the device's library is given to solve or to factorise. It
// is small where only products are fast, since halving turns most of the work into those.
int64_t cs_largest_triangle(cs_device *device);

cs_status cs_gemm(cs_device *device, cs_product product);
// The same, for work that alternates with passes and not with BLAS or LAPACK: see cpu/thin.h.
cs_status cs_gemm_among_passes(cs_device *device, cs_product product);
cs_status cs_syrk(cs_device *device, cs_rank_update update);
cs_status cs_trsm(cs_device *device, cs_triangular_system system);

// Fills the square `to` from one triangle of `from`, which may be the same array.
cs_status cs_triangle(cs_device *device, cs_array to, cs_array from, cs_triangle_form form);

// The diagonal, as one strided row.
static inline cs_array cs_diagonal(cs_array x) {
  x.cols = cs_min(x.rows, x.cols);
  x.rows = 1;
  x.stride++;
  return x;
}

// The diagonal of `a`, as host scratch of doubles.
cs_status cs_read_diagonal(cs_device *device, cs_array a, cs_array *diagonal);

// Ones on the diagonal, and zeros elsewhere.
cs_status cs_set_identity(cs_device *device, cs_array x);

// About half, in whole tiles where there are enough.
static inline int64_t cs_half(int64_t size) { return size > 512 ? size / 256 * 128 : size / 2; }

#endif
