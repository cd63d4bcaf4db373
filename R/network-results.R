# Predictions, residuals and scores of a network, for gpu_mlp() and gpu_rbf(). Its `outputs` are a
# matrix of probabilities or responses, with a row for each observation.

most_likely_class <- function(outputs, y) {
  codes <- max.col(outputs, ties.method = "first")
  structure(codes, names = rownames(outputs), levels = levels(y), class = class(y))
}

one_as_vector <- function(outputs) {
  if (ncol(outputs) == 1) setNames(as.vector(outputs), rownames(outputs)) else outputs
}

# `outputs_of` takes a matrix of inputs. A `type` of NULL is the usual one for the fit.
predict_network <- function(object, newdata, type, outputs_of) {
  y <- object$y
  type <- type %||% if (is.factor(y)) "class" else "response"
  if (!is.factor(y) && type != "response") {
    abort("`type` must be \"response\" for regression. To classify, fit a factor `y`.")
  }
  outputs <- if (is.null(newdata)) {
    napredict(object$na.action, object$fitted.values)
  } else {
    x <- network_inputs(object, newdata)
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

summarise_network <- function(object, description, class) {
  structure(c(list(description = description), network_scores(object)), class = class)
}

print_network_summary <- function(x, digits) {
  writeLines(x$description)
  for (name in c("Training", "Validation")) {
    score <- x[[tolower(name)]]
    if (is.null(score)) next
    cat("\n", name, ", ", format(score$rows, big.mark = ","), " rows: ", sep = "")
    if (is.null(score$rmse)) {
      cat("accuracy ", format(100 * score$accuracy, digits = digits), "%\n", sep = "")
      print(score$confusion)
    } else if (length(score$rmse) == 1) {
      cat("RMSE ", format(score$rmse, digits = digits), "\n", sep = "")
    } else {
      cat("RMSE\n")
      print(score$rmse, digits = digits)
    }
  }
  invisible(x)
}
