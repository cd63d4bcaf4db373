# The depth of spots, from their two widths and a result of gpu_calibrate_z().

# gpu_localize() with a calibration. `given` holds the other arguments that the user gave.
localize_with_depth <- function(calibration, given) {
  calibration <- check_calibration(calibration)
  collect <- check_flag(given$collect %||% TRUE, "collect")
  given <- astigmatic_arguments(given)
  given$size <- given$size %||% calibration$size
  integrate <- check_flag(given$integrate %||% calibration$integrate, "integrate")
  if (integrate != calibration$integrate) {
    abort("`integrate` must be ", calibration$integrate, ", as it was for `calibration`.")
  }
  given[c("integrate", "collect")] <- list(integrate, TRUE)
  spots <- do.call(gpu_localize, given)
  spots[c("z", "se_z")] <- spot_depths(spots, calibration$curves)
  if (collect) spots else device_table(as.list(spots), fit_model(spots)$precision)
}

# Depth needs two free widths and their errors. Least squares would waste much of what they say.
astigmatic_arguments <- function(given) {
  given$model <- check_choice(given$model %||% "elliptic", "elliptic", "model")
  given$estimator <- given$estimator %||% "poisson"
  if (!is.null(given[["se"]])) check_choice(given[["se"]], c("sandwich", "model"), "se")
  fixed <- if (is.character(given$fixed)) given$fixed else names(given$fixed)
  if (any(c("sigma_x", "sigma_y") %in% fixed)) abort("A width that gives depth cannot be `fixed`.")
  given
}

has_widths <- function(spots) {
  errors <- spots$se_sigma_x + spots$se_sigma_y
  spots$status == "converged" & is.finite(errors) & spots$sigma_x > 0 & spots$sigma_y > 0
}

# `z` and `se_z`, by weighted least squares on the logarithms of the widths: unlike the errors of
# the widths themselves, theirs hardly depend on the noise in the estimate.
spot_depths <- function(spots, curves) {
  good <- which(has_widths(spots))
  widths <- cbind(spots$sigma_x[good], spots$sigma_y[good])
  weights <- 1 / pmax(cbind(spots$se_sigma_x[good], spots$se_sigma_y[good]) / widths, 1e-6)^2
  seen <- log(widths)
  z <- nearest_depth(seen, weights, curves)
  span <- range(curves$z)
  for (step in 1:4) {
    curve <- log_widths_at(curves, z)
    information <- rowSums(weights * curve$slope^2)
    change <- rowSums(weights * curve$slope * (seen - curve$value)) / information
    z <- z + pmin(pmax(change, -diff(span) / 20, na.rm = TRUE), diff(span) / 20)
  }
  se <- sqrt(1 / information + rowSums((weights * curve$slope * curve$se / information)^2))
  miss <- (seen - log_widths_at(curves, z)$value)^2
  is_misshapen <- rowSums(weights * miss) > 5^2 & rowSums(miss) > 0.15^2
  is_inside <- pmax(span[1] - z, z - span[2]) <= pmin(3 * se, diff(span) / 10)
  known <- which(is_inside & !is_misshapen)
  lapply(list(z = z, se_z = se), function(values) {
    replace(rep(NA_real_, nrow(spots)), good[known], values[known])
  })
}

# The best of some evenly spread depths, for each row of the log widths `seen`.
nearest_depth <- function(seen, weights, curves) {
  depths <- seq(min(curves$z), max(curves$z), length.out = 21)
  expected <- log_widths_at(curves, depths)$value
  # The terms of the weighted squared distance that depend on the depth.
  terms <- rbind(2 * t(expected), -t(expected^2))
  best <- integer(nrow(seen))
  for (rows in split_evenly(nrow(seen), ceiling(nrow(seen) / 1e5))) {
    own <- weights[rows, , drop = FALSE]
    best[rows] <- max.col(cbind(own * seen[rows, , drop = FALSE], own) %*% terms, "first")
  }
  depths[best]
}

# The log widths at the depths `z`, their slopes and their errors, each with a column for x and one
# for y. The curves go on straight past their ends.
log_widths_at <- function(curves, z) {
  widths <- cbind(curves$sigma_x, curves$sigma_y)
  at <- findInterval(z, curves$z, all.inside = TRUE)
  slope <- (diff(log(widths)) / diff(curves$z))[at, , drop = FALSE]
  list(
    value = log(widths)[at, , drop = FALSE] + slope * (z - curves$z[at]), slope = slope,
    se = (cbind(curves$se_sigma_x, curves$se_sigma_y) / widths)[at, , drop = FALSE]
  )
}
