#' k-means clustering
#'
#' `gpu_kmeans()` stands in for [stats::kmeans()]: it takes the same arguments (give `algorithm` and
#' `trace` by name), and its result works wherever that function's does.
#'
#' Given centres, it runs Lloyd's algorithm from them. Given a number, it chooses them by greedy
#' k-means++, and then improves them by *moves*, a local search that splits the worst clusters and
#' merges the pairs that cost least. So one start is usually enough. For many rows, the seeding and
#' the moves work on a weighted sample, and Lloyd's algorithm on all rows. An empty cluster gets a
#' new centre on a row that is far from its own. Data that do not fit in the device's memory stream
#' through it.
#'
#' Every row gets the centre that is nearest in double precision, and sums lose nothing to rounding.
#' `precision` sets only how the data are stored, and they stay in double if an extreme value would
#' cost the others their digits. A value so extreme that even double precision cannot hold it beside
#' the others, such as a fill value of 1e36, is an error that names its row.
#'
#' @param x A numeric matrix, vector, data frame or [gpu_array()], with a row for each observation;
#'   or [gpu_chunks()] of such, which are read once for each iteration.
#' @param formula,data,subset A one-sided formula, the data frame that has its variables, and the
#'   rows to use: see [cudastat-models].
#' @param ... With a formula, the other arguments.
#' @param centers The number of clusters, or a matrix or data frame with a starting centre in each
#'   row. For one column, a vector of several centres also serves.
#' @param iter.max A whole number: the most iterations of each start. Moves may take about four
#'   times as many besides.
#' @param nstart A whole number of starts, of which the best is kept. Given centres make one start.
#' @param precision `"double"` or `"single"`. The default is that of a `gpu_array`, else double.
#' @param weights `NULL`, or a number for each row that is not negative. A row of weight 2 counts as
#'   two rows in centres and sums of squares.
#' @param tol A number: also stop once an iteration lowers the sum of squares by less than this
#'   share of it. At 0, it stops only when no row changes cluster.
#' @param moves `TRUE` or `FALSE`: try the moves? They take most of the time for small data.
#' @param callback `NULL`, or a function that is called after each iteration with a list of
#'   `centers`, `iteration`, `start`, `objective` (the sum of squares within clusters) and `changed`
#'   (how many rows changed cluster). If it returns `FALSE`, the run stops.
#' @param na.action What to do with incomplete rows: [na.fail()], [na.omit()] or [na.exclude()].
#' @param algorithm `"Lloyd"`, or its other name `"Forgy"`. `"Hartigan-Wong"` goes on from there by
#'   moving single rows, until no transfer lowers the sum of squares. `"MacQueen"` runs in base R
#'   from given centres; otherwise Lloyd's result is one of its own. These two need `x` in memory.
#' @param trace `TRUE` (or a positive number) reports each iteration in a message.
#' @param cl `NULL`, or a cluster of workers to share the rows: see [gpu_chunks()].
#' @return A list of class `c("gpu_kmeans", "kmeans")`, with the fields of [stats::kmeans()]:
#'   `cluster`, `centers`, `totss`, `withinss`, `tot.withinss`, `betweenss`, `size`, `iter` and
#'   `ifault` (2 if it stopped short, which also gives a warning, else 0). It adds `converged`;
#'   `weight`, the total weight of each cluster; `objective`, the sum of squares after each
#'   iteration; and `sample`, a few thousand rows for `plot()`. Under `na.exclude`, `cluster` is
#'   `NA` for an incomplete row.
#' @seealso [predict.gpu_kmeans()], [gpu_gmm()], [gpu_som()], [gpu_vocabulary_tree()],
#'   `vignette("clustering", package = "cudastat")`
#' @examples
#' set.seed(1)
#' fit <- gpu_kmeans(iris[1:4], 3)
#' table(fit$cluster, iris$Species)
#' predict(fit, iris[c(1, 51, 101), ])
#' plot(fit)
#'
#' # Stop as soon as fewer than five rows change cluster.
#' gpu_kmeans(faithful, faithful[1:4, ], callback = function(step) step$changed >= 5)$iter
#' @export
gpu_kmeans <- function(x, ...) UseMethod("gpu_kmeans", dispatch_object(x, ...))

#' @rdname gpu_kmeans
#' @method gpu_kmeans default
#' @export
gpu_kmeans.default <- function(x, centers, iter.max = 100, nstart = 1, precision = NULL,
                               weights = NULL, tol = 0, moves = TRUE, callback = NULL,
                               na.action = na.fail,
                               algorithm = c("Lloyd", "Forgy", "Hartigan-Wong", "MacQueen"),
                               trace = FALSE, cl = NULL, ...) {
  check_dots_empty(...)
  if (missing(centers)) abort("`centers` must be a number of clusters, or a matrix of centres.")
  settings <- list(
    maxit = check_count(iter.max), nstart = check_count(nstart),
    tol = check_number(tol, min = 0), moves = check_flag(moves)
  )
  algorithm <- check_choice(algorithm)
  if (is_chunks(x) && !algorithm %in% c("Lloyd", "Forgy")) {
    abort("Data in pieces take only Lloyd's `algorithm`.")
  }
  if (!is.null(callback)) check_function(callback)
  trace <- if (is_number(trace)) trace > 0 else check_flag(trace)
  count_workers(cl)
  use_cpu_if_small(x, count_cells(x) * count_centres(centers) * settings$nstart <= 1e6)
  data <- if (is_chunks(x)) {
    open_pieces(x, cl, weights, precision, na.action)
  } else {
    cluster_data(x, weights, precision, na.action)
  }
  start <- check_centers(centers, data)
  if (!is.null(start$centers)) settings$nstart <- 1
  if (!is.null(start$centers) && algorithm == "MacQueen") {
    start$centers <- macqueen_centers(data, start$centers, settings$maxit)
  }
  if (!is.null(cl) && !is_chunks(x)) data$workers <- share_rows(data, cl)

  watcher <- kmeans_watcher(data, callback, trace)
  found <- if (is.null(data$workers)) {
    run_kmeans(data, start, settings, watcher$see, wants_centres = !is.null(callback))
  } else {
    kmeans_in_pieces(data, start, settings, watcher$see)
  }
  if (algorithm == "Hartigan-Wong" && start$k > 1 && !found$stopped) {
    found <- transfer_rows(data, found, settings)
  }
  if (!found$converged && !found$stopped) {
    warn(
      "k-means did not converge in ", count_of(found$iter, "iteration"),
      ". Raise `iter.max`, or set `tol`.",
      kind = "convergence"
    )
  }
  new_kmeans(found, data, watcher$objectives(found$start))
}

#' @rdname gpu_kmeans
#' @method gpu_kmeans formula
#' @export
gpu_kmeans.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights", response = FALSE)
  with_formula(gpu_kmeans.default(x = model$x, ..., weights = model$weights), model)
}

run_kmeans <- function(data, start, settings, watcher = function(step) FALSE,
                       wants_centres = FALSE, sweeps = NULL) {
  calls <- list(watcher = watcher, wants_centres = wants_centres, sweeps = sweeps)
  .Call(ffi_kmeans, c(data, start, settings, calls))
}

# `see` takes each iteration from the engine and returns TRUE to stop it; `objectives` gives the
# record of one start.
kmeans_watcher <- function(data, callback, trace) {
  record <- numeric()
  firsts <- integer()
  see <- function(step) {
    step$objective <- step$objective * data$weight_unit
    record[length(record) + 1] <<- step$objective
    if (step$iteration == 1) firsts[length(firsts) + 1] <<- length(record)
    step$start <- length(firsts)
    if (trace) {
      message(sprintf(
        "Iteration %d: sum of squares %.8g, %d rows changed",
        step$iteration, step$objective, step$changed
      ))
    }
    if (is.null(callback)) {
      return(FALSE)
    }
    step$centers <- name_centers(step$centers, data$x)
    isFALSE(callback(step))
  }
  objectives <- function(start) record[firsts[start]:(c(firsts[-1] - 1, length(record))[start])]
  list(see = see, objectives = objectives)
}

new_kmeans <- function(found, data, objective) {
  k <- nrow(found$centers)
  weight <- found$weights * data$weight_unit
  withinss <- found$withinss * data$weight_unit
  shares <- proportions(found$weights)
  apart <- found$centers - rep(colSums(found$centers * shares), each = k)
  betweenss <- sum(weight * rowSums(apart^2))
  objective[length(objective)] <- sum(withinss)

  cluster <- found$cluster
  new_fit(c("gpu_kmeans", "kmeans"), data = data, list(
    cluster = label_as_rows(cluster, data), centers = name_centers(found$centers, data$x),
    totss = sum(withinss) + betweenss, withinss = withinss, tot.withinss = sum(withinss),
    betweenss = betweenss,
    size = if (is.null(data$weights)) as.integer(weight) else tabulate(cluster, k),
    iter = found$iter, ifault = if (found$converged) 0L else 2L, converged = found$converged,
    weight = weight, objective = objective, sample = cluster_sample(data, cluster)
  ))
}
