#include "methods/svm.h"

#include "core/scope.h"
#include "maths/kernel_states.h"

enum { SAMPLE_STEP = 17, SAMPLE_SHARE = 12 };

static cs_coefficient coefficient_of(const cs_svm_state *state, int64_t i) {
  return (cs_coefficient){state->coefficients[i], state->bound[i]};
}

static int64_t side_start(const cs_svm_state *state, int side) {
  return side == state->sides ? state->size : side * state->split;
}

// A table takes the place of a branch, which the processor could not predict.
static double if_movable(bool movable, double value) {
  static const double barriers[] = {INFINITY, 0};
  return value + barriers[movable];
}

// Without free coefficients, the level is anywhere between the two extremes.
static double middle(double low, double high) {
  if (isinf(low)) return isinf(high) ? 0 : high;
  return isinf(high) ? low : (low + high) / 2;
}

cs_svm_standing cs_svm_assess(cs_svm_state state) {
  cs_svm_standing standing = {0};
  for (int side = 0; side < state.sides; side++) {
    double rising = INFINITY, falling = INFINITY, free_sum = 0, free_count = 0;
    for (int64_t i = side_start(&state, side), end = side_start(&state, side + 1); i < end; i++) {
      cs_coefficient c = coefficient_of(&state, i);
      bool can_rise = cs_svm_can_rise(c), can_fall = cs_svm_can_fall(c);
      double gradient = state.gradient[i];
      double up = if_movable(can_rise, gradient), down = if_movable(can_fall, -gradient);
      rising = up < rising ? up : rising;
      falling = down < falling ? down : falling;
      free_sum += (can_rise & can_fall) * gradient;
      free_count += can_rise & can_fall;
      standing.objective += c.value * (gradient + state.linear[i]) / 2;
    }
    standing.free += free_count;
    standing.gap = fmax(standing.gap, -falling - rising);
    standing.levels[side] = free_count > 0 ? free_sum / free_count : middle(-falling, rising);
  }
  if (state.sides == 1) standing.levels[1] = standing.levels[0];
  if (!isfinite(standing.objective)) standing.gap = NAN;
  return standing;
}

// The variables with the lowest keys, of those below a limit.
typedef struct {
  cs_row_state heap;
  int64_t width;
} shortlist;

static cs_status new_shortlist(int64_t width, double limit, shortlist *list) {
  cs_array slots;
  CS_TRY(cs_host_scratch(CS_F64, 2 * width, 1, &slots));
  for (int64_t i = 0; i < slots.rows; i++) slots.data.f64[i] = i < width ? limit : INFINITY;
  *list = (shortlist){{slots.data.f64, 1}, width};
  return CS_OK;
}

static inline void offer(shortlist list, double key, int64_t variable) {
  if (key < *list.heap.first)
    cs_heap_replace(list.heap, list.width, list.width, (cs_neighbour){key, (double)variable});
}

// Returns how many were not yet marked.
static int64_t mark(shortlist list, uint8_t *is_chosen) {
  int64_t count = 0;
  for (int64_t i = 0; i < list.width; i++) {
    cs_neighbour entry = cs_heap_get(list.heap, list.width, i);
    if (isinf(entry.index)) continue;
    count += !is_chosen[(int64_t)entry.index];
    is_chosen[(int64_t)entry.index] = true;
  }
  return count;
}

static void offer_side(const cs_svm_state *state, int side, int64_t step,
                       const shortlist lists[2]) {
  for (int64_t i = side_start(state, side), end = side_start(state, side + 1); i < end; i += step) {
    cs_coefficient c = coefficient_of(state, i);
    offer(lists[0], if_movable(cs_svm_can_rise(c), state->gradient[i]), i);
    offer(lists[1], if_movable(cs_svm_can_fall(c), -state->gradient[i]), i);
  }
}

// Up to `width` that most want to rise, and to fall. A sample gives limits that few more than those
// pass, which spares the heaps most of their work.
static cs_status find_violators(const cs_svm_state *state, int side, int64_t width,
                                shortlist lists[2]) {
  for (int way = 0; way < 2; way++)
    CS_TRY(new_shortlist(width / SAMPLE_SHARE + 4, INFINITY, lists + way));
  offer_side(state, side, SAMPLE_STEP, lists);
  for (int way = 0; way < 2; way++)
    CS_TRY(new_shortlist(width, nextafter(*lists[way].heap.first, INFINITY), lists + way));
  offer_side(state, side, 1, lists);
  return CS_OK;
}

// Half of the set are those that most want to rise or fall. The rest stay from the last set, which
// stops zigzags: free ones first, and the newest first (Serafini and Zanni, 2005).
cs_status cs_svm_choose(cs_svm_state state, int32_t *ages, int64_t most, int32_t *chosen,
                        int64_t *count) {
  cs_scope scope = cs_scope_open();
  cs_array marks;
  CS_TRY(cs_host_scratch(CS_U8, state.size, 1, &marks));
  uint8_t *is_chosen = memset(marks.data.raw, 0, (size_t)state.size);
  int64_t room = most;
  for (int side = 0; side < state.sides; side++) {
    shortlist lists[2];
    CS_TRY(find_violators(&state, side, most / 4 / state.sides, lists));
    for (int way = 0; way < 2; way++) room -= mark(lists[way], is_chosen);
  }
  shortlist staying;
  CS_TRY(new_shortlist(room, INFINITY, &staying));
  for (int64_t i = 0; i < state.size; i++) {
    if (ages[i] == 0 || is_chosen[i]) continue;
    cs_coefficient c = coefficient_of(&state, i);
    offer(staying, ages[i] + (cs_svm_can_rise(c) && cs_svm_can_fall(c) ? 0.0 : INT32_MAX), i);
  }
  mark(staying, is_chosen);
  *count = 0;
  for (int64_t i = 0; i < state.size; i++) {
    ages[i] = is_chosen[i] ? ages[i] + 1 : 0;
    if (is_chosen[i]) chosen[(*count)++] = (int32_t)i;
  }
  cs_scope_close(scope);
  return CS_OK;
}
