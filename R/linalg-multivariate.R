#' Principal components, Mahalanobis distances and norms of device arrays
#'
#' `prcomp()`, `mahalanobis()` and `norm()` work on a [gpu_array()] without fetching it, with base
#' R's arguments and results. With plain data they are [R's own][cudastat-masks].
#'
#' `prcomp()` takes the [singular value decomposition][gpu_svd] of the centred data, as R does, so
#' small components keep their digits. Their signs are arbitrary.
#'
#' @param x A numeric matrix on the device.
#' @param retx,center,scale.,tol,rank. As in [stats::prcomp()].
#' @param ... Must be empty.
#' @return `prcomp()` returns an ordinary `prcomp` object, whose scores `x` alone are on the device.
#'   `mahalanobis()` returns a `gpu_array`, and `norm()` one plain number.
#' @seealso [gpu_array()], [gpu_array-statistics], [gpu_kpca()]
#' @examples
#' x <- gpu_array(USArrests)
#' summary(prcomp(x, scale. = TRUE))
#' head(mahalanobis(x, colMeans(x), cov(x)))
#' norm(x, "F")
#' @name gpu_array-multivariate
#' @aliases mahalanobis norm
#' @rawNamespace export(mahalanobis, norm)
NULL

#' @rdname gpu_array-multivariate
#' @importFrom stats prcomp
#' @export
prcomp.gpu_array <- function(x, retx = TRUE, center = TRUE, scale. = FALSE, tol = NULL,
                             rank. = NULL, ...) {
  check_dots_empty(...)
  if (is.complex(x)) {
    return(prcomp(host_copy(x), retx, center, scale., tol, rank.))
  }
  x <- as_columns(x, "x")
  check_finite(x)
  count <- min(dim(x), if (!is.null(rank.)) check_count(trunc(check_number(rank.)), arg = "rank."))
  x <- scale(x, center, scale.)
  scaling <- lapply(c(center = "scaled:center", scale = "scaled:scale"), attr, x = x)
  if (any(scaling$scale == 0)) abort("cannot rescale a constant/zero column to unit variance")
  parts <- lapply(svd(x, nu = 0, nv = count), as.vector)
  sdev <- parts$d / sqrt(max(1, nrow(x) - 1))
  if (!is.null(tol)) count <- min(count, sum(sdev > sdev[1] * check_number(tol)))
  rotation <- matrix(parts$v, ncol(x))[, seq_len(count), drop = FALSE]
  dimnames(rotation) <- list(colnames(x), sprintf("PC%d", seq_len(count)))
  fit <- c(list(sdev = sdev, rotation = rotation), lapply(scaling, `%||%`, FALSE))
  if (check_flag(retx)) fit$x <- x %*% rotation
  structure(fit, class = "prcomp")
}

mahalanobis <- mask("mahalanobis", c("x", "center", "cov"), function(x, center, cov, inverted,
                                                                     ...) {
  if (!is_gpu_array(x)) {
    return(stats::mahalanobis(x, on_host(center), on_host(cov), inverted, ...))
  }
  if (is.null(dim(x))) x <- with_shape(x, c(1, length(x)))
  x <- as_columns(x, "x")
  if (!isFALSE(center)) x <- sweep(x, 2, center)
  if (!check_flag(inverted)) cov <- solve(cov, ...)
  placed_like(rowSums(x %*% cov * x), x)
})

norm <- mask("norm", "x", function(x, type, defaulted = missing(type)) {
  # R takes a vector for this type alone, and gives its Euclidean length.
  if (is.null(dim(x)) && is_numbers(x) && length(x) > 0 && identical(type, "2")) {
    size <- frobenius_norm(if (is.double(x)) x else gpu_array(x, "double"))
    if (could_be(is.finite(size))) {
      return(size)
    }
  }
  if (is.complex(x) || length(x) == 0 || !is.matrix(x)) {
    return(base::norm(host_copy(x), type))
  }
  type <- if (defaulted) "O" else toupper(check_string(type[1], "type"))
  if (!is.double(x)) x <- gpu_array(x, "double")
  switch(check_choice(type, c("O", "1", "I", "F", "E", "M", "2"), "type"),
    O = ,
    `1` = max(colSums(abs(x))),
    I = max(rowSums(abs(x))),
    M = max(abs(x)),
    `2` = if (anyNA(x)) NA_real_ else as.vector(svd(x, 0, 0)$d)[1],
    frobenius_norm(x)
  )
})

# In one pass, unless the squares overflow or vanish.
frobenius_norm <- function(x) {
  if (is_recorded(x)) {
    return(recorded_frobenius_norm(x))
  }
  size <- sqrt(sum(x^2))
  if (is.na(size) || (size < Inf && size > if (precision_of(x) == "single") 1e-12 else 1e-140)) {
    return(size)
  }
  largest <- max(abs(x))
  if (largest %in% c(0, Inf)) largest else largest * sqrt(sum((x / largest)^2))
}
