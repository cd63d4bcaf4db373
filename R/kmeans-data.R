# The data and the results that all clusterings share.

# The data of a clustering as the engine takes them: `weights` are at most 1, in `weight_unit`s.
cluster_data <- function(x, weights, precision, na.action, document = NULL) {
  precision <- check_precision(precision, x)
  if (!is.null(weights) && !is_numbers(decoded(weights))) check_weights(weights)
  data <- model_data(x, weights = weights, document = document, na.action = na.action)
  check_spread(data$survey, precision)
  ratio <- check_dynamic_range(data$x, data$survey, data$na.action)
  if (ratio > 1e3 && !identical(precision_of(x), "single")) precision <- "double"
  c(scale_weights(data$weights), list(
    x = data$x, rows = nrow(data$x), survey = data$survey, precision = precision,
    document = data$document, units = data$units, na.action = data$na.action
  ))
}

scale_weights <- function(weights) {
  if (is.null(weights)) {
    return(list(weights = NULL, weight_unit = 1))
  }
  weights <- as.vector(check_weights(weights), "double")
  unit <- 2^min(floor(log2(max(weights))) + 1, 1023)
  weights <- pmin(weights / unit, 1)
  # A cluster of rows this light would have too few digits in its sums.
  weights[weights < 2^-60] <- 0
  list(weights = weights, weight_unit = unit)
}

# Squared distances, and sums of them, must neither overflow nor vanish.
largest_coordinate <- 1e140

check_magnitude <- function(survey, arg) {
  if (max(-survey$min, survey$max) > largest_coordinate) {
    abort("`", arg, "` has values beyond 1e140: rescale it.")
  }
}

check_spread <- function(survey, precision) {
  check_magnitude(survey, "x")
  spread <- max(survey$max - survey$min)
  if (spread > 0 && abs(log10(spread)) > c(single = 35, double = 141)[[precision]]) {
    abort("`x` spans ", signif(spread, 2), ", too extreme for ", precision, ": rescale it.")
  }
}

# The range of the widest column, over the spread of its ordinary values. Fixed-point sums keep the
# digits of both only so far.
check_dynamic_range <- function(x, survey, omitted) {
  ranges <- survey$max - survey$min
  widest <- which.max(ranges)
  values <- sort.int(unique(as.vector(x[scattered_rows(nrow(x), 101), widest])), method = "quick")
  count <- length(values)
  spread <- if (count > 3) {
    values[count - count %/% 4] - values[1 + count %/% 4]
  } else {
    max(0, ranges[ranges < 1e-3 * ranges[widest]])
  }
  ratio <- if (spread > 0) ranges[widest] / spread else 1
  if (ratio > 2^44) {
    abort(
      describe_far_value(x, survey, "x", widest, omitted),
      ", too far from the other values to be clustered ",
      "with them. If it stands for a missing value, make it `NA`."
    )
  }
  ratio
}

# `k`, and `centers` if they were given.
check_centers <- function(centers, data, arg = "centers") {
  x <- data$x
  if (length(centers) <= 1 && is.null(dim(centers))) {
    start <- list(k = check_count(centers, arg = arg), centers = NULL)
  } else {
    if (is.data.frame(centers) || is.matrix(centers)) {
      # As in kmeans(), names need not agree; where they all do, they give the order.
      if (!all(colnames(x) %in% colnames(centers))) colnames(centers) <- NULL
    }
    centers <- as_plain(match_columns(centers, colnames(x), ncol(x), arg, data$units))
    check_magnitude(check_finite(centers, arg), arg)
    start <- list(k = nrow(centers), centers = centers)
  }
  if (start$k > data$rows) {
    abort("`x` has too few distinct points for ", start$k, " clusters, in ", data$rows, " rows.")
  }
  start
}

# A label for each row that was used, named and padded as the rows that were given.
label_as_rows <- function(labels, data) {
  if (!is.null(rownames(data$x))) names(labels) <- rownames(data$x)
  naresid(data$na.action, labels)
}

name_centers <- function(centers, x) {
  dimnames(centers) <- list(seq_len(nrow(centers)), colnames(x))
  centers
}

# Rows spread through the data, with their clusters, for plots.
cluster_sample <- function(data, cluster) {
  n <- data$rows
  rows <- scattered_rows(n, min(3000, max(200, 2e5 %/% ncol(data$x))))
  x <- if (nrow(data$x) < n) rows_of_pieces(data, rows) else data$x[rows, , drop = FALSE]
  list(x = unname(as_plain(x)), cluster = unname(cluster[rows]))
}
