with_gaps <- function(x, share) replace(x, runif(length(x)) < share, NA)

select_fit <- function(..., epochs = 5) {
  withr::with_seed(1, gpu_mlp(..., missing = "select", weight_decay = 0.001, epochs = epochs))
}

# What the dense layers take, by coef().
selected <- function(layers, x) {
  z <- t(3 * tanh((t(x) * layers$select["a", ] + layers$select["b", ]) / 3))
  replace(z, is.na(z), 0)
}

test_on_devices("a selective unit gives 0 for a gap, and otherwise its own transfer", {
  data <- random_problem(40, 3, 2, classify = FALSE)
  x <- with_gaps(100 + 5 * data$x, 0.3)
  fit <- select_fit(x, data$y, hidden = 4, activation = "tanh", precision = "double")
  layers <- coef(fit)
  expected <- reference_outputs(layers[1:2], selected(layers, x), "tanh")
  expect_close(unname(fitted(fit)), expected, 1e-10)
  expect_close(unname(predict(fit, gpu_array(x))), expected, 1e-10)
  expect_equal(nobs(fit), 40)
  expect_identical(is.na(predict(fit, rbind(NA, c(1, Inf, 1)))[, 1]), c(FALSE, TRUE))
  expect_damage_noticed(fit, x[1:2, ], "network")
})

test_on_devices("the gradient of selective units agrees with finite differences", {
  data <- random_problem(15, 2, 3)
  x <- with_gaps(data$x, 0.3)
  fit <- select_fit(x, data$y, hidden = 3, activation = "tanh", precision = "double")
  local_internal("hiding_chances", function(data) 0)
  expect_network_gradient(fit, x, data$y)
})

test_on_devices("training hides only inputs that have gaps, half as often as they are missing", {
  x <- cbind(rep(c(-1, 1, NA, NA), 1500), rep(c(-1, -1, 1, 1), 1500))
  transfer <- function(x) 3 * tanh(x / 3)
  for (input in 1:2) {
    y <- replace(transfer(x[, input]), is.na(x[, input]), 0)
    fit <- select_fit(x, y, 0, epochs = 1, batch_size = 6000, standardize = FALSE)
    # The network that gives this response, so any loss comes from hiding.
    fit$network$parameters[, 1] <- c(1:2 == input, -fit$network$y_center, 0, 0, 0, 0) /
      fit$network$y_scale
    loss <- gpu_mlp(x, y, start = fit, weight_decay = 0)$history$loss
    errors <- c(transfer(1), transfer(4 / 3) - transfer(1)) / fit$network$y_scale
    expected <- if (input == 1) sum(c(1 / 4, 3 / 4) * errors^2) / 4 else 0
    expect_lt(abs(loss - expected), 0.1 * expected + 1e-9)
  }
})

test_on_devices("a network can learn that a gap means something", {
  x <- cbind(u = with_gaps(rnorm(400), 0.5), v = rnorm(400))
  fit <- select_fit(x, is.na(x[, "u"]), hidden = 8, epochs = 40, learning_rate = 0.05)
  expect_gt(summary(fit)$training$accuracy, 0.95)
})

test_on_devices("gaps go through a formula, validation and resuming", {
  d <- transform(airquality, Month = with_gaps(factor(Month), 0.2), Day = NA_real_)
  expect_refused(select_fit(Ozone ~ ., d), "`Ozone` has NA")
  fit <- select_fit(Ozone ~ ., d, hidden = 4, na.action = na.exclude, validation = d[1:30, ])
  expect_identical(unname(is.na(fitted(fit))), is.na(d$Ozone))
  known <- !is.na(d$Ozone)
  expect_close(predict(fit, d)[known], fitted(fit)[known], 1e-5)
  sparse <- data.frame(Solar.R = NA, Wind = 5, Temp = NA, Month = NA, Day = 1)
  expect_true(is.finite(predict(fit, sparse)))
  more <- gpu_mlp(Ozone ~ ., d, start = fit, na.action = na.omit)
  expect_identical(more$settings$missing, "select")
  expect_refused(gpu_mlp(Ozone ~ ., d, start = fit, missing = "na.action"), "that of `start`")
  expect_refused(select_fit(Ozone ~ ., d, start = coef(fit)[1]), "cannot be weights")
})

test_on_devices("`hidden = \"auto\"` takes the smallest size that is about as good as any", {
  x <- matrix(runif(600, -2, 2), ncol = 2)
  y <- x[, 1] * x[, 2] + rnorm(300, sd = 0.2)
  fit <- gpu_mlp(x, y, hidden = "auto", epochs = 15, batch_size = 64, weight_decay = 1e-5)
  trials <- fit$size_trials
  hidden <- fit$settings$hidden
  chosen <- trials$layers == length(hidden) & trials$units == hidden[1]
  expect_identical(which(chosen), which(trials$loss <= 1.01 * min(trials$loss))[1])
  expect_setequal(trials$layers, 1:2)
  expect_gt(hidden[1], 8)
  expect_lt(summary(fit)$training$rmse, 0.4)
  expect_identical(gpu_mlp(x, y, "auto", start = fit, epochs = 1)$settings$hidden, hidden)
  expect_refused(gpu_mlp(x[1:5, ], y[1:5], "auto"), "at least 10 rows")
  expect_refused(gpu_mlp(x, y, "auto", dropout = c(0.1, 0.2)), "dropout")
})

test_on_devices("trials side by side give the losses that they give one after another", {
  # The folds have 4 or 5 batches.
  data <- random_problem(161, 4, 3)
  search <- function() withr::with_seed(1, gpu_mlp(data$x, data$y, "auto", epochs = 20))
  sizes <- numeric()
  together <- cudastat:::fused_predictions_together
  local_internal("fused_predictions_together", function(jobs, data) {
    sizes <<- c(sizes, length(jobs))
    together(jobs, data)
  })
  fit <- search()
  expect_equal(max(sizes), 15)
  local_internal("leaves_device_idle", function(job) FALSE)
  parts <- c("size_trials", "decay_trials", "fitted.values")
  expect_identical(search()[parts], fit[parts])
})
