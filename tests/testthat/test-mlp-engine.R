test_on_devices("gradients agree with finite differences", {
  for (activation in names(reference_activations)) {
    for (gate in list(FALSE, TRUE, 3)) {
      for (classify in c(TRUE, FALSE)) {
        data <- random_problem(11, 3, 2 + classify, classify)
        weights <- runif(11)
        start <- random_weights(data, hidden = c(5, 3), activation = activation, gate = gate)
        expect_close(
          engine_gradient(data, start, activation = activation, gate = gate, weights = weights),
          numeric_gradient(start, function(layers) {
            reference_loss(layers, data$x, data$y, activation, weights)
          }),
          1e-7
        )
      }
    }
  }
})

test_on_devices("products are right at awkward sizes, in each precision", {
  shapes <- list(c(2, 1, 1), c(33, 31, 32), c(65, 129, 17), c(150, 15, 65, 16), c(31, 200, 129, 33))
  for (shape in shapes) {
    data <- random_problem(shape[1], shape[2], 2)
    start <- random_weights(data, hidden = shape[-(1:2)], activation = "tanh")
    loss <- function(layers) reference_loss(layers, data$x, data$y, "tanh")
    exact <- engine_gradient(data, start, activation = "tanh")
    direction <- rnorm(length(exact))
    moved <- function(by) loss(relist(unlist(start) + by * direction, start))
    expect_close(sum(exact * direction), (moved(1e-6) - moved(-1e-6)) / 2e-6, 1e-6)
    for (precision in c("single", "tf32")) {
      gradient <- engine_gradient(data, start, activation = "tanh", precision = precision)
      expect_close(gradient, exact, if (precision == "single") 5e-6 else 5e-3)
    }
  }
})

test_on_devices("a deep network is updated in several groups", {
  data <- random_problem(9, 2, 2)
  start <- random_weights(data, hidden = rep(3, 10), activation = "tanh")
  loss <- function(layers) reference_loss(layers, data$x, data$y, "tanh")
  gradient <- engine_gradient(data, start, activation = "tanh")
  expect_close(gradient, numeric_gradient(start, loss), 1e-7)
})

test_on_devices("weight decay spares the biases", {
  data <- random_problem(9, 2, 2)
  start <- random_weights(data, hidden = 3)
  decay <- engine_gradient(data, start, weight_decay = 0.25) - engine_gradient(data, start)
  expect_close(decay, 0.25 * unlist(lapply(start, function(layer) layer * (row(layer) > 1))))
})

test_on_devices("each optimiser follows its rule", {
  data <- random_problem(12, 2, 1, classify = FALSE)
  start <- random_weights(data, hidden = 3, activation = "tanh")
  rules <- list(
    sgd = function(g, t) 0.1 * (first <<- 0.8 * first + g),
    adam = function(g, t) {
      first <<- 0.8 * first + 0.2 * g
      second <<- 0.999 * second + 0.001 * g^2
      0.1 * first / (1 - 0.8^t) / (sqrt(second / (1 - 0.999^t)) + 1e-8)
    },
    rprop = function(g, t) {
      second <<- if (t == 1) 0.1 else second * c(0.5, 1, 1.2)[sign(g * first) + 2]
      first <<- ifelse(g * first < 0, 0, sign(g))
      first * second
    }
  )
  loss <- function(layers) reference_loss(layers, data$x, data$y, "tanh")
  for (optimizer in names(rules)) {
    first <- second <- 0
    flat <- unlist(start)
    for (t in 1:6) flat <- flat - rules[[optimizer]](numeric_gradient(relist(flat, start), loss), t)
    fit <- gpu_mlp(
      data$x, data$y,
      activation = "tanh", start = start, optimizer = optimizer, learning_rate = 0.1, epochs = 6,
      momentum = 0.8, schedule = "constant", weight_decay = 0, precision = "double"
    )
    expect_close(unlist(coef(fit)), flat, 1e-7)
    expect_close(fit$history$loss[1], loss(start))
  }
})

test_on_devices("an epoch visits each row once, whatever the batches", {
  for (shape in list(c(7, 1), c(100, 3), c(257, 64), c(70, 1))) {
    data <- random_problem(shape[1], 2, 3)
    start <- random_weights(data, hidden = 4)
    fit <- gpu_mlp(
      data$x, data$y,
      start = start, batch_size = shape[2], epochs = 3, learning_rate = 1e-300, precision = "double"
    )
    expect_close(fit$history$loss, rep(reference_loss(start, data$x, data$y, "relu"), 3))
  }
})

test_on_devices("a batch too large for one pass gives the same step", {
  data <- random_problem(401, 3, 2)
  start <- random_weights(data, hidden = 40, gate = TRUE)
  whole <- engine_gradient(data, start, gate = TRUE)
  gc()
  withr::local_options(cudastat.memory_limit = gpu_memory()$used + 5e5)
  expect_close(engine_gradient(data, start, gate = TRUE), whole)
})

test_on_devices("dropout drops its share of units, and keeps the mean", {
  # Every hidden unit is 1 and the output is their mean, so the loss is half its variance.
  start <- list(hidden1 = rbind(rep(1, 50), 0), output = cbind(c(0, rep(1 / 50, 50))))
  fit <- gpu_mlp(
    rnorm(1500), rep(1, 1500),
    start = start, dropout = 0.3, epochs = 2, batch_size = 500, learning_rate = 1e-30
  )
  expect_close(fit$history$loss, rep(0.3 / 0.7 / 50 / 2, 2), 0.12)
  expect_false(fit$history$loss[1] == fit$history$loss[2])
  expect_close(predict(fit, 1:3), rep(1, 3), 1e-6)
})

test_on_devices("a seed gives one result, on any device and any number of threads", {
  data <- random_problem(200, 40, 3)
  train <- function(precision) {
    set.seed(2)
    coef(gpu_mlp(
      data$x, data$y,
      hidden = c(70, 20), epochs = 3, batch_size = 100, dropout = 0.2, gate = 4,
      activation = "gelu", precision = precision
    ))
  }
  alone <- withr::with_options(list(cudastat.threads = 1), train("single"))
  expect_identical(train("single"), alone)
  expect_close(unlist(train("double")), unlist(gpu_with("cpu", train("double"))), 1e-9)
})

test_on_devices("failed allocations leak nothing", {
  data <- random_problem(20, 2, 2)
  train <- function() gpu_mlp(data$x, data$y, hidden = 3, epochs = 3, validation = 0.2)
  expect_survives_failed_allocations(train())
  fit <- train()
  expect_survives_failed_allocations(predict(fit, data$x))
})

test_on_devices("a failed allocation among trials that train side by side leaks nothing", {
  data <- random_problem(10, 1, 2)
  fit <- gpu_mlp(data$x, data$y, hidden = 2, epochs = 3)
  split <- list(members = 1:10, weights = rep(1, 10))
  jobs <- lapply(1:2, cudastat:::fold_job, fit$network, fit$settings, split)
  expect_survives_failed_allocations(cudastat:::fused_predictions_together(jobs, data))
})
