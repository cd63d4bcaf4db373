fit_on <- function(path, ...) with_path(path, withr::with_seed(3, gpu_mlp(...)))

expect_same_fit <- function(fit, expected, tolerance) {
  expect_close(fit$network$parameters[, 1], expected$network$parameters[, 1], tolerance)
  expect_close(as.matrix(fit$history), as.matrix(expected$history), tolerance)
  expect_close(fitted(fit), fitted(expected), tolerance)
  expect_identical(fit$best_epoch, expected$best_epoch)
}

test_on_devices("the recorded step and the fused path give one fit", {
  optimizers <- c("adam", "sgd", "rprop")
  for (case in 1:6) {
    classify <- case %% 2 == 0
    data <- random_problem(sample(20:60, 1), sample(4, 1), sample(2, 1) + classify, classify)
    hidden <- list(0, 1, c(5, 3), 7, c(2, 2, 2), 4)[[case]]
    arguments <- list(
      10 + 3 * data$x, data$y,
      hidden = hidden, activation = c("relu", "tanh", "gelu", "relu", "logistic", "tanh")[case],
      gate = list(FALSE, FALSE, TRUE, FALSE, 2, FALSE)[[case]], epochs = 4, patience = 2,
      batch_size = c(7, 1, 16, 9, 100, 11)[case], optimizer = optimizers[case %% 3 + 1],
      weights = if (case > 2) sample(0:3, nrow(data$x), TRUE), weight_decay = 0.01,
      validation = list(NULL, 0.3, lapply(data, cudastat:::take_rows, 1:5))[[(case + 1) %/% 2]],
      precision = "double"
    )
    fused <- do.call(fit_on, c("fused", arguments))
    recorded <- do.call(fit_on, c("recorded", arguments))
    expect_same_fit(recorded, fused, 1e-9)
    newdata <- rbind(data$x[1:3, , drop = FALSE], NA)
    expected <- predict(fused, newdata, "response")
    expect_close(with_path("recorded", predict(fused, newdata, "response")), expected)
  }
})

test_on_devices("either path resumes the other's fit, in each precision", {
  data <- random_problem(90, 20, 3)
  for (precision in c("single", "tf32")) {
    train <- function(path, ...) {
      fit_on(path, data$x, data$y, 24, "tanh", 2, precision = precision, learning_rate = 1e-3, ...)
    }
    expected <- train("fused", start = train("fused"))
    tolerance <- if (precision == "single") 1e-4 else 2e-2
    expect_same_fit(train("recorded", start = train("fused")), expected, tolerance)
    expect_same_fit(train("fused", start = train("recorded")), expected, tolerance)
  }
  x <- matrix(1 + 2^-15, 64, 64)
  expect_close(gpu_array(x, "single") %*% gpu_array(diag(64), "single"), x, 1e-7)
})

test_on_devices("data that do not fit stream, and a batch that does not goes in parts", {
  data <- random_problem(601, 300, 2)
  for (batch_size in c(50, 601)) {
    train <- function() {
      withr::with_seed(3, gpu_mlp(
        data$x, data$y, 6, "tanh", 1, batch_size,
        weight_decay = 0, validation = 0.1, precision = "double"
      ))
    }
    expected <- train()
    withr::with_options(list(cudastat.memory_limit = settled_memory() + 1.5e6), {
      expect_same_fit(train(), expected, 1e-9)
    })
    withr::with_options(list(cudastat.chunk_size = 200), {
      expect_same_fit(with_path("recorded", train()), expected, 1e-9)
    })
  }
})

test_on_devices("the recorded step drops its share of units, and keeps the mean", {
  start <- list(hidden1 = rbind(rep(1, 50), 0), output = cbind(c(0, rep(1 / 50, 50))))
  fit <- fit_on(
    "recorded", rnorm(1500), rep(1, 1500),
    start = start, dropout = 0.3, epochs = 2, batch_size = 500, learning_rate = 1e-30
  )
  expect_close(fit$history$loss, rep(0.3 / 0.7 / 50 / 2, 2), 0.12)
  expect_false(fit$history$loss[1] == fit$history$loss[2])
  expect_close(fitted(fit), rep(1, 1500), 1e-6)
})

test_on_devices("fits of one form share a recording, which keeps none of their data or memory", {
  train <- function(data, ...) fit_on("recorded", data$x, data$y, 30, epochs = 2, ...)
  latest <- function() environment(cudastat:::kept_step("epoch_turn"))$cache$loop$recordings[[1]]
  one <- random_problem(500, 40, 2)
  other <- random_problem(500, 40, 2)
  before <- settled_memory()
  first <- train(one)
  expect_lt(settled_memory() - before, 4096)
  program <- latest()$program
  expected <- fit_on("fused", other$x, other$y, 30, epochs = 2)
  expect_same_fit(train(other), expected, 1e-4)
  expect_identical(latest()$program, program)
  expect_false(identical(fitted(train(one, momentum = 0.5)), fitted(first)))
  expect_identical(fitted(train(one)), fitted(first))
})

test_on_devices("a recorded fit that diverges says so", {
  expect_error(
    fit_on("recorded", 1:50, (1:50)^2, optimizer = "sgd", learning_rate = 1e6, epochs = 20),
    "loss is not finite in epoch",
    class = "cudastat_error_numeric"
  )
})

test_that("an epoch's order is a permutation, and its batches take each place once", {
  set.seed(1)
  for (count in c(1, 2, sample(5000, 10))) {
    expect_identical(sort(cudastat:::epoch_order(count, 7, 1)), seq_len(count))
    division <- cudastat:::divide_epoch(count, sample(count, 1), sample(50, 1))
    parts <- as.data.frame(division$table)
    counted <- row(division$places) <= parts$count[col(division$places)]
    expect_identical(division$places[counted], seq_len(count))
    expect_equal(c(rowsum(parts$count * parts$share, parts$batch)), rep(1, max(parts$batch)))
  }
  expect_false(identical(cudastat:::epoch_order(50, 7, 1), cudastat:::epoch_order(50, 7, 2)))
})
