# What the methods of the Boltzmann machines share. Each takes a list of layers, from the data up.

# The layers of a deep model, which fit on one another.
check_stack <- function(object) {
  check_model(object, c("layers", "history", "settings", "nobs"))
  layers <- lapply(object$layers, check_layer)
  sizes <- vapply(layers, function(layer) dim(layer$weights), c(0, 0))
  if (length(layers) == 0 || any(sizes[1, -1] != sizes[2, -length(layers)])) {
    abort_damaged("object", "its layers do not fit on one another")
  }
  layers
}

predict_stack <- function(layers, newdata, type, precision) {
  on_device <- lapply(layers, layer_on_device, precision)
  predict_states(layers, newdata, precision, function(states) {
    for (layer in on_device) states <- hidden_means(layer, states)
    if (type == "hidden") {
      return(as.matrix(t(states)))
    }
    for (layer in rev(on_device)) states <- visible_means(layer, states)
    as_rows(states, layers[[1]])
  })
}

# Applies `f` to the complete rows of `newdata` as states of the first of `layers`.
predict_states <- function(layers, newdata, precision, f) {
  require_newdata(newdata)
  first <- layers[[1]]
  weights <- first$weights
  newdata <- match_columns(newdata, rownames(weights), nrow(weights), units = first$units)
  width <- sum(vapply(layers, function(layer) max(dim(layer$weights)), 0))
  predict_complete(newdata, function(x) {
    by_row_blocks(x, width, function(block) f(as_states(block, first, precision)))
  })
}

# The top layer is sampled as a Boltzmann machine, and each one below given the one above.
sample_stack <- function(layers, nsim, steps, type, precision) {
  downward <- lapply(rev(layers), layer_on_device, precision)
  means <- run_chains(downward[[1]], check_count(nsim), check_count(steps))
  for (layer in downward[-1]) means <- visible_means(layer, draw_binary(means, precision))
  as_rows(if (type == "mean") means else draw_visible(rev(downward)[[1]], means), layers[[1]])
}

describe_layers <- function(title, layers, object) {
  units <- c(nrow(layers[[1]]$weights), vapply(layers, function(layer) ncol(layer$weights), 0))
  settings <- object$settings
  cat(
    title, ": ", units[1], " ", layers[[1]]$visible, " visible units, ",
    paste(units[-1], collapse = " + "), " hidden\n",
    "Trained on ", count_of(object$nobs, "row"), " for ", count_of(settings$epochs, "epoch"),
    " of ", if (settings$persistent) "persistent ", "contrastive divergence, with ",
    count_of(settings$steps, "Gibbs step"), "\n",
    sep = ""
  )
}

summarise_layers <- function(object, layers) {
  summarise_features(object, do.call(rbind, lapply(layers, function(layer) {
    data.frame(
      inputs = nrow(layer$weights), units = ncol(layer$weights),
      weight_rms = sqrt(mean(layer$weights^2)), largest_weight = max(abs(range(layer$weights))),
      mean_bias = mean(layer$hidden_bias)
    )
  })))
}

plot_layers <- function(object, layers, which, count, shape, ...) {
  count <- check_count(count, max = 1e4)
  filters <- t(layers[[1]]$weights)
  plot_panels(which, list(
    filters = function() {
      strongest <- utils::head(order(rowSums(filters^2), decreasing = TRUE), count)
      plot_tiles(filters[strongest, , drop = FALSE], shape, "Filters", ...)
    },
    samples = function() {
      plot_tiles(simulate(object, count, type = "mean"), shape, "Samples", ...)
    },
    history = function() plot_history(object$history$error, "Epoch", "Mean squared error", ...)
  ))
  invisible(object)
}
