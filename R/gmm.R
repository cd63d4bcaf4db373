#' Mixtures of Gaussians
#'
#' `gpu_gmm()` fits a mixture of `k` Gaussians by EM, and can choose `k` by BIC. It never stores a
#' matrix of rows by components, so thousands of components and millions of rows are fine.
#'
#' EM finds a local maximum, so it starts from several places: [gpu_kmeans()], k-means++ seeds and
#' random rows, on standardised columns. Each start gets 15 iterations, and the best few go on to
#' the end. Use [set.seed()] to repeat a fit.
#'
#' The likelihood of a mixture grows without bound as a component shrinks onto a point or a plane.
#' So no component may, in any direction, have a variance below `variance_floor` times the variance
#' within the starting clusters. One that ends at the floor is marked as `collapsed`, with a
#' warning; all others are exactly as maximum likelihood has them. The exception is a component of
#' stray rows far from all the rest, which gets the variance within the starting clusters.
#'
#' Among starts, and among values of `k`, a fit with a collapsed component is chosen only if every
#' fit has one. The same goes for a *spurious* component, which is narrow only because it has few
#' rows. A component of `n` rows is spurious if `n` is at most `m`, or if it has a variance below
#' `10^(-n / m)` times that within the starting clusters. Here `m` is the number of columns plus one
#' for full covariances, and otherwise 2.
#'
#' @inheritParams gpu_kmeans
#' @param x A numeric matrix, vector, data frame or [gpu_array()], with a row for each observation.
#' @param k The number of components; several numbers, such as `1:9`, to choose the one with the
#'   lowest BIC; or a matrix or data frame of centres to start k-means from.
#' @param covariance Each component's own covariance is `"full"`, `"diagonal"` or `"spherical"`.
#'   mclust calls these models VVV, VVI and VII.
#' @param weights `NULL`, or for each row the number of rows that it stands for.
#' @param nstart A whole number of starts. `NULL` is 30 for small data, and fewer as an iteration
#'   takes longer, down to one. Given centres make one start.
#' @param tol A number. EM has converged when the mean log-likelihood of a row rises by less than
#'   this in an iteration.
#' @param maxit A whole number: the most iterations of each start.
#' @param variance_floor A number between 0 and 1: see Details.
#' @param precision `"double"` or `"single"`, for likelihoods; sums are always in double precision.
#'   The default is that of a `gpu_array`, else double.
#' @return A list of class `gpu_gmm`, with `proportions`; `means`, a row for each component;
#'   `covariances`, which is an array with a matrix for each component, a matrix of variances shaped
#'   as `means`, or a vector of variances; `cluster`, each row's most probable component; `loglik`,
#'   `df` and `nobs`; `iter` and `converged`; `collapsed`, for each component; `history`, the
#'   log-likelihood at each iteration; and `candidates`, a data frame with the `loglik`, `df` and
#'   `BIC` of each `k`, and whether it was `degenerate`: collapsed or spurious.
#' @seealso [predict.gpu_gmm()], [gpu_kmeans()], `vignette("clustering", package = "cudastat")`
#' @examples
#' set.seed(1)
#' fit <- gpu_gmm(iris[1:4], 3)
#' fit
#' table(fit$cluster, iris$Species)
#'
#' fit <- gpu_gmm(faithful, 1:4)
#' fit$candidates
#' plot(fit, "bic")
#' @export
gpu_gmm <- function(x, ...) UseMethod("gpu_gmm", dispatch_object(x, ...))

#' @rdname gpu_gmm
#' @method gpu_gmm default
#' @export
gpu_gmm.default <- function(x, k, covariance = c("full", "diagonal", "spherical"), weights = NULL,
                            nstart = NULL, tol = 1e-6, maxit = 1000, variance_floor = 1e-6,
                            precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  if (missing(k)) abort("`k` must be a number of components, or a matrix of centres.")
  settings <- list(
    covariance = check_choice(covariance), tol = check_number(tol, min = 0),
    maxit = check_count(maxit), floor = check_number(variance_floor, above = 0, below = 1)
  )
  settings$nstart <- if (!is.null(nstart)) check_count(nstart)
  use_cpu_if_small(x, count_cells(x) * count_centres(k) <= 1e5 && NCOL(x) <= 20)
  data <- mixture_data(x, weights, precision, na.action)
  starts <- mixture_starts(decoded(k), data)
  check_mixture_size(starts[[length(starts)]]$k, ncol(data$x), settings$covariance)
  as_given <- data$x
  data$x <- keep_on_device(data$x)

  progress <- progress_bar("EM")
  runs <- lapply(seq_along(starts), function(i) {
    report <- function(done) progress((i - 1 + done) / length(starts))
    search_mixture(data, starts[[i]], settings, report)
  })
  candidates <- compare_mixtures(runs, data)
  chosen <- order(vapply(runs, mixture_fault, 0), candidates$BIC)[1]
  run <- runs[[chosen]]
  best <- c(run$mixture[names(run$mixture) != "spurious"], list(
    loglik = candidates$loglik[chosen], df = candidates$df[chosen],
    nobs = data$total * data$weight_unit, iter = length(run$history), converged = run$converged,
    history = run$history * data$weight_unit, candidates = candidates
  ))
  warn_about_mixture(best)
  cluster <- score_mixture(best, data$x, "class", data$precision)
  data$x <- as_given
  new_gmm(best, data, cluster)
}

#' @rdname gpu_gmm
#' @method gpu_gmm formula
#' @export
gpu_gmm.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights", response = FALSE)
  with_formula(gpu_gmm.default(x = model$x, ..., weights = model$weights), model)
}

# cluster_data(), with the `total` weight, the survey of the `bulk`, and its `origin` and `scales`.
mixture_data <- function(x, weights, precision, na.action) {
  data <- cluster_data(x, weights, precision, na.action)
  bulk <- survey_bulk(data$x, data$survey)
  total <- if (is.null(data$weights)) data$rows else sum(data$weights)
  c(data, list(total = total, bulk = bulk, origin = bulk$mean, scales = column_scaling(bulk)$scale))
}

# What check_centers() gives for each number of components. A range ends where the distinct rows do.
mixture_starts <- function(k, data) {
  if (!is.numeric(k) || length(k) < 2 || !is.null(dim(k))) {
    return(list(check_centers(k, data, "k")))
  }
  if (length(k) > 1000) refuse(k, "k", "up to 1000 whole numbers")
  k <- sort(unique(vapply(as.vector(k), check_count, 0L, arg = "k")))
  rows <- if (is.null(data$weights)) seq_len(data$rows) else which(data$weights > 0)
  sample <- as_plain(take_rows(data$x, rows[scattered_rows(length(rows), max(1e4, 10 * k))]))
  distinct <- length(unique(first_equal_row(sample)))
  lapply(k[k <= max(distinct, k[1])], check_centers, data, "k")
}

compare_mixtures <- function(runs, data) {
  d <- ncol(data$x)
  k <- vapply(runs, function(run) nrow(run$mixture$means), 0L)
  spreads <- c(full = d * (d + 1) / 2, diagonal = d, spherical = 1)[[runs[[1]]$mixture$covariance]]
  loglik <- vapply(runs, last_loglik, 0) * data$weight_unit
  df <- k * (1 + d + spreads) - 1
  list2DF(list(
    k = k, loglik = loglik, df = df, BIC = df * log(data$total * data$weight_unit) - 2 * loglik,
    degenerate = vapply(runs, mixture_fault, 0) > 0
  ))
}

check_mixture_size <- function(k, columns, covariance) {
  if (k > 2^24 || k * (columns + 1)^(1 + (covariance == "full")) > 2^28) {
    abort(
      count_of(k, "component"), " with ", covariance, " covariances in ",
      count_of(columns, "column"), " have too many parameters: the limit is 2^28."
    )
  }
}

warn_about_mixture <- function(fit) {
  if (!fit$converged) {
    warn(
      "EM did not converge in ", count_of(fit$iter, "iteration"), ". Raise `maxit` or `tol`.",
      kind = "convergence"
    )
  }
  if (any(fit$collapsed)) {
    warn(
      sum(fit$collapsed), " of ", count_of(length(fit$collapsed), "component"), " collapsed to ",
      "`variance_floor`, on which the likelihood now depends. Look for repeated rows and for ",
      "columns that are constant or collinear, or try a smaller `k`.",
      kind = "collapse"
    )
  }
}

new_gmm <- function(fit, data, cluster) {
  fit$means <- name_centers(fit$means, data$x)
  names <- dimnames(fit$means)
  if (fit$covariance == "full") dimnames(fit$covariances) <- names[c(2, 2, 1)]
  if (fit$covariance == "diagonal") dimnames(fit$covariances) <- names
  new_fit("gpu_gmm", data = data, c(fit, list(
    cluster = label_as_rows(cluster, data), precision = data$precision,
    sample = cluster_sample(data, cluster)
  )))
}
