// One panel of a QR. A tall panel takes CholeskyQR twice, which is all matrix products, and then
// recovers the Householder vectors that give the same Q (Ballard, Demmel, Grigori, Jacquelin,
// Nguyen and Solomonik, 2014). Where that is not safe, it takes the library's Householder QR.
// The small squares are worked on the host, in double.
#include "methods/qr.h"

#include "core/host.h"
#include "core/lapack.h"
#include "core/scope.h"
#include "core/threads.h"
#include "core/transfer.h"
#include "methods/small.h"

#include <float.h>

enum { TALL = 8, FEWEST_TALL_ROWS = 256 };

// What either route leaves: V below the top square is `work` below its top square, times `mixer`.
typedef struct {
  cs_array work, small; // on the device: the size of the panel, and one square
  cs_array r, top, mixer, w, spare;
} panel_parts;

static cs_status allocate_squares(cs_device *device, cs_array panel, panel_parts *parts) {
  int64_t n = panel.cols;
  CS_TRY(cs_scratch(device, panel.type, n, n, &parts->small));
  cs_array *squares[] = {&parts->r, &parts->top, &parts->mixer, &parts->w, &parts->spare};
  for (int i = 0; i < 5; i++) CS_TRY(cs_host_scratch(CS_F64, n, n, squares[i]));
  return CS_OK;
}

static cs_array below_top(cs_array x) { return cs_rows(x, x.cols, x.rows - x.cols); }

static cs_status gram(cs_device *device, cs_array x, const panel_parts *parts, cs_array host) {
  CS_TRY(cs_syrk(device, (cs_rank_update){.a = x, .c = parts->small, .alpha = 1}));
  return cs_copy(device, host, parts->small);
}

// Squares that are this small have lost digits to underflow.
static bool underflows(cs_array gram, cs_type type) {
  double least = type == CS_F64 ? DBL_MIN / DBL_EPSILON : FLT_MIN / FLT_EPSILON;
  for (int64_t j = 0; j < gram.cols; j++)
    if (!(CS_AT(gram, j, j) >= least * 1e6)) return true;
  return false;
}

static double distance_from_identity(cs_array symmetric) {
  double sum = 0;
  for (int64_t j = 0; j < symmetric.cols; j++)
    for (int64_t i = 0; i <= j; i++) {
      double difference = CS_AT(symmetric, i, j) - (i == j);
      sum += (i == j ? 1 : 2) * difference * difference;
    }
  return sqrt(sum);
}

// On entry `top` is the top square of an orthonormal Q = work spare^-1, and Q r is the panel. With
// signs S chosen as Householder's are, Q - S = V U, a factorisation that needs no pivoting.
static void recover_reflectors(const panel_parts *parts) {
  cs_array top = parts->top, u = parts->w;
  int64_t n = top.cols;
  double signs[CS_QR_PANEL];
  for (int64_t j = 0; j < n; j++) {
    double sign = signs[j] = CS_AT(top, j, j) < 0 ? 1 : -1;
    CS_AT(top, j, j) -= sign;
    for (int64_t i = j; i < n; i++) CS_AT(top, i, j) *= -sign;
    for (int64_t k = 0; k < j; k++) CS_AT(u, j, k) = 0;
    CS_AT(u, j, j) = -sign;
    for (int64_t k = j + 1; k < n; k++) {
      double factor = CS_AT(u, j, k) = CS_AT(top, j, k) / CS_AT(top, j, j);
      CS_AT(top, j, k) = 0;
      CS_OMP(simd)
      for (int64_t i = j + 1; i < n; i++) CS_AT(top, i, k) -= CS_AT(top, i, j) * factor;
    }
    for (int64_t k = j; k < n; k++) CS_AT(parts->r, j, k) *= sign;
  }
  cs_small_multiply(u, parts->spare);
  cs_small_invert(parts->mixer, parts->spare);

  // W = -U S top^-T.
  for (int64_t j = 0; j < n; j++)
    for (int64_t i = 0; i <= j; i++) {
      CS_AT(u, i, j) *= -signs[j];
      CS_AT(parts->spare, i, j) = CS_AT(top, j, i);
    }
  cs_small_divide(u, parts->spare, true);
}

// The second pass is as exact as Householder's if the first leaves columns that are nearly
// orthonormal, which is checked. That holds up to a condition number near 1e7, or 1e3 in single.
static cs_status try_cholesky_qr(cs_device *device, cs_array x, const panel_parts *parts,
                                 bool *safe) {
  *safe = false;
  CS_TRY(gram(device, x, parts, parts->r));
  if (underflows(parts->r, x.type) || !cs_small_cholesky(parts->r)) return CS_OK;
  CS_TRY(cs_copy(device, parts->small, parts->r));
  CS_TRY(CS_OPS(device, lapack)->solve_rows(device, parts->work, x, parts->small));

  CS_TRY(gram(device, parts->work, parts, parts->spare));
  if (!(distance_from_identity(parts->spare) < 0.25 && cs_small_cholesky(parts->spare)))
    return CS_OK;
  cs_small_multiply(parts->spare, parts->r);
  CS_TRY(cs_copy(device, parts->top, cs_rows(parts->work, 0, x.cols)));
  cs_small_divide(parts->top, parts->spare, false);
  recover_reflectors(parts);
  *safe = true;
  return CS_OK;
}

// LAPACK's vectors are LINPACK's divided by tau. It also leaves alone a column that is nil below
// the diagonal, where LINPACK changes the sign of that row.
static cs_status householder(cs_device *device, cs_array x, const panel_parts *parts) {
  int64_t n = x.cols;
  double tau[CS_QR_PANEL] = {0};
  CS_TRY(cs_copy(device, parts->work, x));
  CS_TRY(CS_OPS(device, lapack)->geqrf(device, parts->work, cs_host_array(tau, CS_F64, n, 1)));
  CS_TRY(cs_copy(device, parts->r, cs_rows(parts->work, 0, n)));
  for (int64_t j = 0; j < n; j++) {
    bool flips = j + 1 < x.rows ? tau[j] == 0 && CS_AT(parts->r, j, j) != 0 : tau[j] != 0;
    if (flips) tau[j] = 2 - tau[j];
    for (int64_t k = j; flips && k < n; k++) CS_AT(parts->r, j, k) *= -1;
    for (int64_t i = 0; i < n; i++) {
      CS_AT(parts->top, i, j) = i < j ? 0 : tau[j] * (i == j ? 1 : CS_AT(parts->r, i, j));
      CS_AT(parts->mixer, i, j) = i == j ? tau[j] : 0;
    }
  }
  return CS_OK;
}

// The inverse of W is the upper triangle of V'V, with its diagonal halved.
static cs_status find_w(cs_device *device, cs_qr_panel panel, const panel_parts *parts) {
  cs_array top = parts->top, inverse = parts->spare;
  CS_TRY(gram(device, below_top(panel.to), parts, inverse));
  for (int64_t j = 0; j < top.cols; j++) {
    for (int64_t i = 0; i < j; i++)
      for (int64_t k = j; k < top.rows; k++)
        CS_AT(inverse, i, j) += CS_AT(top, k, i) * CS_AT(top, k, j);
    CS_AT(inverse, j, j) = CS_AT(top, j, j) == 0 ? 1 : CS_AT(top, j, j);
  }
  cs_small_invert(parts->w, inverse);
  return CS_OK;
}

static cs_status store_vectors(cs_device *device, cs_qr_panel panel, const panel_parts *parts) {
  int64_t n = panel.to.cols;
  for (int64_t j = 0; j < n; j++) {
    panel.qraux[j] = CS_AT(parts->top, j, j);
    for (int64_t i = j + 1; i < n; i++) CS_AT(parts->r, i, j) = CS_AT(parts->top, i, j);
  }
  CS_TRY(cs_copy(device, parts->small, parts->mixer));
  CS_TRY(cs_gemm(device, (cs_product){.a = below_top(parts->work),
                                      .b = parts->small,
                                      .c = below_top(panel.to),
                                      .alpha = 1}));
  CS_TRY(cs_copy(device, cs_rows(panel.to, 0, n), parts->r));
  return cs_copy(device, panel.top, parts->top);
}

// The panel's columns from `first`, and its rows from there down.
static cs_qr_panel part_of(cs_qr_panel panel, int64_t first, int64_t count) {
  cs_array columns = cs_block(panel.to, first, first, panel.to.rows - first, count);
  return (cs_qr_panel){columns, columns, cs_block(panel.w, first, first, count, count),
                       cs_block(panel.top, first, first, count, count), panel.qraux + first};
}

// Leaves all but W.
static cs_status factor_halves(cs_device *device, cs_qr_panel panel) {
  int64_t half = panel.to.cols / 2, rest = panel.to.cols - half;
  cs_qr_panel left = part_of(panel, 0, half);
  if (panel.from.data.raw != panel.to.data.raw) CS_TRY(cs_copy(device, panel.to, panel.from));
  CS_TRY(cs_qr_factor_panel(device, left));
  CS_TRY(cs_qr_reflect(device, left, true, cs_cols(panel.to, half, rest)));
  CS_TRY(cs_qr_factor_panel(device, part_of(panel, half, rest)));
  return cs_copy(device, cs_block(panel.top, half, 0, rest, half),
                 cs_block(panel.to, half, 0, rest, half));
}

// Householder's method runs at the speed of memory, a small part of that of a product.
static bool is_too_long_for_householder(cs_device *device, cs_array x) {
  return x.cols > 1 && 16 * (double)cs_length(x) * (double)x.cols > cs_slice_work(device, x.type);
}

cs_status cs_qr_factor_panel(cs_device *device, cs_qr_panel panel) {
  cs_scope scope = cs_scope_open();
  cs_array x = panel.from;
  panel_parts parts;
  bool done = false;
  CS_TRY(allocate_squares(device, x, &parts));
  cs_scope working = cs_scope_open();
  CS_TRY(cs_scratch(device, x.type, x.rows, x.cols, &parts.work));
  if (x.rows >= cs_max(FEWEST_TALL_ROWS, TALL * x.cols))
    CS_TRY(try_cholesky_qr(device, x, &parts, &done));
  if (!done && is_too_long_for_householder(device, x)) {
    cs_scope_close(working);
    CS_TRY(factor_halves(device, panel));
    CS_TRY(cs_copy(device, parts.top, panel.top));
  } else {
    if (!done) CS_TRY(householder(device, x, &parts));
    CS_TRY(store_vectors(device, panel, &parts));
  }
  if (!done) CS_TRY(find_w(device, panel, &parts));
  CS_TRY(cs_copy(device, panel.w, parts.w));
  cs_scope_close(scope);
  return cs_poll();
}
