local_cpu()

test_that("a table keeps its class and methods when rows are filtered or saved", {
  spots <- with_poisson_noise(draw_spots(scattered_spots(30)))
  fits <- gpu_fit_gauss2d(spots, "elliptic", integrate = TRUE, precision = "double")
  expect_identical(levels(fits$status)[1], "converged")
  some <- unserialize(serialize(subset(fits, x > 4)[3:1, ], NULL))
  expect_s3_class(some, "gpu_spots")
  expect_close(colSums(residuals(some)^2, dims = 2), some$deviance, 1e-6)
  expect_close(fitted(some) + residuals(some), spots[, , some$spot])
  expect_identical(colnames(coef(some)), names(fits)[1:6])
  expect_identical(class(as.data.frame(some)), "data.frame")
  expect_refused(coef(fits[c("x", "y")]), "lost its column `amplitude`")

  withr::local_pdf(NULL)
  expect_no_error(plot(some[2, ]))
  expect_no_error(plot(some))
  expect_identical(par("mfrow"), c(1L, 1L))
})

test_that("a large array is not kept, and can be given again", {
  spots <- array(draw_spots(spot_s), c(7, 7, 21000))
  fit <- gpu_fit_gauss2d(spots)[20000, ]
  expect_lt(length(serialize(fit, NULL)), 1e4)
  expect_refused(residuals(fit), "give them as `spots`")
  expect_lt(max(abs(residuals(fit, spots))), 1e-3)
  expect_refused(residuals(fit, spots[, , 1:2]), "7 x 7 x 21000")
})

test_that("the names of spots and of columns name the rows", {
  spots <- structure(draw_spots(spot_s[c(1, 1), ]), dimnames = list(NULL, NULL, c("a", "b")))
  expect_identical(rownames(gpu_fit_gauss2d(spots)), c("a", "b"))
  y <- cbind(u = 1:3, v = 2:4)
  expect_identical(rownames(gpu_nls(y ~ a * x, list(x = 1:3), c(a = 1))), c("u", "v"))
})

test_that("tables of different data are joined without their data", {
  first <- gpu_fit_gauss2d(draw_spots(spot_s))
  second <- gpu_fit_gauss2d(2 * draw_spots(spot_s))
  expect_lt(max(abs(residuals(rbind(first, first)))), 1e-3)
  expect_refused(residuals(rbind(first, second)), "has not kept")
  curves <- lapply(1:2, function(i) gpu_nls(y ~ a * x, list(x = 1:3, y = i * 1:3), c(a = 1)))
  expect_identical(class(do.call(rbind, curves)), "data.frame")
})

test_that("print and summary count the statuses", {
  spots <- draw_spots(scattered_spots(25))
  spots[, , 25] <- NA
  fits <- gpu_fit_gauss2d(spots, se = "none")
  expect_output(print(fits), "15 more rows. In all: 24 converged, 1 unusable.", fixed = TRUE)
  expect_output(print(fits, n = Inf), "unusable +25")
  expect_close(summary(fits)$estimates["x", 1:3], quantile(fits$x[-25], 1:3 / 4))
  expect_output(print(summary(fits)), "24 converged, 1 unusable\n\nEstimates:\n.*median se")
  expect_output(print(summary(fits[0, ])), "none")
})

test_that("curves are plotted against their one variable, or against the fitted values", {
  withr::local_pdf(NULL)
  expect_no_error(plot(gpu_nls(rate ~ SSmicmen(conc, Vm, K), Puromycin, by = "state"), log = "x"))
  expect_no_error(plot(gpu_nls(mpg ~ a * wt^b + hp / 100, mtcars, c(a = 30, b = -1))))
  y <- cbind(1:5 + sin(1:5), NA)
  expect_no_error(plot(gpu_nls(y ~ a * x, list(x = 1:5), c(a = 1))))
})

test_that("groups name the rows of estimates, limits and uncollected fits", {
  fit <- function(data, ...) gpu_nls(rate ~ SSmicmen(conc, Vm, K), data, by = "state", ...)
  states <- levels(Puromycin$state)
  fits <- fit(Puromycin)[2:1, ]
  for (rows in list(coef(fits), confint(fits), confint(fits, "K", method = "profile"))) {
    expect_identical(rownames(rows), rev(states))
  }
  pieces <- gpu_chunks(function(i) Puromycin[Puromycin$state == states[i], ], 2)
  for (data in list(Puromycin, pieces)) {
    expect_identical(rownames(fit(data, collect = FALSE)), states)
  }
})
