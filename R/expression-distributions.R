# The expression compiler's distributions.

# Those among its `composites`. R never runs these functions.
# nolint start: object_usage_linter.
distribution_composites <- list(
  dnorm = function(x, mean = 0, sd = 1, log = FALSE) {
    z <- (x - mean) / sd
    density <- if (log) {
      -(0.918938533204672741780 + 0.5 * z * z + .log(sd))
    } else {
      0.398942280401432677940 * exp(-0.5 * z * z) / sd
    }
    if (sd > 0 & sd < Inf | is.na(sd)) {
      density
    } else if (is.na(x) | is.na(mean)) {
      x + mean
    } else if (sd < 0 | sd == 0 & is.nan(x - mean)) {
      NaN
    } else if (sd == 0 & x == mean) {
      Inf
    } else {
      if (log) -Inf else 0
    }
  },
  pnorm = function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
    z <- q - mean
    z <- if (sd > 0 & sd < Inf | is.na(sd)) {
      z / sd
    } else if (is.na(z)) {
      z
    } else if (sd < 0) {
      NaN
    } else if (sd == 0 | is.infinite(z)) {
      if (z < 0) -Inf else Inf
    } else {
      0
    }
    if (!lower.tail) z <- -z
    if (log.p) .log_pnorm(z) else .pnorm(z)
  },
  qnorm = function(p, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
    z <- if (log.p) .qnorm_of_log(p) else .qnorm(p)
    .quantile(if (lower.tail) z else 0 - z, mean, sd)
  },
  dlogis = function(x, location = 0, scale = 1, log = FALSE) {
    scale <- .positive(scale, x + location)
    z <- abs((x - location) / scale)
    e <- exp(-z)
    if (log) -(z + .log(scale * (1 + e)^2)) else e / (scale * (1 + e)^2)
  },
  plogis = function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
    z <- (q - location) / .positive(scale, q + location)
    if (lower.tail) z <- -z
    if (!log.p) {
      1 / (1 + exp(z))
    } else if (is.na(z)) {
      z
    } else {
      -(if (z > 0) z else 0) - log1p(exp(if (z > 0) -z else z))
    }
  },
  qlogis = function(p, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
    z <- if (log.p) {
      p - (if (p > -0.7 | is.na(p)) .log(0 - expm1(p)) else log1p(-exp(p)))
    } else {
      .log(p / (1 - p))
    }
    .quantile(if (lower.tail) z else 0 - z, location, scale)
  },
  dunif = function(x, min = 0, max = 1, log = FALSE) {
    inside <- x >= min & x <= max
    density <- if (log) {
      if (inside) -.log(max - min) else -Inf
    } else {
      if (inside) 1 / (max - min) else 0
    }
    .checked(density, max > min, x, min, max)
  },
  punif = function(q, min = 0, max = 1, lower.tail = TRUE, log.p = FALSE) {
    p <- if (lower.tail) {
      if (q >= max) 1 else if (q <= min) 0 else (q - min) / (max - min)
    } else {
      if (q >= max) 0 else if (q <= min) 1 else (max - q) / (max - min)
    }
    .checked(if (log.p) .log(p) else p, max >= min & is.finite(min) & is.finite(max), q, min, max)
  },
  dexp = function(x, rate = 1, log = FALSE) {
    density <- if (log) {
      if (x < 0) -Inf else .log(rate) - rate * x
    } else {
      if (x < 0) 0 else rate * exp(-rate * x)
    }
    .checked(density, 1 / rate > 0, x, rate)
  },
  pexp = function(q, rate = 1, lower.tail = TRUE, log.p = FALSE) {
    .checked(.from_hazard(if (q > 0) rate * q else 0, lower.tail, log.p), 1 / rate >= 0, q, rate)
  },
  dweibull = function(x, shape, scale = 1, log = FALSE) {
    z <- x / scale
    hazard <- z^shape
    density <- if (x < 0 | x == Inf | hazard == Inf) {
      -Inf
    } else {
      .times(shape - 1, .log(z)) + .log(shape / scale) - hazard
    }
    .checked(.from_log(density, log), shape > 0 & scale > 0, x, shape, scale)
  },
  pweibull = function(q, shape, scale = 1, lower.tail = TRUE, log.p = FALSE) {
    p <- .from_hazard(if (q > 0) (q / scale)^shape else 0, lower.tail, log.p)
    .checked(p, shape > 0 & scale > 0, q, shape, scale)
  },
  dlnorm = function(x, meanlog = 0, sdlog = 1, log = FALSE) {
    log_x <- .log(x)
    z <- (log_x - meanlog) / sdlog
    density <- if (sdlog == 0) {
      if (x >= 0 & log_x == meanlog) Inf else -Inf
    } else {
      if (x > 0) -(0.918938533204672741780 + 0.5 * z * z + (log_x + .log(sdlog))) else -Inf
    }
    .checked(.from_log(density, log), sdlog >= 0, x, meanlog, sdlog)
  },
  plnorm = function(q, meanlog = 0, sdlog = 1, lower.tail = TRUE, log.p = FALSE) {
    p <- pnorm(.log(q), meanlog, sdlog, lower.tail, log.p)
    .checked(if (q > 0) p else .from_hazard(0, lower.tail, log.p), sdlog >= 0, q, meanlog, sdlog)
  },
  dcauchy = function(x, location = 0, scale = 1, log = FALSE) {
    density <- -.log(pi * scale) - log1p(((x - location) / scale)^2)
    .checked(.from_log(density, log), scale > 0, x, location, scale)
  },
  dpois = function(x, lambda, log = FALSE) .from_log(.log_dpois(x, lambda), log),
  ppois = function(q, lambda, lower.tail = TRUE, log.p = FALSE) {
    .from_odds(.ppois_odds(q, lambda), lower.tail, log.p)
  },
  dbinom = function(x, size, prob, log = FALSE) .from_log(.log_dbinom(x, size, prob), log),
  pbinom = function(q, size, prob, lower.tail = TRUE, log.p = FALSE) {
    .from_odds(.pbinom_odds(q, size, prob), lower.tail, log.p)
  },
  dnbinom = function(x, size, prob, log = FALSE) .from_log(.log_dnbinom(x, size, prob), log),
  pnbinom = function(q, size, prob, lower.tail = TRUE, log.p = FALSE) {
    .from_odds(.pnbinom_odds(q, size, prob), lower.tail, log.p)
  },
  .dnbinom_mu = function(x, size, mu, log = FALSE) .from_log(.log_dnbinom_mu(x, size, mu), log),
  .pnbinom_mu = function(q, size, mu, lower.tail = TRUE, log.p = FALSE) {
    .from_odds(.pnbinom_mu_odds(q, size, mu), lower.tail, log.p)
  },
  dgamma = function(x, shape, rate = 1, scale = 1 / rate, log = FALSE) {
    .from_log(.log_dgamma(x, shape, scale), log)
  },
  pgamma = function(q, shape, rate = 1, scale = 1 / rate, lower.tail = TRUE, log.p = FALSE) {
    .from_odds(.pgamma_odds(q / .positive(scale, q + shape), shape), lower.tail, log.p)
  },
  dchisq = function(x, df, log = FALSE) dgamma(x, df / 2, scale = 2, log = log),
  pchisq = function(q, df, lower.tail = TRUE, log.p = FALSE) {
    .from_odds(.pgamma_odds(q / 2, df / 2), lower.tail, log.p)
  },
  dbeta = function(x, shape1, shape2, log = FALSE) .from_log(.log_dbeta(x, shape1, shape2), log),
  pbeta = function(q, shape1, shape2, lower.tail = TRUE, log.p = FALSE) {
    .from_odds(.pbeta_odds(q, shape1, shape2), lower.tail, log.p)
  },
  dt = function(x, df, log = FALSE) .from_log(.log_dt(x, df), log),
  pt = function(q, df, lower.tail = TRUE, log.p = FALSE) {
    .from_odds(.pt_odds(q, df), lower.tail, log.p)
  },
  .count_below = function(q) floor(q + 1e-7),
  .from_log = function(log_density, log) if (log) log_density else exp(log_density),
  # A probability from the log odds of the lower tail, down to the smallest that there is.
  .from_odds = function(odds, lower.tail, log.p) {
    z <- if (lower.tail) odds else -odds
    e <- exp(if (z < 0) z else -z)
    if (is.na(z)) {
      z
    } else if (log.p) {
      (if (z < 0) z else 0) - log1p(e)
    } else {
      (if (z < 0) e else 1) / (1 + e)
    }
  },
  # A probability from the cumulative hazard, which is minus the log of the upper tail.
  .from_hazard = function(hazard, lower.tail, log.p) {
    if (!lower.tail) {
      .from_log(0 - hazard, log.p)
    } else if (!log.p) {
      0 - expm1(-hazard)
    } else {
      if (hazard < 0.7 | is.na(hazard)) .log(0 - expm1(-hazard)) else log1p(-exp(-hazard))
    }
  },
  # A missing argument if there is one, else NaN unless the parameters are valid.
  .checked = function(value, valid, x, a, b = 0) {
    if (is.na(x)) x else if (is.na(a)) a else if (is.na(b)) b else if (valid) value else NaN
  },
  # NaN for a scale that is not positive, unless another argument is NA.
  .positive = function(scale, others) {
    if (scale > 0 | is.na(scale)) scale else if (is.na(others)) others else NaN
  },
  .quantile = function(z, location, scale) {
    if (is.na(location) | is.na(scale)) {
      location + scale
    } else if (!is.finite(z)) {
      z
    } else {
      if (scale < 0) NaN else location + scale * z
    }
  }
)
# nolint end

log_odds <- function(f, ...) f(..., log.p = TRUE) - f(..., lower.tail = FALSE, log.p = TRUE)

# What the operations of inst/maths/distributions.h mean.
distribution_primitives <- list(
  lbeta = function(a, b) base::lbeta(a, b),
  lchoose = function(n, k) base::lchoose(n, k),
  .log_dpois = function(x, a) stats::dpois(x, a, log = TRUE),
  .log_dbinom = function(x, a, b) stats::dbinom(x, a, b, log = TRUE),
  .log_dnbinom = function(x, a, b) stats::dnbinom(x, a, b, log = TRUE),
  .log_dnbinom_mu = function(x, a, b) stats::dnbinom(x, a, mu = b, log = TRUE),
  .log_dgamma = function(x, a, b) stats::dgamma(x, a, scale = b, log = TRUE),
  .log_dbeta = function(x, a, b) stats::dbeta(x, a, b, log = TRUE),
  .log_dt = function(x, a) stats::dt(x, a, log = TRUE),
  .pgamma_odds = function(q, a) log_odds(stats::pgamma, q, a),
  .pbeta_odds = function(q, a, b) log_odds(stats::pbeta, q, a, b),
  .pt_odds = function(q, a) log_odds(stats::pt, q, a),
  .ppois_odds = function(q, a) log_odds(stats::ppois, q, a),
  .pbinom_odds = function(q, a, b) log_odds(stats::pbinom, q, a, b),
  .pnbinom_odds = function(q, a, b) log_odds(stats::pnbinom, q, a, b),
  .pnbinom_mu_odds = function(q, a, b) log_odds(stats::pnbinom, q, a, mu = b)
)

# Inlines a distribution, whose arguments are matched to those of R's function.
apply_distribution <- function(name, terms, scope) {
  terms <- Filter(Negate(is.null), match_terms(masked_function(name), name, terms, scope$graph))
  if ("ncp" %in% names(terms)) cannot_compile(scope$graph, "`ncp` of `", name, "` is not supported")
  for (pair in alternative_parameters) {
    if (all(pair %in% names(terms))) {
      cannot_compile(scope$graph, "`", name, "` takes `", pair[1], "` or `", pair[2], "`, not both")
    }
  }
  form <- if ("mu" %in% names(terms)) paste0(".", name, "_mu") else name
  inline(distribution_composites[[form]], name, terms, scope, env = NULL)
}
