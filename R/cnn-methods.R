#' Use a fitted convolutional network
#'
#' Predictions, weights and plots for a fit of [gpu_cnn()].
#'
#' @param object,x A `gpu_cnn` fit.
#' @param newdata Images of the fit's size, in any form that [gpu_cnn()] takes, or one image. The
#'   default, `NULL`, means the images of the fit.
#' @param type For `predict()`, `"class"` or `"prob"` for a classifier, and `"response"` for
#'   regression, which for a classifier means `"prob"`. For `plot()`, `"filters"` draws the weights
#'   of a convolution, blue below zero and red above, with a filter's input channels side by side;
#'   `"maps"` draws what each of its filters makes of `image`, before pooling; and `"loss"` draws
#'   the learning curves. The default is `"maps"` if there is an `image`, and else `"filters"`.
#' @param image One image of the fit's size.
#' @param layer A whole number: the convolution to draw.
#' @param ... For `plot()`, graphical parameters. Otherwise not used.
#' @return As for [predict.gpu_mlp()]; an image with a missing pixel gives `NA`. `coef()` gives a
#'   list with a matrix for each layer, for standardised images. A matrix has a column for each
#'   filter or unit, with its bias in the first row. The rest of a column runs over the input's
#'   channels, then its rows, then its columns.
#' @seealso [gpu_cnn()], [cudastat-models]
#' @examples
#' set.seed(1)
#' images <- array(rnorm(10 * 10 * 100), c(10, 10, 100))
#' roughness <- apply(images, 3, function(image) mean(abs(diff(image))))
#' fit <- gpu_cnn(images, roughness, filters = 4, hidden = 0, epochs = 10)
#' predict(fit, images[, , 1:2])
#' plot(fit)
#' plot(fit, image = images[, , 1])
#' @export
predict.gpu_cnn <- function(object, newdata = NULL, type = c("class", "prob", "response"), ...) {
  check_dots_empty(...)
  network <- check_cnn(object)$network
  outputs_of <- function(x) {
    stack <- image_stack(x, "newdata", object$image)
    outputs <- predict_complete(image_numbers(stack), function(numbers) {
      cases <- network_cases(network, object$settings, list(x = numbers, images = stack$images))
      recorded_outputs(network, object$settings, cases)
    })
    name_rows(outputs, stack$names)
  }
  type <- if (!missing(type)) check_choice(type)
  predict_network(object, newdata, type, outputs_of, reads = TRUE)
}

check_cnn <- function(object, arg = deparse(substitute(object))) {
  check_model(object, c("network", "settings", "image", "y"), arg)
  network <- object$network
  is_as_set <- function() {
    identical(network$front, convolution_front(check_cnn_layers(object$settings), object$image))
  }
  sound <- is_sound_fit(object) && identical(network$image, object$image) &&
    length(network$x_center) == object$image[1] && tryCatch(is_as_set(), error = function(e) FALSE)
  if (!sound) abort_damaged(arg, "the parts of its network do not agree")
  object
}

#' @rdname predict.gpu_cnn
#' @export
coef.gpu_cnn <- function(object, ...) {
  check_method_dots("coef", ...)
  network <- check_cnn(object)$network
  convolutions <- seq_along(network$front)
  dense <- seq_len(network$depth)
  layers <- lapply(c(network$depth + convolutions, dense), unstandardize_layer, network)
  hidden <- sprintf("hidden%d", seq_len(network$depth - 1))
  names(layers) <- c(paste0("convolution", convolutions), hidden, "output")
  colnames(layers$output) <- colnames(object$fitted.values)
  layers
}

#' @rdname predict.gpu_cnn
#' @export
fitted.gpu_cnn <- function(object, ...) {
  check_dots_empty(...)
  predict(object, type = "response")
}

#' @rdname predict.gpu_cnn
#' @export
residuals.gpu_cnn <- function(object, ...) {
  check_method_dots("residuals", ...)
  network_residuals(check_cnn(object))
}

facts_of.gpu_cnn <- function(object, digits = 4) {
  layered_network_facts(check_cnn(object), describe_cnn(object, digits))
}

describe_cnn <- function(fit, digits) {
  network <- fit$network
  convolutions <- vapply(network$front, function(layer) {
    pooling <- sprintf(", %s pooling of %d x %d", layer$pool_type, layer$pool[1], layer$pool[2])
    paste0(
      "  ", count_of(layer$units, "filter"), " of ", layer$size[1], " x ", layer$size[2],
      if (layer$stride > 1) paste(", stride", layer$stride), ", ", layer$activation,
      if (any(layer$pool > 1)) pooling
    )
  }, "")
  c(
    paste0(
      "Convolutional network for ", if (is.factor(fit$y)) "classification" else "regression",
      " of images of ", describe_image(fit$image), ": ",
      format(nrow(network$parameters), big.mark = ","), " weights"
    ),
    convolutions,
    paste("  dense:", paste(c(mlp_fan_in(network)[1], network$units), collapse = "-")),
    describe_training(fit, digits)
  )
}

#' @rdname predict.gpu_cnn
#' @export
plot.gpu_cnn <- function(x, type = c("filters", "maps", "loss"), image = NULL, layer = 1, ...) {
  network <- check_cnn(x)$network
  type <- if (missing(type) && !is.null(image)) "maps" else check_choice(type)
  if (is.null(image) == (type == "maps")) abort("Give `image` for \"maps\", and only then.")
  if (type == "loss" && !missing(layer)) abort("`layer` has no meaning for `type = \"loss\"`.")
  layer <- check_count(layer, max = length(network$front))
  # Tiles run along their rows.
  draw <- function(values, dim, turn, title) {
    shape <- c(dim[turn[2]], prod(dim[-c(1, turn[2])]))
    tiles <- matrix(aperm(array(values, dim), c(1, turn[-2], turn[2])), dim[1])
    plot_tiles(tiles, shape, paste(title, "of convolution", layer), ...)
  }
  about <- network$front[[layer]]
  switch(type,
    loss = plot_learning_curves(x, ...),
    filters = {
      filters <- mlp_layer(network, network$depth + layer)[, seq_len(about$inputs)]
      draw(filters, c(about$units, about$from[1], about$size), c(4, 3, 2), "Filters")
    },
    maps = draw(feature_maps(x, image, layer), c(about$units, about$pixels), 3:2, "Feature maps")
  )
  invisible(x)
}

feature_maps <- function(fit, image, layer) {
  network <- fit$network
  stack <- image_stack(list(check_image(image)), "image", fit$image)
  precision <- array_precision(fit$settings)
  weights <- network_weights(network, fit$settings)
  x <- image_columns(stack$images, 1L, network, precision)
  x <- front_values(network, weights, x, layer - 1, numeric(layer), precision)
  own <- weights[2 * (network$depth + layer) - 1:0]
  as.vector(convolution_layer(x, own[[1]], own[[2]], network$front[[layer]], pools = FALSE))
}
