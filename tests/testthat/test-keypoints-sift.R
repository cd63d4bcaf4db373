test_on_devices("a Gaussian spot is found at its place and scale, bright or dark", {
  for (sigma in c(2, 3.3, 6)) {
    spot <- outer(dnorm(1:65, 30.3, sigma), dnorm(1:81, 44.6, sigma))
    for (sign in c(1, -1)) {
      best <- gpu_keypoints(sign * spot / max(spot))$points[1, ]
      expect_lt(max(abs(c(best$x - 44.6, best$y - 30.3))), 0.1)
      # A difference of Gaussians is named by the smaller, and peaks when their mean is the spot's.
      expect_equal(best$scale * 2^(1 / 6), sigma, tolerance = 0.04)
      expect_equal(best$score, (2^(1 / 3) - 1) / (2^(1 / 3) + 1), tolerance = 0.08)
    }
  }
})

test_on_devices("the orientation is that of the slope on which a spot lies", {
  spot <- outer(exp(-(1:65 - 33)^2 / 32), exp(-(1:81 - 41)^2 / 32))
  for (angle in c(0.3, 2, 4.4)) {
    best <- gpu_keypoints(spot + (cos(angle) * col(spot) + sin(angle) * row(spot)) / 20)$points[1, ]
    expect_lt(abs(best$orientation - angle), 0.1)
  }
})

test_on_devices("a quarter turn moves the keypoints and keeps their descriptors", {
  x <- random_hills()
  a <- gpu_keypoints(x)
  b <- gpu_keypoints(t(x)[, 65:1])
  turned <- with(a$points, data.frame(
    x = 66 - y, y = x, scale = scale, orientation = (orientation + pi / 2) %% (2 * pi)
  ))
  partner <- same_keypoints(turned, b$points)
  expect_gt(length(partner), 30)
  expect_gt(mean(!is.na(partner)), 0.95)
  expect_lt(max(abs(a$descriptors - b$descriptors[partner, ]), na.rm = TRUE), 0.01)
  expect_close(rowSums(a$descriptors^2), rep(1, length(partner)), 1e-5)
  expect_gte(min(a$descriptors), 0)
})

test_on_devices("an edge has no keypoints", {
  expect_equal(nrow(gpu_keypoints(outer(1:65, 1:81, function(i, j) j > 40))$points), 0)
})

test_on_devices("SIFT matches photographs as well as OpenCV does", {
  reference <- feature_reference()
  first <- gpu_keypoints(feature_image("graf-1"))
  for (k in 2:3) {
    rows <- reference[reference$case == paste0("graf 1-", k), ]
    peer <- function(quantity) as.numeric(rows$value[rows$quantity == quantity])
    other <- gpu_keypoints(feature_image(paste0("graf-", k)))
    result <- judge_keypoints(first, other, sprintf("graf-H1to%d.txt", k))
    expect_gt(result$correct, 0.8 * peer("correct_matches"))
    expect_lt(result$corner_error, peer("corner_error_px") + 0.5)
  }
})
