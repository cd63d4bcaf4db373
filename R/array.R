#' Arrays on the device
#'
#' `gpu_array()` copies a vector, matrix or array to the device in use. You can use the result like
#' any R vector. The functions on the pages that are listed below work on the device. Most give
#' another `gpu_array`, but a single number comes back plain. Any other function works on a host
#' copy, which is fetched once. `as.vector()`, `as.matrix()`, `as.array()` and `as.data.frame()`
#' give plain R objects back.
#'
#' Printing fetches only a corner; `print(x, n = c(20, 4))` sets its size.
#'
#' As in R, assignment to one variable changes no other. An array's memory is freed once R no longer
#' refers to it. [saveRDS()] writes plain data with attributes, which opens on any machine; for
#' someone without cudastat, save `as.matrix(x)` or `as.vector(x)`, which also prints there. C code
#' in other packages that writes into its arguments changes only the fetched copy.
#'
#' `is.vector()` is `FALSE`, as for any object with a class. Give `as.vector(x)` to the few
#' functions that insist on a vector, such as `rle()`.
#'
#' @section What runs on the device:
#' | Functions | Page |
#' |---|---|
#' | operators, `exp`, `round`, `is.na` | [gpu_array-arithmetic] |
#' | `ifelse`, `pmin`, `pmax` | [gpu_array-functions] |
#' | `dnorm`, `pgamma` and other distributions | [gpu_array-distributions] |
#' | `sum`, `mean`, `range` | [gpu_array-summary] |
#' | `rowSums`, `colMeans`; `apply` | [gpu_array-margins]; [gpu_logsumexp()] |
#' | `rowsum`, `tapply`, `table` | [gpu_array-groups] |
#' | `[`, `t`, `rep`, `cbind`, `diag` | [gpu_array-shape] |
#' | `sort`, `order`, `which`, `cumsum` | [gpu_array-order] |
#' | `median`, `quantile`, `rank` | [gpu_array-ranks] |
#' | `scale`, `sweep`, `outer`, `cor`, `dist` | [gpu_array-statistics] |
#' | matrix products; `kronecker` | [gpu_products]; [gpu_array-kronecker] |
#' | `solve`, `chol`, `det`; `qr`; `svd`, `eigen` | [gpu_solve]; [gpu_qr]; [gpu_svd] |
#' | `prcomp`, `mahalanobis`, `norm` | [gpu_array-multivariate] |
#' | `fft`, `convolve` | [gpu_array-fft] |
#'
#' @param x A numeric, integer or logical vector, matrix or array, a data frame of such columns, or
#'   a `gpu_array`. See [cudastat-input] for classed numbers, and [gpu_array-complex] for complex
#'   ones.
#' @param precision `"double"` or `"single"`. The default, `NULL`, keeps the type of `x`. In single
#'   precision, `NA` may come back as `NaN`.
#' @return An object of class `gpu_array`, with the dimensions and names of `x`.
#' @seealso [gpu_map()] and [gpu_compile()] for functions of your own, [gpu_random] for draws, and
#'   [gpu_array-compare] for `all.equal()`.
#' @examples
#' x <- gpu_array(matrix(1:6, 2))
#' y <- sqrt(x) %*% c(1, 0, -1)
#' y
#' as.matrix(y)
#' gpu_array(precip, precision = "single")[1:3]
#' @aliases gpu_array-class gpu_vector-class gpu_matrix-class gpu_tensor-class
#' @export
gpu_array <- function(x, precision = NULL) {
  if (is.data.frame(x) || (isS4(x) && !is_gpu_array(x))) x <- as_data_matrix(x)
  x <- as_numbers(x, unit = NA)
  if (!is.null(precision)) precision <- check_precision(precision)
  if (is.complex(x)) {
    return(as_device_result(complex_array(x, precision %||% complex_precision(list(x)))))
  }
  if (!is_numbers(x)) refuse(x, "x", "numeric, integer or logical")
  if (is_plain_stand_in(x)) {
    if (is.double(x)) precision <- precision %||% "double"
    x <- as_recorded(x, is_plain = FALSE)
  }
  .Call(ffi_upload, list(x = x, precision = precision))
}

is_gpu_array <- function(x) inherits(x, "gpu_array")

# "single" or "double" for a device array of reals, and NULL for anything else.
precision_of <- function(x) {
  if (is_gpu_array(x) && is.double(x) && !is_plain_stand_in(x)) {
    if (identical(attr(x, "precision"), "single")) "single" else "double"
  }
}

# The precision that the device arrays among `parts` make together, or `default` if there are none.
common_precision <- function(parts, default = "double") {
  brought <- unlist(lapply(parts, precision_of))
  if (is.null(brought)) default else if (all(brought == "single")) "single" else "double"
}

# The same elements with these attributes and no others; it copies nothing.
with_shape <- function(x, dim = NULL, dimnames = NULL, names = NULL) {
  .Call(ffi_reshape, list(x = x, dim = dim, dimnames = dimnames, names = names))
}

# The elements of `x` with all the attributes of `like`, and the class that suits them.
with_attributes <- function(x, like = x) {
  if (is_numbers(x)) .Call(ffi_restore, list(x = x, like = like)) else as_plain(x)
}

# A plain R object with the elements, dimensions and names of `x`. Unless the user `asked` for it, a
# download is one that `cudastat.warn_download` reports.
as_plain <- function(x, asked = TRUE) {
  x <- decoded(x)
  if (!is.object(x)) {
    x
  } else if (typeof(x) %in% c("double", "integer", "logical")) {
    .Call(ffi_download, list(x = x, shaped = TRUE, asked = asked))
  } else if (is.complex(x) && is_gpu_array(x)) {
    plain_complex(x, asked)
  } else {
    # Base R copies the class onto results of other types, such as that of formatC().
    attr(x, "precision") <- NULL
    asS4(unclass(x), FALSE, FALSE)
  }
}

# The same for a device array, and anything else, such as a factor or a date, as it is.
on_host <- function(x) if (is_gpu_array(x)) as_plain_result(x) else x

# The same, decoded, for a call on device arrays that has to be left to base R.
host_copy <- function(x) if (is_gpu_array(x)) as_plain(x, asked = FALSE) else decoded(x)

# Did the user ask for the conversion whose method calls this? Not if another package's function
# did, as prcomp() calls as.matrix(). lapply() and its kin only pass the user's wish on.
is_asked_for <- function() {
  if (!isTRUE(getOption("cudastat.warn_download"))) {
    return(TRUE)
  }
  caller <- sys.parent(2)
  # as.vector() dispatches from inside its own frame.
  if (identical(sys.function(caller), as.vector)) caller <- sys.parents()[caller]
  home <- topenv(sys.frame(caller))
  !isNamespace(home) || environmentName(home) == "cudastat" ||
    any(vapply(c(lapply, vapply, mapply), identical, NA, sys.function(caller)))
}

# Can the engine take `x` as it is? A factor or a date has a meaning that it would lose.
is_bare_numbers <- function(x) is_numbers(x) && (!is.object(x) || is_gpu_array(x))

# How the engine stores what is put together from `parts`.
common_storage <- function(parts) {
  types <- vapply(parts, typeof, "")
  if (any(types == "double")) {
    common_precision(parts)
  } else if (any(types == "integer")) {
    "integer"
  } else {
    "logical"
  }
}

# A single number comes back plain.
plain_if_single <- function(x) if (length(x) == 1 && is.null(dim(x))) as_plain_result(x) else x

#' @export
as.vector.gpu_array <- function(x, mode = "any") {
  callers <- c(sys.parent(1), sys.parent(2))
  if (is.matrix(x) && in_matrix_constructor(callers)) {
    abort("Matrix() would take a device matrix for a vector: give it `as.matrix(x)`.")
  }
  plain_vector(x, mode, is_asked_for())
}

plain_vector <- function(x, mode, asked) {
  if (is_recorded(x)) {
    return(recorded_vector(x, mode))
  }
  if (!is_numbers(x) || mode %in% c("list", "pairlist", "expression")) {
    return(as.vector(as_plain(x, asked), mode))
  }
  as.vector(.Call(ffi_download, list(x = x, shaped = FALSE, asked = asked)), mode)
}

#' @export
as.double.gpu_array <- function(x, ...) plain_vector(x, "double", is_asked_for())

#' @export
as.integer.gpu_array <- function(x, ...) plain_vector(x, "integer", is_asked_for())

#' @export
as.logical.gpu_array <- function(x, ...) plain_vector(x, "logical", is_asked_for())

#' @export
as.list.gpu_array <- function(x, ...) {
  if (is_recorded(x)) recorded_list(x) else as.list(as_plain(x, is_asked_for()), ...)
}

#' @export
as.matrix.gpu_array <- function(x, ...) {
  if (identical(sys.function(sys.parent()), base::max.col)) {
    caller <- parent.frame()
    do.call("return", list(largest_columns(x, caller$ties.method)), envir = caller)
  }
  if (is_recorded(x) && is_numbers(x)) {
    return(as_plain_result(as_columns(x, "x")))
  }
  as.matrix(as_plain(x, is_asked_for()), ...)
}

#' @export
as.array.gpu_array <- function(x, ...) {
  if (is_recorded(x) && is_numbers(x)) {
    return(recorded_array(x))
  }
  as.array(as_plain(x, is_asked_for()), ...)
}

#' @export
as.data.frame.gpu_array <- function(x, row.names = NULL, optional = FALSE, ...,
                                    nm = deparse1(substitute(x))) {
  force(nm)
  x <- as_plain(x, is_asked_for())
  if (length(dim(x)) < 2) {
    as.data.frame(c(x), row.names, optional, ..., nm = nm)
  } else {
    as.data.frame(x, row.names, optional, ...)
  }
}
