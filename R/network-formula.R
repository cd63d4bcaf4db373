# The formula interface of gpu_mlp() and gpu_rbf().

# A `formula` that is named chooses the formula method wherever it stands, as after a pipe.
dispatch_object <- function(x, ...) {
  if ("formula" %in% ...names()) formula(NULL) else if (!missing(x)) x
}

# `x`, `y` and `weights` from a formula, with incomplete rows left in, and the `design` that makes
# `x` from other data. `weights` and `subset` are expressions.
formula_data <- function(formula, data, weights = NULL, subset = NULL, design = NULL) {
  if (!inherits(formula, "formula")) refuse(formula, "formula", "a formula")
  if (is.matrix(data)) data <- as.data.frame(data)
  frame_of <- function(formula) {
    evaluate_frame(formula, data, weights = weights, subset = subset, units = design$units)
  }
  frame <- frame_of(formula)
  terms <- attr(frame, "terms")
  if (attr(terms, "response") == 0) abort("`formula` must have a response on its left.")
  if (!is.null(attr(terms, "offset"))) abort("`formula` must not have an offset.")
  if (is.null(design)) {
    frame <- drop_unused_levels(frame)
    design <- list(terms = terms, levels = .getXlevels(terms, frame), units = attr(frame, "units"))
  } else if (identical(attr(terms, "variables"), attr(design$terms, "variables"))) {
    frame <- frame_of(design$terms)
  } else if (setequal(labels(terms), labels(design$terms))) {
    design$terms <- terms
  } else {
    abort("`formula` must be that of `start`.")
  }
  y <- as_numbers(frame[[1]])
  if (is.numeric(y) && is.null(dim(y))) y <- matrix(y, dimnames = list(NULL, names(frame)[1]))
  list(x = design_matrix(frame, design), y = y, weights = model.weights(frame), design = design)
}

# No level is a baseline, and there is no intercept, since every unit has a bias.
design_matrix <- function(frame, design) {
  kinds <- attr(design$terms, "dataClasses")
  used <- attr(design$terms, "factors")
  if (length(used) == 0) abort("`formula` has no inputs.")
  used <- names(kinds)[which(rowSums(used) > 0)]
  for (name in intersect(names(frame), names(kinds))) {
    frame[[name]] <- design_variable(frame[[name]], name, design$levels[[name]], name %in% used)
  }
  x <- model.matrix(attr(frame, "terms"), frame)
  x[, attr(x, "assign") > 0, drop = FALSE]
}

design_variable <- function(values, name, levels, used) {
  if (!used) {
    return(numeric(NROW(values)))
  }
  if (is.null(levels)) {
    values <- as_numbers(values)
    if (is.factor(values) || !is_numbers(unclass(values))) {
      abort("Variable `", name, "` must be numeric, not ", class(values)[1], ".")
    }
    return(unclass(values) + 0)
  }
  if (length(levels) == 0) abort("Variable `", name, "` has no values.")
  coded <- factor(values, levels, exclude = NULL)
  new <- which(is.na(coded) & !is.na(values))
  if (length(new)) abort("Variable `", name, "` has a new level: \"", values[new[1]], "\".")
  structure(coded, contrasts = `dimnames<-`(diag(length(levels)), list(levels, levels)))
}

# The inputs of a fitted network for `newdata`.
network_inputs <- function(object, newdata) {
  design <- object$design
  if (is.null(design)) {
    return(match_columns(newdata, object$input_names, object$inputs, units = object$units))
  }
  if (is.matrix(newdata)) newdata <- as.data.frame(newdata)
  if (!is.list(newdata)) refuse(newdata, "newdata", "a data frame")
  frame <- evaluate_frame(delete.response(design$terms), newdata, units = design$units)
  match_columns(design_matrix(frame, design), object$input_names, object$inputs)
}

# With any dot spelt out, as update() needs.
#' @export
formula.gpu_mlp <- function(x, ...) {
  if (is.null(x$design)) abort("The network was not fitted from a formula.")
  formula(x$design$terms)
}

#' @export
formula.gpu_rbf <- formula.gpu_mlp
