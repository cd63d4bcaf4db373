# Choosing a kernel's scale from the data.

# A bandwidth for each column, from numbers or from the name of a rule.
choose_bandwidth <- function(bandwidth, data) {
  if (is.character(bandwidth)) {
    rules <- c("silverman", "scott", "loo", "nrd0", "nrd", "ucv", "bcv", "SJ")
    bandwidth <- rule_bandwidth(check_choice(bandwidth, rules), data)
  }
  columns <- setNames(data$survey$mean, colnames(data$x))
  setNames(per_column(check_scales(bandwidth), columns, "bandwidth"), names(columns))
}

rule_bandwidth <- function(rule, data) {
  if (rule == "silverman") {
    return(normal_reference(data))
  }
  if (rule == "loo") {
    return(likeliest_bandwidth(data))
  }
  if (rule == "scott") {
    spread <- weighted_spread(data)
    return(spread$scale * spread$size^(-1 / (ncol(data$x) + 4)))
  }
  if (ncol(data$x) > 1 || !is.null(data$weights)) {
    abort("The bandwidth rule \"", rule, "\" is for one column without weights.")
  }
  tryCatch(match.fun(paste0("bw.", rule))(data$x[, 1]), error = function(e) {
    abort("The bandwidth rule \"", rule, "\" fails: ", conditionMessage(e), ".", kind = "numeric")
  })
}

# The bandwidth that is best for a normal density, or for one of its derivatives.
normal_reference <- function(data, derivative = 0) {
  spread <- weighted_spread(data)
  order <- ncol(data$x) + 2 * derivative
  spread$scale * (4 / (order + 2) / spread$size)^(1 / (order + 4))
}

# The `scale` of each column, and the number of points that the weights are worth. The scale is the
# standard deviation of the bulk. Where long tails make that larger than the interquartile range
# implies, it falls to 0.85 of what that implies, which gives the bandwidth of density(). A constant
# column counts as having scale 1.
weighted_spread <- function(data) {
  x <- data$x
  weights <- data$weights
  if (any(weights == 0)) {
    x <- take_rows(x, weights > 0)
    weights <- weights[weights > 0]
  }
  bulk <- survey_bulk(x, if (nrow(x) == nrow(data$x)) data$survey else survey_columns(x))
  sd <- bulk$sd
  size <- nrow(x)
  if (!is.null(weights)) {
    share <- proportions(weights / max(weights))
    size <- 1 / sum(share^2)
    clamped <- clamp_columns(x, bulk$min, bulk$max)
    centred <- sweep(clamped, 2, colSums(share * clamped))
    if (size > 1 + 1e-8) sd <- sqrt(colSums(share * centred^2) * size / (size - 1))
  }
  rows <- scattered_rows(nrow(x), max(200, min(1e4, 1e5 / ncol(x))))
  implied <- apply(take_rows(x, rows), 2, interquartile_range, weights[rows]) / 1.349
  scale <- ifelse(implied > 0 & implied < sd, implied * pmax(0.85, implied / sd), sd)
  list(scale = unname(ifelse(scale > 0 & bulk$sd > 0, scale, 1)), size = size)
}

interquartile_range <- function(values, weights) {
  if (length(unique(weights)) <= 1) {
    return(IQR(values))
  }
  order <- order(values)
  below <- cumsum(proportions(weights[order] / max(weights)))
  diff(values[order][1 + findInterval(c(0.25, 0.75), below, left.open = TRUE)])
}

# Cross-validation takes time in proportion to the square of its rows.
most_validated_rows <- 5000

# The rows of `data` to cross-validate on. Each stands for the rows that have the same `first`, and
# has their `weights`, so that all are left out together. `shrink` takes a bandwidth from these rows
# to all.
validation_sample <- function(data, first) {
  weights <- data$weights %||% rep(1, nrow(data$x))
  totals <- rowsum(weights / max(weights), first)[, 1]
  usable <- which(totals > 0)
  kept <- usable[spread_rows(length(usable), most_validated_rows)]
  list(
    rows = sort(unique(first))[kept], weights = unname(totals[kept] / max(totals[kept])),
    shrink = (length(kept) / length(usable))^(1 / (ncol(data$x) + 4))
  )
}

# For each row of `x`, the Gaussian-weighted sums of the other rows of `own`.
sums_of_others <- function(x, bandwidth, own) {
  as.matrix(gpu_kernel_matrix(x, kernel = kernel_gaussian(bandwidth)) %*% own) - own
}

# The factor with the least `loss`, by a coarse search of its logarithm and then a fine one.
best_factor <- function(loss, coarse = seq(-5, 2, by = 0.5)) {
  of_log <- function(log_factor) loss(exp(log_factor))
  best <- coarse[which.min(vapply(coarse, of_log, 0))]
  exp(stats::optimize(of_log, best + c(-0.5, 0.5), tol = 0.02)$minimum)
}

# The bandwidths under which each point is likeliest, given the others.
likeliest_bandwidth <- function(data) {
  bandwidth <- normal_reference(data)
  sample <- validation_sample(data, first_equal_row(data$x))
  varies <- data$survey$min < data$survey$max
  x <- data$x[sample$rows, varies, drop = FALSE]
  if (nrow(x) < 3) {
    return(bandwidth)
  }
  weights <- sample$weights
  # A tenth of a point's weight lies under Cauchy tails, or the loneliest point would decide alone.
  scale <- weighted_spread(data)$scale[varies]
  tails <- colSums(dcauchy(t(x), apply(x, 2, median), scale, log = TRUE)) + log(0.1 / nrow(x))
  loss <- function(bandwidth) {
    others <- sums_of_others(x, bandwidth, cbind(weights))[, 1]
    others[others < 1e-12 * weights] <- 0
    logs <- log(others / (sum(weights) - weights)) - sum(log(sqrt(2 * pi) * bandwidth))
    -sum(weights * (pmax(logs, tails) + log1p(exp(-abs(logs - tails)))))
  }
  best <- bandwidth[varies]
  best <- best * best_factor(function(factor) loss(best * factor))
  for (j in if (ncol(x) %in% 2:8) rep(seq_len(ncol(x)), 2)) {
    loss_at <- function(factor) loss(replace(best, j, best[j] * factor))
    best[j] <- best[j] * best_factor(loss_at, -1:1)
  }
  replace(bandwidth, varies, best * sample$shrink)
}

# Between different points, among a few hundred; 1 if all are the same.
median_distance <- function(x) {
  distances <- as.vector(dist(x[spread_rows(nrow(x), 300), , drop = FALSE]))
  if (any(distances > 0)) median(distances[distances > 0]) else 1
}

# What puts the columns of the plain `x` in comparable units; 1 if they are so already.
relative_scales <- function(x, survey) {
  scaling <- column_scaling(survey_bulk(x, survey))
  varying <- scaling$scale[!scaling$constant]
  if (length(varying) < 2 || max(varying) < (1 + 1e-8) * min(varying)) 1 else scaling$scale
}

describe_bandwidth <- function(fit, digits = 4) {
  shown <- if (length(unique(fit$bandwidth)) == 1) fit$bandwidth[1] else fit$bandwidth
  paste("Bandwidth:", toString(signif(shown, digits), width = 80))
}
