# Contrastive divergence, for every Boltzmann machine of the package.
#
# A machine has two sides, `visible` and `hidden`, joined by `weights` (hidden by visible). States
# have a row for each unit and a column for each case, so that biases recycle. The first unit of
# each side is always on, and its weights are the other side's biases: one product then gives the
# whole gradient. States enter products less their `offsets`, which conditions the problem far
# better (Montavon and Mueller's centring).

# The weight between the two constant units, which keeps both on.
always_on <- 1e30

# Rows spread evenly over the data, enough to estimate means and to follow training.
monitored_rows <- function(rows) even_rows(rows, 2048)

# A machine whose visible units start at their base `rates`; NULL makes them Gaussian. `links` marks
# the pairs of units that are joined, and is NULL for all.
new_machine <- function(visible, hidden, rates, precision, links = NULL, spread = 0.01) {
  if ((visible + 1) * (hidden + 1) > 2^31 - 1) abort("A layer can have at most 2^31 weights.")
  gaussian <- is.null(rates)
  free <- function(units) gpu_array(c(0, rep(1, units)), precision)
  joined <- if (is.null(links)) outer(free(hidden), free(visible)) else rbind(0, cbind(0, links))
  joined <- gpu_array(joined, precision)
  weights <- joined * gpu_rnorm(sd = spread, dim = dim(joined), precision = precision)
  weights[1, ] <- c(always_on, if (gaussian) numeric(visible) else qlogis(rates))
  trained <- gpu_array(if (is.null(links)) 1 else rbind(1, cbind(1, links)), precision)
  list(
    weights = weights, velocity = 0 * joined, joined = joined, trained = trained,
    precision = precision, free = if (gaussian) free(visible),
    visible_offsets = gpu_array(c(0, rates %||% numeric(visible)), precision),
    hidden_offsets = free(hidden) / 2
  )
}

draw_binary <- function(chances, precision) {
  ceiling(chances - gpu_runif(dim = dim(chances), precision = precision))
}

draw_normal <- function(means, precision) {
  means + gpu_rnorm(dim = dim(means), precision = precision)
}

centred_states <- function(machine, states) states - machine$visible_offsets

# A step for epoch_runner(). It takes some steps of Gibbs sampling, from the data or from the
# persistent chains, and adds to the velocity the correlations of visible and hidden units in the
# data, less those at the end of the chains. Gaussian units that are not `free` stay on.
contrastive_step <- function(machine, settings, clamp) {
  machine[c("weights", "velocity")] <- NULL # these are the state
  draw_centred <- function(input, offsets) {
    (gpu_runif(dim = dim(input), precision = machine$precision) < plogis(input)) - offsets
  }
  correlations <- function(input, visible) {
    tcrossprod(plogis(input) - machine$hidden_offsets, visible)
  }
  function(state, data, now) {
    data <- clamp(c(machine, state["weights"]), data$states)
    from_data <- state$weights %*% data
    input <- state$chains %||% from_data
    for (i in seq_len(settings$steps)) {
      down <- crossprod(state$weights, draw_centred(input, machine$hidden_offsets))
      visible <- if (is.null(machine$free)) {
        draw_centred(down, machine$visible_offsets)
      } else {
        draw_normal(down, machine$precision) * machine$free + (1 - machine$free)
      }
      input <- state$weights %*% visible
    }
    gradient <- correlations(from_data, data) - correlations(input, visible)
    velocity <- settings$momentum * state$velocity + now$rate * gradient
    list(
      weights = state$weights * (1 + now$decay * machine$joined) + velocity * machine$trained,
      velocity = velocity, chains = if (settings$persistent) input
    )
  }
}

# The mean squared error of the data's units, after one step up and one down.
reconstruction_error <- function(machine, states, clamp) {
  hidden <- plogis(machine$weights %*% clamp(machine, states)) - machine$hidden_offsets
  units <- 2:nrow(states)
  input <- crossprod(machine$weights, hidden)[units, ]
  mean(((if (is.null(machine$free)) plogis(input) else input) - states[units, ])^2)
}

# Trains on the `rows` cases that `read` gives, at a rate that falls in a line to zero. `clamp`
# gives the centred states of the whole visible side for data. It returns the machine, with its
# `history`.
train_machine <- function(machine, read, rows, settings, clamp = centred_states) {
  monitored <- read(monitored_rows(rows))
  # The usual clamp does not depend on the weights, so it is done as the data are read.
  is_fixed <- missing(clamp)
  read_states <- function(chosen) {
    states <- read(chosen %||% seq_len(rows))
    list(states = if (is_fixed) clamp(machine, states) else states)
  }
  cases <- new_cases(read_states, rows, nrow(monitored), machine$precision)
  step <- contrastive_step(machine, settings, if (is_fixed) function(machine, x) x else clamp)
  division <- divide_epoch(rows, settings$batch_size)
  key <- new_order_key()
  order_of <- function(epoch) epoch_order(rows, key, epoch)
  settings$schedule <- "linear"
  numbers_of <- function(epoch) {
    rates <- epoch_rates(settings, epoch, nrow(division$table))
    decay <- expm1(-rates * settings$weight_decay / (1 - settings$momentum))
    cbind(rate = rates / nrow(division$places), decay)
  }
  run_epoch <- epoch_runner(step, cases, division, order_of, numbers_of)
  chains <- if (settings$persistent) {
    machine$weights %*% clamp(machine, read(order_of(0)[division$places[, 1]]))
  }
  state <- list(weights = machine$weights, velocity = machine$velocity, chains = chains)
  train <- function(epoch) {
    state <<- run_epoch(state, epoch)
    machine$weights <<- state$weights
    check_error(reconstruction_error(machine, monitored, clamp), epoch)
  }
  run <- train_epochs(list(train = train), settings)
  machine$history <- data.frame(epoch = seq_len(settings$epochs), error = run$history[, 1])
  machine
}

# The data lie between 0 and 1, or have a variance of 1.
check_error <- function(error, epoch) {
  if (!isTRUE(error < 1e6)) {
    abort("Training diverged in epoch ", epoch, ": lower `learning_rate`.", kind = "numeric")
  }
  error
}

# The parameters for states that are not centred, as plain doubles; `weights` is visible by hidden.
plain_parameters <- function(machine) {
  all <- gpu_array(machine$weights, "double")
  weights <- all[-1, -1, drop = FALSE]
  list(
    weights = as.matrix(t(weights)),
    visible_bias = as.vector(all[1, -1] - c(crossprod(weights, machine$hidden_offsets[-1]))),
    hidden_bias = as.vector(all[-1, 1] - c(weights %*% machine$visible_offsets[-1]))
  )
}
