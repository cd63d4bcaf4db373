#' Reshape and rearrange device arrays
#'
#' These base functions work on a [gpu_array()] without fetching it, with base R's arguments and
#' results: `[`, `[[` and assignment through them, `dim<-`, `dimnames<-`, `names<-`, `drop()`,
#' `t()`, `aperm()`, `rev()`, `rep()`, `c()`, `cbind()`, `rbind()`, `diag()`, `diag<-`, `head()` and
#' `tail()`. Subscripts may be plain or on the device. The result is a `gpu_array`, except that a
#' single number comes back plain.
#'
#' Evenly spaced subscripts, such as those of `x[2:n, seq(1, m, 2)]` or `x[, j]`, copy nothing: the
#' [pass][gpu_array-arithmetic] that uses the part reads it in place. The same goes for a look-up
#' `x[i]` with `i` on the device, and for [gpu_shift()].
#'
#' An assignment costs in proportion to what it changes, and, as in R, changes no other variable.
#' `c()` stays on the device when its first argument is there.
#'
#' @return A `gpu_array`, or one plain number.
#' @seealso [gpu_array()]
#' @examples
#' x <- gpu_array(matrix(1:12, 3))
#' x[-1, c(TRUE, FALSE)]
#' x[x > 10] <- 0L
#' diag(cbind(t(x), 1))
#' @name gpu_array-shape
#' @aliases drop diag diag<-
#' @rawNamespace export(diag, "diag<-", drop)
NULL

#' @method dim<- gpu_array
#' @export
`dim<-.gpu_array` <- function(x, value) with_attributes(NextMethod())

#' @method dimnames<- gpu_array
#' @export
`dimnames<-.gpu_array` <- function(x, value) with_attributes(NextMethod())

#' @method names<- gpu_array
#' @export
`names<-.gpu_array` <- function(x, value) with_attributes(NextMethod())

drop <- mask("drop", "x", function(x) {
  if (!any(dim(x) == 1)) {
    return(x)
  }
  plain_if_single(with_attributes(base::drop(x)))
})

#' @export
t.gpu_array <- function(x) {
  if (!is_numbers(x)) {
    return(t(host_copy(x)))
  }
  if (length(dim(x)) > 2) abort("argument is not a matrix")
  if (length(dim(x)) < 2) {
    dimnames <- if (!is.null(names(x))) c(list(NULL), dimnames(x) %||% list(names(x)))
    return(with_shape(x, c(1, length(x)), dimnames))
  }
  dim <- dim(x)[2:1]
  dimnames <- dimnames(x)[2:1]
  if (any(dim == 1)) {
    return(with_shape(x, dim, dimnames))
  }
  .Call(ffi_transpose, list(x = x, dim = dim, dimnames = dimnames, names = NULL))
}

#' @export
aperm.gpu_array <- function(a, perm = NULL, resize = TRUE, ...) {
  dim <- dim(a)
  if (!is_numbers(a) || is.null(dim)) {
    return(aperm(host_copy(a), perm, resize, ...))
  }
  if (is.character(perm)) perm <- match(perm, names(dimnames(a)))
  perm <- if (length(perm)) as.integer(perm) else rev(seq_along(dim))
  if (!identical(sort(perm, na.last = TRUE), seq_along(dim))) {
    abort("`perm` must be a permutation of the ", length(dim), " dimensions.")
  }
  # A rotation of the dimensions is a transpose, which is faster than a gather.
  rotated <- perm[1] > 1 && all(diff(perm) %% length(dim) == 1) && length(a) <= 2^31 - 1
  turned <- if (rotated && length(a) > 0) {
    rows <- prod(dim[seq_len(perm[1] - 1)])
    t(with_shape(a, c(rows, length(a) / rows)))
  } else {
    gather(a, lapply(dim[perm], run_axis), strides_of(dim)[perm])
  }
  with_shape(turned, if (check_flag(resize)) dim[perm] else dim, if (resize) dimnames(a)[perm])
}

#' @export
rev.gpu_array <- function(x) {
  if (!is_numbers(x) || length(x) < 2 || length(dim(x)) == 1) {
    return(x[rev(seq_along(x))])
  }
  gather(x, list(run_axis(length(x), length(x), -1)), names = rev(names(x)))
}

# The elements of `x`, over and over until there are `length`.
recycled <- function(x, length) {
  bind_parts(list(x), 1, across = length, by_row = FALSE)
}

#' @export
rep.gpu_array <- function(x, times = 1, length.out = NA, each = 1, ...) {
  check_dots_empty(...)
  times <- decoded(times)
  length.out <- decoded(length.out)
  each <- decoded(each)
  if (!is_numbers(x)) {
    return(rep(host_copy(x), times = times, length.out = length.out, each = each))
  }
  count <- function(n, arg) {
    check_count(if (is_numbers(n)) trunc(as.double(n)), min = 0, max = 2^52, arg = arg)
  }
  regular <- length(times) == 1 && length(each) == 1 && length(length.out) == 1 &&
    length(x) > 0 && isTRUE(each >= 1) && is.null(names(x)) && length(dim(x)) != 1
  if (!regular) {
    places <- rep(seq_along(x), times = host_copy(times), length.out = length.out, each = each)
    return(if (length(dim(x)) == 1) with_shape(x, names = names(x))[places] else x[places])
  }
  axes <- list(run_axis(count(each, "each"), step = 0), run_axis(length(x)))
  plain_if_single(if (is.na(length.out)) {
    gather(x, c(axes, list(run_axis(count(times, "times"), step = 0))), c(1, 1, 1))
  } else {
    recycled(if (each == 1) x else gather(x, axes, c(1, 1)), count(length.out, "length.out"))
  })
}

#' @method rep_len gpu_array
#' @export
rep_len.gpu_array <- function(x, length.out) rep(without_shape(x), length.out = length.out)

# Under the usual name, R CMD check would take it for a method of rep().
#' @rawNamespace S3method(rep.int, gpu_array, repeat_times)
repeat_times <- function(x, times) rep(without_shape(x), times)

without_shape <- function(x) if (is_numbers(x)) with_shape(x) else as.vector(x)

diagonal_axis <- function(dim) list(run_axis(min(dim), step = dim[1] + 1))

take_diagonal <- function(x, nrow, ncol, names, arguments = nargs()) {
  sizes <- c(if (!missing(nrow)) list(nrow = nrow), if (!missing(ncol)) list(ncol = ncol))
  if (inherits(x, "gpu_kernel_matrix")) {
    return(kernel_matrix_diagonal(x, sizes, check_flag(names)))
  }
  is_order <- length(x) == 1 && !is.matrix(x) && arguments == 1
  if (!is_numbers(x) || length(dim(x)) > 2 || is_order) {
    return(do.call(base::diag, c(list(host_copy(x)), sizes)))
  }
  if (!is.matrix(x)) {
    return(placed_like(diagonal_matrix(x, sizes, check_flag(names)), x))
  }
  if (length(sizes)) abort("'nrow' or 'ncol' cannot be specified when 'x' is a matrix")
  labels <- lapply(dimnames(x), `[`, seq_len(min(dim(x))))
  agree <- check_flag(names) && length(labels) && length(labels[[1]]) &&
    identical(labels[[1]], labels[[2]])
  gather_shaped(x, diagonal_axis(dim(x)), 1, list(names = if (agree) labels[[1]]))
}

diag <- mask("diag", "x", take_diagonal, c("gpu_array", "gpu_kernel_matrix"))

diagonal_matrix <- function(x, sizes, names) {
  rows <- check_count(sizes$nrow %||% length(x), min = 0, arg = "nrow")
  dim <- c(rows, check_count(sizes$ncol %||% rows, min = 0, arg = "ncol"))
  if (length(x) == 0 && min(dim) > 0) abort("'x' must have positive length")
  zeros <- filled(as.vector(0, typeof(x)), dim = dim, precision = precision_of(x))
  # Whether a vector's names carry over depends on the version of R.
  labelled <- names && !is.null(names(x)) && all(dim == length(x)) &&
    !is.null(dimnames(base::diag(c(a = 1, b = 1))))
  with_shape(scatter(zeros, diagonal_axis(dim), 1, x), dim, if (labelled) list(names(x), names(x)))
}

`diag<-` <- mask("diag<-", "x", function(x, value) {
  if (!is_numbers(x) || !is_bare_numbers(value)) {
    return(base::`diag<-`(host_copy(x), host_copy(value)))
  }
  if (length(dim(x)) != 2) abort("only matrix diagonals can be replaced")
  if (!length(value) %in% c(1, min(dim(x)))) abort("replacement diagonal has wrong length")
  if (length(x) == 0) x else scatter(x, diagonal_axis(dim(x)), 1, value)
})
