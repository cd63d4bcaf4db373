# Gaussian-weighted averages, on which densities, smoothers and mean shift are built.

# It refuses points that spread too far. `omitted` is what `na.action` left out of them.
gaussian_plan <- function(x, bandwidth, precision, omitted) {
  survey <- survey_columns(x)
  plan <- plan_for_points(kernel_gaussian(bandwidth), x, survey, NULL)
  check_feature_range(plan, x, survey, precision, "x", omitted)
  plan
}

# Weighted points, ready for local_averages(). A weight enters the exponent as one more feature, so
# that no ratio of weights underflows.
gaussian_sources <- function(x, bandwidth, weights, precision, omitted = NULL) {
  plan <- gaussian_plan(x, bandwidth, precision, omitted)
  sources <- list(plan = plan, precision = precision, total = nrow(x), kept = seq_len(nrow(x)))
  if (is.null(weights)) {
    return(c(sources, list(features = kernel_features(x, plan, precision))))
  }
  sources$kept <- which(weights > 0)
  depth <- sqrt(log2(max(weights)) - log2(weights[sources$kept]))
  features <- kernel_features(take_rows(x, sources$kept), plan, precision)
  sources$total <- sum(weights / max(weights))
  c(sources, list(features = cbind(features, depth, deparse.level = 0)))
}

# At each row of `at`: `log_mean`, the logarithm of the weighted mean of exp(-d^2 / 2), and `means`,
# the local averages of the columns of `values`. Both are finite however far `at` is from the data.
local_averages <- function(sources, at, values = matrix(0, max(sources$kept), 0)) {
  plan <- sources$plan
  check_feature_range(plan, at, if (nrow(at)) survey_columns(at), sources$precision, "newdata")
  features <- kernel_features(at, plan, sources$precision)
  if (ncol(sources$features) > ncol(features)) features <- cbind(features, numeric(nrow(at)))
  arguments <- list(
    x = features, y = sources$features, precision = sources$precision,
    plan = list(shape = "distance", scale = 1, ends = ncol(features), dots = FALSE)
  )
  means <- matrix(0, nrow(at), ncol(values))
  for (first in seq(0, max(0, ncol(values) - 1), by = 15)) {
    columns <- first + seq_len(min(15, ncol(values) - first))
    v <- cbind(1, values[sources$kept, columns, drop = FALSE])
    slots <- .Call(ffi_kernel_log_sum, c(arguments, list(v = v)))
    means[, columns] <- slots[, 1 + seq_along(columns)] / slots[, 1]
  }
  list(log_mean = log(slots[, 1] / sources$total) - log(2) * slots[, ncol(slots)], means = means)
}

new_smoother <- function(data, bandwidth, class, ...) {
  fields <- list(x = data$x, weights = data$weights, bandwidth = bandwidth)
  new_fit(class, c(list(...), fields, list(precision = data$precision)), data)
}

check_sources <- function(object, fields = character()) {
  check_model(object, c("x", "weights", "bandwidth", "precision", fields), "object")
  check_field_sizes(object, x = length(object$x), bandwidth = ncol(object$x))
  if (!is.null(object$weights)) check_field_sizes(object, weights = nrow(object$x))
}

# model_facts() of a smoother, whose heading begins with `title`.
smoother_facts <- function(object, title, digits, ..., tidy = function() bandwidth_table(object)) {
  check_sources(object)
  model_facts(
    heading = c(paste(title, describe_points(object$x)), describe_bandwidth(object, digits)),
    nobs = count_observations(object$x, object$weights), tidy = tidy, ...
  )
}

bandwidth_table <- function(object) {
  data.frame(term = column_labels(object$x), bandwidth = unname(object$bandwidth))
}

sources_of <- function(object, fields = character()) {
  check_sources(object, fields)
  gaussian_sources(object$x, object$bandwidth, object$weights, object$precision, object$na.action)
}

log_density <- function(object, at, sources = sources_of(object)) {
  local_averages(sources, at)$log_mean - sum(log(sqrt(2 * pi) * object$bandwidth))
}
