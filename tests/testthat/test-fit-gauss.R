test_on_devices("spots without noise are recovered, bright or dark", {
  dark <- transform(spot_s, amplitude = -30, background = 40)
  truth <- rbind(spot_s, dark, transform(spot_s, x = 1.2, y = 6.8))
  spots <- draw_spots(truth)
  for (estimator in c("ls", "poisson")) {
    fits <- gpu_fit_gauss2d(spots, estimator = estimator)
    expect_converged(fits)
    expect_parameters(fits, truth, 1e-4)
  }
  expect_close(fits$photons, 2 * pi * truth$amplitude * 1.44, 1e-4)
  expect_parameters(gpu_fit_gauss2d(spots, precision = "double"), truth, 1e-11)
})

test_on_devices("any rectangle is fitted, whatever team of threads it takes", {
  for (shape in list(c(3, 3), c(15, 15), c(21, 12), c(3, 128), c(128, 127))) {
    truth <- data.frame(
      amplitude = c(80, 300, -20), x = shape[2] * 0.4 + c(0.6, 0.9, 0.7),
      y = shape[1] * 0.6 + c(0.1, 0.4, 0.2), sigma = 0.6 + min(shape) / 12, background = 25
    )
    fits <- gpu_fit_gauss2d(draw_spots(truth, shape[1], shape[2]))
    expect_converged(fits)
    expect_parameters(fits, truth, 1e-3)
  }
})

test_on_devices("elliptic and rotated spots are recovered, also integrated over the pixel", {
  upright <- data.frame(
    amplitude = 90, x = 5.3, y = 4.4, sigma_x = 0.8, sigma_y = 1.5, background = 6
  )
  turned <- cbind(upright, angle = c(-0.78, -0.3, 0, 0.5, 0.78))
  for (integrate in c(FALSE, TRUE)) {
    draw <- function(truth) draw_spots(truth, 9, samples = if (integrate) 30 else 1)
    fit <- gpu_fit_gauss2d(draw(upright), "elliptic", integrate = integrate)
    expect_parameters(fit, upright, 3e-4)
    fits <- gpu_fit_gauss2d(draw(turned), "rotated", integrate = integrate)
    expect_converged(fits)
    expect_parameters(fits, turned, 3e-4)
  }
  narrow <- transform(spot_s, sigma = 0.5)
  fit <- gpu_fit_gauss2d(draw_spots(narrow, samples = 60), integrate = TRUE)
  expect_parameters(fit, narrow, 3e-4)
})

test_on_devices("the angle is folded into its stated range", {
  truth <- data.frame(
    amplitude = 90, x = 5.3, y = 4.4, sigma_x = 1.7, sigma_y = 1, angle = 1.2, background = 6
  )
  spot <- draw_spots(truth, 9)
  swapped <- transform(truth, sigma_x = 1, sigma_y = 1.7, angle = 1.2 - pi / 2)
  expect_parameters(gpu_fit_gauss2d(spot, "rotated", start = c(angle = 9)), swapped, 1e-4)
  expect_parameters(gpu_fit_gauss2d(spot, "rotated", fixed = c(angle = 1.2)), truth, 1e-4)
  held <- gpu_fit_gauss2d(spot, "rotated", start = c(angle = 1 + pi), fixed = c(sigma_x = 1.7))
  expect_parameters(held, truth, 1e-4)
})

test_on_devices("weighted least squares agrees with nls, also at a bound", {
  spot <- with_poisson_noise(draw_spots(spot_s))[, , 1]
  weights <- matrix(runif(49, 0.5, 2), 7)
  spot[2, 5] <- NA
  weights[6, 1] <- 0
  pixels <- data.frame(z = c(spot), col = c(col(spot)), row = c(row(spot)), w = c(weights))
  formula <- z ~ amplitude * exp(-((col - x)^2 + (row - y)^2) / (2 * sigma^2)) + background
  ours <- function(...) {
    gpu_fit_gauss2d(spot, weights = weights, se = "model", tol = 1e-14, precision = "double", ...)
  }
  reference <- close_nls(formula, pixels, spot_s, weights = w)
  fit <- ours()
  expect_parameters(fit, coef(reference), 1e-6)
  expect_close(unlist(fit[6:10]), sqrt(diag(vcov(reference))), 1e-6)
  expect_close(fit$deviance, deviance(reference), 1e-10)

  upper <- c(Inf, Inf, Inf, 1, Inf)
  start <- transform(spot_s, sigma = 1)
  reference <- nls(formula, pixels, start, weights = w, algorithm = "port", upper = upper)
  for (fit in list(ours(upper = c(sigma = 1)), ours(fixed = c(sigma = 1)))) {
    expect_converged(fit)
    expect_parameters(fit, coef(reference), 1e-5)
  }
  expect_identical(fit$se_sigma, 0)
})

test_on_devices("a Poisson fit maximises the likelihood and reports the Cramer-Rao bound", {
  spot <- with_poisson_noise(draw_spots(transform(spot_s, background = 1.5)))
  expect_true(any(spot == 0))
  fit <- gpu_fit_gauss2d(spot, estimator = "poisson", tol = 1e-14, precision = "double")
  estimate <- as.data.frame(fit)[1:5]
  expected <- c(draw_spots(estimate))
  slopes <- sapply(1:5, function(j) {
    nudge <- 1e-6 * (1:5 == j)
    c(draw_spots(estimate + nudge) - draw_spots(estimate - nudge)) / 2e-6
  })
  errors <- sqrt(diag(solve(crossprod(slopes, slopes / expected))))
  expect_lt(max(abs(crossprod(slopes, c(spot) / expected - 1) * errors)), 1e-5)
  expect_close(unlist(fit[6:10]), errors, 1e-5)
  expect_close(fit$deviance, sum(poisson()$dev.resids(c(spot), expected, 1)), 1e-5)
})

test_on_devices("a negative starting width ends positive", {
  start <- c(amplitude = 40, x = 4, y = 4, sigma = -1, background = 0)
  for (estimator in c("ls", "poisson")) {
    fit <- gpu_fit_gauss2d(draw_spots(spot_s), estimator = estimator, start = start)
    expect_converged(fit)
    expect_parameters(fit, spot_s, 1e-4)
  }
})

test_on_devices("parameters that the data do not determine are told apart", {
  spots <- draw_spots(rbind(spot_s, spot_s, transform(spot_s, amplitude = 0)))
  fits <- gpu_fit_gauss2d(spots, "rotated", start = data.frame(amplitude = c(NA, 0, 50)))
  expect_parameters(fits[1:2, ], c(spot_s[-4], sigma_x = 1.2, sigma_y = 1.2), 1e-4)
  expect_identical(as.character(fits$status), c("converged", "converged", "singular"))
  expect_identical(fits$se_angle[1:2], c(Inf, Inf))
})

test_on_devices("a bad spot gets a status and leaves the others alone", {
  spots <- with_poisson_noise(draw_spots(spot_s[rep(1, 6), ])) + 0
  alone <- gpu_fit_gauss2d(spots[, , 1], estimator = "poisson")
  spots[3, 3, 2] <- Inf
  spots[, , 3] <- NA
  spots[1, 1, 4] <- -1
  spots[, , 5] <- draw_spots(transform(spot_s, x = 8.1))
  spots[, , 6] <- 0
  fits <- gpu_fit_gauss2d(spots, estimator = "poisson")
  expect_identical(
    as.character(fits$status), c("converged", rep("unusable", 3), "outside", "singular")
  )
  expect_identical(unlist(fits[1, ]), unlist(alone))
  expect_true(all(is.na(fits[2:4, 1:12])))
  expect_identical(as.character(gpu_fit_gauss2d(spots[, , 1], maxit = 1)$status), "iteration limit")
})

test_on_devices("results do not depend on chunks, the memory limit or where the data are", {
  spots <- draw_spots(transform(spot_s[rep(1, 7), ], amplitude = 50 * 1:7, background = 4 * 1:7))
  whole <- gpu_fit_gauss2d(spots)
  expect_parameters(whole, data.frame(amplitude = 50 * 1:7, background = 4 * 1:7), 1e-4)
  in_threes <- withr::with_options(list(cudastat.chunk_size = 3), gpu_fit_gauss2d(spots))
  expect_identical(in_threes, whole)
  gc()
  limit <- list(cudastat.memory_limit = gpu_memory()$used + 1200)
  withr::with_options(limit, expect_identical(gpu_fit_gauss2d(spots), whole))

  table <- gpu_fit_gauss2d(gpu_array(spots, "single"), collect = FALSE)
  expect_on_device(table)
  expect_equal(as.matrix(table), data.matrix(whole)[, colnames(table)])
  expect_identical(nrow(gpu_fit_gauss2d(spots[, , 0])), 0L)
})

test_on_devices("65,537 copies of a spot all give the same fit", {
  fits <- gpu_fit_gauss2d(array(draw_spots(spot_s), c(7, 7, 65537)))
  expect_parameters(fits, spot_s, 1e-4)
  expect_length(unique(fits$x), 1)
})

test_on_devices("each spot may have its own starts and weights", {
  truth <- scattered_spots(70)
  spots <- draw_spots(truth)
  weights <- array(1, dim(spots))
  spoilt <- cbind(sample(7, 70, TRUE), sample(7, 70, TRUE), 1:70)
  spots[spoilt] <- 1e6
  weights[spoilt] <- 0
  withr::local_options(cudastat.chunk_size = 33)
  fits <- gpu_fit_gauss2d(spots, weights = weights, start = truth[c("y", "x")], fixed = "x")
  expect_converged(fits)
  expect_parameters(fits, truth, 1e-4)
  expect_parameters(gpu_fit_gauss2d(spots, weights = weights, start = fits, maxit = 0), truth, 1e-4)
})

test_on_devices("a failed allocation is a clean error", {
  spots <- draw_spots(scattered_spots(3))
  expect_survives_failed_allocations(gpu_fit_gauss2d(spots, weights = matrix(1, 7, 7)))
})

test_that("bad arguments are refused by name", {
  spots <- draw_spots(scattered_spots(3))
  fit <- function(...) gpu_fit_gauss2d(spots, ...)
  for (bad in list(NULL, 1:49, "a", list(spots), array(0, c(7, 7, 2, 2)))) {
    expect_refused(gpu_fit_gauss2d(bad), "`spots` must be")
  }
  expect_refused(gpu_fit_gauss2d(matrix(0, 2, 7)), "are 2 x 7")
  expect_refused(gpu_fit_gauss2d(matrix(0, 7, 129)), "are 7 x 129")
  expect_refused(fit(model = "square"), "`model`")
  expect_refused(fit(start = c(width = 1)), "`start` names `width`")
  expect_refused(fit(start = 1:3), "`start` must have names")
  expect_refused(fit(start = matrix(1, 2, 5)), "2 rows for 3 fits")
  expect_refused(fit(start = c(x = Inf)), "`start` must be finite")
  expect_refused(fit(lower = c(x = 3), upper = c(x = 2)), "no room for `x`")
  expect_refused(fit(fixed = "sigma"), "no value in `start`")
  expect_refused(fit(fixed = c(x = 1), lower = c(x = 2)), "outside its bounds")
  expect_refused(fit(weights = matrix(1, 7, 6)), "`weights` must be")
  expect_refused(fit(weights = matrix(-1, 7, 7)), "must not be negative")
  expect_refused(fit(tol = NA), "`tol`")
  expect_refused(fit(maxit = 1e9), "`maxit`")
})

test_on_devices("a bright spot from a random start is found, and not as a dark one", {
  for (side in c(7, 15)) {
    truth <- scattered_spots(500, side)
    spots <- with_poisson_noise(draw_spots(truth, side))
    start <- cbind(
      amplitude = runif(500, 20, 1000), x = runif(500, 1, side), y = runif(500, 1, side),
      sigma = runif(500, 0.5, 3), background = runif(500, 1, 300)
    )
    for (estimator in c("ls", "poisson")) {
      fits <- gpu_fit_gauss2d(spots, estimator = estimator, start = start)
      expect_converged(fits)
      expect_parameters(fits, truth[c("amplitude", "x", "y")], 0.2)
    }
  }
})

test_on_devices("a start picks the dimmer of two spots", {
  pair <- data.frame(amplitude = c(100, 60), x = c(4, 12), y = 8, sigma = 1.2, background = 5)
  image <- rowSums(draw_spots(pair, 15), dims = 2)
  expect_parameters(gpu_fit_gauss2d(image, start = pair[2, ]), c(x = 12), 0.01)
})
