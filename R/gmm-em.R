# EM for mixtures of Gaussians. The engine sums over the rows, and the rest is done here. A mixture
# is a list of `covariance`, `proportions`, `means` and `covariances`, as gpu_gmm() returns them.

# A `run` of EM is its `mixture`, that mixture's `moments`, the variances that it `began` with, the
# `history` of the log-likelihood, and whether it has `converged`.
begin_em <- function(data, spheres, settings) {
  k <- nrow(spheres$means)
  d <- ncol(spheres$means)
  root <- spheres$root
  full <- settings$covariance == "full"
  # Only a diagonal mixture can tell columns' scales apart, and it has the same moments.
  first <- list(covariance = if (full) "full" else "diagonal", proportions = rep(1 / k, k))
  first$means <- spheres$means
  first$covariances <- if (full) {
    array(if (is.matrix(root)) crossprod(root) else diag(root^2, d), c(d, d, k))
  } else {
    matrix(root^2, k, d, byrow = TRUE)
  }
  moments <- moments_under(data, first)$moments
  first$covariance <- settings$covariance
  began <- pooled_variances(read_moments(moments, first), data)
  list(mixture = first, moments = moments, began = began, history = numeric(), converged = FALSE)
}

# Up to `steps` more iterations.
continue_em <- function(data, run, settings, steps = Inf, progress = function(done) NULL) {
  last <- min(settings$maxit, length(run$history) + steps)
  while (length(run$history) < last && !run$converged) {
    run$mixture <- maximise(run$mixture, run$moments, data, run$began, settings$floor)
    sums <- moments_under(data, run$mixture)
    run$moments <- sums$moments
    run$converged <- isTRUE(abs(sums$loglik - last_loglik(run)) <= settings$tol * data$total)
    run$history <- c(run$history, sums$loglik)
    progress(length(run$history) / settings$maxit)
  }
  run
}

moments_under <- function(data, mixture) {
  sums <- .Call(ffi_mixture_moments, c(data, engine_mixture(mixture)))
  if (!is.finite(sums$loglik)) {
    far <- describe_far_value(data$x, data$survey, "x", omitted = data$na.action)
    abort(
      "The likelihood overflows ", data$precision, ", and ", far, ": rescale it.",
      kind = "numeric"
    )
  }
  sums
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
  # A far component would draw it away from all the others.
  j <- which.max(mixture$proportions)
  variances <- switch(mixture$covariance,
    full = diag(as.matrix(mixture$covariances[, , j])),
    diagonal = mixture$covariances[j, ],
    spherical = mixture$covariances[j]
  )
  origin <- ifelse((origin - mixture$means[j, ])^2 > 1e4 * variances, mixture$means[j, ], origin)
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

# The variance within the components in each column, or where there is none a stand-in for it.
pooled_variances <- function(found, data) {
  near <- !is_far_component(found, data)
  if (!any(near)) near[] <- TRUE
  squares <- found$variances * found$weight
  pooled <- colSums(squares[near, , drop = FALSE]) / sum(found$weight[near])
  pooled <- pmax(pooled, 1e-7 * data$bulk$sd^2)
  constant <- data$bulk$min == data$bulk$max | pooled < 1e-284
  pooled[constant] <- if (all(constant)) 1 else min(pooled[!constant])
  pooled
}

# Is each component's mean among the stray values of a column?
is_far_component <- function(found, data) {
  means <- t(found$means) + data$origin
  colSums(means < data$bulk$low | means > data$bulk$high) > 0
}

maximise <- function(mixture, moments, data, pooled, least_share) {
  found <- read_moments(moments, mixture)
  k <- length(found$weight)
  d <- length(pooled)
  # A component that no row reaches stays where it is, at the floor.
  alive <- found$weight > 1e-100
  mixture$proportions <- found$weight / sum(found$weight)
  mixture$means[alive, ] <- (found$means + rep(data$origin, each = k))[alive, ]
  # The floor also keeps clear of the rounding in the sums.
  floor <- pmax(1e-13 * found$means^2, rep(least_share * pooled, each = k))
  spread_over <- function(floor) {
    switch(mixture$covariance,
      full = full_covariances(moments, found, floor),
      diagonal = raise_variances(found$variances, floor),
      spherical = raise_variances(rowMeans(found$variances), rowMeans(floor))
    )
  }
  spread <- spread_over(floor)
  # Stray rows say nothing of their own spread, so they borrow that of the others.
  rows <- found$weight * data$weight_unit
  is_small <- rows < 1.5 | mixture$proportions < 0.02
  strays <- spread$least < 1 & is_small & is_far_component(found, data)
  if (any(strays)) {
    floor[strays, ] <- pmax(floor, rep(pooled, each = k))[strays, ]
    spread <- spread_over(floor)
  }
  mixture$covariances <- spread$covariances
  mixture$collapsed <- spread$least < 1 & !strays
  needed <- if (mixture$covariance == "full") d + 1 else 2
  narrowness <- spread$least * least_share
  mixture$spurious <- !strays & (rows < needed + 0.5 | narrowness < 10^(-rows / needed))
  mixture
}

# These two give the `covariances`, and each component's `least` variance as a multiple of the
# floor.

raise_variances <- function(variances, floor) {
  ratios <- as.matrix(variances / floor)
  least <- ratios[cbind(seq_len(nrow(ratios)), max.col(-ratios, "first"))]
  list(covariances = pmax(variances, floor), least = least)
}

# Raising the eigenvalues to the floor gives the most likely covariance that respects it.
full_covariances <- function(moments, found, floor) {
  d <- ncol(floor)
  k <- ncol(moments)
  covariances <- array(0, c(d, d, k))
  least <- numeric(k)
  for (j in seq_len(k)) {
    unit <- tcrossprod(sqrt(floor[j, ]))
    products <- matrix(moments[, j], d + 1)[-1, -1, drop = FALSE] / found$weight[j]
    scaled <- ((products + t(products)) / 2 - tcrossprod(found$means[j, ])) / unit
    least[j] <- least_eigenvalue(scaled)
    if (least[j] < 1) {
      axes <- eigen(scaled, symmetric = TRUE)
      # Beyond this ratio of variances, the matrix could not be factorised.
      variances <- pmax(axes$values, 1, 1e-13 * axes$values[1])
      scaled <- crossprod(t(axes$vectors) * sqrt(variances))
    }
    covariances[, , j] <- scaled * unit
  }
  list(covariances = covariances, least = least)
}

# Of a covariance in units of the floor. Far above that, where its value is of no interest, a
# Cholesky factor shows so more quickly.
least_eigenvalue <- function(x) {
  if (nrow(x) > 10 && has_cholesky(x - diag(1e4, nrow(x)))) {
    return(Inf)
  }
  min(eigen(x, symmetric = TRUE, only.values = TRUE)$values)
}
