# Brings data to the layers of R/network-layers.R, and runs them forward in bounded memory.

array_precision <- function(settings) if (settings$precision == "double") "double" else "single"

# With the precision "tf32", products in `code` may round their operands.
with_products <- function(precision, code) {
  before <- .Call(ffi_allow_tf32, list(allowed = precision == "tf32"))
  on.exit(.Call(ffi_allow_tf32, list(allowed = before)))
  code
}

# The new_cases() of what network_data() gives: the standardised inputs `x`; and with `weights`,
# those and the targets `y`.
network_cases <- function(network, settings, data, weights = NULL) {
  precision <- array_precision(settings)
  read <- function(rows) {
    chosen <- function(x) if (is.null(rows)) x else take_rows(x, rows)
    columns <- function(x, center = 0, scale = 1, limits = NULL) {
      standard_columns(chosen(x), center, scale, limits, precision)
    }
    x <- if (is.null(network$image)) {
      columns(data$incomplete %||% data$x, network$x_center, network$x_scale, network$x_limits)
    } else {
      image_columns(data$images, chosen(data$x), network, precision)
    }
    if (is.null(weights)) {
      return(list(x = x))
    }
    y <- if (is.factor(data$y)) as.integer(data$y) else data$y
    y <- columns(y, network$y_center %||% 0, network$y_scale %||% 1)
    list(x = x, y = y, weights = columns(weights))
  }
  numbers <- prod(network$image %||% ncol(data$x)) + NCOL(data$y) + 1
  new_cases(read, nrow(data$x), numbers, precision)
}

# Rows become columns. They are standardised in double, so an offset costs no digits.
standard_columns <- function(x, center, scale, limits, precision) {
  x <- with_shape(gpu_array(x, "double"), c(NROW(x), NCOL(x)))
  each <- function(values) broadcast(gpu_array(as.vector(values), "double"), nrow(x), dim(x))
  if (!is.null(limits)) x <- pmin(pmax(x, each(limits[1, ])), each(limits[2, ]))
  t(gpu_array((x - each(center)) / each(scale), precision))
}

# The cases of a microbatch: their values and slopes take at most 2 GiB, or a quarter of the memory.
most_cases_at_once <- function(network, settings) {
  front <- vapply(network$front, function(layer) {
    prod(layer$pixels) * (layer$units + layer$inputs) + layer$outputs
  }, 0)
  numbers <- prod(network$image %||% length(network$x_center)) + sum(front, network$units)
  bytes <- 3 * numbers * if (settings$precision == "double") 8 else 4
  wanted <- min(2^31, bytes * 16384)
  has_room_for(4 * wanted)
  max(1, floor(min(wanted, available_bytes() / 4) / bytes))
}

# All that a recorded step knows of a network, with any more constants in `...`.
network_constants <- function(network, settings, ...) {
  step_constants(
    units = network$units, depth = network$depth, activations = network$activations,
    front = network$front, image = network$image, classifies = is.null(network$y_center),
    precision = array_precision(settings), products = settings$precision, ...
  )
}

block_outputs <- function(weights, x, network) {
  values <- network_values(network, weights, x, network$precision)
  if (!network$classifies) {
    return(t(values))
  }
  t(exp(values - broadcast(gpu_logsumexp(values, 2), nrow(values), dim(values))))
}

block_loss <- function(weights, data, network) {
  values <- network_values(network, weights, data$x, network$precision)
  sum(with_shape(data$weights) * case_losses(values, data$y, network$classifies))
}

# Two functions that take `weights` through blocks of the cases. One gives their mean `loss`, and
# the other a matrix of all their `outputs`: probabilities, or standardised responses. If there is
# room, that stays on the device, and the host has not waited for it.
network_evaluator <- function(network, settings, most) {
  network <- network_constants(network, settings)
  # The processor is quickest while a block stays in its cache.
  most <- min(most, if (current_device() == "cpu") 128 else 4096)
  by_blocks <- function(cases, rows, f) {
    firsts <- seq(1, by = most, length.out = ceiling(length(rows) / most))
    lapply(firsts, function(i) f(read_cases(cases, rows[i:min(i + most - 1, length(rows))])))
  }
  list(
    loss = function(weights, cases, rows) {
      loss <- function(data) kept_step("block_loss")(weights, data, network)
      sum(unlist(by_blocks(cases, rows, loss))) / length(rows)
    },
    outputs = function(cases, weights) {
      count <- network$units[network$depth]
      stays <- !is.null(cases$all) && has_room_for(64 * count * cases$count)
      blocks <- by_blocks(cases, seq_len(cases$count), function(data) {
        outputs <- kept_step("block_outputs")(weights, data$x, network)
        if (stays) outputs else as_plain(outputs)
      })
      if (length(blocks)) do.call(rbind, blocks) else matrix(0, 0, count)
    }
  )
}

# What predict() gives for the `cases`, on the scale of the response.
recorded_outputs <- function(network, settings, cases) {
  on.exit(park_kept_steps())
  evaluate <- network_evaluator(network, settings, most_cases_at_once(network, settings))
  weights <- network_weights(network, settings)
  outputs <- with_products(settings$precision, evaluate$outputs(cases, weights))
  unscale_outputs(as_plain(outputs), network)
}
