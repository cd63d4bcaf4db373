#include "core/ranks.h"

#include "core/scope.h"
#include "cuda/launch.h"
#include "maths/sort_keys.h"

enum {
  THREADS = CS_DIGITS,     // as in ranks.cu
  LONGEST_BISECTED = 2048, // rows; longer columns go by digits
  SPAN = 1 << 15           // rows whose digits one block counts
};

static cs_status find(cs_device *device, cs_function *out, const char *name, cs_type type) {
  return cs_cuda_function(device, out, "ranks.cu", name, "-Dfrom_t=%s -Dsort_key=uint%d_t",
                          cs_type_name(type), cs_type_bits(type));
}

static cs_status select_ranks(cs_device *device, cs_array to, cs_array x, cs_array ranks) {
  int count = (int)ranks.rows, rank_stride = ranks.cols > 1 ? count : 0;
  if (x.rows <= LONGEST_BISECTED) {
    cs_function bisect;
    CS_TRY(find(device, &bisect, "bisect", x.type));
    int team_bits = 0;
    while (team_bits < 5 && 8 << team_bits < x.rows) team_bits++;
    cs_grid grid = cs_grid_of(cs_ceil_div(cs_length(to) << team_bits, THREADS), THREADS, 0);
    return CS_LAUNCH(device, bisect, grid, &to.data, &x.data, &x.rows, &x.cols, &ranks.data, &count,
                     &rank_stride, &team_bits);
  }
  cs_function count_digits, narrow;
  CS_TRY(find(device, &count_digits, "count_digits", x.type));
  CS_TRY(find(device, &narrow, "narrow", x.type));
  cs_array searches;
  CS_TRY(cs_scratch_zeros(device, CS_I64, (2 + CS_DIGITS) * cs_length(to), 1, &searches));
  int64_t spans = cs_ceil_div(x.rows, SPAN), span = SPAN;
  cs_grid counting = cs_grid_of(spans * x.cols, THREADS, (int64_t)count * CS_DIGITS * 4);
  for (int shift = cs_type_bits(x.type) - CS_DIGIT_BITS; shift >= 0; shift -= CS_DIGIT_BITS) {
    CS_TRY(CS_LAUNCH(device, count_digits, counting, &searches.data, &count, &x.data, &x.rows,
                     &span, &shift));
    CS_TRY(CS_LAUNCH(device, narrow, cs_grid_of(x.cols, 32 * count, 0), &searches.data, &ranks.data,
                     &rank_stride, &to.data));
  }
  return CS_OK;
}

static cs_status search(cs_device *device, cs_array to, cs_array x, cs_array breaks,
                        bool strictly) {
  cs_function function;
  CS_TRY(find(device, &function, "search", x.type));
  int64_t count = cs_length(breaks);
  cs_grid grid = cs_grid_over(device, cs_ceil_div(to.rows, CS_SEARCH_BATCH), THREADS);
  return CS_LAUNCH(device, function, grid, &to.data, &x.data, &to.rows, &breaks.data, &count,
                   &strictly);
}

const cs_ranks_ops cs_cuda_ranks = {select_ranks, search};
