# EM for mixtures of Gaussians. The engine sums over the rows, and the rest is done here. A mixture
# is a list of `covariance`, `proportions`, `means` and `covariances`, as gpu_gmm() returns them.

run_em <- function(data, clusters, settings, progress) {
  origin <- data$survey$mean
  moments_under <- function(mixture) {
    sums <- .Call(ffi_mixture_moments, c(data, engine_mixture(mixture), list(origin = origin)))
    if (!is.finite(sums$loglik)) {
      abort("The likelihood overflows ", data$precision, ": rescale `x`.", kind = "numeric")
    }
    sums
  }
  # Under components as narrow as these, each row belongs wholly to its nearest centre.
  total <- sum(clusters$weights)
  narrow <- max(1e-6 * sum(clusters$withinss), 1e-12 * clusters$total) / total
  mixture <- equal_spheres(clusters$centers, if (narrow > 0) narrow else 1, settings$covariance)
  sums <- moments_under(mixture)
  floor <- variance_floors(read_moments(sums$moments, mixture), data$survey, settings)

  history <- numeric()
  converged <- FALSE
  while (length(history) < settings$maxit && !converged) {
    mixture <- maximise(mixture, sums$moments, origin, floor)
    sums <- moments_under(mixture)
    converged <- isTRUE(sums$loglik - history[length(history)] <= settings$tol * total)
    history <- c(history, sums$loglik)
    progress(length(history) / settings$maxit)
  }
  c(mixture, list(
    loglik = sums$loglik * data$weight_unit, nobs = total * data$weight_unit,
    iter = length(history), converged = converged, history = history * data$weight_unit
  ))
}

equal_spheres <- function(means, variance, covariance) {
  k <- nrow(means)
  d <- ncol(means)
  covariances <- switch(covariance,
    full = array(diag(variance, d), c(d, d, k)),
    diagonal = matrix(variance, k, d),
    spherical = rep(variance, k)
  )
  list(
    covariance = covariance, proportions = rep(1 / k, k), means = means, covariances = covariances
  )
}

engine_mixture <- function(mixture) {
  d <- ncol(mixture$means)
  identity <- if (mixture$covariance == "full") diag(d)
  spreads <- switch(mixture$covariance,
    full = apply(mixture$covariances, 3, function(sigma) backsolve(chol(sigma), identity)),
    diagonal = mixture$covariances,
    spherical = rep(mixture$covariances, d)
  )
  list(
    full = mixture$covariance == "full", proportions = mixture$proportions, means = mixture$means,
    spreads = spreads
  )
}

score_mixture <- function(mixture, x, type, precision, unchecked = FALSE) {
  # Not a matrix product: a threaded BLAS would go on spinning beside the engine's threads.
  origin <- colSums(mixture$means * proportions(mixture$proportions))
  rows <- list(x = x, type = type, precision = precision, origin = origin, unchecked = unchecked)
  .Call(ffi_mixture_scores, c(engine_mixture(mixture), rows))
}

# Each component's `weight`, and a row of `means` and of `variances`, from the engine's sums.
read_moments <- function(moments, mixture) {
  columns <- seq_len(ncol(mixture$means))
  d <- length(columns)
  squares <- if (mixture$covariance == "full") 1 + columns * (d + 2) else 1 + d + columns
  weight <- pmax(moments[1, ], .Machine$double.xmin)
  means <- t(moments[1 + columns, , drop = FALSE]) / weight
  variances <- t(moments[squares, , drop = FALSE]) / weight - means^2
  list(weight = weight, means = means, variances = variances)
}

# The least variance in each column. It also keeps clear of the rounding in the sums, which is in
# proportion to the variance of the whole column.
variance_floors <- function(found, survey, settings) {
  pooled <- colSums(found$variances * found$weight) / sum(found$weight)
  floor <- pmax(settings$floor * pooled, 1e-13 * survey$sd^2)
  constant <- survey$min == survey$max | floor < 1e-290
  floor[constant] <- if (all(constant)) settings$floor else min(floor[!constant])
  floor
}

maximise <- function(mixture, moments, origin, floor) {
  found <- read_moments(moments, mixture)
  k <- length(found$weight)
  # A component that no row reaches stays where it is, at the floor.
  alive <- found$weight > 1e-100
  mixture$proportions <- found$weight / sum(found$weight)
  mixture$means[alive, ] <- (found$means + rep(origin, each = k))[alive, ]
  spread <- switch(mixture$covariance,
    full = full_covariances(moments, found, floor),
    diagonal = raise_variances(found$variances, rep(floor, each = k)),
    spherical = raise_variances(rowMeans(found$variances), mean(floor))
  )
  mixture[names(spread)] <- spread
  mixture
}

raise_variances <- function(variances, floor) {
  list(covariances = pmax(variances, floor), collapsed = rowSums(as.matrix(variances < floor)) > 0)
}

# Raising the eigenvalues to the floor gives the most likely covariance that respects it.
full_covariances <- function(moments, found, floor) {
  d <- length(floor)
  k <- ncol(moments)
  unit <- tcrossprod(sqrt(floor))
  identity <- diag(d)
  covariances <- array(0, c(d, d, k))
  collapsed <- logical(k)
  for (j in seq_len(k)) {
    products <- matrix(moments[, j], d + 1)[-1, -1, drop = FALSE] / found$weight[j]
    scaled <- ((products + t(products)) / 2 - tcrossprod(found$means[j, ])) / unit
    collapsed[j] <- !has_cholesky(scaled - identity)
    if (collapsed[j]) {
      axes <- eigen(scaled, symmetric = TRUE)
      # Beyond this ratio of variances, the matrix could not be factorised.
      variances <- pmax(axes$values, 1, 1e-13 * axes$values[1])
      scaled <- crossprod(t(axes$vectors) * sqrt(variances))
    }
    covariances[, , j] <- scaled * unit
  }
  list(covariances = covariances, collapsed = collapsed)
}
