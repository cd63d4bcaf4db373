# A pair whose texture is a sum of waves, so that it can be moved by any fraction of a pixel.
wavy_pair <- function(truth) {
  waves <- matrix(runif(3 * 60, -1, 1), 3)
  texture <- function(x) {
    phases <- cbind(c(x), c(row(truth)), 9) %*% waves
    matrix(0.5 + rowSums(sin(phases)) / 50, nrow(truth))
  }
  list(left = texture(col(truth) - truth), right = texture(col(truth)))
}

test_on_devices("a slanted plane is found to a fraction of a pixel", {
  grid <- matrix(0, 50, 70)
  truth <- 2.3 + 0.04 * row(grid) + 0.02 * col(grid)
  pair <- wavy_pair(truth)
  fit <- gpu_stereo(pair$left, pair$right, 9)
  inner <- col(grid) > 10 & col(grid) < 68
  expect_lt(mean(abs(fit$disparity - truth)[inner]), 0.08)
  expect_gt(mean(fit$matched[inner]), 0.98)
  expect_lt(max(abs(fit$disparity - truth)[col(grid) < 68]), 1.5)
})

test_on_devices("a near square is found under any exposure, and what it hides is not matched", {
  truth <- matrix(2, 50, 70)
  truth[15:35, 30:50] <- 8
  back <- random_array(c(50, 72, 3), runif) / 2
  front <- 0.5 + random_array(c(21, 21, 3), runif) / 2
  left <- back[, 1:70, ]
  right <- back[, 3:72, ]
  left[15:35, 30:50, ] <- right[15:35, 22:42, ] <- front
  bad <- function(right, image = left) mean(abs(gpu_stereo(image, right, 12)$disparity - truth) > 1)
  fit <- gpu_stereo(left, right, 12)
  expect_lt(mean(fit$matched[16:34, 24:29]), 0.3)
  expect_lt(bad(right), 0.03)
  expect_lt(bad(round(255 * right^0.5)), 0.03)
  expect_lt(bad(right * c(col(truth) / 100 + 0.3)), 0.03)
  expect_lt(bad(replace(right, 1000, 1e9)), 0.03)
  expect_lt(bad(rowMeans(right, dims = 2)), 0.03)
  with_alpha <- gpu_array(array(c(left, runif(3500)), c(50, 70, 4)))
  scaled <- gpu_stereo(with_alpha, 1e4 * right + 7, 12)
  expect_lt(mean(abs(scaled$disparity - fit$disparity)), 0.01)
})

test_on_devices("flat and tiny pairs give disparities within range", {
  for (size in list(c(1, 1), c(1, 6), c(5, 1), c(4, 3))) {
    for (image in list(random_array(size), array(1L, size))) {
      fit <- gpu_stereo(image, image, size[2])
      expect_close(fit$disparity, array(0, size), 0)
    }
  }
})

test_on_devices("stereo refuses bad input, prints and plots", {
  expect_error(gpu_stereo(volcano, t(volcano), 4), "`left` is 87 x 61, and `right` is 61 x 87")
  expect_error(gpu_stereo(volcano, volcano, 62), "`disparities` must be .* from 1 to 61")
  expect_error(gpu_stereo(volcano, replace(volcano, 1, NA), 4), "`right` has NA in row 1")
  fit <- gpu_stereo(volcano, volcano, 4)
  expect_output(print(fit), "87 x 61 pixels, from 0 to 0 of a possible 3\n100% matched")
  withr::local_pdf(NULL)
  expect_invisible(plot(fit, col = gray(0:9 / 9)))
})

middlebury_bad_percent <- function(name, disparities, scale, expose = identity) {
  part <- function(which) vision_image("stereo", paste0(name, "-", which, ".png"))
  fit <- gpu_stereo(part("left"), expose(part("right")), disparities)
  100 * mean(abs(fit$disparity - part("truth") / scale)[part("nonocc") == 255] > 1)
}

test_on_devices("Tsukuba has fewer bad pixels than by OpenCV, even with another exposure", {
  expect_lte(middlebury_bad_percent("tsukuba", 16, 16), 3.70)
  expect_lte(middlebury_bad_percent("tsukuba", 16, 16, function(x) round(9 * x^0.6)), 3.70)
})

test_on_devices("Teddy has fewer bad pixels than by OpenCV", {
  skip_if_sanitized()
  expect_lte(middlebury_bad_percent("teddy", 60, 4), 10.32)
})
