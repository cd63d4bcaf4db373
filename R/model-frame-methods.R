#' What all models share
#'
#' Formulas, missing values and methods work in the same way for the networks, kernel methods,
#' clusterings, Boltzmann machines and factorisations.
#'
#' @section Formulas:
#' A model takes `x` (and `y`), or a formula with `data`. The formula of a model with no response is
#' one-sided, such as `~ .` or `~ a + log(b)`. `subset` and `weights` are looked up in `data` first.
#' A factor gives a column of 0 and 1 for each level, and there is no intercept. Centres,
#' bandwidths and other parameters refer to the columns of that model matrix. `newdata` is then a
#' data frame with the formula's variables; a level that the fit has not seen is an error.
#'
#' An incomplete row is an error unless `na.action` is [na.omit()] or [na.exclude()]. In `newdata`
#' it gives `NA`.
#'
#' @section Stray values:
#' A value is *stray* if a gap of three times the range of the rest of its column lies between them,
#' as for a -999 that means "unknown". At most a tenth of a column on each side can be stray.
#' Default bandwidths, lengthscales and standardisation ignore such values.
#'
#' @section Methods:
#' Every fit has `print()`, `summary()`, `predict()`, `plot()`, [nobs()] and [update()]. With the
#' package generics or broom, it has three more:
#'
#' * `tidy(x)` has a row for each parameter, cluster, component or layer.
#' * `glance(x)` has one row, with `nobs` and the fit's own statistics.
#' * `augment(x, data, newdata)` adds columns such as `.fitted`, `.resid` or `.cluster` to
#'   `newdata`, or to the `data` of the fit. With neither, it gives those columns for the fit's own
#'   rows, beside the data if the fit keeps them.
#'
#' [update()] evaluates the fit's `call` again. A value of over 64 kB that [do.call()] put in that
#' call is not kept, so give it again.
#'
#' A regression model serves as the `method` of `ggplot2::geom_smooth()`, with its other arguments
#' in `method.args`. [gpu_gp()], [gpu_nls()] and [gpu_lm()] draw their confidence bands.
#'
#' A table of [gpu_nls()] has these methods too, with rows or numbers for each of its fits. Fits of
#' [gpu_lm()] and [gpu_glm()] are R's own, and have the methods of R and of broom.
#'
#' @seealso [cudastat-input] for dates and other classed columns.
#' @return A fit is a list, whose fields are given on its model's page. `tidy()`, `glance()` and
#'   `augment()` give tibbles if the tibble package is installed, and otherwise data frames.
#' @examples
#' set.seed(1)
#' fit <- gpu_kmeans(~ log(Petal.Length) + Petal.Width, iris, 3, subset = Sepal.Length > 5)
#' nobs(fit)
#' update(fit, centers = 2)
#' if (requireNamespace("generics")) generics::augment(fit, newdata = iris[c(1, 101), ])
#' @name cudastat-models
#' @evalNamespace shared_method_directives()
NULL

# The lines of NAMESPACE that give these methods to each class that has a facts_of(). R registers
# those of generics and ggplot2 only once that package is loaded.
shared_method_directives <- function() {
  own <- ls(topenv())
  classes <- sub("^facts_of[.]", "", grep("^facts_of[.]", own, value = TRUE))
  generics <- c("print", "summary", "nobs", "formula", "tidy", "glance", "augment")
  packages <- rep(c("", "generics::"), c(4, 3))
  unlist(lapply(classes, function(class) {
    lacks <- !paste(generics, class, sep = ".") %in% own
    takes <- function(argument, ...) argument %in% names(formals(paste(..., sep = "."), topenv()))
    is_bare_curve <- takes("y", class, "default") && !takes("interval", "predict", class)
    c(
      sprintf("S3method(facts_of,%s)", class),
      sprintf("S3method(%s%s,%s,model_%s)", packages, generics, class, generics)[lacks],
      if (is_bare_curve) sprintf("S3method(ggplot2::predictdf,%s,model_curve)", class)
    )
  }))
}

model_print <- function(x, digits = 4, ...) {
  facts <- facts_of(x, check_digits(digits %||% 4))
  if (is.null(facts$preview)) check_print_dots(...)
  writeLines(facts$heading)
  if (!is.null(facts$preview)) {
    cat("\n")
    print_corner(facts$preview, 20, 9, digits = digits, ...)
  }
  invisible(x)
}

# Prints the top left of a table.
print_corner <- function(table, rows, cols, ...) {
  shown <- pmin(dim(table), c(rows, cols))
  print(table[seq_len(shown[1]), seq_len(shown[2]), drop = FALSE], ...)
  left <- dim(table) - shown
  more <- c(count_of(left[1], "more row"), count_of(left[2], "more column"))[left > 0]
  if (length(more)) cat("... and ", paste(more, collapse = " and "), "\n", sep = "")
}

model_summary <- function(object, ...) {
  check_dots_empty(...)
  facts <- facts_of(object)
  structure(c(list(heading = facts$heading), facts$summary),
    shown = facts$shown, class = c(paste0("summary.", class(object)[1]), "gpu_summary")
  )
}

# Under a title comes a table or a vector, or a list of them. A lone number joins the title's line.
#' @export
print.gpu_summary <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  digits <- check_digits(digits)
  writeLines(x$heading)
  shown <- attr(x, "shown")
  for (title in names(shown)) {
    parts <- if (inherits(shown[[title]], "list")) shown[[title]] else shown[title]
    is_lone <- is_number(parts[[1]]) && is.null(dim(parts[[1]]))
    ending <- if (is_lone) paste("", format(parts[[1]], digits = digits)) else ":"
    cat("\n", toupper(substr(title, 1, 1)), chartr("_", " ", substring(title, 2)), sep = "")
    writeLines(ending)
    for (part in if (is_lone) parts[-1] else parts) {
      print_part <- if (length(dim(part)) == 2) function(...) print_corner(..., 100, 100) else print
      print_part(part, digits = digits, ...)
    }
  }
  invisible(x)
}

model_nobs <- function(object, ...) {
  check_method_dots("nobs", ...)
  facts_of(object)$nobs
}

# With any dot spelt out, as update() needs.
model_formula <- function(x, ...) {
  if (is.null(x[["design"]])) abort("The model was not fitted from a formula.")
  formula(check_model(x, "design")$design$terms)
}

# A column of the data may be named like one that the table adds, such as `size`.
model_tidy <- function(x, ...) {
  table <- as_argument_errors(facts_of(x)$tidy(...))
  as_tidy_table(setNames(table, make.unique(names(table))))
}

model_glance <- function(x, ...) {
  check_dots_empty(...)
  facts <- facts_of(x)
  as_tidy_table(list2DF(lapply(c(facts$glance, nobs = facts$nobs), unname)))
}

model_augment <- function(x, data = NULL, newdata = NULL, ...) {
  facts <- facts_of(x)
  # A formula finds its variables in any rows. Other fits know theirs only by position.
  if (!is.null(x[["design"]]) || !facts$keeps_rows) newdata <- newdata %||% data
  columns <- as_argument_errors(facts$augment(newdata, ...))
  rows <- NROW(columns[[1]])
  if (is.null(newdata)) {
    pad <- function(part) if (NROW(part) < rows) naresid(x$na.action, part) else part
    response <- if (!is.null(facts$response)) pad(facts$response)
    data <- data %||% if (!is.null(x[["x"]])) pad(x[["x"]])
    if (!is.null(data)) data <- fitted_rows(as_table(data), rows, x$na.action)
  } else {
    response <- if (!is.null(facts$response)) design_response(x[["design"]], newdata)
    # A plain vector may be one row of several columns.
    is_one_row <- is.vector(newdata, "numeric") && rows == 1 && length(newdata) > 1
    data <- as_table(if (is_one_row) t(newdata) else newdata)
  }
  if (!is.null(response)) columns$.resid <- one_as_vector(as.matrix(response)) - columns$.fitted
  add_columns(data %||% list2DF(nrow = rows), columns)
}

add_columns <- function(data, columns) {
  added <- unlist(unname(Map(spread_columns, columns, names(columns))), recursive = FALSE)
  labels <- attr(data, "row.names")
  if (is.character(labels) && any(labels != seq_along(labels))) added$.rownames <- labels
  data[names(added)] <- added
  as_tidy_table(data[order(names(data) != ".rownames")])
}

as_table <- function(x) {
  if (is_gpu_array(x)) x <- as_plain(x)
  if (is.list(x)) as.data.frame(x, optional = TRUE) else as.data.frame(x)
}

# The rows of `data` that a fit has `count` values for.
fitted_rows <- function(data, count, na.action) {
  if (nrow(data) == count) {
    return(data)
  }
  if (nrow(data) != count + length(na.action)) {
    abort("`data` has ", nrow(data), " rows, and the fit ", count, ". Give others as `newdata`.")
  }
  data[-as.vector(na.action), , drop = FALSE]
}

# A vector, or each column of a matrix, in a named list.
spread_columns <- function(values, name) {
  if (!is.matrix(values)) {
    return(setNames(list(unname(values)), name))
  }
  numbers <- seq_len(ncol(values))
  columns <- lapply(numbers, function(j) unname(values[, j]))
  setNames(columns, paste0(name, colnames(values) %||% numbers))
}

as_tidy_table <- function(table) {
  rownames(table) <- NULL
  if (!requireNamespace("tibble", quietly = TRUE)) {
    return(table)
  }
  tibble::as_tibble(table, .name_repair = "minimal")
}

# Named parameters, as tidy() gives them.
term_table <- function(estimates, ...) {
  data.frame(term = names(estimates), estimate = unname(estimates), ...)
}

# A matrix with the columns of the data, such as centres, for a data frame.
labelled_rows <- function(x) `dimnames<-`(x, list(NULL, column_labels(x)))

# What tidy() gives for a clustering, as broom does for kmeans().
cluster_table <- function(centers, ...) {
  data.frame(labelled_rows(centers), ..., cluster = gl(nrow(centers), 1), check.names = FALSE)
}

# What augment() adds for a clustering into `count` clusters.
cluster_column <- function(labels, count) list(.cluster = factor(labels, seq_len(count)))

# What geom_smooth() draws of a model that has no band.
model_curve <- function(model, xseq, se, level) {
  data.frame(x = xseq, y = as.vector(predict(model, data.frame(x = xseq))))
}
