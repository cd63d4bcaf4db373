#' Singular values and eigenvalues on the device
#'
#' [svd()][base::svd] and, for a symmetric matrix, [eigen()][base::eigen] take R's own arguments and
#' work on the device when `x` is a [gpu_array()]. As between any two builds of R, the vectors may
#' differ in sign. A matrix that is not square is first reduced by [qr()][gpu_qr]. `eigen()` of a
#' matrix that is not symmetric runs in base R, on a fetched copy.
#'
#' The square decomposition is one call into cuSOLVER or LAPACK, which Ctrl-C does not interrupt.
#'
#' @return R's own lists, with a `gpu_array` for each part that holds more than one number.
#' @seealso [gpu_solve], [gpu_array-multivariate]
#' @examples
#' x <- gpu_array(scale(as.matrix(USArrests)))
#' svd(x)$d
#' eigen(crossprod(x))$values
#' @name gpu_svd
#' @aliases svd eigen
#' @rawNamespace export(eigen, svd)
NULL

svd <- mask("svd", "x", function(x, nu, nv, defaulted = c(missing(nu), missing(nv))) {
  if (is.complex(x)) {
    return(call_on_host(quote(base::svd), c(list(x), mget(c("nu", "nv")[!defaulted]))))
  }
  x <- as_columns(x, "x")
  check_finite(x)
  nu <- if (defaulted[1]) min(dim(x)) else check_count(nu, min = 0, max = nrow(x))
  nv <- if (defaulted[2]) min(dim(x)) else check_count(nv, min = 0, max = ncol(x))
  parts <- if (nrow(x) >= ncol(x)) {
    tall_svd(x, nu, nv)
  } else {
    setNames(tall_svd(t(x), nv, nu)[c("d", "v", "u")], c("d", "u", "v"))
  }
  lapply(Filter(Negate(is.null), parts), linalg_result)
})

tall_svd <- function(x, nu, nv) {
  p <- ncol(x)
  precision <- check_precision(NULL, x)
  reduced <- if (nrow(x) > p) device_qr(x, tol = 0)
  square <- if (is.null(reduced)) x else qr.R(reduced)
  suits_eigen <- nu + nv > 0 && p >= least_eigen_svd && !is.null(card_of_use())
  parts <- if (suits_eigen) svd_by_eigen(square, precision)
  if (is.null(parts) && p <= most_host_svd) square <- as_plain(square)
  # The device forms Q while the host decomposes a small triangle.
  q <- if (nu > 0 && !is.null(reduced)) .Call(ffi_qr_q, qr_arguments(reduced, cols = max(nu, p)))
  parts <- parts %||% square_svd(square, nu + nv > 0, precision)
  u <- if (nu > 0) leading_columns(parts$u, min(nu, p))
  if (!is.null(q)) {
    u <- leading_columns(q, p) %*% u
    if (nu > p) u <- cbind(u, q[, (p + 1):nu, drop = FALSE])
  }
  list(d = parts$d, u = u, v = if (nv > 0) leading_columns(t(parts$vt), nv))
}

# Up to this size LAPACK's divide and conquer is quicker than cuSOLVER's many small steps.
most_host_svd <- 400

# From this size the GPU solves a symmetric eigenproblem several times faster than either.
least_eigen_svd <- 100

# The SVD of a square `x` from the eigenvectors of crossprod(x), or NULL. Squaring costs
# digits, so one small rotation makes the columns of `x V` orthogonal again (Ogita and Aishima,
# 2018). If they then are so to rounding, the result is as exact as LAPACK's. That holds up to a
# condition number of some thousands, unless small singular values are tied.
svd_by_eigen <- function(x, precision) {
  epsilon <- machine_epsilon(precision)
  p <- ncol(x)
  x <- with_shape(gpu_array(x, precision), c(p, p))
  sizes <- range(colSums(abs(x)))
  if (!(sizes[1] > epsilon^0.25 * sizes[2])) {
    return(NULL)
  }
  unit <- 2^floor(log2(sizes[2]))
  x <- x / unit
  squared <- .Call(ffi_symmetric_eigen, list(
    x = crossprod(x), vectors = TRUE, precision = precision
  ))
  v <- squared$vectors[, p:1]
  u <- x %*% v
  gram <- crossprod(u)
  squares <- diag(gram)
  gaps <- broadcast(squares, p, c(p, p)) - squares
  turn <- ifelse(abs(gram) < sqrt(epsilon / p) * abs(gaps), gram / gaps, 0)
  u <- u + u %*% turn
  d <- sqrt(colSums(u^2))
  u <- u / broadcast(d, p, c(p, p))
  error <- crossprod(u)
  diag(error) <- 0
  if (isTRUE(max(abs(error)) <= 2 * sqrt(p) * epsilon)) {
    list(d = cummin(d) * unit, u = u, vt = t(v + v %*% turn))
  }
}

square_svd <- function(x, vectors, precision) {
  if (is_gpu_array(x)) {
    return(.Call(ffi_square_svd, list(x = x, vectors = vectors, precision = precision)))
  }
  count <- if (vectors) ncol(x) else 0
  lapply(with_one_blas_thread(La.svd(x, count, count)), gpu_array, precision)
}

leading_columns <- function(x, count) if (count == ncol(x)) x else x[, seq_len(count), drop = FALSE]

eigen <- mask("eigen", "x", function(x, symmetric, only.values) {
  if (is.complex(x)) {
    return(base::eigen(host_copy(x), symmetric, only.values))
  }
  x <- as_nonempty_square(x, "x")
  check_finite(x)
  check_flag(only.values)
  if (!(if (missing(symmetric)) is_symmetric(x) else check_flag(symmetric))) {
    return(base::eigen(host_copy(x), FALSE, only.values))
  }
  parts <- .Call(ffi_symmetric_eigen, list(
    x = x, vectors = !only.values, precision = check_precision(NULL, x)
  ))
  decreasing <- rev(seq_len(nrow(x)))
  values <- linalg_result(parts$values[decreasing])
  if (only.values) {
    return(list(values = values, vectors = NULL))
  }
  vectors <- linalg_result(parts$vectors[, decreasing, drop = FALSE])
  structure(list(values = values, vectors = vectors), class = "eigen")
})

# Up to rounding, as isSymmetric().
is_symmetric <- function(x) {
  precision <- check_precision(NULL, x)
  x <- gpu_array(x, precision) # integers could overflow
  max(abs(x - t(x))) <= 100 * machine_epsilon(precision) * max(abs(x))
}
