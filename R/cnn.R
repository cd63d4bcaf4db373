#' Convolutional networks
#'
#' Fits a neural network to images. They go through layers of convolution and pooling, and then
#' through dense layers as in [gpu_mlp()]. A factor `y` is classified, and numbers are regressed.
#' Each channel is standardised for you, and the defaults depend on the size of the data.
#'
#' Each convolution is followed by its activation, by pooling and then by dropout. The loss, the
#' optimisers and early stopping are those of [gpu_mlp()]. Images that do not fit on the device are
#' sent there a few batches at a time.
#'
#' @inheritParams gpu_mlp
#' @param x The images, all of one size: a numeric array `[row, column, case]` or
#'   `[row, column, channel, case]`, plain or on the device; or a list of images, each as
#'   `png::readPNG()` gives one.
#' @param y A factor, character or logical vector with a class for each image; or a numeric vector,
#'   matrix or data frame with a row of responses for each.
#' @param filters Whole numbers: the filters of each convolution.
#' @param size,stride,pool Whole numbers: the side of a filter, how far it moves, and the side of
#'   the window that is pooled after it, or 1 for none. Each is one number for all convolutions, or
#'   one for each. A window is never larger than what is left of the image.
#' @param padding `"same"`, `"valid"` or a whole number of zeros on each side, as in [gpu_conv2d()]:
#'   one for all convolutions, or one for each.
#' @param pool_type `"max"` or `"mean"`: one for all convolutions, or one for each.
#' @param hidden Whole numbers: the units of each dense hidden layer, or `0` for none.
#' @param activation `"relu"`, `"tanh"`, `"logistic"` or `"gelu"`: one for all layers but the
#'   output, or one for each, the convolutions first.
#' @param dropout The probability, from 0 to below 1, that a value is left out in training: one for
#'   all layers but the output, or one for each.
#' @param shift A whole number. In training, each image is moved at random by up to so many pixels
#'   each way, and its edge is repeated to fill the gap.
#' @param flip `TRUE` swaps left and right in half of the images in training.
#' @param epochs The number of passes through the data. The default, from 3 to 100, is more for
#'   fewer images, and twice as many with `shift`, `flip` or `dropout`.
#' @param batch_size The most images in a step. The default is from 32 to 128, by their number, and
#'   all of them for RPROP.
#' @param weight_decay A number of at least 0. The default is one over the number of images.
#' @param start A fit of `gpu_cnn()` to go on from, as in [gpu_mlp()].
#' @param validation Data to judge each epoch by: a share of the images, between 0 and 1, to hold
#'   out at random; or a list of `x`, `y` and optionally `weights`. The fit then has the weights of
#'   the best epoch.
#' @param ... Must be empty.
#' @return A list of class `gpu_cnn`, which [saveRDS()] can keep. It has `history`, `best_epoch`,
#'   `settings`, `fitted.values`, `y` and `validation_rows`, as a fit of [gpu_mlp()] has.
#' @seealso [predict.gpu_cnn()] for the methods.
#' @examples
#' # Noisy images, with a bar that lies or stands anywhere.
#' set.seed(1)
#' kind <- factor(sample(c("lying", "standing"), 200, TRUE))
#' images <- sapply(kind, simplify = "array", function(kind) {
#'   image <- matrix(rnorm(144, sd = 0.3), 12)
#'   image[sample(12, 1), sample(7, 1) + 0:5] <- 1
#'   if (kind == "lying") image else t(image)
#' })
#' fit <- gpu_cnn(images, kind, filters = c(8, 8), hidden = 16, epochs = 15, validation = 0.2)
#' summary(fit)
#' predict(fit, images[, , 1:3], type = "prob")
#' @export
gpu_cnn <- function(x, ...) UseMethod("gpu_cnn")

#' @rdname gpu_cnn
#' @method gpu_cnn default
#' @export
gpu_cnn.default <- function(x, y, filters = c(32, 64), size = 3, pool = 2, hidden = 128,
                            stride = 1, padding = "same", pool_type = "max", activation = "relu",
                            dropout = 0, shift = 0, flip = FALSE, epochs = NULL, batch_size = NULL,
                            optimizer = c("adam", "sgd", "rprop"), learning_rate = NULL,
                            validation = NULL, weights = NULL, weight_decay = NULL,
                            schedule = c("one_cycle", "cosine", "constant"), momentum = 0.9,
                            patience = 10, start = NULL, standardize = TRUE, precision = NULL,
                            na.action = na.fail, ...) {
  check_dots_empty(...)
  if (missing(x) || missing(y)) abort("Give the images `x`, and their `y`.")
  settings <- mget(c(cnn_fixed_settings, "shift", "flip", training_setting_names))
  if (!is.null(start)) {
    if (!inherits(start, "gpu_cnn")) refuse(start, "start", "a fit of `gpu_cnn()`")
    settings <- resume_settings(
      settings, names(match.call()), check_cnn(start)$settings, check_cnn_layers, cnn_fixed_settings
    )
  }
  settings <- check_training_settings(check_cnn_layers(settings), x)
  data <- image_network_data(x, y, weights, na.action, like = start)
  split <- split_for_validation(data, validation, na.action, start, image_network_data)
  if (settings$shift >= min(data$image[2:3])) abort("`shift` must be less than an image's sides.")
  front <- convolution_front(settings, data$image)
  settings <- default_cnn_settings(settings, length(split$members), front)
  network <- start$network %||% c(
    new_network(settings, data, channel_scaling(data, settings$standardize), front), data["image"]
  )
  trained <- train_network(network, settings, data, split)
  new_fit("gpu_cnn", c(trained, data[c("image", "y")], describe_image_data(data)), data)
}

cnn_fixed_settings <- c(
  "filters", "size", "pool", "hidden", "stride", "padding", "pool_type", "activation", "standardize"
)

check_cnn_layers <- function(s) {
  s$filters <- check_layer_sizes(s$filters, "filters")
  count <- length(s$filters)
  if (count == 0) abort("`filters` must give at least one convolution. Without, use `gpu_mlp()`.")
  s$hidden <- check_layer_sizes(s$hidden, "hidden")
  for_each <- function(name, check, ...) {
    check_for_layers(s[[name]] %||% NA, count, check, name, ..., each = "convolution")
  }
  for (name in c("size", "pool", "stride")) s[[name]] <- for_each(name, check_count, max = 1000)
  s$padding <- if (is.character(s$padding)) {
    for_each("padding", check_choice, c("same", "valid"))
  } else {
    for_each("padding", check_count, min = 0, max = 1000)
  }
  s$pool_type <- for_each("pool_type", check_choice, c("max", "mean"))
  s$activation <- check_activations(s$activation, count + length(s$hidden))
  s$shift <- check_count(s$shift, min = 0, arg = "shift")
  s$flip <- check_flag(s$flip, "flip")
  s$standardize <- check_flag(s$standardize, "standardize")
  s
}

# The `front` of the network, for images whose dimensions are `from`: channels, rows and columns.
convolution_front <- function(settings, from) {
  lapply(seq_along(settings$filters), function(k) {
    layer <- lapply(settings[c("stride", "padding", "pool_type", "activation")], `[[`, k)
    size <- rep(settings$size[k], 2)
    pixels <- tryCatch(
      padded_window(c(from, 1), size, rep(layer$stride, 2), layer$padding)$count,
      cudastat_error = function(e) abort("Convolution ", k, ": ", conditionMessage(e))
    )
    pool <- pmin(settings$pool[k], pixels)
    to <- c(settings$filters[k], pixels %/% pool)
    layer <- c(layer, list(
      kind = "convolution", units = to[1], inputs = from[1] * prod(size), outputs = prod(to),
      from = from, size = size, pixels = pixels, pool = pool
    ))
    from <<- to
    layer
  })
}

default_cnn_settings <- function(s, images, front) {
  usual_batch <- if (s$optimizer == "rprop") images else 2^held_to(round(log2(images / 200)), 5, 7)
  s$batch_size <- as.integer(min(s$batch_size %||% usual_batch, images))
  is_noisy <- s$shift > 0 || s$flip || any(s$dropout > 0)
  usual_epochs <- held_to(ceiling(1400 / count_batches(images, s$batch_size)), 3, 100)
  s$epochs <- s$epochs %||% as.integer(usual_epochs * (1 + is_noisy))
  # Adam moves each weight about as far, so a unit with more inputs moves further.
  inputs <- vapply(front, function(layer) layer$inputs, 0)
  widest <- max(inputs[-1], front[[length(front)]]$outputs, s$hidden)
  s$learning_rate <- s$learning_rate %||% switch(s$optimizer,
    adam = held_to(0.25 / sqrt(widest), 5e-4, 5e-3),
    sgd = 0.01,
    rprop = 0.001
  )
  s$weight_decay <- s$weight_decay %||% (1 / images)
  s
}
