# The `network` of a fit. Its dense layers are the main network's `depth`, and then the gate's. The
# data reach them through any layers of `front`, each a list of its `kind`, `units`, the `inputs` of
# a unit, and its number of `outputs` for one case.
#
# The first column of `parameters` holds each layer's units x (inputs + 1) matrix in turn, biases
# last, for standardised inputs and responses: the dense layers, and then the front's. Two more
# columns hold the optimiser's state.

mlp_most_weights <- 2^27

front_sizes <- function(network, name) vapply(network$front, function(layer) layer[[name]], 0)

layer_units <- function(network) c(network$units, front_sizes(network, "units"))

mlp_fan_in <- function(network) {
  inputs <- c(NA, network$units)[seq_along(network$units)]
  features <- c(length(network$x_center), front_sizes(network, "outputs"))
  inputs[mlp_input_layers(network)] <- features[length(features)]
  c(inputs, front_sizes(network, "inputs"))
}

mlp_input_layers <- function(network) {
  c(1, if (length(network$units) > network$depth) network$depth + 1)
}

mlp_layer_lengths <- function(network) layer_units(network) * (mlp_fan_in(network) + 1)

new_mlp_network <- function(settings, data, given) {
  # A network with no hidden layer is a regression, in which each value counts as it stands.
  x <- input_scaling(data, settings$standardize, robust = length(settings$hidden) > 0)
  front <- if (settings$missing == "select") {
    list(list(kind = "select", units = data$inputs, inputs = 1, outputs = data$inputs))
  }
  new_network(settings, data, x, front, given, unused = which(x$constant))
}

# `x` is the scaling of the inputs. The dense layers give no weight to those that are `unused`. The
# parameters are on the device.
new_network <- function(settings, data, x, front, given = NULL, unused = NULL) {
  y <- if (!is.factor(data$y)) column_scaling(data$y_survey)
  hidden <- settings$hidden
  gated <- !isFALSE(settings$gate %||% FALSE)
  gate <- if (is.numeric(settings$gate)) settings$gate
  network <- list(
    units = c(hidden, count_outputs(data$y), gate, if (gated) sum(hidden)),
    depth = length(hidden) + 1L,
    activations = c(
      utils::tail(settings$activation, length(hidden)), "linear",
      rep(settings$activation[1], length(gate)), if (gated) "logistic"
    ),
    front = front, x_center = x$center, x_scale = x$scale, x_limits = x$limits,
    y_center = y$center, y_scale = y$scale,
    epochs = 0L, key = new_order_key()
  )
  count <- sum(mlp_layer_lengths(network))
  if (count > mlp_most_weights) {
    count <- format(count, big.mark = ",", scientific = FALSE)
    abort("The network would have ", count, " weights; the limit is 2^27.")
  }

  kinds <- c(network$activations, vapply(front, function(layer) layer$kind, ""))
  is_narrow <- "convolution" %in% kinds
  layers <- Map(random_layer, layer_units(network), mlp_fan_in(network), kinds, is_narrow)
  # These get no gradient, so they stay at zero and have no say in predictions.
  for (i in mlp_input_layers(network)[length(unused) > 0]) layers[[i]][, unused] <- 0
  if (any(y$constant)) layers[[network$depth]][y$constant, ] <- 0
  layers[seq_along(given)] <- lapply(standardize_layers(given, network), gpu_array, "double")
  network$parameters <- with_shape(do.call(c, lapply(layers, with_shape)), c(count, 1))
  network
}

# He's range for hidden units, and Glorot and Bengio's for outputs. Pooling by the maximum widens a
# signal, so a network for images starts in a narrower range. Selective units start alike.
random_layer <- function(units, inputs, kind, is_narrow) {
  range <- sqrt(if (is_narrow) 1 / inputs else 6 / (inputs + (kind == "linear") * units))
  if (kind == "select") range <- 0
  gpu_runif(min = -range, max = range, dim = c(units, inputs + 1), precision = "double")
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
  matrix(network$parameters[before + seq_len(lengths[i])], layer_units(network)[i])
}

# As coef() gives it. Only a dense layer can take the inputs on their own scale.
unstandardize_layer <- function(i, network) {
  layer <- mlp_layer(network, i)
  output <- i == network$depth && !is.null(network$y_scale)
  if (output) layer <- layer * network$y_scale
  bias <- layer[, ncol(layer)] + if (output) network$y_center else 0
  weights <- t(layer[, -ncol(layer), drop = FALSE])
  if (i %in% mlp_input_layers(network) && is.null(network$front)) {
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
    all(network$activations %in% mlp_activations) && is_sound_front(network$front)
  layers_agree && is.double(network$parameters) && is.matrix(network$parameters) && all(
    depth == length(units) || units[length(units)] == sum(as.double(units[seq_len(depth - 1)])),
    nrow(network$parameters) == sum(mlp_layer_lengths(network)),
    ncol(network$parameters) == 3,
    length(network$x_center) > 0, length(network$x_scale) == length(network$x_center),
    length(network$y_scale) == length(network$y_center),
    are_limits(network$x_limits, length(network$x_center))
  )
}

is_sound_front <- function(front) {
  is_sound <- function(layer) {
    is.list(layer) && isTRUE(layer$kind %in% c("select", "convolution")) &&
      all(vapply(layer[c("units", "inputs", "outputs")], is_number, NA))
  }
  is.null(front) || is.list(front) && all(vapply(front, is_sound, NA))
}

# Does the network of a fit of gpu_mlp() or gpu_cnn() hold together, and suit its response?
is_sound_fit <- function(object) {
  network <- object$network
  is.list(network) && is_sound_network(network) &&
    network$units[network$depth] == count_outputs(object$y) &&
    length(network$y_center) == if (is.factor(object$y)) 0 else NCOL(object$y)
}

check_mlp <- function(object, arg = deparse(substitute(object))) {
  check_model(object, c("network", "settings", "inputs", "input_names", "y"), arg)
  if (!is_sound_fit(object) || !identical(length(object$network$x_center), object$inputs)) {
    abort_damaged(arg, "the parts of its network do not agree")
  }
  object
}
