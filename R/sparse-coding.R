#' Sparse coding and dictionary learning
#'
#' Writes each row of `x` as a weighted sum of a few *atoms*, the rows of a dictionary that it
#' learns. It minimises `sum((x - codes %*% dictionary)^2) / 2 + lambda * sum(abs(codes))`, over the
#' codes and over atoms of length 1. Nothing is centred, so take out a common mean first if it is of
#' no interest.
#'
#' The codes of all rows are found together, by accelerated proximal gradient steps. They alternate
#' with updates of the atoms, in which one that is unused, or nearly the same as another, restarts
#' from the row that is fitted worst.
#'
#' @param x A numeric matrix or data frame, or a `gpu_array`, with a row for each observation.
#' @param atoms The number of atoms to learn, at most 4,096; or a matrix with a row for each atom,
#'   to start from.
#' @param lambda A positive number: larger values give fewer atoms in a code. The default is a tenth
#'   of the root mean square length of a row.
#' @param maxit A whole number: the most updates of the dictionary. With 0, a matrix `atoms` is used
#'   just as it is, which solves a lasso for each row.
#' @param tol A positive number. Learning stops when an update lowers the objective by less than ten
#'   times this share, and warns if `maxit` comes first. The codes meet the lasso's optimality
#'   conditions to `tol * lambda`, or as closely as rounding in `precision` allows.
#' @inheritParams gpu_nmf
#' @param type `"codes"`, or `"reconstruction"` for those times the dictionary.
#' @param which One or both of `"atoms"`, as images, and `"history"`.
#' @return A list of class `gpu_sparse_coding`: `dictionary`, with a row for each atom; `codes`,
#'   with a row for each row of `x`; `lambda`; the `objective` and its `history`; `violation`, the
#'   largest breach of the optimality conditions; `iter`; and `converged`. `predict()` and
#'   `fitted()` return plain matrices, and so does `residuals()`: `newdata` minus its
#'   reconstruction. It needs `newdata`, because the fit does not keep its data.
#' @seealso [gpu_nmf()], `vignette("features", package = "cudastat")`
#' @examples
#' set.seed(1)
#' atoms <- matrix(rnorm(6 * 16), 6)
#' x <- matrix(rnorm(300 * 6) * rbinom(300 * 6, 1, 0.25), 300) %*% atoms
#' fit <- gpu_sparse_coding(x, atoms = 6, lambda = 0.5)
#' round(cor(t(fit$dictionary), t(atoms)), 2)
#' plot(fit)
#' @export
gpu_sparse_coding <- function(x, ...) UseMethod("gpu_sparse_coding", dispatch_object(x, ...))

#' @rdname gpu_sparse_coding
#' @method gpu_sparse_coding default
#' @export
gpu_sparse_coding.default <- function(x, atoms, lambda = NULL, maxit = 200, tol = 1e-5,
                                      precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  maxit <- check_count(maxit, min = 0)
  settings <- list(tol = check_number(tol, above = 0), precision = check_precision(precision, x))
  data <- model_data(x, na.action = na.action)
  x <- gpu_array(unname(data$x), settings$precision)
  row_length <- sqrt(sum(x^2) / nrow(x))
  if (!is.finite(row_length)) abort("`x` is too large to square in this precision: rescale it.")
  lambda <- lambda %||% max(row_length / 10, 1e-30)
  settings$lambda <- check_number(lambda, above = 0)
  dictionary <- first_dictionary(atoms, data$x, learning = maxit > 0)
  learned <- learn_dictionary(x, dictionary, maxit, settings)
  solved <- solve_codes(x, learned$dictionary, settings, learned$codes)
  objective <- coding_objective(x, learned$dictionary, solved$codes, settings$lambda)
  codes <- as.matrix(solved$codes)
  rownames(codes) <- rownames(data$x)
  colnames(codes) <- if (maxit == 0) rownames(dictionary)
  dimnames(learned$dictionary) <- list(colnames(codes), colnames(data$x))
  new_fit("gpu_sparse_coding", data = data, list(
    dictionary = learned$dictionary, codes = codes, lambda = settings$lambda, objective = objective,
    history = c(learned$history, objective), violation = solved$violation,
    iter = length(learned$history), converged = learned$converged && solved$converged,
    settings = settings
  ))
}

#' @rdname gpu_sparse_coding
#' @method gpu_sparse_coding formula
#' @export
gpu_sparse_coding.formula <- function(formula, data = NULL, ..., subset = NULL) {
  model <- read_formula(formula, data, response = FALSE)
  with_formula(gpu_sparse_coding.default(x = model$x, ...), model)
}

unit_rows <- function(x) x / pmax(sqrt(rowSums(x^2)), .Machine$double.xmin)

first_dictionary <- function(atoms, x, learning) {
  if (is.null(dim(atoms))) {
    count <- check_count(atoms, max = 4096)
    rows <- unit_rows(as.matrix(x[sample.int(nrow(x), count, count > nrow(x)), , drop = FALSE]))
    # The noise parts rows that are alike, or zero.
    return(unname(unit_rows(rows + rnorm(length(rows), sd = 0.1 / sqrt(ncol(x))))))
  }
  atoms <- as_plain(match_columns(atoms, colnames(x), ncol(x), "atoms"))
  check_finite(atoms)
  check_count(nrow(atoms), max = 4096)
  if (learning) unit_rows(atoms) else atoms + 0
}

coding_objective <- function(x, dictionary, codes, lambda) {
  sum((x - codes %*% unname(dictionary))^2) / 2 + lambda * sum(abs(codes))
}

# How far the slope of the squared error is from what the lasso's optimum needs.
lasso_violation <- function(codes, slope, lambda) {
  gaps <- ifelse(codes == 0, abs(slope) - lambda, abs(slope + lambda * sign(codes)))
  max(gaps, 0)
}

# Beck and Teboulle's FISTA, where a row loses its momentum whenever that points uphill.
solve_codes <- function(x, dictionary, settings, codes = NULL, maxit = 1e5, partial = FALSE) {
  dictionary <- unname(dictionary)
  step <- 1 / max(norm(dictionary, "2")^2, 1e-30)
  gram <- gpu_array(tcrossprod(dictionary), settings$precision)
  target <- tcrossprod(x, gpu_array(dictionary, settings$precision))
  rounding <- machine_epsilon(settings$precision) * 32 * max(abs(target))
  limit <- max(settings$tol * settings$lambda, rounding)
  ahead <- codes <- codes %||% (0 * target)
  run <- gpu_array(numeric(nrow(x)), settings$precision)
  threshold <- step * settings$lambda
  report <- progress_bar("Coding")
  for (iter in seq_len(maxit)) {
    moved <- ahead - step * (ahead %*% gram - target)
    moved <- moved - pmin(pmax(moved, -threshold), threshold)
    run <- (run + 1) * (rowSums((ahead - moved) * (moved - codes)) <= 0)
    ahead <- moved + run / (run + 3) * (moved - codes)
    codes <- moved
    if (iter %% 10 != 0) next
    violation <- lasso_violation(codes, codes %*% gram - target, settings$lambda)
    if (!isTRUE(violation > limit)) break
    report(max(0, 1 - log10(violation / limit) / 6))
  }
  if (!is.finite(violation)) abort("The codes are not finite: rescale the data.", kind = "numeric")
  if (violation > limit && !partial) {
    warn("The codes are ", format(violation, digits = 2), " from optimal.", kind = "convergence")
  }
  list(codes = codes, violation = violation, converged = violation <= limit)
}

learn_dictionary <- function(x, dictionary, maxit, settings) {
  codes <- history <- NULL
  converged <- maxit == 0
  report <- progress_bar("Learning")
  for (iter in seq_len(maxit)) {
    codes <- solve_codes(x, dictionary, settings, codes, maxit = 20, partial = TRUE)$codes
    history[iter] <- coding_objective(x, dictionary, codes, settings$lambda)
    gain <- if (iter > 1) history[iter - 1] - history[iter] else Inf
    converged <- abs(gain) <= 10 * settings$tol * history[iter]
    if (converged) break
    usage <- as.matrix(crossprod(codes))
    dictionary <- update_atoms(dictionary, usage, as.matrix(crossprod(codes, x)))
    # Restarts come less and less often, so that the atoms can settle.
    if (log2(iter) %% 1 == 0) dictionary <- restart_atoms(dictionary, diag(usage), x, codes)
    report(iter / maxit)
  }
  if (!converged) {
    warn("The atoms were still moving after ", count_of(maxit, "update"), ".", kind = "convergence")
  }
  list(dictionary = dictionary, codes = codes, history = history, converged = converged)
}

# Each atom in turn becomes the best one of length 1, given the others.
update_atoms <- function(dictionary, usage, target) {
  atoms <- t(dictionary)
  for (j in which(diag(usage) > 0)) {
    best <- target[j, ] - atoms %*% usage[, j] + usage[j, j] * atoms[, j]
    if (any(best != 0)) atoms[, j] <- best / norm(best, "F")
  }
  t(atoms)
}

restart_atoms <- function(dictionary, usage, x, codes) {
  overlap <- abs(tcrossprod(dictionary))
  idle <- which(usage == 0 | colSums(overlap > 0.99 & upper.tri(overlap)) > 0)
  if (length(idle) == 0) {
    return(dictionary)
  }
  residuals <- x - codes %*% dictionary
  errors <- rowSums(residuals^2)
  worst <- order(errors, decreasing = TRUE)[seq_len(min(length(idle), sum(errors > 0)))]
  dictionary[idle[seq_along(worst)], ] <- unit_rows(as.matrix(residuals[worst, , drop = FALSE]))
  dictionary
}

check_coding <- function(object) {
  check_model(object, c("dictionary", "codes", "lambda", "history", "settings", "converged"))
  if (!is.matrix(object$dictionary) || !identical(ncol(object$codes), nrow(object$dictionary))) {
    abort_damaged("object", "`codes` and `dictionary` do not agree")
  }
  check_finite(object$dictionary, "object$dictionary")
  object
}

#' @rdname gpu_sparse_coding
#' @export
predict.gpu_sparse_coding <- function(object, newdata = NULL, type = c("codes", "reconstruction"),
                                      ...) {
  check_dots_empty(...)
  dictionary <- check_coding(object)$dictionary
  type <- check_choice(type)
  encode <- function(x) {
    if (nrow(x) == 0) {
      return(matrix(0, 0, nrow(dictionary)))
    }
    x <- gpu_array(unname(x), object$settings$precision)
    as.matrix(solve_codes(x, dictionary, object$settings)$codes)
  }
  codes <- if (is.null(newdata)) {
    napredict(object$na.action, object$codes)
  } else {
    newdata <- model_inputs(object, newdata, colnames(dictionary), ncol(dictionary))
    predict_complete(newdata, function(x) by_row_blocks(x, sum(dim(dictionary)), encode))
  }
  colnames(codes) <- rownames(dictionary)
  if (type == "codes") codes else codes %*% dictionary
}

#' @export
fitted.gpu_sparse_coding <- function(object, ...) {
  check_dots_empty(...)
  predict(object, type = "reconstruction")
}

#' @rdname gpu_sparse_coding
#' @export
residuals.gpu_sparse_coding <- function(object, newdata = NULL, ...) {
  reconstruction_errors(object, newdata, coef(object), ...)
}

#' @export
coef.gpu_sparse_coding <- function(object, ...) {
  check_method_dots("coef", ...)
  check_coding(object)$dictionary
}

facts_of.gpu_sparse_coding <- function(object, digits = 4) {
  codes <- check_coding(object)$codes
  basis_facts(object, codes, "atom",
    table = data.frame(
      rows_used = colMeans(codes != 0), code_rms = sqrt(colMeans(codes^2)), row.names = NULL
    ),
    heading = c(
      paste0(
        "Sparse coding: ", count_of(ncol(codes), "atom"), " for ", count_of(nrow(codes), "row"),
        " in ", count_of(ncol(object$dictionary), "column"), "; ", describe_convergence(object)
      ),
      sprintf(
        "At lambda %.*g, a row takes %.*g atoms on average", digits, object$lambda, digits,
        sum(codes != 0) / nrow(codes)
      )
    )
  )
}

#' @rdname gpu_sparse_coding
#' @export
plot.gpu_sparse_coding <- function(x, which = "atoms", count = 64, shape = NULL, ...) {
  busiest <- order(colSums(check_coding(x)$codes^2), decreasing = TRUE)
  atoms <- x$dictionary[utils::head(busiest, check_count(count)), , drop = FALSE]
  plot_panels(which, list(
    atoms = function() plot_tiles(atoms, shape, "Atoms", ...),
    history = function() plot_history(x$history, "Update", "Objective", ...)
  ))
  invisible(x)
}
