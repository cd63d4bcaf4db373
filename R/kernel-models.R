# What the models that keep their points share: their data and predictions.

# What the smoothers start from: model_data() with plain parts, and the precision to work in.
smoother_data <- function(x, ..., weights = NULL, precision, na.action) {
  precision <- check_precision(precision, x)
  if (!is.null(weights)) weights <- as_one_column(as_numbers(weights, NA, "`weights`"), "weights")
  data <- model_data(x, ..., weights = weights, na.action = na.action)
  data$x <- as_plain(data$x)
  check_weights(data$weights, "weights")
  c(data, list(precision = precision))
}

as_one_column <- function(x, arg = deparse(substitute(x))) {
  force(arg)
  x <- as_data_matrix(x, arg, column_units(x))
  if (ncol(x) != 1) abort("`", arg, "` must have one column, not ", ncol(x), ".")
  as.vector(x, "double")
}

# `predict_rows` at `newdata`, or else at the model's own points, padded as its `na.action` asks.
# It gives `outputs` numbers for a row, and is called on blocks of rows unless they count `jointly`.
predict_points <- function(object, newdata, predict_rows, outputs = 1, jointly = FALSE) {
  predict_all <- if (jointly) predict_rows else function(at) by_points(at, outputs, predict_rows)
  if (!is.null(newdata)) {
    newdata <- model_inputs(object, newdata, colnames(object$x), ncol(object$x))
    return(predict_complete(newdata, predict_all))
  }
  result <- predict_all(object$x)
  pad <- function(part) napredict(object$na.action, part)
  if (is.list(result)) lapply(result, pad) else pad(result)
}

# Each block uploads the model's points again, so blocks are as large as fit.
by_points <- function(at, outputs, f) by_row_blocks(at, ncol(at) + outputs + 8, f, most = Inf)

describe_points <- function(x) {
  paste(count_of(nrow(x), "point"), "in", count_of(ncol(x), "dimension"))
}

regression_rmse <- function(object) {
  errors <- na.omit(residuals(object))
  sqrt(weighted.mean(errors^2, object$weights %||% rep(1, length(errors))))
}
