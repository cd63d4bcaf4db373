ran_error <- function(fit, x, truth) sqrt(mean((predict(fit, x) - truth)^2))

test_on_devices("it predicts the Mackey-Glass series with few units", {
  series <- read.csv(outside_data("learning", "ran", "mackey_glass.csv.gz"))$x
  lagged <- function(i) matrix(series[outer(i, c(0, 6, 12, 18), "-")], ncol = 4)
  fit <- gpu_ran(lagged(201:3200), series[201:3200 + 85])
  truth <- series[3901:4400 + 85]
  expect_lte(ran_error(fit, lagged(3901:4400), truth) / sd(truth), 0.07)
  expect_lte(nrow(fit$centers), 150)
})

test_on_devices("the weights are a ridge regression on the rows, with centres among them", {
  x <- cbind(runif(150), 50 * rnorm(150))
  y <- cbind(a = sin(6 * x[, 1]), b = x[, 2]^2)
  weights <- runif(150)
  withr::local_options(cudastat.chunk_size = 60)
  fit <- gpu_ran(x, y, tolerance = 0.3, weights = weights)
  expect_true(all(fit$centers[, 1] %in% x[, 1]))
  squares <- apply(fit$centers, 1, function(center) colSums(((t(x) - center) / apply(x, 2, sd))^2))
  features <- cbind(1, scale(x), exp(-sweep(squares, 2, 2 * fit$widths^2, "/")))
  weighted <- features * weights / mean(weights)
  penalty <- diag(rep(c(0, fit$state$ridge), c(1, 2, nrow(fit$centers))))
  expected <- features %*% solve(crossprod(weighted, features) + penalty, crossprod(weighted, y))
  expect_close(predict(fit, x), expected, 1e-6)
  expect_close(residuals(fit), y - expected, 1e-6)
})

test_on_devices("a row adds a unit if it is both wrong and far, or if its error persists", {
  x <- runif(100)
  fit <- gpu_ran(x, 2 * x)
  expect_identical(update(fit, 3, 6)$centers, fit$centers)
  expect_identical(update(fit, 0.5, 1.5)$centers, fit$centers)
  expect_identical(c(update(fit, 3, 5)$centers), c(fit$centers, 3))
  expect_gt(nrow(update(fit, rep(0.5, 30), rep(1.5, 30))$centers), nrow(fit$centers))
  expect_lt(nrow(gpu_ran(runif(500), rnorm(500))$centers), 6)
})

test_on_devices("a long second region does not erase the first", {
  truth <- function(x) ifelse(x < 1, x^2, 1 + sin(12 * (x - 1)))
  first <- runif(100)
  second <- runif(3000, 1, 2)
  before <- gpu_ran(first, truth(first) + rnorm(100, sd = 0.02))
  after <- update(before, second, truth(second) + rnorm(3000, sd = 0.02))
  expect_lt(ran_error(after, first, truth(first)), 0.02)
  expect_lt(ran_error(after, second, truth(second)), 0.02)
  expect_identical(head(after$centers, nrow(before$centers)), before$centers)
  expect_lt(nrow(after$memory$x), 2000)
  expect_equal(c(nobs(after), sum(after$memory$weights)), c(3100, 3100))
})

test_on_devices("it does not matter how later rows are split among calls", {
  d <- frame_data(120)
  fit <- gpu_ran(y ~ u + group, d[1:60, ])
  whole <- update(fit, newdata = d[61:120, ])
  pieces <- Reduce(update, split(d[61:120, ], rep(1:4, c(1, 1, 37, 21))), fit)
  expect_equal(predict(pieces, d), predict(whole, d))
  expect_equal(fitted(whole), predict(whole, d[61:120, ]))
  expect_equal(coef(update(fit, . ~ . + v)), coef(gpu_ran(y ~ u + group + v, d[1:60, ])))
  expect_identical(update(fit, max_units = 1, evaluate = FALSE)$max_units, 1)
  expect_equal(nobs(update(fit, data = d)), 120)
  expect_equal(nobs(update(fit, d, weights = u > 0.5)), 60 + sum(d$u > 0.5))
})

test_on_devices("it can start from one row, and take new classes and inputs that start to vary", {
  x <- runif(200, 0, 600)
  fit <- gpu_ran(x[1], sin(x[1] / 100))
  for (rows in split(2:200, 2:200 %/% 25)) fit <- update(fit, x[rows], sin(x[rows] / 100))
  expect_lt(ran_error(fit, x, sin(x / 100)), 0.02)

  fit <- update(gpu_ran(cbind(x, b = 0), rep(1, 200)), cbind(x, b = 1e-6), x / 600)
  expect_close(predict(fit, cbind(x = 150, b = c(0, 1e-6))), c(1, 0.25), 0.05)

  fit <- gpu_ran(iris[1:100, 1:4], droplevels(iris$Species[1:100]))
  fit <- update(fit, iris[101:150, 1:4], iris$Species[101:150])
  expect_gt(mean(predict(fit, iris) == iris$Species), 0.93)
  expect_close(rowSums(predict(fit, iris, type = "prob")), rep(1, 150))
  expect_damage_noticed(fit, iris[1:3, ], c("centers", "widths", "coefficients", "scaling"))
})

test_on_devices("the defaults survive units, skew and stray values", {
  x <- runif(300)
  truth <- sin(6 * x)
  y <- truth + rnorm(300, sd = 0.1)
  expect_close((fitted(gpu_ran(1e-9 * x, 1e6 * y + 5)) - 5) / 1e6, fitted(gpu_ran(x, y)), 1e-6)
  skewed <- exp(2 * qnorm(x))
  expect_lt(ran_error(gpu_ran(skewed, y), skewed, truth), 0.08)
  expect_lt(ran_error(gpu_ran(replace(x, 9, 1e12), y), x, truth), 0.08)
  expect_lt(ran_error(gpu_ran(x, replace(y, 9, 1e12)), x[-9], truth[-9]), 0.08)

  # These look stray until they have company.
  fit <- gpu_ran(x, y)
  for (i in 1:20) fit <- update(fit, x[i] + 3, y[i] + 100)
  expect_lt(ran_error(fit, x, truth), 0.08)
  expect_lt(ran_error(fit, x[1:20] + 3, truth[1:20] + 100), 0.2)
})

test_on_devices("the limit on units holds, and bad updates are refused", {
  x <- runif(100, 0, 30)
  fit <- gpu_ran(x, sin(x), max_units = 3)
  expect_output(print(fit), "3 units \\(its `max_units`\\)")
  expect_gt(nrow(update(fit, x, sin(x), max_units = 20)$centers), 3)
  expect_refused(update(fit, x, sin(x), max_units = 2), "max_units")
  expect_refused(gpu_ran(x, x, max_units = 1001), "max_units")
  expect_refused(update(fit, x), "Give `y`")
  expect_refused(update(fit, cbind(x, x), x), "2 columns")
  expect_refused(update(fit, 1, "a"), "must be numbers")
  expect_refused(update(fit, 1:2, c(1, NA)), "na.omit")
  expect_refused(update(fit, x, x, nonsense = 1), "nonsense")
  expect_length(fitted(update(fit, 1:2, c(1, NA), na.action = na.exclude)), 2)
})
