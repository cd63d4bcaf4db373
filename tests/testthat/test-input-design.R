design_data <- function(n = 60) {
  data.frame(
    y = rnorm(n), a = rnorm(n), count = rpois(n, 3), f = factor(sample(letters[1:4], n, TRUE)),
    text = sample(c("b", "a 1", "C"), n, TRUE), flag = rnorm(n) > 0,
    level = ordered(sample(3, n, TRUE)), day = as.Date("2020-01-01") + seq_len(n),
    `odd name` = factor(sample(c("u", NA), n, TRUE), exclude = NULL),
    row.names = paste0("r", seq_len(n)), check.names = FALSE
  )
}

test_on_devices("a model matrix that is built on the device is R's", {
  data <- design_data()
  variables <- c(
    "a", "count", "f", "text", "flag", "level", "day", "`odd name`", "poly(a, 2)", "C(f, sum, 2)"
  )
  for (i in 1:60) {
    labels <- replicate(sample(4, 1), paste(sample(variables, sample(3, 1)), collapse = ":"))
    frame <- model.frame(reformulate(labels, "y", intercept = i %% 3 > 0), data)
    contrasts <- if ("f" %in% names(frame)) list(NULL, list(f = "contr.helmert"))[[i %% 2 + 1]]
    x <- cudastat:::device_design(terms(frame), frame, contrasts, least = 0)
    expect_s4_class(x, "gpu_array")
    expect_equal(cudastat:::plain_design(x), model.matrix(terms(frame), frame, contrasts))
  }
})

test_on_devices("large fits upload only their variables, and are R's", {
  data <- transform(design_data(3000), g = factor(sample(30, 3000, TRUE)))
  data$a[5] <- NA
  before <- gpu_memory()$uploaded
  fit <- gpu_lm(y ~ a + g + text, data, x = TRUE)
  expect_lt(gpu_memory()$uploaded - before, 8 * 3000 * 6)
  base <- lm(y ~ a + g + text, data, x = TRUE)
  expect_equal(c(fit$qr$qr), c(base$qr$qr))
  parts <- setdiff(names(base), c("call", "qr"))
  expect_equal(fit[parts], base[parts])
  formula <- count ~ a + g + offset(y / 10)
  fit <- gpu_glm(formula, poisson, data, x = TRUE, na.action = na.exclude)
  base <- glm(formula, poisson, data, x = TRUE, na.action = na.exclude)
  parts <- setdiff(names(base), c("call", "family", "qr"))
  expect_equal(fit[parts], base[parts])
  data$a[7] <- Inf
  expect_refused(gpu_lm(y ~ a + g, data), "column `a`")
})

test_on_devices("gpu_glm_fit() is glm.fit(), from either side", {
  x <- cbind(one = 1, a = rnorm(200), b = rnorm(200))
  y <- rbinom(200, 1, plogis(x[, 2]))
  weights <- rpois(200, 2)
  base <- glm.fit(x, y, weights, family = binomial())
  parts <- setdiff(names(base), c("family", "qr", "effects"))
  for (place in c(identity, gpu_array)) {
    fit <- gpu_glm_fit(place(x), place(y), place(weights), family = "binomial")
    expect_equal(fit[parts], base[parts])
  }
  expect_equal(gpu_glm_fit(x, y, keep_q = TRUE)$qr$qr, glm.fit(x, y)$qr$qr)
  expect_refused(gpu_glm_fit(x, y[-1]), "`y` has 199 rows")
  expect_refused(gpu_glm_fit(x, y, family = "none"), "`family`")
  expect_refused(gpu_glm_fit(replace(x, 3, NA), y), "`x` has NA")
  expect_refused(gpu_glm_fit(x, y + 1, family = binomial), "y values")
})

test_on_devices("a large fit has R's AIC in every family", {
  x <- cbind(1, runif(1e5))
  counts <- rbinom(1e5, 5, 0.3)
  responses <- list(
    gaussian = counts, binomial = cbind(counts, 5 - counts), poisson = counts, Gamma = counts + 1
  )
  for (name in names(responses)) {
    aic <- function(fit) fit(x, responses[[name]], family = get(name)())$aic
    expect_equal(aic(gpu_glm_fit), aic(glm.fit))
  }
})
