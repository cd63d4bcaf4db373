test_on_devices("filters equal SciPy's on a photograph", {
  x <- camera_image()
  for (boundary in filter_boundaries[1:5]) {
    name <- paste0("gauss3_", if (is.character(boundary)) boundary else "constant")
    expect_filter_reference(gpu_blur(x, 3, boundary), name)
  }
  for (method in c("auto", "fft")) {
    expect_filter_reference(gpu_convolve(x, matrix(1:15, 3, 5), "nearest", method), "convolve")
  }
})

# The filters have few distinct counts of weights, since each count is a kernel to compile.
test_on_devices("every method follows the definition, for any shapes and boundary", {
  for (boundary in filter_boundaries) {
    for (sides in list(c(9, 12), c(1, 7), c(37, 5), c(4, 4))) {
      x <- random_image(sides)
      for (filter in list(random_image(2, 3), random_image(6, 1), random_image(1, 6))) {
        expected <- convolve_in_r(x, filter, boundary)
        expect_close(gpu_convolve(x, filter, boundary, "fft"), expected)
        if (sides[1] > 4) expect_close(gpu_convolve(x, filter, boundary, "direct"), expected)
      }
    }
    x <- random_image(9, 12)
    product <- outer(rnorm(6), rnorm(6))
    expected <- convolve_in_r(x, product, boundary)
    expect_close(gpu_convolve(x, product, boundary, "separable"), expected)
  }
})

test_on_devices("a filter may have many weights, and be larger than the image", {
  x <- random_image(3, 2, 2)
  filter <- random_image(14, 17)
  for (boundary in filter_boundaries) {
    expected <- convolve_in_r(x, filter, boundary)
    expect_close(gpu_convolve(x, filter, boundary), expected)
    expect_close(gpu_convolve(x, filter, boundary, "fft"), expected)
  }
  expect_close(gpu_convolve(matrix(2), filter, "mirror"), matrix(2 * sum(filter)))
  x <- random_image(300, 70)
  expect_close(gpu_convolve(x, filter, method = "direct"), convolve_in_r(x, filter, "reflect"))
  expect_close(gpu_blur(x, 1e4), array(mean(x), dim(x)), 1e-3)
})

test_on_devices("a bright pixel gives the filter, and a blur is a sampled Gaussian", {
  x <- matrix(0L, 31, 31)
  x[16, 16] <- 1L
  filter <- matrix(1:6, 2)
  expect_close(gpu_convolve(x, filter)[15:16, 15:17], filter)
  expect_close(gpu_convolve(x, 0 * filter), 0 * x)
  bell <- function(sigma, radius) proportions(dnorm(-15:15, 0, sigma) * (abs(-15:15) <= radius))
  expect_close(gpu_blur(x, c(1.4, 3)), outer(bell(1.4, 6), bell(3, 12)))
  expect_close(gpu_blur(x, 0), x)
})

test_on_devices("what is not finite reaches only its neighbours, by any method", {
  x <- random_image(20, 20)
  x[cbind(c(3, 10, 11, 18), c(4, 10, 11, 1))] <- c(NA, Inf, Inf, -Inf)
  filter <- outer(c(1, 0, -2), c(1, 2, -1))
  for (boundary in list("reflect", NA)) {
    for (method in c("direct", "separable", "fft")) {
      expect_close(gpu_convolve(x, filter, boundary, method), convolve_in_r(x, filter, boundary))
    }
  }
})

test_on_devices("a large filter goes by transform, unless one value would spoil the rest", {
  x <- matrix(runif(200^2), 200)
  filter <- matrix(runif(51^2), 51)
  expect_true(suits_transform(gpu_array(x), list(filter), check_edge("wrap")))
  clean <- gpu_convolve(x, filter)
  x[1, 1] <- -3e38
  expect_close(gpu_convolve(x, filter)[30:200, ], as.matrix(clean[30:200, ]))
})

test_on_devices("results keep precision, names and shape, and leave the input alone", {
  x <- matrix(1:120, 10, dimnames = list(letters[1:10], NULL))
  single <- gpu_array(x, "single")
  filter <- random_image(2, 3)
  for (method in c("direct", "fft")) {
    result <- gpu_convolve(single, filter, 1, method)
    expect_identical(precision_of(result), "single")
    expect_identical(dimnames(result), dimnames(x))
    expect_close(result, convolve_in_r(x, filter, 1), 1e-5)
  }
  expect_close(single, x)
  expect_identical(precision_of(gpu_blur(x, 0, precision = "single")), "single")
  expect_close(gpu_convolve(x > 50, gpu_array(filter)), convolve_in_r(x > 50, filter, "reflect"))
  expect_close(gpu_convolve(as.data.frame(x), filter), convolve_in_r(x, filter, "reflect"))
  series <- rnorm(20)
  expect_close(gpu_convolve(series, 1:3, NA), as.vector(stats::filter(series, 1:3)))
  bell <- proportions(dnorm(-2:2, sd = 0.5))
  expect_close(gpu_blur(series, 0.5, NA), as.vector(stats::filter(series, bell)))
})

test_on_devices("filters can be compiled, iterated and differentiated", {
  x <- random_image(8, 7)
  filter <- random_image(2, 3)
  for (method in c("direct", "fft")) {
    compiled <- gpu_compile(function(x, filter) gpu_convolve(x, filter, 1, method))
    expect_close(compiled(x, filter), convolve_in_r(x, filter, 1))
    single <- compiled(gpu_array(x, "single"), 2 * filter)
    expect_identical(precision_of(single), "single")
    expect_close(single, convolve_in_r(x, 2 * filter, 1), 1e-5)

    by_image <- function(x) sum(gpu_convolve(x, filter, method = method)^2)
    by_filter <- function(filter) sum(gpu_convolve(x, filter, method = method)^2)
    for (case in list(list(by_image, x), list(by_filter, filter))) {
      direction <- random_image(dim(case[[2]]))
      slope <- sum(gpu_grad(case[[1]])(case[[2]]) * direction)
      expect_equal(slope, slope_along(case[[1]], case[[2]], direction), tolerance = 1e-7)
    }
  }
  blur <- gpu_compile(function(x, sigma) gpu_blur(x, sigma))
  for (sigma in c(0.3, 0.5)) expect_close(blur(x, sigma), gpu_blur(x, sigma))
  twice <- gpu_iterate(function(x) gpu_blur(x, 0.5), gpu_array(x), 2)$state
  expect_close(twice, gpu_blur(gpu_blur(x, 0.5), 0.5))
})

test_on_devices("bad filters and settings are refused by name", {
  expect_error(gpu_convolve(volcano, cbind(1, NA)), "`filter` has NA in row 1, column 2")
  expect_error(gpu_convolve(volcano, array(1, c(3, 3, 3))), "`filter` must be")
  expect_error(gpu_convolve(volcano, diag(3), method = "separable"), "not separable")
  expect_error(gpu_convolve(volcano, 1, "edge"), "`boundary` must be")
  expect_error(gpu_convolve(matrix(0, 0, 2), 1), "`x` has no pixels")
  for (sigma in list(-1, NA, Inf, 1e9, 1:3, "1")) expect_error(gpu_blur(volcano, sigma), "`sigma`")
  x <- gpu_array(volcano)
  expect_survives_failed_allocations(gpu_blur(x, 3))
})
