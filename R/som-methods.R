#' Use a self-organising map
#'
#' `predict()` gives each row's nearest unit, and `plot()` draws the grid. `tidy()` has a row for
#' each unit, with its place, its count, its height in the U-matrix and its code; `augment()` adds
#' `.unit`. See [cudastat-models] for those and the other methods.
#'
#' @param object,x A result of [gpu_som()].
#' @param newdata `NULL` for the rows of the fit, or a numeric matrix, data frame or [gpu_array()]
#'   with the same columns. Named columns are matched by name.
#' @param which What colours the units, in a panel each. By default it is the first two of these,
#'   unless `classes` or `variables` is given.
#'   * `"umatrix"`: the mean distance from a unit's code to those of the units that touch it. Dark
#'     ridges separate clusters.
#'   * `"counts"`: its number of rows.
#'   * `"planes"`: its code, in a panel for each of `variables`.
#'   * `"classes"`: the commonest of `classes` among its rows. The colour fills as much of the unit
#'     as that class's share.
#' @param classes A factor or vector, with a value for each row of the fit.
#' @param variables The names or numbers of columns. By default, the first 12.
#' @param ... For `plot()`, graphical parameters such as `main`, and `col` for the palette;
#'   otherwise not used.
#' @return `predict()` returns an integer vector, with `NA` for an incomplete row.
#' @seealso [gpu_som()], [cudastat-models]
#' @examples
#' x <- scale(iris[1:4])
#' map <- gpu_som(x, grid = c(6, 5))
#' predict(map, x[c(1, 51, 101), ])
#' summary(map)
#' plot(map)
#' plot(map, "planes")
#' plot(map, classes = iris$Species)
#' @export
predict.gpu_som <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  grid_of(object)
  if (is.null(newdata)) {
    return(check_model(object, "unit")$unit)
  }
  object$centers <- object$codes
  label_rows(object, newdata, "newdata")
}

# The grid of a fit, which it checks.
grid_of <- function(object) {
  check_model(object, c("codes", "counts", "grid", "topology", "toroidal"))
  check_field_sizes(object, grid = 2, toroidal = 1, codes = length(object$codes))
  check_field_fits("grid", all(object$grid >= 1) && prod(object$grid) == NROW(object$codes))
  check_field_sizes(object, counts = nrow(object$codes))
  check_field_fits("topology", isTRUE(object$topology %in% c("hexagonal", "rectangular")))
  list(size = object$grid, topology = object$topology, toroidal = object$toroidal)
}

# For each unit, the mean distance to the codes of those that touch it.
u_matrix <- function(codes, grid) {
  pairs <- adjacent_units(grid)
  gaps <- sqrt(rowSums((codes[pairs[, 1], , drop = FALSE] - codes[pairs[, 2], , drop = FALSE])^2))
  as.vector(tapply(c(gaps, gaps), factor(pairs, seq_len(nrow(codes))), mean), "double")
}

#' @export
coef.gpu_som <- function(object, ...) {
  check_method_dots("coef", ...)
  check_model(object, "codes")$codes
}

#' @export
fitted.gpu_som <- function(object, ...) {
  check_dots_empty(...)
  centre_of_each(object$codes, predict(object))
}

facts_of.gpu_som <- function(object, digits = 4) {
  grid <- grid_of(object)
  errors <- c("quantization_error", "topographic_error")
  check_model(object, c(errors, "epochs", "nobs"))
  model_facts(
    heading = c(
      paste0(
        "Self-organising map: ", grid$size[1], " x ", grid$size[2], ", ", grid$topology,
        if (grid$toroidal) " on a torus", "; ", count_of(object$nobs, "row"), " in ",
        count_of(ncol(object$codes), "column"), "; ", count_of(object$epochs, "epoch")
      ),
      paste0(
        "Quantization error ", format(object$quantization_error, digits = digits),
        ", topographic error ", format(object$topographic_error, digits = digits)
      )
    ),
    nobs = object$nobs,
    glance = c(units = nrow(object$codes), object[c(errors, "epochs")]),
    summary = list(rows_of_a_unit = summary(object$counts), empty_units = sum(object$counts == 0)),
    tidy = function() {
      places <- setNames(unit_places(grid), c("grid_x", "grid_y"))
      data.frame(
        unit = seq_along(object$counts), places, count = object$counts,
        umatrix = u_matrix(object$codes, grid), labelled_rows(object$codes),
        check.names = FALSE
      )
    },
    augment = function(newdata) list(.unit = predict(object, newdata))
  )
}
