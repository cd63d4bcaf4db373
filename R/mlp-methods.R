#' Use a fitted multilayer perceptron
#'
#' Predictions, weights, summaries and plots for a fit of [gpu_mlp()].
#'
#' @param object,x A `gpu_mlp` fit.
#' @param newdata Inputs in any form that [gpu_mlp()] takes, or a data frame for a formula. Named
#'   columns are matched by name. The default, `NULL`, means the data of the fit.
#' @param type For `predict()`, `"class"` or `"prob"` for a classifier, and `"response"` for
#'   regression, which for a classifier means `"prob"`. For `plot()`, `"loss"` draws the learning
#'   curves and `"weights"` draws each unit of the first layer as an image of its weights from the
#'   standardised inputs, blue below zero and red above.
#' @param dim Two whole numbers: the height and width of an image. The default is as near to a
#'   square as the number of inputs allows.
#' @param byrow `TRUE` if the inputs run along the rows of an image, as in most image files, and
#'   `FALSE` if down its columns, as in an R matrix.
#' @param units Whole numbers: the units to draw. The default is the first 64.
#' @param ... For `plot()`, graphical parameters. Otherwise not used.
#' @return `predict()` gives a factor, a matrix of probabilities with a column for each class, or
#'   responses: a vector for one and a matrix for several. An incomplete row gives `NA`. `fitted()`
#'   gives probabilities or responses, and `residuals()` the data minus those. `coef()` gives a
#'   matrix for each layer, on the scale of the data, in a list such as `start` takes. `summary()`
#'   gives a list whose `training` and `validation` each hold `rows`, and either the `confusion`
#'   table and `accuracy`, or the `rmse`; the last two use the case weights.
#' @seealso [gpu_mlp()], [cudastat-models]
#' @examples
#' fit <- gpu_mlp(Species ~ ., iris, hidden = 4, epochs = 50)
#' predict(fit, iris[c(1, 51, 101), ])
#' summary(fit)$training$accuracy
#' coef(fit)$hidden1
#' plot(fit)
#' @aliases summary.gpu_mlp
#' @export
predict.gpu_mlp <- function(object, newdata = NULL, type = c("class", "prob", "response"), ...) {
  check_dots_empty(...)
  check_mlp(object)
  use_cpu_if_small(newdata, NROW(newdata) * as.double(utils::object.size(object$network)) <= 1e8)
  predict_network(object, newdata, if (!missing(type)) check_choice(type), function(x) {
    mlp_outputs(object$network, object$settings, x)
  })
}

mlp_outputs <- function(network, settings, x) {
  if (is_fused(network, min(nrow(x), 4096))) {
    return(fused_outputs(network, settings, x))
  }
  outputs_of <- function(x) {
    recorded_outputs(network, settings, network_cases(network, settings, list(x = x)))
  }
  if (is.null(network$front)) {
    return(predict_complete(x, outputs_of))
  }
  outputs <- outputs_of(x)
  outputs[as.vector(rowSums(is.infinite(x)) > 0), ] <- NA
  outputs
}

#' @rdname predict.gpu_mlp
#' @export
coef.gpu_mlp <- function(object, ...) {
  check_method_dots("coef", ...)
  network <- check_mlp(object)$network
  depth <- network$depth
  gate <- length(network$units) - depth
  names <- c(
    sprintf("hidden%d", seq_len(depth - 1)), "output",
    if (gate > 0) c(sprintf("gate_hidden%d", seq_len(gate - 1)), "gate_output")
  )
  layers <- setNames(lapply(seq_along(names), unstandardize_layer, network), names)
  for (i in mlp_input_layers(network)) {
    rownames(layers[[i]]) <- c("(Intercept)", object$input_names %||% seq_len(object$inputs))
  }
  colnames(layers$output) <- colnames(object$fitted.values)
  if (!is.null(network$front)) {
    select <- select_reach * mlp_layer(network, length(names) + 1)
    slope <- (1 + select[, 1]) / network$x_scale
    layers$select <- rbind(b = select[, 2] - slope * network$x_center, a = slope)
    colnames(layers$select) <- object$input_names
  }
  layers
}

#' @rdname predict.gpu_mlp
#' @export
fitted.gpu_mlp <- function(object, ...) {
  check_dots_empty(...)
  predict(object, type = "response")
}

#' @rdname predict.gpu_mlp
#' @export
residuals.gpu_mlp <- function(object, ...) {
  check_method_dots("residuals", ...)
  network_residuals(check_mlp(object))
}

facts_of.gpu_mlp <- function(object, digits = 4) {
  layered_network_facts(check_mlp(object), describe_mlp(object, digits))
}

describe_mlp <- function(fit, digits) {
  s <- fit$settings
  main <- seq_len(fit$network$depth)
  shape <- function(units) paste(c(fit$inputs, units), collapse = "-")
  c(
    paste0(
      "Multilayer perceptron for ", if (is.factor(fit$y)) "classification" else "regression", ": ",
      toString(c(shape(fit$network$units[main]), unique(s$activation))), ", ",
      format(nrow(fit$network$parameters), big.mark = ","), " weights"
    ),
    if (!isFALSE(s$gate)) paste("Gate:", shape(fit$network$units[-main])),
    if (!is.null(fit$network$front)) "Selective input units take missing values",
    describe_training(fit, digits)
  )
}

describe_training <- function(fit, digits) {
  s <- fit$settings
  kept <- fit$history[match(fit$best_epoch, fit$history$epoch), ]
  c(
    sprintf(
      "Trained by %s for %d epoch%s, in batches of %d, in %s precision",
      c(adam = "Adam", sgd = "SGD", rprop = "RPROP")[[s$optimizer]], max(fit$history$epoch),
      if (max(fit$history$epoch) == 1) "" else "s", s$batch_size, s$precision
    ),
    if (is.na(kept$validation_loss)) {
      sprintf("Loss: %.*g", digits, kept$loss)
    } else {
      sprintf(
        "Loss at the best epoch, %d: %.*g in training and %.*g in validation", kept$epoch,
        digits, kept$loss, digits, kept$validation_loss
      )
    }
  )
}

#' @rdname predict.gpu_mlp
#' @export
plot.gpu_mlp <- function(x, type = c("loss", "weights"), dim = NULL, byrow = TRUE, units = NULL,
                         ...) {
  check_mlp(x)
  switch(check_choice(type),
    loss = plot_learning_curves(x, ...),
    weights = plot_first_layer(x, dim, check_flag(byrow), units, ...)
  )
  invisible(x)
}

plot_learning_curves <- function(fit, ..., xlab = "Epoch", ylab = "Loss", lty = 1,
                                 col = c("black", "#D55E00")) {
  history <- fit$history
  validated <- !anyNA(history$validation_loss)
  graphics::matplot(
    history$epoch, cbind(history$loss, if (validated) history$validation_loss),
    type = if (nrow(history) > 1) "l" else "p", xlab = xlab, ylab = ylab, lty = lty, col = col, ...
  )
  if (validated) {
    graphics::abline(v = fit$best_epoch, lty = 3)
    graphics::legend("topright", c("Training", "Validation"), col = col, lty = lty, bty = "n")
  }
}

plot_first_layer <- function(fit, dim, byrow, units, ...,
                             col = grDevices::hcl.colors(63, "Blue-Red 3")) {
  inputs <- fit$inputs
  if (is.null(dim)) {
    height <- max(which(inputs %% seq_len(sqrt(inputs)) == 0))
    dim <- c(height, inputs / height)
  }
  check_tile_shape(dim, inputs, "dim")
  layer <- mlp_layer(fit$network, 1)
  units <- units %||% seq_len(min(nrow(layer), 64))
  if (!is.numeric(units) || length(units) == 0) refuse(units, "units", "whole numbers")
  units <- vapply(units, check_count, 0L, max = nrow(layer), arg = "units")

  across <- min(length(units), ceiling(sqrt(length(units) * dim[1] / dim[2])))
  row_by_row <- c(t(matrix(seq_len(inputs), dim[1], byrow = byrow)))
  picture <- tile_picture(layer[units, row_by_row, drop = FALSE], dim, across)
  graphics::image(
    seq_len(nrow(picture)), seq_len(ncol(picture)), picture,
    zlim = c(-1, 1), col = col, asp = 1, axes = FALSE, xlab = "", ylab = "", ...
  )
}
