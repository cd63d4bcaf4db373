#' Restricted Boltzmann machines
#'
#' Learns binary hidden features of unlabelled data, by contrastive divergence on minibatches.
#'
#' The energy of visible units `v` and hidden units `h` is
#' `-sum(visible_bias * v) - sum(hidden_bias * h) - v %*% weights %*% h`. Gaussian visible units add
#' `sum(v^2) / 2`, and are the standardised data, `(x - center) / scale`. The learning rate falls
#' linearly to zero. [set.seed()] fixes the result.
#'
#' @param x A numeric matrix, vector or data frame, or a `gpu_array`, with a row for each
#'   observation. Binary units take values from 0 to 1.
#' @param formula,data,subset A one-sided formula, the data frame that has its variables, and the
#'   rows to use: see [cudastat-models].
#' @param ... With a formula, the other arguments.
#' @param hidden The number of hidden units.
#' @param visible `"binary"` or `"gaussian"`.
#' @param epochs A whole number: the passes through the data. The default, from 10 to 500, is more
#'   for fewer rows.
#' @param batch_size A whole number: the rows of each update, and the number of persistent chains.
#' @param learning_rate A positive number: the rate at the start. The default is smaller for more
#'   hidden units, for Gaussian visible ones, and for persistent chains.
#' @param momentum A number from 0 to below 1.
#' @param weight_decay A number of at least 0: the penalty on half the sum of the squared weights.
#' @param steps A whole number: the steps of Gibbs sampling for each update.
#' @param persistent `FALSE` starts the chains at the data for each update. `TRUE` keeps them going,
#'   which can give better samples, but needs a smaller rate and many more epochs.
#' @param precision `"single"` or `"double"`. The default is that of a `gpu_array` `x`, else single.
#' @param na.action A function: [na.fail()] or [na.omit()], for incomplete rows.
#' @return A list of class `gpu_rbm`: `weights`, with a row for each column of `x`; `visible_bias`
#'   and `hidden_bias`; `center` and `scale`, for Gaussian units; `history`, a data frame of each
#'   epoch's mean squared `error` in reconstructing up to 2,048 rows; and the `settings`.
#' @seealso [predict.gpu_rbm()] for the methods, [gpu_log_partition()], [gpu_dbn()], [gpu_dbm()]
#' @examples
#' set.seed(1)
#' bars <- t(replicate(500, rep(rbinom(4, 1, 0.5), each = 4)))
#' fit <- gpu_rbm(bars, hidden = 6, epochs = 30)
#' round(predict(fit, bars[1:2, ]), 2)
#' logLik(fit)
#' plot(fit, c("filters", "history"))
#' @export
gpu_rbm <- function(x, ...) UseMethod("gpu_rbm", dispatch_object(x, ...))

#' @rdname gpu_rbm
#' @method gpu_rbm default
#' @export
gpu_rbm.default <- function(x, hidden, visible = c("binary", "gaussian"), epochs = NULL,
                            batch_size = 64, learning_rate = NULL, momentum = 0.9,
                            weight_decay = 1e-4, steps = 1, persistent = FALSE, precision = NULL,
                            na.action = na.fail, ...) {
  check_dots_empty(...)
  hidden <- check_count(hidden, max = 1e6)
  visible <- check_choice(visible)
  settings <- check_training(
    epochs, batch_size, learning_rate, momentum, weight_decay, steps, persistent
  )
  settings$precision <- check_precision(precision, x, default = "single")
  data <- boltzmann_data(x, visible, na.action)
  settings$epochs <- settings$epochs %||% default_epochs(nrow(data$x), settings$batch_size)
  read <- state_reader(data, settings$precision)
  trained <- train_layer(read, nrow(data$x), hidden, visible, settings)
  layer <- first_layer(trained$layer, data)
  new_fit("gpu_rbm", data = data, c(layer, list(
    settings = settings, nobs = nrow(data$x), log_weight = sum(data_log_weights(layer, data$x))
  )))
}

#' @rdname gpu_rbm
#' @method gpu_rbm formula
#' @export
gpu_rbm.formula <- function(formula, data = NULL, ..., subset = NULL) {
  model <- read_formula(formula, data, response = FALSE)
  with_formula(gpu_rbm.default(x = model$x, ...), model)
}

check_rbm <- function(object) {
  check_layer(check_model(object, c(layer_parameters, "visible", "settings", "history", "nobs")))
}

#' Use a Boltzmann machine or a deep belief network
#'
#' `predict()` gives the probabilities that hidden units are on, or the data as the model rebuilds
#' them from those. `simulate()` draws new rows by Gibbs sampling. `coef()` gives weights as
#' [gpu_mlp()] takes them. `plot()` shows the strongest filters of the first layer, samples, or the
#' error of each epoch. For `logLik()`, see [gpu_log_partition()].
#'
#' @param object,x A fit from [gpu_rbm()], [gpu_dbn()] or [gpu_dbm()].
#' @param newdata Rows in any form that the fit took. Named columns are matched by name.
#' @param type A string. To predict, `"hidden"` or `"reconstruction"`. To simulate, `"sample"` for
#'   draws of the visible units, or `"mean"` for their means given the last hidden state.
#' @param layer A whole number: which hidden layer, by default the top one.
#' @param nsim A whole number: the rows to draw, each from a chain of its own.
#' @param seed `NULL` or a whole number, as in [simulate()].
#' @param steps A whole number: the steps of each chain.
#' @param which One or more of `"filters"`, `"samples"` and `"history"`.
#' @param count A whole number: the most images to show.
#' @param shape Two whole numbers: the rows and columns of an image, which is filled row by row. By
#'   default it is a square, where the number of columns allows.
#' @param ... Graphical parameters, for `plot()`. Otherwise not used.
#' @return `predict()` and `simulate()` return a plain matrix with a row for each case; an
#'   incomplete row of `newdata` gives `NA`. `coef()` returns a matrix, biases first, with a column
#'   for each hidden unit, and for a deep model a list of them.
#' @seealso [gpu_rbm()], [cudastat-models]
#' @examples
#' set.seed(1)
#' fit <- gpu_rbm(iris[1:4], hidden = 8, visible = "gaussian", epochs = 100)
#' predict(fit, iris[c(1, 101), ], type = "reconstruction")
#' simulate(fit, 3, steps = 100)
#' @export
predict.gpu_rbm <- function(object, newdata, type = c("hidden", "reconstruction"), ...) {
  check_dots_empty(...)
  predict_stack(object, list(check_rbm(object)), newdata, check_choice(type))
}

#' @rdname predict.gpu_rbm
#' @export
simulate.gpu_rbm <- function(object, nsim = 1, seed = NULL, steps = 1000,
                             type = c("sample", "mean"), ...) {
  check_dots_empty(...)
  layers <- list(check_rbm(object))
  with_seed(seed, sample_stack(layers, nsim, steps, check_choice(type), object$settings$precision))
}

#' @rdname predict.gpu_rbm
#' @export
coef.gpu_rbm <- function(object, ...) {
  check_method_dots("coef", ...)
  layer_coefficients(check_rbm(object))
}

#' @rdname predict.gpu_rbm
#' @export
plot.gpu_rbm <- function(x, which = "filters", count = 36, shape = NULL, ...) {
  plot_layers(x, list(check_rbm(x)), which, count, shape, ...)
}

facts_of.gpu_rbm <- function(object, digits = 4) {
  stack_facts(object, list(check_rbm(object)), "Restricted Boltzmann machine", digits)
}
