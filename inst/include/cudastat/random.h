// Random variates in double, for the package's generators and for users' own CUDA code:
//
//   cs_rng rng = cs_rng_of(seed, i);      one for each thread or item i
//   double z = cs_rnorm(&rng), g = cs_rgamma(&rng, 2.5);
//
// Parameters outside a distribution's range give NaN.
#ifndef CUDASTAT_RANDOM_H
#define CUDASTAT_RANDOM_H

#include "philox.h"

// Generators that differ in `key` or in `index` are independent.
typedef struct {
  uint64_t key, index, calls;
} cs_rng;

typedef struct {
  double first, second;
} cs_pair;

CS_INLINE cs_rng cs_rng_of(uint64_t seed, uint64_t index) {
  cs_rng rng = {seed, index, 0};
  return rng;
}

CS_INLINE cs_random_bits cs_next_bits(cs_rng *rng) {
  return cs_philox(rng->key, rng->index, rng->calls++);
}

CS_INLINE cs_pair cs_runif_pair(cs_rng *rng) {
  cs_random_bits bits = cs_next_bits(rng);
  cs_pair u = {cs_uniform_double(bits.word[0], bits.word[1]),
               cs_uniform_double(bits.word[2], bits.word[3])};
  return u;
}

// Box and Muller's transform.
CS_INLINE cs_pair cs_rnorm_pair(cs_rng *rng) {
  cs_pair u = cs_runif_pair(rng);
  double radius = sqrt(-2 * log(u.first)), half_turns = 2 * u.second - 1;
#ifdef __CUDACC__
  double sine, cosine;
  sincospi(half_turns, &sine, &cosine);
#else
  double sine = sin(CS_PI * half_turns), cosine = cos(CS_PI * half_turns);
#endif
  cs_pair z = {radius * cosine, radius * sine};
  return z;
}

// Uniform on (0, 1), standard normal, and exponential with rate 1.
CS_INLINE double cs_runif(cs_rng *rng) { return cs_runif_pair(rng).first; }
CS_INLINE double cs_rnorm(cs_rng *rng) { return cs_rnorm_pair(rng).first; }
CS_INLINE double cs_rexp(cs_rng *rng) { return -log(cs_runif(rng)); }

// 64 random bits as one of 0 to n - 1, each as likely as the next to within n / 2^64.
CS_INLINE uint32_t cs_index_of_bits(uint32_t high, uint32_t low, uint32_t n) {
  return (uint32_t)(((uint64_t)high * n + ((uint64_t)low * n >> 32)) >> 32);
}

CS_INLINE uint32_t cs_rindex(cs_rng *rng, uint32_t n) {
  cs_random_bits bits = cs_next_bits(rng);
  return cs_index_of_bits(bits.word[0], bits.word[1], n);
}

// Gamma with scale 1, by the method of Marsaglia and Tsang (2000).
CS_INLINE double cs_rgamma(cs_rng *rng, double shape) {
  if (!(shape > 0 && shape < INFINITY)) return shape >= 0 ? shape : NAN;
  double d = shape + (shape < 1 ? 2.0 : -1.0) / 3, c = 1 / (3 * sqrt(d));
  for (;;) {
    double z = cs_rnorm(rng), t = c * z, square = z * z;
    cs_pair u = cs_runif_pair(rng);
    if (t <= -1) continue;
    double excess = t * (3 + t * (3 + t)); // (1 + t)^3 - 1, which a large shape needs unrounded
    if (u.first < 1 - 0.0331 * square * square ||
        log(u.first) < square / 2 + d * (3 * log1p(t) - excess)) {
      double x = d * (1 + t) * (1 + t) * (1 + t);
      return shape < 1 ? x * exp(log(u.second) / shape) : x;
    }
  }
}

// The log of a gamma draw, which stays finite where a small shape's draw would underflow.
CS_INLINE double cs_rgamma_log(cs_rng *rng, double shape) {
  double boost = shape < 1 ? cs_rexp(rng) / shape : 0;
  return log(cs_rgamma(rng, shape < 1 ? shape + 1 : shape)) - boost;
}

// One gamma draw's share of two. As the shapes vanish, it becomes 1 with probability a / (a + b).
CS_INLINE double cs_rbeta(cs_rng *rng, double a, double b) {
  if (!(a >= 0 && b >= 0)) return NAN;
  if (a == INFINITY || b == INFINITY) return a == b ? 0.5 : a > b;
  if (a + b < 1e-290) return cs_runif(rng) < (a == b ? 0.5 : a / (a + b));
  if (a >= 1 && b >= 1) {
    double first = cs_rgamma(rng, a);
    return 1 / (1 + cs_rgamma(rng, b) / first);
  }
  double log_odds = cs_rgamma_log(rng, a);
  log_odds -= cs_rgamma_log(rng, b);
  double odds = exp(-fabs(log_odds));
  return (log_odds < 0 ? odds : 1) / (1 + odds);
}

// Student's t: a normal draw over the root of a chi-squared one's mean.
CS_INLINE double cs_rt(cs_rng *rng, double df) {
  if (!(df > 0)) return NAN;
  double z = cs_rnorm(rng), shape = df / 2;
  if (df == INFINITY) return z;
  if (shape >= 1) return z * sqrt(shape / cs_rgamma(rng, shape));
  return z * exp((log(df) - log(2.0) - cs_rgamma_log(rng, shape)) / 2);
}

// A standard normal on (a, a + width), less a, for a >= 0. It proposes from Robert's (1995)
// exponential, cut off at `width`, and accepts at least 60% of the time.
CS_INLINE double cs_normal_excess(cs_rng *rng, double a, double width) {
  double peak = 2 / (a + sqrt(a * a + 4)), rate = a + peak;
  double mass = width < INFINITY ? -expm1(-rate * width) : 1;
  for (;;) {
    cs_pair u = cs_runif_pair(rng);
    double x = -log1p(-u.first * mass) / rate, half_square = (x - peak) * (x - peak) / 2;
    if (u.second < 1 - half_square || u.second < exp(-half_square)) return x;
  }
}

// A standard normal on (a, b), for a < 0 < b. Either proposal is accepted at least 49% of the time.
CS_INLINE double cs_normal_around_zero(cs_rng *rng, double a, double b) {
  while (b - a > 2.5) {
    cs_pair z = cs_rnorm_pair(rng);
    if (z.first > a && z.first < b) return z.first;
    if (z.second > a && z.second < b) return z.second;
  }
  for (;;) {
    cs_pair u = cs_runif_pair(rng);
    double z = a + (b - a) * u.first;
    if (u.second < exp(-z * z / 2)) return z;
  }
}

// Normal, restricted to [lower, upper]. A tail is measured from its own bound, and so keeps its
// digits however far away the mean is.
CS_INLINE double cs_rtruncnorm(cs_rng *rng, double mean, double sd, double lower, double upper) {
  if (!(isfinite(mean) && isfinite(sd) && sd >= 0 && lower <= upper)) return NAN;
  if (lower == upper) return isfinite(lower) ? lower : NAN;
  double x = mean, a = (lower - mean) / sd, b = (upper - mean) / sd;
  if (a < 0 && b > 0) {
    x += sd * cs_normal_around_zero(rng, a, b);
  } else if (sd > 0 && a < INFINITY && b > -INFINITY) {
    double excess = sd * cs_normal_excess(rng, a >= 0 ? a : -b, (upper - lower) / sd);
    x = a >= 0 ? lower + excess : upper - excess;
  }
  return x < lower ? lower : x > upper ? upper : x;
}

// The log of the Poisson probability of k, in a form that does not cancel when the mean is large.
CS_INLINE double cs_log_poisson(double k, double mean) {
  if (k < 16) {
    double factorial = 1;
    for (int i = 2; i <= (int)k; i++) factorial *= i;
    return k * log(mean) - mean - log(factorial);
  }
  double s = 1 / (k * k);
  double stirling = (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s / 1680))) / k;
  return k - mean - k * log1p((k - mean) / mean) - log(2 * CS_PI * k) / 2 - stirling;
}

// Inverts a distribution on 0, 1, ... whose probabilities start at `first` and have the ratios
// p(k) / p(k - 1) = top / k - slope. A draw that rounding lets run off the end is made again.
CS_INLINE double cs_count_by_search(cs_rng *rng, double first, double top, double slope,
                                    double most) {
  for (;;) {
    double u = cs_runif(rng), probability = first;
    for (int k = 0; k <= most && probability > 0; k++) {
      if (u < probability) return k;
      u -= probability;
      probability *= top / (k + 1) - slope;
    }
  }
}

// Means from 10 up use Hörmann's (1993) transformed rejection, here and for the binomial.
CS_INLINE double cs_rpois(cs_rng *rng, double mean) {
  if (!(mean >= 0 && mean < INFINITY)) return NAN;
  if (mean < 10) return cs_count_by_search(rng, exp(-mean), mean, 0, INFINITY);
  double b = 0.931 + 2.53 * sqrt(mean), a = 0.02483 * b - 0.059;
  double height = 1.1239 + 1.1328 / (b - 3.4), squeeze = 0.9277 - 3.6224 / (b - 2);
  for (;;) {
    cs_pair u = cs_runif_pair(rng);
    double centred = u.first - 0.5, edge = 0.5 - fabs(centred);
    double k = floor((2 * a / edge + b) * centred + 0.43 + mean);
    if (edge >= 0.07 && u.second <= squeeze) return k;
    if (k >= 0 && log(u.second * height / (a / (edge * edge) + b)) <= cs_log_poisson(k, mean))
      return k;
  }
}

// For p <= 1/2. Up to a constant, a binomial probability is the product of two Poisson ones.
CS_INLINE double cs_binomial_by_rejection(cs_rng *rng, double size, double p) {
  double mean = size * p, rest = size - mean, sd = sqrt(mean * (1 - p));
  double b = 1.15 + 2.53 * sd, a = 0.0248 * b + 0.01 * p - 0.0873;
  double height = (2.83 + 5.1 / b) * sd, squeeze = 0.92 - 4.2 / b, mode = floor(mean + p);
  for (;;) {
    cs_pair u = cs_runif_pair(rng);
    double centred = u.first - 0.5, edge = 0.5 - fabs(centred);
    double k = floor((2 * a / edge + b) * centred + 0.5 + mean);
    if (k < 0 || k > size) continue;
    if (edge >= 0.07 && u.second <= squeeze) return k;
    double log_ratio = cs_log_poisson(k, mean) - cs_log_poisson(mode, mean) +
                       cs_log_poisson(size - k, rest) - cs_log_poisson(size - mode, rest);
    if (log(u.second * height / (a / (edge * edge) + b)) <= log_ratio) return k;
  }
}

CS_INLINE double cs_rbinom(cs_rng *rng, double size, double prob) {
  if (!(size >= 0 && size < INFINITY && size == floor(size) && prob >= 0 && prob <= 1)) return NAN;
  if (size == 1) return cs_runif(rng) < prob;
  double p = prob > 0.5 ? 1 - prob : prob, odds = p / (1 - p);
  double k = size * p < 10
                 ? cs_count_by_search(rng, exp(size * log1p(-p)), (size + 1) * odds, odds, size)
                 : cs_binomial_by_rejection(rng, size, p);
  return prob > 0.5 ? size - k : k;
}

#endif
