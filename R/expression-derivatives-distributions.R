# The `partials` of the distributions' operations. A count has the derivative 0.

# Where the value is infinite, as outside the support, nothing changes it.
where_finite <- function(partials) {
  lapply(partials, lapply, function(code) {
    if (identical(code, 0)) 0 else bquote(if (is.infinite(y)) 0 else .(code))
  })
}

density_partials <- where_finite(list(
  .log_dpois = alist(0, .times(a, 1 / b) - 1),
  .log_dbinom = alist(0, 0, .times(a, 1 / c) - .times(b - a, 1 / (1 - c))),
  .log_dnbinom = alist(0, digamma(a + b) - digamma(b) + .log(c), b / c - .times(a, 1 / (1 - c))),
  .log_dnbinom_mu = alist(
    0,
    if (b == Inf) 0 else digamma(a + b) - digamma(b) - log1p(c / b) + (c - a) / (b + c),
    (.times(a, 1 / c) - 1) / (1 + c / b)
  ),
  .log_dgamma = alist(.times(b - 1, 1 / a) - 1 / c, .log(a / c) - digamma(b), (a / c - b) / c),
  .log_dbeta = alist(
    .times(b - 1, 1 / a) - .times(c - 1, 1 / (1 - a)),
    .log(a) - digamma(b) + digamma(b + c),
    log1p(-a) - digamma(c) + digamma(b + c)
  ),
  .log_dt = alist(
    -(1 + 1 / b) * a / (1 + a^2 / b),
    if (b == Inf) {
      0
    } else {
      (digamma((b + 1) / 2) - digamma(b / 2) - log1p(a^2 / b) + (a^2 - 1) / (a^2 + b)) / 2
    }
  )
))

# The slope of the log odds `y`, from the log of the slope of the probability.
odds_slope <- function(log_slope) {
  bquote(exp(.(substitute(log_slope)) + abs(y)) * (1 + exp(-abs(y)))^2)
}

# The derivative of a tail by a shape has no closed form. The log odds `call` are smooth in the log
# of the shape, on a scale of 1 / sqrt(1 + `information`), so this takes a central difference of the
# sixth order there. Its step is long enough for single, and leaves an error near 1e-11 in double.
shape_slope <- function(call, shape, information) {
  call <- substitute(call)
  shape <- substitute(shape)
  at <- function(k) {
    moved <- setNames(list(bquote(.(shape) * exp(.(k) * step))), as.character(shape))
    do.call(substitute, list(call, moved))
  }
  across <- function(k) bquote(.(at(k)) - .(at(-k)))
  bquote({
    step <- 0.03 / sqrt(1 + .(substitute(information)))
    difference <- 45 * .(across(1)) - 9 * .(across(2)) + .(across(3))
    if (.(shape) == Inf) 0 else difference / (60 * step * .(shape))
  })
}

odds_partials <- where_finite(list(
  .pgamma_odds = list(odds_slope(.log_dgamma(a, b, 1)), shape_slope(.pgamma_odds(a, b), b, b)),
  .pbeta_odds = list(
    odds_slope(.log_dbeta(a, b, c)),
    shape_slope(.pbeta_odds(a, b, c), b, pmin(b, c)),
    shape_slope(.pbeta_odds(a, b, c), c, pmin(b, c))
  ),
  .pt_odds = list(odds_slope(.log_dt(a, b)), shape_slope(.pt_odds(a, b), b, 0)),
  .ppois_odds = list(0, call("-", odds_slope(.log_dpois(.count_below(a), b)))),
  .pbinom_odds = list(
    0, 0, call("-", odds_slope(.log(b) + .log_dbinom(.count_below(a), b - 1, c)))
  ),
  .pnbinom_odds = list(
    0, shape_slope(.pnbinom_odds(a, b, c), b, pmin(a, b)),
    odds_slope(.log_dbeta(c, b, .count_below(a) + 1))
  ),
  .pnbinom_mu_odds = list(
    0, shape_slope(.pnbinom_mu_odds(a, b, c), b, 0),
    call("-", odds_slope(
      .log_dnbinom_mu(.count_below(a), b, c) + log1p(.count_below(a) / b) - log1p(c / b)
    ))
  )
))
