quick_mlp <- function(..., hidden = 8, epochs = 10, seed = 1) {
  set.seed(seed)
  gpu_mlp(..., hidden = hidden, epochs = epochs)
}
flowers <- as.matrix(iris[1:4])

test_on_devices("the defaults classify and regress", {
  rows <- sample(150, 105)
  fit <- gpu_mlp(Species ~ ., iris[rows, ])
  expect_gt(mean(predict(fit, iris[-rows, ]) == iris$Species[-rows]), 0.9)

  x <- matrix(runif(1000, -2, 2), 500)
  truth <- cbind(a = 1e4 + 100 * sin(x[, 1]) * x[, 2], b = x[, 1]^2 / 1000)
  predicted <- predict(gpu_mlp(x[1:400, ], truth[1:400, ], epochs = 100), x[401:500, ])
  expect_identical(colnames(predicted), c("a", "b"))
  expect_lt(max(sqrt(colMeans((predicted - truth[401:500, ])^2)) / apply(truth, 2, sd)), 0.1)
})

test_on_devices("with no hidden layer it is glm() and lm()", {
  exact <- function(...) {
    gpu_mlp(..., hidden = 0, optimizer = "rprop", weight_decay = 0, precision = "double")
  }
  fit <- exact(factor(vs) ~ mpg + wt, mtcars, weights = carb)
  logistic <- glm(vs ~ mpg + wt, binomial, mtcars, weights = carb)
  expect_close(coef(fit)$output[, "1"] - coef(fit)$output[, "0"], coef(logistic), 1e-5)
  expect_close(residuals(fit)[, "1"], residuals(logistic, "response"), 1e-5)

  formula <- cbind(mpg, hp) ~ poly(wt, 2) + factor(cyl)
  fit <- exact(formula, mtcars, subset = gear < 5)
  linear <- lm(formula, mtcars, subset = gear < 5)
  expect_close(predict(fit, mtcars[c(1, 30), ]), predict(linear, mtcars[c(1, 30), ]), 1e-4)
  expect_close(summary(fit)$training$rmse, sqrt(colMeans(residuals(linear)^2)), 1e-6)
})

test_on_devices("predictions are those of the coefficients", {
  fit <- quick_mlp(flowers, iris$Species, hidden = c(5, 7), gate = 3, activation = "gelu")
  expected <- reference_softmax(reference_outputs(coef(fit), flowers, "gelu"))
  expect_close(predict(fit, flowers, type = "prob"), expected, 1e-5)
  expect_close(fitted(fit), expected, 1e-5)
  likeliest <- factor(max.col(expected, "first"), 1:3, levels(iris$Species))
  expect_identical(predict(fit, flowers), likeliest)
  withr::local_options(cudastat.chunk_size = 37)
  expect_close(predict(fit, flowers, type = "prob"), expected, 1e-5)
})

test_on_devices("offsets, scales and constant columns change nothing", {
  y <- iris$Petal.Width
  plain <- quick_mlp(cbind(flowers, 0), y)
  for (scale in c(1e-200, 1e200)) {
    expect_lt(abs(cor(fitted(quick_mlp(flowers * scale, y * scale)) / scale, y) - 1), 0.2)
  }
  moved <- quick_mlp(cbind(1e9 + 1000 * flowers, 0.1), 1e9 + y)
  expect_close(fitted(moved) - 1e9, fitted(plain), 1e-4)
  expect_identical(predict(plain, cbind(flowers, 99)), predict(plain, cbind(flowers, 0)))
  expect_identical(unname(fitted(quick_mlp(flowers, cbind(y, 0.1)))[, 2]), rep(0.1, 150))
  expect_identical(predict(quick_mlp(1, 5), 2), 5)
})

test_on_devices("data in any form gives the same fit", {
  x <- round(10 * flowers)
  expected <- fitted(quick_mlp(x, iris$Species))
  forms <- list(`storage.mode<-`(x, "integer"), as.data.frame(x), gpu_array(x, "single"))
  for (form in forms) expect_close(fitted(quick_mlp(form, iris["Species"])), expected, 1e-5)
  odd <- setNames(data.frame(x, as.character(iris$Species)), c("a b", "{c}", "%d", "`", "y"))
  fit <- quick_mlp(y ~ ., odd)
  expect_close(predict(fit, rev(odd), type = "prob"), expected, 1e-5)
  expect_close(predict(quick_mlp(x, iris$Species), x[, 4:1], type = "prob"), expected, 1e-5)
  expect_identical(fitted(quick_mlp(odd, formula = y ~ .)), fitted(fit))
  expect_identical(levels(predict(quick_mlp(x, x[, 1] > 50))), c("FALSE", "TRUE"))
  expect_s3_class(predict(quick_mlp(x, as.ordered(iris$Species)), x), "ordered")
  skip_if_not_installed("tibble")
  expect_close(fitted(quick_mlp(y ~ ., tibble::as_tibble(odd))), expected, 1e-5)
})

test_on_devices("a formula takes factors, text and logicals", {
  data <- transform(iris, kind = as.character(Species), long = Petal.Length > 4, one = "a")
  fit <- quick_mlp(Sepal.Width ~ kind * Sepal.Length + long + one, data)
  expect_identical(fit$inputs, 9L)
  expect_close(predict(fit, droplevels(data[101, ])), fitted(fit)[101], 1e-6)
  expect_error(predict(fit, transform(data, kind = "rose")), "new level: \"rose\"")
  expect_error(predict(fit, transform(data, Sepal.Length = "5")), "must be numeric")
  expect_error(predict(fit, iris), "kind", class = "cudastat_error_argument")
  expect_length(predict(fit, data[0, ]), 0)
  expect_identical(quick_mlp(Sepal.Width ~ . - kind - one - long, data)$inputs, 6L)
})

test_on_devices("incomplete rows are refused, left out or given NA", {
  holed <- iris
  holed[2, 1] <- holed[5, 5] <- NA
  expect_error(quick_mlp(Species ~ ., holed), "row 2, column `Sepal.Length`")
  fit <- quick_mlp(Species ~ ., holed, na.action = na.exclude)
  expect_identical(fitted(fit)[-c(2, 5), ], fitted(quick_mlp(Species ~ ., iris[-c(2, 5), ])))
  expect_identical(unname(which(is.na(predict(fit)))), c(2L, 5L))
  expect_identical(dim(residuals(fit)), c(150L, 3L))
  expect_identical(unname(which(is.na(predict(fit, holed)))), 2L)
})

test_on_devices("rows of no weight have no say", {
  spoilt <- rbind(flowers, 1e300)
  fit <- quick_mlp(spoilt[, -4], spoilt[, 4], weights = c(rep(7, 150), 0))
  expect_identical(coef(fit), coef(quick_mlp(flowers[, -4], flowers[, 4])))
  expect_identical(summary(fit)$training$rows, 150L)
})

test_on_devices("early stopping restores the best weights", {
  data <- random_problem(60, 10, 2)
  held <- random_problem(40, 10, 2)
  fit <- quick_mlp(data$x, data$y, hidden = 64, epochs = 200, validation = held, patience = 4)
  losses <- fit$history$validation_loss
  expect_identical(fit$best_epoch, which.min(losses))
  expect_length(losses, fit$best_epoch + 4)
  expect_close(reference_loss(coef(fit), held$x, held$y, "relu"), min(losses), 1e-5)
  expect_close(summary(fit)$validation$accuracy, mean(predict(fit, held$x) == held$y))

  fit <- quick_mlp(data$x, data$y, validation = 0.25, dropout = 0.5)
  rows <- fit$validation_rows
  expect_length(rows, 15)
  loss <- reference_loss(coef(fit), data$x[rows, ], data$y[rows], "relu")
  expect_close(loss, min(fit$history$validation_loss), 1e-5)

  fit <- quick_mlp(mpg ~ wt, mtcars[1:20, ], weights = carb, validation = mtcars[21:32, ])
  errors <- predict(fit, mtcars[21:32, ]) - mtcars$mpg[21:32]
  rmse <- sqrt(weighted.mean(errors^2, mtcars$carb[21:32]))
  expect_close(summary(fit)$validation$rmse, rmse, 1e-6)
})

test_on_devices("a saved fit resumes where it stopped", {
  for (optimizer in c("adam", "sgd", "rprop")) {
    train <- function(epochs) {
      quick_mlp(
        Species ~ ., iris,
        epochs = epochs, optimizer = optimizer, schedule = "constant", dropout = 0.1, gate = TRUE
      )
    }
    saved <- unserialize(serialize(train(3), NULL))
    resumed <- gpu_mlp(Species ~ ., rev(iris), start = saved, epochs = 4)
    expect_identical(coef(resumed), coef(train(7)))
    expect_identical(resumed$history$epoch, 4:7)
  }
  fit <- quick_mlp(flowers, iris$Species, validation = 0.2)
  resumed <- gpu_mlp(flowers, iris$Species, start = fit, optimizer = "sgd", epochs = 2)
  expect_identical(resumed$validation_rows, fit$validation_rows)
  expect_error(gpu_mlp(flowers, iris$Species, start = fit, hidden = 9), "`hidden` must be that")
  expect_error(gpu_mlp(flowers, flowers[, 1], start = fit), "must be classes")
})

test_on_devices("given weights are on the scale of the data, and may stop short", {
  fit <- quick_mlp(flowers[1:100, 1:2], flowers[1:100, 3:4], precision = "double")
  still <- function(start, ...) {
    gpu_mlp(
      flowers[, 1:2], flowers[, 3:4], ...,
      start = start, epochs = 1, learning_rate = 1e-200, precision = "double"
    )
  }
  expect_close(fitted(still(coef(fit))), predict(fit, flowers[, 1:2]))
  expect_close(coef(still(unname(coef(fit)[1]), standardize = FALSE))$hidden1, coef(fit)$hidden1)
  expect_error(still(list(diag(2))), "must be 3 by 2")
})

test_on_devices("the learning rate follows its schedule", {
  rates <- function(...) quick_mlp(flowers, iris$Species, epochs = 4, ...)$history$learning_rate
  expect_close(rates(learning_rate = 0.1), 0.05 * (1 + cospi(0:3 / 4)))
  expect_close(rates(learning_rate = 0.1, schedule = "constant"), rep(0.1, 4))
  expect_close(rates(learning_rate = 4:1 / 100), 4:1 / 100)
})

test_on_devices("a loss that is not finite names the epoch and the rate", {
  for (precision in c("single", "tf32")) {
    expect_error(
      quick_mlp(
        flowers, flowers[, 1],
        optimizer = "sgd", learning_rate = 1000, schedule = "constant", precision = precision
      ),
      "not finite in epoch [12], at a learning rate of 1000",
      class = "cudastat_error_numeric"
    )
  }
})

test_on_devices("a fit prints, sums up, plots and updates", {
  fit <- gpu_mlp(Species ~ ., iris, hidden = c(3, 2), epochs = 5, validation = 0.2, gate = 4)
  expect_output(print(fit), "4-3-2-3, relu, 77 weights\nGate: 4-4-5")
  expect_output(print(summary(fit)), "Validation, 30 rows: accuracy")
  expect_identical(sum(summary(fit)$training$confusion), 120L)
  expect_output(print(summary(quick_mlp(mpg ~ wt, mtcars))), "Training, 32 rows: RMSE")
  expect_identical(nrow(update(fit, epochs = 2)$history), 2L)
  withr::local_pdf(NULL)
  expect_invisible(plot(fit, log = "y", ylab = "Cross-entropy"))
  expect_invisible(plot(fit, "weights", main = "First layer"))
  expect_error(plot(fit, "weights", dim = c(3, 2)), "product is 4")
})

test_that("bad arguments are refused by name", {
  bad <- list(
    hidden = list(-1, 1.5, NA, "a", c(2, 0), 1e9, list(1)), activation = list("x", NULL, 1),
    epochs = list(0, NA, 1e9), batch_size = list(0, "a"), optimizer = list("x", NULL),
    learning_rate = list(0, NA, c(1, -1), "a"), validation = list(1, NA, "a", iris, list(1), 0.999),
    weights = list(1, rep(-1, 150), numeric(150), "a"), weight_decay = list(-1, NA),
    dropout = list(1, NULL, c(0.1, 0.1)), schedule = list("x"), momentum = list(1, NULL),
    patience = list(0, NULL), gate = list(NA, "a", -1), start = list(1, iris, list("a"), list(NA)),
    standardize = list(NA), precision = list("half"), na.action = list(1), misspelt = list(1),
    y = list(NULL, 1:3, list(1), factor(rep(1, 150)), rep(Inf, 150)), x = list(NULL, iris, "a")
  )
  for (name in names(bad)) {
    for (value in bad[[name]]) {
      arguments <- list(x = flowers, y = iris$Species)
      arguments[name] <- list(value)
      expect_error(do.call(gpu_mlp, arguments), name, class = "cudastat_error_argument")
    }
  }
  expect_error(gpu_mlp(flowers, iris$Species, hidden = c(1e5, 1e5)), "the limit is")
  for (formula in c(~Species, Species ~ 1, Species ~ absent, mpg ~ wt + offset(hp))) {
    expect_error(gpu_mlp(formula, cbind(iris[1:32, ], mtcars)), class = "cudastat_error_argument")
  }
  fit <- quick_mlp(flowers, flowers[, 1])
  expect_error(predict(fit, type = "class"), "for regression")
  fit$network$units[1] <- 9L
  expect_error(predict(fit, flowers), "damaged")
})

test_on_devices("update() changes a formula that has a dot", {
  for (fit in list(gpu_mlp(Species ~ ., iris, epochs = 2), gpu_rbf(Species ~ ., iris))) {
    expect_identical(update(fit, . ~ . - Sepal.Width)$input_names, names(iris)[c(1, 3, 4)])
  }
  expect_refused(formula(gpu_rbf(cars$speed, cars$dist)), "not fitted from a formula")
})

test_on_devices("default probabilities are honest on few noisy rows", {
  skip_if_sanitized()
  skip_if_not_installed("MASS")
  log_loss <- function(fit) {
    p <- predict(fit, MASS::Pima.te, type = "prob")
    expect_gt(min(p), 0)
    -mean(log(p[cbind(seq_len(nrow(p)), MASS::Pima.te$type)]))
  }
  fit <- gpu_mlp(type ~ ., MASS::Pima.tr)
  expect_lt(log_loss(fit), 1.1 * 0.441)
  expect_gt(nrow(fit$decay_trials), 2)
  expect_lt(log_loss(gpu_rbf(type ~ ., MASS::Pima.tr)), 1.2 * 0.441)
  expect_null(gpu_mlp(type ~ ., MASS::Pima.tr, weight_decay = 0.1, epochs = 20)$decay_trials)
})

test_on_devices("where there is nothing to learn, probabilities stay near the classes' shares", {
  skip_if_sanitized()
  x <- matrix(rnorm(2400), 300)
  y <- factor(runif(300) < 0.2)
  for (model in c(gpu_mlp, gpu_rbf)) {
    p <- predict(model(x, y), matrix(rnorm(2400), 300), type = "prob")[, "TRUE"]
    expect_lt(mean(abs(p - mean(y == "TRUE"))), 0.06)
  }
})

test_on_devices("rows times weights may pass the largest integer", {
  skip_if_sanitized()
  x <- matrix(rnorm(30000 * 2), ncol = 2)
  fit <- gpu_mlp(x, x[, 1], hidden = c(300, 300), epochs = 1)
  expect_gt(cor(fitted(fit), x[, 1]), 0.9)
})
