denoising_energy <- function(u, x, lambda) sum((u - x)^2) / 2 + lambda * total_variation(u)

test_on_devices("each side of a step moves by lambda over its width, until they meet", {
  step <- matrix(rep(c(0, 1), c(8, 4)), 5, 12, byrow = TRUE)
  expected <- ifelse(step == 0, 0.4 / 8, 1 - 0.4 / 4)
  expect_close(gpu_denoise(step, 0.4, tol = 1e-12), expected, 1e-5)
  expect_close(gpu_denoise(t(step), 0.4, precision = "single"), t(expected), 2e-3)
  expect_close(gpu_denoise(step[1, , drop = FALSE], 0.4), expected[1, , drop = FALSE], 2e-3)
  for (lambda in c(3, 1e6, 1e300)) {
    for (precision in c("single", "double")) {
      flat <- expect_silent(gpu_denoise(step, lambda, maxit = 5000, precision = precision))
      expect_close(flat, 0 * step + 1 / 3, 5e-3)
    }
  }
})

test_on_devices("no nearby image has less energy, in any units", {
  x <- random_array(c(17, 13)) + 3 * (random_array(c(17, 13), seq_len) > 100)
  u <- as.matrix(gpu_denoise(x, 0.7, tol = 1e-9))
  nearby <- replicate(50, denoising_energy(u + rnorm(length(u), sd = 1e-3), x, 0.7))
  expect_gt(min(nearby), denoising_energy(u, x, 0.7))
  expect_equal(mean(u), mean(x))
  expect_close((gpu_denoise(255 * x + 1e6, 255 * 0.7, tol = 1e-9) - 1e6) / 255, u, 1e-4)
  expect_close(gpu_denoise(1e-200 * x, 0.7e-200, tol = 1e-9) * 1e200, u, 1e-4)
  single <- gpu_denoise(gpu_array(x, "single"), 0.7)
  expect_identical(attr(single, "precision"), "single")
  expect_lte(denoising_energy(as.matrix(single), x, 0.7), denoising_energy(u, x, 0.7) * (1 + 2e-5))
})

test_on_devices("one stray pixel does not spoil the rest", {
  x <- random_array(c(20, 20))
  mild <- as.matrix(gpu_denoise(replace(x, 210, 100), 1, tol = 1e-9))
  wild <- as.matrix(gpu_denoise(replace(x, 210, 1e8), 1))
  expect_lt(max(abs(wild - mild)[-210]), 0.05)
})

test_on_devices("colours are denoised one by one, and alpha stays", {
  x <- random_array(c(9, 8, 4), runif)
  dimnames(x) <- list(NULL, NULL, c("r", "g", "b", "a"))
  u <- as.array(gpu_denoise(x, 0.1, tol = 1e-10))
  expect_identical(dimnames(u), dimnames(x))
  expect_identical(u[, , 4], x[, , 4])
  for (k in 1:3) expect_close(gpu_denoise(x[, , k], 0.1, tol = 1e-10), u[, , k], 1e-4)
  expect_close(gpu_denoise(x[, , 3:4], 0.1, tol = 1e-10), u[, , 3:4], 1e-4)
  expect_close(gpu_denoise(x, 0), x)
  expect_close(gpu_denoise(x, 1e-30), x)
  expect_close(gpu_denoise(matrix(7L, 3, 2), 1), matrix(7, 3, 2))
  expect_close(gpu_denoise(matrix(7), 1), matrix(7))
  expect_close(gpu_denoise(x[1, 1, , drop = FALSE], 1), x[1, 1, , drop = FALSE])
})

test_on_devices("denoising refuses bad input, and warns if it is cut short", {
  expect_error(gpu_denoise(replace(volcano, 2, Inf), 1), "`x` has Inf in row 2, column 1")
  expect_error(gpu_denoise(volcano, -1), "`lambda` must be")
  expect_warning(gpu_denoise(volcano, 9, maxit = 3), class = "cudastat_warning_convergence")
})

test_on_devices("the cameraman's energy is within 1e-4 of its lower bound", {
  x <- vision_image("denoising", "camera-noisy.png") / 255
  energy <- denoising_energy(as.matrix(gpu_denoise(x, 0.08)), x, 0.08)
  expect_gte(energy, 1424.3865)
  expect_lte(energy, 1424.3865 * (1 + 1e-4))
})
