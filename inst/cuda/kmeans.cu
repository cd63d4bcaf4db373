// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
// The sweeps of k-means that read the data exactly. See core/kmeans.h for what each does.
#include "kmeans.cuh"

#include "maths/real.h"

enum { THREADS = 256 };

// A block turns a tile of 1024 values, `width` columns wide, in shared memory; memory bandwidth
// bounds it.
KERNEL load(const real *__restrict__ from, int64_t stride, int64_t rows, int64_t cols, int width,
            real *__restrict__ to) {
  __shared__ real tile[1024 + 32];
  int height = 1024 / width;
  int64_t across = cs_ceil_div(cols, width);
  int64_t top = blockIdx.x / across * height, left = blockIdx.x % across * width;
  for (int i = threadIdx.x; i < 1024; i += THREADS) {
    int row = i % height, col = i / height;
    if (top + row < rows && left + col < cols)
      tile[col * (height + 1) + row] = from[(left + col) * stride + top + row];
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += THREADS) {
    int row = i / width, col = i % width;
    if (top + row < rows && left + col < cols)
      to[(top + row) * cols + left + col] = tile[col * (height + 1) + row];
  }
}

// A team takes each close call, and measures its marked centres; reading them bounds it. Its lanes
// hold the marks of 128 centres each, so a warp's teams measure in step wherever their marks lie.
// The launch bounds let the compiler spend registers on loads in flight.
KERNEL __launch_bounds__(THREADS, 4)
    recheck(const real *__restrict__ x, cs_row_run run, int team_size,
            const double *__restrict__ centres, int k, const int32_t *__restrict__ close_count,
            const int32_t *__restrict__ close_rows, const uint4 *__restrict__ marks,
            int32_t *__restrict__ nearest, int32_t *__restrict__ second) {
  team us(team_size);
  int quads = (k + 127) / 128;
  for (int64_t slot = us.index(); slot < *close_count; slot += us.count()) {
    int64_t row = close_rows[slot];
    cs_nearest_two two = cs_no_centres(k);
    for (int first = 0; first < quads; first += us.size) {
      int quad = first + us.lane;
      uint4 four = quad < quads ? marks[slot * quads + quad] : make_uint4(0, 0, 0, 0);
      uint64_t low = (uint64_t)four.y << 32 | four.x, high = (uint64_t)four.w << 32 | four.z;
      while (unsigned holders = __ballot_sync(us.mask, (low | high) != 0) & us.mask) {
        int holder = __ffs(holders) - 1, bit = low ? __ffsll(low) - 1 : __ffsll(high) + 63;
        int centre = __shfl_sync(us.mask, marked_centre(4 * quad + bit / 32, bit % 32), holder);
        if (threadIdx.x % 32 == holder) {
          if (!low) high &= high - 1;
          low &= low - 1;
        }
        if (centre >= k) continue;
        double distance = us.distance(x + row * run.dim, centres + centre * run.dim, run.dim);
        cs_offer_centre(&two, distance, centre);
      }
    }
    if (us.lane == 0 && two.nearest < k) nearest[row] = two.nearest;
    if (us.lane == 0 && second) second[row] = min(two.second, k - 1);
  }
}

// A team takes each row; reading the centres from cache bounds it.
KERNEL nearest_child(const real *__restrict__ x, cs_row_run run, int team_size,
                     const double *__restrict__ centres, const int32_t *__restrict__ parents,
                     int branching, int32_t *__restrict__ nearest) {
  team us(team_size);
  for (int64_t row = us.index(); row < run.count; row += us.count()) {
    int first = parents[row] * branching, best = first;
    double least = INFINITY;
    for (int centre = first; centre < first + branching; centre++) {
      double distance = us.distance(x + row * run.dim, centres + centre * run.dim, run.dim);
      if (distance < least) {
        least = distance;
        best = centre;
      }
    }
    if (us.lane == 0) nearest[row] = best;
  }
}

// A team takes each row; memory bandwidth bounds it.
KERNEL measure(const real *__restrict__ x, cs_row_run run, int team_size, cs_measure_mode mode,
               const double *__restrict__ centres, int k, const int32_t *__restrict__ labels,
               double *__restrict__ distances, double unit, cs_tally tally) {
  team us(team_size);
  for (int64_t row = us.index(); row < run.count; row += us.count()) {
    int first = labels ? labels[row] : 0, end = labels ? first + 1 : k;
    for (int centre = first; centre < end; centre++) {
      double term = us.distance(x + row * run.dim, centres + centre * run.dim, run.dim);
      if (us.lane > 0) continue;
      if (mode == CS_MEASURE_GAIN)
        term = fmax(0.0, distances[row] - term);
      else if (mode == CS_MEASURE_SET || term < distances[row])
        distances[row] = term;
      if (!tally.words) continue;
      uint64_t *words = cs_tally_copy(tally, (uint32_t)row);
      carry(tally, words, __dmul_rn(term * unit, cs_weight_at(run, row)), centre, -1);
    }
  }
}

// The GAIN and LOWER of measure(), for seeding on cards whose doubles are slow. The centres are
// rows of the data, so `rounded` holds them exactly. Most are no nearer, and then take no doubles
// at all.
KERNEL measure_in_single(const real *__restrict__ x, cs_row_run run, int team_size,
                         cs_measure_mode mode, const double *__restrict__ centres,
                         const real *__restrict__ rounded, int k,
                         const int32_t *__restrict__ labels, double *distances, double unit,
                         cs_tally tally) {
  team us(team_size);
  for (int64_t row = us.index(); row < run.count; row += us.count()) {
    int first = labels ? labels[row] : 0, end = labels ? first + 1 : k;
    float nearest = us.lane == 0 ? __double2float_ru(distances[row]) : 0;
    for (int centre = first; centre < end; centre++) {
      real squares = us.distance(x + row * run.dim, rounded + centre * run.dim, run.dim);
      bool in_range = squares > 1e-30f && squares < 1e37f;
      if (in_range && squares >= nearest) continue;
      double term = in_range ? (double)squares
                             : us.distance(x + row * run.dim, centres + centre * run.dim, run.dim);
      if (us.lane > 0 || !(term < distances[row])) continue;
      if (mode == CS_MEASURE_LOWER)
        distances[row] = term;
      else
        carry(tally, cs_tally_copy(tally, (uint32_t)row),
              __dmul_rn((distances[row] - term) * unit, cs_weight_at(run, row)), centre, -1);
    }
  }
}

// A thread takes each row; its random number bounds it.
KERNEL place_bids(cs_row_run run, const double *__restrict__ distances,
                  const int32_t *__restrict__ buckets, cs_sampling rules, uint64_t *bids) {
  for (int64_t row = grid_index(); row < run.count; row += grid_size()) {
    int64_t bucket;
    uint64_t bid = cs_bid_of(rules, run, row, distances[row], &bucket);
    uint64_t *best = bids + (buckets ? buckets[row] : bucket);
    if (bid > *(volatile uint64_t *)best)
      atomicMax((unsigned long long *)best, (unsigned long long)bid);
  }
}

// A team takes each bid; latency bounds it.
KERNEL gather(const real *__restrict__ x, cs_row_run run, int team_size,
              const double *__restrict__ distances, const uint64_t *__restrict__ bids,
              int64_t count, real *__restrict__ out, double *__restrict__ details) {
  team us(team_size);
  for (int64_t i = us.index(); i < count; i += us.count()) {
    int64_t row = cs_bid_row(bids[i]) - run.first;
    if (row < 0 || row >= run.count) continue;
    for (int64_t col = us.lane; col < run.dim; col += us.size)
      out[i * run.dim + col] = x[row * run.dim + col];
    if (us.lane == 0)
      cs_record_draw(details + CS_DETAILS * i, bids[i], cs_weight_at(run, row), distances[row]);
  }
}
