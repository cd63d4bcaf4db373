#' Use an evolved model
#'
#' `print()` shows the model's code, and `summary()` adds its errors and its Pareto front: the best
#' model of each size. `tidy()` gives the front. See [cudastat-models] for the other methods.
#'
#' @param object,x A result of [gpu_evolve()].
#' @param newdata `NULL` for the rows of the fit, or data with the same variables.
#' @param size `NULL` for the chosen model, or one of the sizes in the fit's `front`, which needs
#'   `newdata`.
#' @param which What to draw, in a panel each: `"progress"`, the least training loss in each
#'   generation; and `"front"`, the training and validation loss at each size, with the chosen
#'   model ringed.
#' @param ... For `plot()`, graphical parameters; otherwise not used.
#' @return `predict()` returns numbers or a factor, with `NA` for an incomplete row.
#' @seealso [gpu_evolve()], [cudastat-models]
#' @examples
#' set.seed(1)
#' fit <- gpu_evolve(mpg ~ wt + hp, mtcars, population = 200, generations = 20, max_size = 12)
#' summary(fit)
#' plot(fit)
#' predict(fit, data.frame(wt = 3, hp = 150))
#' predict(fit, data.frame(wt = 3, hp = 150), size = 1)
#' @export
predict.gpu_evolve <- function(object, newdata = NULL, size = NULL, ...) {
  check_dots_empty(...)
  check_evolved(object)
  if (is.null(newdata)) {
    if (!is.null(size)) abort("Give `newdata` with `size`: the fit does not keep its inputs.")
    return(napredict(object$na.action, object$fitted.values))
  }
  model <- match(as_number(size %||% object$size), object$sizes)
  if (is.na(model)) refuse(size, "size", paste("one of", toString(object$sizes)))
  x <- model_inputs(object, newdata, object$input_names, object$inputs)
  predict_complete(as_plain(x), function(x) evolved_outputs(object$models[[model]], x, object$y))
}

check_evolved <- function(object) {
  check_model(object, c("models", "size", "sizes", "inputs", "input_names", "y", "fitted.values"))
  check_field_sizes(object, size = 1, sizes = length(object$models), inputs = 1)
  check_field_fits("size", object$size %in% object$sizes)
  check_field_fits("input_names", length(object$input_names) %in% c(0, object$inputs))
  check_field_fits("y", NROW(object$y) == length(object$fitted.values))
  check_field_fits("y", identical(levels(object$y), levels(object$fitted.values)))
}

# What a model's own `code` gives for the rows of `x`, in the manner of the response `y`.
evolved_outputs <- function(code, x, y) {
  values <- rep_len(eval(code, column_variables(x)), nrow(x))
  if (is.factor(y)) values <- factor(values, levels(y), ordered = is.ordered(y), exclude = NULL)
  setNames(values, rownames(x))
}

#' @export
fitted.gpu_evolve <- function(object, ...) {
  check_dots_empty(...)
  predict(object)
}

#' @export
residuals.gpu_evolve <- function(object, ...) {
  check_method_dots("residuals", ...)
  check_evolved(object)
  if (is.factor(object$y)) abort("Rules have no residuals. Compare `fitted()` with the classes.")
  naresid(object$na.action, -object$fitted.values + as.vector(object$y))
}

# The operands of a chain of some `operators`, each after the first with its operator in front.
chain_texts <- function(code, operators) {
  if (!is_call_to(code, operators) || length(code) != 3) {
    return(code_text(code))
  }
  c(chain_texts(code[[2]], operators), paste(as.character(code[[1]]), code_text(code[[3]])))
}

# R code over several lines, which each end with an operator, so that it can be pasted.
chain_lines <- function(code, operators, width, indent) {
  texts <- chain_texts(code, operators)
  lines <- texts[1]
  for (text in texts[-1]) {
    last <- length(lines)
    if (nchar(lines[last]) + nchar(text) + 3 <= width) {
      lines[last] <- paste(lines[last], text)
    } else {
      lines[last + 0:1] <- c(paste(lines[last], substr(text, 1, 1)), substring(text, 3))
    }
  }
  paste0(c("", rep(indent, length(lines) - 1)), lines)
}

# A decision list as R code, with a line for each rule.
rule_lines <- function(code) {
  lines <- character()
  depth <- 0
  while (is.call(code)) {
    tests <- chain_lines(code[[2]], "|", 0, strrep(" ", 7))
    tests[1] <- paste0("ifelse(", tests[1])
    tests[length(tests)] <- paste0(tests[length(tests)], ", ", code_text(code[[3]]), ",")
    lines <- c(lines, tests)
    depth <- depth + 1
    code <- code[[4]]
  }
  c(lines, paste0(code_text(code), strrep(")", depth)))
}

evolved_scores <- function(object) {
  weights <- object$weights %||% rep(1, NROW(object$y))
  fitted <- object$fitted.values
  if (!is.factor(object$y)) {
    return(list(rmse = sqrt(weighted.mean((as.vector(object$y) - fitted)^2, weights))))
  }
  list(
    accuracy = weighted.mean(fitted == object$y, weights),
    confusion = table(observed = object$y[weights > 0], predicted = fitted[weights > 0])
  )
}

facts_of.gpu_evolve <- function(object, digits = 4) {
  check_evolved(object)
  check_model(object, c("best", "front", "history", "rules"))
  is_rules <- is.factor(object$y)
  scores <- evolved_scores(object)
  nobs <- count_observations(object$y, object$weights)
  code <- object$best[[1]]
  summary <- c(scores, Filter(length, object[c("rules", "front")]))
  model_facts(
    heading = c(
      paste0(
        if (is_rules) "Evolved rules of " else "Evolved expression of ",
        count_of(object$size, if (is_rules) "condition" else "node"), ": ", count_of(nobs, "row"),
        ", ", count_of(nrow(object$history), "generation"), "; ",
        if (is_rules) "accuracy " else "RMSE ", format(scores[[1]], digits = digits)
      ),
      "",
      if (is_rules) rule_lines(code) else chain_lines(code, c("+", "-"), getOption("width"), "  ")
    ),
    nobs = nobs, summary = summary,
    shown = c(summary[intersect(c("confusion", "rules"), names(summary))], list(
      front = object$front[names(object$front) != "code"]
    )),
    glance = c(list(size = object$size, generations = nrow(object$history)), scores[1]),
    response = if (!is_rules) object$y, tidy = function() object$front,
    augment = function(newdata) list(.fitted = predict(object, newdata))
  )
}

#' @rdname predict.gpu_evolve
#' @export
plot.gpu_evolve <- function(x, which = c("progress", "front"), ...) {
  check_model(x, c("front", "history", "y"))
  label <- if (is.factor(x$y)) "weighted error rate" else "mean squared error"
  # Errors that span orders of magnitude, as on the way to an exact fit, need a logarithmic axis.
  axis_for <- function(values) {
    values <- values[is.finite(values)]
    if (length(values) == 0) values <- 0
    ends <- range(values)
    list(ylim = ends, log = if (ends[1] > 0 && ends[2] > 30 * ends[1]) "y" else "")
  }
  progress <- function() {
    style <- list(type = "s", xlab = "generation", ylab = paste("least", label), main = "Progress")
    plot_with(as.matrix(x$history[1:2]), c(style, axis_for(x$history$loss)), ...)
  }
  front <- function() {
    front <- x$front
    judged <- front$validation_loss
    style <- list(type = "o", pch = 20, xlab = "size", ylab = label, main = "Front")
    plot_with(as.matrix(front[1:2]), c(style, axis_for(c(front$loss, judged))), ...)
    graphics::lines(front$size, judged, type = "o", pch = 20, col = 4)
    ringed <- ifelse(is.na(judged), front$loss, judged)[front$chosen]
    graphics::points(x$size, ringed, cex = 2.5, col = 2, lwd = 2)
    if (!anyNA(judged)) {
      graphics::legend("topright", c("training", "validation"), col = c(1, 4), lty = 1, bty = "n")
    }
  }
  plot_panels(which, list(progress = progress, front = front))
  invisible(x)
}
