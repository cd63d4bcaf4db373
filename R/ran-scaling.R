# The scales of gpu_ran(). They are set by its first rows, and later rows may lie anywhere.

# A row for each of `center` and `scale`, which standardise an input, and for `origin`, `unit` and
# `spread`: where `unit` is above 0, distances are in asinh((x - origin) / unit) / spread.
ran_scaling <- function(x) {
  bulk <- survey_bulk(x, survey_columns(x))
  sample <- sorted_sample(x, 1000)
  warps <- vapply(seq_len(ncol(x)), function(j) {
    tail_warp(sample[sample[, j] >= bulk$min[j] & sample[, j] <= bulk$max[j], j])
  }, c(origin = 0, unit = 0, spread = 0))
  rbind(center_and_scale(bulk), warps)
}

# A column that has not varied yet has a scale of 0.
center_and_scale <- function(survey) {
  scaling <- column_scaling(survey)
  rbind(center = scaling$center, scale = ifelse(scaling$constant, 0, scaling$scale))
}

# Long tails would leave most rows in one spot. This picks the warp with the least kurtosis.
tail_warp <- function(values) {
  kurtosis <- function(v) mean(scale(v / max(abs(v)))^4)
  if (length(unique(values)) < 20 || !isTRUE(kurtosis(values) > 8)) {
    return(c(0, 0, 0))
  }
  warps <- vapply(stats::quantile(values, c(0, 0.5, 1), names = FALSE), function(origin) {
    unit <- stats::quantile(abs(values - origin)[values != origin], 0.2, names = FALSE)
    warped <- asinh((values - origin) / unit)
    c(origin, unit, stats::sd(warped), kurtosis(warped))
  }, numeric(4))
  warps[1:3, which.min(warps[4, ])]
}

# A column gets its scale when it first varies. All that was learned holds, since it was 0 till now.
complete_scale <- function(scaling, values) {
  for (j in which(scaling["scale", ] == 0)) {
    gaps <- abs(values[, j] - scaling["center", j])
    if (any(gaps > 0)) scaling["scale", j] <- stats::median(gaps[gaps > 0]) / 2
  }
  scaling
}

# For a plain `x`: `z`, in which distances are measured, and the `linear` terms. Both are bounded,
# so that a stray value has little leverage and costs the others' distances no digits.
ran_inputs <- function(scaling, x) {
  scale <- replace(scaling["scale", ], scaling["scale", ] == 0, Inf)
  z <- linear <- t((t(x) - scaling["center", ]) / scale)
  for (j in which(scaling["unit", ] > 0)) {
    z[, j] <- asinh((x[, j] - scaling["origin", j]) / scaling["unit", j]) / scaling["spread", j]
  }
  list(z = pmin(pmax(z, -1e5), 1e5), linear = pmin(pmax(linear, -20), 20))
}

# The `y` of `rows`, with lone stray values brought to within one range of the rest. Those that
# their neighbours bear out are left, since they may be the start of a new region.
tamed_responses <- function(rows, scaling) {
  y <- rows$y
  bulk <- survey_bulk(y, survey_columns(y))
  clamped <- clamp_columns(y, bulk$low, bulk$high)
  is_stray <- clamped != y
  for (j in which(colSums(is_stray) > 0 & bulk$min < bulk$max)) {
    strays <- which(is_stray[, j])
    z <- ran_inputs(scaling, rows$x)$z
    near <- gpu_knn(z, z[strays, , drop = FALSE], k = 5)$index
    lone <- strays[rowSums(matrix(is_stray[as.vector(near), j], ncol = 5)) < 3]
    if (length(lone) <= max(2, nrow(y) / 100)) y[lone, j] <- clamped[lone, j]
  }
  y
}
