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

# A `job` is a list of a `network`, its `settings` and its `split` of the data. This gives the
# `parameters` and `predictions` once `f(held)` has trained it, and what that gave as `run`.
with_fused_trainer <- function(job, data, f) {
  numbers <- function(part, weights) {
    y <- if (is.factor(part$y)) as.integer(part$y) else part$y
    list(x = part$x, y = y, weights = weights)
  }
  split <- job$split
  settings <- job$settings
  .Call(ffi_mlp_train, list(
    network = fused_network(job$network, settings), data = numbers(data, split$weights),
    more = if (!is.null(split$more)) numbers(split$more, split$more_weights),
    members = split$members, held_out = split$held_out, batch_size = settings$batch_size,
    key = job$network$key, momentum = settings$momentum, weight_decay = settings$weight_decay,
    optimizer = match(settings$optimizer, mlp_optimizers) - 1, f = f
  ))
}

fused_epoch <- function(job, held, epoch) {
  batches <- count_batches(length(job$split$members), job$settings$batch_size)
  list(
    held = held, epochs_done = job$network$epochs + epoch - 1,
    steps_done = job$network$steps + (epoch - 1) * batches,
    rates = epoch_rates(job$settings, epoch, batches)
  )
}

run_fused_epochs <- function(job, data) {
  with_fused_trainer(job, data, function(held) {
    validate <- function() .Call(ffi_mlp_validate, list(held = held))
    train_epochs(settings = job$settings, list(
      train = function(epoch) {
        .Call(ffi_mlp_epochs, list(epochs = list(fused_epoch(job, held, epoch))))
      },
      validate = if (length(job$split$held_out)) validate,
      remember = function() .Call(ffi_mlp_remember, list(held = held))
    ))
  })
}

# Can the job train beside others, and is its step too small to keep the device busy by itself?
leaves_device_idle <- function(job) {
  work <- sum(mlp_layer_lengths(job$network)) * job$settings$batch_size
  is_fused(job$network, job$settings$batch_size) &&
    work <= if (current_device() == "cpu") 2^21 else 2^28
}

# About the most that a job takes on the device.
fused_job_bytes <- function(job, data) {
  values <- 2 * min(nrow(data$x), 16384) * sum(job$network$units + 32)
  8 * (nrow(data$x) * (ncol(data$x) + 32) + values + 4 * nrow(job$network$parameters))
}

# The predictions of up to 16 `jobs`, which have as many epochs and hold out no rows. Each trains as
# it would alone, and one that diverges does not stop the others.
fused_predictions_together <- function(jobs, data) {
  held <- predictions <- list()
  train <- function(epoch) {
    epochs <- Map(fused_epoch, jobs, held, epoch)
    min(.Call(ffi_mlp_epochs, list(epochs = epochs)), Inf, na.rm = TRUE)
  }
  # A trainer lasts only during its call, so each is opened inside the one before.
  open_from <- function(i) {
    if (i > length(jobs)) {
      return(train_epochs(list(train = train), jobs[[1]]$settings))
    }
    result <- with_fused_trainer(jobs[[i]], data, function(trainer) {
      held[[i]] <<- trainer
      open_from(i + 1)
    })
    predictions[[i]] <<- result$predictions
  }
  open_from(1)
  predictions
}

fused_outputs <- function(network, settings, x) {
  engine <- fused_network(network, settings)
  predict_unchecked(x, function(x, unchecked) {
    outputs <- .Call(ffi_mlp_predict, list(network = engine, x = x))
    if (!is.null(outputs)) unscale_outputs(outputs, network)
  })
}
