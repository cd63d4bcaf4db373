local_cpu()

plates <- data.frame(plate = rep(c("p", "q"), each = 4), x = 1:4)
plates$A <- plates$x * rep(1:2, each = 4)
plates$B <- 10 * plates$A

test_that("a response of several columns gives a fit for each group and column", {
  fits <- gpu_nls(cbind(A, B) ~ k * x, plates[c(8, 1:7), ], c(k = 3), by = "plate")
  expect_identical(paste(fits$plate, fits$response), c("p A", "p B", "q A", "q B"))
  expect_close(fits$k, c(1, 10, 2, 20))
  again <- gpu_nls(cbind(A, B) ~ k * x, plates, fits[4:1, ], by = "plate", maxit = 0)
  expect_identical(coef(again), coef(fits))

  plates$y <- cbind(plates$A, plates$B + 1)
  weighted <- gpu_nls(y ~ k * x, plates, c(k = 3), by = "plate", weights = 1 / x, tol = 0)
  expect_close(weighted$k, c(1, 10.4, 2, 20.4))
  expect_close(gpu_nls(cbind(A, B) ~ k * x, plates[1:4, ], c(k = 3))$k, c(1, 10))
  expect_refused(gpu_nls(A ~ k * y, plates, c(k = 3), by = "plate"), "`y` is a matrix")
})

test_that("the groups of a grouped data frame are fitted each by itself", {
  groups <- data.frame(state = unique(Puromycin$state))
  groups$.rows <- unname(split(1:23, Puromycin$state))
  grouped <- structure(Puromycin, groups = groups, class = c("grouped_df", "data.frame"))
  formula <- rate ~ SSmicmen(conc, Vm, K)
  expect_identical(coef(gpu_nls(formula, grouped)), coef(gpu_nls(formula, Puromycin, by = "state")))
})

test_that("a start that a fit never left is no estimate", {
  data <- list(x = 1:6, y = 5 * exp(-(1:6) / 3))
  fit <- gpu_nls(y ~ a * exp(-k * x), data, c(a = 1, k = 1000))
  expect_false(fit$status == "converged")
  expect_identical(c(coef(fit)), c(NA_real_, NA_real_))
  exact <- gpu_nls(y ~ a * exp(-x / 3), data, c(a = 5))
  expect_close(c(coef(exact)), 5)
})

test_that("groups with several responses predict a column for each", {
  fits <- gpu_nls(cbind(A, B) ~ k * x, plates, c(k = 3), by = "plate")
  expect_equal(fitted(fits), cbind(A = plates$A, B = plates$B))
  expect_lt(max(abs(residuals(fits))), 1e-8)
  new <- data.frame(plate = c("q", "none"), x = 2)
  expect_equal(predict(fits[-3, ], new), cbind(A = NA, B = c(40, NA)))
  expect_identical(dim(predict(fits, new, "confidence")), c(2L, 2L, 3L))
  expect_close(c(predict(fits, list(x = 1))), fits$k)
  withr::local_pdf(NULL)
  expect_no_error(plot(fits))
})

test_that("a factor in new data is read by its labels", {
  fit <- gpu_nls(rate ~ Vm[state] * conc / (K + conc), Puromycin, list(Vm = c(200, 150), K = 0.1))
  for (state in list("untreated", factor("untreated"))) {
    expect_close(predict(fit, data.frame(conc = 1.1, state)), fitted(fit)[23])
  }
  expect_refused(predict(fit, data.frame(conc = 1, state = "other")), "new level \"other\"")
})
