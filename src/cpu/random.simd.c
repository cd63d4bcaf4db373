#include "cpu/random.h"

// Loops have constant lengths, in multiples of STEP, which lets compilers vectorise them at -O2.
enum { GROUP = 16 / sizeof(real), STEP = 16 };

typedef struct {
  uint32_t word[4][CS_PHILOX_RUN];
} philox_run;

static void philox(uint64_t key, uint64_t first, uint64_t stream, int calls,
                   philox_run *restrict run) {
  for (int64_t done = 0; done < calls; done += STEP) {
    for (int64_t i = 0; i < STEP; i++) {
      cs_random_bits bits = cs_philox(key, first + done + i, stream);
      run->word[0][done + i] = bits.word[0];
      run->word[1][done + i] = bits.word[1];
      run->word[2][done + i] = bits.word[2];
      run->word[3][done + i] = bits.word[3];
    }
  }
}

static void indices(uint64_t key, uint64_t first, int calls, uint32_t n, uint32_t *restrict out) {
  philox_run run;
  philox(key, first, 0, calls, &run);
  for (int64_t done = 0; done < calls; done += STEP) {
    for (int64_t i = 0; i < STEP; i++) {
      int64_t at = done + i;
      out[2 * at] = cs_index_of_bits(run.word[0][at], run.word[1][at], n);
      out[2 * at + 1] = cs_index_of_bits(run.word[2][at], run.word[3][at], n);
    }
  }
}

// Member j of each group, as a uniform.
static void make_uniforms(const philox_run *run, int j, bool for_log, real *restrict u) {
  if (CS_BITS == 64) {
    for (int i = 0; i < CS_PHILOX_RUN; i++)
      u[i] = (real)cs_uniform_double(run->word[2 * j][i], run->word[2 * j + 1][i]);
  } else if (for_log) {
    for (int i = 0; i < CS_PHILOX_RUN; i++) u[i] = cs_uniform_float_for_log(run->word[j][i]);
  } else {
    for (int i = 0; i < CS_PHILOX_RUN; i++) u[i] = cs_uniform_float(run->word[j][i]);
  }
}

// Box and Muller's transform, from an exponential and a uniform. Taylor's series give the sine and
// cosine of half the angle, which is within pi / 2 of zero.
static void make_normals(real *restrict first, real *restrict second) {
  for (int i = 0; i < CS_PHILOX_RUN; i += LANES) {
    lanes half = (lanes_load(second + i) - RL(0.5)) * RL(CS_PI), square = half * half;
    lanes sine = lanes_of(1), cosine = lanes_of(1);
    CS_UNROLL
    for (int k = CS_BITS == 32 ? 12 : 20; k > 0; k -= 2) {
      sine = 1 - square * RL(1.0 / (k * (k + 1))) * sine;
      cosine = 1 - square * RL(1.0 / (k * (k - 1))) * cosine;
    }
    sine *= half;
    lanes radius = lanes_sqrt(2 * lanes_load(first + i));
    lanes_store(first + i, radius * (cosine - sine) * (cosine + sine));
    lanes_store(second + i, radius * 2 * sine * cosine);
  }
}

static void make_standard(cs_family family, const philox_run *run, real x[][CS_PHILOX_RUN]) {
  for (int j = 0; j < GROUP; j++) {
    bool logged = family == CS_EXPONENTIAL || (family == CS_NORMAL && j % 2 == 0);
    make_uniforms(run, j, logged, x[j]);
    for (int i = 0; logged && i < CS_PHILOX_RUN; i += LANES)
      lanes_store(x[j] + i, -lanes_log(lanes_load(x[j] + i)));
    if (family == CS_NORMAL && j % 2 == 1) make_normals(x[j - 1], x[j]);
  }
}

static void uniforms(uint64_t key, uint64_t first, uint64_t stream, cs_pointer out) {
  philox_run run;
  real x[GROUP][CS_PHILOX_RUN], *to = out.raw;
  philox(key, first, stream, CS_PHILOX_RUN, &run);
  make_standard(CS_UNIFORM, &run, x);
  for (int g = 0; g < CS_PHILOX_RUN; g++) {
    CS_UNROLL
    for (int j = 0; j < GROUP; j++) to[GROUP * g + j] = x[j][g];
  }
}

static bool direct(cs_family family, const cs_draws *draws, cs_pointer out) {
  philox_run run;
  real x[GROUP][CS_PHILOX_RUN];
  philox(cs_key_of_draws(draws), (uint64_t)draws->first / GROUP, 0, CS_PHILOX_RUN, &run);
  make_standard(family, &run, x);

  real *to = (real *)out.raw + draws->first;
  unsigned count = (unsigned)(draws->end - draws->first);
  cs_pair line = cs_shift_and_scale(family, draws, draws->first);
  bool invalid = isnan(line.first);
  if (!draws->varying && count == GROUP * CS_PHILOX_RUN) {
    for (int g = 0; g < CS_PHILOX_RUN; g++) {
      CS_UNROLL
      for (int j = 0; j < GROUP; j++)
        to[GROUP * g + j] = RL(line.first) + RL(line.second) * x[j][g];
    }
    return invalid;
  }
  for (unsigned i = 0; i < count; i++) {
    line = cs_shift_and_scale(family, draws, draws->first + i);
    invalid |= isnan(line.first) != 0;
    to[i] = RL(line.first) + RL(line.second) * x[i % GROUP][i / GROUP];
  }
  return invalid;
}

const cs_random_loops CS_VARIANT(cs_random) = {
    .indices = indices, .uniforms = uniforms, .direct = direct};
