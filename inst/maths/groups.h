// Reduces groups of rows whose members lie anywhere. Each group of each column is a cell of three
// words, which combine to the same bits in any order, so threads may race.
//
// A survey finds each cell's extreme, count and special values. For sums, the extreme is the
// largest exponent; a second sweep then adds the values in a tally, scaled for each cell by that
// exponent.
#ifndef CUDASTAT_GROUPS_H
#define CUDASTAT_GROUPS_H

#include "sort_keys.h"
#include "statistic.h"
#include "tally.h"

// The pass is a matrix. Row i is in group codes[i], or in none if that is not from 1 to `count`.
typedef struct {
  const int32_t *codes;
  int64_t rows, cols, count;
} cs_groups;

typedef struct {
  cs_groups groups;
  cs_tally survey, sums; // one layout serves both
  int limb_bits;
} cs_grouped;

enum { CS_EXTREME, CS_PRESENT, CS_SPECIALS }; // the words of a survey
enum { CS_HAS_NAN = 1, CS_HAS_NA = 2, CS_HAS_INF = 4, CS_HAS_MINUS_INF = 8 };

typedef struct {
  uint64_t at[CS_LIMBS];
} cs_words;

// Negative for a row in no group.
CS_INLINE int64_t cs_cell_of(cs_groups groups, int64_t row, int64_t col) {
  int64_t group = (int64_t)groups.codes[row] - 1;
  return (uint64_t)group < (uint64_t)groups.count ? col * groups.count + group : -1;
}

CS_INLINE bool cs_can_group(cs_statistic statistic) {
  return cs_reduction_of(statistic) == CS_SUM || cs_reduction_of(statistic) == CS_RANGE;
}

CS_INLINE bool cs_needs_sums(cs_statistic statistic) {
  return statistic == CS_STAT_SUM || statistic == CS_STAT_MEAN;
}

CS_INLINE bool cs_seeks_least(cs_statistic statistic) {
  return statistic == CS_STAT_MIN || statistic == CS_STAT_ALL;
}

CS_INLINE cs_words cs_survey_words(cs_statistic statistic, double x) {
  cs_words words = {{0, 0, 0}};
  words.at[CS_PRESENT] = (statistic == CS_STAT_MEAN || statistic == CS_STAT_COUNT) && x == x;
  if (statistic == CS_STAT_COUNT) return words;
  if (x != x) {
    words.at[CS_SPECIALS] = cs_is_na_real(x) ? CS_HAS_NA : CS_HAS_NAN;
  } else if (cs_reduction_of(statistic) == CS_RANGE) {
    words.at[CS_EXTREME] = cs_key_of_double(x, cs_seeks_least(statistic));
  } else if (!isfinite(x)) {
    words.at[CS_SPECIALS] = x > 0 ? CS_HAS_INF : CS_HAS_MINUS_INF;
  } else {
    words.at[CS_EXTREME] = cs_bits_of_double(x) << 1 >> 53;
  }
  return words;
}

// x 2^power, in two steps, since 2^power may be out of range.
CS_INLINE double cs_scaled(double x, int power) {
  return x * cs_double_of_bits((uint64_t)(1023 + power / 2) << 52) *
         cs_double_of_bits((uint64_t)(1023 + power - power / 2) << 52);
}

// The power of two that brings a cell's values below one limb.
CS_INLINE int cs_cell_power(const cs_grouped *job, int64_t cell) {
  return job->limb_bits + 1022 - (int)job->survey.words[cell];
}

CS_INLINE cs_words cs_sum_words(double x, int power, double limb) {
  double term = isfinite(x) ? cs_scaled(x, power) : 0;
  cs_words words;
  CS_UNROLL
  for (int i = 0; i < CS_LIMBS; i++) words.at[i] = cs_take_limb(&term, limb);
  return words;
}

CS_INLINE uint64_t cs_combine_word(bool is_survey, int word, uint64_t a, uint64_t b) {
  if (is_survey && word == CS_EXTREME) return a > b ? a : b;
  return is_survey && word == CS_SPECIALS ? a | b : a + b;
}

// The survey is in its first copy.
CS_INLINE void cs_finish_cell(cs_statistic statistic, const cs_grouped *job, int64_t cell,
                              cs_results to) {
  const uint64_t *words = job->survey.words + cell;
  uint64_t extreme = words[0], specials = words[CS_SPECIALS * job->survey.cells];
  cs_total total = cs_total_empty(cs_reduction_of(statistic));
  total.missing = (specials & (CS_HAS_NAN | CS_HAS_NA)) != 0;
  total.has_na = (specials & CS_HAS_NA) != 0;
  if (cs_needs_sums(statistic)) {
    int power = cs_cell_power(job, cell);
    total.first = cs_scaled(cs_tally_rounded(job->sums, cell, &total.second), -power);
    total.second = cs_scaled(total.second, -power);
    if (specials & CS_HAS_INF) total.first = INFINITY;
    if (specials & CS_HAS_MINUS_INF) total.first = specials & CS_HAS_INF ? NAN : -INFINITY;
  } else if (extreme != 0) {
    total.first = total.second = cs_double_of_key(extreme, cs_seeks_least(statistic));
  }
  cs_put_result(statistic, to, cell, total, (int64_t)words[CS_PRESENT * job->survey.cells]);
}

#endif
