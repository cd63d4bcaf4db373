test_on_devices("pyramids equal OpenCV's on a photograph", {
  x <- camera_image()
  gaussian <- gpu_pyramid(x, 4)
  laplacian <- gpu_pyramid(x, 4, "laplacian")
  for (k in 1:3) {
    expect_filter_reference(gaussian[[k + 1]], paste0("gaussian_level", k))
    expect_filter_reference(laplacian[[k]], paste0("laplacian_level", k - 1))
  }
})

test_on_devices("a pyramid of any size halves by the definition, and collapses to its image", {
  binomial <- outer(dbinom(0:4, 4, 0.5), dbinom(0:4, 4, 0.5))
  for (sides in list(c(13, 22), c(1, 9), c(2, 2), c(7, 5, 3))) {
    x <- random_image(sides)
    levels <- ceiling(log2(max(sides))) + 1
    gaussian <- gpu_pyramid(x, levels)
    smooth <- convolve_in_r(x, binomial, "mirror")
    expect_close(gaussian[[2]], image_part(smooth, seq(1, sides[1], 2), seq(1, sides[2], 2)))
    expect_identical(dim(gaussian[[levels]])[1:2], c(1L, 1L))
    expect_close(gpu_collapse(gaussian[1:2]), x)
    laplacian <- gpu_pyramid(x, levels, "laplacian")
    expect_close(gpu_collapse(laplacian), x)
    expect_close(gpu_collapse(lapply(laplacian, function(level) 2 * as.array(level))), 2 * x)
    expect_lt(max(abs(gpu_pyramid(0 * x + 1, 2, "laplacian")[[1]])), 1e-14)
  }
  single <- gpu_collapse(gpu_pyramid(volcano, type = "laplacian", precision = "single"))
  expect_identical(precision_of(single), "single")
  expect_close(single, volcano, 1e-6)
})

test_on_devices("pyramids can be compiled and differentiated", {
  x <- random_image(9, 6)
  bands <- gpu_compile(function(x) gpu_pyramid(x, 2, "laplacian"))
  expect_s3_class(bands(x), "gpu_pyramid")
  expect_close(bands(2 * x)[[1]], 2 * gpu_pyramid(x, 2, "laplacian")[[1]])
  expect_close(gpu_compile(gpu_collapse)(bands(x)), x)
  sharpened <- function(x) {
    pyramid <- gpu_pyramid(x, 2, "laplacian")
    pyramid[[1]] <- 3 * pyramid[[1]]
    sum(gpu_collapse(pyramid)^2)
  }
  direction <- random_image(9, 6)
  slope <- sum(gpu_grad(sharpened)(x) * direction)
  expect_equal(slope, slope_along(sharpened, x, direction), tolerance = 1e-7)
})

test_that("a pyramid prints its sizes, and plots its levels side by side", {
  withr::local_pdf(NULL)
  expect_output(print(gpu_pyramid(volcano)), "Gaussian pyramid of 4 levels: 87 x 61, 44 x 31")
  for (x in list(volcano, array(volcano / 255, c(87, 61, 4)))) {
    for (type in c("gaussian", "laplacian")) {
      expect_invisible(plot(gpu_pyramid(x, 3, type), main = type))
      expect_gt(par("usr")[2], 61 + 31 + 16)
    }
    expect_identical(show_image(x), x)
  }
})

test_that("levels that cannot be are refused", {
  expect_error(gpu_pyramid(volcano, 9), "`levels` must be a whole number from 1 to 8")
  expect_error(gpu_collapse(volcano), "`pyramid` must be a list")
  expect_error(gpu_collapse(list(volcano, volcano)), "`pyramid[[2]]` must be 44 x 31", fixed = TRUE)
})
