# On the GPU, most new shapes of window compile a pass.
rounds <- function(count, device) seq_len(if (device == "cpu") count else count %/% 3)

local_patch_limit <- function(elements, frame = parent.frame()) {
  the <- cudastat:::the
  the$most_patch_elements <- elements
  withr::defer(the$most_patch_elements <- NULL, frame)
}

test_on_devices("a convolution equals direct loops, over shapes, strides and paddings", {
  for (round in rounds(60, device)) {
    case <- random_convolution()
    convolve <- function(x, filters) gpu_conv2d(x, filters, case$stride, case$padding)
    expect_close(convolve(case$x, case$filters), case$expected)
    single <- convolve(gpu_array(case$x, "single"), case$filters)
    expect_identical(attr(single, "precision"), "single")
    expect_close(single, case$expected, 1e-5)
    if (round <= 15) expect_close(gpu_compile(convolve)(case$x, case$filters), case$expected)
  }
})

test_on_devices("a convolution takes integers, logicals, names, views and pending arithmetic", {
  x <- array(sample(0:9, 120, TRUE), c(2, 5, 4, 3), list(c("a", "b"), NULL, NULL, NULL))
  filters <- normal_array(3, 2, 3, 3) > 0
  expected <- conv_by_loops(x, filters, before = c(1, 1))
  result <- gpu_conv2d(x, filters)
  expect_on_device(result)
  expect_null(dimnames(result))
  expect_close(result, expected)
  expect_close(gpu_conv2d(gpu_array(x), gpu_array(filters), padding = 1), expected)
  expect_close(gpu_conv2d(2 * gpu_array(x)[, , , 3:2], filters), 2 * expected[, , , 3:2])
  mixed <- gpu_conv2d(gpu_array(x, "single"), gpu_array(filters, "double"))
  expect_null(attr(mixed, "precision"))
  expect_identical(dim(gpu_conv2d(x[, , , 0], filters, 2)), c(3L, 3L, 2L, 0L))
  expect_identical(dim(gpu_pool2d(x[, , , 0])), c(2L, 2L, 2L, 0L))
})

test_on_devices("a missing pixel reaches only the windows that cover it", {
  x <- normal_array(2, 6, 6, 2)
  x[1, 1, 4, 2] <- NA
  filters <- normal_array(3, 2, 3, 3)
  expect_close(gpu_conv2d(x, filters), conv_by_loops(x, filters, before = c(1, 1)))
  for (size in c(2, 6)) {
    expect_close(gpu_pool2d(x, size), pool_by_loops(x, c(size, size), size, max))
    expect_close(gpu_pool2d(x, size, type = "mean"), pool_by_loops(x, c(size, size), size, mean))
  }
})

test_on_devices("blocks of cases and of columns give what one block does", {
  for (round in rounds(20, device)) {
    case <- random_convolution()
    local_patch_limit(sample(c(1, 60, 400), 1))
    expect_close(gpu_conv2d(case$x, case$filters, case$stride, case$padding), case$expected)
  }
  x <- normal_array(2, 9, 8, 5)
  pointwise <- normal_array(3, 2, 1, 1)
  for (limit in c(1, 1500)) {
    local_patch_limit(limit)
    expect_close(gpu_pool2d(x, 6, 1), pool_by_loops(x, c(6, 6), 1, max))
    expect_close(gpu_conv2d(x, pointwise), conv_by_loops(x, pointwise))
  }
})

test_on_devices("a convolution's gradients agree with finite differences", {
  for (round in rounds(14, device)) {
    case <- random_convolution(most = 5)
    f <- function(p) weighted_total(sin(gpu_conv2d(p$x, p$filters, case$stride, case$padding)))
    expect_gradient(f, case[c("x", "filters")], tolerance = 1e-6)
  }
  x <- normal_array(1, 4, 7, 1)
  large <- normal_array(2, 1, 6, 5)
  expect_gradients(x, gpu_conv2d(x, large))
  expect_gradient(function(x) sum(gpu_conv2d(x, large, 2)), x)
})

test_on_devices("a convolution's gradient in `x` is its adjoint, in either precision", {
  for (round in rounds(30, device)) {
    case <- random_convolution(most = 12)
    weights <- normal_array(dim(case$expected))
    convolve <- function(x) gpu_conv2d(x, case$filters, case$stride, case$padding)
    slope <- gpu_grad(function(x) sum(weights * convolve(x)))
    double <- as.vector(slope(0 * case$x))
    expect_equal(sum(double * case$x), sum(weights * case$expected), tolerance = 1e-10)
    expect_close(as.vector(slope(gpu_array(case$x, "single"))), double, 1e-5)
  }
})

test_on_devices("many channels, odd or even, give the same results and gradients", {
  for (channels in c(16, 33, 70, 300)) {
    x <- array(sample(channels * 84) / (channels * 42) - 1, c(channels, 7, 6, 2))
    filters <- normal_array(9, channels, 3, 3)
    expected <- conv_by_loops(x, filters, before = c(1, 1))
    pooled <- pool_by_loops(x, c(2, 2), 2, max)
    weights <- normal_array(dim(expected))
    flipped <- aperm(filters[, , 3:1, 3:1], c(2, 1, 3, 4))
    slope <- conv_by_loops(weights, flipped, before = c(1, 1)) + 2 * x * (x %in% pooled)
    gradient <- gpu_grad(function(x) sum(weights * gpu_conv2d(x, filters)) + sum(gpu_pool2d(x)^2))
    for (precision in c("double", "single")) {
      tolerance <- if (precision == "double") 1e-12 else 1e-5
      expect_close(gpu_conv2d(gpu_array(x, precision), filters), expected, tolerance)
      expect_close(gpu_pool2d(gpu_array(x, precision)), pooled, tolerance)
      expect_close(gradient(gpu_array(x, precision)), slope, tolerance)
    }
  }
})

test_on_devices("pooling equals direct loops", {
  for (round in rounds(30, device)) {
    case <- random_pooling()
    for (type in c("max", "mean")) {
      expected <- pool_by_loops(case$x, case$size, case$stride, get(type))
      pool <- function(x) gpu_pool2d(x, case$size, case$stride, type)
      expect_close(pool(case$x), expected)
      if (round <= 5) expect_close(gpu_compile(pool)(gpu_array(case$x, "single")), expected, 1e-5)
    }
  }
  x <- normal_array(3, 13, 11, 2)
  expect_close(gpu_pool2d(x, 2, 2e9), pool_by_loops(x, c(2, 2), 2e9, max))
  expect_close(gpu_pool2d(x, 5), pool_by_loops(x, c(5, 5), 5, max))
  expect_close(gpu_pool2d(x, c(6, 7), 2), pool_by_loops(x, c(6, 7), 2, max))
  expect_close(gpu_pool2d(x, c(13, 11), type = "mean"), pool_by_loops(x, c(13, 11), 1, mean))
})

test_on_devices("pooling's gradients agree with finite differences", {
  for (round in rounds(6, device)) {
    case <- random_pooling(most = 6)
    expect_gradients(
      case$x, gpu_pool2d(x, case$size, case$stride)^2, gpu_pool2d(x, case$size, case$stride, "mean")
    )
  }
  x <- array(sample(112) / 20, c(2, 7, 8, 1))
  expect_gradients(x, gpu_pool2d(x, 6, 1), gpu_pool2d(x, c(7, 4), type = "mean"))
  expect_gradient(function(x) sum(gpu_pool2d(x)), x)
})

test_on_devices("the first of tied maxima takes the whole gradient", {
  for (size in c(2, 6)) {
    x <- array(1, c(2, 12, 13, 1))
    x[2, 1, , ] <- 0
    expected <- array(0, dim(x))
    starts <- seq(1, 12, by = size)
    expected[1, starts, starts, ] <- expected[2, c(2, starts[-1]), starts, ] <- 1
    slope <- gpu_grad(function(x) sum(gpu_pool2d(x, size)))
    expect_close(slope(x), expected)
    expect_close(slope(gpu_array(x, "single")), expected)
  }
})

test_on_devices("gradients of convolution and pooling have gradients", {
  x <- array(sample(40) / 20, c(2, 4, 5, 1))
  filters <- normal_array(2, 2, 3, 2) / 3
  for (stride in 1:2) {
    slope <- gpu_grad(function(x) sum(gpu_conv2d(gpu_pool2d(x, 2, 1), filters, stride)^3))
    expect_gradient(function(x) weighted_total(slope(x)), x, tolerance = 1e-6)
  }
})

test_on_devices("a gradient that is not needed is not computed", {
  x <- gpu_array(normal_array(2, 6, 6, 3))
  filters <- gpu_array(normal_array(4, 2, 3, 3))
  by_filters <- gpu_grad(function(filters, x) sum(gpu_conv2d(x, filters)^2))
  by_both <- gpu_grad(function(p) sum(gpu_conv2d(p$x, p$filters)^2))
  expect_close(by_filters(filters, x), by_both(list(x = x, filters = filters))$filters)
  # The gradient in `x` is a product and a pass.
  expect_identical(command_count(by_both) - command_count(by_filters), 2L)
})

test_on_devices("a recorded loop trains a small network as plain steps do", {
  x <- gpu_array(normal_array(1, 8, 6, 16), "single")
  y <- gpu_array(rnorm(16), "single")
  slope <- gpu_grad(function(p) {
    hidden <- pmax(gpu_pool2d(gpu_conv2d(x, p$first)) + as.vector(p$bias), 0)
    output <- gpu_pool2d(gpu_conv2d(hidden, p$second), c(4, 3), type = "mean")
    mean((as.vector(output) - y)^2)
  })
  shapes <- list(first = c(4, 1, 3, 3), bias = 4, second = c(1, 4, 3, 3))
  start <- lapply(shapes, function(dim) gpu_array(normal_array(dim) / 3, "single"))
  step <- function(p) Map(function(w, g) w - 0.02 * g, p, slope(p))
  plain <- start
  for (i in 1:30) plain <- step(plain)
  recorded <- gpu_iterate(step, start, 30)$state
  expect_close(flat_numbers(recorded), flat_numbers(plain), 1e-4)
  expect_lt(attr(slope(recorded), "value"), attr(slope(start), "value"))
})

test_on_devices("convolution and pooling refuse what they cannot do", {
  x <- normal_array(2, 5, 4, 3)
  filters <- normal_array(3, 2, 5, 5)
  expect_refused(gpu_conv2d(x[, , , 1], filters), "`x` must be a numeric array of four")
  expect_refused(gpu_conv2d(x[, 0, , ], filters), "`x` must be")
  expect_refused(gpu_conv2d(x * 1i, filters), "`x` must be a numeric array")
  expect_refused(gpu_conv2d(x, diag(3)), "[output channel, input")
  expect_refused(gpu_conv2d(x, filters[, , , 0]), "no columns")
  expect_refused(gpu_conv2d(x, normal_array(2, 3, 1, 1)), "3 input channel(s), but `x` has 2")
  expect_refused(gpu_conv2d(x, filters, padding = "valid"), "5 x 5 does not fit in images of 5 x 4")
  for (bad in list(0, 1.5, NA, 1:3, "2", Inf)) {
    expect_refused(gpu_conv2d(x, filters, stride = bad), "`stride`")
    expect_refused(gpu_pool2d(x, size = bad), "`size`")
    expect_refused(gpu_pool2d(x, stride = bad), "`stride`")
  }
  for (bad in list("full", -1, 1e9, NULL, TRUE)) {
    expect_refused(gpu_conv2d(x, filters, padding = bad), "`padding` must be \"same\", \"valid\"")
  }
  many <- normal_array(500, 2, 1, 1)
  expect_error(gpu_conv2d(x, many, padding = 1e4), "does not fit", class = "cudastat_error_memory")
  expect_refused(gpu_pool2d(x, 5), "does not fit")
  expect_refused(gpu_pool2d(x, type = "min"), "`type`")
})
