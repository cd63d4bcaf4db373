#include "core/reduce.h"

#include "core/scope.h"
#include "cuda/pass.h"

#include <stdio.h>

// A plan depends on the shape and on these, but not on the card.
enum {
  THREADS = 256,          // as in slices.cu
  BUSY_THREADS = 1 << 21, // several times what a card holds, so that its last wave matters little
  LEAST_SHARE = 4,        // elements for a thread, in a team that makes reads contiguous
  TEAM_SHARE = 32,        // the same, in one that only adds threads
  PART_SHARE = 64,        // and before a slice is cut into parts
  MOST_PARTS = 4096,
  COSTLY = 100 // an expression that arithmetic bounds
};

static int threads_of(cs_slice_plan plan) {
  int together = plan.width << plan.team_bits;
  return THREADS / together * together;
}

static cs_slice_plan plan_for(int64_t inner, int64_t length, int64_t count) {
  cs_slice_plan plan = {.width = inner <= THREADS / 2 ? (int)inner : 32};
  for (; plan.width << (plan.team_bits + 1) <= THREADS; plan.team_bits++) {
    int64_t share = length >> (plan.team_bits + 1), threads = count << plan.team_bits;
    bool is_wanted = plan.width << plan.team_bits < 8 || threads < BUSY_THREADS / 16;
    if (share < LEAST_SHARE || (!is_wanted && share < TEAM_SHARE)) break;
    if (plan.width << plan.team_bits >= 32 && threads >= BUSY_THREADS) break;
  }
  plan.parts = cs_min(BUSY_THREADS / (count << plan.team_bits), MOST_PARTS);
  plan.parts = cs_max(1, cs_min(plan.parts, (length >> plan.team_bits) / PART_SHARE));
  plan.tiles = cs_ceil_div(count, threads_of(plan) >> plan.team_bits);
  return plan;
}

static cs_status reduce(cs_device *device, const cs_pass *pass, cs_slices slices,
                        cs_statistic statistic, cs_results to) {
  int64_t count = cs_slice_count(slices), length = slices.run * slices.repeats;
  cs_slice_plan plan = plan_for(slices.inner, length, count);
  int batch = length <= 4 << plan.team_bits ? 4 : 8;
  if (cs_expression_cost(&pass->expression) > COSTLY) batch = 2;
  char options[64];
  snprintf(options, sizeof options, "-DSTATISTIC=%d -DBATCH=%d -DHAS_REPEATS=%d", (int)statistic,
           batch, slices.repeats > 1);
  cs_pass_launch work = {0};
  CS_TRY(cs_prepare_pass(device, pass, 0, "slices.cu", "reduce", options, &work));

  cs_array partial = {0};
  if (plan.parts > 1)
    CS_TRY(cs_scratch(device, CS_U8, sizeof(cs_total), count * plan.parts, &partial));
  int64_t blocks = plan.tiles * plan.parts;
  int64_t at_once = cs_ceil_div(blocks, 1 + pass->length / cs_pass_slice(device, pass));
  for (int64_t first = 0; first < blocks; first += at_once) {
    if (first > 0) CS_TRY(cs_end_slice(device));
    cs_grid grid = cs_grid_of(cs_min(at_once, blocks - first), threads_of(plan), 0);
    CS_TRY(CS_LAUNCH(device, work.function, grid, &work.sources, &work.numbers, &slices, &plan,
                     &first, &partial.data, &to));
  }
  if (plan.parts == 1) return CS_OK;

  cs_slice_plan merging = plan_for(1, plan.parts, count);
  CS_TRY(cs_prepare_pass(device, pass, 0, "slices.cu", "merge_parts", options, &work));
  return CS_LAUNCH(device, work.function, cs_grid_of(merging.tiles, threads_of(merging), 0),
                   &slices, &merging, &plan.parts, &partial.data, &to);
}

const cs_slices_ops cs_cuda_slices = {reduce};
