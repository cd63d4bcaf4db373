#' Use a mixture of Gaussians
#'
#' `predict()` scores rows, and `simulate()` draws new ones. `plot()` shows a sample of the rows by
#' component, with an ellipse that holds 90% of each, and the rise of the log-likelihood, or
#' the BIC of each `k` if there were several.
#' [logLik()], [AIC()], [BIC()] and [nobs()] work as usual, so a lower BIC is better; mclust gives
#' it the opposite sign. `coef()` gives the parameters as a list, and `fitted()` the mean of each
#' row's component.
#'
#' @param object,x A result of [gpu_gmm()].
#' @param newdata A numeric matrix, data frame or [gpu_array()] with the model's columns, which are
#'   matched by name. For `type = "class"` it may be `NULL`, for the rows that were fitted, and
#'   likewise for `logLik()`.
#' @param type `"class"` for each row's most probable component, `"prob"` for the probability of
#'   each, or `"logdensity"` for the log of the mixture's density.
#' @param nsim A whole number of rows to draw.
#' @param seed `NULL`, or a number for [set.seed()]; R's generator is then left as it was.
#' @param which The panels to draw: any of `"clusters"`, `"likelihood"` and `"bic"`.
#' @param ... For `plot()`, graphical parameters; otherwise not used.
#' @return `predict()` returns an integer vector, a matrix with a column for each component, or a
#'   numeric vector; an incomplete row gets `NA`. `simulate()` returns a data frame, with each row's
#'   component in its attribute `"component"`.
#' @seealso [gpu_gmm()], [cudastat-models]
#' @examples
#' fit <- gpu_gmm(faithful, 2)
#' predict(fit, data.frame(eruptions = 3, waiting = 65), type = "prob")
#' simulate(fit, 3, seed = 1)
#' plot(fit)
#' @export
predict.gpu_gmm <- function(object, newdata = NULL, type = c("class", "prob", "logdensity"), ...) {
  check_dots_empty(...)
  check_mixture(object)
  type <- check_choice(type)
  if (is.null(newdata)) {
    if (type != "class") abort("The model keeps no data, so `newdata` must be given.")
    return(object$cluster)
  }
  means <- object$means
  use_cpu_if_small(newdata, as.double(NROW(newdata)) * length(means) * ncol(means) <= 1e7)
  newdata <- model_inputs(object, newdata, colnames(means), ncol(means))
  precision <- check_precision(NULL, newdata, default = check_precision(object$precision))
  predict_unchecked(newdata, function(x, unchecked) {
    scores <- score_mixture(object, x, type, precision, unchecked)
    if (is.null(scores)) {
      return(NULL)
    }
    if (type == "prob") {
      dimnames(scores) <- list(rownames(x), seq_len(ncol(scores)))
    } else if (!is.null(rownames(x))) {
      names(scores) <- rownames(x)
    }
    scores
  })
}

# People do set a mixture's parameters by hand.
check_mixture <- function(object) {
  check_model(object, c("covariance", "proportions", "means", "covariances"))
  require_that <- function(holds, field) {
    if (!isTRUE(holds)) abort("The mixture is damaged: its `", field, "` are not valid.")
  }
  valid <- function(x, length) is.numeric(x) && length(x) == length && is.finite(sum(x))
  means <- object$means
  require_that(is.matrix(means) && length(means) > 0 && valid(means, length(means)), "means")
  k <- nrow(means)
  d <- ncol(means)
  shares <- object$proportions
  require_that(valid(shares, k) && min(shares) >= 0 && max(shares) > 0, "proportions")
  shapes <- list(full = c(d, d, k), diagonal = c(k, d), spherical = k)
  shape <- shapes[[check_choice(object$covariance, names(shapes))]]
  sigma <- object$covariances
  require_that(
    valid(sigma, prod(shape)) && identical(dim(sigma) %||% length(sigma), shape) &&
      if (length(shape) == 3) all(apply(sigma, 3, has_cholesky)) else min(sigma) > 0,
    "covariances"
  )
  object
}

has_cholesky <- function(x) !is.null(tryCatch(chol(x), error = function(e) NULL))

# `rows %*% root`, where crossprod(root) is the covariance of component `j`.
times_root <- function(rows, object, j) {
  switch(object$covariance,
    full = rows %*% chol(object$covariances[, , j]),
    diagonal = rows * rep(sqrt(object$covariances[j, ]), each = nrow(rows)),
    spherical = rows * sqrt(object$covariances[j])
  )
}

#' @rdname predict.gpu_gmm
#' @export
simulate.gpu_gmm <- function(object, nsim = 1, seed = NULL, ...) {
  check_dots_empty(...)
  d <- ncol(check_mixture(object)$means)
  nsim <- check_count(nsim, min = 0, max = .Machine$integer.max %/% d)
  with_seed(seed, {
    component <- sample.int(nrow(object$means), nsim, TRUE, object$proportions)
    x <- matrix(rnorm(nsim * d), nsim, d, dimnames = list(NULL, colnames(object$means)))
  })
  for (rows in split(seq_len(nsim), component)) {
    j <- component[rows[1]]
    x[rows, ] <- times_root(x[rows, , drop = FALSE], object, j) +
      rep(object$means[j, ], each = length(rows))
  }
  structure(as.data.frame(x), component = component)
}

#' @rdname predict.gpu_gmm
#' @export
logLik.gpu_gmm <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  check_model(object, c("loglik", "df", "nobs"))
  if (!is.null(newdata)) {
    return(summed_log_lik(predict(object, newdata, "logdensity"), object$df))
  }
  structure(object$loglik, df = object$df, nobs = object$nobs, class = "logLik")
}

#' @export
coef.gpu_gmm <- function(object, ...) {
  check_method_dots("coef", ...)
  check_mixture(object)[c("proportions", "means", "covariances")]
}

#' @export
fitted.gpu_gmm <- function(object, ...) {
  check_dots_empty(...)
  centre_of_each(check_mixture(object)$means, object$cluster)
}

facts_of.gpu_gmm <- function(object, digits = 4) {
  means <- check_model(check_mixture(object), "nobs", "object")$means
  delayedAssign("components", data.frame(
    proportion = object$proportions, size = tabulate(object$cluster, nrow(means)),
    collapsed = object$collapsed
  ))
  decimals <- function(value) format(value, digits = digits, nsmall = 2)
  model_facts(
    heading = c(
      paste0(
        "Mixture of ", count_of(nrow(means), "Gaussian"), " with ", object$covariance,
        " covariances in ", count_of(ncol(means), "column"), "; ", describe_convergence(object)
      ),
      paste(
        "Log-likelihood", decimals(object$loglik), "on", object$df, "df; BIC", decimals(BIC(object))
      )
    ),
    nobs = object$nobs,
    preview = data.frame(proportion = object$proportions, means, check.names = FALSE),
    summary = c(
      object[c("covariance", "means", "loglik", "df", "nobs", "iter", "converged")],
      list(bic = BIC(object), components = components)
    ),
    shown = list(components = components), tidy = function() cluster_table(means, components),
    glance = c(k = nrow(means), likelihood_statistics(object), object[c("iter", "converged")]),
    augment = function(newdata) cluster_column(predict(object, newdata), nrow(means))
  )
}

#' @rdname predict.gpu_gmm
#' @export
plot.gpu_gmm <- function(x, which = NULL, ...) {
  check_model(check_mixture(x), c("sample", "history"), "x")
  usual <- c("clusters", if (NROW(x$candidates) > 1) "bic" else "likelihood")
  plot_panels(which %||% usual, list(
    bic = function() plot_candidates(x, ...),
    clusters = function() {
      view <- cluster_view(x$means, x$sample$x)
      plot_clusters(x$sample, view, ...)
      draw_components(x, view)
    },
    likelihood = function() plot_history(x$history, "Iteration", "Log-likelihood", ...)
  ))
  invisible(x)
}

# Crosses mark the degenerate fits, and a dotted line the choice.
plot_candidates <- function(fit, ...) {
  table <- fit$candidates %||% list(k = nrow(fit$means), BIC = BIC(fit), degenerate = FALSE)
  style <- list(type = "b", pch = ifelse(table$degenerate, 4, 19), xaxt = "n")
  plot_with(cbind(Components = table$k, BIC = table$BIC), style, ...)
  graphics::axis(1, table$k)
  graphics::abline(v = nrow(fit$means), lty = 3)
}

# The hundred largest components, as ellipses, or as intervals for one column.
draw_components <- function(object, view) {
  colours <- cluster_colours(nrow(object$means))
  angles <- seq(0, 2 * pi, length.out = 60)
  axes <- view$axes
  for (j in utils::head(order(object$proportions, decreasing = TRUE), 100)) {
    seen <- if (object$covariance == "full") {
      crossprod(axes, object$covariances[, , j] %*% axes)
    } else {
      tcrossprod(times_root(t(axes), object, j))
    }
    outline <- if (ncol(axes) == 1) {
      cbind(view$centers[j] + qnorm(c(0.05, 0.95), sd = sqrt(seen[1])), j + 0.1)
    } else {
      shape <- eigen(seen, symmetric = TRUE)
      radii <- sqrt(qchisq(0.9, 2) * pmax(shape$values, 0))
      t(view$centers[j, ] + shape$vectors %*% (radii * rbind(cos(angles), sin(angles))))
    }
    graphics::lines(outline, col = colours[j])
  }
}
