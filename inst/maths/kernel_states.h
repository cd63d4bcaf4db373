// What a reduction over a row of a kernel matrix keeps, and how two parts of a row combine.
#ifndef CUDASTAT_KERNEL_STATES_H
#define CUDASTAT_KERNEL_STATES_H

#include "cudastat/portable.h"

typedef enum {
  CS_SHAPE_DISTANCE, // the squared distance itself
  CS_SHAPE_GAUSSIAN,
  CS_SHAPE_MATERN1, // nu = 1/2, and so on
  CS_SHAPE_MATERN3,
  CS_SHAPE_MATERN5,
  CS_SHAPE_FORMULA
} cs_shape;

// Each reduces the values k[j] of a row into slots. `width` counts the columns of v, or neighbours.
typedef enum {
  CS_REDUCE_SUM,      // for each column, the sum of k[j] v[j]
  CS_REDUCE_LOG_SUM,  // for each column, the sum of 2^(least - k[j]) v[j]; then the least k[j]
  CS_REDUCE_SMALLEST, // the `width` smallest k[j], then their j; ties go to the lower j
  CS_REDUCE_STORE     // no reduction: a slot for each j
} cs_row_reduction;

typedef struct {
  double *first;
  int64_t stride; // from one slot to the next
} cs_row_state;

CS_INLINE double *cs_slot(cs_row_state state, int64_t slot) {
  return state.first + slot * state.stride;
}

CS_INLINE int64_t cs_slot_count(cs_row_reduction reduction, int64_t width) {
  return reduction == CS_REDUCE_SMALLEST ? 2 * width : width + (reduction == CS_REDUCE_LOG_SUM);
}

CS_INLINE double cs_slot_start(cs_row_reduction reduction, int64_t width, int64_t slot) {
  return reduction == CS_REDUCE_SMALLEST || slot == width ? (double)INFINITY : 0;
}

// Makes `least` the reference of a log-sum if it is lower, and returns the factor that takes sums
// from `least` to the reference.
CS_INLINE double cs_log_sum_rebase(cs_row_state state, int64_t width, double least) {
  double reference = *cs_slot(state, width);
  if (least >= reference) return least == reference ? 1 : exp2(reference - least);
  double factor = exp2(least - reference);
  for (int64_t i = 0; i < width; i++) *cs_slot(state, i) *= factor;
  *cs_slot(state, width) = least;
  return 1;
}

// On sorted data nearly every column would enter the heap, so the columns are visited out of order:
// the j-th to be visited is column `j * step % count`.
typedef struct {
  int64_t step, count;
} cs_shuffle;

CS_INLINE int64_t cs_shuffled(cs_shuffle shuffle, int64_t j) {
  return j * shuffle.step % shuffle.count;
}

// The smallest values are a heap with the largest of them first, until cs_heap_sort().
typedef struct {
  double value, index;
} cs_neighbour;

CS_INLINE cs_neighbour cs_heap_get(cs_row_state heap, int64_t width, int64_t place) {
  cs_neighbour entry = {*cs_slot(heap, place), *cs_slot(heap, width + place)};
  return entry;
}

CS_INLINE void cs_heap_set(cs_row_state heap, int64_t width, int64_t place, cs_neighbour entry) {
  *cs_slot(heap, place) = entry.value;
  *cs_slot(heap, width + place) = entry.index;
}

CS_INLINE bool cs_is_nearer(cs_neighbour a, cs_neighbour b) {
  return a.value < b.value || (a.value == b.value && a.index < b.index);
}

// Puts `entry` in place of the largest among the first `size`.
CS_INLINE void cs_heap_replace(cs_row_state heap, int64_t width, int64_t size, cs_neighbour entry) {
  int64_t place = 0;
  for (int64_t child = 1; child < size; place = child, child = 2 * child + 1) {
    cs_neighbour larger = cs_heap_get(heap, width, child);
    if (child + 1 < size && cs_is_nearer(larger, cs_heap_get(heap, width, child + 1)))
      larger = cs_heap_get(heap, width, ++child);
    if (!cs_is_nearer(entry, larger)) break;
    cs_heap_set(heap, width, place, larger);
  }
  cs_heap_set(heap, width, place, entry);
}

CS_INLINE void cs_heap_offer(cs_row_state heap, int64_t width, cs_neighbour entry) {
  if (cs_is_nearer(entry, cs_heap_get(heap, width, 0))) cs_heap_replace(heap, width, width, entry);
}

CS_INLINE void cs_heap_sort(cs_row_state heap, int64_t width) {
  for (int64_t last = width - 1; last > 0; last--) {
    cs_neighbour moved = cs_heap_get(heap, width, last);
    cs_heap_set(heap, width, last, cs_heap_get(heap, width, 0));
    cs_heap_replace(heap, width, last, moved);
  }
}

CS_INLINE void cs_merge_states(cs_row_reduction reduction, int64_t width, cs_row_state into,
                               cs_row_state from) {
  if (reduction == CS_REDUCE_SMALLEST) {
    for (int64_t i = width; i-- > 0;) cs_heap_offer(into, width, cs_heap_get(from, width, i));
    return;
  }
  double factor =
      reduction == CS_REDUCE_SUM ? 1 : cs_log_sum_rebase(into, width, *cs_slot(from, width));
  for (int64_t i = 0; i < width; i++) *cs_slot(into, i) += factor * *cs_slot(from, i);
}

#endif
