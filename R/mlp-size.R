# How gpu_mlp() chooses its hidden layers: by the short fits with which it chooses its weight decay.

first_size_tried <- 32L

with_hidden <- function(settings, hidden) {
  settings$hidden <- as.integer(hidden)
  for (name in c("activation", "dropout")) {
    settings[[name]] <- rep(settings[[name]][1], length(hidden))
  }
  settings
}

# A data frame of the `layers` and `units` that were tried, and the `loss` of each. The units of one
# layer are a factor of 4 apart, and go out until the least loss is passed. Then two layers do the
# same from there.
try_sizes <- function(given, data, split) {
  rows <- length(split$members)
  if (rows < 10) abort("`hidden = \"auto\"` needs at least 10 rows to train on.")
  limits <- input_scaling(data, given$standardize)$limits
  folds <- held_out_folds(rows_within(split$members, data$x, limits), data$y)
  report <- progress_bar("Choosing the size")
  tried <- 0
  losses_of <- function(units, layers) {
    settings <- lapply(units, function(size) {
      default_mlp_settings(with_hidden(given, rep(size, layers)), rows, data$inputs)
    })
    networks <- lapply(settings, new_mlp_network, data, NULL)
    on.exit(report(min((tried <<- tried + length(units)) / 8, 0.9)))
    held_out_losses(networks, lapply(settings, trial_settings), data, split, folds)
  }
  climb <- function(first, layers, most) {
    units <- losses <- numeric()
    repeat {
      best <- if (length(units)) units[least_loss(losses, units)] else min(first, most)
      wanted <- setdiff(best * c(1, 4, 1 / 4), units)
      wanted <- wanted[wanted >= 2 & wanted <= most]
      if (length(wanted) == 0) break
      units <- c(units, wanted)
      losses <- c(losses, losses_of(wanted, layers))
    }
    data.frame(layers = layers, units = sort(units), loss = losses[order(units)])
  }
  one <- climb(first_size_tried, 1, 2048)
  rbind(one, climb(best_size(one), 2, 512))
}

# The place of the smallest network whose loss is within 1% of the least.
least_loss <- function(losses, sizes) {
  near <- which(losses <= 1.01 * min(losses))
  near[which.min(sizes[near])]
}

best_size <- function(trials) {
  best <- trials[least_loss(trials$loss, seq_len(nrow(trials))), ]
  rep(best$units, best$layers)
}
