#' Deep belief networks
#'
#' Trains a stack of restricted Boltzmann machines one after another, each on the hidden units'
#' probabilities in the one below. Those are computed for each batch as it is needed, so a deep
#' stack takes no more memory than its weights. To fine-tune the stack for a supervised task, give
#' `coef(fit)` to [gpu_mlp()] as `start`, with `activation = "logistic"`.
#'
#' @inheritParams gpu_rbm
#' @param hidden Whole numbers: the units of each hidden layer, from the bottom.
#' @param epochs A whole number: the passes through the data for each layer.
#' @return A list of class `gpu_dbn`: `layers`, each with the `weights`, `visible_bias` and
#'   `hidden_bias` of a [gpu_rbm()]; `history`, a data frame of `layer`, `epoch` and `error`; and
#'   the `settings`.
#' @seealso [predict.gpu_rbm()] for the methods.
#' @examples
#' set.seed(1)
#' stack <- gpu_dbn(iris[1:4], hidden = c(16, 8), visible = "gaussian", epochs = 50)
#' tuned <- gpu_mlp(iris[1:4], iris$Species, start = coef(stack), activation = "logistic")
#' mean(predict(tuned, iris) == iris$Species)
#' @export
gpu_dbn <- function(x, ...) UseMethod("gpu_dbn", dispatch_object(x, ...))

#' @rdname gpu_dbn
#' @method gpu_dbn default
#' @export
gpu_dbn.default <- function(x, hidden, visible = c("binary", "gaussian"), epochs = NULL,
                            batch_size = 64, learning_rate = NULL, momentum = 0.9,
                            weight_decay = 1e-4, steps = 1, persistent = FALSE, precision = NULL,
                            na.action = na.fail, ...) {
  check_dots_empty(...)
  hidden <- check_hidden_layers(hidden, fewest = 1)
  kinds <- c(check_choice(visible), rep("binary", length(hidden) - 1))
  settings <- check_training(
    epochs, batch_size, learning_rate, momentum, weight_decay, steps, persistent
  )
  settings$precision <- check_precision(precision, x, default = "single")
  data <- boltzmann_data(x, kinds[1], na.action)
  settings$epochs <- settings$epochs %||% default_epochs(nrow(data$x), settings$batch_size)
  read <- state_reader(data, settings$precision)
  layers <- vector("list", length(hidden))
  for (i in seq_along(hidden)) {
    trained <- train_layer(read, nrow(data$x), hidden[i], kinds[i], settings)
    layers[[i]] <- trained$layer
    read <- reader_above(read, trained$machine[c("weights", "visible_offsets")])
  }
  layers[[1]] <- first_layer(layers[[1]], data)
  history <- Map(function(i, layer) cbind(layer = i, layer$history), seq_along(layers), layers)
  new_fit("gpu_dbn", data = data, list(
    layers = layers, history = do.call(rbind, history), settings = settings, nobs = nrow(data$x)
  ))
}

#' @rdname gpu_dbn
#' @method gpu_dbn formula
#' @export
gpu_dbn.formula <- function(formula, data = NULL, ..., subset = NULL) {
  model <- read_formula(formula, data, response = FALSE)
  with_formula(gpu_dbn.default(x = model$x, ...), model)
}

reader_above <- function(read, machine) {
  force(read)
  force(machine)
  function(rows) plogis(machine$weights %*% centred_states(machine, read(rows)))
}

#' @rdname predict.gpu_rbm
#' @export
predict.gpu_dbn <- function(object, newdata, type = c("hidden", "reconstruction"),
                            layer = length(object$layers), ...) {
  check_dots_empty(...)
  layers <- check_stack(object)
  layers <- layers[seq_len(check_count(layer, max = length(layers)))]
  predict_stack(object, layers, newdata, check_choice(type))
}

#' @rdname predict.gpu_rbm
#' @export
simulate.gpu_dbn <- function(object, nsim = 1, seed = NULL, steps = 1000,
                             type = c("sample", "mean"), ...) {
  check_dots_empty(...)
  layers <- check_stack(object)
  with_seed(seed, sample_stack(layers, nsim, steps, check_choice(type), object$settings$precision))
}

#' @rdname predict.gpu_rbm
#' @export
coef.gpu_dbn <- function(object, ...) {
  check_method_dots("coef", ...)
  lapply(check_stack(object), layer_coefficients)
}

#' @rdname predict.gpu_rbm
#' @export
plot.gpu_dbn <- function(x, which = "filters", count = 36, shape = NULL, ...) {
  plot_layers(x, check_stack(x), which, count, shape, ...)
}

facts_of.gpu_dbn <- function(object, digits = 4) {
  stack_facts(object, check_stack(object), "Deep belief network", digits)
}
