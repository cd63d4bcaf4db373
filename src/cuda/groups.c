#include "core/reduce.h"

#include "core/scope.h"
#include "cuda/pass.h"

#include <stdio.h>

enum {
  THREADS = 512,     // as in groups.cu
  LEAST_SPAN = 4096, // elements for a block
  // A block's table. Past MOST_HELD groups, it is there only to catch the commonest.
  SLOT_BYTES = 8 * CS_LIMBS + 4,
  FEWEST_SLOTS = 1024,
  MOST_SLOTS = 4096,
  MOST_HELD = 4 * MOST_SLOTS
};

static int64_t copies(int64_t length, int64_t cells) {
  (void)length;
  (void)cells;
  return 1;
}

static cs_status find(cs_device *device, const cs_pass *pass, const char *name,
                      cs_statistic statistic, cs_pass_launch *out) {
  char option[32];
  snprintf(option, sizeof option, "-DSTATISTIC=%d", (int)statistic);
  return cs_prepare_pass(device, pass, 0, "groups.cu", name, option, out);
}

static cs_status sweep(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                       const cs_grouped *job, cs_statistic statistic, bool is_survey) {
  cs_pass_launch work = {0};
  CS_TRY(find(device, pass, is_survey ? "survey" : "add_up", statistic, &work));
  int64_t groups = job->groups.count, blocks;
  int slots = FEWEST_SLOTS, spread = 1;
  while (slots < cs_min(groups, MOST_SLOTS) && groups <= MOST_HELD &&
         2 * slots * SLOT_BYTES <= cs_cuda(device)->shared_per_block)
    slots *= 2;
  while (spread < 32 && 2 * groups * spread <= slots) spread *= 2;
  int64_t shared = (int64_t)slots * SLOT_BYTES;
  CS_TRY(cs_resident_blocks(device, work.function, THREADS, shared, &blocks));
  int64_t span = cs_round_up(cs_ceil_div(end - first, blocks), THREADS);
  span = cs_max(span, LEAST_SPAN);
  return CS_LAUNCH(device, work.function,
                   cs_grid_of(cs_ceil_div(end - first, span), THREADS, shared), &work.sources,
                   &work.numbers, &first, &end, &span, job, &slots, &spread);
}

static cs_status finish(cs_device *device, const cs_pass *pass, const cs_grouped *job,
                        cs_statistic statistic, cs_results to) {
  cs_pass_launch work = {0};
  CS_TRY(find(device, pass, "finish", statistic, &work));
  cs_grid grid = cs_grid_of(cs_ceil_div(job->survey.cells, THREADS), THREADS, 0);
  return CS_LAUNCH(device, work.function, grid, job, &to);
}

const cs_groups_ops cs_cuda_groups = {copies, sweep, finish};
