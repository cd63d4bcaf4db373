# Predictions, residuals and scores of a network, such as gpu_mlp() or gpu_rbf(). Its `outputs` are
# a matrix of probabilities or responses, with a row for each observation.

most_likely_class <- function(outputs, y) {
  codes <- max.col(outputs, ties.method = "first")
  structure(codes, names = rownames(outputs), levels = levels(y), class = class(y))
}

one_as_vector <- function(outputs) {
  if (ncol(outputs) == 1) setNames(as.vector(outputs), rownames(outputs)) else outputs
}

# `outputs_of` takes a matrix of inputs; or if it `reads`, `newdata` itself. A `type` of NULL is the
# usual one for the fit.
predict_network <- function(object, newdata, type, outputs_of, reads = FALSE) {
  y <- object$y
  type <- type %||% if (is.factor(y)) "class" else "response"
  if (!is.factor(y) && type != "response") {
    abort("`type` must be \"response\" for regression. To classify, fit a factor `y`.")
  }
  outputs <- if (is.null(newdata)) {
    napredict(object$na.action, object$fitted.values)
  } else if (reads) {
    outputs <- outputs_of(newdata)
    name_outputs(outputs, y, rownames(outputs))
  } else {
    x <- model_inputs(object, newdata, object$input_names, object$inputs)
    name_outputs(outputs_of(x), y, rownames(x))
  }
  if (type == "class") most_likely_class(outputs, y) else one_as_vector(outputs)
}

# Responses as they are, and classes as a column of 0 and 1 for each.
network_targets <- function(y) {
  if (is.factor(y)) outer(as.integer(y), seq_len(nlevels(y)), `==`) + 0 else y
}

network_residuals <- function(object) {
  residuals <- -object$fitted.values + unname(network_targets(object$y))
  naresid(object$na.action, one_as_vector(residuals))
}

network_scores <- function(object) {
  own <- list(y = object$y, outputs = object$fitted.values, weights = object$weights)
  rows_of <- function(rows) lapply(own, take_rows, rows)
  held_out <- object$validation_rows
  validation <- if (length(held_out)) rows_of(held_out) else object$validation_set
  list(
    training = score_outputs(if (length(held_out)) rows_of(-held_out) else own),
    validation = if (!is.null(validation)) score_outputs(validation)
  )
}

score_outputs <- function(part) {
  weights <- part$weights %||% rep(1, NROW(part$y))
  part <- lapply(list(y = part$y, outputs = part$outputs, w = weights), take_rows, weights > 0)
  share <- proportions(part$w / max(part$w))
  if (!is.factor(part$y)) {
    return(list(rows = length(share), rmse = sqrt(colSums(share * (part$y - part$outputs)^2))))
  }
  predicted <- most_likely_class(part$outputs, part$y)
  list(
    rows = length(share), confusion = table(observed = part$y, predicted = predicted),
    accuracy = sum(share[predicted == part$y])
  )
}

# model_facts() of a network, whose `...` are at least `heading` and `tidy`.
network_facts <- function(object, ...) {
  delayedAssign("scores", network_scores(object))
  is_classifier <- is.factor(object$y)
  measure <- if (is_classifier) "accuracy" else "rmse"
  model_facts(
    ...,
    nobs = count_observations(object$y, object$weights), summary = scores,
    shown = titled_scores(Filter(length, scores)), response = if (!is_classifier) object$y,
    glance = setNames(
      lapply(scores, function(score) mean(score[[measure]] %||% NA_real_)),
      paste0(c("", "validation_"), measure)
    ),
    augment = function(newdata) {
      outputs <- predict(object, newdata, type = "response")
      if (!is_classifier) {
        return(list(.fitted = outputs))
      }
      list(.fitted = most_likely_class(outputs, object$y), .prob_ = outputs)
    }
  )
}

# The same, where coef() gives a named list of layers.
layered_network_facts <- function(object, heading) {
  network_facts(object, heading = heading, tidy = function() {
    layers <- coef(object)
    data.frame(layer = names(layers), layer_table(layers))
  })
}

titled_scores <- function(scores) {
  rows <- vapply(scores, function(score) count_of(score$rows, "row"), "")
  shown <- lapply(scores, function(score) score$rmse %||% score[c("accuracy", "confusion")])
  measure <- if (is.null(scores$training$rmse)) "accuracy" else "RMSE"
  setNames(shown, paste0(names(scores), ", ", rows, ": ", measure))
}

# A row for each of a list of matrices, which have a column for each unit and its bias on top.
layer_table <- function(layers) {
  do.call(rbind, lapply(layers, function(layer) {
    weights <- layer[-1, , drop = FALSE]
    data.frame(
      inputs = nrow(weights), units = ncol(weights), weight_rms = sqrt(mean(weights^2)),
      largest_weight = max(abs(range(weights))), mean_bias = mean(layer[1, ])
    )
  }))
}
