# The statistics of gpu_boot(). Each takes a plain, finite matrix, and returns the statistic `t0`,
# its replicates `t`, and the empirical `influence` of each row. All but the quantiles are smooth
# functions of the means, or mean products, that the device resamples.

# Replicates and influence values are plain matrices, of which the work holds several copies.
check_table_size <- function(rows, columns) {
  if (as.double(rows) * columns > 2^29) {
    abort(
      sprintf("This needs a table of %.0f by %.0f numbers, and the limit is 2^29.", rows, columns),
      " Use fewer resamples or columns."
    )
  }
}

# A row for each resample. With `products`, the columns are the upper triangle of crossprod(z) / n.
resample_means <- function(z, R, products = FALSE) {
  if (products && ncol(z) > 256) abort("This statistic takes at most 255 columns.")
  # A launch has a row of blocks for every eight columns, and at most 65,535 rows.
  if (ncol(z) > 5e5) abort("This statistic takes at most 500,000 columns.")
  check_table_size(R, if (products) product_at(ncol(z), ncol(z)) else ncol(z))
  .Call(ffi_resample_means, list(data = t(z), resamples = R, products = products))
}

# The column of resample_means() that holds the product of columns a and b, for a <= b.
product_at <- function(a, b) b * (b - 1) / 2 + a

each_row <- function(values, like) {
  if (length(values) == 1) values else rep(values, each = nrow(like))
}

less_column_means <- function(x) x - each_row(unname(colMeans(x)), x)

# The sums are taken from a central point, which one huge value does not move as it does the mean.
boot_means <- function(x, R) {
  centre <- central_point(x)
  t <- resample_means(x - each_row(centre, x), R)
  list(t0 = colMeans(x), t = t + each_row(centre, t), influence = less_column_means(x))
}

boot_spread <- function(x, R, root) {
  centred <- x - each_row(central_point(x), x)
  means <- resample_means(cbind(centred, centred^2), R)
  centred <- less_column_means(x)
  first <- seq_len(ncol(x))
  unbiased <- nrow(x) / (nrow(x) - 1)
  t0 <- colMeans(centred^2) * unbiased
  t <- variance_of_means(means[, first, drop = FALSE], means[, -first, drop = FALSE]) * unbiased
  influence <- less_column_means(centred^2) * unbiased
  if (!root) {
    return(list(t0 = t0, t = t, influence = influence))
  }
  list(t0 = sqrt(t0), t = sqrt(t), influence = influence / each_row(2 * sqrt(unname(t0)), x))
}

# What is left of a constant resample is rounding, which would pass for a correlation.
variance_of_means <- function(mean, mean_square) {
  variance <- mean_square - mean^2
  variance * (variance > 1e-13 * mean_square)
}

boot_correlations <- function(x, R) {
  if (ncol(x) < 2) abort("A correlation needs at least two columns.")
  check_table_size(nrow(x), choose(ncol(x), 2))
  z <- less_column_means(x)
  spread <- unname(sqrt(colMeans(z^2)))
  if (any(spread == 0)) abort("Column ", which(spread == 0)[1], " of `x` is constant.")
  z <- z / each_row(spread, z)
  pairs <- which(upper.tri(diag(ncol(x))), arr.ind = TRUE)
  a <- pairs[, 1]
  b <- pairs[, 2]

  centred <- (x - each_row(central_point(x), x)) / each_row(spread, x)
  means <- resample_means(cbind(centred, 1), R, products = TRUE)
  product <- function(a, b) means[, product_at(a, b), drop = FALSE]
  mean_of <- function(a) product(a, ncol(x) + 1)
  variance <- function(a) variance_of_means(mean_of(a), product(a, a))
  scale <- sqrt(variance(a)) * sqrt(variance(b))
  t <- (product(a, b) - mean_of(a) * mean_of(b)) / scale
  t[] <- pmin(pmax(t, -1), 1)
  t[scale == 0] <- NA
  warn_undefined(t, "have a constant column")

  za <- z[, a, drop = FALSE]
  zb <- z[, b, drop = FALSE]
  t0 <- unname(colMeans(za * zb))
  labels <- colnames(x) %||% seq_len(ncol(x))
  list(
    t0 = setNames(t0, paste0(labels[a], ":", labels[b])), t = t,
    influence = za * zb - (za^2 + zb^2) * each_row(t0 / 2, z)
  )
}

warn_undefined <- function(t, reason) {
  count <- sum(!complete.cases(t))
  if (count > 0) warn(count, " of ", nrow(t), " resamples ", reason, ", and give NA.", kind = "na")
}

# The k-th smallest of a resample is the sorted data at the k-th smallest of n uniform places, and
# those places are running sums of gamma draws. So a resample costs the same for any n.
boot_quantiles <- function(x, probs, R) {
  if (ncol(x) > 1) abort("A median or quantile takes one column, and `x` has ", ncol(x), ".")
  x <- as.vector(x, "double")
  n <- length(x)
  position <- 1 + (n - 1) * unname(probs)
  ranks <- sort(unique(c(floor(position), ceiling(position))))
  gaps <- diff(c(0, ranks, n + 1))
  check_table_size(max(R, n), length(probs))
  sums <- as.matrix(gpu_rgamma(shape = gaps, dim = c(length(gaps), R)))
  for (i in seq_along(gaps)[-1]) sums[i, ] <- sums[i, ] + sums[i - 1, ]

  sorted <- as.vector(sort(gpu_array(x)))
  between <- function(at_rank, position) {
    low <- at_rank(floor(position))
    low + (position - floor(position)) * (at_rank(ceiling(position)) - low)
  }
  totals <- sums[length(gaps), ]
  resampled <- function(rank) sorted[ceiling(n * (sums[match(rank, ranks), ] / totals))]
  t0 <- between(function(rank) sorted[rank], position)

  # The influence is over the density, which is estimated from the quantiles on either side.
  low <- pmax(probs - n^(-1 / 3) / 2, 0)
  high <- pmin(probs + n^(-1 / 3) / 2, 1)
  quantile_at <- function(p) between(function(rank) sorted[rank], 1 + (n - 1) * p)
  sparsity <- (quantile_at(high) - quantile_at(low)) / (high - low)
  sparsity[sparsity == 0] <- sorted[n] - sorted[1]
  side <- sign(outer(x, t0, "-")) / 2
  list(
    t0 = setNames(t0, names(probs)),
    t = matrix(vapply(position, between, numeric(R), at_rank = resampled), R),
    influence = less_column_means(side) * each_row(unname(sparsity), side)
  )
}

boot_function <- function(x, f, R) {
  evaluate <- function_of_means(f, x)
  t0 <- tryCatch(evaluate(colMeans(x)), error = function(e) {
    abort("`statistic` is given the column means of `x`, and fails on them: ", conditionMessage(e))
  })
  if (!is_numbers(t0) || length(t0) == 0) {
    abort("`statistic` must give numbers, not ", describe_value(t0), ".")
  }
  at <- function(means) {
    value <- evaluate(setNames(means, colnames(x)))
    if (!is_numbers(value) || length(value) != length(t0)) {
      abort("`statistic` must give ", length(t0), " numbers, not ", describe_value(value), ".")
    }
    as.double(value)
  }
  means <- boot_means(x, R)
  show_progress <- progress_bar("Evaluating")
  t <- vapply(seq_len(R), FUN.VALUE = numeric(length(t0)), function(r) {
    if (r %% 256 == 0) show_progress(r / R)
    at(means$t[r, ])
  })

  # Central differences, over a small part of each mean's standard error.
  steps <- pmax(1e-3 * sqrt(colSums(means$influence^2)) / nrow(x), 1e-11 * abs(means$t0), 1e-300)
  slopes <- vapply(seq_along(steps), FUN.VALUE = numeric(length(t0)), function(j) {
    step <- steps * (seq_along(steps) == j)
    (at(means$t0 + step) - at(means$t0 - step)) / (2 * steps[j])
  })
  list(
    t0 = setNames(as.double(t0), if (length(t0) > 1) names(t0)), t = matrix(t, R, byrow = TRUE),
    influence = means$influence %*% matrix(slopes, ncol(x), byrow = TRUE)
  )
}

# `f` as a function of the vector of means.
function_of_means <- function(f, x) {
  arguments <- required_arguments(f, "statistic")
  by_name <- length(arguments) > 1 && all(arguments %in% colnames(x))
  fits <- by_name || length(arguments) %in% c(1, ncol(x))
  if (!fits || (by_name || length(arguments) == ncol(x)) && expects_data(f, arguments)) {
    abort(
      "A function as `statistic` is given the column means of `x`, not its data or indices: as ",
      "one vector, or as an argument each. See `?gpu_boot` for the other statistics."
    )
  }
  if (by_name) {
    function(means) do.call(f, as.list(means[arguments]))
  } else if (length(arguments) > 1) {
    function(means) do.call(f, as.list(unname(means)))
  } else {
    f
  }
}

# For a function whose arguments will be single means. One that was written for the data, such as
# function(x) mean(x, trim = 0.1), would run without an error and give the wrong answer.
expects_data <- function(f, arguments) {
  if (!is_users_function(f)) {
    return(is.null(known_function_name(f)))
  }
  summaries <- c(
    "mean", "median", "quantile", "var", "sd", "cor", "cov", "mad", "IQR", "lm", "length", "sort",
    if (length(arguments) == 1) c("sum", "min", "max", "range")
  )
  any(summaries %in% setdiff(all.names(body(f)), all.vars(body(f)))) ||
    length(arguments) == 2 && grepl(paste0("[", arguments[2]), deparse1(body(f)), fixed = TRUE)
}
