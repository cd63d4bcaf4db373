#' Mixtures of Gaussians
#'
#' `gpu_gmm()` fits a mixture of `k` Gaussians by EM, started from [gpu_kmeans()]. Scoring keeps no
#' table of rows by components, so thousands of components and millions of rows are fine.
#' Since k-means goes by plain distance, first put columns in comparable units.
#'
#' The likelihood of a mixture grows without bound as a component shrinks onto a point or a plane.
#' So no component may, in any direction, have a variance below `variance_floor` times the variance
#' within the starting clusters. One that ends at the floor is marked as `collapsed`, with a
#' warning; all others are exactly as maximum likelihood has them.
#'
#' @inheritParams gpu_kmeans
#' @param x A numeric matrix, vector, data frame or [gpu_array()], with a row for each observation.
#' @param k The number of components, or a matrix or data frame of centres to start k-means from.
#' @param covariance Each component's own covariance is `"full"`, `"diagonal"` or `"spherical"`.
#'   mclust calls these models VVV, VVI and VII.
#' @param weights `NULL`, or for each row the number of rows that it stands for.
#' @param nstart A whole number of starts; those after the first are from k-means++ seeds. The best
#'   that has not collapsed is kept. Several help where clusters overlap or differ much in size.
#' @param tol A number. EM has converged when the mean log-likelihood of a row rises by less.
#' @param maxit A whole number: the most iterations of each start.
#' @param variance_floor A number between 0 and 1: see Details.
#' @param precision `"double"` or `"single"`, for likelihoods; sums are always in double. The
#'   default is that of a `gpu_array`, else double.
#' @return A list of class `gpu_gmm`, with `proportions`; `means`, a row for each component;
#'   `covariances`, which is an array with a matrix for each component, a matrix of variances shaped
#'   as `means`, or a vector of variances; `cluster`, each row's most probable component; `loglik`,
#'   `df` and `nobs`; `iter` and `converged`; `collapsed`, for each component; and `history`, the
#'   log-likelihood at each iteration.
#' @seealso [predict.gpu_gmm()]
#' @examples
#' set.seed(1)
#' fit <- gpu_gmm(iris[1:4], 3)
#' fit
#' table(fit$cluster, iris$Species)
#'
#' # Lower is better.
#' sapply(1:4, function(k) BIC(gpu_gmm(faithful, k)))
#' @export
gpu_gmm <- function(x, k, covariance = c("full", "diagonal", "spherical"), weights = NULL,
                    nstart = 1, tol = 1e-6, maxit = 1000, variance_floor = 1e-6, precision = NULL,
                    na.action = na.fail) {
  if (missing(k)) abort("`k` must be a number of components, or a matrix of centres.")
  settings <- list(
    covariance = check_choice(covariance), tol = check_number(tol, min = 0),
    maxit = check_count(maxit), floor = check_number(variance_floor, above = 0, below = 1)
  )
  nstart <- check_count(nstart)
  data <- cluster_data(x, weights, precision, na.action)
  start <- check_centers(k, data, "k")
  check_mixture_size(start$k, ncol(data$x), settings$covariance)
  if (!is.null(start$centers)) nstart <- 1
  as_given <- data$x
  data$x <- keep_on_device(data$x)

  progress <- progress_bar("EM")
  best <- NULL
  for (i in seq_len(nstart)) {
    clusters <- starting_clusters(data, start, thorough = i == 1)
    fit <- run_em(data, clusters, settings, function(done) progress((i - 1 + done) / nstart))
    if (is.null(best) || is_better_mixture(fit, best)) best <- fit
  }
  warn_about_mixture(best)
  cluster <- score_mixture(best, data$x, "class", data$precision)
  data$x <- as_given
  new_gmm(best, data, cluster)
}

check_mixture_size <- function(k, columns, covariance) {
  if (k > 2^24 || k * (columns + 1)^(1 + (covariance == "full")) > 2^28) {
    abort(
      count_of(k, "component"), " with ", covariance, " covariances in ",
      count_of(columns, "column"), " have too many parameters: the limit is 2^28."
    )
  }
}

# A thorough k-means would lead every start to the same place.
starting_clusters <- function(data, start, thorough) {
  settings <- list(maxit = if (thorough) 30 else 1, nstart = 1, tol = 1e-4, moves = thorough)
  .Call(ffi_kmeans, c(data, start, settings, watcher = function(step) FALSE, wants_centres = FALSE))
}

is_better_mixture <- function(fit, best) {
  if (any(fit$collapsed) != any(best$collapsed)) any(best$collapsed) else fit$loglik > best$loglik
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
  k <- nrow(fit$means)
  d <- ncol(fit$means)
  fit$means <- name_centers(fit$means, data$x)
  names <- dimnames(fit$means)
  if (fit$covariance == "full") dimnames(fit$covariances) <- names[c(2, 2, 1)]
  if (fit$covariance == "diagonal") dimnames(fit$covariances) <- names
  spreads <- c(full = d * (d + 1) / 2, diagonal = d, spherical = 1)[[fit$covariance]]
  new_model(class = "gpu_gmm", c(fit, list(
    cluster = label_as_rows(cluster, data), df = k * (1 + d + spreads) - 1,
    precision = data$precision, sample = cluster_sample(data, cluster), units = data$units,
    na.action = data$na.action
  )))
}
