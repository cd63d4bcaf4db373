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

predict_stack <- function(object, layers, newdata, type) {
  on_device <- lapply(layers, layer_on_device, object$settings$precision)
  predict_states(object, layers, newdata, function(states) {
    for (layer in on_device) states <- hidden_means(layer, states)
    if (type == "hidden") {
      return(as.matrix(t(states)))
    }
    for (layer in rev(on_device)) states <- visible_means(layer, states)
    as_rows(states, layers[[1]])
  })
}

visible_inputs <- function(object, newdata, first) {
  require_newdata(newdata)
  model_inputs(object, newdata, rownames(first$weights), nrow(first$weights))
}

# Applies `f` to the complete rows of `newdata` as states of the first of `layers`.
predict_states <- function(object, layers, newdata, f) {
  first <- layers[[1]]
  width <- sum(vapply(layers, function(layer) max(dim(layer$weights)), 0))
  predict_complete(visible_inputs(object, newdata, first), function(x) {
    by_row_blocks(x, width, function(block) f(as_states(block, first, object$settings$precision)))
  })
}

# The top layer is sampled as a Boltzmann machine, and each one below given the one above.
sample_stack <- function(layers, nsim, steps, type, precision) {
  downward <- lapply(rev(layers), layer_on_device, precision)
  means <- run_chains(downward[[1]], check_count(nsim), check_count(steps))
  for (layer in downward[-1]) means <- visible_means(layer, draw_binary(means, precision))
  as_rows(if (type == "mean") means else draw_visible(rev(downward)[[1]], means), layers[[1]])
}

stack_facts <- function(object, layers, title, digits) {
  table <- layer_table(lapply(layers, function(layer) rbind(layer$hidden_bias, layer$weights)))
  settings <- object$settings
  # A network that is trained a layer at a time has an error for each.
  history <- object$history
  errors <- history$error[!duplicated(history$layer %||% numeric(nrow(history)), fromLast = TRUE)]
  model_facts(
    heading = c(
      paste0(
        title, ": ", table$inputs[1], " ", layers[[1]]$visible, " visible units, ",
        paste(table$units, collapse = " + "), " hidden"
      ),
      paste0(
        "Trained on ", count_of(object$nobs, "row"), " for ", count_of(settings$epochs, "epoch"),
        " of ", if (settings$persistent) "persistent ", "contrastive divergence, with ",
        count_of(settings$steps, "Gibbs step")
      ),
      paste0(
        "Mean squared reconstruction error", if (!is.null(history$layer)) " by layer", ": ",
        toString(signif(errors, digits))
      )
    ),
    nobs = object$nobs, summary = list(table = table), shown = list(layers = table),
    tidy = function() cbind(layer = seq_along(layers), table),
    glance = list(epochs = settings$epochs, error = errors[1]), keeps_rows = FALSE,
    augment = function(newdata) list(.hidden = predict(object, newdata))
  )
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
