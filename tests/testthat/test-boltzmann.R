# Rows of four bars of three pixels, each on or off: 16 equally likely patterns.
bars <- function(rows = 256) t(replicate(rows, rep(rbinom(4, 1, 0.5), each = 3)))

all_states <- function(units) unname(as.matrix(expand.grid(rep(list(0:1), units))))

# The log probability of every visible state, and the log partition function, by brute force.
enumerate_machine <- function(layers) {
  sizes <- c(nrow(layers[[1]]$weights), vapply(layers, function(x) ncol(x$weights), 0))
  states <- all_states(sum(sizes))
  units <- function(i) states[, rep(seq_along(sizes), sizes) == i, drop = FALSE]
  harmony <- units(1) %*% layers[[1]]$visible_bias
  for (i in seq_along(layers)) {
    harmony <- harmony + units(i + 1) %*% layers[[i]]$hidden_bias +
      rowSums((units(i) %*% layers[[i]]$weights) * units(i + 1))
  }
  total <- log(sum(exp(harmony)))
  list(log_partition = total, log_p = log(rowSums(matrix(exp(harmony), 2^sizes[1]))) - total)
}

# A fit with its weights replaced by larger, random ones.
scrambled <- function(layer) replace(layer, "weights", list(layer$weights + rnorm(layer$weights)))

test_on_devices("an RBM's partition function and likelihood are those of enumeration", {
  for (hidden in c(1, 3, 8)) {
    x <- bars(20)[, 3:7]
    fit <- gpu_rbm(x, hidden, epochs = 1)
    expect_equal(logLik(fit), logLik(fit, x))
    fit <- scrambled(fit)
    truth <- enumerate_machine(list(fit))
    expect_equal(gpu_log_partition(fit, "exact"), list(value = truth$log_partition, se = 0))
    expect_equal(c(logLik(fit, all_states(5))), sum(truth$log_p))
  }
  annealed <- gpu_log_partition(fit, steps = 200)
  expect_lt(abs(annealed$value - truth$log_partition), 4 * annealed$se)
  expect_lt(annealed$se, 0.05)
  steep <- replace(fit, "weights", list(1000 * fit$weights))
  expect_warning(gpu_log_partition(steep, steps = 1, chains = 20), "few chains")
  drawn <- tabulate(simulate(fit, 2000, steps = 30) %*% 2^(0:4) + 1, 32) / 2000
  expect_lt(max(abs(drawn - exp(truth$log_p))), 0.04)
})

test_on_devices("a wide machine is annealed too", {
  for (visible in c("binary", "gaussian")) {
    small <- gpu_rbm(bars(20)[, 3:7], 5, visible, epochs = 1)
    small$weights[] <- rnorm(25, sd = 0.4)
    # Thirteen machines side by side, with no weights between them.
    repeated <- c("visible_bias", "hidden_bias", "rates", "center", "scale")
    wide <- replace(small, repeated, lapply(small[repeated], rep, 13))
    wide$weights <- diag(13) %x% small$weights
    annealed <- gpu_log_partition(wide, steps = 200)
    expect_lt(abs(annealed$value - 13 * gpu_log_partition(small, "exact")$value), 4 * annealed$se)
    expect_lt(annealed$se, 0.1)
  }
})

test_on_devices("annealing a wide machine finds a mode that is far from the data", {
  skip_if_sanitized()
  fit <- gpu_rbm(matrix(rbinom(4000, 1, 0.1), 40), 4, epochs = 1)
  # Four units that only pay together, and only with nearly every pixel on.
  fit$weights[] <- 1.5
  fit$visible_bias[] <- -3
  fit$hidden_bias[] <- -72
  exact <- gpu_log_partition(fit, "exact")$value
  fit$weights <- cbind(fit$weights, matrix(0, 100, 62))
  fit$hidden_bias <- c(fit$hidden_bias, numeric(62))
  annealed <- gpu_log_partition(fit, steps = 1000)
  expect_lt(abs(annealed$value - 62 * log(2) - exact), min(1, 3 * annealed$se))
})

test_on_devices("the exact sum is the same in many pieces", {
  fit <- gpu_rbm(matrix(rbinom(2 * 8200, 1, 0.5), 2), 11, epochs = 1)
  hidden <- all_states(11)
  terms <- hidden %*% fit$hidden_bias +
    colSums(log1p(exp(tcrossprod(fit$weights, hidden) + fit$visible_bias)))
  top <- max(terms)
  expect_equal(gpu_log_partition(fit, "exact")$value, top + log(sum(exp(terms - top))))
})

test_on_devices("an RBM learns, by either kind of chain", {
  x <- bars()
  for (persistent in c(FALSE, TRUE)) {
    fit <- gpu_rbm(x, 8, epochs = 60, batch_size = 16, steps = 2, persistent = persistent)
    expect_gt(logLik(fit) / 256, -4.5) # independent pixels give -8.3, and the truth -2.8
  }
  hidden <- plogis(cbind(1, x) %*% coef(fit))
  expect_close(predict(fit, x), unname(hidden), 1e-5)
  rebuilt <- plogis(t(tcrossprod(fit$weights, hidden) + fit$visible_bias))
  expect_close(predict(fit, x, "reconstruction"), rebuilt, 1e-5)
  expect_equal(mean((rebuilt - x)^2), rev(fit$history$error)[1], tolerance = 1e-3)
  decayed <- gpu_rbm(x, 8, epochs = 40, weight_decay = 0.1)
  expect_lt(sum(decayed$weights^2), sum(fit$weights^2) / 4)
})

test_on_devices("Gaussian units give a density on the data's own scale", {
  x <- 1000 + 5 * (rnorm(300) + 4 * rbinom(300, 1, 0.5))
  fit <- gpu_rbm(x, 3, "gaussian", epochs = 5, precision = "double")
  grid <- seq(930, 1090, by = 8)
  density <- exp(vapply(grid, function(point) c(logLik(fit, point)), 0))
  expect_equal(sum(density) * 8, 1, tolerance = 1e-6)
  expect_equal(mean(simulate(fit, 2000, steps = 10)), sum(density * grid) * 8, tolerance = 1e-3)
  expect_close(predict(fit, x), unname(plogis(cbind(1, x) %*% coef(fit))), 1e-10)
  exact <- gpu_log_partition(fit, "exact")$value
  expect_lt(abs(gpu_log_partition(fit, steps = 100)$value - exact), 0.05)
})

test_on_devices("the form of the data and the room for them change nothing", {
  x <- bars(3000)
  colnames(x) <- letters[1:12]
  train <- function(x) withr::with_seed(1, gpu_rbm(x, 3, epochs = 1, batch_size = 500))$weights
  expect_identical(train(as.data.frame(x == 1)), train(gpu_array(x, "single")))
  fit <- gpu_rbm(rbind(x, NA), 3, epochs = 1, batch_size = 500, na.action = na.omit)
  expected <- list(weights = train(x), hidden = predict(fit, x))
  gc()
  withr::local_options(cudastat.memory_limit = gpu_memory()$used + 1e6)
  expect_identical(train(x), expected$weights)
  expect_close(predict(fit, rbind(as.data.frame(x)[12:1], NA)), rbind(expected$hidden, NA), 1e-6)
  expect_identical(dim(predict(fit, x[0, ])), c(0L, 3L))
})

test_on_devices("a DBN stacks machines, draws from them, and starts a network", {
  x <- bars()
  fit <- gpu_dbn(x, c(10, 8), epochs = 40, batch_size = 32, steps = 2)
  layers <- coef(fit)
  first <- plogis(cbind(1, x) %*% layers[[1]])
  expect_close(predict(fit, x, layer = 1), first, 1e-5)
  expect_close(predict(fit, x), plogis(cbind(1, first) %*% layers[[2]]), 1e-5)
  expect_lt(mean((predict(fit, x, "reconstruction") - x)^2), 0.05)
  drawn <- simulate(fit, 200, seed = 2, steps = 20)
  expect_identical(drawn, simulate(fit, 200, seed = 2, steps = 20))
  expect_gt(mean(drawn[, 1] == drawn[, 3]), 0.85)
  y <- factor(x[, 1] + x[, 4])
  tuned <- gpu_mlp(x, y, start = layers, activation = "logistic", epochs = 60)
  expect_identical(tuned$settings$hidden, c(10L, 8L))
  expect_gt(mean(predict(tuned, x) == y), 0.95)
})

test_on_devices("a DBM's likelihood is that of enumeration, and rises with training", {
  x <- bars(128)[, 1:6]
  fit <- gpu_dbm(x, c(3, 2, 2), epochs = 1)
  fit$layers <- lapply(fit$layers, scrambled)
  truth <- enumerate_machine(fit$layers)
  expect_equal(gpu_log_partition(fit, "exact")$value, truth$log_partition)
  expect_equal(c(logLik(fit, all_states(6))), sum(truth$log_p))
  drawn <- tabulate(simulate(fit, 2000, steps = 30) %*% 2^(0:5) + 1, 64) / 2000
  expect_lt(max(abs(drawn - exp(truth$log_p))), 0.04)

  # Mean-field inference ends where each layer agrees with its neighbours.
  fit$settings$mean_field <- 40
  means <- lapply(1:3, function(layer) predict(fit, x, layer = layer))
  below <- cbind(1, means[[1]]) %*% coef(fit)[[2]]
  expect_close(means[[2]], plogis(below + tcrossprod(means[[3]], fit$layers[[3]]$weights)), 1e-4)

  for (persistent in c(FALSE, TRUE)) {
    likelihoods <- vapply(c(1, 25, 50), function(epochs) {
      fit <- gpu_dbm(x, c(4, 2), epochs,
        batch_size = 32, learning_rate = 0.07, steps = 2, mean_field = 2, persistent = persistent
      )
      c(logLik(fit, x)) / 128
    }, 0)
    expect_true(all(diff(likelihoods) > 0))
    expect_gt(likelihoods[3], -3) # independent pixels give -4.2
  }
})

test_on_devices("a wider DBM's likelihood is a close lower bound", {
  x <- all_states(2)
  fit <- gpu_dbm(x, c(2, 13), epochs = 1)
  bound <- logLik(fit, x)
  expect_true(attr(bound, "bound"))
  gap <- sum(enumerate_machine(fit$layers)$log_p) - c(bound)
  expect_true(gap > 0 && gap < 0.05)
})

test_on_devices("machines print, plot, and refuse bad input", {
  x <- bars(20)
  fits <- list(gpu_rbm(x, 2, epochs = 1), gpu_dbn(x, 3:2, epochs = 1), gpu_dbm(x, 3:2, epochs = 1))
  withr::local_pdf(NULL)
  for (fit in fits) {
    expect_output(print(summary(fit)), "12 binary visible units.*20 rows.*weight_rms")
    expect_identical(plot(fit, c("filters", "history"), shape = c(4, 3)), fit)
    expect_refused(plot(fit, shape = c(5, 5)), "`shape`")
    expect_refused(predict(fit), "`newdata`")
    expect_refused(simulate(fit, 0), "`nsim`")
  }
  expect_identical(plot(fits[[1]], "samples", count = 2), fits[[1]])
  expect_refused(gpu_rbm(2 * x, 2), "between 0 and 1")
  expect_refused(gpu_rbm(x, 2, momentum = 1), "`momentum`")
  expect_refused(gpu_dbm(x, 3), "2 to 100 layers")
  expect_refused(gpu_log_partition(fits[[2]]), "gpu_rbm")
  expect_refused(
    gpu_log_partition(gpu_rbm(cbind(x, x, x), 26, epochs = 1), "exact"),
    "up to 25 units"
  )
  expect_refused(predict(replace(fits[[1]], "hidden_bias", 1), x), "damaged")
  expect_error(gpu_rbm(x, 9, "gaussian", learning_rate = 1e3), class = "cudastat_error_numeric")
  expect_survives_failed_allocations(gpu_rbm(x, 2, epochs = 1))
})
