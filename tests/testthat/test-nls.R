dose <- c(0, 2^(-5:5))
dose_response <- y ~ low + (high - low) / (1 + (dose / ec50)^hill)
dose_start <- c(low = 0, high = 90, ec50 = 2, hill = 1)

dose_curves <- function(n, sd = 3) {
  matrix(rnorm(12 * n, 5 + 95 / (1 + (dose / rep(exp(runif(n, -1, 1)), each = 12))^1.3), sd), 12)
}

expect_like_nls <- function(fit, reference, tolerance = 1e-5) {
  expect_converged(fit)
  expect_parameters(fit, coef(reference), tolerance)
  errors <- unlist(fit[paste0("se_", names(coef(reference)))])
  expect_close(errors / sqrt(diag(vcov(reference))), rep(1, length(errors)), 10 * tolerance)
  expect_close(fit$deviance, deviance(reference), 1e-8)
}

test_on_devices("each column is fitted as nls fits it, dose 0 included", {
  y <- dose_curves(37)
  y[c(2, 7), 5] <- NA
  fits <- gpu_nls(dose_response, list(y = y), dose_start)
  expect_identical(fits$nobs, ifelse(1:37 == 5, 10L, 12L))
  for (i in c(1, 5, 37)) {
    near <- signif(coef(fits)[i, ], 2)
    reference <- close_nls(dose_response, data.frame(y = y[, i], dose), near)
    expect_like_nls(fits[i, ], reference)
    expect_close(c(na.omit(residuals(fits[i, ]))), c(residuals(reference)), 1e-5)
    expect_close(predict(fits, list(dose = 1:3))[, i], predict(reference, list(dose = 1:3)), 1e-6)
  }
  withr::local_options(cudastat.chunk_size = 5)
  expect_identical(coef(gpu_nls(dose_response, list(y = y), dose_start)), coef(fits))
  table <- gpu_nls(dose_response, list(y = gpu_array(y, "single")), fits, collect = FALSE)
  expect_on_device(table)
  expect_close(as.matrix(table)[, 1:4], coef(fits), 1e-4)
})

test_on_devices("groups of very unequal size are fitted each by itself", {
  sizes <- c(1, 3, 9, 40, 130, 700, 8200)
  data <- data.frame(id = rep(seq_along(sizes), sizes), x = runif(sum(sizes), 0, 3))
  data$`plate no` <- factor(ifelse(data$id %% 2 == 1, "b", "a"), c("b", "a"))
  data$y <- data$id * exp(-0.7 * data$x) + rnorm(nrow(data), sd = 0.02)
  data$w <- runif(nrow(data), 0.5, 2)
  data$x[100] <- NA
  data <- data[sample(nrow(data)), ]
  formula <- y ~ a * exp(-k * x)
  fits <- gpu_nls(formula, data, c(a = 2, k = 1), by = c("plate no", "id"), weights = w)
  expect_identical(names(fits)[1:4], c("plate no", "id", "a", "k"))
  expect_identical(fits$id, c(1L, 3L, 5L, 7L, 2L, 4L, 6L))
  expect_identical(as.character(fits$status[1]), "unusable")
  for (id in 2:7) {
    own <- data[data$id == id, ]
    reference <- close_nls(formula, own, c(a = id, k = 0.7), weights = w)
    expect_like_nls(fits[fits$id == id, ], reference)
  }
  row <- match(data$id, fits$id)
  expect_close(residuals(fits), data$y - fits$a[row] * exp(-fits$k[row] * data$x))
  new <- data.frame(x = 0, id = c(4, 99), `plate no` = "a", check.names = FALSE)
  expect_close(predict(fits, new), c(fits$a[6], NA))

  again <- gpu_nls(formula, data, fits[7:1, ], by = ~ `plate no` + id, weights = w, maxit = 0)
  expect_identical(coef(again), coef(fits))
})

test_on_devices("predictors may be shared, each fit's own, or one number for each fit", {
  time <- matrix(runif(8 * 20, 0, 4), 8)
  shift <- matrix(rnorm(20), 1)
  slope <- 1:8
  truth <- data.frame(a = runif(20, 1, 9), k = runif(20, 0.3, 1))
  scale <- 2
  each <- function(x) rep(x, each = 8)
  y <- each(truth$a) * exp(-each(truth$k) * time) + each(shift) * slope / scale
  fits <- gpu_nls(y ~ a * exp(-k * time) + shift * slope / scale, start = list(a = y[1, ], k = 1))
  expect_converged(fits)
  expect_parameters(fits, truth, 1e-10)
  expect_close(fitted(fits[c(9, 2), ]), y[, c(9, 2)], 1e-10)
})

test_on_devices("self-starting models need no start", {
  fits <- gpu_nls(density ~ SSlogis(log(conc), Asym, xmid, scal), DNase, by = "Run")
  expect_identical(fits$Run, sort(unique(DNase$Run)))
  run <- DNase[DNase$Run == "3", ]
  expect_like_nls(fits[fits$Run == "3", ], close_nls(formula(fits), run))
  falling <- gpu_nls(density ~ SSlogis(-log(conc), Asym, xmid, scal), DNase, by = "Run")
  expect_close(falling$scal, -fits$scal, 1e-6)

  fits <- gpu_nls(rate ~ SSmicmen(conc, Vm, K), Puromycin, by = "state")
  treated <- Puromycin[Puromycin$state == "treated", ]
  expect_like_nls(fits[1, ], close_nls(formula(fits), treated))

  y <- dose_curves(100)
  fits <- gpu_nls(y ~ SSfpl(log(dose), high, low, middle, scale))
  expect_converged(fits)
  expect_close(fits$deviance, gpu_nls(dose_response, list(y = y), dose_start)$deviance, 1e-9)
})

test_on_devices("bounds, fixed parameters and the Poisson likelihood work for curves", {
  y <- dose_curves(1)[, 1]
  reference <- close_nls(y ~ 7 + (high - 7) / (1 + dose / ec50), start = dose_start[2:3])
  fit <- gpu_nls(
    dose_response, list(y = y), dose_start[-1],
    fixed = c(low = 7), upper = c(hill = 1)
  )
  expect_converged(fit)
  expect_parameters(fit, c(coef(reference), hill = 1, low = 7), 1e-5)

  x <- 1:30 / 10
  counts <- rpois(30, exp(2 - x))
  fit <- gpu_nls(counts ~ exp(a + b * x), start = c(a = 0, b = 0), estimator = "poisson")
  reference <- glm(counts ~ x, poisson, control = list(epsilon = 1e-14))
  expect_close(unlist(fit[1:4]), c(coef(summary(reference))[, 1:2]), 1e-4)
})

test_on_devices("twenty parameters are fitted", {
  x <- seq(0, 2 * pi, length.out = 90)
  formula <- reformulate(sprintf("b[%d] * sin(%d * x)", 1:20, 1:20), "y")
  y <- rnorm(90)
  fit <- gpu_nls(formula, start = list(b = rep(1, 20)), se = "sandwich")
  expect_converged(fit)
  expect_close(c(coef(fit)), qr.coef(qr(sin(outer(x, 1:20))), y), 1e-6)
})

test_on_devices("a fit that cannot be made says why", {
  x <- 1:6
  status <- function(formula, start) {
    as.character(gpu_nls(formula, list(y = 2 * x + sin(x)), start)$status)
  }
  expect_identical(status(y ~ a * b * x, c(a = 1, b = 1)), "singular")
  expect_identical(status(y ~ log(a) * x, c(a = -1)), "unusable")
  expect_identical(status(y ~ abs(a) + 3 * x, c(a = 1.3)), "stalled")
  flat <- gpu_nls(dose_response, list(y = rep(50, 12)), dose_start)
  expect_false(flat$status == "converged")
})

# A GPU compiles each formula for seconds, so they are in shares that can run side by side.
for (share in 1:5) {
  test_on_devices(paste("NIST's certified values are reached from both starts, share", share), {
    problems <- read.csv(outside_data("nist-nls", "problems.csv"))
    expect_length(unique(problems$name), 19)
    for (problem in split(problems, problems$name)[seq(share, 19, by = 5)]) {
      data <- read.csv(outside_data("nist-nls", paste0(problem$name[1], ".csv")))
      data[[1]] <- cbind(data[[1]], data[[1]])
      start <- rbind(setNames(problem$start1, problem$parameter), problem$start2)
      fits <- gpu_nls(as.formula(problem$formula[1]), data, start)
      expect_converged(fits)
      expect_lt(max(abs(t(coef(fits)) / problem$certified - 1)), 1e-4, label = problem$name[1])
      errors <- unlist(fits[2, paste0("se_", problem$parameter)])
      expect_close(errors / problem$certified_sd, rep(1, nrow(problem)), 2e-3)
    }
  })
}

test_on_devices("a failed allocation is a clean error for curves", {
  y <- dose_curves(3)
  expect_survives_failed_allocations(gpu_nls(dose_response, list(y = y), dose_start))
})

test_on_devices("a fit keeps the constants and helpers that it was made with", {
  data <- data.frame(x = 1:5, y = c(2, 4.1, 6, 8.2, 9.9))
  k <- 2
  settings <- list(shift = 0.5)
  scaled <- function(value) value * k
  fit <- gpu_nls(y ~ scaled(a) * (x + settings$shift) / k + k * b, data, c(a = 1, b = 0))
  expected <- unname(predict(lm(y ~ x, data), list(x = 6:7)))
  k <- 5
  settings$shift <- 9
  scaled <- identity
  expect_close(predict(fit, list(x = 6:7)), expected, 1e-8)

  environment(attr(fit, "model")$formula) <- globalenv()
  file <- withr::local_tempfile()
  saveRDS(fit, file)
  reopened <- in_new_process(bquote({
    library(cudastat)
    predict(readRDS(.(file)), list(x = 6:7))
  }))
  expect_close(reopened, expected, 1e-8)
})

test_on_devices("confint() gives each curve the Wald intervals of nls()", {
  fits <- gpu_nls(rate ~ SSmicmen(conc, Vm, K), Puromycin, by = "state")
  untreated <- Puromycin[Puromycin$state == "untreated", ]
  wald <- function(one) {
    half <- qt(0.95, df.residual(one)) * sqrt(diag(vcov(one)))
    c(rbind(coef(one) - half, coef(one) + half))
  }
  limits <- confint(fits, level = 0.9)
  expect_identical(colnames(limits), c("Vm_lower", "Vm_upper", "K_lower", "K_upper"))
  expect_close(unname(limits[2, ]), wald(nls(rate ~ SSmicmen(conc, Vm, K), untreated)), 1e-5)
  held <- gpu_nls(rate ~ Vm * conc / (K + conc), untreated, c(Vm = 99), fixed = c(K = 0.05))
  one <- nls(rate ~ Vm * conc / (0.05 + conc), untreated, c(Vm = 99))
  expect_close(c(confint(held, "Vm", 0.9)), wald(one), 1e-5)
  expect_identical(confint(fits, 2), confint(fits, "K"))
  expect_refused(confint(fits, "k"), "`parm`")
  expect_refused(confint(gpu_nls(rate ~ SSmicmen(conc, Vm, K), Puromycin, se = "none")), "se_Vm")
})
