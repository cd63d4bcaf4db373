coverage <- function(fits, truth) {
  fits <- as.data.frame(fits)
  colMeans(abs(fits[names(truth)] - truth) <= qnorm(0.975) * fits[paste0("se_", names(truth))])
}

test_on_devices("95% intervals cover the truth, under Poisson or constant noise", {
  truth <- scattered_spots(20000)
  expected <- draw_spots(truth)
  counts <- with_poisson_noise(expected)
  all_fits <- list(
    gpu_fit_gauss2d(counts), gpu_fit_gauss2d(counts, estimator = "poisson"),
    gpu_fit_gauss2d(expected + rnorm(length(expected), sd = 10))
  )
  for (fits in all_fits) {
    expect_converged(fits)
    expect_gte(min(coverage(fits, truth)), 0.935)
    expect_lte(max(coverage(fits, truth)), 0.96)
  }
})

test_on_devices("Poisson fits converge in small windows and without background", {
  for (truth in list(scattered_spots(5000, 5), scattered_spots(5000, 5, 40, 0.9, 0))) {
    fits <- gpu_fit_gauss2d(with_poisson_noise(draw_spots(truth, 5)), estimator = "poisson")
    expect_gte(mean(fits$status == "converged"), 0.999)
    expect_gte(min(fits$background), 0)
  }
})

test_on_devices("its own starts reach the optimum that the truth leads to", {
  n <- 300
  truth <- data.frame(
    amplitude = sample(c(-1, 1), n, TRUE) * runif(n, 60, 150), x = runif(n, 2, 14),
    y = runif(n, 2, 14), sigma = runif(n, 0.8, 3), background = 200
  )
  spots <- with_poisson_noise(draw_spots(truth, 15))
  own <- gpu_fit_gauss2d(spots)
  expect_gte(mean(own$deviance <= 1.0001 * gpu_fit_gauss2d(spots, start = truth)$deviance), 0.99)
})

test_on_devices("beads lie where DAOSTORM found them", {
  skip_if_not_installed("tiff")
  image <- tiff::readTIFF(outside_data("spots", "sdt_beads.tif"), as.is = TRUE)
  beads <- read.csv(outside_data("spots", "sdt_beads_locs_2d.csv"))[c("x", "y")] + 1
  corner <- pmax(round(as.matrix(beads)) - 4, 0)
  spots <- sapply(seq_len(64), simplify = "array", function(i) {
    image[corner[i, "y"] + 1:7, corner[i, "x"] + 1:7]
  })
  fits <- gpu_fit_gauss2d(spots)
  expect_lte(median(sqrt(rowSums((cbind(fits$x, fits$y) + corner - beads)^2))), 0.05)
})

test_on_devices("a Poisson fit's sandwich allows for gain and read noise", {
  skip_if_sanitized()
  means <- 40 + 3000 * outer(dnorm(1:9, 5.2, 1.3), dnorm(1:9, 4.9, 1.3))
  spots <- array(3 * rpois(81 * 2000, means) + rnorm(81 * 2000, sd = 12), c(9, 9, 2000))
  covered <- function(...) {
    fits <- gpu_fit_gauss2d(spots, estimator = "poisson", ...)
    mean(abs(fits$x - mean(fits$x)) < 1.96 * fits$se_x)
  }
  expect_equal(covered(se = "sandwich"), 0.95, tolerance = 0.025)
  expect_lt(covered(), 0.8)
})
