# The trainer's fast path: the fused perceptron of src/methods/mlp.h, whose tiles finish with the
# activation or the optimiser. It takes the same batches and steps as the recorded learner.

# Past this many multiplications in one layer's product, cuBLAS is quicker than those tiles. The
# processor's BLAS may be R's own, which never is.
most_fused_work <- function() {
  the$most_fused_work %||% if (current_device() == "cpu") Inf else 2^31
}

is_fused <- function(network, rows) {
  work <- max(mlp_layer_lengths(network)) * min(rows, 8192)
  is.null(network$front) && work <= most_fused_work()
}

fused_network <- function(network, settings) {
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

run_fused_epochs <- function(network, settings, data, split) {
  numbers <- function(part, weights) {
    y <- if (is.factor(part$y)) as.integer(part$y) else part$y
    list(x = part$x, y = y, weights = weights)
  }
  batches <- count_batches(length(split$members), settings$batch_size)
  learner <- function(held) {
    list(
      train = function(epoch, rates) {
        .Call(ffi_mlp_epoch, list(
          held = held, epochs_done = network$epochs + epoch - 1,
          steps_done = network$steps + (epoch - 1) * batches, rates = rates
        ))
      },
      validate = if (length(split$held_out)) function() .Call(ffi_mlp_validate, list(held = held)),
      remember = function() .Call(ffi_mlp_remember, list(held = held))
    )
  }
  .Call(ffi_mlp_train, list(
    network = fused_network(network, settings), data = numbers(data, split$weights),
    more = if (!is.null(split$more)) numbers(split$more, split$more_weights),
    members = split$members, held_out = split$held_out, batch_size = settings$batch_size,
    key = network$key, momentum = settings$momentum, weight_decay = settings$weight_decay,
    optimizer = match(settings$optimizer, mlp_optimizers) - 1,
    f = function(held) train_epochs(learner(held), settings, batches)
  ))
}

fused_outputs <- function(network, settings, x) {
  engine <- fused_network(network, settings)
  predict_unchecked(x, function(x, unchecked) {
    outputs <- .Call(ffi_mlp_predict, list(network = engine, x = x))
    if (!is.null(outputs)) unscale_outputs(outputs, network)
  })
}
