# The `network` of a fit. Its layers are the main network's `depth`, and then the gate's. The first
# column of `parameters` holds each layer's units x (inputs + 1) matrix in turn, biases last, for
# standardised inputs and responses; two more columns hold the optimiser's state.

mlp_most_weights <- 2^27

mlp_fan_in <- function(network) {
  inputs <- c(NA, network$units)[seq_along(network$units)]
  inputs[mlp_input_layers(network)] <- length(network$x_center)
  inputs
}

mlp_input_layers <- function(network) {
  c(1, if (length(network$units) > network$depth) network$depth + 1)
}

mlp_layer_lengths <- function(network) network$units * (mlp_fan_in(network) + 1)

new_mlp_network <- function(settings, data, given) {
  # A network with no hidden layer is a regression, in which each value counts as it stands.
  x <- input_scaling(data, settings$standardize, robust = length(settings$hidden) > 0)
  y <- if (!is.factor(data$y)) column_scaling(data$y_survey)
  hidden <- settings$hidden
  gated <- !isFALSE(settings$gate)
  gate <- if (is.numeric(settings$gate)) settings$gate
  network <- list(
    units = c(hidden, count_outputs(data$y), gate, if (gated) sum(hidden)),
    depth = length(hidden) + 1L,
    activations = c(
      settings$activation, "linear", rep(settings$activation[1], length(gate)),
      if (gated) "logistic"
    ),
    x_center = x$center, x_scale = x$scale, x_limits = x$limits,
    y_center = y$center, y_scale = y$scale,
    epochs = 0L, key = sample.int(2^48, 1)
  )
  count <- sum(mlp_layer_lengths(network))
  if (count > mlp_most_weights) {
    abort("The network would have ", format(count, big.mark = ","), " weights; the limit is 2^27.")
  }

  layers <- Map(random_layer, network$units, mlp_fan_in(network), network$activations)
  # These get no gradient, so they stay at zero and have no say in predictions.
  for (i in mlp_input_layers(network)) layers[[i]][, which(x$constant)] <- 0
  if (!is.null(y)) layers[[network$depth]][y$constant, ] <- 0
  layers[seq_along(given)] <- standardize_layers(given, network)
  network$parameters <- cbind(unlist(layers, use.names = FALSE))
  network
}

# He's range for hidden units, and Glorot and Bengio's for outputs.
random_layer <- function(units, inputs, activation) {
  range <- sqrt(6 / (inputs + if (activation == "linear") units else 0))
  matrix(runif(units * (inputs + 1), -range, range), units)
}

check_given_weights <- function(start) {
  if (is.null(start)) {
    return(NULL)
  }
  if (!is.list(start) || is.object(start)) refuse(start, "start", "a fit, or a list of matrices")
  for (i in seq_along(start)) {
    arg <- sprintf("start[[%d]]", i)
    start[[i]] <- as_plain(as_data_matrix(start[[i]], arg))
    check_finite(start[[i]], arg)
  }
  start
}

hidden_of_given_weights <- function(given) {
  count <- match("output", names(given), nomatch = length(given) + 1) - 1
  vapply(given[seq_len(count)], ncol, 0L, USE.NAMES = FALSE)
}

# From the user's form of the leading layers to the engine's; coef() goes the other way.
standardize_layers <- function(given, network) {
  if (length(given) > length(network$units)) {
    abort("`start` has ", length(given), " layers, and the network ", length(network$units), ".")
  }
  lapply(seq_along(given), function(i) {
    wanted <- c(mlp_fan_in(network)[i] + 1, network$units[i])
    if (any(dim(given[[i]]) != wanted)) {
      abort(
        "`start[[", i, "]]` must be ", wanted[1], " by ", wanted[2], ", with the biases in its ",
        "first row, not ", nrow(given[[i]]), " by ", ncol(given[[i]]), "."
      )
    }
    bias <- given[[i]][1, ]
    weights <- given[[i]][-1, , drop = FALSE]
    if (i %in% mlp_input_layers(network)) {
      bias <- bias + colSums(weights * network$x_center)
      weights <- weights * network$x_scale
    }
    if (i != network$depth || is.null(network$y_scale)) {
      return(cbind(t(weights), bias))
    }
    cbind(t(weights), bias - network$y_center) / network$y_scale
  })
}

# Layer `i` as a units x (inputs + 1) matrix.
mlp_layer <- function(network, i) {
  lengths <- mlp_layer_lengths(network)
  before <- sum(lengths[seq_len(i - 1)])
  matrix(network$parameters[before + seq_len(lengths[i])], network$units[i])
}

unstandardize_layer <- function(i, network) {
  layer <- mlp_layer(network, i)
  output <- i == network$depth && !is.null(network$y_scale)
  if (output) layer <- layer * network$y_scale
  bias <- layer[, ncol(layer)] + if (output) network$y_center else 0
  weights <- t(layer[, -ncol(layer), drop = FALSE])
  if (i %in% mlp_input_layers(network)) {
    weights <- weights / network$x_scale
    bias <- bias - colSums(weights * network$x_center)
  }
  rbind(bias, weights, deparse.level = 0)
}

unscale_outputs <- function(outputs, network) {
  if (is.null(network$y_scale)) {
    return(pmax(outputs, .Machine$double.xmin)) # a probability may have underflowed
  }
  if (length(network$y_scale) == 1) {
    return(outputs * network$y_scale + network$y_center)
  }
  for (j in seq_along(network$y_scale)) {
    outputs[, j] <- outputs[, j] * network$y_scale[j] + network$y_center[j]
  }
  outputs
}

# The engine trusts these sizes.
is_sound_network <- function(network) {
  units <- network$units
  depth <- network$depth
  layers_agree <- is.integer(units) && isTRUE(all(units > 0)) && is_number(depth) &&
    depth %in% seq_along(units) && length(network$activations) == length(units) &&
    all(network$activations %in% mlp_activations)
  layers_agree && is.double(network$parameters) && is.matrix(network$parameters) && all(
    depth == length(units) || units[length(units)] == sum(as.double(units[seq_len(depth - 1)])),
    nrow(network$parameters) == sum(mlp_layer_lengths(network)),
    ncol(network$parameters) == 3,
    length(network$x_center) > 0, length(network$x_scale) == length(network$x_center),
    length(network$y_scale) == length(network$y_center),
    are_limits(network$x_limits, length(network$x_center))
  )
}

check_mlp <- function(object, arg = deparse(substitute(object))) {
  check_model(object, c("network", "settings", "inputs", "input_names", "y"), arg)
  network <- object$network
  sound <- is.list(network) && is_sound_network(network) &&
    identical(length(network$x_center), object$inputs) &&
    network$units[network$depth] == count_outputs(object$y) &&
    length(network$y_center) == if (is.factor(object$y)) 0 else NCOL(object$y)
  if (!sound) abort_damaged(arg, "the parts of its network do not agree")
  object
}

mlp_engine_network <- function(network, settings) {
  classify <- is.null(network$y_center)
  limits <- network$x_limits %||% matrix(c(-Inf, Inf), 2, length(network$x_center))
  list(
    inputs = length(network$x_center), units = network$units, depth = network$depth,
    activations = match(network$activations, mlp_activations) - 1L,
    dropout = c(settings$dropout, numeric(length(network$units))), classify = classify,
    parameters = network$parameters, precision = settings$precision,
    # Classes count from 0 there, and the case weight comes last.
    scaling = cbind(
      rbind(network$x_center, network$x_scale, limits),
      rbind(c(if (classify) 1 else network$y_center, 0), c(network$y_scale %||% 1, 1), -Inf, Inf)
    )
  )
}
