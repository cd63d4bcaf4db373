#include "methods/lu.h"

#include "core/lapack.h"
#include "core/scope.h"
#include "core/transfer.h"

#include <R_ext/Lapack.h>

// The order, on the device, in which the exchanges leave `rows` rows.
static cs_status order_after(cs_device *device, cs_array swaps, int64_t rows, cs_array *order) {
  cs_array host;
  CS_TRY(cs_host_scratch(CS_I32, rows, 1, &host));
  int32_t *row = host.data.i32;
  for (int32_t i = 0; i < rows; i++) row[i] = i;
  for (int64_t i = 0; i < swaps.rows; i++) {
    int64_t other = swaps.data.i32[i] - 1;
    if (other < i || other >= rows) continue; // a library may leave these unset after an overflow
    int32_t displaced = row[i];
    row[i] = row[other];
    row[other] = displaced;
  }
  return cs_clone(device, host, CS_I32, order);
}

static cs_status exchange_rows(cs_device *device, cs_array a, cs_array swaps) {
  enum { COLUMNS = 1024 };
  cs_scope scope = cs_scope_open();
  cs_array order, moved;
  CS_TRY(order_after(device, swaps, a.rows, &order));
  CS_TRY(cs_scratch(device, a.type, a.rows, cs_min(a.cols, COLUMNS), &moved));
  for (int64_t first = 0; first < a.cols; first += COLUMNS) {
    cs_array part = cs_cols(a, first, cs_min(COLUMNS, a.cols - first));
    moved.cols = part.cols;
    CS_TRY(CS_OPS(device, lapack)->permute_rows(device, moved, part, order));
    CS_TRY(cs_copy(device, part, moved));
  }
  cs_scope_close(scope);
  return CS_OK;
}

// Halves the columns until a part is one slice of work.
static cs_status factor(cs_device *device, cs_array a, cs_array swaps) {
  if ((double)cs_length(a) * (double)a.cols <= cs_slice_work(device, a.type))
    return CS_OPS(device, lapack)->getrf(device, a, swaps);

  int64_t half = cs_half(a.cols), rest = a.cols - half, below = a.rows - half;
  cs_array l11 = cs_block(a, 0, 0, half, half), u12 = cs_block(a, 0, half, half, rest);
  cs_array l21 = cs_block(a, half, 0, below, half), a22 = cs_block(a, half, half, below, rest);
  cs_array early = cs_rows(swaps, 0, half), late = cs_rows(swaps, half, rest);
  CS_TRY(factor(device, cs_cols(a, 0, half), early));
  CS_TRY(exchange_rows(device, cs_cols(a, half, rest), early));
  CS_TRY(cs_trsm(device, (cs_triangular_system){.a = l11, .b = u12, .lower = true, .unit = true}));
  CS_TRY(cs_gemm(device, (cs_product){.a = l21, .b = u12, .c = a22, .alpha = -1, .beta = 1}));
  CS_TRY(cs_end_slice(device));
  CS_TRY(factor(device, a22, late));
  CS_TRY(exchange_rows(device, l21, late));
  for (int64_t i = 0; i < rest; i++) late.data.i32[i] += (int32_t)half;
  return CS_OK;
}

static cs_status one_norm(cs_device *device, cs_array a, double *norm) {
  cs_array norms;
  CS_TRY(cs_read_column_norms(device, a, &norms));
  *norm = 0;
  for (int64_t i = 0; i < a.cols && !isnan(*norm); i++)
    if (!(norms.data.f64[i] <= *norm)) *norm = norms.data.f64[i];
  return CS_OK;
}

cs_status cs_lu_factor(cs_device *device, cs_array a, cs_type type, cs_lu *lu) {
  CS_TRY(cs_clone(device, a, type, &lu->factors));
  CS_TRY(one_norm(device, lu->factors, &lu->norm));
  if (!isfinite(lu->norm)) return CS_OK;
  CS_TRY(cs_host_scratch(CS_I32, a.rows, 1, &lu->swaps));
  CS_TRY(factor(device, lu->factors, lu->swaps));
  CS_TRY(order_after(device, lu->swaps, a.rows, &lu->order));
  return cs_read_diagonal(device, lu->factors, &lu->diagonal);
}

// x = (LU)^-1 x, or the same with the transpose.
static cs_status substitute(cs_device *device, cs_array factors, cs_array x, bool transpose) {
  for (int step = 0; step < 2; step++) {
    bool lower = (step == 0) != transpose;
    CS_TRY(cs_trsm(device, (cs_triangular_system){factors, x, lower, transpose, false, lower}));
  }
  return CS_OK;
}

cs_status cs_lu_solve(cs_device *device, const cs_lu *lu, cs_array x, cs_array b) {
  if (cs_length(x) == 0) return CS_OK;
  CS_TRY(CS_OPS(device, lapack)->permute_rows(device, x, b, lu->order));
  return substitute(device, lu->factors, x, false);
}

// LAPACK's estimator runs on the host, and asks for a few solves with one vector each.
cs_status cs_lu_rcond(cs_device *device, const cs_lu *lu, double *rcond) {
  cs_scope scope = cs_scope_open();
  int n = (int)lu->factors.rows, request = 0;
  cs_array work, x, signs, on_device;
  CS_TRY(cs_host_scratch(CS_F64, n, 1, &work));
  CS_TRY(cs_host_scratch(CS_F64, n, 1, &x));
  CS_TRY(cs_host_scratch(CS_I32, n, 1, &signs));
  CS_TRY(cs_scratch(device, lu->factors.type, n, 1, &on_device));
  double inverse_norm = 0;
  for (;;) {
    F77_CALL(dlacon)(&n, work.data.f64, x.data.f64, signs.data.i32, &inverse_norm, &request);
    if (request == 0) break;
    CS_TRY(cs_copy(device, on_device, x));
    CS_TRY(substitute(device, lu->factors, on_device, request == 2));
    CS_TRY(cs_copy(device, x, on_device));
  }
  *rcond = inverse_norm > 0 ? 1 / inverse_norm / lu->norm : 0;
  cs_scope_close(scope);
  return CS_OK;
}
