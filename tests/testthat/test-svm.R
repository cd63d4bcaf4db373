test_on_devices("classifiers meet the optimality conditions, whole or by working sets", {
  shapes <- list(c(2, 2), c(9, 3), c(33, 2), c(129, 2), c(257, 5), c(600, 3))
  for (shape in shapes) {
    d <- svm_classes(shape[1], shape[2])
    k <- radial_matrix(d$x, 0.4)
    for (size in c(4096, 32)) {
      for (precision in c("double", "single")) {
        fit <- with_working_sets(size, gpu_svm(
          d$x, d$y,
          gamma = 0.4, cost = 3, scale = FALSE, precision = precision
        ))
        found <- svm_certificate(fit, k, d$y, 3)
        expect_lt(found$infeasible, 1e-10)
        expect_lt(found$breach, 1e-3)
        expect_equal(fit$objective, found$objective, tolerance = 1e-5)
        expect_identical(fit$nSV, tabulate(d$y[fit$index]))
        expect_close(fit$SV, d$x[fit$index, ])
      }
    }
  }
})

test_on_devices("problems around the largest that is solved whole reach the tolerance", {
  skip_if_sanitized()
  for (n in c(4096, 4097)) {
    d <- svm_classes(n)
    fit <- gpu_svm(d$x, d$y, scale = FALSE)
    alpha <- replace(numeric(n), fit$index, abs(fit$coefs))
    margin <- ifelse(d$y == "a", 1, -1) * c(predict(fit, type = "decision")) - 1
    expect_lt(max(margin[alpha > 0], -margin[alpha < 1]), 1e-3)
    expect_lt(abs(sum(fit$coefs)), 1e-10)
  }
})

test_on_devices("a tight tolerance or a high cost is met, which single precision would miss", {
  d <- svm_classes(200)
  for (case in list(c(1, 1e-10), c(1e5, 1e-3))) {
    fit <- gpu_svm(d$x, d$y, gamma = 0.5, cost = case[1], tolerance = case[2], scale = FALSE)
    expect_lt(svm_certificate(fit, radial_matrix(d$x, 0.5), d$y, case[1])$breach, case[2])
  }
})

test_on_devices("every type and named kernel agrees with e1071", {
  skip_if_not_installed("e1071")
  d <- svm_classes(150, 3)
  x <- d$x * rep(c(1, 30, 0.01), each = 150) + 5
  near <- 0.99 * x
  numbers <- 100 + 20 * sin(d$x[, 1]) + rnorm(150)
  cases <- list(
    list(y = d$y), list(y = d$y, kernel = "linear", class.weights = c(c = 3, a = 0.5)),
    list(y = d$y, kernel = "polynomial", degree = 2, coef0 = 1, cost = 2),
    list(y = d$y, kernel = "sigmoid", gamma = 0.02, coef0 = -0.5),
    list(y = d$y, class.weights = "inverse", cost = 90),
    list(y = d$y, type = "nu-classification", nu = 0.6), list(y = numbers, cost = 4, epsilon = 0.2),
    list(y = numbers, type = "nu-regression", nu = 0.3, cost = 2), list(nu = 0.2)
  )
  for (case in cases) {
    arguments <- c(list(x = x, tolerance = 1e-7), case)
    peer <- do.call(e1071::svm, arguments)
    for (size in c(4096, 32)) {
      fit <- with_working_sets(size, do.call(gpu_svm, arguments))
      expect_equal(fit$index, peer$index)
      expect_close(fit$coefs, peer$coefs, 1e-3)
      expect_close(fit$rho, peer$rho, 1e-4)
      expect_equal(unname(predict(fit, near)), unname(predict(peer, near)), tolerance = 1e-5)
    }
  }
  fit <- gpu_svm(len ~ supp + dose, ToothGrowth, tolerance = 1e-7)
  peer <- e1071::svm(len ~ supp + dose, ToothGrowth, tolerance = 1e-7)
  expect_equal(fitted(fit), fitted(peer), tolerance = 1e-5)
})

test_on_devices("any of the package's kernels serves", {
  d <- svm_classes(120, 3)
  kernels <- list(
    kernel_matern(0.5, 1:3), kernel_periodic(7) * kernel_gaussian(3) + kernel_linear(),
    kernel_formula(~ 1 / (1 + d^2))
  )
  for (kernel in kernels) {
    fit <- gpu_svm(d$x, d$y, kernel = kernel, scale = FALSE)
    k <- as.matrix(gpu_kernel_matrix(d$x, kernel = kernel))
    expect_lt(svm_certificate(fit, k, d$y, 1)$breach, 1e-3)
  }
  expect_error(
    gpu_svm(d$x, d$y, kernel = kernel_formula(~ log(d - 1))), "not finite",
    class = "cudastat_error_numeric"
  )
})

test_on_devices("a weight counts as copies of its row", {
  d <- svm_classes(60, 3)
  weights <- rep_len(c(1, 0, 2, 3), 60)
  copies <- rep(1:60, weights)
  cases <- list(
    list(y = d$y), list(y = d$y, type = "nu-classification", nu = 0.45), list(y = d$x[, 1]^2),
    list(y = d$x[, 1]^2, type = "nu-regression"), list()
  )
  for (case in cases) {
    case <- c(case, scale = FALSE, tolerance = 1e-8)
    weighted <- do.call(gpu_svm, c(list(d$x, weights = weights), case))
    case$y <- case$y[copies]
    copied <- do.call(gpu_svm, c(list(d$x[copies, ]), case))
    expect_close(predict(weighted, d$x, "decision"), predict(copied, d$x, "decision"), 1e-5)
  }
})

test_on_devices("probabilities follow the levels, and are calibrated", {
  y <- factor(rep(c("b", "a"), each = 20), c("a", "unused", "b"))
  fit <- gpu_svm(c(1:20, -(1:20)), y, probability = TRUE)
  p <- predict(fit, c(10, -10, NA), type = "prob")
  expect_identical(colnames(p), levels(y))
  expect_gt(min(p[1, "b"], p[2, "a"]), 0.9)
  expect_equal(p[, "unused"], c(0, 0, NA))
  expect_identical(predict(fit, c(10, -10, NA)), y[c(1, 21, NA)])

  train <- svm_classes(600, 4)
  test <- svm_classes(2000, 4)
  angles <- 2 * pi * (1:4) / 4
  truth <- exp(1.5 * test$x[, 1:2] %*% rbind(cos(angles), sin(angles))) * rep(4:7, each = 2000)
  log_loss <- function(p) -mean(log(proportions(p, 1)[cbind(1:2000, test$y)]))
  for (size in c(4096, 128)) {
    fit <- with_working_sets(size, gpu_svm(train$x, train$y, gamma = 0.05, probability = TRUE))
    p <- predict(fit, test$x, type = "prob")
    expect_close(rowSums(p), rep(1, 2000))
    expect_lt(log_loss(p), 1.05 * log_loss(truth))
  }

  x <- runif(500)
  fit <- gpu_svm(x, 100 * x + 3 * rexp(500) * sample(c(-1, 1), 500, TRUE), probability = TRUE)
  expect_equal(fit$sigma, 3, tolerance = 0.15)
})

test_on_devices("cross-validation scores each combination as separate fits would", {
  d <- svm_classes(24, 3)
  for (y in list(d$y, d$x[, 1]^2)) {
    fit_to <- function(i, ...) gpu_svm(d$x[i, ], y[i], ..., scale = FALSE, tolerance = 1e-7)
    loss <- function(row, cost, gamma) {
      predicted <- predict(fit_to(-row, cost = cost, gamma = gamma), d$x[row, , drop = FALSE])
      if (is.factor(y)) predicted != y[row] else (predicted - y[row])^2
    }
    expected <- mapply(
      function(cost, gamma) mean(vapply(1:24, loss, 0, cost, gamma)), c(1, 20), c(0.1, 0.1, 2, 2)
    )
    fit <- fit_to(1:24, cost = c(20, 1), gamma = c(0.1, 2), cross = 24)
    expect_equal(fit$tuning$error, expected, tolerance = 1e-5)
    best <- fit$tuning[which.min(expected), ]
    expect_equal(fit$coefs, fit_to(1:24, cost = best$cost, gamma = best$gamma)$coefs)
    expect_equal(fit[["tot.MSE"]] %||% (1 - fit$tot.accuracy / 100), best$error)
  }

  d <- svm_classes(200, 3)
  search <- function() withr::with_seed(2, gpu_svm(d$x, d$y, cost = c(0.1, 1, 5), tolerance = 1e-6))
  expect_equal(with_working_sets(48, search())$tuning, search()$tuning)
  expect_identical(search(), search())
})

test_on_devices("a kernel matrix far larger than the memory limit gives the same machine", {
  skip_if_sanitized()
  for (classes in c(2, 26)) {
    d <- svm_classes(1200, classes, apart = classes)
    expected <- gpu_svm(d$x, d$y, tolerance = 1e-5)
    withr::with_options(list(cudastat.memory_limit = settled_memory() + 4e6), {
      fit <- gpu_svm(d$x, d$y, tolerance = 1e-5)
    })
    expect_equal(fit$objective, expected$objective, tolerance = 1e-7)
    expect_close(predict(fit, d$x, "decision"), predict(expected, d$x, "decision"), 1e-3)
  }
})

test_on_devices("awkward data still give a machine", {
  x <- cbind(rep(0:1, 20), 7)
  expect_identical(predict(gpu_svm(x, x[, 1] > 0)), factor(x[, 1] > 0))
  expect_equal(gpu_svm(x, rep(c("a", "a", "b", "b"), 10))$objective, -40)
  flat <- gpu_svm(x, rep(3, 40))
  expect_identical(flat$tot.nSV, 0L)
  expect_equal(predict(flat, x[1:2, ]), c(3, 3))
  expect_length(predict(flat, x[0, ]), 0)
  expect_equal(gpu_svm(x, nu = 1)$tot.nSV, 40)

  d <- svm_classes(50)
  lone <- factor(replace(as.character(d$y), 1, "lone"))
  fit <- gpu_svm(d$x, lone, cost = 1:2, probability = TRUE)
  expect_close(rowSums(predict(fit, type = "prob")), rep(1, 50))
  expect_identical(dim(predict(fit, d$x[0, ], type = "prob")), c(0L, 3L))
  expect_equal(gpu_svm(gpu_array(d$x), d$y)$coefs, gpu_svm(d$x, d$y)$coefs)
  expect_identical(gpu_svm(d$x, as.integer(d$y), "C")$levels, c("1", "2"))
  expect_warning(
    gpu_svm(d$x, sample(d$y), "nu-class", kernel = "linear", nu = 0.05),
    class = "cudastat_warning_margin"
  )
})

test_on_devices("arguments that cannot be honoured are refused", {
  d <- svm_classes(30)
  fit_with <- function(...) gpu_svm(d$x, d$y, ...)
  expect_refused(fit_with(nu = 0.2), "`nu` has no meaning for C-classification")
  expect_refused(fit_with(kernel = kernel_linear(), gamma = 1), "`gamma` has no meaning")
  expect_refused(fit_with(type = "eps"), "must be numbers")
  expect_refused(fit_with(type = "one"), "takes no response")
  expect_refused(fit_with(type = "nu-c", nu = 1, class.weights = c(a = 9)), "`nu` can be at most")
  expect_refused(fit_with(class.weights = c(z = 2)), "named after classes")
  expect_refused(fit_with(cost = 1:2, cross = 0), "to choose `cost`")
  expect_refused(fit_with(weights = d$y == "a"), "classes, not 1")
  expect_refused(gpu_svm(d$x, d$x[, 1], "C"), "must be whole")
  expect_refused(gpu_svm(1:1001, factor(1:1001)), "from 2 to 1000 classes")
  expect_refused(predict(fit_with(), type = "prob"), "probability = TRUE")
  expect_refused(plot(fit_with(), "tuning"), "did not search")
})

test_on_devices("every kind of fit prints, plots and notices damage", {
  withr::local_pdf(NULL)
  d <- svm_classes(60, 3)
  fits <- list(
    gpu_svm(d$x, d$y, cost = 1:2, gamma = 1:2, probability = TRUE), gpu_svm(d$x, d$y),
    gpu_svm(d$x, d$x[, 1], gamma = 1:2), gpu_svm(d$x, cross = 3), gpu_svm(~ V1 + V2, d$x)
  )
  for (fit in fits) {
    expect_output(print(summary(fit)), paste(fit$tot.nSV, "support vectors"))
    expect_silent(plot(fit))
  }
  expect_output(print(fits[[1]]), "cross-validated error .*, the least of 4")
  expect_damage_noticed(fits[[1]], d$x)
  expect_damage_noticed(fits[[4]], d$x)
})
