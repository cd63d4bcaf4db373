#' Deep Boltzmann machines
#'
#' Trains all the layers of an undirected binary network at once. The hidden units' response to data
#' is found by mean-field inference, and the model's own statistics by Gibbs sampling. Centring the
#' units makes this work without layer-by-layer pre-training.
#'
#' @inheritParams gpu_rbm
#' @param x A numeric matrix or data frame, or a `gpu_array`, with a row for each observation and
#'   values from 0 to 1.
#' @param hidden Two or more whole numbers: the units of each hidden layer, from the bottom.
#' @param mean_field A whole number: the sweeps of mean-field inference, in training and in
#'   prediction.
#' @return A list of class `gpu_dbm`: `layers`, each with the `weights` between two layers of units
#'   and the biases of both, `visible_bias` below and `hidden_bias` above; `history`, a data frame
#'   of each epoch's reconstruction `error`; and the `settings`.
#' @seealso [predict.gpu_rbm()] for the methods, [gpu_log_partition()]
#' @examples
#' set.seed(1)
#' bars <- t(replicate(500, rep(rbinom(4, 1, 0.5), each = 4)))
#' fit <- gpu_dbm(bars, hidden = c(8, 4), epochs = 20)
#' logLik(fit, bars)
#' simulate(fit, 2, steps = 100)
#' @export
gpu_dbm <- function(x, ...) UseMethod("gpu_dbm", dispatch_object(x, ...))

#' @rdname gpu_dbm
#' @method gpu_dbm default
#' @export
gpu_dbm.default <- function(x, hidden, epochs = NULL, batch_size = 64, learning_rate = NULL,
                            momentum = 0.9, weight_decay = 1e-4, steps = 5, persistent = FALSE,
                            mean_field = 10, precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  hidden <- check_hidden_layers(hidden, fewest = 2)
  settings <- check_training(
    epochs, batch_size, learning_rate, momentum, weight_decay, steps, persistent
  )
  settings$mean_field <- check_count(mean_field, max = 1e4)
  settings$precision <- check_precision(precision, x, default = "single")
  settings$learning_rate <- starting_rate(settings, max(hidden), "binary")
  data <- boltzmann_data(x, "binary", na.action)
  settings$epochs <- settings$epochs %||% default_epochs(nrow(data$x), settings$batch_size)
  read <- state_reader(data, settings$precision)

  sides <- dbm_sides(c(ncol(data$x), hidden))
  rates <- c(base_rates(read(monitored_rows(nrow(data$x)))), rep(0.5, sum(sides$even > 0)))
  links <- abs(outer(gpu_array(sides$odd), sides$even, "-")) == 1
  machine <- new_machine(ncol(links), nrow(links), rates, settings$precision, links, spread = 0.05)
  clamp <- mean_field_clamp(settings$mean_field)
  machine <- train_machine(machine, read, nrow(data$x), settings, clamp)

  layers <- split_layers(plain_parameters(machine), sides, rates)
  layers[[1]] <- first_layer(layers[[1]], data)
  new_fit("gpu_dbm", data = data, list(
    layers = layers, history = machine$history, settings = settings, nobs = nrow(data$x)
  ))
}

#' @rdname gpu_dbm
#' @method gpu_dbm formula
#' @export
gpu_dbm.formula <- function(formula, data = NULL, ..., subset = NULL) {
  model <- read_formula(formula, data, response = FALSE)
  with_formula(gpu_dbm.default(x = model$x, ...), model)
}

# Even layers, with the data as layer 0, touch only odd ones. So a deep machine is a restricted one
# between those two sides, with some weights held at zero. This gives the layer of each unit.
dbm_sides <- function(sizes) {
  layer <- rep(seq_along(sizes) - 1, sizes)
  list(even = layer[layer %% 2 == 0], odd = layer[layer %% 2 == 1])
}

# A function that gives the centred states of the even side: the data, and the other units' means.
mean_field_clamp <- function(sweeps) {
  centred_mean <- gpu_fuse(function(input, offset) plogis(input) - offset)
  function(machine, states) {
    given <- seq_len(nrow(states))
    data <- states - machine$visible_offsets[given]
    input <- from_data <- machine$weights[, given] %*% data
    weights <- machine$weights[, (nrow(states) + 1):ncol(machine$weights), drop = FALSE]
    for (sweep in seq_len(sweeps)) {
      even <- centred_mean(crossprod(weights, centred_mean(input, machine$hidden_offsets)), 0.5)
      if (sweep < sweeps) input <- from_data + weights %*% even
    }
    rbind(data, even, deparse.level = 0)
  }
}

split_layers <- function(joined, sides, rates) {
  bias <- split(c(joined$visible_bias, joined$hidden_bias), c(sides$even, sides$odd))
  lapply(seq_len(length(bias) - 1), function(above) {
    pair <- c(above - 1, above)
    block <- joined$weights[sides$even %in% pair, sides$odd %in% pair, drop = FALSE]
    list(
      weights = if (above %% 2 == 1) block else t(block), visible_bias = bias[[above]],
      hidden_bias = bias[[above + 1]], visible = "binary",
      rates = if (above == 1) rates[sides$even == 0] else rep(0.5, length(bias[[above]]))
    )
  })
}

# The whole machine as one layer between its sides; `sides` tells the layer of each unit.
join_layers <- function(layers) {
  biases <- c(list(layers[[1]]$visible_bias), lapply(layers, `[[`, "hidden_bias"))
  sides <- dbm_sides(lengths(biases))
  weights <- matrix(0, length(sides$even), length(sides$odd))
  for (above in seq_along(layers)) {
    pair <- c(above - 1, above)
    block <- layers[[above]]$weights
    weights[sides$even %in% pair, sides$odd %in% pair] <- if (above %% 2 == 1) block else t(block)
  }
  odd <- seq_along(biases) %% 2 == 0
  list(
    weights = weights, visible_bias = unlist(biases[!odd]), hidden_bias = unlist(biases[odd]),
    visible = "binary", rates = c(layers[[1]]$rates, rep(0.5, sum(sides$even > 0))), sides = sides
  )
}

# Given the data, the rest is a smaller machine: `rest` joins the hidden even units to the odd ones,
# whose biases, a column for each case, include the data's input.
given_data <- function(joined, states) {
  given <- seq_len(nrow(states))
  list(
    weights = joined$weights[-given, , drop = FALSE], visible_bias = joined$visible_bias[-given],
    hidden_bias = crossprod(joined$weights[given, , drop = FALSE], states) + joined$hidden_bias,
    visible = "binary"
  )
}

mean_field_states <- function(rest, sweeps) {
  even <- matrix(0.5, nrow(rest$weights), ncol(rest$hidden_bias))
  for (sweep in seq_len(sweeps)) even <- visible_means(rest, hidden_means(rest, even))
  list(even = even, odd = hidden_means(rest, even))
}

#' @rdname predict.gpu_rbm
#' @export
predict.gpu_dbm <- function(object, newdata, type = c("hidden", "reconstruction"),
                            layer = length(object$layers), ...) {
  check_dots_empty(...)
  layers <- check_stack(object)
  type <- check_choice(type)
  layer <- check_count(layer, max = length(layers))
  joined <- layer_on_device(join_layers(layers), object$settings$precision)
  even <- joined$sides$even
  predict_states(object, layers, newdata, function(states) {
    means <- mean_field_states(given_data(joined, states), object$settings$mean_field)
    if (type == "reconstruction") {
      return(as_rows(visible_means(joined, means$odd)[even == 0, , drop = FALSE], layers[[1]]))
    }
    chosen <- c(even[even > 0], joined$sides$odd) == layer
    as.matrix(t(rbind(means$even, means$odd)[chosen, , drop = FALSE]))
  })
}

#' @rdname predict.gpu_rbm
#' @export
simulate.gpu_dbm <- function(object, nsim = 1, seed = NULL, steps = 1000,
                             type = c("sample", "mean"), ...) {
  check_dots_empty(...)
  layers <- check_stack(object)
  joined <- join_layers(layers)
  precision <- object$settings$precision
  even <- with_seed(seed, sample_stack(list(joined), nsim, steps, check_choice(type), precision))
  as_rows(t(even[, joined$sides$even == 0, drop = FALSE]), layers[[1]])
}

#' @rdname predict.gpu_rbm
#' @export
coef.gpu_dbm <- function(object, ...) {
  check_method_dots("coef", ...)
  lapply(check_stack(object), layer_coefficients)
}

#' @rdname predict.gpu_rbm
#' @export
plot.gpu_dbm <- function(x, which = "filters", count = 36, shape = NULL, ...) {
  plot_layers(x, check_stack(x), which, count, shape, ...)
}

facts_of.gpu_dbm <- function(object, digits = 4) {
  stack_facts(object, check_stack(object), "Deep Boltzmann machine", digits)
}
