#include "methods/cholesky.h"

#include "core/lapack.h"
#include "core/recorder.h"
#include "core/scope.h"
#include "core/transfer.h"

// A NaN anywhere in the triangle reaches the diagonal, where libraries may let it pass.
static cs_status factor_whole(cs_device *device, cs_array r, cs_array a, int64_t *minor) {
  cs_scope scope = cs_scope_open();
  cs_array diagonal;
  CS_TRY(CS_OPS(device, lapack)->potrf(device, r, a, minor));
  if (!minor || *minor > 0) return CS_OK;
  CS_TRY(cs_read_diagonal(device, r, &diagonal));
  for (int64_t i = r.rows; i-- > 0;)
    if (!(diagonal.data.f64[i] > 0 && isfinite(diagonal.data.f64[i]))) *minor = i + 1;
  cs_scope_close(scope);
  return CS_OK;
}

static cs_status run_cholesky(cs_device *device, const cs_command *command) {
  return cs_cholesky(device, command->arrays[0], command->arrays[1], NULL);
}

cs_status cs_cholesky(cs_device *device, cs_array r, cs_array a, int64_t *minor) {
  int64_t n = r.rows, half = cs_half(n), rest = n - half;
  if (minor) *minor = 0;
  if (n == 0) return CS_OK;
  // cuSOLVER does not promise that a graph can capture it.
  if (cs_is_recorder(device))
    return cs_record(
        &(cs_command){run_cholesky, {r, a}, .writes = 1, .waits = n > CS_LARGEST_SMALL_CHOLESKY});
  if (n <= 2 * cs_largest_triangle(device) &&
      pow((double)n, 3) / 3 <= cs_slice_work(device, r.type))
    return factor_whole(device, r, a, minor);

  if (r.data.raw != a.data.raw) CS_TRY(cs_copy(device, r, a));
  cs_array top = cs_block(r, 0, 0, half, half), corner = cs_block(r, 0, half, half, rest);
  cs_array bottom = cs_block(r, half, half, rest, rest);
  CS_TRY(cs_cholesky(device, top, top, minor));
  if (minor && *minor > 0) return CS_OK;
  CS_TRY(cs_trsm(device, (cs_triangular_system){.a = top, .b = corner, .transpose = true}));
  CS_TRY(cs_syrk(device, (cs_rank_update){.a = corner, .c = bottom, .alpha = -1, .beta = 1}));
  CS_TRY(cs_end_slice(device));
  CS_TRY(cs_cholesky(device, bottom, bottom, minor));
  if (minor && *minor > 0) *minor += half;
  return device->ops->zero(device, cs_block(r, half, 0, rest, half));
}

// b = (r'r)^-1 b.
static cs_status solve(cs_device *device, cs_array r, cs_array b) {
  CS_TRY(cs_trsm(device, (cs_triangular_system){.a = r, .b = b, .transpose = true}));
  return cs_trsm(device, (cs_triangular_system){.a = r, .b = b});
}

// The inverse's columns from `first` on are nil above row `first` after the forward solve, and are
// wanted only from that row down, so a block of them needs only the trailing part of `r`. That is
// a third of the work of two full solves. A card needs wide blocks to be kept busy.
cs_status cs_cholesky_inverse(cs_device *device, cs_array inverse, cs_array r) {
  int64_t n = r.rows, step = cs_max(cs_is_cpu(device) ? 64 : 512, cs_round_up(n / 8, 128));
  CS_TRY(cs_set_identity(device, inverse));
  for (int64_t first = 0; first < n; first += step) {
    int64_t rest = n - first;
    CS_TRY(solve(device, cs_block(r, first, first, rest, rest),
                 cs_block(inverse, first, first, rest, cs_min(step, rest))));
    CS_TRY(cs_end_slice(device));
  }
  CS_TRY(cs_triangle(device, inverse, inverse, CS_LOWER_TO_UPPER));
  return cs_triangle(device, inverse, inverse, CS_MIRROR_UPPER);
}
