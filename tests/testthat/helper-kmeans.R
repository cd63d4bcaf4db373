# `n` rows about `k` random centres in `d` columns.
blobs <- function(n, d, k, spread = 0.3) {
  matrix(rnorm(k * d), k)[sample.int(k, n, TRUE), , drop = FALSE] + rnorm(n * d, sd = spread)
}

# The first of the nearest centres, by direct differences.
nearest_centre <- function(x, centers) {
  squares <- vapply(seq_len(nrow(centers)), function(j) {
    colSums((t(x) - centers[j, ])^2)
  }, numeric(nrow(x)))
  max.col(-matrix(squares, nrow(x)), "first")
}

# A model with these centres.
with_centers <- function(centers) {
  fit <- gpu_kmeans(centers[1, , drop = FALSE], 1)
  fit$centers <- centers
  fit
}

# The log of each component's share of the density, a column for each.
log_shares <- function(fit, x) {
  d <- ncol(x)
  matrix(nrow = nrow(x), vapply(seq_along(fit$proportions), function(j) {
    sigma <- switch(fit$covariance,
      full = matrix(fit$covariances[, , j], d),
      diagonal = diag(fit$covariances[j, ], d),
      spherical = diag(fit$covariances[j], d)
    )
    log(fit$proportions[j]) - (d * log(2 * pi) + c(determinant(sigma)$modulus) +
      mahalanobis(x, fit$means[j, ], sigma)) / 2
  }, numeric(nrow(x))))
}

# A mixture with random parameters.
random_mixture <- function(k, d, covariance) {
  covariances <- switch(covariance,
    full = array(rWishart(k, d + 5, diag(d)) / (d + 5), c(d, d, k)),
    diagonal = matrix(runif(k * d, 0.5, 2), k),
    spherical = runif(k, 0.5, 2)
  )
  cudastat:::new_model(class = "gpu_gmm", list(
    covariance = covariance, proportions = proportions(runif(k)), means = matrix(rnorm(k * d), k),
    covariances = covariances
  ))
}

# What gpu_kmeans() gives, less the call, so that fits by different routes compare.
kmeans_result <- function(...) replace(gpu_kmeans(...), "call", NULL)
