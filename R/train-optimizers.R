# The optimisers, as array arithmetic. inst/maths/mlp_units.h has the same for the fused perceptron.
# Each takes a parameter's `gradient` and its state, `first` and `second`; and gives the new state,
# and the `change` to take from the parameter. `now` has the numbers of optimizer_numbers().

adam_second_decay <- 0.999

optimizers <- list(
  adam = function(gradient, first, second, now, momentum, flush) {
    first <- flush(first + (1 - momentum) * (gradient - first))
    second <- flush(second + (1 - adam_second_decay) * (gradient * gradient - second))
    change <- now$rate * first / (sqrt(second * now$second_correction) + 1e-8)
    list(change = change, first = first, second = second)
  },
  sgd = function(gradient, first, second, now, momentum, flush) {
    first <- flush(momentum * first + gradient)
    list(change = now$rate * first, first = first, second = second)
  },
  # Without backtracking. The state is the last sign, and the size of the step, or 0 at the start.
  rprop = function(gradient, first, second, now, momentum, flush) {
    agreement <- sign(gradient) * first
    size <- second + (second == 0) * now$rate
    size <- ifelse(agreement > 0, pmin(1.2 * size, 1), size)
    size <- ifelse(agreement < 0, pmax(size / 2, 1e-8), size)
    first <- ifelse(agreement < 0, 0, sign(gradient))
    list(change = first * size, first = first, second = size)
  }
)

# A row for each step, with Adam's corrections for moments that start at zero.
optimizer_numbers <- function(settings, rates, steps_done) {
  number <- steps_done + seq_along(rates)
  if (settings$optimizer == "adam") rates <- rates / (1 - settings$momentum^number)
  cbind(rate = rates, second_correction = 1 / (1 - adam_second_decay^number))
}

# A parameter is a list of its `value`, `first` and `second`, and if batches go in microbatches, the
# `gradient` of the batch so far. This gives it after a microbatch.
descend <- function(parameter, gradient, decay, now, settings) {
  # Subnormal numbers are slow on a CPU, and whatever decays ends up among them.
  least <- if (settings$precision == "double") 2^-970 else 2^-103
  flush <- function(x) x * (abs(x) >= least)
  in_parts <- !is.null(parameter$gradient)
  if (in_parts) gradient <- gradient + parameter$gradient
  slope <- if (decay > 0) gradient + decay * parameter$value else gradient
  rule <- optimizers[[settings$optimizer]]
  step <- rule(slope, parameter$first, parameter$second, now, settings$momentum, flush)
  moved <- c(list(value = flush(parameter$value - step$change)), step[c("first", "second")])
  if (!in_parts) {
    return(moved)
  }
  once_last <- function(new, old) now$is_last * new + (1 - now$is_last) * old
  c(Map(once_last, moved, parameter[names(moved)]), list(gradient = (1 - now$is_last) * gradient))
}
