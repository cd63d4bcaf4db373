# Scales and centres that come from the data, and survive skew, stray values and repeated rows.

# Up to `size` of the rows 1 to `n`, in steps of the golden ratio, which keep clear of any period in
# their order. Unlike spread_rows(), it takes no longer for more rows, and may give a few less.
scattered_rows <- function(n, size) {
  if (size >= n) {
    return(seq_len(n))
  }
  rows <- pmax.int(1, ceiling((seq_len(size) * 0.6180339887) %% 1 * n))
  sort.int(unique(rows), method = "quick")
}

# A plain matrix of such rows of `x`, with each column sorted.
sorted_sample <- function(x, size) {
  sample <- as_plain(take_rows(x, scattered_rows(nrow(x), size)))
  matrix(sample[order(col(sample), sample, method = "radix")], nrow(sample))
}

# The lower of the two middle values, where there are two.
low_median <- function(x) {
  middle <- (length(x) + 1) %/% 2
  sort.int(x, partial = middle)[middle]
}

# A value is stray if a gap this many times the range of the bulk lies between them.
stray_gap <- 3

# Widens `ends` over `values` until such a gap stops it on both sides.
bulk_range <- function(values, ends) {
  repeat {
    values <- values[values < ends[1] | values > ends[2]]
    apart <- pmax(ends[1] - values, values - ends[2])
    # One repeated value has no range to judge a gap by.
    near <- apart <= if (ends[1] < ends[2]) stray_gap * diff(ends) else min(apart, Inf)
    if (!any(near)) {
      return(ends)
    }
    ends <- range(ends, values[near])
  }
}

# The `survey` of `x` with each column's stray values left out: at most a tenth on each side. It
# adds `low` and `high`, to which they can be clamped, one range from the bulk; or infinite, if
# none.
survey_bulk <- function(x, survey) {
  survey$low <- rep(-Inf, ncol(x))
  survey$high <- rep(Inf, ncol(x))
  if (nrow(x) < 8) {
    return(survey)
  }
  sample <- sorted_sample(x, max(100, min(1000, 1e5 / ncol(x))))
  trimmed <- ceiling(nrow(sample) / 10)
  ends <- sample[c(1 + trimmed, nrow(sample) - trimmed), , drop = FALSE]
  reaches_past <- function(low, high, j) {
    pmax(low - survey$min[j], survey$max[j] - high) > stray_gap * (high - low)
  }
  for (j in which(reaches_past(ends[1, ], ends[2, ], seq_len(ncol(x))))) {
    bulk <- bulk_range(sample[, j], ends[, j])
    if (!reaches_past(bulk[1], bulk[2], j)) next
    values <- as.vector(x[, j], "double")
    bulk <- bulk_range(values, bulk)
    if (bulk[1] > survey$min[j]) survey$low[j] <- bulk[1] - diff(bulk)
    if (bulk[2] < survey$max[j]) survey$high[j] <- bulk[2] + diff(bulk)
    if (bulk[1] == survey$min[j] && bulk[2] == survey$max[j]) next
    rest <- survey_columns(values[values >= bulk[1] & values <= bulk[2]])
    for (field in c("mean", "sd", "min", "max")) survey[[field]][j] <- rest[[field]]
  }
  survey
}

# `x`, plain or on the device, with each column within `low` and `high`.
clamp_columns <- function(x, low, high) {
  if (!any(is.finite(c(low, high)))) {
    return(x)
  }
  sweep(sweep(x, 2, low, pmax), 2, high, pmin)
}

# The `center` and `scale` of each column of a survey. A `constant` one is centred to exactly zero.
column_scaling <- function(survey, standardize = TRUE) {
  constant <- survey$min == survey$max
  if (!standardize) {
    center <- ifelse(constant, survey$min, 0)
    return(list(center = center, scale = rep(1, length(center)), constant = constant))
  }
  usable <- is.finite(survey$mean) & is.finite(survey$sd) & survey$sd > 1e-150
  center <- ifelse(usable, survey$mean, survey$min / 2 + survey$max / 2)
  scale <- ifelse(usable, survey$sd, survey$max / 2 - survey$min / 2)
  list(
    center = ifelse(constant, survey$min, center), scale = ifelse(constant | scale == 0, 1, scale),
    constant = constant
  )
}

# A point amid the rows of `x`, from which they can be measured without losing digits: each column's
# mean, or its median where far values have pulled the mean away from most of the rows.
central_point <- function(x, survey = survey_columns(x)) {
  sample <- sorted_sample(x, 101)
  at <- function(share) sample[1 + round(share * (nrow(sample) - 1)), ]
  pulled <- abs(survey$mean - at(0.5)) > 10 * pmin(at(0.8) - at(0.5), at(0.5) - at(0.2))
  ifelse(pulled, at(0.5), survey$mean)
}

# For each row, the first row that is equal to it.
first_equal_row <- function(x) {
  order <- do.call(order, lapply(seq_len(ncol(x)), function(j) x[, j]))
  sorted <- x[order, , drop = FALSE]
  starts <- c(TRUE, rowSums(sorted[-1, , drop = FALSE] != sorted[-nrow(x), , drop = FALSE]) > 0)
  replace(order, order, order[starts][cumsum(starts)])
}

# For each row of the plain `x` and `y`, the first of which it is a copy, as after a bootstrap or a
# careless join. Copies say nothing about noise. Rows that are equal by chance are not copies: there
# the same `x` comes with several `y`, and the same `y` with many `x`.
original_rows <- function(x, y) {
  rows <- seq_len(nrow(x))
  if (!anyDuplicated(x[, 1])) {
    return(rows)
  }
  same_x <- first_equal_row(x)
  same_y <- first_equal_row(as.matrix(y))
  same <- first_equal_row(cbind(same_x, same_y))
  count <- function(first) sum(first == rows)
  are_copies <- count(same) <= 1.1 * count(same_x) || count(same_y) >= 0.7 * count(same)
  if (are_copies) same else rows
}

# The row of `x` that lies farthest out in a column of its `survey`, for an error to name.
describe_far_value <- function(x, survey, arg, column = which.max(survey$max - survey$min),
                               omitted = NULL) {
  values <- as.vector(x[, column], "double")
  row <- which.max(abs(values - median(unique(values))))
  place <- describe_place(x, row, column, NULL, row_labels(x, omitted))
  paste0("`", arg, "` has ", format(values[row]), place)
}
