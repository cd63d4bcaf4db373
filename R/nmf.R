#' Non-negative matrix factorisation
#'
#' Approximates `x` by `w %*% h`, where neither factor has a negative element, so that each row is
#' a sum of parts. No step of either method raises the loss. The minimum that they reach is a local
#' one, and depends on the start; [set.seed()] fixes that.
#'
#' @param x A numeric matrix or data frame, or a `gpu_array`, with no negative values.
#' @param formula,data,subset A one-sided formula, the data frame that has its variables, and the
#'   rows to use: see [cudastat-models].
#' @param ... With a formula, the other arguments. For `plot()`, graphical parameters.
#' @param rank A whole number, at most 4,096: the number of parts.
#' @param loss `"euclidean"`, half the sum of squared errors, or `"kl"`, the generalised
#'   Kullback-Leibler divergence, which suits counts.
#' @param method `"hals"` (hierarchical alternating least squares), which is the default for the
#'   Euclidean loss and needs far fewer iterations, or `"multiplicative"`, the only one for `"kl"`.
#' @param maxit A whole number: the most iterations.
#' @param tol A number of at least 0. It stops when ten iterations lower the loss by less than this
#'   share, and warns if `maxit` comes first. With 0 it runs `maxit` iterations, and finds the loss
#'   only at the start and the end.
#' @param start A list of `w` and `h`, such as an earlier fit; or `NULL` for a random start.
#' @param precision `"double"` or `"single"`. The default is that of a `gpu_array` `x`, else double.
#' @param na.action A function: [na.fail()], [na.omit()] or [na.exclude()].
#' @param object A fit.
#' @param newdata Rows in any form that `x` takes. Named columns are matched by name.
#' @param type `"scores"` for new rows of `w`, or `"reconstruction"` for those times `h`.
#' @param which One or both of `"parts"`, the rows of `h` as images, and `"history"`.
#' @inheritParams predict.gpu_rbm
#' @return A list of class `gpu_nmf`: `w`, with a row for each row of `x`; `h`, with a row for each
#'   part; `objective`, the final loss; `history`, a data frame of `iteration` and `objective`;
#'   `iter`; and `converged`. `predict()` and `fitted()` return plain matrices, and so does
#'   `residuals()`: `newdata` minus its reconstruction. It needs `newdata`, because the fit does not
#'   keep its data.
#' @seealso [gpu_sparse_coding()], [gpu_rbm()], `vignette("features", package = "cudastat")`
#' @examples
#' set.seed(1)
#' fit <- gpu_nmf(volcano - min(volcano), rank = 3)
#' fit
#' image(fitted(fit))
#' @export
gpu_nmf <- function(x, ...) UseMethod("gpu_nmf", dispatch_object(x, ...))

#' @rdname gpu_nmf
#' @method gpu_nmf default
#' @export
gpu_nmf.default <- function(x, rank, loss = c("euclidean", "kl"), method = NULL, maxit = 1000,
                            tol = 1e-3, start = NULL, precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  rank <- check_count(rank, max = 4096)
  loss <- check_choice(loss)
  methods <- c(if (loss == "euclidean") "hals", "multiplicative")
  settings <- list(
    loss = loss, method = check_choice(method %||% methods, methods, "method"),
    maxit = check_count(maxit), tol = check_number(tol, min = 0),
    precision = check_precision(precision, x)
  )
  data <- model_data(x, na.action = na.action)
  size <- nonnegative_size(data$survey, "x")
  factors <- nmf_start(start, dim(data$x), rank, size, settings$precision)
  factors <- iterate_nmf(data$x, factors, size, settings, update_h = TRUE)
  w <- as.matrix(factors$w) * sqrt(size)
  h <- as.matrix(t(factors$h)) * sqrt(size)
  rownames(w) <- rownames(data$x)
  colnames(h) <- colnames(data$x)
  new_fit("gpu_nmf", data = data, c(
    list(w = w, h = h, objective = rev(factors$history$objective)[1]),
    factors[c("history", "iter", "converged")], list(settings = settings)
  ))
}

#' @rdname gpu_nmf
#' @method gpu_nmf formula
#' @export
gpu_nmf.formula <- function(formula, data = NULL, ..., subset = NULL) {
  model <- read_formula(formula, data, response = FALSE)
  with_formula(gpu_nmf.default(x = model$x, ...), model)
}

# The data are worked on in units of this power of four, so that no product overflows.
nonnegative_size <- function(survey, arg) {
  if (min(survey$min) < 0) {
    abort("`", arg, "` has negative values, such as in column ", which(survey$min < 0)[1], ".")
  }
  largest <- max(survey$max)
  if (largest == 0 || abs(log2(largest)) < 16) 1 else 4^floor(log(largest, 4))
}

# The factors, each with a column for each part: `h` is held transposed.
nmf_start <- function(start, dim, rank, size, precision) {
  if (is.null(start)) {
    return(list(
      w = gpu_runif(dim = c(dim[1], rank), precision = precision),
      h = gpu_runif(dim = c(dim[2], rank), precision = precision), random = TRUE
    ))
  }
  if (!is.list(start) || is.null(start[["w"]]) || is.null(start[["h"]])) {
    refuse(start, "start", "a list of `w` and `h`")
  }
  factor <- function(name, wanted) {
    arg <- paste0("start$", name)
    value <- as_data_matrix(start[[name]], arg)
    if (any(dim(value) != wanted)) abort("`", arg, "` must be ", wanted[1], " by ", wanted[2], ".")
    nonnegative_size(check_finite(value, arg), arg)
    gpu_array(unname(value) / sqrt(size), precision)
  }
  list(w = factor("w", c(dim[1], rank)), h = t(factor("h", c(rank, dim[2]))))
}

# A function that gives a better `w` for `x` as `w %*% t(h)`; or, with `flip`, for `t(x)`.
factor_update <- function(x, settings) {
  precision <- settings$precision
  if (settings$method == "hals") {
    return(function(w, h, flip) {
      target <- if (flip) crossprod(x, h) else x %*% h
      gram <- crossprod(h)
      .Call(ffi_hals_sweep, list(w = w, gram = gram, target = target, precision = precision))
    })
  }
  tiny <- if (precision == "single") 1e-25 else 1e-200
  rescale <- compile_reals(function(w, up, down) w * up / pmax(down, tiny))
  ratio <- if (settings$loss == "kl") compile_reals(function(x, fitted) x / pmax(fitted, tiny))
  function(w, h, flip) {
    .Call(ffi_multiplicative_update, list(
      x = x, w = w, h = h, flip = flip, rescale = rescale, ratio = ratio, precision = precision
    ))
  }
}

nmf_loss <- function(x, factors, loss) {
  fitted <- tcrossprod(factors$w, factors$h)
  if (loss == "euclidean") {
    return(sum((x - fitted)^2) / 2)
  }
  sum(ifelse(x > 0, x * log(x / pmax(fitted, 1e-25)) - x + fitted, fitted))
}

iterate_nmf <- function(x, factors, size, settings, update_h) {
  x <- gpu_array(if (size == 1) unname(x) else unname(x) / size, settings$precision)
  if (isTRUE(factors$random)) {
    factors[c("w", "h")] <- lapply(factors[c("w", "h")], `*`, 2 * sqrt(mean(x) / ncol(factors$w)))
  }
  losses <- nmf_loss(x, factors, settings$loss)
  update <- factor_update(x, settings)
  checked <- 0
  converged <- FALSE
  report <- progress_bar("Factorising")
  for (iter in seq_len(settings$maxit)) {
    factors$w <- update(factors$w, factors$h, flip = FALSE)
    if (update_h) factors$h <- update(factors$h, factors$w, flip = TRUE)
    report(iter / settings$maxit)
    if ((iter %% 10 != 0 || settings$tol == 0) && iter < settings$maxit) next
    losses <- c(nmf_loss(x, factors, settings$loss), losses)
    if (!is.finite(losses[1])) abort("The loss is not finite: check `start`.", kind = "numeric")
    # An exact fit would otherwise go on gaining the same share for ever.
    gain <- (losses[2] - losses[1]) * 10 / (iter - checked[1])
    converged <- settings$tol > 0 && gain <= settings$tol * max(losses[1], 1e-8 * max(losses))
    checked <- c(iter, checked)
    if (converged) break
  }
  if (!converged && settings$tol > 0) {
    warn("The loss still fell after ", count_of(iter, "iteration"), ".", kind = "convergence")
  }
  units <- if (settings$loss == "kl") size else size^2
  history <- data.frame(iteration = rev(checked), objective = rev(losses) * units)
  c(factors[c("w", "h")], list(history = history, iter = iter, converged = converged))
}

check_nmf <- function(object) {
  check_model(object, c("w", "h", "history", "settings", "objective", "iter", "converged"))
  if (!is.matrix(object$h) || !identical(ncol(object$w), nrow(object$h))) {
    abort_damaged("object", "`w` and `h` do not agree")
  }
  object
}

#' @rdname gpu_nmf
#' @export
predict.gpu_nmf <- function(object, newdata = NULL, type = c("scores", "reconstruction"),
                            maxit = 1000, tol = 1e-6, ...) {
  check_dots_empty(...)
  h <- check_nmf(object)$h
  type <- check_choice(type)
  settings <- object$settings
  settings[c("maxit", "tol")] <- list(check_count(maxit), check_number(tol, min = 0))
  scores <- if (is.null(newdata)) {
    napredict(object$na.action, object$w)
  } else {
    newdata <- model_inputs(object, newdata, colnames(h), ncol(h))
    predict_complete(newdata, function(x) {
      by_row_blocks(x, sum(dim(h)), function(block) nmf_scores(block, h, settings))
    })
  }
  if (type == "scores") scores else scores %*% h
}

# With `h` fixed the problem is convex, so the start may be the one that matches each row's total.
nmf_scores <- function(x, h, settings) {
  if (nrow(x) == 0) {
    return(matrix(0, 0, nrow(h)))
  }
  size <- nonnegative_size(survey_columns(x), "newdata")
  h_size <- nonnegative_size(check_finite(h, "object$h"), "object$h")
  h <- unname(h) / h_size
  w <- matrix(as.vector(rowSums(x)) / size / max(sum(h), 1e-25), nrow(x), nrow(h))
  factors <- lapply(list(w = w, h = t(h)), gpu_array, settings$precision)
  as.matrix(iterate_nmf(x, factors, size, settings, update_h = FALSE)$w) * size / h_size
}

#' @export
fitted.gpu_nmf <- function(object, ...) {
  check_dots_empty(...)
  predict(object, type = "reconstruction")
}

#' @rdname gpu_nmf
#' @export
residuals.gpu_nmf <- function(object, newdata = NULL, ...) {
  reconstruction_errors(object, newdata, coef(object), ...)
}

#' @export
coef.gpu_nmf <- function(object, ...) {
  check_method_dots("coef", ...)
  check_nmf(object)$h
}

facts_of.gpu_nmf <- function(object, digits = 4) {
  w <- check_nmf(object)$w
  h <- object$h
  loss <- c(kl = "Kullback-Leibler divergence:", euclidean = "Half the squared error:")
  basis_facts(object, w, "part",
    table = data.frame(
      share = proportions(colSums(w) * rowSums(h)), rows_used = colMeans(w > 0),
      columns_used = rowMeans(h > 0)
    ),
    heading = c(
      paste0(
        "Non-negative factorisation of rank ", nrow(h), ": ", count_of(nrow(w), "row"), " in ",
        count_of(ncol(h), "column"), "; ", describe_convergence(object)
      ),
      paste(loss[[object$settings$loss]], format(object$objective, digits = digits))
    )
  )
}

#' @rdname gpu_nmf
#' @export
plot.gpu_nmf <- function(x, which = "parts", count = 64, shape = NULL, ...) {
  parts <- utils::head(check_nmf(x)$h, check_count(count))
  plot_panels(which, list(
    parts = function() plot_tiles(parts, shape, "Parts", ...),
    history = function() {
      plot_with(x$history, list(type = "o", pch = 20, xlab = "Iteration", ylab = "Loss"), ...)
    }
  ))
  invisible(x)
}
