# From a formula to the `x` and `y` of a model, and from new data to the same columns.

# For a formula method, which has the arguments `subset` and those named in `by_row`: what
# formula_data() gives.
read_formula <- function(formula, data, by_row = NULL, response = TRUE, design = NULL) {
  if (missing(formula)) abort("Give the formula first, or as `formula`.")
  method <- parent.frame()
  columns <- if (is.matrix(data)) colnames(data) else names(data)
  extras <- lapply(setNames(nm = c(by_row, "subset")), function(name) {
    code <- eval(call("substitute", as.name(name)), method)
    if (any(all.vars(code) %in% columns)) {
      return(code)
    }
    # What uses no column is an ordinary argument, or else is found where the formula was written.
    tryCatch(on_host(decoded(get(name, method))), error = function(e) code)
  })
  # One value for all rows is for the model to take or refuse.
  is_shared <- vapply(extras, is_number, NA) & names(extras) != "subset"
  model <- formula_data(formula, data, extras[!is_shared], response, design)
  method$.typed <- c(x = if (is.null(data)) "formula" else "data", y = response_name(model$design))
  c(model, extras[is_shared])
}

response_name <- function(design) {
  if (length(design$terms) == 3) deparse1(design$terms[[2]]) else "y"
}

# What an error calls a model's argument `arg`. The user of a formula never typed `x` or `y`.
as_typed <- function(arg) {
  typed <- dynGet(".typed", NULL)
  if (arg %in% names(typed)) typed[[arg]] else arg
}

# The `fit` of a default method to what read_formula() gave, as the fit of its formula.
with_formula <- function(fit, model) {
  generic <- class(fit)[1]
  call <- as.list(method_call(generic, "formula"))
  # update() needs a name for each argument, so those in the dots are matched as the default does.
  own <- setdiff(names(formals(paste0(generic, ".formula"), topenv())), "...")
  default <- get(paste0(generic, ".default"))
  taken <- intersect(c("x", "y", own), names(formals(default)))
  is_dot <- !names(call) %in% own & seq_along(call) > 1
  matched <- match.call(default, as.call(c(call[1], setNames(nm = taken), call[is_dot])))
  dots <- as.list(matched)[setdiff(names(matched), c("", taken))]
  fit[c("design", "call")] <- list(model$design, as.call(c(call[!is_dot], dots)))
  attr(fit, "outline")[["design"]] <- field_outline(model$design)
  fit
}

# `x`, `y` and each of `extras` from a formula, with incomplete rows left in, and the `design` that
# makes `x` from other data. `extras` is a named list of expressions, such as `weights` and
# `subset`. `response` says whether there must be one, or is NA for either.
formula_data <- function(formula, data, extras = list(), response = TRUE, design = NULL) {
  if (!inherits(formula, "formula")) refuse(formula, "formula", "a formula")
  if (is.matrix(data)) data <- as_table(data)
  if (is_chunks(data) || !(is.null(data) || is.list(data) || is.environment(data))) {
    refuse(data, "data", "a data frame")
  }
  frame_of <- function(formula) {
    do.call(evaluate_frame, c(list(formula, data, units = design$units), extras), quote = TRUE)
  }
  frame <- frame_of(formula)
  terms <- attr(frame, "terms")
  has_response <- attr(terms, "response") > 0
  if (isTRUE(response != has_response)) {
    abort("`formula` must have ", if (response) "a" else "no", " response on its left.")
  }
  if (!is.null(attr(terms, "offset"))) abort("`formula` must not have an offset.")
  if (is.null(design)) {
    frame <- drop_unused_levels(frame)
    design <- list(
      terms = terms, levels = .getXlevels(terms, frame), units = attr(frame, "units"),
      columns = intersect(all.vars(delete.response(terms)), if (is.list(data)) names(data))
    )
  } else if (identical(attr(terms, "variables"), attr(design$terms, "variables"))) {
    frame <- frame_of(design$terms)
  } else if (setequal(labels(terms), labels(design$terms))) {
    design$terms <- terms
  } else {
    abort("`formula` must be that of `start`.")
  }
  y <- if (has_response) as_numbers(frame[[1]])
  if (is.numeric(y) && is.null(dim(y))) y <- matrix(y, dimnames = list(NULL, names(frame)[1]))
  by_row <- lapply(setNames(nm = names(extras)), function(name) frame[[paste0("(", name, ")")]])
  c(list(x = design_matrix(frame, design), y = y, design = design), by_row)
}

# No level is a baseline, and there is no intercept.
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

design_inputs <- function(design, newdata, arg) {
  if (is.matrix(newdata)) newdata <- as_table(newdata)
  if (!is.list(newdata) || length(newdata) == 0) refuse(newdata, arg, "a data frame")
  # R would take an absent variable from wherever the formula was written, and would ask for one
  # that the formula only takes away, as in `~ . - id`.
  absent <- setdiff(design$columns, names(newdata))
  needed <- intersect(absent, all.vars(str2expression(labels(design$terms))))
  if (length(needed)) abort("`", arg, "` has no column `", needed[1], "`.")
  for (name in absent) newdata[[name]] <- rep(NA, NROW(newdata[[1]]))
  frame <- evaluate_frame(delete.response(design$terms), newdata, units = design$units)
  if (is.data.frame(newdata) && nrow(frame) != nrow(newdata)) {
    abort("`", arg, "` does not have the variables of the formula.")
  }
  design_matrix(frame, design)
}

# The response in `newdata`, or NULL if it has none.
design_response <- function(design, newdata) {
  if (is.matrix(newdata)) newdata <- as_table(newdata)
  if (is.null(design) || !all(all.vars(design$terms[[2]]) %in% names(newdata))) {
    return(NULL)
  }
  as_numbers(evaluate_frame(design$terms, newdata, units = design$units)[[1]])
}
