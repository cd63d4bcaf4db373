#' The bootstrap on the device
#'
#' Resamples the rows of `x` with replacement `R` times, and computes a statistic of each resample.
#' The resamples are never stored. It obeys [set.seed()].
#'
#' `statistic` is one of:
#' * `"mean"`, `"var"` or `"sd"`, of each column.
#' * `"median"` or `"quantile"`, of one column, as [quantile()] defines them by default.
#' * `"cor"`, for each pair of columns.
#' * The function `mean`, `var`, `sd`, `median`, `quantile` or `cor`, which stands for its name.
#' * A formula, for the coefficients of [lm()]. A resample that does not determine them all gives
#'   `NA`, with a warning.
#' * A smooth function of the column means, which gives one or more numbers. It is given the means,
#'   never the data: as one named vector, as in `function(m) m[1] / m[2]`, or as an argument each,
#'   by name or else in order, as in `function(x, u) x / u`.
#'
#' [boot::boot.ci()] takes the result, with BCa intervals too. For a statistic of several numbers,
#' choose one with `index = j`, and with many rows also pass `L = result$influence[, j]`: otherwise
#' `boot.ci()` estimates the influence values itself, in time quadratic in the number of rows.
#' [boot::boot.array()] and [boot::jack.after.boot()] need the resamples themselves, and so fail.
#'
#' @param x A numeric vector, matrix or data frame, plain or on the device, with at least two rows.
#'   With a formula it may hold factors. Correlations and regressions take at most 255 columns.
#' @param statistic A string, a function or a formula: see Details.
#' @param R The number of resamples, a whole number up to ten million.
#' @param probs A numeric vector of probabilities, for `"quantile"`.
#' @param na.action A function, such as [na.omit], for rows with `NA`.
#' @return A list of class `c("gpu_boot", "boot")`: the statistic `t0`, a matrix `t` with a row for
#'   each resample, `R`, `data`, and `influence`, with each row's empirical influence on each
#'   number.
#'
#'   `summary()` gives a matrix of each estimate, its bias, standard error and interval. `confint()`
#'   gives the intervals alone, and `vcov()` the covariance of the replicates. The `type` of
#'   interval, for `confint()` and `summary()`, is `"perc"` (percentile, the default), `"bca"`,
#'   `"basic"` or `"norm"`, as in [boot::boot.ci()]. `plot(result, index = j)` draws a histogram.
#' @seealso [gpu_sample()], `vignette("monte-carlo", package = "cudastat")`
#' @examples
#' gpu_boot(faithful$eruptions, "median", R = 999)
#' confint(gpu_boot(cars, dist ~ speed, R = 999))
#' gpu_boot(cars, function(dist, speed) dist / speed, R = 999)
#' @export
gpu_boot <- function(x, statistic = "mean", R = 1000, probs = c(0.25, 0.5, 0.75),
                     na.action = na.fail) {
  R <- check_count(R, max = 1e7)
  statistic <- check_statistic(statistic)
  if (!missing(probs) && !identical(statistic, "quantile")) {
    abort("`probs` is only for `statistic = \"quantile\"`.")
  }
  if (inherits(statistic, "formula")) x <- regression_columns(statistic, x)
  data <- model_data(x, na.action = na.action)
  x <- as_plain(data$x)
  if (nrow(x) < 2) abort("`x` must have at least two rows.")

  parts <- if (is.function(statistic)) {
    boot_function(x, statistic, R)
  } else {
    switch(if (is.character(statistic)) statistic else "lm",
      mean = boot_means(x, R),
      var = boot_spread(x, R, root = FALSE),
      sd = boot_spread(x, R, root = TRUE),
      median = boot_quantiles(x, c(median = 0.5), R),
      quantile = boot_quantiles(x, check_probs(probs), R),
      cor = boot_correlations(x, R),
      lm = boot_regression(x, R)
    )
  }
  new_boot(parts, x, match.call(), data$na.action)
}

check_statistic <- function(statistic) {
  known <- c("mean", "var", "sd", "median", "quantile", "cor")
  if (is.function(statistic)) {
    is_it <- function(name) {
      identical(statistic, get(name)) || identical(statistic, get(name, asNamespace("stats")))
    }
    return(Find(is_it, known) %||% statistic)
  }
  if (inherits(statistic, "formula")) {
    return(statistic)
  }
  if (identical(statistic, "variance")) statistic <- "var"
  if (identical(statistic, "correlation")) statistic <- "cor"
  if (!is.character(statistic) || length(statistic) != 1 || !statistic %in% known) {
    wanted <- paste0(toString(dQuote(known, FALSE)), ", a formula or a function")
    refuse(statistic, "statistic", wanted)
  }
  statistic
}

check_probs <- function(probs) {
  probs <- decoded(probs)
  if (!is.numeric(probs) || length(probs) == 0 || anyNA(probs) || any(probs < 0 | probs > 1)) {
    refuse(probs, "probs", "numbers from 0 to 1")
  }
  probs <- as.vector(probs)
  setNames(probs, names(quantile(0, probs)))
}

# `sim` is none of the boot package's own, which keeps it from making up resamples of its own and
# taking them for these.
new_boot <- function(parts, x, call, omitted) {
  colnames(parts$t) <- colnames(parts$influence) <- names(parts$t0)
  rownames(parts$influence) <- NULL
  model <- new_model(class = c("gpu_boot", "boot"), c(parts, list(
    R = nrow(parts$t), data = x, L = if (length(parts$t0) == 1) as.vector(parts$influence),
    statistic = linear_statistic(parts$t0, parts$influence), stype = "w", sim = "device",
    call = call, na.action = omitted
  )))
  structure(model, boot_type = "boot")
}

# The statistic to first order in the rows' weights, which is all that boot::empinf() asks of it.
linear_statistic <- function(t0, influence) {
  statistic <- function(data, w) t0 + drop(as.vector(w) %*% influence)
  environment(statistic) <- list2env(list(t0 = t0, influence = influence), parent = baseenv())
  statistic
}

finite_replicates <- function(object) {
  check_model(object, c("t0", "t", "R"))
  t <- object$t
  t[!is.finite(t)] <- NA
  colnames(t) <- colnames(t) %||% paste0("t", seq_len(ncol(t)))
  t
}

#' @export
summary.gpu_boot <- function(object, level = 0.95, type = "perc", ...) {
  check_dots_empty(...)
  t <- finite_replicates(object)
  table <- cbind(
    estimate = unname(object$t0), bias = colMeans(t, na.rm = TRUE) - object$t0,
    se = apply(t, 2, sd, na.rm = TRUE), confint(object, level = level, type = type)
  )
  rownames(table) <- colnames(t)
  table
}

#' @export
print.gpu_boot <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  check_print_dots(...)
  table <- summary(x)
  cat("Bootstrap: ", x$R, " resamples of ", nrow(x$data), " rows\n\n", sep = "")
  print(table, digits = digits)
  invisible(x)
}

#' @export
vcov.gpu_boot <- function(object, ...) {
  check_method_dots("vcov", ...)
  cov(finite_replicates(object), use = "pairwise.complete.obs")
}

#' @export
confint.gpu_boot <- function(object, parm = TRUE, level = 0.95,
                             type = c("perc", "bca", "basic", "norm"), ...) {
  check_dots_empty(...)
  tails <- interval_tails(level)
  if (identical(type, "percentile")) type <- "perc"
  if (identical(type, "normal")) type <- "norm"
  type <- check_choice(type)
  chosen <- choose_replicates(object, parm, "parm")
  names <- colnames(finite_replicates(object))
  columns <- setNames(seq_along(names), names)[parm]
  limits <- vapply(seq_along(columns), FUN.VALUE = tails, function(i) {
    t <- chosen[!is.na(chosen[, i]), i]
    t0 <- object$t0[[columns[i]]]
    at <- function(shares) quantile(t, shares, names = FALSE, type = 6)
    switch(type,
      perc = at(tails),
      basic = 2 * t0 - at(rev(tails)),
      norm = 2 * t0 - mean(t) + qnorm(tails) * sd(t),
      bca = at(bca_tails(tails, t, t0, check_model(object, "influence")$influence[, columns[i]]))
    )
  })
  colnames(limits) <- colnames(chosen)
  t(limits)
}

# Efron's correction of the tails, for the bias of the replicates and the skew of the influence.
bca_tails <- function(tails, t, t0, influence) {
  if (all(t == t0)) {
    return(tails)
  }
  bias <- qnorm(mean(t < t0))
  influence <- influence / max(abs(influence))
  acceleration <- sum(influence^3) / (6 * sum(influence^2)^1.5)
  if (!is.finite(bias + acceleration)) {
    abort("There is no BCa interval: the replicates all lie on one side of the estimate.")
  }
  z <- bias + qnorm(tails)
  pnorm(bias + z / (1 - acceleration * z))
}

choose_replicates <- function(object, which, arg) {
  t <- finite_replicates(object)
  tryCatch(t[, which, drop = FALSE], error = function(e) {
    refuse(which, arg, paste("names or positions among", toString(colnames(t), 60)))
  })
}

#' @export
plot.gpu_boot <- function(x, index = 1, main = "Bootstrap distribution", xlab = NULL, breaks = 40,
                          ...) {
  t <- choose_replicates(x, index, "index")
  if (ncol(t) != 1) refuse(index, "index", "one name or position")
  graphics::hist(t, breaks = breaks, freq = FALSE, main = main, xlab = xlab %||% colnames(t), ...)
  graphics::abline(v = setNames(x$t0, colnames(finite_replicates(x)))[index], lwd = 2)
  graphics::abline(v = confint(x, index), lty = 2)
  invisible(x)
}
