// Entries for products, Cholesky, triangular solves, LU, eigenvalues and singular values. R code
// has matched the shapes.
#include "glue/linalg.h"

#include "core/lapack.h"
#include "core/scope.h"
#include "core/tf32.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/array.h"
#include "methods/cholesky.h"
#include "methods/lu.h"

// A vector operand of a product is a column, unless `as_row` names it one.
static cs_array operand(SEXP args, const char *name, const char *as_row, cs_type type) {
  cs_array x = cs_arg_on_device(args, name, type);
  return cs_arg_flag(args, as_row) ? cs_reshape(x, 1, cs_length(x)) : x;
}

static SEXP multiply(cs_product p) {
  SEXP result = PROTECT(cs_new_gpu_matrix(p.a.type, p.transpose_a ? p.a.cols : p.a.rows,
                                          p.transpose_b ? p.b.rows : p.b.cols, &p.c));
  cs_check(cs_gemm_among_passes(cs_current(), p));
  UNPROTECT(1);
  return result;
}

static bool conforms(const cs_product *p) {
  return cs_inner_size(p) == (p->transpose_b ? p->b.cols : p->b.rows);
}

static bool is_real_vector(SEXP x) {
  return TYPEOF(x) == REALSXP && !Rf_isArray(x) && (cs_value_held(x) || !Rf_isObject(x));
}

// A device matrix times another of its precision, or times a column. It is NULL if R code has
// anything to decide.
CS_ENTRY(quick_product) {
  SEXP x = cs_arg(args, "x"), y = cs_arg(args, "y");
  if (!cs_is_unnamed_device_matrix(x) || !(cs_is_unnamed_device_matrix(y) || is_real_vector(y)))
    return R_NilValue;
  cs_type type = cs_type_of(x);
  if (cs_value_held(y) && cs_type_of(y) != type) return R_NilValue;
  cs_product p = {.a = cs_arg_on_device(args, "x", type),
                  .b = cs_arg_on_device(args, "y", type),
                  .transpose_a = cs_arg_flag(args, "transpose_x"),
                  .transpose_b = cs_arg_flag(args, "transpose_y"),
                  .alpha = 1};
  int64_t inner = cs_inner_size(&p);
  bool one_number = cs_length(p.a) == inner && cs_length(p.b) == inner;
  return conforms(&p) && !one_number ? multiply(p) : R_NilValue;
}

CS_ENTRY(product) {
  cs_type type = cs_arg_precision(args, "precision");
  cs_product p = {.a = operand(args, "x", "x_is_row", type),
                  .b = operand(args, "y", "y_is_row", type),
                  .transpose_a = cs_arg_flag(args, "transpose_x"),
                  .transpose_b = cs_arg_flag(args, "transpose_y"),
                  .alpha = 1};
  cs_require_shape(conforms(&p));
  return multiply(p);
}

CS_ENTRY(trust_blas) {
  cs_has_tuned_blas = cs_arg_flag(args, "is_tuned");
  return R_NilValue;
}

// Gives the setting that it replaces.
CS_ENTRY(allow_tf32) {
  bool before = cs_allows_tf32;
  cs_allows_tf32 = cs_arg_flag(args, "allowed");
  return Rf_ScalarLogical(before);
}

CS_ENTRY(symmetric_product) {
  cs_type type = cs_arg_precision(args, "precision");
  cs_rank_update u = {
      .a = cs_arg_on_device(args, "x", type), .outer = cs_arg_flag(args, "outer"), .alpha = 1};
  int64_t n = u.outer ? u.a.rows : u.a.cols;
  SEXP result = PROTECT(cs_new_gpu_matrix(type, n, n, &u.c));
  cs_check(cs_syrk(cs_current(), u));
  cs_check(cs_triangle(cs_current(), u.c, u.c, CS_MIRROR_UPPER));
  UNPROTECT(1);
  return result;
}

// The factor, or the order of the minor that stopped it.
CS_ENTRY(cholesky) {
  cs_type type = cs_arg_precision(args, "precision");
  cs_array a = cs_arg_on_device(args, "x", type), r;
  cs_require_shape(a.rows == a.cols);
  SEXP result = PROTECT(cs_new_gpu_matrix(type, a.rows, a.rows, &r));
  int64_t minor = 0;
  cs_check(cs_cholesky(cs_current(), r, a, &minor));
  UNPROTECT(1);
  return minor > 0 ? Rf_ScalarInteger((int)minor) : result;
}

// The leading `size` rows and columns of the triangular matrix `r`, which must not be singular.
static cs_array invertible_triangle(SEXP args) {
  cs_array r = cs_arg_on_device(args, "r", cs_arg_precision(args, "precision")), diagonal;
  int64_t size = cs_arg_count(args, "size");
  cs_require_shape(size <= cs_min(r.rows, r.cols));
  r = cs_block(r, 0, 0, size, size);
  if (cs_recorder_in_use()) return r; // R code has recorded a check
  cs_check(cs_read_diagonal(cs_current(), r, &diagonal));
  int zero = cs_first_zero(diagonal);
  if (zero)
    cs_abort(CS_ERROR_NUMERIC, "The matrix is singular: diagonal element %d is zero.", zero);
  return r;
}

CS_ENTRY(triangular_solve) {
  cs_triangular_system system = {.a = invertible_triangle(args),
                                 .lower = cs_arg_flag(args, "lower"),
                                 .transpose = cs_arg_flag(args, "transpose")};
  cs_array x = cs_arg_array(args, "x");
  cs_require_shape(x.rows >= system.a.rows);
  SEXP result = PROTECT(cs_new_gpu_matrix(system.a.type, system.a.rows, x.cols, &system.b));
  cs_check(cs_copy(cs_current(), system.b, cs_rows(x, 0, system.a.rows)));
  cs_check(cs_trsm(cs_current(), system));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(cholesky_inverse) {
  cs_array r = invertible_triangle(args), inverse;
  SEXP result = PROTECT(cs_new_gpu_matrix(r.type, r.rows, r.rows, &inverse));
  cs_check(cs_cholesky_inverse(cs_current(), inverse, r));
  UNPROTECT(1);
  return result;
}

static cs_array square_a(SEXP args) {
  cs_array a = cs_arg_array(args, "a");
  cs_require_shape(a.rows == a.cols && a.rows > 0);
  return a;
}

// A NULL `b` is the identity. The result is NULL if `a` is not finite.
CS_ENTRY(solve) {
  cs_type type = cs_arg_precision(args, "precision");
  cs_array a = square_a(args), b = cs_arg_on_device(args, "b", type), x;
  bool inverts = cs_arg(args, "b") == R_NilValue, is_finite;
  cs_require_shape(inverts || b.rows == a.rows);
  SEXP result = PROTECT(cs_new_gpu_matrix(type, a.rows, inverts ? a.rows : b.cols, &x));
  cs_check(cs_solve(cs_current(), x, a, b, cs_arg_double(args, "tol"), &is_finite));
  UNPROTECT(1);
  return is_finite ? result : R_NilValue;
}

// Numbers whose product is the determinant: plain, unless a step is being recorded.
CS_ENTRY(determinant_factors) {
  cs_array a = square_a(args), factors;
  SEXP result = PROTECT(cs_recorder_in_use() ? cs_new_gpu_vector(CS_F64, a.rows, &factors)
                                             : cs_new_vector(REALSXP, a.rows, &factors));
  cs_check(cs_determinant_factors(cs_current(), factors, a, cs_arg_precision(args, "precision")));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(symmetric_eigen) {
  cs_type type = cs_arg_precision(args, "precision");
  cs_array x = cs_arg_array(args, "x"), values, vectors;
  cs_require_shape(x.rows == x.cols && x.rows > 0);
  SEXP result = PROTECT(CS_NEW_LIST("values", "vectors"));
  SET_VECTOR_ELT(result, 0, cs_new_gpu_vector(type, x.rows, &values));
  SET_VECTOR_ELT(result, 1, cs_new_gpu_matrix(type, x.rows, x.rows, &vectors));
  cs_device *device = cs_current();
  cs_check(cs_copy(device, vectors, x));
  cs_check(CS_OPS(device, lapack)->syevd(device, vectors, values, cs_arg_flag(args, "vectors")));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(square_svd) {
  cs_type type = cs_arg_precision(args, "precision");
  cs_array x = cs_arg_array(args, "x"), values, u, vt;
  cs_require_shape(x.rows == x.cols && x.rows > 0);
  int64_t size = cs_arg_flag(args, "vectors") ? x.rows : 0;
  SEXP result = PROTECT(CS_NEW_LIST("d", "u", "vt"));
  SET_VECTOR_ELT(result, 0, cs_new_gpu_vector(type, x.rows, &values));
  SET_VECTOR_ELT(result, 1, cs_new_gpu_matrix(type, size, size, &u));
  SET_VECTOR_ELT(result, 2, cs_new_gpu_matrix(type, size, size, &vt));
  cs_device *device = cs_current();
  cs_check(cs_clone(device, x, type, &x));
  cs_check(CS_OPS(device, lapack)->gesvd(device, x, values, u, vt));
  UNPROTECT(1);
  return result;
}
