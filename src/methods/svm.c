#include "methods/svm.h"

#include "core/scope.h"
#include "core/threads.h"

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

// The `width` variables with the lowest keys; ties go to the earlier. It gathers up to twice as
// many before it drops the worse half, which is quicker than a heap.
typedef struct {
  double *keys;
  int64_t *variables;
  int64_t width, count;
  double limit; // a key that is no lower cannot enter
} shortlist;

static cs_status new_shortlist(int64_t width, shortlist *list) {
  cs_array keys, variables;
  CS_TRY(cs_host_scratch(CS_F64, 2 * width, 1, &keys));
  CS_TRY(cs_host_scratch(CS_I64, 2 * width, 1, &variables));
  *list = (shortlist){keys.data.f64, variables.data.i64, width, 0, INFINITY};
  return CS_OK;
}

CS_INLINE void swap(shortlist list, int64_t i, int64_t j) {
  double key = list.keys[i];
  int64_t variable = list.variables[i];
  list.keys[i] = list.keys[j], list.variables[i] = list.variables[j];
  list.keys[j] = key, list.variables[j] = variable;
}

// Lomuto's, in which no branch depends on a key. Returns where the middle entry ends up.
static int64_t partition(shortlist list, int64_t low, int64_t high) {
  swap(list, (low + high) / 2, high);
  double key = list.keys[high];
  int64_t variable = list.variables[high], place = low;
  for (int64_t i = low; i < high; i++) {
    int is_lower = (list.keys[i] < key) | ((list.keys[i] <= key) & (list.variables[i] < variable));
    swap(list, i, place);
    place += is_lower;
  }
  swap(list, place, high);
  return place;
}

// By quickselect.
static void shorten(shortlist *list) {
  if (list->count <= list->width) return;
  int64_t last = list->width - 1;
  for (int64_t low = 0, high = list->count - 1; low < high;) {
    int64_t place = partition(*list, low, high);
    if (place <= last) low = place + 1;
    if (place >= last) high = place - 1;
  }
  list->count = list->width;
  list->limit = list->keys[last];
}

CS_INLINE void offer(shortlist *list, double key, int64_t variable) {
  if (!(key < list->limit)) return;
  list->keys[list->count] = key;
  list->variables[list->count++] = variable;
  if (list->count == 2 * list->width) shorten(list);
}

// Returns how many were not yet marked.
static int64_t mark(shortlist *list, uint8_t *is_chosen) {
  shorten(list);
  int64_t count = 0;
  for (int64_t i = 0; i < list->count; i++) {
    count += !is_chosen[list->variables[i]];
    is_chosen[list->variables[i]] = true;
  }
  return count;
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
    shortlist rising, falling;
    CS_TRY(new_shortlist(most / 4 / state.sides, &rising));
    CS_TRY(new_shortlist(rising.width, &falling));
    for (int64_t i = side_start(&state, side), end = side_start(&state, side + 1); i < end; i++) {
      cs_coefficient c = coefficient_of(&state, i);
      offer(&rising, if_movable(cs_svm_can_rise(c), state.gradient[i]), i);
      offer(&falling, if_movable(cs_svm_can_fall(c), -state.gradient[i]), i);
    }
    room -= mark(&rising, is_chosen);
    room -= mark(&falling, is_chosen);
  }
  shortlist staying;
  CS_TRY(new_shortlist(room, &staying));
  for (int64_t i = 0; i < state.size; i++) {
    if (ages[i] == 0 || is_chosen[i]) continue;
    cs_coefficient c = coefficient_of(&state, i);
    offer(&staying, ages[i] + (double)INT32_MAX * !(cs_svm_can_rise(c) & cs_svm_can_fall(c)), i);
  }
  mark(&staying, is_chosen);
  int64_t found = 0;
  CS_OMP(simd)
  for (int64_t i = 0; i < state.size; i++) ages[i] = is_chosen[i] * (ages[i] + 1);
  for (int64_t i = 0; i < state.size && found < most; i++) {
    chosen[found] = (int32_t)i;
    found += is_chosen[i];
  }
  *count = found;
  cs_scope_close(scope);
  return CS_OK;
}
