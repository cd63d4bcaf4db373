# Trains the `network` of gpu_mlp() or gpu_cnn(), by train_epochs(). The learner here is a recorded
# step of R/network-layers.R; R/mlp-fused.R has a quicker one for narrow dense layers.

# The fields of a fit.
train_network <- function(network, settings, data, split) {
  if (!identical(network$optimizer, settings$optimizer)) {
    if (ncol(network$parameters) > 1) network$parameters <- network$parameters[, 1, drop = FALSE]
    network[c("optimizer", "steps")] <- list(settings$optimizer, 0)
  }
  result <- run_network_epochs(network, settings, data, split)
  history <- result$run$history
  totals <- rowSums(result$predictions)[split$members]
  check_training_finite(history, result$arrays %||% list(result$parameters), totals)
  history <- data.frame(
    epoch = network$epochs + seq_len(nrow(history)), loss = history[, 1],
    validation_loss = history[, 2], learning_rate = history[, 3]
  )
  batches <- count_batches(length(split$members), settings$batch_size)
  network$parameters <- result$parameters
  network$epochs <- network$epochs + result$run$best_epoch
  network$steps <- network$steps + result$run$best_epoch * batches
  c(
    list(network = network, settings = settings, history = history, best_epoch = network$epochs),
    describe_split(unscale_outputs(result$predictions, network), data, split)
  )
}

# The last step comes after the last loss, so its `predictions` and its list of `parameters` are
# checked too.
check_training_finite <- function(history, parameters, predictions) {
  last <- history[nrow(history), ]
  in_validation <- is.finite(last[1]) && (is.nan(last[2]) || is.infinite(last[2]))
  is_bad <- function(part) survey_columns(part)$bad_row > 0
  has_diverged <- !is.finite(last[1] + sum(predictions)) || any(vapply(parameters, is_bad, NA))
  if (in_validation || has_diverged) {
    abort(
      "The ", if (in_validation) "validation ", "loss is not finite in epoch ", nrow(history),
      ", at a learning rate of ", format(last[3], digits = 3), ". Try a smaller `learning_rate`.",
      kind = "numeric"
    )
  }
}

# The plain `parameters`, the `predictions` for all rows, and the `run` of train_epochs(). There may
# also be a list of the device `arrays` that the parameters came from.
run_network_epochs <- function(network, settings, data, split) {
  bytes <- (length(data$x) + length(split$more$x)) * if (settings$precision == "double") 8 else 4
  if (is_fused(network, settings$batch_size) && has_room_for(1.5 * bytes)) {
    run_fused_epochs(list(network = network, settings = settings, split = split), data)
  } else {
    with_products(settings$precision, run_recorded_epochs(network, settings, data, split))
  }
}

run_recorded_epochs <- function(network, settings, data, split) {
  members <- split$members
  cases <- network_cases(network, settings, data, split$weights)
  more <- if (!is.null(split$more)) network_cases(network, settings, split$more, split$more_weights)
  most <- most_cases_at_once(network, settings)
  division <- divide_epoch(length(members), settings$batch_size, most)
  batches <- count_batches(length(members), settings$batch_size)
  order_of <- function(epoch) {
    members[epoch_order(length(members), network$key, network$epochs + epoch - 1)]
  }
  numbers_of <- function(epoch) {
    rates <- epoch_rates(settings, epoch, batches)
    optimizer_numbers(settings, rates, network$steps + (epoch - 1) * batches)
  }
  on.exit(park_kept_steps())
  run_epoch <- epoch_runner(
    training_step, cases, division, order_of, numbers_of,
    training_constants(network, settings, hiding_chances(data))
  )
  evaluate <- network_evaluator(network, settings, most)

  parameters <- starting_parameters(network, settings, division$parts > 1)
  best <- result <- NULL
  no_loss <- gpu_array(0, "double")
  result_of <- function(parameters) {
    outputs <- lapply(Filter(length, list(cases, more)), evaluate$outputs, values_of(parameters))
    arrays <- parameter_arrays(parameters)
    list(
      parameters = .Call(ffi_download_joined, list(parts = arrays, columns = 3)), arrays = arrays,
      predictions = do.call(rbind, lapply(outputs, as_plain))
    )
  }
  train <- function(epoch) {
    state <- run_epoch(list(parameters = parameters, loss = no_loss), epoch)
    parameters <<- state$parameters
    # Making room for a large model takes R about as long as the device still needs for the epoch.
    if (epoch == settings$epochs && length(split$held_out) == 0) result <<- result_of(parameters)
    as.vector(state$loss) / length(members)
  }
  validate <- function() {
    rows <- split$held_out - if (is.null(more)) 0L else cases$count
    evaluate$loss(values_of(parameters), more %||% cases, rows)
  }
  run <- train_epochs(settings = settings, list(
    train = train, validate = if (length(split$held_out)) validate,
    remember = function() best <<- parameters
  ))
  c(result %||% result_of(best %||% parameters), list(run = run))
}

training_constants <- function(network, settings, hiding = 0) {
  decays <- rep(c(settings$weight_decay, 0), length(layer_units(network)))
  if (identical(settings$missing, "select")) decays[length(decays)] <- settings$weight_decay
  used <- c("optimizer", "momentum", "precision", "dropout", "shift", "flip")
  network_constants(
    network, settings,
    decays = decays, hiding = hiding, training = settings[names(settings) %in% used]
  )
}

# A step for epoch_runner(), whose state has the `parameters` and the sum of the `loss`. The
# `network` is from training_constants().
training_step <- function(state, data, now, network) {
  settings <- network$training
  gradient_of <- gpu_grad(batch_loss)
  shares <- with_shape(data$weights) * (seq_along(data$weights) <= now$count) * now$share
  x <- if (is.null(network$image)) data$x else jittered(data$x, network$image, settings)
  x <- dropped_out(x, network$hiding, network$precision)
  gradient <- gradient_of(values_of(state$parameters), x, data$y, shares, network)
  moved <- Map(descend, state$parameters, gradient, network$decays, list(now), list(settings))
  list(parameters = moved, loss = state$loss + attr(gradient, "value") / now$share)
}

batch_loss <- function(weights, x, y, shares, network) {
  values <- network_values(network, weights, x, network$precision, network$training$dropout)
  sum(shares * case_losses(values, y, network$classifies))
}

values_of <- function(parameters) lapply(parameters, `[[`, "value")

# A column of the network's `parameters` on the device, as the `weights` of network_values().
network_weights <- function(network, settings, column = 1) {
  all <- network$parameters
  all <- gpu_array(if (ncol(all) > 1) all[, column] else all, array_precision(settings))
  units <- rep(layer_units(network), each = 2)
  lengths <- units * c(rbind(mlp_fan_in(network), 1))
  Map(seq_along(units), cumsum(lengths) - lengths + 1, f = function(i, first) {
    with_shape(take_run(all, lengths[i], first), if (i %% 2) c(units[i], lengths[i] / units[i]))
  })
}

# As descend() takes them.
starting_parameters <- function(network, settings, in_parts) {
  values <- network_weights(network, settings)
  zeros <- lapply(values, function(x) filled(0, length(x), dim(x), array_precision(settings)))
  plane <- function(column) {
    if (column > ncol(network$parameters)) zeros else network_weights(network, settings, column)
  }
  Map(values, plane(2), plane(3), zeros, f = function(value, first, second, zero) {
    c(list(value = value, first = first, second = second), if (in_parts) list(gradient = zero))
  })
}

# In the order of a network's `parameters`.
parameter_arrays <- function(parameters) {
  planes <- lapply(c("value", "first", "second"), function(name) lapply(parameters, `[[`, name))
  unlist(planes, recursive = FALSE)
}
