test_on_devices("small fields have the least energy of all labellings", {
  degenerate <- list(c(1, 1, 3), c(2, 2, 1), c(1, 1, 2), c(1, 1, 1))
  for (size in c(list(c(2, 3, 3), c(1, 5, 4), c(4, 1, 5), c(3, 3, 2)), degenerate)) {
    for (prior in c("linear", "potts")) {
      cost <- random_array(size)
      weights <- replicate(2, random_array(size[1:2], runif), simplify = FALSE)
      energy <- function(labels) field_energy(labels, cost, 1.5, prior, weights)
      least <- least_energy(size[1:2], seq_len(size[3]), energy)
      fit <- gpu_mrf(cost, 1.5, prior, tol = 1e-8, weights = weights)
      expect_type(fit$labels, "integer")
      expect_equal(fit$energy, energy(fit$labels))
      expect_equal(fit$energy, least)
      expect_lte(fit$bound, least + 1e-10)
    }
  }
})

test_on_devices("a chain has the energy that dynamic programming finds", {
  cost <- random_array(c(1, 80, 12), rexp)
  jumps <- abs(outer(1:12, 1:12, "-"))
  for (prior in c("linear", "potts")) {
    for (lambda in c(0.01, 0.5, 1e4)) {
      penalty <- lambda * if (prior == "potts") sign(jumps) else jumps
      best <- cost[1, 1, ]
      for (j in 2:80) best <- cost[1, j, ] + apply(best + penalty, 2, min)
      fit <- gpu_mrf(cost, lambda, prior)
      excess <- fit$energy - sum(apply(cost, 2, min))
      expect_lte(fit$gap, 1e-3)
      expect_lte(fit$energy - min(best), (fit$gap + 1e-5) * excess)
    }
  }
})

test_on_devices("two labels are a cut, with either prior", {
  cost <- random_array(c(25, 20, 2))
  least <- gpu_maxflow(cost[, , 2] - cost[, , 1], wulff_box(0.6))$energy + sum(cost[, , 1])
  for (prior in c("linear", "potts")) {
    expect_equal(gpu_mrf(cost, 0.6, prior, tol = 1e-7)$energy, least, tolerance = 1e-6)
    tied <- array(rep(c(0, 1, 1, 0), each = 50), c(10, 10, 2))
    expect_equal(expect_silent(gpu_mrf(tied, 50, prior, maxit = 1e4))$energy, 50)
  }
})

test_on_devices("where the relaxation is not tight, the gap says so and no one pixel can improve", {
  # Each pixel forbids one of three labels.
  cost <- ifelse(outer(matrix(sample(3, 400, TRUE), 20), 1:3, "=="), Inf, 0)
  fit <- expect_silent(gpu_mrf(cost, 1, "potts"))
  expect_gt(fit$gap, 1e-3)
  expect_equal(fit$gap, (fit$energy - fit$bound) / (fit$energy - sum(apply(cost, 1:2, min))))
  changed <- outer(seq_along(fit$labels), 1:3, Vectorize(function(i, label) {
    field_energy(replace(fit$labels, i, label), cost, 1, "potts")
  }))
  expect_equal(min(changed), fit$energy)
})

test_on_devices("offsets, units and forbidden labels leave the answer alone", {
  cost <- random_array(c(15, 12, 6), rexp)
  banned <- random_array(dim(cost), runif) < 0.3 & slice.index(cost, 3) != 2
  for (prior in c("linear", "potts")) {
    energy <- function(fit, cost) field_energy(fit$labels, cost, 0.3, prior)
    fit <- gpu_mrf(cost, 0.3, prior, tol = 1e-4)
    moved <- gpu_mrf(1e-50 * (cost + 1e7 * rnorm(180)), 0.3e-50, prior, tol = 1e-4)
    expect_equal(energy(moved, cost), fit$energy, tolerance = 2e-4)
    single <- gpu_mrf(gpu_array(cost, "single"), 0.3, prior, tol = 1e-4)
    expect_equal(single$energy, fit$energy, tolerance = 2e-4)
    fits <- lapply(c(50, 1e12, Inf), function(big) gpu_mrf(replace(cost, banned, big), 0.3, prior))
    energies <- vapply(fits, energy, 0, replace(cost, banned, Inf))
    expect_equal(energies, rep(fits[[1]]$energy, 3), tolerance = 2e-3)
    expect_identical(gpu_mrf(cost, 0, prior)$labels, apply(cost, 1:2, which.min))
  }
})

test_on_devices("a field refuses bad input, prints and plots", {
  cost <- random_array(c(4, 3, 2))
  expect_error(gpu_mrf(cost[, , 1], 1), "`cost` must be a numeric array of")
  expect_error(gpu_mrf(replace(cost, 14, NA), 1), "`cost` has NA in row 2, column 1, label 2")
  expect_error(gpu_mrf(replace(cost, 1, -Inf), 1), "`cost` has -Inf in row 1")
  expect_error(gpu_mrf(replace(cost, c(5, 17), Inf), 1), "forbids every label in row 1, column 2")
  expect_error(gpu_mrf(cost, 1, weights = cost^2), "`weights` is 4 x 3 x 2, and must be 4 x 3")
  expect_warning(
    gpu_mrf(random_array(c(20, 20, 5)), 1, maxit = 2),
    class = "cudastat_warning_convergence"
  )
  fit <- gpu_mrf(cost, 0.1, "potts")
  expect_output(print(fit), "4 x 3 pixels, with the Potts prior and lambda 0.1\n2 of 2 labels used")
  withr::local_pdf(NULL)
  expect_invisible(plot(fit, main = "a"))
  expect_silent(plot(fit, cost[, , 1], border = "blue"))
  expect_error(plot(fit, border = "blue"), "`image`, which is not given")
})

test_on_devices("Tsukuba's field is within 0.1% of PyMaxflow's exact energy", {
  left <- vision_image("stereo", "tsukuba-left.png")
  right <- vision_image("stereo", "tsukuba-right.png")
  cost <- vapply(0:15, function(d) {
    pmin(rowSums(abs(left - right[, pmax(1:384 - d, 1), ]), dims = 2), 60)
  }, left[, , 1])
  fit <- gpu_mrf(cost, 20)
  expect_identical(fit$energy, field_energy(fit$labels, cost, 20, "linear"))
  expect_lte(fit$energy, 1174508 * 1.001)
  expect_lte(fit$bound, 1174508)
})
