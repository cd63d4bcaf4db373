#include "core/blas.h"

#include "core/recorder.h"
#include "core/scope.h"
#include "core/tf32.h"
#include "core/transfer.h"

bool cs_allows_tf32, cs_has_tuned_blas;

static cs_status check_fits(cs_array x) {
  if (cs_max(x.stride, x.cols) <= INT32_MAX) return CS_OK;
  return cs_fail(CS_ERROR_ARGUMENT, "Linear algebra takes at most 2^31 - 1 rows or columns.");
}

int64_t cs_largest_triangle(cs_device *device) {
  const cs_blas_ops *ops = CS_OPS(device, blas);
  return ops->largest_triangle ? ops->largest_triangle() : INT32_MAX;
}

static cs_status empty_sum(cs_device *device, cs_array c, double beta) {
  if (beta == 0) return device->ops->zero(device, c);
  if (beta == 1) return CS_OK;
  return cs_fail(CS_ERROR_INTERNAL, "An empty product takes a beta of 0 or 1.");
}

// The part of a product that a range of its longest dimension gives.
static cs_product product_part(cs_product p, int64_t longest, int64_t first, int64_t count) {
  if (longest == p.c.cols) {
    p.b = cs_rows_of(p.b, !p.transpose_b, first, count);
    p.c = cs_cols(p.c, first, count);
  } else if (longest == p.c.rows) {
    p.a = cs_rows_of(p.a, p.transpose_a, first, count);
    p.c = cs_rows(p.c, first, count);
  } else {
    p.a = cs_rows_of(p.a, !p.transpose_a, first, count);
    p.b = cs_rows_of(p.b, p.transpose_b, first, count);
    if (first > 0) p.beta = 1;
  }
  return p;
}

static cs_status gemm(cs_device *device, cs_product product, bool is_among_passes);

static cs_status run_gemm(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  const double *is = command->options;
  cs_product product = {x[1], x[2], x[0], is[0] != 0, is[1] != 0, is[2], is[3]};
  return gemm(device, product, is[4] != 0);
}

static cs_status gemm(cs_device *device, cs_product product, bool is_among_passes) {
  CS_TRY(check_fits(product.a));
  CS_TRY(check_fits(product.b));
  CS_TRY(check_fits(product.c));
  int64_t inner = cs_inner_size(&product);
  if (cs_length(product.c) == 0) return CS_OK;
  if (inner == 0) return empty_sum(device, product.c, product.beta);
  if (cs_is_recorder(device))
    return cs_record(&(cs_command){run_gemm,
                                   {product.c, product.a, product.b},
                                   .writes = 1,
                                   .options = {product.transpose_a, product.transpose_b,
                                               product.alpha, product.beta, is_among_passes}});
  if (2 * (double)cs_length(product.c) * (double)inner <= cs_slice_work(device, product.c.type)) {
    const cs_blas_ops *ops = CS_OPS(device, blas);
    if (is_among_passes && ops->gemm_among_passes) return ops->gemm_among_passes(device, &product);
    return ops->gemm(device, &product);
  }

  int64_t longest = cs_max(inner, cs_max(product.c.rows, product.c.cols)), half = cs_half(longest);
  CS_TRY(gemm(device, product_part(product, longest, 0, half), is_among_passes));
  CS_TRY(cs_end_slice(device));
  return gemm(device, product_part(product, longest, half, longest - half), is_among_passes);
}

cs_status cs_gemm(cs_device *device, cs_product product) { return gemm(device, product, false); }

cs_status cs_gemm_among_passes(cs_device *device, cs_product product) {
  return gemm(device, product, true);
}

static cs_status run_syrk(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  const double *is = command->options;
  return cs_syrk(device, (cs_rank_update){x[1], x[0], is[0] != 0, is[1], is[2]});
}

cs_status cs_syrk(cs_device *device, cs_rank_update update) {
  cs_array a = update.a, c = update.c;
  CS_TRY(check_fits(a));
  CS_TRY(check_fits(c));
  int64_t n = c.rows, inner = update.outer ? a.cols : a.rows;
  if (n == 0) return CS_OK;
  if (inner == 0) return empty_sum(device, c, update.beta);
  if (cs_is_recorder(device))
    return cs_record(&(cs_command){
        run_syrk, {c, a}, .writes = 1, .options = {update.outer, update.alpha, update.beta}});
  bool is_narrow = n <= 4 * cs_largest_triangle(device);
  if (is_narrow && (double)cs_length(c) * (double)inner <= cs_slice_work(device, c.type))
    return CS_OPS(device, blas)->syrk(device, &update);

  cs_rank_update first = update, second = update;
  bool cuts_inner = is_narrow && inner > n;
  int64_t half = cs_half(cuts_inner ? inner : n);
  if (cuts_inner) {
    first.a = cs_rows_of(a, update.outer, 0, half);
    second.a = cs_rows_of(a, update.outer, half, inner - half);
    second.beta = 1;
  } else {
    first.a = cs_rows_of(a, !update.outer, 0, half);
    first.c = cs_block(c, 0, 0, half, half);
    second.a = cs_rows_of(a, !update.outer, half, n - half);
    second.c = cs_block(c, half, half, n - half, n - half);
    CS_TRY(cs_gemm(device, (cs_product){first.a, second.a, cs_block(c, 0, half, half, n - half),
                                        !update.outer, update.outer, update.alpha, update.beta}));
  }
  CS_TRY(cs_syrk(device, first));
  CS_TRY(cs_end_slice(device));
  return cs_syrk(device, second);
}

// Solves for half of the unknowns, takes them out of the other equations, and solves those.
static cs_status substitute_halves(cs_device *device, cs_triangular_system system) {
  int64_t n = system.a.rows, half = cs_half(n), rest = n - half;
  cs_triangular_system top = system, bottom = system;
  top.a = cs_block(system.a, 0, 0, half, half);
  top.b = cs_rows_of(system.b, system.right, 0, half);
  bottom.a = cs_block(system.a, half, half, rest, rest);
  bottom.b = cs_rows_of(system.b, system.right, half, rest);
  cs_array corner = system.lower ? cs_block(system.a, half, 0, rest, half)
                                 : cs_block(system.a, 0, half, half, rest);
  bool forward = (system.lower != system.transpose) != system.right;
  cs_triangular_system first = forward ? top : bottom, second = forward ? bottom : top;

  CS_TRY(cs_trsm(device, first));
  CS_TRY(cs_end_slice(device));
  CS_TRY(cs_gemm(device,
                 system.right
                     ? (cs_product){first.b, corner, second.b, false, system.transpose, -1, 1}
                     : (cs_product){corner, first.b, second.b, system.transpose, false, -1, 1}));
  return cs_trsm(device, second);
}

static cs_status run_trsm(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  const double *is = command->options;
  return cs_trsm(
      device, (cs_triangular_system){x[1], x[0], is[0] != 0, is[1] != 0, is[2] != 0, is[3] != 0});
}

cs_status cs_trsm(cs_device *device, cs_triangular_system system) {
  cs_array b = system.b;
  CS_TRY(check_fits(system.a));
  CS_TRY(check_fits(b));
  if (cs_length(b) == 0) return CS_OK;
  if (cs_is_recorder(device))
    return cs_record(
        &(cs_command){run_trsm,
                      {b, system.a},
                      .writes = 1,
                      .options = {system.lower, system.transpose, system.right, system.unit}});
  int64_t n = system.a.rows, sides = system.right ? b.rows : b.cols, half = cs_half(sides);
  if (n > cs_largest_triangle(device) && sides > 1) return substitute_halves(device, system);
  if ((double)cs_length(b) * (double)n <= cs_slice_work(device, b.type))
    return CS_OPS(device, blas)->trsm(device, &system);
  if (n > sides) return substitute_halves(device, system);

  system.b = cs_rows_of(b, !system.right, 0, half);
  CS_TRY(cs_trsm(device, system));
  CS_TRY(cs_end_slice(device));
  system.b = cs_rows_of(b, !system.right, half, sides - half);
  return cs_trsm(device, system);
}

static cs_status run_triangle(cs_device *device, const cs_command *command) {
  const cs_array *x = command->arrays;
  return CS_OPS(device, blas)->triangle(device, x[0], x[1], (cs_triangle_form)command->options[0]);
}

cs_status cs_triangle(cs_device *device, cs_array to, cs_array from, cs_triangle_form form) {
  if (cs_length(to) == 0) return CS_OK;
  return cs_submit(device, &(cs_command){run_triangle, {to, from}, .writes = 1, .options = {form}});
}

cs_status cs_read_diagonal(cs_device *device, cs_array a, cs_array *diagonal) {
  CS_TRY(cs_host_scratch(CS_F64, 1, cs_min(a.rows, a.cols), diagonal));
  return cs_copy(device, *diagonal, cs_diagonal(a));
}

cs_status cs_set_identity(cs_device *device, cs_array x) {
  cs_scope scope = cs_scope_open();
  cs_array diagonal = cs_diagonal(x), ones;
  CS_TRY(cs_host_scratch(CS_F64, 1, diagonal.cols, &ones));
  for (int64_t i = 0; i < ones.cols; i++) ones.data.f64[i] = 1;
  CS_TRY(device->ops->zero(device, x));
  CS_TRY(cs_copy(device, diagonal, ones));
  cs_scope_close(scope);
  return CS_OK;
}
