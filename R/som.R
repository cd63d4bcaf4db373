#' Self-organising maps
#'
#' `gpu_som()` fits to the data a grid of units, each with a *code* (its codebook vector), so that
#' each row is near some code and units that touch have similar codes. It uses Euclidean distance,
#' so [scale()] columns that are in different units.
#'
#' It runs Kohonen's batch algorithm. In each epoch, every row goes to its nearest unit, and each
#' code moves to a mean of all rows, weighted by `exp(-(d / radius)^4)` for a row whose unit is `d`
#' steps away on the grid. Between the first epoch and the last, that step is over-relaxed by a
#' factor of 1.5. The codes start on the plane of the first principal components, so no random
#' numbers are used. The last `mending` epochs *mend* the map: a row whose two nearest units do not
#' touch also attracts the units around the nearest, and repels the second nearest. That lowers the
#' topographic error.
#'
#' The search and the sums are those of [gpu_kmeans()]: they are exact, and data that do not fit in
#' the device's memory stream through it.
#'
#' Units are numbered along each row of the grid in turn, from the bottom left, as in the kohonen
#' package. Six units touch a hexagon, and eight a square.
#'
#' @param x A numeric matrix, vector, data frame or [gpu_array()], with a row for each observation;
#'   or [gpu_chunks()] of such, which are read once for each epoch, and twice for one that mends.
#' @param grid Two whole numbers: the units in a row, and the rows. There may be 65,536 units.
#' @param topology `"hexagonal"` or `"rectangular"`.
#' @param toroidal `TRUE` or `FALSE`: do opposite edges join? Hexagons then need an even number of
#'   rows.
#' @param epochs A whole number of passes over the data.
#' @param radius `NULL`, or the radius in the first and the last epoch; one number serves for both.
#'   A smaller last radius fits the rows more closely, and a larger one gives a smoother map. By
#'   default it falls from 0.3 times the longer side to `min(0.34 + sqrt(units) / 36, 1.05)`.
#'   That is 0.07 more without mending, and 8% more for squares.
#' @param mending How many of the last epochs mend the map, at the price of one more pass each. With
#'   0 it is Kohonen's algorithm alone.
#' @param init `NULL`, or a matrix or data frame with a starting code for each unit. To refine a
#'   map, give its `codes` and a small `radius`.
#' @param weights `NULL`, or a number for each row that is not negative. A row of weight 2 counts as
#'   two rows in the means and the errors.
#' @param formula,data,subset A one-sided formula, a data frame, and the rows to use: see
#'   [cudastat-models].
#' @param ... For the formula method, the arguments of the default method.
#' @inheritParams gpu_kmeans
#' @return A list of class `gpu_som`:
#'   * `codes`, a matrix with a row for each unit;
#'   * `unit`, the nearest to each row, and `counts`, the rows of each unit;
#'   * `quantization_error`, the mean distance from a row to the code of its unit;
#'   * `topographic_error`, the share of rows whose two nearest units do not touch;
#'   * `positions`, the `x` and `y` of each unit on the grid;
#'   * `grid`, `topology`, `toroidal`, `epochs`, `mending` and `radius`.
#' @seealso [predict.gpu_som()] for predictions and plots.
#' @examples
#' map <- gpu_som(scale(iris[1:4]), grid = c(6, 5))
#' map
#' plot(map, classes = iris$Species)
#'
#' gpu_som(~ lat + long, quakes, grid = c(20, 1), subset = mag > 4.5)
#' @export
gpu_som <- function(x, ...) UseMethod("gpu_som", dispatch_object(x, ...))

#' @rdname gpu_som
#' @export
gpu_som.default <- function(x, grid = c(10, 10), topology = c("hexagonal", "rectangular"),
                            toroidal = FALSE, epochs = 20, radius = NULL, init = NULL,
                            weights = NULL, precision = NULL, na.action = na.fail, cl = NULL,
                            mending = if (epochs >= 20) 4 else 0, ...) {
  check_dots_empty(...)
  grid <- check_map_grid(grid, check_choice(topology), check_flag(toroidal))
  epochs <- check_count(epochs, max = 1e6)
  mending <- check_count(mending, min = 0, max = epochs)
  radius <- check_radius(radius %||% default_radius(grid, mending))
  count_workers(cl)
  data <- if (is_chunks(x)) {
    open_pieces(x, cl, weights, precision, na.action)
  } else {
    cluster_data(x, weights, precision, na.action)
  }
  codes <- if (is.null(init)) principal_codes(data, grid) else check_codes(init, data, grid)
  if (!is.null(cl) && !is_chunks(x)) data$workers <- share_rows(data, cl)

  found <- train_map(data, grid, codes, radius_schedule(radius, epochs), mending)
  errors <- found$sums / total_weight(data)
  new_fit("gpu_som", data = data, list(
    codes = name_centers(found$codes, data$x), unit = label_as_rows(found$unit, data),
    counts = found$counts, quantization_error = errors[1],
    topographic_error = errors[2], positions = do.call(cbind, unit_places(grid)), grid = grid$size,
    topology = grid$topology, toroidal = grid$toroidal, epochs = epochs, radius = radius,
    mending = mending, nobs = count_observations(found$unit, data$weights)
  ))
}

#' @rdname gpu_som
#' @export
gpu_som.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights", response = FALSE)
  with_formula(gpu_som.default(x = model$x, ..., weights = model$weights), model)
}

check_radius <- function(radius) {
  radius <- on_host(decoded(radius))
  if (!is.numeric(radius) || !length(radius) %in% 1:2) {
    refuse(radius, "radius", "one or two numbers")
  }
  rep_len(vapply(radius, check_number, 0, min = 1e-3, max = 1e6, arg = "radius"), 2)
}

check_codes <- function(init, data, grid) {
  codes <- as_plain(match_columns(init, colnames(data$x), ncol(data$x), "init", data$units))
  check_magnitude(check_finite(codes, "init"), "init")
  if (nrow(codes) != prod(grid$size)) {
    abort("`init` has ", count_of(nrow(codes), "row"), ", and `grid` ", prod(grid$size), " units.")
  }
  unname(codes)
}
