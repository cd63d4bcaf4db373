// Sums in fixed point. Integers add in any order to the same result, so atomic additions repeat,
// and a term can be taken away exactly. Threads spread over several copies.
#ifndef CUDASTAT_TALLY_H
#define CUDASTAT_TALLY_H

#include "cudastat/portable.h"

// A sum is a long number of so many limbs, or digits, with a word for each.
enum { CS_LIMBS = 3 };

typedef struct {
  uint64_t *words; // [copy][limb][cell]
  int64_t cells, copies;
  double limb; // a power of two: no term is larger, and each limb counts this many of the next
} cs_tally;

// The widest limb with which the sum of so many terms fits a word.
CS_INLINE int cs_limb_bits(int64_t terms) {
  return (int)cs_min(50, 61 - ilogb((double)cs_max(1, terms)));
}

CS_INLINE uint64_t *cs_tally_copy(cs_tally tally, uint32_t who) {
  return tally.words + (int64_t)(who % (uint32_t)tally.copies) * CS_LIMBS * tally.cells;
}

// Takes the next limb off a term.
CS_INLINE uint64_t cs_take_limb(double *term, double limb) {
  int64_t whole = (int64_t)*term;
  *term = (*term - (double)whole) * limb;
  return (uint64_t)whole;
}

// Also gives the `error` of rounding the total to a double.
CS_INLINE double cs_tally_rounded(cs_tally tally, int64_t cell, double *error) {
  uint64_t words[CS_LIMBS] = {0};
  for (int64_t copy = 0; copy < tally.copies; copy++)
    for (int i = 0; i < CS_LIMBS; i++)
      words[i] += tally.words[(copy * CS_LIMBS + i) * tally.cells + cell];
  double rest = 0, whole = (double)(int64_t)words[0];
  for (int i = CS_LIMBS; --i > 0;) rest = (rest + (double)(int64_t)words[i]) / tally.limb;
  double total = whole + rest;
  *error = (whole - total) + rest + (double)((int64_t)words[0] - (int64_t)whole);
  return total;
}

CS_INLINE double cs_tally_total(cs_tally tally, int64_t cell) {
  double error;
  return cs_tally_rounded(tally, cell, &error);
}

#ifdef __CUDACC__

CS_INLINE void add_word(uint64_t *word, uint64_t value) {
  atomicAdd((unsigned long long *)word, (unsigned long long)value);
}

// The same in shared memory, which adds only 32 bits at once.
CS_INLINE void add_halves(uint32_t *low, uint32_t *high, uint64_t value) {
  uint32_t part = (uint32_t)value;
  uint32_t overflow = atomicAdd(low, part) + part < part;
  atomicAdd(high, (uint32_t)(value >> 32) + overflow);
}

#endif

#endif
