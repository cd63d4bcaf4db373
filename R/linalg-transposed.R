# crossprod() and tcrossprod() of every kind of matrix. R collates this after their classes.

# op(x) %*% op(y), where one is a device array, a `gpu_sparse` or a kernel matrix, and a `y` of NULL
# is `x` again.
transposed_product <- function(x, y, transpose_x, transpose_y) {
  if (has_class(list(x, y), "gpu_kernel_matrix")) {
    mixed_kernel_product(x, y %||% x, transpose_x, transpose_y)
  } else if (is.null(y) && !is_sparse(x)) {
    symmetric_product(x, outer = transpose_y)
  } else {
    dense_product(x, y %||% x, transpose_x, transpose_y)
  }
}

product_classes <- c("gpu_array", "gpu_sparse", "gpu_kernel_matrix")

crossprod <- mask("crossprod", c("x", "y"), classes = product_classes, function(x, y) {
  transposed_product(x, y, transpose_x = TRUE, transpose_y = FALSE)
})

tcrossprod <- mask("tcrossprod", c("x", "y"), classes = product_classes, function(x, y) {
  transposed_product(x, y, transpose_x = FALSE, transpose_y = TRUE)
})
