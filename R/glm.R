#' Generalised linear models on the device
#'
#' `gpu_glm()` is [glm()] with its iteratively reweighted least squares done on the device, in
#' double precision. It starts, halves its steps and stops as `glm()` does. A fit is an ordinary
#' `glm` object, so `summary()`, `anova()`, `confint()`, `predict()` and other packages' methods
#' work on it. The refits behind `anova()` of one fit, `confint()` and `drop1()` are R's own, on the
#' host. For large data, `anova()` of two fits and the Wald intervals of [confint.default()] need
#' none.
#'
#' `gpu_glm_fit()` is [glm.fit()], for a model matrix that may already be on the device.
#'
#' The gaussian, binomial, Poisson and Gamma families, and the quasi-binomial and quasi-Poisson, run
#' wholly on the device. Any other family or link works too: its functions then run in R, and only
#' the least squares on the device.
#'
#' @param formula,family,data,weights,subset,na.action,offset As in [glm()].
#' @param ... Other arguments of [glm()], by name, such as `start`, `contrasts` and `control`.
#' @param x A numeric matrix or data frame, plain or on the device. No intercept is added.
#' @param y,start,etastart,mustart,control,intercept,singular.ok As in [glm.fit()]. Numbers may be
#'   plain or on the device.
#' @inheritParams gpu_lm
#' @return `gpu_glm()` returns an object of class `c("glm", "lm")`, and `gpu_glm_fit()` the list
#'   that [glm.fit()] gives. Both hold plain R data only. A fit that has not converged gives a
#'   warning of class `cudastat_warning_convergence`.
#' @seealso [gpu_lm()]
#' @examples
#' fit <- gpu_glm(breaks ~ wool + tension, poisson, warpbreaks)
#' summary(fit)
#' anova(fit, test = "Chisq")
#'
#' gpu_glm_fit(gpu_array(cbind(1, mtcars$wt)), mtcars$am, family = binomial())$coefficients
#' @export
gpu_glm <- function(formula, family = gaussian, data, weights, subset, na.action, offset, ...) {
  call <- match.call()
  method <- eval(call[["method"]], parent.frame()) %||% "glm.fit"
  framing <- check_choice(method, c("glm.fit", "model.frame")) == "model.frame"
  fitting <- call
  fitting[[1]] <- glm_with_device_design()
  fitting$method <- if (framing) "model.frame" else reweighted_least_squares
  caller <- parent.frame()
  fit <- as_argument_errors(with_conformed_variables(fitting, caller, function(fit, mend) {
    if (framing) {
      return(`attr<-`(fit, "terms", mend(attr(fit, "terms"))))
    }
    fit$terms <- mend(fit$terms)
    if (!is.null(fit$model)) attr(fit$model, "terms") <- fit$terms
    environment(fit$formula) <- environment(fit$terms)
    fit
  }))
  if (framing) {
    return(fit)
  }
  fit$call <- call
  if (!is.null(fit[["x"]])) fit$x <- plain_design(fit[["x"]])
  fit$method <- "glm.fit" # a saved fit must not refer to the package
  fit$control <- do.call(glm.control, fit$control)
  fit
}

#' @rdname gpu_glm
#' @export
gpu_glm_fit <- function(x, y, weights = NULL, start = NULL, etastart = NULL, mustart = NULL,
                        offset = NULL, family = gaussian(), control = list(), intercept = TRUE,
                        singular.ok = TRUE, keep_q = FALSE) {
  x <- as_data_matrix(x)
  if (is.character(family)) family <- get0(check_string(family), parent.frame(), "function")
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) refuse(family, "family", "a family, such as `binomial()`")
  if (!is.list(control)) refuse(control, "control", "a list")
  by_row <- list(y = y, weights = weights, etastart = etastart, mustart = mustart, offset = offset)
  by_row <- Map(by_row, names(by_row), f = function(values, arg) {
    if (!is.null(values) && NROW(values) != nrow(x)) {
      abort("`", arg, "` has ", count_of(NROW(values), "row"), ", and `x` has ", nrow(x), ".")
    }
    if (is.null(values) || is.factor(values)) values else as_plain(as_numbers(values))
  })
  as_argument_errors(reweighted_least_squares(
    x, by_row$y, by_row$weights, on_host(start), by_row$etastart, by_row$mustart, by_row$offset,
    family, control, check_flag(intercept), check_flag(singular.ok), check_flag(keep_q), "x"
  ))
}

# R's glm(), in which model.matrix() is device_design().
glm_with_device_design <- function() {
  replaced <- list2env(list(model.matrix = device_design), parent = environment(stats::glm))
  `environment<-`(stats::glm, replaced)
}

# A `method` for glm(), with the arguments and result of glm.fit().
reweighted_least_squares <- function(x, y, weights = NULL, start = NULL, etastart = NULL,
                                     mustart = NULL, offset = NULL, family = gaussian(),
                                     control = list(), intercept = TRUE, singular.ok = TRUE,
                                     keep_q = TRUE, arg = "data") {
  control <- do.call(glm.control, control)
  if (NCOL(x) == 0) {
    return(glm.fit(x, y, weights, start, etastart, mustart, offset, family, control, intercept))
  }
  if (is.null(y)) abort("`formula` has no response.")
  if (NROW(y) == 0) abort("`", arg, "` has no complete rows.")
  x <- gpu_array(x, "double")
  check_finite(x, arg)
  data <- glm_data(y, weights, offset, start, etastart, mustart, family)
  if (!is.null(start) && (!is.numeric(start) || length(start) != ncol(x))) {
    refuse(start, "start", paste(ncol(x), "numbers, one for each coefficient"))
  }
  model <- glm_model(x, data, family)
  eta <- etastart %||% if (is.null(start)) family$linkfun(data$mustart) else model$predict(start)
  fit <- iterate_glm(model, eta, start, control)
  if (!singular.ok && fit$step$qr$rank < ncol(x)) abort("The fit is singular.", kind = "numeric")
  glm_result(fit, data, family, intercept, model, keep_q)
}

# A family's `initialize` checks the response, may recode it and its weights, and sets `mustart`
# and `n`, all by assignment to these names.
glm_data <- function(y, weights, offset, start, etastart, mustart, family) {
  nobs <- NROW(y)
  if (is_numbers(y)) check_finite(y, "response")
  if (!is.null(offset)) check_finite(offset, rows = row_labels(y))
  weights <- check_weights(weights, rows = row_labels(y))
  # Row numbers become strings only if they are read, or copied along with `y`.
  row_names <- if (is.matrix(y)) rownames(y) else names(y)
  if (!is.matrix(y)) names(y) <- NULL
  data <- list2env(parent = asNamespace("stats"), list(
    y = y, nobs = nobs, weights = weights %||% rep(1, nobs), family = family,
    offset = offset %||% numeric(nobs), start = start, etastart = etastart, mustart = mustart,
    row_names = row_names
  ))
  eval(family$initialize, data)
  if (!is_numbers(data$y) || NCOL(data$y) != 1) refuse(data$y, "response", "a numeric vector")
  data$mustart <- mustart %||% data$mustart
  data
}

# The steps of the iteration. Their vectors are on the device if the family can work there.
glm_model <- function(x, data, family) {
  on_device <- device_family(family)
  place <- if (is.null(on_device)) as.vector else function(v) with_shape(gpu_array(v, "double"))
  family <- on_device %||% family
  y <- place(data$y)
  weights <- place(data$weights)
  offset <- place(data$offset)
  used <- if (any(data$weights == 0)) which(data$weights > 0)
  take <- function(part) if (is.null(used)) part else take_rows(part, used)
  x_used <- take(x)
  deviance <- function(mu) sum(family$dev.resids(y, mu, weights))
  list(
    deviance = deviance, residuals = function(state) (y - state$mu) / family$mu.eta(state$eta),
    aic = function(state) {
      # For few rows, R is done before the device has compiled a density.
      held <- if (length(y) < 1e5) as.vector else place
      family$aic(held(y), held(data$n), held(state$mu), held(weights), state$deviance)
    },
    predict = function(coefficients) place(x %*% coefficients) + offset,
    evaluate = function(eta) {
      eta <- place(eta)
      mu <- family$linkinv(eta)
      valid <- (family$valideta %||% is.numeric)(eta) && (family$validmu %||% is.numeric)(mu)
      list(eta = eta, mu = mu, deviance = if (isTRUE(valid)) deviance(mu) else NaN)
    },
    solve = function(state, tol) {
      slope <- family$mu.eta(state$eta)
      root <- sqrt(weights / family$variance(state$mu))
      scale <- root * abs(slope)
      target <- take(scale * (state$eta - offset) + root * sign(slope) * (y - state$mu))
      if (!is.finite(sum(target))) abort("The working weights are not finite.", kind = "numeric")
      qr <- device_qr(x_used * take(scale), tol, "double")
      effects <- apply_q(qr, target, "qty")
      coefficients <- as.vector(qr_coefficients(qr, effects))
      list(qr = qr, tol = tol, effects = effects, coefficients = coefficients, scale = scale)
    }
  )
}

iterate_glm <- function(model, eta, previous, control) {
  state <- model$evaluate(eta)
  if (is.nan(state$deviance)) abort("The start is not valid: give `start`.", kind = "numeric")
  progress <- progress_bar("Fitting")
  boundary <- FALSE
  for (iter in seq_len(control$maxit)) {
    step <- model$solve(state, min(1e-7, control$epsilon / 1000))
    before <- state$deviance
    state <- take_glm_step(model, aliased_as_zero(step$coefficients), previous, control$maxit)
    boundary <- boundary || state$halved
    previous <- state$coefficients
    if (control$trace) cat("Deviance = ", state$deviance, " Iterations - ", iter, "\n", sep = "")
    converged <- abs(state$deviance - before) / (abs(state$deviance) + 0.1) < control$epsilon
    if (converged) break
    progress(iter / control$maxit)
  }
  if (!converged) warn("The fit did not converge in ", iter, " iterations.", kind = "convergence")
  if (boundary) warn("A step was shortened to keep the fitted values valid.", kind = "boundary")
  c(state, list(step = step, iter = iter, converged = converged, boundary = boundary))
}

# Moves to `coefficients`, or back towards `previous` by halves until the fit is valid.
take_glm_step <- function(model, coefficients, previous, most_halvings) {
  for (halvings in 0:most_halvings) {
    state <- model$evaluate(model$predict(coefficients))
    if (is.finite(state$deviance)) {
      return(c(state, list(coefficients = coefficients, halved = halvings > 0)))
    }
    if (is.null(previous)) break
    coefficients <- (coefficients + previous) / 2
  }
  abort("No valid coefficients were found: give `start`.", kind = "numeric")
}

glm_result <- function(fit, data, family, intercept, model, keep_q) {
  qr <- fit$step$qr
  named <- function(values) `names<-`(as.vector(values), data$row_names)
  mu <- named(fit$mu)
  eta <- named(fit$eta)
  warn_of_extreme_fits(mu, family$family)
  labels <- coefficient_names(qr)
  r <- base::diag(ncol(qr$qr))
  r[seq_len(min(dim(qr$qr))), ] <- as.vector(qr.R(qr))
  dimnames(r) <- list(colnames(qr$qr), colnames(qr$qr))
  coefficients <- replace(fit$coefficients, is.na(fit$step$coefficients), NA)
  if (!is.null(colnames(qr$qr))) names(coefficients) <- labels
  y <- data$y
  weights <- data$weights
  null_mu <- if (intercept) sum(weights * y) / sum(weights) else family$linkinv(data$offset)
  list(
    coefficients = coefficients,
    residuals = named(model$residuals(fit)), fitted.values = mu,
    effects = setNames(as.vector(fit$step$effects), effect_names(qr, labels)), R = r,
    rank = qr$rank, qr = plain_qr(qr, fit$step$tol, keep_q), family = family,
    linear.predictors = eta, deviance = fit$deviance, aic = model$aic(fit) + 2 * qr$rank,
    null.deviance = model$deviance(null_mu), iter = fit$iter,
    weights = named(fit$step$scale^2), prior.weights = named(weights),
    df.residual = nrow(qr$qr) - qr$rank, df.null = nrow(qr$qr) - as.integer(intercept),
    y = named(y), converged = fit$converged, boundary = fit$boundary
  )
}

warn_of_extreme_fits <- function(mu, family) {
  near <- 10 * .Machine$double.eps
  if (family == "binomial" && (min(mu) < near || max(mu) > 1 - near)) {
    warn("Fitted probabilities numerically 0 or 1 occurred.", kind = "boundary")
  }
  if (family == "poisson" && min(mu) < near) {
    warn("Fitted rates numerically 0 occurred.", kind = "boundary")
  }
}
