#' Multilayer perceptrons
#'
#' Fits a feed-forward neural network. A factor `y` is classified, by softmax and cross-entropy, and
#' numbers are regressed, by least squares. Inputs and responses are standardised for you, and the
#' defaults depend on the data, so nothing has to be tuned. A [stray input][cudastat-models], such
#' as a -999 for "unknown", is ignored in the standardisation, and is clamped to within one range of
#' the rest of its column, in new data too.
#'
#' Training minimises the weighted mean of the loss (cross-entropy, or half the squared error of the
#' standardised responses) plus `weight_decay / 2` times the sum of the squared weights, biases
#' aside. [set.seed()] fixes the starting weights, the order of the rows and the dropped units.
#'
#' @section Missing inputs:
#' With `missing = "select"`, each input goes through a unit of its own, as in the selective input
#' model of Lopes and Ribeiro. That unit gives 0 for a missing value, and otherwise
#' `3 * tanh((a * x + b) / 3)`, where `a` and `b` are learned. It starts as if the mean had been
#' imputed, and can learn that a gap means something. Training also hides known values at random,
#' half as often as their input is missing, which teaches the network to do without them.
#' `na.action` then concerns only the response and the weights.
#' [coef()] has `b` and `a` as its last element, `select`.
#'
#' @section Starting from a fit, or from given weights:
#' With a fit as `start`, training goes on from its weights and its optimiser's state for `epochs`
#' more, on the same data or on new data. Its standardisation and its layers are kept, and so is
#' every other setting that is not given again. The schedule starts afresh. On the same data
#' the same rows are held out, but a separate validation set has to be given again.
#'
#' Otherwise `start` is a list of matrices as [coef()] returns, one for each layer from the first
#' on, then the gate's. A matrix has a column for each unit; its first row holds the biases, and
#' the rest the weights from each input, so a layer computes `f(cbind(1, input) %*% matrix)`. The
#' first takes `x` as it is given, and the last gives `y` on its own scale. The list may stop
#' short: layers that it leaves out, such as the output layer over a pre-trained stack, start at
#' random. If `hidden` is not given, each matrix of the list but one named `output` and those after
#' it is a hidden layer.
#'
#' @param x The inputs: a numeric matrix, vector or data frame, or a `gpu_array`, with a row for
#'   each observation.
#' @param y A factor, character or logical vector of classes; or a numeric vector, matrix or data
#'   frame of responses.
#' @param formula,data,subset A formula, a data frame and the rows to use, as in
#'   [cudastat-models]. Use `cbind()` on the left for several responses.
#' @param hidden Whole numbers: the units of each hidden layer. With `0` there is none, which gives
#'   logistic or linear regression. `"auto"` chooses one or two layers of 2 to 2,048 units, by short
#'   fits that are scored on held-out rows.
#' @param activation `"relu"`, `"tanh"`, `"logistic"` or `"gelu"` (in its tanh form): one for all
#'   hidden layers, or one for each.
#' @param epochs The number of passes through the data. The default, from 20 to 500, is more for
#'   fewer rows.
#' @param batch_size The most rows in a step; an epoch's batches are made equal to within a row. The
#'   default is from 32 to 1024, by the size of the data, and all rows for RPROP.
#' @param optimizer `"adam"`, `"sgd"` (with momentum) or `"rprop"`.
#' @param learning_rate A positive number, or one for each epoch in place of a `schedule`. For RPROP
#'   it is the size of the first step. The default suits the optimiser and the width of the network.
#' @param validation Data to judge each epoch by: a share of the rows, between 0 and 1, to hold out
#'   at random; or a list of `x`, `y` and optionally `weights`; or, with a formula, a data frame.
#'   The fit then has the weights of the best epoch.
#' @param weights Case weights: a number of at least 0 for each row. Only their ratios matter.
#' @param weight_decay A number of at least 0. By default it is chosen by short fits that are scored
#'   on held-out rows, which can take several times as long as the fit itself.
#' @param dropout The probability, from 0 to below 1, that a hidden unit is left out for a row in
#'   training: one for all hidden layers, or one for each.
#' @param schedule `"cosine"` lowers the learning rate smoothly to zero, and `"constant"` keeps it.
#'   `"one_cycle"` raises it over the first fifth of the steps, and then lowers it. RPROP sets its
#'   own steps.
#' @param momentum A number from 0 to below 1: that of SGD, or the decay of Adam's first moment.
#' @param patience With `validation`, training stops after this many epochs without a new best; a
#'   whole number or `Inf`.
#' @param gate Multiple back-propagation (Lopes and Ribeiro): a second network reads the same
#'   inputs, and its logistic outputs scale the hidden units of the first. `TRUE` gives it no hidden
#'   layer, and whole numbers give it hidden layers of these sizes, with the first `activation`.
#' @param start A fit to resume, or a list of weights: see below.
#' @param standardize `TRUE` or `FALSE`: centre and scale the inputs?
#' @param precision `"single"`, `"double"` or `"tf32"`, which is single with products rounded to 11
#'   bits on cards that gain by it. The default is that of a `gpu_array` `x`, else single.
#' @param na.action What to do with incomplete rows: [na.fail()], [na.omit()] or [na.exclude()].
#' @param missing What becomes of a row with a missing input. By default, `na.action` decides.
#'   `"select"` uses the row, in new data too: see below.
#' @param ... For a formula, the other arguments. Otherwise not used.
#' @return A list of class `gpu_mlp`, which [saveRDS()] can keep. It has `history`, a data frame of
#'   each epoch's `loss`, `validation_loss` and `learning_rate`; `best_epoch`; the `settings` that
#'   were used; `decay_trials`, the held-out `loss` of each `weight_decay` that was tried;
#'   `size_trials`, the same for the `units` and `layers` of `hidden = "auto"`; `fitted.values` and
#'   `y`; and `validation_rows`, the rows that were held out.
#' @seealso [predict.gpu_mlp()] for the methods, [gpu_cnn()] for images, and
#'   `vignette("networks", package = "cudastat")`.
#' @examples
#' set.seed(1)
#' fit <- gpu_mlp(Species ~ ., iris, hidden = 16, validation = 0.2)
#' summary(fit)
#' predict(fit, iris[c(1, 51, 101), ], type = "prob")
#'
#' fit <- gpu_mlp(mtcars[c("wt", "hp")], mtcars$mpg, hidden = c(16, 16), epochs = 50)
#' fit <- gpu_mlp(mtcars[c("wt", "hp")], mtcars$mpg, start = fit, epochs = 100)
#' predict(fit, data.frame(wt = 3, hp = 120))
#' @export
gpu_mlp <- function(x, ...) UseMethod("gpu_mlp", dispatch_object(x, ...))

#' @rdname gpu_mlp
#' @method gpu_mlp default
#' @export
gpu_mlp.default <- function(x, y, hidden = 128, activation = "relu", epochs = NULL,
                            batch_size = NULL, optimizer = c("adam", "sgd", "rprop"),
                            learning_rate = NULL, validation = NULL, weights = NULL,
                            weight_decay = NULL, dropout = 0,
                            schedule = c("cosine", "constant", "one_cycle"), momentum = 0.9,
                            patience = 10, gate = FALSE, start = NULL, standardize = TRUE,
                            precision = NULL, na.action = na.fail,
                            missing = c("na.action", "select"), ...) {
  check_dots_empty(...)
  if (base::missing(x) || base::missing(y)) abort("Give `x` and `y`, or a formula and `data`.")
  settings <- mget(c(mlp_fixed_settings, training_setting_names))
  previous <- if (inherits(start, "gpu_mlp")) check_mlp(start)
  if (is.null(previous)) {
    start <- check_given_weights(start)
    if (base::missing(hidden) && length(start)) settings$hidden <- hidden_of_given_weights(start)
  } else {
    settings <- resume_settings(settings, names(match.call()), previous$settings, check_mlp_layers)
  }
  chooses_size <- identical(settings$hidden, "auto")
  if (chooses_size) settings$hidden <- first_size_tried
  given <- check_training_settings(check_mlp_layers(settings), x)
  if (is.null(previous) && length(start) && (chooses_size || given$missing == "select")) {
    abort("`start` cannot be weights with `hidden = \"auto\"` or `missing = \"select\"`.")
  }

  use_cpu_if_small(x, count_mlp_work(x, y, given) <= 2.5e8)
  read <- if (given$missing == "select") incomplete_network_data else network_data
  data <- read(x, y, weights, na.action, like = previous)
  split <- split_for_validation(data, validation, na.action, previous, read)
  rows <- length(split$members)
  size_trials <- decay_trials <- NULL
  if (chooses_size) {
    size_trials <- try_sizes(given, trial_data(data), split)
    given <- with_hidden(given, best_size(size_trials))
  }
  settings <- default_mlp_settings(given, rows, data$inputs)
  network <- previous$network %||% new_mlp_network(settings, data, start)
  if (is.null(start) && wants_decay_search(given, settings, network, rows)) {
    data$x <- keep_on_device(data$x)
    decay_trials <- try_decays(network, settings, trial_data(data), split)
    settings$weight_decay <- best_decay(decay_trials) * decay_share_with_gaps(data)
  }
  trained <- train_network(network, settings, data, split)
  trials <- list(decay_trials = decay_trials, size_trials = size_trials)
  new_fit("gpu_mlp", c(trained, describe_network_data(data), trials), data)
}

#' @rdname gpu_mlp
#' @method gpu_mlp formula
#' @export
gpu_mlp.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL,
                            validation = NULL, start = NULL) {
  previous <- if (inherits(start, "gpu_mlp")) check_mlp(start)
  model <- read_formula(formula, data, "weights", design = previous$design)
  if (is.data.frame(validation)) {
    # Weights that come from `data` come from the validation set too.
    needed <- all.vars(substitute(weights))
    own <- length(needed) && all(needed %in% names(validation))
    extras <- if (own) list(weights = substitute(weights))
    validation <- formula_data(model$design$terms, validation, extras, design = model$design)
  }
  fit <- gpu_mlp.default(
    x = model$x, y = model$y, ..., weights = model$weights, validation = validation, start = start
  )
  with_formula(fit, model)
}
