# Products with a kernel matrix whose points stay on the host: they do not fit under the memory
# limit, or a cluster does the work. Such a matrix has no `rows` and `cols` of features.

is_streamed <- function(k) is.null(k$rows)

is_large <- function(numbers) 8 * numbers > gpu_memory()$limit / 4

# The same matrix with its features on the device, for what is not a product.
resident <- function(k) {
  if (is_streamed(k)) new_kernel_matrix(k$x, k$y, k$plan, k$ridge, k$precision, k$kernel) else k
}

# A saved connection would point at whatever another R process has open, so a cluster counts only in
# the process that gave it.
process_mark <- function() c(tempdir(), Sys.getpid())
hold_cluster <- function(cl) if (!is.null(cl)) list(cl = cl, process = process_mark())
cluster_of <- function(k) if (identical(k$cluster$process, process_mark())) k$cluster$cl

# K v: on the device, or a plain matrix if it is too large for that.
streamed_times <- function(k, v) {
  x <- as_plain(k$x)
  y <- if (is.null(k$y)) x else as_plain(k$y)
  v <- as_plain(v)
  cl <- cluster_of(k)
  product <- if (is.null(cl) || nrow(x) == 0) {
    multiply_streamed(x, y, v, k$plan, k$precision)
  } else {
    do.call(rbind, map_pieces(
      x, cl, multiply_streamed, unname(y), unname(v), k$plan, k$precision,
      count = nrow(x), take = function(rows) unname(x[rows, , drop = FALSE])
    ))
  }
  if (k$ridge > 0) product <- product + k$ridge * as.vector(v)
  if (is_large(length(product))) product else gpu_array(product, k$precision)
}

multiply_streamed <- function(x, y, v, plan, precision) {
  # Garbage counts as used, and could leave room for only a point at a time.
  if (available_bytes() < gpu_memory()$limit / 4) collect_garbage(full = TRUE)
  .Call(ffi_kernel_stream, list(
    x = x, y = y, v = v, plan = plan, precision = precision,
    add = compile_reals(function(a, b) a + b)
  ))
}
