// The operations of operations.h with R's meaning, written once for both back ends. Integers and
// logicals are carried as reals, with NaN for NA.
#ifndef CUDASTAT_ELEMENTWISE_H
#define CUDASTAT_ELEMENTWISE_H

#include "lanes.h"
#include "operations.h"
#include "special.h"

// CS_BY_LANE(result, f(CS_LANE(a))) calls a function of single numbers.
#ifdef __CUDACC__
#define CS_LANE(x) (x)
#define CS_BY_LANE(result, call) result = call
#else
#define CS_LANE(x) (x)[lane]
#define CS_BY_LANE(result, call)                                                                   \
  for (int lane = 0; lane < LANES; lane++) (result)[lane] = call
#endif

CS_INLINE real cs_number(const cs_numbers *numbers, int index) {
  return CS_BITS == 32 ? (real)numbers->f32[index] : (real)numbers->f64[index];
}

CS_INLINE lanes cs_missing(void) { return lanes_of(CS_BITS == 32 ? RL(NAN) : RL(cs_na_real())); }
CS_INLINE lanes cs_truth(lanes_mask mask) { return lanes_select(mask, lanes_of(1), lanes_of(0)); }

// NA differs from NaN only in its payload, which a maths library need not keep.
CS_INLINE lanes cs_unless_nan(lanes a, lanes result) { return lanes_select(a != a, a, result); }

CS_INLINE lanes cs_unless_missing(lanes a, lanes b, lanes result) {
  return lanes_select((a != a) | (b != b), cs_missing(), result);
}

#define CS_UNARY(name, result)                                                                     \
  CS_INLINE lanes cs_op_##name(lanes a) { return result; }
#define CS_BINARY(name, result)                                                                    \
  CS_INLINE lanes cs_op_##name(lanes a, lanes b) { return result; }

CS_BINARY(add, a + b)
CS_BINARY(subtract, a - b)
CS_BINARY(multiply, (a * b))
CS_BINARY(divide, a / b)
CS_BINARY(times, lanes_select((a == 0) | (b == 0), lanes_of(0), (a * b)))
CS_BINARY(less, cs_unless_missing(a, b, cs_truth(a < b)))
CS_BINARY(less_equal, cs_unless_missing(a, b, cs_truth(a <= b)))
CS_BINARY(greater, cs_unless_missing(a, b, cs_truth(a > b)))
CS_BINARY(greater_equal, cs_unless_missing(a, b, cs_truth(a >= b)))
CS_BINARY(equal, cs_unless_missing(a, b, cs_truth(a == b)))
CS_BINARY(unequal, cs_unless_missing(a, b, cs_truth(a != b)))
CS_BINARY(both,
          lanes_select((a == 0) | (b == 0), lanes_of(0), cs_unless_missing(a, b, lanes_of(1))))
CS_BINARY(either, lanes_select((lanes_abs(a) > 0) | (lanes_abs(b) > 0), lanes_of(1),
                               cs_unless_missing(a, b, lanes_of(0))))
CS_BINARY(minimum, lanes_select((b < a) | (b != b), b, a))
CS_BINARY(maximum, lanes_select((b > a) | (b != b), b, a))

CS_UNARY(negate, -a)
CS_UNARY(opposite, cs_unless_missing(a, a, cs_truth(a == 0)))
CS_UNARY(is_na, cs_truth(a != a))
CS_UNARY(is_finite, cs_truth(lanes_abs(a) <= REAL_MAX))
CS_UNARY(is_infinite, cs_truth(lanes_abs(a) > REAL_MAX))
CS_UNARY(abs, lanes_abs(a))
CS_UNARY(sign, cs_unless_nan(a, cs_truth(a > 0) - cs_truth(a < 0)))
CS_UNARY(sqrt, cs_unless_nan(a, lanes_sqrt(a)))
CS_UNARY(log, cs_unless_nan(a, lanes_log(a)))
// Adding zero clears the sign of -0, which an integer cannot have.
CS_UNARY(integer, lanes_select(lanes_abs(a) < RL(2147483648.0), a + 0, cs_missing()))

CS_INLINE lanes cs_op_select(lanes test, lanes yes, lanes no) {
  return cs_unless_missing(test, test, lanes_select(test == 0, no, yes));
}

CS_INLINE lanes cs_op_is_nan(lanes a) {
  lanes result = a;
  CS_BY_LANE(result, CS_LANE(a) != CS_LANE(a) && (CS_BITS == 32 || !cs_is_na_real(CS_LANE(a))));
  return result;
}

CS_INLINE lanes cs_op_power(lanes a, lanes b) {
  lanes result = a;
  CS_BY_LANE(result, cs_power(CS_LANE(a), CS_LANE(b)));
  return result;
}

#define CS_UNARY_BY_LANE(name, function)                                                           \
  CS_INLINE lanes cs_op_##name(lanes a) {                                                          \
    lanes result = a;                                                                              \
    CS_BY_LANE(result, CS_LANE(a) != CS_LANE(a) ? CS_LANE(a) : function(CS_LANE(a)));              \
    return result;                                                                                 \
  }

#define CS_BINARY_BY_LANE(name, function)                                                          \
  CS_INLINE lanes cs_op_##name(lanes a, lanes b) {                                                 \
    lanes result = a;                                                                              \
    CS_BY_LANE(result, CS_LANE(a) != CS_LANE(a)   ? CS_LANE(a)                                     \
                       : CS_LANE(b) != CS_LANE(b) ? CS_LANE(b)                                     \
                                                  : function(CS_LANE(a), CS_LANE(b)));             \
    return result;                                                                                 \
  }

CS_BINARY_BY_LANE(modulo, cs_modulo)
CS_BINARY_BY_LANE(quotient, cs_quotient)
CS_BINARY_BY_LANE(atan2, REAL_MATH(atan2))
CS_BINARY_BY_LANE(round, cs_round)
CS_BINARY_BY_LANE(signif, cs_signif)

CS_UNARY_BY_LANE(expm1, REAL_MATH(expm1))
CS_UNARY_BY_LANE(log1p, REAL_MATH(log1p))
CS_UNARY_BY_LANE(log2, REAL_MATH(log2))
CS_UNARY_BY_LANE(log10, REAL_MATH(log10))
CS_UNARY_BY_LANE(cos, REAL_MATH(cos))
CS_UNARY_BY_LANE(sin, REAL_MATH(sin))
CS_UNARY_BY_LANE(tan, REAL_MATH(tan))
CS_UNARY_BY_LANE(cospi, cs_cospi)
CS_UNARY_BY_LANE(sinpi, cs_sinpi)
CS_UNARY_BY_LANE(tanpi, cs_tanpi)
CS_UNARY_BY_LANE(acos, REAL_MATH(acos))
CS_UNARY_BY_LANE(asin, REAL_MATH(asin))
CS_UNARY_BY_LANE(atan, REAL_MATH(atan))
CS_UNARY_BY_LANE(cosh, REAL_MATH(cosh))
CS_UNARY_BY_LANE(sinh, REAL_MATH(sinh))
CS_UNARY_BY_LANE(tanh, REAL_MATH(tanh))
CS_UNARY_BY_LANE(acosh, REAL_MATH(acosh))
CS_UNARY_BY_LANE(asinh, REAL_MATH(asinh))
CS_UNARY_BY_LANE(atanh, REAL_MATH(atanh))
CS_UNARY_BY_LANE(gamma, cs_gamma)
CS_UNARY_BY_LANE(lgamma, REAL_MATH(lgamma))
CS_UNARY_BY_LANE(digamma, cs_digamma)
CS_UNARY_BY_LANE(trigamma, cs_trigamma)
CS_UNARY_BY_LANE(pnorm, cs_pnorm)
CS_UNARY_BY_LANE(log_pnorm, cs_log_pnorm)
CS_UNARY_BY_LANE(qnorm, cs_qnorm)
CS_UNARY_BY_LANE(qnorm_of_log, cs_qnorm_of_log)

#ifdef __CUDACC__

CS_UNARY_BY_LANE(exp, REAL_MATH(exp))
CS_UNARY_BY_LANE(rint, REAL_MATH(rint))
CS_UNARY_BY_LANE(floor, REAL_MATH(floor))
CS_UNARY_BY_LANE(ceiling, REAL_MATH(ceil))
CS_UNARY_BY_LANE(trunc, REAL_MATH(trunc))

#else

CS_UNARY_BY_LANE(exact_exp, REAL_MATH(exp))

// lanes_exp() flushes results near the denormal range to zero, and R does not.
CS_INLINE lanes cs_op_exp(lanes a) {
  lanes_mask tiny = (a < RL(CS_BITS == 32 ? -86 : -707)) & (a > RL(CS_BITS == 32 ? -104 : -746));
  lanes result = cs_unless_nan(a, lanes_exp(a));
  return lanes_any(tiny) ? lanes_select(tiny, cs_op_exact_exp(a), result) : result;
}

CS_INLINE lanes cs_with_sign_of(lanes a, lanes size) {
  return (lanes)((lanes_bits)lanes_abs(size) | ((lanes_bits)a ^ (lanes_bits)lanes_abs(a)));
}

// From 1 / REAL_EPSILON on, all numbers are whole; adding it rounds a smaller one to even.
CS_INLINE lanes cs_op_rint(lanes a) {
  const real large = 1 / REAL_EPSILON;
  return lanes_select(lanes_abs(a) < large, cs_with_sign_of(a, lanes_abs(a) + large - large), a);
}

CS_UNARY(floor, cs_op_rint(a) - cs_truth(cs_op_rint(a) > a))
CS_UNARY(ceiling, -cs_op_floor(-a))
CS_UNARY(trunc, cs_with_sign_of(a, cs_op_floor(lanes_abs(a))))

#endif

#endif
