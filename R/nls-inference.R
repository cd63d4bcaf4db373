#' Inference for fitted curves
#'
#' The methods of an [nls()] fit, for all the rows of a [gpu_nls()] table at once. The table may be
#' filtered or reordered first. Weights, fixed parameters and missing points count as in the fit.
#'
#' Least squares estimates each curve's noise from its own residuals, so its intervals use Student's
#' t and its tests F. The Poisson and binomial likelihoods use the normal and chi-squared, as
#' [glm()] does. A fit that did not converge has `NA` for its covariance, bands and profile limits.
#'
#' Robust fits have the covariance, Wald intervals and bands of least squares on the points that
#' they kept. They have no likelihood, and so refuse `logLik()`, `AIC()`, `BIC()`, `anova()` and
#' profiles.
#'
#' Fits made with `se = "sandwich"` have Wald intervals and a log-likelihood, and refuse the rest.
#' Fits of data in pieces keep no data: they have Wald intervals, `anova()`, and by unweighted least
#' squares a log-likelihood.
#'
#' @section Profile intervals:
#' `method = "profile"` is what [confint()] gives for an `nls` fit. Each limit is the value at which
#' the best fit with that parameter held is just significantly worse. It takes about five fits of
#' each curve, and follows the shape of the model, which a Wald limit does not. A limit is the
#' parameter's `lower` or `upper` bound if the profile reaches that first, and infinite if the
#' profile levels off. It is `NA` if the model cannot be computed that far, or if the profile finds
#' a better fit than the table's.
#'
#' @section Bands:
#' A confidence band is for the curve and a prediction band for a new point. Both are pointwise, and
#' come from the covariance by the delta method. For Poisson and binomial fits the confidence band
#' is symmetric in the logarithm or the logit, and the prediction band is the quantiles of the
#' count, widened for the error of the curve.
#'
#' @param object A table from [gpu_nls()].
#' @param ... For `anova()`, `AIC()` and `BIC()`, more tables, fitted to the same data by the same
#'   estimator. Their rows are matched to those of `object` by `curve`. Otherwise empty.
#' @param k The penalty for each parameter, one number.
#' @param parm Names or numbers of parameters, or `NULL` for all.
#' @param level The confidence level, one number between 0 and 1.
#' @param method `"wald"` or `"profile"`.
#' @param newdata A data frame or list with the formula's predictors, or `NULL` for the fit's own.
#' @param interval `"none"`, `"confidence"` or `"prediction"`.
#' @param se.fit `TRUE` to return standard errors too.
#' @param weights For a prediction band, the weights (or trials) of the new points: one number, or
#'   one for each. It is looked for in `newdata`. A weighted fit needs it, unless `newdata` is
#'   `NULL`.
#' @return
#' * `vcov()`: an array `[parameter, parameter, fit]`, or a matrix if the response was one vector. A
#'   fixed parameter has zeros.
#' * `logLik()`, `AIC()`, `BIC()`, `sigma()` and `df.residual()`: a number for each fit. For several
#'   tables, `AIC()` and `BIC()` give a matrix with a column for each.
#' * `anova()`: a data frame that tests each table after the first against the one before it, which
#'   must be a special case of it or the other way round. A row has the `by` columns, the `curve`,
#'   the number of the later `model`, the columns of `anova()` for `nls` or `glm`, and whether both
#'   fits `converged`.
#' * `confint()`: a matrix with a row for each fit, and the columns `<parameter>_lower` and
#'   `<parameter>_upper`.
#' * `predict()`: a vector or matrix as [gpu_fits] describes. An `interval` adds a last dimension,
#'   of `fit`, `lwr` and `upr`. With `se.fit`, a list of that `fit` and its `se.fit`, and each fit's
#'   `df` and `residual.scale`.
#' @seealso [gpu_nls()], [gpu_fits]
#' @examples
#' logistic <- gpu_nls(density ~ SSlogis(log(conc), top, middle, scale), DNase, by = "Run")
#' floored <- gpu_nls(density ~ SSfpl(log(conc), low, top, middle, scale), DNase, by = "Run")
#' anova(logistic, floored)
#' AIC(logistic, floored)
#' vcov(logistic)[, , 1]
#' confint(logistic, "middle", method = "profile")
#' predict(logistic, data.frame(Run = "1", conc = 1:3), interval = "prediction")
#' @name gpu_nls_inference
NULL

free_counts <- function(table) {
  model <- fit_model(table, "free")
  if (is.null(model$plan) || !"curve" %in% names(table)) {
    return(rep(model$free, nrow(table)))
  }
  rowSums(free_parameters(model$plan, table$curve))
}

#' @rdname gpu_nls_inference
#' @export
df.residual.gpu_nls <- function(object, ...) {
  check_dots_empty(...)
  as.integer(pmax(fit_column(object, "nobs") - free_counts(object), 0))
}

#' @rdname gpu_nls_inference
#' @export
sigma.gpu_nls <- function(object, ...) {
  df <- df.residual(object, ...)
  sqrt(fit_column(object, "deviance") / replace(df, df == 0, NA))
}

#' @rdname gpu_nls_inference
#' @export
logLik.gpu_nls <- function(object, ...) {
  check_dots_empty(...)
  model <- inference_model(object)
  check_has_likelihood(model, "`logLik()`")
  noise <- noise_of(model)
  nobs <- fit_column(object, "nobs")
  deviance <- fit_column(object, "deviance")
  sum_points <- function(f) {
    program <- curve_program(model)
    estimates <- fit_estimates(object)
    c(by_table_blocks(object, model, !is.na(deviance), 1, function(curves, rows) {
      points <- curve_points(curves, program, estimates[rows, , drop = FALSE])
      rowSums(f(points$y, points$mu, points$weight))
    }))
  }
  value <- if (noise$counts) {
    sum_points(noise$log_lik)
  } else {
    log_weights <- if (!is.null(model$weights)) sum_points(function(y, mu, w) log(w + (w == 0)))
    ((log_weights %||% 0) - nobs * (log(2 * pi * deviance / nobs) + 1)) / 2
  }
  shared <- function(x) if (length(unique(x)) == 1) x[1] else x
  df <- free_counts(object) + !noise$counts
  structure(value, df = shared(df), nobs = shared(nobs), class = "logLik")
}

#' @rdname gpu_nls_inference
#' @export
AIC.gpu_nls <- function(object, ..., k = 2) {
  k <- check_number(k, min = 0)
  information_criteria(list(object, ...), substitute(list(object, ...)), function(nobs) k)
}

#' @rdname gpu_nls_inference
#' @export
BIC.gpu_nls <- function(object, ...) {
  information_criteria(list(object, ...), substitute(list(object, ...)), log)
}

information_criteria <- function(tables, code, penalty) {
  values <- lapply(comparable_tables(tables), function(table) {
    log_lik <- logLik(table)
    penalty(attr(log_lik, "nobs")) * attr(log_lik, "df") - 2 * c(log_lik)
  })
  if (length(values) == 1) {
    return(values[[1]])
  }
  # do.call() passes the tables themselves as the code.
  labels <- Map(function(x, i) if (is.language(x)) deparse1(x) else i, code[-1], seq_along(values))
  do.call(cbind, setNames(values, labels))
}

# The `tables`, each with the curves of the first in its order.
comparable_tables <- function(tables) {
  for (table in tables) {
    if (!inherits(table, "gpu_nls")) refuse(table, "...", "tables from `gpu_nls()`")
    check_has_likelihood(inference_model(table), "`anova()`, `AIC()` or `BIC()`")
  }
  first <- tables[[1]]
  facts <- lapply(lapply(tables, inference_model), function(model) {
    list(
      estimator = model$estimator, groups = model$layout[c("fits", "group", "keys")],
      response = as.double(model$response)
    )
  })
  c(tables[1], lapply(seq_along(tables)[-1], function(i) {
    differ <- !mapply(identical, facts[[i]], facts[[1]])
    if (any(differ)) abort("Tables 1 and ", i, " differ in their ", names(which(differ))[1], ".")
    rows <- match(first$curve, tables[[i]]$curve)
    if (anyNA(rows)) abort("Table ", i, " has no row for curve ", first$curve[is.na(rows)][1], ".")
    table <- tables[[i]][rows, ]
    unequal <- which(fit_column(table, "nobs") != fit_column(first, "nobs"))
    if (length(unequal)) {
      abort("Tables 1 and ", i, " fit different points of curve ", first$curve[unequal[1]], ".")
    }
    table
  }))
}

#' @rdname gpu_nls_inference
#' @export
anova.gpu_nls <- function(object, ...) {
  if (...length() == 0) abort("`anova()` needs two or more tables of fits to compare.")
  tables <- comparable_tables(list(object, ...))
  models <- lapply(tables, inference_model)
  for (model in models) {
    check_model_noise(model, "`anova()`")
    if (!identical(as.double(model$weights), as.double(models[[1]]$weights))) {
      abort("The tables differ in their weights.")
    }
  }
  keys <- as.list(object)[intersect(c(names(models[[1]]$layout$keys), "curve"), names(object))]
  tests <- lapply(seq_along(tables)[-1], function(i) {
    test <- test_nested(tables[[i - 1]], tables[[i]], noise_of(models[[1]])$counts)
    c(keys, list(model = rep(i, nrow(object))), test)
  })
  tests <- join_columns(tests)
  list2DF(setNames(tests, make.unique(names(tests))))
}

# The F test, or for `counts` the likelihood-ratio test. The larger model gives the scale.
test_nested <- function(before, after, counts) {
  df <- df.residual(before) - df.residual(after)
  gain <- fit_column(before, "deviance") - fit_column(after, "deviance")
  tested <- replace(df, df == 0, NA)
  test <- list(df.residual(after), after$deviance, df, gain)
  if (counts) {
    p <- pchisq(gain * sign(tested), abs(tested), lower.tail = FALSE)
    test <- setNames(c(test, list(p)), c("Resid. Df", "Resid. Dev", "Df", "Deviance", "Pr(>Chi)"))
  } else {
    f <- gain / tested / ifelse(df > 0, sigma(after), sigma(before))^2
    p <- pf(f, abs(tested), pmin(df.residual(before), df.residual(after)), lower.tail = FALSE)
    names <- c("Res.Df", "Res.Sum Sq", "Df", "Sum Sq", "F value", "Pr(>F)")
    test <- setNames(c(test, list(f, p)), names)
  }
  c(test, list(converged = before$status == "converged" & after$status == "converged"))
}
