#' Sums and means of the rows and columns of a device array
#'
#' `rowSums()`, `colSums()`, `rowMeans()` and `colMeans()` work on a [gpu_array()] without fetching
#' it, with the arguments of [base::rowSums()]. Arithmetic that is pending on the array joins the
#' same pass. Sums use compensated summation in double precision, in an order that depends only on
#' the shape, so they are reproducible bit for bit.
#'
#' @return A `gpu_array` in the precision of `x`, or one plain number.
#' @seealso [apply()][gpu_logsumexp] for other summaries.
#' @examples
#' x <- gpu_array(matrix(c(1:5, NA), 2))
#' rowSums(x)
#' colMeans(x, na.rm = TRUE)
#' @name gpu_array-margins
#' @aliases rowSums colSums rowMeans colMeans
#' @rawNamespace export(colMeans, colSums, rowMeans, rowSums)
NULL

margin_sums <- function(x, na.rm, dims, of_rows, mean) {
  if (inherits(x, "gpu_kernel_matrix")) {
    return(kernel_margins(if (of_rows) x else t(x), na.rm, dims, mean))
  }
  dim <- dim(x)
  if (length(dim) < 2) abort("'x' must be an array of at least two dimensions")
  if (!is_numbers(x)) {
    of <- if (of_rows) c(base::rowSums, base::rowMeans) else c(base::colSums, base::colMeans)
    return(of[[1 + mean]](host_copy(x), na.rm, dims))
  }
  leading <- seq_len(if (identical(dims, 1L)) 1 else check_count(dims, max = length(dim) - 1))
  sides <- c(prod(dim[leading]), prod(dim[-leading]))
  kept <- if (of_rows) leading else -leading
  is_array <- length(dim[kept]) > 1
  plain_if_single(reduce_slices(
    x, if (mean) "mean" else "sum", if (of_rows) c(sides, 1, 1, 1) else c(1, sides, 1, 1),
    check_flag(na.rm),
    dim = if (is_array) dim[kept], dimnames = if (is_array) dimnames(x)[kept],
    names = if (!is_array) dimnames(x)[kept][[1]]
  ))
}

margin_mask <- function(name, of_rows, mean) {
  statistic <- if (mean) "mean" else "sum"
  on_device <- function(x, na.rm, dims) {
    is_usual <- identical(dims, 1L) && (identical(na.rm, FALSE) || identical(na.rm, TRUE))
    sums <- if (is_usual) quick_margin(x, statistic, 2 - of_rows, na.rm)
    if (is.null(sums)) margin_sums(x, na.rm, dims, of_rows, mean) else sums
  }
  mask(name, "x", on_device, c("gpu_array", "gpu_kernel_matrix"))
}

rowSums <- margin_mask("rowSums", of_rows = TRUE, mean = FALSE)
colSums <- margin_mask("colSums", of_rows = FALSE, mean = FALSE)
rowMeans <- margin_mask("rowMeans", of_rows = TRUE, mean = TRUE)
colMeans <- margin_mask("colMeans", of_rows = FALSE, mean = TRUE)
