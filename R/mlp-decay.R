# How gpu_mlp() chooses its weight decay: by short fits, each scored on rows that it has not seen.

# With many rows for each weight the decay hardly matters. A caller who fixes the epochs has said
# how much work to do, and gets a search only where it is quick and has enough steps to tell.
wants_decay_search <- function(given, settings, network, rows) {
  weights <- as.double(nrow(network$parameters))
  steps <- settings$epochs * count_batches(rows, settings$batch_size)
  is.null(given$weight_decay) && length(settings$hidden) > 0 && rows >= 10 &&
    rows <= 50 * weights && (is.null(given$epochs) || steps >= 100 && rows * weights <= 1e8)
}

# Fifths of the `rows`, each with its share of every class or of every part of the response's range.
# Only as many are kept as hold 2,000 rows.
held_out_folds <- function(rows, y) {
  y <- if (is.factor(y)) as.integer(y[rows]) else y[rows, 1]
  sorted <- rows[order(y, runif(length(rows)))]
  fold <- order(order((seq_along(rows) - 1) %/% 5, runif(length(rows)))) %% 5
  lapply(unname(split(sorted, fold)), sort)[seq_len(min(5, ceiling(1e4 / length(rows))))]
}

# Those of `rows` that have no input beyond `limits`. Held out, such a row would be extrapolated to,
# and its loss alone would decide.
rows_within <- function(rows, x, limits) {
  bounded <- if (!is.null(limits)) which(colSums(is.finite(limits)) > 0)
  if (length(bounded) == 0) {
    return(rows)
  }
  values <- t(as_plain(x[rows, bounded, drop = FALSE]))
  within <- rows[colSums(values < limits[1, bounded] | values > limits[2, bounded]) == 0]
  if (length(within) >= length(rows) / 2) within else rows
}

# Each row's loss, as training counts it.
mlp_row_losses <- function(outputs, y, network) {
  if (is.factor(y)) {
    return(-log(pmax(outputs[cbind(seq_along(y), as.integer(y))], 1e-15)))
  }
  colSums((t(outputs) - (t(y) - network$y_center) / network$y_scale)^2) / 2
}

# Trials take the fused path, so they leave out selective units, and put means in the gaps as those
# do at the start.
trial_data <- function(data) {
  if (!is.null(data$incomplete)) {
    gaps <- which(is.na(data$incomplete))
    data$x <- replace(data$incomplete, gaps, data$survey$mean[(gaps - 1) %/% nrow(data$x) + 1])
    data$incomplete <- NULL
  }
  data$x <- keep_on_device(data$x)
  data
}

# The hiding of known values, which trials also leave out, does part of the work of the decay.
decay_share_with_gaps <- function(data) (1 - 2 * mean(hiding_chances(data)))^2

without_front <- function(network) {
  if (is.null(network$front)) {
    return(network)
  }
  network$front <- NULL
  network$parameters <- network$parameters[seq_len(sum(mlp_layer_lengths(network))), , drop = FALSE]
  network
}

# A trial has a third of the epochs.
trial_settings <- function(settings) {
  epochs <- min(settings$epochs, max(ceiling(settings$epochs / 3), 5))
  rates <- settings$learning_rate
  settings$learning_rate <- rates[round(seq(1, length(rates), length.out = epochs))]
  settings$epochs <- epochs
  settings
}

# The job of training without the rows of a `fold`.
fold_job <- function(fold, network, settings, split) {
  members <- setdiff(split$members, fold)
  network <- without_front(network)
  network$steps <- 0
  # The prior stays the same when there are fewer rows.
  settings$weight_decay <- settings$weight_decay * 5 / 4
  settings$batch_size <- min(settings$batch_size, length(members))
  split <- list(members = members, held_out = integer(), weights = split$weights)
  list(network = network, settings = settings, split = split)
}

# The predictions of each job. Small ones train side by side if there is ample room.
trial_predictions <- function(jobs, data) {
  is_together <- vapply(jobs, leaves_device_idle, NA)
  bytes <- sum(vapply(jobs[is_together], fused_job_bytes, 0, data))
  if (sum(is_together) < 2 || !has_room_for(2 * bytes)) is_together[] <- FALSE
  predictions <- vector("list", length(jobs))
  if (any(is_together)) {
    predictions[is_together] <- fused_predictions_together(jobs[is_together], data)
  }
  predictions[!is_together] <- lapply(jobs[!is_together], function(job) {
    run_network_epochs(job$network, job$settings, data, job$split)$predictions
  })
  predictions
}

# The loss on the `folds` of each of up to three `networks`, which have a list of `settings`.
held_out_losses <- function(networks, settings, data, split, folds) {
  jobs <- Map(function(...) lapply(folds, fold_job, ..., split), networks, settings)
  predictions <- matrix(trial_predictions(unlist(jobs, recursive = FALSE), data), length(folds))
  vapply(seq_along(networks), function(i) {
    losses <- Map(predictions[, i], folds, f = function(outputs, fold) {
      mlp_row_losses(take_rows(outputs, fold), take_rows(data$y, fold), networks[[i]])
    })
    loss <- weighted.mean(unlist(losses), split$weights[unlist(folds)])
    if (is.finite(loss)) loss else Inf
  }, 0)
}

# A data frame of each `weight_decay` that was tried, and its `loss`. They are a factor of 3 apart,
# and go out from the usual one until the least loss is clearly passed, on either side.
try_decays <- function(network, settings, data, split) {
  folds <- held_out_folds(rows_within(split$members, data$x, network$x_limits), data$y)
  settings <- trial_settings(settings)
  usual <- settings$weight_decay
  rungs <- losses <- numeric()
  report <- progress_bar("Choosing the weight decay")
  # Few rows give noisy losses, and cost little, so there it looks further.
  reach <- if (length(folds) > 1) 2 else 1
  repeat {
    best <- if (length(rungs)) rungs[which.min(losses)] else 0
    wanted <- best + c(0, rbind(seq_len(reach), -seq_len(reach)))
    wanted <- setdiff(wanted[wanted >= -5 & usual * 3^(wanted - 1) <= 1], rungs)
    if (length(wanted) == 0) break
    settings$weight_decay <- usual * 3^wanted[1]
    rungs <- c(rungs, wanted[1])
    losses <- c(losses, held_out_losses(list(network), list(settings), data, split, folds))
    report(length(rungs) / (length(rungs) + length(wanted)))
  }
  data.frame(weight_decay = usual * 3^sort(rungs), loss = losses[order(rungs)])
}

# The lowest point of the parabola through the best trial and its neighbours.
best_decay <- function(trials) {
  best <- which.min(trials$loss)
  around <- c(Inf, trials$loss, Inf)[best + 0:2]
  shift <- (around[1] - around[3]) / (2 * (around[1] - 2 * around[2] + around[3]))
  trials$weight_decay[best] * 3^(if (is.finite(shift)) shift else 0)
}
