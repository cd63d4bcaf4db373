# R's links and families, in terms that gpu_map() fuses. The bounds keep fitted values as far inside
# their range as R keeps them, so that both take the same steps; 2^-52 is the machine epsilon.

device_links <- list(
  identity = list(linkinv = function(eta) eta, mu.eta = function(eta) 1 + 0 * eta),
  log = list(
    linkinv = function(eta) pmax(exp(eta), 2^-52), mu.eta = function(eta) pmax(exp(eta), 2^-52)
  ),
  sqrt = list(linkinv = function(eta) eta^2, mu.eta = function(eta) 2 * eta),
  inverse = list(linkinv = function(eta) 1 / eta, mu.eta = function(eta) -1 / eta^2),
  logit = list(
    linkinv = function(eta) {
      odds <- ifelse(abs(eta) > 30, 2^(52 * sign(eta)), exp(eta))
      odds / (1 + odds)
    },
    mu.eta = function(eta) ifelse(abs(eta) > 30, 2^-52, dlogis(eta))
  ),
  probit = list(
    linkinv = function(eta) pmin(pmax(pnorm(eta), 2^-52), 1 - 2^-52),
    mu.eta = function(eta) pmax(dnorm(eta), 2^-52)
  ),
  cloglog = list(
    linkinv = function(eta) pmin(pmax(-expm1(-exp(eta)), 2^-52), 1 - 2^-52),
    mu.eta = function(eta) pmax(exp(eta - exp(eta)), 2^-52)
  )
)

device_distributions <- list(
  gaussian = list(
    variance = function(mu) 1 + 0 * mu, dev.resids = function(y, mu, wt) wt * (y - mu)^2
  ),
  binomial = list(
    variance = function(mu) mu * (1 - mu),
    dev.resids = function(y, mu, wt) {
      successes <- ifelse(y > 0, y * log(y / mu), 0)
      failures <- ifelse(y < 1, (1 - y) * log((1 - y) / (1 - mu)), 0)
      2 * wt * (successes + failures)
    }
  ),
  poisson = list(
    variance = function(mu) mu,
    dev.resids = function(y, mu, wt) 2 * wt * (ifelse(y > 0, y * log(y / mu), 0) - (y - mu))
  ),
  Gamma = list(
    variance = function(mu) mu^2,
    dev.resids = function(y, mu, wt) 2 * wt * ((y - mu) / mu - log(y / mu))
  )
)

# `family` with functions that work on the device, or NULL unless it is one of R's own, unchanged.
device_family <- function(family) {
  distribution <- device_distributions[[sub("^quasi(binomial|poisson)$", "\\1", family$family[1])]]
  link <- device_links[[c(family$link, "")[1]]]
  if (is.null(distribution) || is.null(link)) {
    return(NULL)
  }
  own <- getExportedValue("stats", family$family)(make.link(family$link))
  parts <- c(names(link), names(distribution), "valideta", "validmu", "aic")
  bodies <- function(of) lapply(of[parts], function(f) if (is.function(f)) body(f))
  if (!identical(bodies(own), bodies(family))) {
    return(NULL)
  }
  environment(family$aic) <- topenv() # where its densities are the masks
  utils::modifyList(family, lapply(c(link, distribution), as_fused))
}

# gpu_map() reads the body of a function only if that belongs to no namespace that it knows.
as_fused <- function(f) {
  environment(f) <- new.env(parent = environment(f))
  function(...) gpu_map(f, ...)
}
