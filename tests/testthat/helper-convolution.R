# gpu_conv2d() by direct loops. `before` and `after` are the zeros around the rows and the columns.
conv_by_loops <- function(x, filters, stride = c(1, 1), before = c(0, 0), after = before) {
  size <- dim(filters)[3:4]
  padded <- array(0, dim(x) + c(0, before + after, 0))
  padded[, before[1] + seq_len(dim(x)[2]), before[2] + seq_len(dim(x)[3]), ] <- x
  count <- (dim(padded)[2:3] - size) %/% stride + 1
  result <- array(0, c(dim(filters)[1], count, dim(x)[4]))
  for (k in seq_along(result)) {
    at <- arrayInd(k, dim(result))
    corner <- (at[2:3] - 1) * stride
    patch <- padded[, corner[1] + seq_len(size[1]), corner[2] + seq_len(size[2]), at[4]]
    result[k] <- sum(filters[at[1], , , ] * patch)
  }
  result
}

pool_by_loops <- function(x, size, stride, f) {
  result <- array(0, c(dim(x)[1], (dim(x)[2:3] - size) %/% stride + 1, dim(x)[4]))
  for (k in seq_along(result)) {
    at <- arrayInd(k, dim(result))
    corner <- (at[2:3] - 1) * stride
    result[k] <- f(x[at[1], corner[1] + seq_len(size[1]), corner[2] + seq_len(size[2]), at[4]])
  }
  result
}

normal_array <- function(...) array(rnorm(prod(...)), c(...))

# The arguments of a small convolution, and its result by loops.
random_convolution <- function(most = 7) {
  image <- sample(most, 2, replace = TRUE)
  stride <- sample(3, 2, replace = TRUE, prob = c(4, 1, 1))
  padding <- sample(list("same", "valid", sample(0:3, 2, replace = TRUE)), 1)[[1]]
  before <- after <- if (is.numeric(padding)) padding else c(0, 0)
  size <- sample(4, 2, replace = TRUE)
  if (identical(padding, "same")) {
    zeros <- pmax((ceiling(image / stride) - 1) * stride + size - image, 0)
    before <- zeros %/% 2
    after <- zeros - before
  }
  size <- pmin(size, image + before + after)
  x <- normal_array(sample(4, 1), image, sample(2, 1))
  filters <- normal_array(sample(3, 1), dim(x)[1], size)
  list(
    x = x, filters = filters, stride = stride, padding = padding,
    expected = conv_by_loops(x, filters, stride, before, after)
  )
}

# The arguments of a small pooling. The pixels differ by more than a finite difference moves them.
random_pooling <- function(most = 8) {
  dim <- c(sample(3, 1), sample(most, 2, replace = TRUE), sample(2, 1))
  size <- pmin(sample(3, 2, replace = TRUE), dim[2:3])
  stride <- if (runif(1) < 0.5) size else sample(4, 2, replace = TRUE)
  list(x = array(sample(prod(dim)) / 20 - 1, dim), size = size, stride = stride)
}
