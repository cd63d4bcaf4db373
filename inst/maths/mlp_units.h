// A network's arithmetic, for both back ends. A step is three kinds of matrix product, and each
// hands its sums, a run of neighbouring units at a time, to the function here that finishes it.
#ifndef CUDASTAT_MLP_UNITS_H
#define CUDASTAT_MLP_UNITS_H

#include "cudastat/philox.h"
#include "lanes.h"
#include "mlp.h"

#define MLP_PARTS (LANES < 4 ? 4 / LANES : 1)
#define MLP_RUN (MLP_PARTS * LANES)

typedef union __attribute__((aligned(16), may_alias)) {
  lanes part[MLP_PARTS];
  real unit[MLP_RUN];
} mlp_run;

// An unrolled loop.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MLP_EACH(i, count)                                                                         \
  CS_UNROLL                                                                                        \
  for (int i = 0; i < (count); i++)
// NOLINTEND(bugprone-macro-parentheses)

CS_INLINE real *mlp_at(mlp_matrix x, int64_t unit, int64_t column) {
#if CS_BITS == 32
  return x.data.f32 + column * x.stride + unit;
#else
  return x.data.f64 + column * x.stride + unit;
#endif
}

CS_INLINE mlp_run *mlp_run_at(mlp_matrix x, int unit, int64_t column) {
  return (mlp_run *)mlp_at(x, unit, column);
}

// Denormal numbers are slow on a CPU, and whatever decays ends up among them.
CS_INLINE lanes mlp_flush(lanes x) {
  return lanes_select(lanes_abs(x) < REAL_MIN / REAL_EPSILON, lanes_of(0), x);
}

CS_INLINE lanes mlp_logistic(lanes z) { return RL(1) / (RL(1) + lanes_exp(-z)); }

// Each lets NaN through, so that it reaches the loss.
CS_INLINE lanes mlp_activate(mlp_activation activation, lanes z, lanes *slope) {
  if (activation == MLP_RELU) {
    *slope = lanes_select(z > RL(0), lanes_of(1), lanes_of(0));
    return lanes_select(z < RL(0), lanes_of(0), z);
  }
  if (activation == MLP_LINEAR) {
    *slope = lanes_of(1);
    return z;
  }
  // GELU in its tanh form is z logistic(linear z + cubic z^3).
  const real linear = RL(1.5957691216057308), cubic = RL(1.5957691216057308 * 0.044715);
  lanes inner = activation == MLP_GELU   ? z * (linear + cubic * z * z)
                : activation == MLP_TANH ? z + z
                                         : z;
  lanes s = mlp_logistic(inner), bell = s * (RL(1) - s);
  if (activation == MLP_GELU) {
    *slope = s + z * bell * (linear + RL(3) * cubic * z * z);
    return z * s;
  }
  *slope = activation == MLP_TANH ? RL(4) * bell : bell;
  return activation == MLP_TANH ? s + s - RL(1) : s;
}

// 0 for a unit that is dropped, and for the rest what keeps the mean as it was.
CS_INLINE mlp_run mlp_dropout(const mlp_layer *layer, const mlp_step *step, int unit, int row) {
  uint64_t place = (uint64_t)step->microbatch->first + (uint64_t)row;
  uint64_t epoch = (uint64_t)step->microbatch->epoch << 32;
  uint32_t least = (uint32_t)(layer->dropout * 4294967296.0);
  real kept = RL(1) / (RL(1) - (real)layer->dropout);
  mlp_run factor;
  MLP_EACH(four, MLP_RUN / 4) {
    uint32_t draw = (uint32_t)((layer->first_unit + unit) / 4 + four + 1);
    cs_random_bits bits = cs_philox(step->key, place, epoch | draw);
    MLP_EACH(i, 4) factor.unit[4 * four + i] = bits.word[i] < least ? 0 : kept;
  }
  return factor;
}

// The gate's outputs for successive layers lie end to end, so they are reached one at a time.
CS_INLINE void mlp_scale_gate_delta(const mlp_layer *layer, int unit, int row, const mlp_run *by) {
  real *delta = mlp_at(layer->gate_delta, unit, row);
  MLP_EACH(i, MLP_RUN) if (unit + i < layer->units) delta[i] *= by->unit[i];
}

// `sums` is the weights times the input.
CS_INLINE void mlp_finish_forward(const mlp_layer *layer, const mlp_step *step, int unit, int row,
                                  const mlp_run *sums) {
  mlp_run value, slope;
  MLP_EACH(i, MLP_PARTS) {
    value.part[i] = mlp_activate(layer->activation, sums->part[i], &slope.part[i]);
  }
  if (step->microbatch && layer->dropout > 0) {
    mlp_run factor = mlp_dropout(layer, step, unit, row);
    MLP_EACH(i, MLP_PARTS) value.part[i] *= factor.part[i], slope.part[i] *= factor.part[i];
  }
  if (layer->gate_value.data.f32) {
    if (step->microbatch) mlp_scale_gate_delta(layer, unit, row, &value);
    const real *gate = mlp_at(layer->gate_value, unit, row);
    MLP_EACH(i, MLP_RUN) {
      if (unit + i < layer->units) value.unit[i] *= gate[i], slope.unit[i] *= gate[i];
    }
  }
  if (unit + MLP_RUN > layer->units) {
    MLP_EACH(i, MLP_RUN) { // the constant 1, and then padding
      if (unit + i >= layer->units) value.unit[i] = unit + i == layer->units, slope.unit[i] = 0;
    }
  }
  *mlp_run_at(layer->value, unit, row) = value;
  if (step->microbatch) *mlp_run_at(layer->delta, unit, row) = slope;
}

// `sums` is the slope of the loss in the layer's values.
CS_INLINE void mlp_finish_backward(const mlp_layer *layer, int unit, int row, const mlp_run *sums) {
  mlp_run delta = *mlp_run_at(layer->delta, unit, row);
  MLP_EACH(i, MLP_PARTS) delta.part[i] *= sums->part[i];
  *mlp_run_at(layer->delta, unit, row) = delta;
  if (layer->gate_delta.data.f32) mlp_scale_gate_delta(layer, unit, row, sums);
}

// A microbatch's settings, narrowed once.
typedef struct {
  real share, rate, second_correction, momentum, weight_decay;
  int64_t plane;
  mlp_optimizer optimizer;
  bool is_first_of_batch, is_last_of_batch;
} mlp_rule;

CS_INLINE mlp_rule mlp_rule_of(const mlp_step *step) {
  const mlp_microbatch *microbatch = step->microbatch;
  mlp_rule rule = {(real)microbatch->share,
                   (real)microbatch->rate,
                   (real)microbatch->second_correction,
                   (real)step->momentum,
                   (real)step->weight_decay,
                   step->plane,
                   step->optimizer,
                   microbatch->is_first_of_batch != 0,
                   microbatch->is_last_of_batch != 0};
  return rule;
}

// RPROP without backtracking: `size` grows while the gradient keeps its sign, and after a change of
// sign it shrinks and the weight rests for a step. A size of 0 means that none is set yet.
CS_INLINE lanes mlp_rprop(real first_size, lanes gradient, lanes *last_sign, lanes *size) {
  lanes zero = lanes_of(0), one = lanes_of(1);
  lanes sign = lanes_select(gradient > zero, one, lanes_select(gradient < zero, -one, gradient));
  lanes agreement = sign * *last_sign;
  lanes now = lanes_select(*size == zero, lanes_of(first_size), *size);
  now = lanes_select(agreement > zero, lanes_min(now * RL(1.2), one), now);
  *size = lanes_select(agreement < zero, lanes_max(now * RL(0.5), lanes_of(RL(1e-8))), now);
  *last_sign = lanes_select(agreement < zero, zero, sign);
  return *last_sign * *size;
}

// What to take from a weight.
CS_INLINE lanes mlp_descend(const mlp_rule *rule, lanes gradient, lanes *first, lanes *second) {
  if (rule->optimizer == MLP_RPROP) return mlp_rprop(rule->rate, gradient, first, second);
  if (rule->optimizer == MLP_SGD) {
    *first = mlp_flush(rule->momentum * *first + gradient);
    return rule->rate * *first;
  }
  *first = mlp_flush(*first + (RL(1) - rule->momentum) * (gradient - *first));
  *second = mlp_flush(*second + RL(1 - MLP_ADAM_SECOND_DECAY) * (gradient * gradient - *second));
  return rule->rate * *first / (lanes_sqrt(*second * rule->second_correction) + RL(1e-8));
}

// `sums` is the microbatch's gradient for the weights from one input. Biases do not decay.
CS_INLINE void mlp_finish_update(const mlp_layer *layer, const mlp_rule *rule, int unit, int input,
                                 const mlp_run *sums) {
  mlp_run *at = mlp_run_at(layer->weights, unit, input), gradient = *sums;
  int64_t plane = rule->plane / MLP_RUN;
  if (!rule->is_first_of_batch) {
    mlp_run so_far = at[MLP_GRADIENT * plane];
    MLP_EACH(i, MLP_PARTS) gradient.part[i] += so_far.part[i];
  }
  if (!rule->is_last_of_batch) {
    at[MLP_GRADIENT * plane] = gradient;
    return;
  }
  mlp_run weight = *at, first = at[MLP_FIRST * plane], second = at[MLP_SECOND * plane];
  real decay = input < layer->inputs ? rule->weight_decay : 0;
  MLP_EACH(i, MLP_PARTS) {
    lanes slope = rule->share * gradient.part[i] + decay * weight.part[i];
    lanes change = mlp_descend(rule, slope, &first.part[i], &second.part[i]);
    weight.part[i] = mlp_flush(weight.part[i] - change);
  }
  *at = weight;
  at[MLP_FIRST * plane] = first;
  at[MLP_SECOND * plane] = second;
}

#endif
