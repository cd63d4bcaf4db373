quick_fit <- function(..., population = 200, generations = 15) {
  gpu_evolve(..., population = population, generations = generations)
}

test_on_devices("an exact law is found, and its printed code is right beyond the data", {
  d <- data.frame(x1 = runif(40), x2 = runif(40))
  d$y <- (d$x1 - d$x2) / 3
  new <- data.frame(x1 = 7, x2 = 1)
  fit <- quick_fit(y ~ x1 + x2, d, generations = 100)
  expect_close(unname(predict(fit, new)), 2, 1e-10)
  expect_code_predicts(fit, new)
  expect_identical(fit$size, 3L)
  expect_lt(nrow(fit$history), 40)
  expect_close(unname(predict(quick_fit(y ~ ., d, precision = "single"), new)), 2, 1e-4)
})

test_on_devices("constants inside functions are tuned, in any units", {
  d <- data.frame(t = runif(60, 0, 4e-6), other = rnorm(60, sd = 1e8))
  law <- function(t) 5e9 * exp(-t / 1.3e-6) + 1e9
  fit <- quick_fit(d, law(d$t), generations = 30)
  expect_close(unname(predict(fit, data.frame(t = 6e-6, other = 0))), law(6e-6), 1e-6)
  expect_identical(all.vars(fit$best), "t")
})

test_on_devices("a power law is written as one", {
  a <- c(0.4, 0.7, 1, 1.5, 5, 9, 19, 30)
  fit <- quick_fit(data.frame(a), 2 * a^-1.3, functions = c("exp", "log"))
  expect_identical(fit$front$code[fit$front$chosen], "2 * a^-1.3")
})

test_on_devices("no model has a pole within the range, even where the data suggest one", {
  x <- c(seq(-2, -0.3, len = 30), seq(0.3, 2, len = 30))
  fit <- quick_fit(x, 1 / x, functions = c("+", "*", "/"))
  for (size in fit$front$size) {
    expect_lt(max(abs(predict(fit, seq(-2, 2, len = 4001), size = size))), 1e3)
  }
})

test_on_devices("held-out rows keep a model of noise small", {
  fit <- quick_fit(matrix(rnorm(1000), 200), rnorm(200))
  expect_lte(fit$size, 3)
  expect_gt(max(fit$front$size), fit$size + 2)
  expect_true(all(diff(fit$front$size) > 0 & diff(fit$front$loss) < 0))
  expect_identical(fit$front$size[fit$front$chosen], fit$size)
  expect_true(all(is.na(quick_fit(dist ~ speed, cars, validation = 0)$front$validation_loss)))
})

test_on_devices("`functions` and `max_size` are obeyed", {
  d <- data.frame(x = runif(80, 0, 6))
  y <- sin(1.3 * d$x) + rnorm(80, sd = 0.01)
  fit <- quick_fit(d, y, functions = c("-", "sin"), max_size = 6)
  expect_lte(max(fit$front$size), 6)
  expect_length(setdiff(all.names(fit$models), c("x1", "+", "-", "*", "sin")), 0)
  expect_lt(sd(residuals(fit)), 0.02)
  expect_identical(quick_fit(d, d$x, max_size = 1, population = 2)$front$size, 0:1)
  rules <- quick_fit(Species ~ ., iris, max_size = 1)$rules
  expect_false(anyDuplicated(rules$class) > 0 || any(grepl("&", rules$rule)))
})

test_on_devices("code quotes any name, and follows the terms and classes of the variables", {
  n <- 120
  d <- data.frame(
    "a b" = runif(n), "if`" = sample(1e6:2e6, n), log = sample(1e6:2e6, n), flag = runif(n) < 0.5,
    "the \"kind\"" = sample(c("p\"q", "r\\s", "t"), n, TRUE), check.names = FALSE,
    day = as.Date("2020-01-01") + sample(30, n, TRUE), wait = as.difftime(runif(n), units = "mins")
  )
  y <- d[[1]] + d[[2]] / 1e12 * d$log + d$flag + (d[[5]] == "p\"q") + as.numeric(d$day) / 20 +
    as.numeric(d$wait)
  for (response in list(y, cut(y, 3, c("lo\"w", "mid", "`high")))) {
    expect_code_predicts(quick_fit(response ~ ., d), d)
    expect_code_predicts(quick_fit(d[-5], response), d[-5])
    terms <- response ~ poly(`a b`, 2) + I(log - `if\``) + flag:`the "kind"` + scale(log)
    expect_code_predicts(quick_fit(terms, d, generations = 8), d[1:30, ])
  }
  product <- quick_fit(d[2:3], as.double(d[[2]]) * d$log)
  expect_code_predicts(product, d[2:3])
})

test_on_devices("rules over numbers and factors are recovered", {
  rows <- function(n) {
    d <- data.frame(
      age = sample(18:70, n, TRUE), colour = sample(c("red", "green", "blue", "grey"), n, TRUE),
      grade = ordered(sample(8, n, TRUE)), noise = rnorm(n)
    )
    is_a <- d$age > 50 & d$colour == "red" | d$grade >= 7
    transform(d, y = factor(ifelse(is_a, "a", ifelse(age <= 30, "b", "c"))))
  }
  fit <- quick_fit(y ~ ., rows(1500), population = 600, generations = 40)
  new <- rows(500)
  expect_identical(unname(predict(fit, new)), new$y)
  expect_code_predicts(fit, new)
  expect_false("noise" %in% all.vars(fit$best))
  expect_setequal(fit$rules$class, c("a", "b", "c"))
  expect_true("grade %in% c(\"7\", \"8\")" %in% fit$rules$rule)
})

test_on_devices("a rare class is found, also in a sample of the rows", {
  x <- matrix(runif(6e4), ncol = 3)
  y <- ifelse(x[, 1] > 0.95 & x[, 2] < 0.04, "rare", ifelse(x[, 3] > 0.5, "high", "low"))
  fit <- quick_fit(x, y, population = 300, generations = 30, max_rows = 3000)
  expect_gt(mean(fitted(fit)[y == "rare"] == "rare"), 0.9)
  expect_gt(mean(fitted(fit) == y), 0.995)
  expect_identical(fair_shares(c(900, 10, 60), 100), c(45, 10, 45))
})

test_on_devices("weights of classes move a threshold, and rows of no weight have no say", {
  x <- c(rnorm(900), rnorm(100, 1.5))
  y <- rep(c("common", "rare"), c(900, 100))
  found <- function(class.weights) {
    mean(fitted(quick_fit(x, y, max_size = 1, class.weights = class.weights)) == "rare")
  }
  expect_true(all(diff(c(found(c(rare = 1)), found(NULL), found("inverse"))) > 0))
  fit <- quick_fit(1:40, c(2 * 1:39, 1e9), weights = c(runif(39), 0))
  expect_close(unname(predict(fit, 50)), 100, 1e-9)
})

test_on_devices("a seed repeats a run, and a callback sees it and can stop it", {
  for (formula in c(Sepal.Length ~ ., Species ~ .)) {
    seen <- list()
    watch <- function(step) {
      seen[[step$generation]] <<- step
      step$generation < 4
    }
    fit <- withr::with_seed(2, quick_fit(formula, iris, callback = watch))
    again <- withr::with_seed(2, quick_fit(formula, iris, generations = 4))
    expect_identical(fit$front, again$front)
    expect_identical(vapply(seen, `[[`, 0, "loss"), fit$history$loss)
    expect_true(all(diff(fit$history$loss) <= 1e-3 * fit$history$loss[1]))
    expect_length(eval(seen[[4]]$best, iris), 150)
    expect_false(identical(quick_fit(formula, iris, generations = 4)$history, fit$history))
  }
})

test_on_devices("degenerate data give a constant, which prints and plots", {
  withr::local_pdf(NULL)
  cases <- list(
    list(1:10, rep(3, 10), 3), list(rep(1, 10), rep(c(2, 4), 5), 3), list(5, 3, 3),
    list(rep(1, 9), rep(c("a", "b"), c(8, 1)), "a")
  )
  for (case in cases) {
    fit <- quick_fit(case[[1]], case[[2]], generations = 2)
    expect_equal(as.vector(predict(fit, 1:2)), rep(case[[3]], 2))
    expect_output(print(summary(fit)), "Front")
    expect_silent(plot(fit))
  }
  y <- factor(c("b", "c"), c("a", "b", "c"), ordered = TRUE)
  expect_identical(fitted(quick_fit(1:2, y)), y)
})

test_on_devices("bad arguments are refused by name", {
  fit <- function(...) gpu_evolve(dist ~ speed, cars, ...)
  expect_refused(fit(functions = c("+", "gamma")), "not \"gamma\"")
  expect_refused(fit(population = 1), "`population`")
  expect_refused(fit(max_size = 256), "`max_size`")
  expect_refused(fit(validation = 1), "`validation`")
  expect_refused(fit(class.weights = "inverse"), "only for classes")
  expect_refused(gpu_evolve(Species ~ ., iris, functions = "+"), "only for a numeric response")
  expect_refused(gpu_evolve(1:41, factor(1:41)), "from 2 to 40 classes")
  expect_refused(gpu_evolve(Species ~ ., iris[1:50, ]), "from 2 to 40 classes")
  expect_refused(gpu_evolve(cbind(mpg, hp) ~ wt, mtcars), "one column")
  expect_refused(gpu_evolve(c(1, Inf, 3), 1:3), "Inf in row 2")
  expect_refused(gpu_evolve(1:3, 1:3 * 1e200), "units")
  small <- fit(population = 20, generations = 1)
  expect_refused(predict(small, cars, size = 99), "`size`")
  expect_refused(predict(small, size = 0), "`newdata`")
})

test_on_devices("a short run does as well as Operon on the airfoil data", {
  skip_if_sanitized()
  d <- read.csv(outside_data("learning", "evolve", "AirfoilSelfNoise.csv.gz"))
  peers <- read.csv(outside_data("learning", "evolve", "reference.csv"))
  fit <- gpu_evolve(Y ~ ., d[1:1000, ], population = 500, generations = 25)
  test <- d[1001:1503, ]
  expect_gt(
    1 - mean((test$Y - predict(fit, test))^2) / var(test$Y),
    median(peers$test_r2[peers$data == "AirfoilSelfNoise" & peers$peer == "operon"])
  )
})
