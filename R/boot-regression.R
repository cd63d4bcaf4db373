# The coefficients of a regression as the statistic of gpu_boot(): see R/boot-statistics.R.

# The model matrix and then the response, less any offset. Incomplete rows are still there.
regression_columns <- function(formula, data) {
  if (!is.data.frame(data)) data <- as.data.frame(as_plain(as_data_matrix(data, "x")))
  frame <- drop_unused_levels(evaluate_frame(formula, data))
  design <- tryCatch(model.matrix(terms(frame), frame), error = function(e) {
    abort("Cannot use the formula: ", conditionMessage(e))
  })
  response <- as_numbers(model.response(frame))
  if (!is_numbers(response) || NCOL(response) != 1 || ncol(design) == 0) {
    abort("The formula must have one numeric response, and at least one coefficient.")
  }
  columns <- cbind(design, as.vector(response) - (model.offset(frame) %||% 0))
  colnames(columns)[ncol(columns)] <- names(frame)[1]
  columns
}

boot_regression <- function(x, R) {
  p <- ncol(x) - 1
  if (p > 255) abort("This statistic takes at most 255 columns.")
  factors <- qr.default(x[, 1:p, drop = FALSE])
  if (factors$rank < p) {
    aliased <- colnames(x)[factors$pivot[factors$rank + 1]]
    abort("The data do not determine the coefficient `", aliased, "`.", kind = "numeric")
  }
  q <- base::qr.Q(factors)
  residuals <- base::qr.resid(factors, x[, p + 1])
  t0 <- base::qr.coef(factors, x[, p + 1])
  inverse <- base::backsolve(base::qr.R(factors), diag(p))
  far <- dominant_rows(x)
  t <- if (length(far)) {
    t(resampled_coefficients(x, far, R))
  } else {
    t(t0 + inverse %*% resampled_moves(q, residuals, R))
  }
  warn_undefined(t, "do not determine all coefficients")
  list(t0 = t0, t = t, influence = nrow(x) * tcrossprod(q * residuals, inverse))
}

# A column of `p` for each row of `means`, from `solve(root, r)`. That is given the pivoted Cholesky
# factor of the leading `size` columns' mean products, and may give NULL.
solve_resamples <- function(means, size, rows, p, solve) {
  upper <- which(upper.tri(diag(size), diag = TRUE))
  gram <- matrix(0, size, size)
  show_progress <- progress_bar("Solving")
  solved <- matrix(NA_real_, p, nrow(means))
  for (r in seq_len(nrow(means))) {
    gram[upper] <- means[r, seq_along(upper)]
    root <- suppressWarnings(chol.default(gram, pivot = TRUE, tol = 1e-10 / rows))
    solved[, r] <- solve(root, r) %||% NA
    if (r %% 64 == 0) show_progress(r / nrow(means))
  }
  solved
}

# With X = QR, a resample with row counts W moves the coefficients by R^-1 (Q'WQ)^-1 Q'We, for
# residuals e. Q'WQ is near the identity, so its normal equations lose nothing.
resampled_moves <- function(q, residuals, R) {
  p <- ncol(q)
  means <- resample_means(cbind(q, residuals), R, products = TRUE)
  solve_resamples(means, p, nrow(q), p, function(root, r) {
    pivot <- attr(root, "pivot")
    if (attr(root, "rank") == p) {
      replace(numeric(p), pivot, base::chol2inv(root) %*% means[r, product_at(pivot, p + 1)])
    }
  })
}

# Rows with a value whose square is 1e4 times the sum of the usual ones in its column. A resample
# without them is nothing like the data. Past 20 in a column, none is without.
dominant_rows <- function(x) {
  survey <- survey_columns(x)
  sample <- sorted_sample(x, 1001)
  unique(unlist(lapply(seq_len(ncol(x)), function(j) {
    middle <- sample[ceiling(nrow(sample) / 2), j]
    apart <- abs((if (all(sample[, j] == middle)) x[, j] else sample[, j]) - middle)
    apart <- sort(apart[apart > 0])
    limit <- 100 * sqrt(nrow(x)) * apart[ceiling(length(apart) / 2)]
    if (isTRUE(max(survey$max[j] - middle, middle - survey$min[j]) > limit)) {
      apart <- abs(x[, j] - middle)
      utils::head(order(apart, decreasing = TRUE), min(20, sum(apart > limit)))
    }
  })))
}

# The `far` rows enter each resample's least squares as they are, as often as they were drawn, and
# the others as a triangle.
resampled_coefficients <- function(x, far, R) {
  n <- nrow(x)
  p <- ncol(x) - 1
  others <- x
  others[far, ] <- 0
  factors <- qr.default(others, LAPACK = TRUE)
  q <- base::qr.Q(factors)
  q[far, ] <- 0
  triangle <- base::qr.R(factors)[, order(factors$pivot), drop = FALSE]
  start <- generator_state()
  means <- resample_means(q, R, products = TRUE)
  shares <- do.call(cbind, lapply(split(far, seq_along(far) %/% 8), function(rows) {
    restore_generator(start) # for the same resamples
    resample_means(outer(seq_len(n), rows, `==`) + 0, R)
  }))
  negligible <- 1e-20 * colSums(triangle^2) / n
  solve_resamples(means, ncol(q), n, p, function(root, r) {
    kept <- seq_len(attr(root, "rank"))
    rest <- root[kept, , drop = FALSE] %*% triangle[attr(root, "pivot"), , drop = FALSE]
    rest[, colSums(rest^2) < negligible] <- 0
    rows <- rbind(sqrt(shares[r, ]) * x[far, , drop = FALSE], rest)
    fit <- .lm.fit(rows[, 1:p, drop = FALSE], rows[, p + 1])
    if (fit$rank == p) fit$coefficients
  })
}
