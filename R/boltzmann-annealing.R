# Annealed importance sampling. Each way of annealing returns a log weight for each chain, and the
# mean of those weights estimates the partition function.

# An estimate that misses a mode comes out low, and never high. So a large machine is annealed along
# two paths, and the estimate that is more surely high stands.
annealed_log_partition <- function(layer, steps, chains) {
  is_small <- units_to_visit(layer) <= 64
  ways <- if (is_small) c(anneal_by_units) else c(anneal_by_sets, anneal_by_sides)
  estimates <- lapply(ways, function(anneal) weigh_chains(as.vector(anneal(layer, steps, chains))))
  best <- estimates[[which.max(vapply(estimates, function(x) x$value - 2 * x$se, 0))]]
  if (best$effective < min(10, chains / 2)) {
    warn(
      "A few chains carry nearly all the weight, so the estimate may be far too low. Use more ",
      "`steps` and `chains`.",
      kind = "convergence"
    )
  }
  best[c("value", "se")]
}

# The error is the jackknife's, which grows without bound as one chain takes all the weight.
weigh_chains <- function(gains) {
  total <- log_sum_exp(gains)
  shares <- exp(gains - total)
  top <- which.max(gains)
  without <- replace(log1p(-pmin(shares, 1)), top, log_sum_exp(gains[-top]) - total)
  chains <- length(gains)
  list(
    value = total - log(chains), se = sd(without) * (chains - 1) / sqrt(chains),
    effective = 1 / sum(shares^2)
  )
}

# The first two ways go through powers of the smaller side's own distribution. Modes keep their
# order all the way, so the chains settle in the right ones. Log weights spread widely at first, so
# the steps start short.
power_at <- function(step, steps) expm1(5 * step / steps) / expm1(5)

# For `states` of the hidden side with a row for each chain, and the `input` that they give.
hidden_log_weights <- function(layer, states, input) {
  colSums(summed_out(input, layer$visible)) + drop(states %*% layer$hidden_bias)
}

# One unit flips at a step, so each needs many turns.
anneal_by_units <- function(layer, steps, chains) {
  layer <- smaller_side_hidden(layer)
  units <- ncol(layer$weights)
  log_weight <- function(states) {
    hidden_log_weights(layer, states, tcrossprod(layer$weights, states) + layer$visible_bias)
  }
  flips <- lapply(seq_len(units), function(j) outer(gpu_array(rep(1, chains)), seq_len(units) == j))
  states <- gpu_rbinom(size = 1, prob = 0.5, dim = c(chains, units), precision = "double")
  current <- log_weight(states)
  gains <- units * log(2)
  report <- progress_bar("Annealing")
  for (step in seq_len(steps)) {
    power <- power_at(step, steps)
    gains <- gains + (power - power_at(step - 1, steps)) * current
    flip <- flips[[step %% units + 1]]
    change <- log_weight(abs(states - flip)) - current
    accepted <- gpu_runif(chains) < plogis(power * change)
    states <- abs(states - flip * accepted)
    current <- current + change * accepted
    report(step / steps)
  }
  gains
}

# A function of `states` that gives their log `weight`, and the `change` in it that each unit's flip
# would bring, to second order.
flip_forecaster <- function(layer, chains) {
  squares <- layer$weights^2 / 2
  biases <- outer(gpu_array(rep(1, chains)), layer$hidden_bias)
  is_binary <- layer$visible == "binary"
  constant_bend <- if (!is_binary) outer(gpu_array(rep(1, chains)), colSums(squares))
  function(states) {
    input <- tcrossprod(layer$weights, states) + layer$visible_bias
    means <- if (is_binary) plogis(input) else input
    bend <- constant_bend %||% crossprod(means * (1 - means), squares)
    list(
      weight = hidden_log_weights(layer, states, input),
      change = (1 - 2 * states) * (crossprod(means, layer$weights) + biases) + bend
    )
  }
}

# A set of units flips at a step, each the more likely for what it would gain, and Metropolis and
# Hastings's rule judges the set. Its size is kept such that half of the sets pass.
anneal_by_sets <- function(layer, steps, chains) {
  layer <- smaller_side_hidden(layer)
  units <- ncol(layer$weights)
  forecast <- flip_forecaster(layer, chains)
  states <- gpu_rbinom(size = 1, prob = 0.5, dim = c(chains, units), precision = "double")
  current <- forecast(states)
  gains <- units * log(2)
  boldness <- 0.9
  passed <- 0
  report <- progress_bar("Annealing")
  for (step in seq_len(steps)) {
    power <- power_at(step, steps)
    gains <- gains + (power - power_at(step - 1, steps)) * current$weight
    chances <- function(at) boldness * plogis(power * at$change) + 0.1 / units
    there <- chances(current)
    flip <- gpu_runif(dim = dim(states), precision = "double") < there
    proposed <- forecast(abs(states - flip))
    back <- chances(proposed)
    accepted <- log(gpu_runif(chains)) < power * (proposed$weight - current$weight) +
      rowSums(log(ifelse(flip, back / there, (1 - back) / (1 - there))))
    states <- abs(states - flip * accepted)
    current <- Map(function(old, new) old + (new - old) * accepted, current, proposed)
    passed <- passed + accepted
    if (step %% 10 == 0) {
      boldness <- min(0.9, boldness * exp(as.vector(mean(passed)) / 10 - 0.5))
      passed <- 0
    }
    report(step / steps)
  }
  gains
}

# Through the model's energy times `heat`, plus that of independent visible units times the rest,
# drawing a whole side at once (Salakhutdinov and Murray). The hidden side is summed out. Its
# weights vary little, but it misses a mode that only appears late.
anneal_by_sides <- function(layer, steps, chains) {
  base <- gpu_array(base_bias(layer))
  visible <- draw_base(layer, chains)
  hidden_gain <- visited <- 0
  report <- progress_bar("Annealing")
  for (step in seq_len(steps)) {
    heat <- step / steps
    input <- hidden_input(layer, visible)
    hidden_gain <- hidden_gain + softplus(heat * input) - softplus((step - 1) / steps * input)
    visited <- visited + visible
    hidden <- draw_binary(plogis(heat * input), "double")
    input <- heat * (visible_input(layer, hidden) - base) + base
    visible <- draw_visible(layer, if (layer$visible == "gaussian") input else plogis(input))
    report(heat)
  }
  start <- sum(summed_out(base, layer$visible)) + ncol(layer$weights) * log(2)
  start + colSums(hidden_gain) + colSums(visited * (layer$visible_bias - base)) / steps
}
