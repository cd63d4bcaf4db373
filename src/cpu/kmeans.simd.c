#include "cpu/kmeans.h"

#include "core/threads.h"
#include "cpu/kmeans_scorer.h"

enum { PANEL = CS_SKETCH_PANEL, RUN = 64 };

static const real *row_at(const cs_points *points, int64_t row) {
  return (const real *)points->x.data.raw + row * points->run.dim;
}

static void load(cs_array from, cs_array to, int64_t first, int64_t end) {
  const real *in = from.data.raw;
  real *out = to.data.raw;
  for (int64_t left = 0; left < from.cols; left += 8) {
    int64_t right = cs_min(left + 8, from.cols);
    for (int64_t row = first; row < end; row++)
      for (int64_t col = left; col < right; col++)
        out[row * from.cols + col] = in[col * from.stride + row];
  }
}

static void sketch(const cs_points *points, int64_t first, int64_t end) {
  int64_t dim = points->run.dim;
  const double *mean = points->frame->mean, scale = points->frame->sketch_scale;
  for (int64_t top = first; top < end; top += PANEL) {
    float *panel = points->sketch.data.f32 + top * dim;
    if (top + PANEL > end) memset(panel, 0, (size_t)(PANEL * dim) * sizeof *panel);
    for (int64_t left = 0; left < dim; left += RUN)
      for (int64_t row = top; row < cs_min(top + PANEL, end); row++) {
        const real *x = row_at(points, row);
        for (int64_t col = left; col < cs_min(left + RUN, dim); col++)
          panel[col * PANEL + row - top] = (float)((x[col] - mean[col]) * scale);
      }

    float squares[PANEL] = {0};
    for (int64_t col = 0; col < dim; col++) {
      CS_OMP(simd)
      for (int i = 0; i < PANEL; i++) squares[i] += panel[col * PANEL + i] * panel[col * PANEL + i];
    }
    float *lengths = points->lengths.data.f32 + 2 * top;
    for (int i = 0; i < PANEL; i++) {
      lengths[2 * i] = sqrtf(squares[i]);
      lengths[2 * i + 1] = 6e-8f * lengths[2 * i];
    }
  }
}

CS_INLINE void look_up_in(int dim, const cs_points *points, int64_t first, int64_t end,
                          const cs_centre_grid *grid, int32_t *nearest) {
  for (int64_t row = first; row < end; row++) {
    double point[CS_GRID_DIMS];
    for (int a = 0; a < dim; a++) point[a] = row_at(points, row)[a];
    nearest[row] = cs_grid_nearest(grid, dim, point);
  }
}

static void look_up(const cs_points *points, int64_t first, int64_t end, const cs_centre_grid *grid,
                    int32_t *nearest) {
  if (points->run.dim == 1) look_up_in(1, points, first, end, grid, nearest);
  if (points->run.dim == 2) look_up_in(2, points, first, end, grid, nearest);
  if (points->run.dim == 3) look_up_in(3, points, first, end, grid, nearest);
}

CS_INLINE double distance(const real *x, const double *centre, int64_t dim) {
  double squares = 0;
  int64_t col = 0;
  if (dim >= 16) {
    double parts[16] = {0};
    for (; col + 16 <= dim; col += 16) {
      CS_OMP(simd)
      for (int i = 0; i < 16; i++)
        parts[i] += (x[col + i] - centre[col + i]) * (x[col + i] - centre[col + i]);
    }
    for (int i = 0; i < 8; i++) squares += parts[i] + parts[i + 8];
  }
  for (; col < dim; col++) squares += (x[col] - centre[col]) * (x[col] - centre[col]);
  return squares;
}

static cs_nearest_two nearest_of(const cs_points *points, int64_t row, cs_array centres,
                                 int64_t first, int64_t count) {
  int64_t dim = centres.rows;
  cs_nearest_two two = cs_no_centres((int32_t)first);
  for (int64_t centre = first; centre < first + count; centre++) {
    double squares = distance(row_at(points, row), centres.data.f64 + centre * dim, dim);
    if (squares <= two.next) cs_offer_centre(&two, squares, (int32_t)centre);
  }
  return two;
}

CS_INLINE void add_words(uint64_t *words, const uint64_t *parts, int64_t count, bool take,
                         bool shared) {
  if (shared) {
    for (int64_t i = 0; i < count; i++)
      __atomic_fetch_add(words + i, take ? -parts[i] : parts[i], __ATOMIC_RELAXED);
    return;
  }
  CS_OMP(simd)
  for (int64_t i = 0; i < count; i++) words[i] += take ? -parts[i] : parts[i];
}

// Adds at most RUN terms to the cells from `to`, and takes them from those at `from` if it is not
// negative.
CS_INLINE void carry(cs_thread_tally own, double *terms, int64_t count, int64_t to, int64_t from) {
  uint64_t parts[RUN], left = 1;
  for (int limb = 0; limb < CS_LIMBS && left; limb++, own.words += own.tally.cells) {
    left = 0;
    CS_OMP(simd reduction(| : left))
    for (int64_t i = 0; i < count; i++) {
      parts[i] = cs_take_limb(terms + i, own.tally.limb);
      left |= terms[i] != 0;
    }
    add_words(own.words + to, parts, count, false, own.shared);
    if (from >= 0) add_words(own.words + from, parts, count, true, own.shared);
  }
}

static void move(const cs_points *points, int64_t first, int64_t end, const int32_t *nearest,
                 int32_t *labels, bool fresh, cs_thread_tally own) {
  int64_t dim = points->run.dim;
  const double *unit = points->frame->unit;
  uint64_t changes = 0;
  for (int64_t row = first; row < end; row++) {
    if (!fresh && nearest[row] == labels[row]) continue;
    int64_t to = nearest[row] * (dim + 1), from = (fresh ? -1 : labels[row]) * (dim + 1);
    labels[row] = nearest[row];
    changes++;
    const real *x = row_at(points, row);
    double weight = cs_weight_at(points->run, row), terms[RUN];
    for (int64_t left = 0; left <= dim; left += RUN) {
      int64_t count = cs_min(RUN, dim - left);
      CS_OMP(simd)
      for (int64_t i = 0; i < count; i++) terms[i] = x[left + i] * unit[left + i] * weight;
      if (count < RUN) terms[count++] = own.tally.limb * weight;
      carry(own, terms, count, to + left, from + left);
    }
  }
  add_words(own.words + own.tally.cells - 1, &changes, 1, false, own.shared);
}

static void measure(const cs_points *points, int64_t first, int64_t end, const cs_measurement *job,
                    cs_thread_tally own) {
  int64_t dim = points->run.dim, count = job->labels ? 1 : job->centres.cols;
  for (int64_t row = first; row < end; row++)
    for (int64_t i = 0; i < count; i++) {
      int64_t centre = job->labels ? job->labels[row] : i;
      double term = distance(row_at(points, row), job->centres.data.f64 + centre * dim, dim);
      if (job->mode == CS_MEASURE_GAIN)
        term = job->distances[row] - term;
      else if (job->mode == CS_MEASURE_SET || term < job->distances[row])
        job->distances[row] = term;
      if (!own.words || term <= 0) continue;
      term = term * points->frame->square_unit * cs_weight_at(points->run, row);
      carry(own, &term, 1, centre, -1);
    }
}

#if CS_BITS == 32
typedef struct {
  lanes best, second, third; // the third, and the second's centre, only where `two` are wanted
  lanes_mask centre, next;
} lowest_scores;

CS_INLINE void enter(lowest_scores *scores, lanes score, int32_t centre, bool two) {
  lanes_mask better = score < scores->best;
  if (two) {
    lanes_mask placed = score < scores->second;
    lanes_mask loser = (better & scores->centre) | (~better & centre);
    scores->next = (placed & loser) | (~placed & scores->next);
    scores->third = lanes_min(scores->third, lanes_max(scores->second, score));
  }
  scores->centre = (better & centre) | (~better & scores->centre);
  scores->second = lanes_min(scores->second, lanes_max(scores->best, score));
  scores->best = lanes_min(scores->best, score);
}

CS_INLINE void rank_vectors(const float *rows, int64_t dim, const cs_sketched_centres *centres,
                            bool two, lowest_scores *out) {
  lowest_scores scores[2] = {
      {lanes_of(INFINITY), lanes_of(INFINITY), lanes_of(INFINITY), {0}, {0}}};
  scores[1] = scores[0];
  for (int32_t first = 0; first < centres->tiles * CS_CENTRE_TILE; first += CS_CENTRE_TILE) {
    lanes sums[CS_CENTRE_TILE][2];
    score_tile(rows, dim, centres, first, sums);
    CS_UNROLL
    for (int i = 0; i < 2 * CS_CENTRE_TILE; i++)
      enter(&scores[i % 2], sums[i / 2][i % 2], first + i / 2, two);
  }
  out[0] = scores[0];
  out[1] = scores[1];
}

static void rank(const cs_points *points, int64_t first, const cs_sketched_centres *centres,
                 int32_t *nearest, int32_t *second) {
  int64_t dim = points->run.dim;
  lowest_scores scores[PANEL / LANES];
  for (int i = 0; i < PANEL / LANES; i += 2) {
    const float *rows = points->sketch.data.f32 + first * dim + i * LANES;
    if (second)
      rank_vectors(rows, dim, centres, true, scores + i);
    else
      rank_vectors(rows, dim, centres, false, scores + i);
  }

  // One margin serves the panel: a wider one only makes a few more close calls.
  const float *lengths = points->lengths.data.f32 + 2 * first;
  int longest = 0;
  for (int i = 1; i < PANEL; i++)
    if (lengths[2 * i] > lengths[2 * longest]) longest = i;
  float margin =
      cs_sketch_margin(centres->bounds, lengths[2 * longest], lengths[2 * longest + 1], dim);
  for (int i = 0; i < PANEL / LANES; i++) {
    lanes_mask found = scores[i].centre | ~(scores[i].second - scores[i].best > margin);
    if (second) {
      found |= ~(scores[i].third - scores[i].second > margin);
      memcpy(second + i * LANES, &scores[i].next, sizeof found);
    }
    memcpy(nearest + i * LANES, &found, sizeof found);
  }
}
#endif

const cs_kmeans_loops CS_VARIANT(cs_kmeans) = {
    .load = load,
    .sketch = sketch,
    .look_up = look_up,
    .nearest = nearest_of,
    .move = move,
    .measure = measure,
#if CS_BITS == 32
    .rank = rank,
#endif
};
