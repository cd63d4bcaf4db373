// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
// Keeps the sums of k-means' clusters, and turns them into means. See core/kmeans.h.
#include "kmeans.cuh"

#include "maths/real.h"

enum { THREADS = 256, STRIP = 32, WARPS = THREADS / STRIP, AT_ONCE = 8 };

struct __align__(4) change {
  int16_t row; // within a block's span
  int8_t to, from;
};

// A block lists which of its `span` rows change, and a team carries each. Atomic additions bound it
// while many rows change, and reading the labels afterwards.
KERNEL __launch_bounds__(THREADS)
    move(const real *__restrict__ x, cs_row_run run, int team_size, int span,
         const double *__restrict__ unit, const int32_t *__restrict__ nearest,
         int32_t *__restrict__ labels, bool fresh, cs_tally sums) {
  __shared__ int3 changes[THREADS]; // the row, its new label and its old
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  int64_t mine = (int64_t)blockIdx.x * span + threadIdx.x;
  if (threadIdx.x < span && mine < run.count) {
    int to = nearest[mine], from = fresh ? -1 : labels[mine];
    if (to != from) {
      labels[mine] = to;
      changes[atomicAdd(&count, 1)] = make_int3((int)mine, to, from);
    }
  }
  __syncthreads();

  uint64_t *words = cs_tally_copy(sums, blockIdx.x);
  if (threadIdx.x == 0 && count > 0) add_word(words + sums.cells - 1, count);
  team us(team_size);
  int dim = (int)run.dim;
  for (int i = threadIdx.x / us.size; i < count; i += THREADS / us.size) {
    int3 it = changes[i];
    const real *row = x + it.x * run.dim;
    double weight = cs_weight_at(run, it.x);
    int64_t to = it.y * (run.dim + 1), from = it.z * (run.dim + 1);
    for (int first = us.lane; first <= dim; first += 4 * us.size) {
      double terms[4];
      CS_UNROLL
      for (int j = 0; j < 4; j++) {
        int col = first + j * us.size;
        terms[j] = col < dim ? row[col] * unit[col] : col == dim ? sums.limb : 0;
      }
      CS_UNROLL
      for (int j = 0; j < 4; j++)
        carry(sums, words + first + j * us.size, __dmul_rn(terms[j], weight), to, from);
    }
  }
}

// The halves of a word lie STRIP apart.
CS_INLINE void add_halves(uint32_t *low, uint64_t value) { add_halves(low, low + STRIP, value); }

// move() for few clusters and many columns; it leaves the labels as they are. A block lists which
// of its `span` rows change, and sums a strip of their columns in shared memory, a row to a warp.
// Atomic additions there bound it while many rows change, and latency afterwards.
KERNEL __launch_bounds__(THREADS)
    move_strips(const real *__restrict__ x, cs_row_run run, int k, int span,
                const double *__restrict__ unit, const int32_t *__restrict__ nearest,
                const int32_t *__restrict__ labels, bool fresh, cs_tally sums) {
  extern __shared__ uint32_t halves[]; // [limb][cluster][half][column], and then the changes
  __shared__ int count;
  int held = CS_LIMBS * k * 2 * STRIP;
  change *changes = (change *)(halves + held);
  for (int i = threadIdx.x; i < held; i += THREADS) halves[i] = 0;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();

  int64_t strips = run.dim / STRIP + 1, top = blockIdx.x / strips * span;
  int rows = (int)cs_min(span, run.count - top);
  for (int start = threadIdx.x; start < rows; start += AT_ONCE * THREADS) {
    change seen[AT_ONCE];
    CS_UNROLL
    for (int j = 0; j < AT_ONCE; j++) {
      int row = min(start + j * THREADS, rows - 1);
      seen[j] = {(int16_t)row, (int8_t)nearest[top + row],
                 (int8_t)(fresh ? -1 : labels[top + row])};
    }
    CS_UNROLL
    for (int j = 0; j < AT_ONCE; j++)
      if (start + j * THREADS < rows && seen[j].to != seen[j].from)
        changes[atomicAdd(&count, 1)] = seen[j];
  }
  __syncthreads();

  int warp = threadIdx.x / STRIP, lane = threadIdx.x % STRIP;
  int64_t col = blockIdx.x % strips * STRIP + lane;
  bool is_value = col < run.dim; // the weight's column follows the values
  double factor = is_value ? unit[col] : col == run.dim ? sums.limb : 0;
  for (int start = warp; start < count; start += AT_ONCE * WARPS) {
    real values[AT_ONCE];
    CS_UNROLL
    for (int j = 0; j < AT_ONCE; j++) {
      int64_t row = top + changes[min(start + j * WARPS, count - 1)].row;
      values[j] = x[row * run.dim + cs_min(col, run.dim - 1)];
    }
    CS_UNROLL
    for (int j = 0; j < AT_ONCE; j++) {
      if (start + j * WARPS >= count) break;
      change it = changes[start + j * WARPS];
      double term = __dmul_rn((is_value ? values[j] : 1) * factor, cs_weight_at(run, top + it.row));
      for (int i = 0; i < CS_LIMBS && term != 0; i++) {
        uint64_t part = cs_take_limb(&term, sums.limb);
        add_halves(halves + (i * k + it.to) * 2 * STRIP + lane, part);
        if (!fresh) add_halves(halves + (i * k + it.from) * 2 * STRIP + lane, -part);
      }
    }
  }
  __syncthreads();

  uint64_t *words = cs_tally_copy(sums, (uint32_t)(blockIdx.x / strips));
  if (threadIdx.x == 0 && col == 0 && count > 0) add_word(words + sums.cells - 1, count);
  for (int i = warp; i < CS_LIMBS * k; i += WARPS) {
    const uint32_t *low = halves + i * 2 * STRIP + lane;
    uint64_t word = (uint64_t)low[STRIP] << 32 | low[0];
    if (word) add_word(words + i / k * sums.cells + i % k * (run.dim + 1) + col, word);
  }
}

// A thread takes each cell; latency bounds it.
KERNEL total(cs_tally tally, double *__restrict__ totals) {
  for (int64_t cell = grid_index(); cell < tally.cells; cell += grid_size())
    totals[cell] = cs_tally_total(tally, cell);
}

// A block takes each cluster; latency bounds it.
KERNEL average(const double *__restrict__ totals, int64_t dim, const double *__restrict__ unit,
               double limb, const double *__restrict__ mean, const double *__restrict__ centres,
               double *__restrict__ means, double *__restrict__ report) {
  int64_t k = gridDim.x, cluster = blockIdx.x;
  const double *sums = totals + cluster * (dim + 1);
  double weight = sums[dim] / limb, squares = 0;
  for (int64_t col = threadIdx.x; col < dim; col += blockDim.x) {
    double value = weight > 0 ? sums[col] / unit[col] / weight : centres[cluster * dim + col];
    means[cluster * dim + col] = value;
    squares += (value - mean[col]) * (value - mean[col]);
  }
  squares = block_reduce(squares, plus_op());
  if (threadIdx.x > 0) return;
  report[cluster] = weight;
  report[k + cluster] = weight * squares;
  if (cluster == 0) report[2 * k] = totals[k * (dim + 1)];
}
