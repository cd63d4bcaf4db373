# What each estimator of gpu_nls() assumes of the noise. A point of weight `w` and mean `mu` has the
# variance `scale^2 * variance(mu) / w`. The scale is estimated, unless the points are counts.
# * `log_lik(y, mu, w)` is a count's term of the log-likelihood, and `quantile(p, mu, w)` that of
#   `y`.
# * `band(mu, half)` moves a mean by `half` on the scale of the link, and so keeps it in `range`.
curve_noise <- list(
  ls = list(counts = FALSE, variance = function(mu) 1, band = `+`),
  robust = list(counts = FALSE, variance = function(mu) 1, band = `+`),
  poisson = list(
    counts = TRUE, range = c(0, Inf), variance = identity,
    log_lik = function(y, mu, w) w * (times_log(y, mu) - mu - lgamma(y + 1)),
    quantile = function(p, mu, w) qpois(p, w * mu) / w,
    band = function(mu, half) mu * exp(half / mu)
  ),
  binomial = list(
    counts = TRUE, range = 0:1, variance = function(mu) mu * (1 - mu),
    log_lik = function(y, mu, w) {
      ways <- -log1p(w) - lbeta(w * y + 1, w * (1 - y) + 1)
      ways + w * (times_log(y, mu) + times_log(1 - y, 1 - mu))
    },
    quantile = function(p, mu, w) qbinom(p, ceiling(w), mu) / ceiling(w),
    band = function(mu, half) plogis(qlogis(mu) + half / (mu * (1 - mu)))
  )
)

noise_of <- function(model) curve_noise[[model$estimator]]

times_log <- function(x, y) x * log(replace(pmax(y, 0), x == 0, 1))

# The residual degrees of freedom of each fit's scale: infinite where that is known.
scale_freedom <- function(table) {
  counts <- noise_of(fit_model(table, "estimator"))$counts
  if (counts) rep(Inf, nrow(table)) else df.residual(table)
}

noise_scale <- function(table, model) {
  if (noise_of(model)$counts) rep(1, nrow(table)) else sigma(table)
}

check_model_noise <- function(model, what) {
  if (model$plan$options$se == "sandwich") {
    abort(
      what, " would assume the estimator's own noise, which `se = \"sandwich\"` doubts. Fit with ",
      "`se = \"model\"`, and with `weights` if the noise varies."
    )
  }
}

check_has_likelihood <- function(model, what) {
  if (model$estimator == "robust") {
    abort(
      what, " needs a likelihood, which `estimator = \"robust\"` lacks: each fit chooses its own ",
      "points. Set the outliers to `NA`, and fit by least squares."
    )
  }
}

# The weights of curve_points(), with 0 for all but each fit's `kept` least residuals.
without_outliers <- function(points, kept) {
  squares <- replace(points$weight * (points$y - points$mu)^2, points$weight == 0, Inf)
  rank <- squares
  rank[order(row(squares), squares)] <- seq_len(ncol(squares))
  points$weight * (rank <= kept)
}

# Without `weights`, each point is one trial.
check_trials <- function(curves) {
  y <- curves$response
  if (is.null(curves$weights) && any(y != 0 & y != 1, na.rm = TRUE)) {
    abort(
      "`estimator = \"binomial\"` needs a response of 0 and 1, or a proportion with the number of ",
      "its trials in `weights`."
    )
  }
}
