// compile-with: -DCS_BITS=32
// compile-with: -DCS_BITS=64
#include "prelude.cuh"

#include "maths/svm.h"

CS_INLINE unsigned warp_max(unsigned key) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(FULL_WARP, key);
#else
  return warp_reduce(key, max_op());
#endif
}

// The first lane with the highest score. Flipping bits makes numbers sort as unsigned integers.
CS_INLINE int leading_lane(float score) {
  int bits = __float_as_int(score);
  unsigned key = bits ^ (bits >> 31 | 0x80000000u);
  return __ffs(__ballot_sync(FULL_WARP, key == warp_max(key))) - 1;
}

CS_INLINE int leading_lane(double score) {
  int sign = __double2hiint(score) >> 31;
  unsigned high = __double2hiint(score) ^ (sign | 0x80000000u), low = __double2loint(score) ^ sign;
  bool leads = high == warp_max(high);
  unsigned most = warp_max(leads ? low : 0);
  return __ffs(__ballot_sync(FULL_WARP, leads && low == most)) - 1;
}

template <typename Score> struct leader {
  Score score;
  int variable;
  real slope;
};

// A block's leader is found in two halves, with a barrier between them.
template <typename Score> CS_INLINE void publish(leader<Score> own, leader<Score> *of_warp) {
  if (leading_lane(own.score) == threadIdx.x % 32) of_warp[threadIdx.x / 32] = own;
}

template <typename Score> CS_INLINE leader<Score> collect(const leader<Score> *of_warp) {
  int warp = threadIdx.x % 32 < blockDim.x / 32 ? threadIdx.x % 32 : 0;
  return of_warp[leading_lane(of_warp[warp].score)];
}

CS_INLINE int own_variable(int i) { return i * blockDim.x + threadIdx.x; }

// What a thread keeps of its variables. Those past the end can neither rise nor fall.
struct share {
  real gradient[CS_SVM_EACH], diagonal[CS_SVM_EACH];
  int row[CS_SVM_EACH];
  unsigned can_rise, can_fall, second_side; // a bit for each

  __device__ void note(int i, cs_coefficient c) {
    can_rise = (can_rise & ~(1u << i)) | (unsigned)cs_svm_can_rise(c) << i;
    can_fall = (can_fall & ~(1u << i)) | (unsigned)cs_svm_can_fall(c) << i;
  }
};

CS_INLINE leader<real> own_rising(const share &own, unsigned eligible) {
  leader<real> best = {-INFINITY, 0, 0};
  CS_UNROLL
  for (int i = 0; i < CS_SVM_EACH; i++)
    if ((eligible & own.can_rise) >> i & 1 && -own.gradient[i] > best.score)
      best = {-own.gradient[i], own_variable(i), 0};
  return best;
}

// Any pair with a positive slope descends, so single is enough to rank the gains.
CS_INLINE leader<float> own_falling(const share &own, unsigned eligible, real rising_score,
                                    real rising_diagonal, const real *between, real target,
                                    bool *violates) {
  leader<float> best = {-1, 0, 0};
  CS_UNROLL
  for (int i = 0; i < CS_SVM_EACH; i++) {
    real slope = own.gradient[i] + rising_score;
    float curvature = (float)svm_curvature(rising_diagonal, own.diagonal[i], between[i]);
    float gain = fmaxf(__fdividef((float)slope * (float)slope, curvature), 0);
    bool descends = (eligible & own.can_fall) >> i & 1 && slope > 0;
    if (descends && gain > best.score) best = {gain, own_variable(i), slope};
    *violates |= descends && slope > target;
  }
  return best;
}

// A block takes a subproblem, and a thread CS_SVM_EACH of its variables. With two sides, steps take
// them in turn. Latency bounds it: a step is two reductions, each followed by a column's load.
//
// Every thread works out each step, from coefficients that it reads after the second barrier. The
// first thread stores the new ones after the next first barrier, when all have read the old.
KERNEL __launch_bounds__(CS_SVM_MOST / CS_SVM_EACH)
    descend(const cs_subproblem *__restrict__ problems, const double *__restrict__ bound,
            double *coefficients, real *gradient, int sides, int most_steps) {
  __shared__ leader<real> rising_of_warp[32];
  __shared__ leader<float> falling_of_warp[32];
  __shared__ struct {
    int variable;
    double value;
  } unstored[2]; // only the first thread uses these
  const cs_subproblem problem = problems[blockIdx.x];
  const real *kernel = (const real *)problem.kernel;
  bound += problem.first, coefficients += problem.first, gradient += problem.first;

  share own = {};
  CS_UNROLL
  for (int i = 0; i < CS_SVM_EACH; i++) {
    int variable = min(own_variable(i), problem.size - 1);
    own.row[i] = cs_svm_row(&problem, variable);
    own.diagonal[i] = __ldg(kernel + own.row[i] * (problem.stride + 1));
    own.gradient[i] = gradient[variable];
    own.second_side |= (unsigned)(variable >= problem.split) << i;
    if (variable == own_variable(i)) own.note(i, {coefficients[variable], bound[variable]});
  }

  for (int turn = 0, settled = 0;; turn++) {
    unsigned eligible = sides == 1 ? ~0u : turn % 2 ? own.second_side : ~own.second_side;
    publish(own_rising(own, eligible), rising_of_warp);
    __syncthreads();
    if (threadIdx.x == 0 && turn > 0 && settled == 0)
      for (int i = 0; i < 2; i++) coefficients[unstored[i].variable] = unstored[i].value;
    if (turn == most_steps || settled == sides) break;
    leader<real> up = collect(rising_of_warp);

    int up_row = cs_svm_row(&problem, up.variable);
    const real *column = kernel + up_row * problem.stride;
    real up_diagonal = __ldg(column + up_row), between[CS_SVM_EACH];
    CS_UNROLL
    for (int i = 0; i < CS_SVM_EACH; i++) between[i] = __ldg(column + own.row[i]);
    bool violates = false;
    publish(
        own_falling(own, eligible, up.score, up_diagonal, between, (real)problem.target, &violates),
        falling_of_warp);
    settled = __syncthreads_or(violates) ? 0 : settled + 1;
    if (settled > 0) continue;
    leader<float> down = collect(falling_of_warp);

    int down_row = cs_svm_row(&problem, down.variable);
    column = kernel + down_row * problem.stride;
    CS_UNROLL
    for (int i = 0; i < CS_SVM_EACH; i++) between[i] -= __ldg(column + own.row[i]);
    real curvature = svm_curvature(up_diagonal, __ldg(column + down_row), __ldg(column + up_row));
    cs_coefficient rising = {coefficients[up.variable], bound[up.variable]};
    cs_coefficient falling = {coefficients[down.variable], bound[down.variable]};
    real step = (real)cs_svm_move(&rising, &falling, down.slope / curvature);
    CS_UNROLL
    for (int i = 0; i < CS_SVM_EACH; i++) {
      own.gradient[i] += step * between[i];
      if (own_variable(i) == up.variable) own.note(i, rising);
      if (own_variable(i) == down.variable) own.note(i, falling);
    }
    if (threadIdx.x == 0) {
      unstored[0] = {up.variable, rising.value};
      unstored[1] = {down.variable, falling.value};
    }
  }

  CS_UNROLL
  for (int i = 0; i < CS_SVM_EACH; i++)
    if (own_variable(i) < problem.size) gradient[own_variable(i)] = own.gradient[i];
}
