// All of these work in double. In single, the products and solves around them do most of the work.
#include "core/lapack.h"

#include "core/blas.h"
#include "core/host.h"
#include "core/scope.h"
#include "core/threads.h"
#include "cpu/blas.h"
#include "cpu/tall.h"

#include <R_ext/Lapack.h>

// Scratch of `size` doubles, and its `length` as LAPACK takes it.
static cs_status workspace(cs_device *device, double size, cs_array *work, int *length) {
  if (!(size >= 1 && size <= INT32_MAX))
    return cs_fail(CS_ERROR_ARGUMENT, "The matrix is too large for LAPACK.");
  *length = (int)size;
  return cs_scratch(device, CS_F64, *length, 1, work);
}

static cs_status potrf(cs_device *device, cs_array r, cs_array a, int64_t *minor) {
  cs_scope scope = cs_scope_open();
  cs_array wide;
  CS_TRY(cs_triangle(device, r, a, CS_KEEP_UPPER));
  CS_TRY(cs_as_double(device, r, &wide));
  int n = (int)wide.rows, stride = (int)wide.stride, info;
  int ticket = cs_begin_blas(pow(n, 3) / 3);
  F77_CALL(dpotrf)("U", &n, wide.data.f64, &stride, &info FCONE);
  cs_end_blas(ticket);
  if (minor) *minor = info;
  if (!minor && info != 0) wide.data.f64[0] = NAN;
  return cs_write_back_and_close(device, scope, r, wide);
}

static cs_status getrf(cs_device *device, cs_array a, cs_array swaps) {
  cs_scope scope = cs_scope_open();
  cs_array wide;
  CS_TRY(cs_as_double(device, a, &wide));
  int m = (int)a.rows, n = (int)a.cols, stride = (int)wide.stride, info;
  int ticket = cs_begin_blas((double)cs_length(a) * n);
  F77_CALL(dgetrf)(&m, &n, wide.data.f64, &stride, swaps.data.i32, &info);
  cs_end_blas(ticket);
  return cs_write_back_and_close(device, scope, a, wide);
}

static cs_status geqrf(cs_device *device, cs_array a, cs_array tau) {
  cs_scope scope = cs_scope_open();
  cs_array wide, work;
  int m = (int)a.rows, n = (int)a.cols, length, info;
  CS_TRY(cs_as_double(device, a, &wide));
  CS_TRY(workspace(device, 64.0 * n, &work, &length));
  int stride = (int)wide.stride;
  F77_CALL(dgeqrf)(&m, &n, wide.data.f64, &stride, tau.data.f64, work.data.f64, &length, &info);
  return cs_write_back_and_close(device, scope, a, wide);
}

static cs_status syevd(cs_device *device, cs_array a, cs_array values, bool vectors) {
  cs_scope scope = cs_scope_open();
  cs_array wide, wide_values, work, counts;
  int n = (int)a.rows, length, info;
  CS_TRY(cs_as_double(device, a, &wide));
  CS_TRY(cs_as_double(device, values, &wide_values));
  CS_TRY(workspace(device, 1 + 66.0 * n + (vectors ? 2.0 * n * n : 0), &work, &length));
  int stride = (int)wide.stride, count = 3 + 5 * n;
  CS_TRY(cs_host_scratch(CS_I32, count, 1, &counts));
  F77_CALL(dsyevd)
  (vectors ? "V" : "N", "L", &n, wide.data.f64, &stride, wide_values.data.f64, work.data.f64,
   &length, counts.data.i32, &count, &info FCONE FCONE);
  CS_TRY(cs_check_converged(info));
  CS_TRY(cs_write_back(device, values, wide_values));
  return cs_write_back_and_close(device, scope, a, wide);
}

static cs_status gesvd(cs_device *device, cs_array a, cs_array values, cs_array u, cs_array vt) {
  cs_scope scope = cs_scope_open();
  cs_array wide, wide_values, wide_u, wide_vt, work, counts;
  int n = (int)a.rows, length, info;
  bool vectors = cs_length(u) > 0;
  CS_TRY(cs_as_double(device, a, &wide));
  CS_TRY(cs_as_double(device, values, &wide_values));
  CS_TRY(cs_as_double(device, u, &wide_u));
  CS_TRY(cs_as_double(device, vt, &wide_vt));
  CS_TRY(workspace(device, 72.0 * n + (vectors ? 4.0 * n * n : 0), &work, &length));
  CS_TRY(cs_host_scratch(CS_I32, n, 8, &counts));
  F77_CALL(dgesdd)
  (vectors ? "A" : "N", &n, &n, wide.data.f64, &n, wide_values.data.f64, wide_u.data.f64, &n,
   wide_vt.data.f64, &n, work.data.f64, &length, counts.data.i32, &info FCONE);
  CS_TRY(cs_check_converged(info));
  CS_TRY(cs_write_back(device, u, wide_u));
  CS_TRY(cs_write_back(device, vt, wide_vt));
  return cs_write_back_and_close(device, scope, values, wide_values);
}

static cs_status solve_rows(cs_device *device, cs_array to, cs_array from, cs_array r) {
  (void)device;
  enum { ROWS_BETWEEN_POLLS = 256 * CS_TALL_RUN };
  const cs_tall_loops *loops = CS_PICK(cs_tall, to.type);
  for (int64_t start = 0; start < to.rows; start += ROWS_BETWEEN_POLLS) {
    int64_t end = cs_min(to.rows, start + ROWS_BETWEEN_POLLS);
    CS_OMP(parallel for num_threads(cs_threads_for(cs_length(to), 1 << 16)))
    for (int64_t first = start; first < end; first += CS_TALL_RUN) {
      int64_t count = cs_min(CS_TALL_RUN, end - first);
      loops->solve_rows(cs_rows(to, first, count), cs_rows(from, first, count), r);
    }
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

static cs_status permute_rows(cs_device *device, cs_array to, cs_array from, cs_array order) {
  (void)device;
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(to), 1 << 17)))
  for (int64_t col = 0; col < to.cols; col++) {
    cs_pointer out = cs_cols(to, col, 1).data, in = cs_cols(from, col, 1).data;
    if (to.type == CS_F64)
      for (int64_t i = 0; i < to.rows; i++) out.f64[i] = in.f64[order.data.i32[i]];
    else
      for (int64_t i = 0; i < to.rows; i++) out.f32[i] = in.f32[order.data.i32[i]];
  }
  return CS_OK;
}

static cs_status column_norms(cs_device *device, cs_array a, cs_array norms) {
  (void)device;
  CS_OMP(parallel for num_threads(cs_threads_for(cs_length(a), 1 << 17)))
  for (int64_t col = 0; col < a.cols; col++) {
    cs_pointer in = cs_cols(a, col, 1).data;
    double sum = 0;
    for (int64_t i = 0; i < a.rows; i++) sum += fabs(a.type == CS_F64 ? in.f64[i] : in.f32[i]);
    norms.data.f64[col] = sum;
  }
  return CS_OK;
}

const cs_lapack_ops cs_cpu_lapack = {.potrf = potrf,
                                     .getrf = getrf,
                                     .geqrf = geqrf,
                                     .syevd = syevd,
                                     .gesvd = gesvd,
                                     .solve_rows = solve_rows,
                                     .permute_rows = permute_rows,
                                     .column_norms = column_norms};
