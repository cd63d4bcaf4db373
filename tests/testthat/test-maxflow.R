test_on_devices("a box gives the least cut of all, on images and volumes", {
  for (size in list(c(3, 3), c(2, 2, 2), c(1, 7), c(6, 1), c(2, 1, 3), c(2, 3, 1), c(1, 1))) {
    cost <- random_array(size)
    rise <- lapply(size, function(k) random_array(size, runif))
    fall <- lapply(size, function(k) random_array(size, runif) * rbinom(prod(size), 1, 0.7))
    weights <- random_array(size, rexp)
    weighted <- function(limits) lapply(limits, `*`, weights)
    energy <- function(u) box_energy(u, cost, weighted(rise), weighted(fall))
    fit <- gpu_maxflow(cost, wulff_box(rise, fall), weights)
    least <- least_energy(size, 0:1, energy)
    expect_equal(fit$energy, least, tolerance = 1e-6)
    expect_equal(fit$energy, energy(fit$labels))
    expect_equal(fit$relaxed_energy, energy(fit$relaxed))
    expect_lte(fit$bound, least + 1e-12)
    expect_identical(fit$labels, fit$relaxed > 0.5)
  }
})

test_on_devices("rise is paid going down or right from 0 to 1, and fall from 1 to 0", {
  cost <- matrix(c(9, -9), 2, 3)
  shape <- wulff_box(c(1, 2), c(3, 4))
  paid <- function(cost) gpu_maxflow(cost, shape)$energy - sum(pmin(cost, 0))
  expect_equal(c(paid(cost), paid(t(cost)), paid(-cost), paid(-t(cost))), 3 * 1:4)
})

test_on_devices("ties, symmetry and free boundaries end at once with a least cut", {
  halves <- matrix(rep(c(-1, 1), each = 50), 10)
  for (cost in list(halves, 0 * halves, halves + 2, halves - 2)) {
    fit <- expect_silent(gpu_maxflow(cost, wulff_box(50), maxit = 1e4))
    expect_equal(fit$energy, min(0, sum(cost)))
  }
  cost <- random_array(c(9, 7))
  for (shape in list(wulff_box(0), wulff_disc(0), wulff_ellipse(c(0, 0)))) {
    fit <- gpu_maxflow(cost, shape)
    expect_identical(fit$labels, cost < 0)
    expect_identical(fit$gap, 0)
  }
})

test_on_devices("a disc keeps a round spot only if it pays for its boundary", {
  for (rank in 2:3) {
    size <- rep(c(64, 28)[rank - 1], rank)
    radius <- size[1] / 3
    squares <- lapply(1:rank, function(k) (slice.index(array(0, size), k) - size[1] / 2)^2)
    spot <- Reduce(`+`, squares) < radius^2
    cost <- ifelse(spot, -1, 10)
    # A ball's volume is its surface times radius / rank.
    even <- radius / rank
    kept <- gpu_maxflow(cost, wulff_disc(0.6 * even))
    expect_lt(sum(kept$labels != spot), 0.1 * sum(spot))
    u <- kept$relaxed
    expect_equal(kept$relaxed_energy, sum(cost * u) + total_variation(u, 0.6 * even))
    expect_lte(kept$gap, 1e-4)
    expect_false(any(gpu_maxflow(cost, wulff_disc(1.2 * even))$labels))
  }
})

test_on_devices("an ellipse that varies by pixel has the energy and the minimum of its formula", {
  turn <- function(angle, plane) {
    m <- diag(3)
    m[plane, plane] <- c(cos(angle), sin(angle), -sin(angle), cos(angle))
    m
  }
  for (size in list(c(4, 3), c(3, 2, 2))) {
    rank <- length(size)
    cost <- 2 * random_array(size)
    radii <- lapply(size, function(k) random_array(size, runif))
    angles <- lapply(seq_len(2 * rank - 3), function(k) random_array(size))
    planes <- list(1:2, c(1, 3), 2:3)[seq_along(angles)]
    frames <- lapply(seq_along(cost), function(i) {
      turns <- Map(function(a, plane) turn(a[i], plane), angles, planes)
      vapply(radii, `[`, 0, i) * t(Reduce(`%*%`, turns)[1:rank, 1:rank])
    })
    energy <- function(u, smooth = 0) {
      g <- vapply(forward_differences(array(u, size)), c, c(cost))
      lengths <- vapply(seq_along(u), function(i) sqrt(sum((frames[[i]] %*% g[i, ])^2) + smooth), 0)
      sum(cost * c(u)) + sum(lengths)
    }
    fit <- gpu_maxflow(cost, wulff_ellipse(radii, angles), tol = 1e-7)
    expect_equal(fit$relaxed_energy, energy(fit$relaxed))
    expect_equal(fit$energy, energy(fit$labels + 0))
    found <- optim(c(cost < 0), energy, smooth = 1e-5, method = "L-BFGS-B", lower = 0, upper = 1)
    expect_lte(fit$bound, energy(found$par) + 1e-10)
    expect_lte(fit$relaxed_energy, energy(found$par) + 1e-5)
    expect_lte(energy(found$par), fit$relaxed_energy + length(cost) * sqrt(1e-5))
  }
  cost <- random_array(c(20, 15))
  round <- gpu_maxflow(cost, wulff_ellipse(c(0.4, 0.4), 1), tol = 1e-6)
  expect_equal(round$bound, gpu_maxflow(cost, wulff_disc(0.4), tol = 1e-6)$bound, tolerance = 1e-5)
})

test_on_devices("units, storage and precision do not change the cut", {
  cost <- round(10 * random_array(c(30, 20)))
  dimnames(cost) <- list(NULL, letters[1:20])
  fit <- gpu_maxflow(cost, wulff_box(pi))
  expect_identical(dimnames(fit$labels), dimnames(cost))
  for (precision in c("single", "double")) {
    for (unit in c(1e-100, 1e100)) {
      scaled <- gpu_maxflow(cost * unit, wulff_box(pi * unit), precision = precision)
      expect_equal(scaled$energy / unit, fit$energy)
      expect_lte(scaled$gap, 1e-6)
    }
    expect_equal(gpu_maxflow(gpu_array(cost, precision), wulff_box(pi))$energy, fit$energy)
  }
  storage.mode(cost) <- "integer"
  expect_equal(gpu_maxflow(cost, wulff_box(gpu_array(matrix(pi, 30, 20))))$energy, fit$energy)
  volume <- random_array(c(6, 5, 4))
  weights <- random_array(c(6, 5), runif)
  expect_equal(
    gpu_maxflow(volume, wulff_box(1), weights)$energy,
    gpu_maxflow(volume, wulff_box(array(weights, dim(volume))))$energy
  )
})

test_on_devices("huge costs fix labels, and the boundary finds the weakest place between", {
  cost <- matrix(0, 12, 30)
  cost[, 1] <- -1e12
  cost[, 30] <- 1e12
  weights <- ifelse(col(cost) == 22, 0.2, 1)
  for (shape in list(wulff_box(1), wulff_disc(1), wulff_box(c(1e12, 1), 1))) {
    for (precision in c("single", "double")) {
      fit <- expect_silent(gpu_maxflow(cost, shape, weights, maxit = 5000, precision = precision))
      expect_identical(fit$labels, col(cost) <= 22)
    }
  }
})

test_on_devices("a run that is cut short warns, and its gap is true", {
  cost <- random_array(c(40, 40))
  least <- gpu_maxflow(cost, wulff_box(0.5))$energy
  for (maxit in c(1, 33)) {
    expect_warning(
      fit <- gpu_maxflow(cost, wulff_box(0.5), maxit = maxit),
      class = "cudastat_warning_convergence"
    )
    expect_identical(fit[c("iter", "converged")], list(iter = maxit, converged = FALSE))
    expect_lt(fit$bound, least)
    expect_equal(fit$gap, (fit$energy - fit$bound) / (fit$energy - sum(pmin(cost, 0))))
  }
})

test_on_devices("the solver keeps its recordings, and none of their memory", {
  cost <- random_array(c(100, 90))
  before <- settled_memory()
  first <- gpu_maxflow(cost, wulff_disc(0.5))
  expect_lt(settled_memory() - before, 4096)
  cache <- environment(cudastat:::kept_step("flow_step"))$cache
  latest <- function() cache$loop$recordings[[1]]$program
  program <- latest()
  expect_false(identical(gpu_maxflow(-cost, wulff_disc(0.7))$labels, first$labels))
  expect_identical(latest(), program)
  expect_identical(gpu_maxflow(cost, wulff_disc(0.5)), first)
})

test_on_devices("bad costs and shapes are refused by name", {
  cost <- matrix(1, 4, 5)
  refused <- function(code, words) expect_error(code, words, class = "cudastat_error_argument")
  refused(gpu_maxflow(replace(cost, 6, NA), wulff_disc(1)), "`cost` has NA in row 2, column 2")
  refused(gpu_maxflow(1:4, wulff_disc(1)), "`cost` must be")
  refused(gpu_maxflow(cost, 1), "`shape` must be made by")
  refused(gpu_maxflow(cost, wulff_box(1:3)), "`rise` is given for 3 dimensions, and there are 2")
  refused(gpu_maxflow(cost, wulff_disc(t(cost))), "`radius` is 5 x 4, and must be 4 x 5")
  refused(gpu_maxflow(cost, wulff_disc(1), -cost), "`weights` must not be negative")
  refused(gpu_maxflow(cost, wulff_disc(1e300), cost * 1e300), "too large")
  refused(wulff_ellipse(1), "each of 2 or 3 axes")
  refused(wulff_ellipse(1:2, 1:3), "`angle` must be one angle")
  for (bad in list(-1, NA, Inf, "a", NULL, 1:4, sum, list(), list(1, "a"), factor(1:2))) {
    refused(wulff_disc(bad), "`radius`")
    refused(wulff_box(1, bad), "`fall`")
    refused(wulff_ellipse(bad), "`radii`")
  }
})

test_on_devices("a cut prints, and draws its boundary between the pixels", {
  cost <- matrix(1, 4, 5)
  cost[2, 3] <- -9
  fit <- gpu_maxflow(cost, wulff_box(1))
  expect_output(print(fit), "4 x 5 pixels.*\n1 pixel inside, with energy -5\nDuality gap")
  expect_output(print(wulff_box(1:2, cost + 9)), "box\n  rise: 1, 2\n  fall: 0 to 10")
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  expect_invisible(plot(fit, cost, main = "a"))
  calls <- lapply(grDevices::recordPlot()[[1]], `[[`, 2)
  drawn <- Filter(function(call) identical(call[[1]]$name, "C_segments"), calls)
  ends <- do.call(rbind, lapply(drawn, function(call) unname(do.call(cbind, as.list(call)[2:5]))))
  expect_equal(ends - 0.5, cbind(c(2, 2, 2, 3), c(1, 2, 1, 1), c(3, 3, 2, 3), c(1, 2, 2, 2)))
  expect_silent(plot(gpu_maxflow(abs(cost), wulff_box(1))))
  volume <- gpu_maxflow(array(cost, c(4, 5, 6)), wulff_disc(1))
  expect_silent(plot(volume))
  expect_silent(plot(volume, array(0.5, c(4, 5, 3)), slice = 6))
  expect_error(plot(fit, t(cost)), "`image` is 5 x 4")
  expect_error(plot(fit, slice = 1), "`slice` is for volumes")
})

test_on_devices("the coins have PyMaxflow's energies", {
  coins <- vision_image("segmentation", "coins.png")
  cost <- abs(coins - 160) - abs(coins - 60)
  outside <- sum(abs(coins - 60))
  expect_identical(gpu_maxflow(cost, wulff_box(40))$energy + outside, 2807935)
  expect_identical(gpu_maxflow(cost, wulff_box(c(25, 10), c(100, 70)))$energy + outside, 2870765)
  disc <- gpu_maxflow(cost, wulff_disc(40))
  expect_equal(disc$relaxed_energy + outside, 2789035.7, tolerance = 1e-5)
  expect_lte(disc$bound + outside, 2789035.8)
})
