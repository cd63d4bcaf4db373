// Reduces the groups of a fused pass by STATISTIC, in the words of maths/groups.h.
#include "pass.cuh" // which includes generated.cuh

#include "maths/groups.h"

#define THREADS 512
#define BATCH (UNROLL < 4 ? UNROLL : 4) // elements that a thread has in flight

constexpr cs_statistic statistic = (cs_statistic)STATISTIC;

// Combines `words` into those at `to`, `stride` apart. Most leave a maximum or a set of flags as it
// is, which a plain read can tell.
template <bool is_survey, bool is_shared>
CS_INLINE void deposit(uint64_t *to, int64_t stride, const cs_words &words) {
  CS_UNROLL
  for (int k = 0; k < CS_LIMBS; k++, to += stride) {
    unsigned long long word = words.at[k];
    if (word == 0) continue;
    if (is_survey && k == CS_EXTREME) {
      if (word > *(volatile uint64_t *)to) atomicMax((unsigned long long *)to, word);
    } else if (is_survey && k == CS_SPECIALS) {
      if (word & ~*(volatile uint64_t *)to) atomicOr((uint32_t *)to, (uint32_t)word);
    } else if (is_shared && is_survey) {
      atomicAdd((uint32_t *)to, (uint32_t)word); // a block counts less than 2^32
    } else if (is_shared) {
      add_halves((uint32_t *)to, (uint32_t *)to + 1, word);
    } else {
      add_word(to, word);
    }
  }
}

// A block takes `span` neighbouring elements. They are combined in three places, so that few atomic
// operations collide: in a thread while its cell stays the same, in a table in shared memory, and
// in global memory. The first cell to reach one of the table's `slots` keeps it, and others go
// past. Where groups are few, each has `spread` slots, for different lanes. Memory bandwidth bounds
// it while the groups fit the table, and atomic operations in global memory after that.
template <bool is_survey>
CS_INLINE void sweep(const cs_pass_sources &sources, const cs_numbers &numbers, int64_t first,
                     int64_t last, int64_t span, const cs_grouped &job, int slots, int spread) {
  extern __shared__ uint64_t table[]; // [word][slot], and then the cell in each slot
  int *owners = (int *)(table + CS_LIMBS * slots);
  for (int i = threadIdx.x; i < CS_LIMBS * slots; i += THREADS) table[i] = 0;
  for (int i = threadIdx.x; i < slots; i += THREADS) owners[i] = -1;
  __syncthreads();

  const cs_tally all = is_survey ? job.survey : job.sums;
  int held = -1;
  cs_words words = {};
  auto hand_in = [&] {
    if (held < 0) return;
    int slot = ((unsigned)held * spread + (threadIdx.x & (spread - 1))) & (slots - 1);
    int owner = *(volatile int *)(owners + slot);
    if (owner < 0) owner = atomicCAS(owners + slot, -1, held);
    if (owner < 0 || owner == held) {
      deposit<is_survey, true>(table + slot, slots, words);
    } else {
      deposit<is_survey, false>(all.words + held, all.cells, words);
    }
  };

  first += blockIdx.x * span;
  const index_t end = cs_min(last, first + span), rows = job.groups.rows;
#pragma unroll 1
  for (index_t at = first + threadIdx.x; at < end; at += BATCH * THREADS) {
    real values[BATCH];
    int cells[BATCH], powers[BATCH];
    CS_UNROLL
    for (int u = 0; u < BATCH; u++) {
      index_t i = at + u * THREADS < end ? at + u * THREADS : at;
      index_t col = job.groups.cols > 1 ? i / rows : 0;
      cells[u] = (int)cs_cell_of(job.groups, i - col * rows, col);
      values[u] = element_of(sources, numbers, i);
    }
    CS_UNROLL
    for (int u = 0; u < BATCH; u++)
      powers[u] = is_survey ? 0 : cs_cell_power(&job, max(cells[u], 0));
    CS_UNROLL
    for (int u = 0; u < BATCH; u++) {
      if (at + u * THREADS >= end || cells[u] < 0) continue;
      if (cells[u] != held) {
        hand_in();
        held = cells[u];
        words = {};
      }
      cs_words more = is_survey ? cs_survey_words(statistic, values[u])
                                : cs_sum_words(values[u], powers[u], job.sums.limb);
      CS_UNROLL
      for (int k = 0; k < CS_LIMBS; k++)
        words.at[k] = cs_combine_word(is_survey, k, words.at[k], more.at[k]);
    }
  }
  hand_in();
  __syncthreads();

  for (int slot = threadIdx.x; slot < slots; slot += THREADS) {
    CS_UNROLL
    for (int k = 0; k < CS_LIMBS; k++) words.at[k] = table[k * slots + slot];
    int owner = owners[slot];
    if (owner >= 0) deposit<is_survey, false>(all.words + owner, all.cells, words);
  }
}

KERNEL __launch_bounds__(THREADS)
    survey(const cs_pass_sources sources, const cs_numbers numbers, int64_t first, int64_t end,
           int64_t span, const cs_grouped job, int slots, int spread) {
  sweep<true>(sources, numbers, first, end, span, job, slots, spread);
}

KERNEL __launch_bounds__(THREADS)
    add_up(const cs_pass_sources sources, const cs_numbers numbers, int64_t first, int64_t end,
           int64_t span, const cs_grouped job, int slots, int spread) {
  if (cs_needs_sums(statistic))
    sweep<false>(sources, numbers, first, end, span, job, slots, spread);
}

// A thread takes each cell; memory bandwidth bounds it.
KERNEL __launch_bounds__(THREADS) finish(const cs_grouped job, const cs_results to) {
  if (grid_index() < job.survey.cells) cs_finish_cell(statistic, &job, grid_index(), to);
}
