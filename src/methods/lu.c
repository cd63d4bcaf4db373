#include "methods/lu.h"

#include "core/lapack.h"
#include "core/recorder.h"
#include "core/scope.h"
#include "core/transfer.h"

#include <R_ext/Lapack.h>

typedef struct {
  cs_array factors;  // on the device
  cs_array swaps;    // on the host: step i exchanged rows i and swaps[i] - 1
  cs_array order;    // on the device: row i of the factors comes from row order[i] of the matrix
  cs_array diagonal; // of U, on the host
  double norm;       // the matrix's 1-norm; if that is not finite, nothing else is set
} lu_factors;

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
  if (a.cols <= cs_largest_triangle(device) &&
      (double)cs_length(a) * (double)a.cols <= cs_slice_work(device, a.type))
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

// Factorises a scratch copy of `a`. A singular matrix is no failure.
static cs_status factor_copy(cs_device *device, cs_array a, cs_type type, lu_factors *lu) {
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

// The reciprocal of the condition number in the 1-norm. LAPACK's estimator runs on the host, and
// asks for a few solves with one vector each.
static cs_status estimate_rcond(cs_device *device, const lu_factors *lu, double *rcond) {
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

int cs_first_zero(cs_array diagonal) {
  for (int i = 0; i < diagonal.cols; i++)
    if (diagonal.data.f64[i] == 0) return i + 1;
  return 0;
}

static cs_status check_invertible(cs_device *device, const lu_factors *lu, double tol) {
  int zero = cs_first_zero(lu->diagonal);
  if (zero)
    return cs_fail(CS_ERROR_NUMERIC, "The system is exactly singular: U[%d,%d] = 0.", zero, zero);
  double rcond = 1;
  if (tol > 0) CS_TRY(estimate_rcond(device, lu, &rcond));
  if (rcond >= tol) return CS_OK;
  return cs_fail(CS_ERROR_NUMERIC,
                 "The system is computationally singular: reciprocal condition number = %g.",
                 rcond);
}

static cs_status run_solve(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  bool is_finite;
  CS_TRY(cs_solve(device, x[0], x[1], x[2], command->options[0], &is_finite));
  return is_finite ? CS_OK
                   : cs_fail(CS_ERROR_NUMERIC, "The system has a value that is not finite.");
}

cs_status cs_solve(cs_device *device, cs_array x, cs_array a, cs_array b, double tol,
                   bool *is_finite) {
  *is_finite = true;
  if (cs_is_recorder(device)) {
    if (cs_length(x) == 0) return CS_OK;
    CS_TRY(cs_fetch(device, a, x.type, NULL, &a));
    return cs_record(
        &(cs_command){run_solve, {x, a, b}, .writes = 1, .waits = true, .options = {tol}});
  }
  lu_factors lu;
  CS_TRY(factor_copy(device, a, x.type, &lu));
  *is_finite = isfinite(lu.norm);
  if (!*is_finite) return CS_OK;
  CS_TRY(check_invertible(device, &lu, tol));
  if (cs_length(x) == 0) return CS_OK;
  if (b.rows == 0) {
    CS_TRY(cs_scratch(device, x.type, a.rows, a.rows, &b));
    CS_TRY(cs_set_identity(device, b));
  }
  CS_TRY(CS_OPS(device, lapack)->permute_rows(device, x, b, lu.order));
  return substitute(device, lu.factors, x, false);
}

// R's own LAPACK decides what comes of values that are not finite.
static cs_status factor_on_host(cs_device *device, cs_array a, lu_factors *lu) {
  CS_TRY(cs_host_scratch(CS_F64, a.rows, a.cols, &lu->factors));
  CS_TRY(cs_host_scratch(CS_I32, a.rows, 1, &lu->swaps));
  CS_TRY(cs_copy(device, lu->factors, a));
  CS_TRY(cs_cpu_lapack.getrf(cs_cpu_device(), lu->factors, lu->swaps));
  return cs_read_diagonal(cs_cpu_device(), lu->factors, &lu->diagonal);
}

static cs_status run_determinant(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  return cs_determinant_factors(device, x[0], x[1], x[1].type);
}

cs_status cs_determinant_factors(cs_device *device, cs_array to, cs_array a, cs_type type) {
  if (cs_is_recorder(device)) {
    CS_TRY(cs_fetch(device, a, type, NULL, &a));
    return cs_record(&(cs_command){run_determinant, {to, a}, .writes = 1, .waits = true});
  }
  lu_factors lu;
  CS_TRY(factor_copy(device, a, type, &lu));
  if (!isfinite(lu.norm)) CS_TRY(factor_on_host(device, a, &lu));
  for (int i = 0; i < a.rows; i++)
    if (lu.swaps.data.i32[i] != i + 1) lu.diagonal.data.f64[i] *= -1;
  return cs_copy(device, to, cs_reshape(lu.diagonal, a.rows, 1));
}
