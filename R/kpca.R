#' Kernel principal components
#'
#' The leading eigenvectors of the centred kernel matrix. Beyond 500 points they are found by a
#' block Krylov method from a random start, which never stores the matrix.
#'
#' With [kernel_linear()] the scores are those of [prcomp()]. The `values` are those of
#' `kernlab::kpca()`, whose `rotated()` is `sqrt(nrow(x))` times these scores.
#'
#' @inheritParams gpu_kde
#' @param x Points, a row each: a numeric matrix, vector, data frame or [gpu_array()]. For `plot()`,
#'   a fit: it shows the first two scores, or for one column of data the scores along it.
#' @param kernel A kernel. `NULL` is a Gaussian whose lengthscale is the median distance, with each
#'   column measured in its own standard deviations.
#' @param k A whole number of components, at most the number of rows.
#' @param tol One positive number: the residual at which iterations stop, relative to the largest
#'   eigenvalue. The default is `1e-9`, or `1e-5` in single precision.
#' @param maxit A whole number: the most iterations, after which there is a warning.
#' @return A list of class `gpu_kpca`: `values`, the mean square of each component; `scores`, a
#'   column for each, with its largest element positive; `total`, the sum of the values of all
#'   components, computed or not; `kernel`; and `x`. `predict()` gives the scores of new points.
#' @seealso [gpu_kernel], [gpu_array-multivariate]
#' @examples
#' fit <- gpu_kpca(scale(iris[1:4]), k = 2)
#' summary(fit)
#' plot(fit, col = iris$Species)
#' @export
gpu_kpca <- function(x, ...) UseMethod("gpu_kpca", dispatch_object(x, ...))

#' @rdname gpu_kpca
#' @method gpu_kpca default
#' @export
gpu_kpca.default <- function(x, kernel = NULL, k = 2, tol = NULL, maxit = 200, precision = NULL,
                             na.action = na.fail, ...) {
  check_dots_empty(...)
  data <- smoother_data(x, precision = precision, na.action = na.action)
  n <- nrow(data$x)
  k <- check_count(k, max = n)
  tol <- tol %||% if (data$precision == "single") 1e-5 else 1e-9
  tol <- check_number(tol, above = 0)
  maxit <- check_count(maxit)
  if (is.null(kernel)) {
    scales <- relative_scales(data$x, data$survey)
    kernel <- kernel_gaussian(scales * median_distance(t(t(data$x) / scales)))
  }
  matrix <- gpu_kernel_matrix(data$x, kernel = kernel, precision = data$precision)
  means <- as.vector(rowSums(matrix)) / n
  if (!all(is.finite(means))) abort("The kernel has values that are not finite.", kind = "numeric")
  pairs <- if (n <= 500 || k > n / 20) {
    dense_eigenpairs(matrix, means, k)
  } else {
    leading_eigenpairs(centred_product(matrix), n, k, tol, maxit)
  }

  diagonal <- kernel_diagonal(data$x, matrix$plan)
  negligible <- 16 * machine_epsilon(data$precision) * max(abs(diagonal))
  labels <- paste0("PC", seq_len(k))
  values <- setNames(ifelse(pairs$values / n > negligible, pairs$values / n, 0), labels)
  signs <- apply(pairs$vectors, 2, function(u) sign(u[which.max(abs(u))]))
  scores <- t(t(pairs$vectors) * signs * sqrt(n * values))
  dimnames(scores) <- list(rownames(data$x), labels)
  new_fit("gpu_kpca", data = data, list(
    values = values, scores = naresid(data$na.action, scores), total = mean(diagonal) - mean(means),
    kernel = kernel, x = data$x, means = means, precision = data$precision
  ))
}

#' @rdname gpu_kpca
#' @method gpu_kpca formula
#' @export
gpu_kpca.formula <- function(formula, data = NULL, ..., subset = NULL) {
  model <- read_formula(formula, data, response = FALSE)
  with_formula(gpu_kpca.default(x = model$x, ...), model)
}

dense_eigenpairs <- function(matrix, means, k) {
  centred <- as.matrix(matrix) - outer(means, means, "+") + mean(means)
  pairs <- eigen(gpu_array(unname(centred)), symmetric = TRUE)
  list(
    values = as.vector(pairs$values)[seq_len(k)],
    vectors = as.matrix(pairs$vectors)[, seq_len(k), drop = FALSE]
  )
}

without_means <- function(v) v - broadcast(as.vector(colMeans(v)), nrow(v), dim(v))

centred_product <- function(matrix) {
  function(v) without_means(double_product(matrix)(without_means(v)))
}

# An orthonormal basis for what `v` adds to `basis`; NULL if it adds nothing.
orthonormal_extension <- function(v, basis) {
  for (pass in 1:2) {
    if (!is.null(basis)) v <- v - basis %*% crossprod(basis, v)
    gram <- as.matrix(crossprod(v))
    scale <- 1 / sqrt(pmax(diag(gram), .Machine$double.xmin))
    pairs <- eigen(gram * scale * rep(scale, each = length(scale)), symmetric = TRUE)
    kept <- pairs$values > 1e-12
    if (!any(kept)) {
      return(NULL)
    }
    v <- v %*% t(t(scale * pairs$vectors[, kept, drop = FALSE]) / sqrt(pairs$values[kept]))
  }
  v
}

# Block Lanczos with thick restarts: the basis grows by the residuals of its best Ritz vectors.
leading_eigenpairs <- function(multiply, n, k, tol, maxit) {
  width <- k + 6
  residuals <- gpu_array(matrix(rnorm(n * width), n))
  basis <- images <- NULL
  progress <- progress_bar("Eigenvectors")
  for (iteration in seq_len(maxit)) {
    fresh <- orthonormal_extension(residuals, basis)
    if (is.null(fresh)) break
    basis <- cbind(basis, fresh)
    images <- cbind(images, multiply(fresh))
    projected <- as.matrix(crossprod(basis, images))
    ritz <- eigen((projected + t(projected)) / 2, symmetric = TRUE)
    best <- ritz$vectors[, seq_len(width)]
    values <- ritz$values[seq_len(width)]
    vectors <- basis %*% best
    residuals <- images %*% best - vectors * broadcast(values, n, dim(vectors))
    error <- max(column_norms(residuals)[seq_len(k)]) / max(abs(ritz$values), .Machine$double.xmin)
    if (error <= tol) break
    progress(max(0, log(error) / log(tol)))
    if (ncol(basis) < 8 * width) next
    basis <- basis %*% ritz$vectors[, seq_len(3 * width)]
    images <- images %*% ritz$vectors[, seq_len(3 * width)]
  }
  if (error > tol) {
    warn("The eigenvectors stopped at a residual of ", signif(error, 3), ".", kind = "convergence")
  }
  list(values = values[seq_len(k)], vectors = as.matrix(vectors)[, seq_len(k), drop = FALSE])
}

#' @rdname gpu_kpca
#' @export
predict.gpu_kpca <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  check_model(object, c("values", "scores", "kernel", "x", "means", "precision"))
  check_field_sizes(object, values = ncol(object$scores), means = nrow(object$x))
  if (is.null(newdata)) {
    return(object$scores)
  }
  scores <- object$scores[!is.na(object$scores[, 1]), , drop = FALSE]
  check_field_fits("scores", nrow(scores) == nrow(object$x) && !anyNA(scores))
  loadings <- t(t(scores) * ifelse(object$values > 0, 1 / (nrow(scores) * object$values), 0))
  # Loadings that sum to zero take out each new point's own mean.
  loadings <- sweep(loadings, 2, colMeans(loadings))
  predict_points(object, newdata, outputs = ncol(loadings), function(at) {
    matrix <- gpu_kernel_matrix(at, object$x, object$kernel, precision = object$precision)
    sweep(as.matrix(matrix %*% loadings), 2, colSums(object$means * loadings))
  })
}

#' @export
fitted.gpu_kpca <- function(object, ...) {
  check_dots_empty(...)
  object$scores
}

facts_of.gpu_kpca <- function(object, digits = 4) {
  values <- check_model(object, c("values", "total", "kernel", "x"))$values
  share <- values / object$total
  model_facts(
    heading = c(
      paste("Kernel principal components of", describe_points(object$x)),
      format(object$kernel, digits = digits)
    ),
    nobs = nrow(object$x), preview = rbind(Values = values), glance = list(explained = sum(share)),
    summary = list(
      importance = rbind(Value = values, Proportion = share, Cumulative = cumsum(share))
    ),
    tidy = function() {
      data.frame(PC = seq_along(share), value = values, percent = share, cumulative = cumsum(share))
    },
    augment = function(newdata) list(.fitted = predict(object, newdata))
  )
}

#' @rdname gpu_kpca
#' @export
plot.gpu_kpca <- function(x, ...) {
  if (ncol(x$x) > 1) {
    scores <- if (ncol(x$scores) > 1) x$scores else cbind(row = seq_len(nrow(x$scores)), x$scores)
    plot_with(scores[, 1:2, drop = FALSE], list(pch = 20), ...)
    return(invisible(x))
  }
  steps <- axis_steps(x$x, 400)
  scores <- predict(without_formula(x), steps)
  plot_with(cbind(range(steps), range(scores)), c(axis_labels(x$x, "score"), type = "n"), ...)
  graphics::matlines(steps, scores, lty = 1)
  graphics::rug(x$x[plotted_rows(x$x)])
  invisible(x)
}
