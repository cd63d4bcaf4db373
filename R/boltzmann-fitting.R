# From the user's arguments and data to trained layers, for every Boltzmann machine of the package.

check_training <- function(epochs, batch_size, learning_rate, momentum, weight_decay, steps,
                           persistent) {
  list(
    epochs = if (!is.null(epochs)) check_count(epochs, max = 1e6),
    batch_size = check_count(batch_size),
    learning_rate = if (!is.null(learning_rate)) check_number(learning_rate, above = 0),
    momentum = check_number(momentum, min = 0, below = 1),
    weight_decay = check_number(weight_decay, min = 0), steps = check_count(steps, max = 1e6),
    persistent = check_flag(persistent)
  )
}

check_hidden_layers <- function(hidden, fewest) {
  hidden <- check_layer_sizes(hidden, "hidden")
  if (length(hidden) < fewest || length(hidden) > 100) {
    abort("`hidden` must give the sizes of ", fewest, " to 100 layers.")
  }
  hidden
}

default_epochs <- function(rows, batch_size) {
  as.integer(max(10, min(500, 2000 / count_batches(rows, batch_size))))
}

# Each hidden unit moves a reconstruction, so more of them need smaller steps. Persistent chains
# have to keep up with the weights.
starting_rate <- function(settings, hidden, visible) {
  caution <- (if (visible == "gaussian") 4 else 1) * (if (settings$persistent) 8 else 1)
  settings$learning_rate %||% (0.2 * min(1, sqrt(16 / hidden)) / caution)
}

# The data of a machine: `x`, with the `center` and `scale` that Gaussian units are measured from.
boltzmann_data <- function(x, visible, na.action) {
  data <- model_data(x, na.action = na.action)
  survey <- data$survey
  if (visible == "gaussian") {
    return(c(data, column_scaling(survey)[c("center", "scale")]))
  }
  if (min(survey$min) < 0 || max(survey$max) > 1) {
    abort("Binary visible units need `x` between 0 and 1: rescale it, or make them Gaussian.")
  }
  data
}

# Rows of data as visible states.
as_states <- function(x, scaling, precision) {
  if (is.null(scaling$center)) {
    return(t(gpu_array(unname(x), precision)))
  }
  gpu_array((t(gpu_array(unname(x), "double")) - scaling$center) / scaling$scale, precision)
}

# A function that gives rows of the data as states, under the constant unit. Data that fit on the
# device with room to spare are made into states once.
state_reader <- function(data, precision) {
  prepare <- function(x) rbind(1, as_states(x, data, precision))
  if (!fits_on_device(data$x)) {
    return(function(rows) prepare(data$x[rows, , drop = FALSE]))
  }
  states <- prepare(data$x)
  function(rows) states[, rows, drop = FALSE]
}

# Each unit's share of being on, kept away from 0 and 1.
base_rates <- function(states) (as.vector(rowSums(states))[-1] + 0.5) / (ncol(states) + 1)

# A fitted `layer`, and the `machine` that it was trained as.
train_layer <- function(read, rows, hidden, visible, settings) {
  monitored <- read(monitored_rows(rows))
  rates <- if (visible == "binary") base_rates(monitored)
  settings$learning_rate <- starting_rate(settings, hidden, visible)
  machine <- new_machine(nrow(monitored) - 1, hidden, rates, settings$precision)
  machine <- train_machine(machine, read, rows, settings)
  list(machine = machine, layer = c(plain_parameters(machine), list(
    visible = visible, rates = rates, history = machine$history,
    learning_rate = settings$learning_rate
  )))
}

# The layer that reads the data knows their names and their scale.
first_layer <- function(layer, data) {
  rownames(layer$weights) <- names(layer$visible_bias) <- colnames(data$x)
  c(layer, list(center = data$center, scale = data$scale))
}
