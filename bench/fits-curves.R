# A million dose-response curves of 12 points, from a plain matrix to a data frame; then starts,
# inference and estimators. The cases are fits, long, starts, inference, robust, nstart and
# coverage.
source("bench/common.R")
set.seed(1)

count <- if (on_gpu) 1e6 else 1e5
dose <- c(0, 2^(-5:5))
ec50 <- exp(rnorm(count))
hill <- runif(count, 0.7, 2)
y <- 5 + 95 / (1 + outer(dose, ec50, "/")^rep(hill, each = 12)) + rnorm(12 * count, sd = 4)
formula <- y ~ low + (high - low) / (1 + (dose / ec50)^hill)
start <- c(low = 0, high = 90, ec50 = 2, hill = 1)

if (wanted("fits")) {
  fits <- gpu_nls(formula, list(y = y), start)
  loop <- function() {
    sapply(1:200, function(i) deviance(minpack.lm::nlsLM(formula, list(y = y[, i]), start)))
  }
  converged <- mean(fits$status == "converged")
  stopifnot(converged > 0.995, fits$deviance[1:200] < 1.000001 * loop())
  loop_seconds <- median_time(loop(), 1) * count / 200
  note <- sprintf("%.0f curves, converged %.4f", count, converged)
  seconds <- median_time(gpu_nls(formula, list(y = y), start), 3)
  report("curves, one start for all", seconds, "nlsLM", loop_seconds, note = note)
  if (on_gpu) report_limit("the same", seconds, 0.1)
  seconds <- median_time(gpu_nls(y ~ SSfpl(log(dose), high, low, middle, scale)), 3)
  report("curves, SSfpl", seconds, "nlsLM", loop_seconds)
}

if (wanted("long")) {
  decay <- z ~ a * exp(-k * x) + b
  first <- c(a = 1, k = 1, b = 0)
  shapes <- list(c(1e5, 1), c(2^18, 1), c(3e5, 1), c(1e7, 1), c(2^18, 100), c(3e5, 100), c(1e6, 30))
  for (shape in shapes) {
    x <- seq(0, 5, length.out = shape[1])
    z <- matrix(rnorm(prod(shape), 3 * exp(-0.7 * x) + 1, 0.1), shape[1])
    fit <- function() gpu_nls(decay, list(x = x, z = z), first)
    stopifnot(abs(fit()$k - 0.7) < 0.01)
    seconds <- median_time(fit(), 3)
    peer <- gpu_with("cpu", median_time(fit(), 1))
    report(sprintf("%.0f curves of %.0f points", shape[2], shape[1]), seconds, "the CPU", peer)
  }
}

# Seconds for `f(i)` on all of `count` curves, from the first 50. A failure costs what it took.
looped <- function(f, count) {
  median_time(for (i in 1:50) try(suppressMessages(f(i)), silent = TRUE), 1) * count / 50
}

if (wanted("starts")) {
  x <- c(0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 10, 12, 15)
  models <- alist(
    SSasymp(x, a, b, d), SSbiexp(x, a, b, d, e), SSgompertz(x, a, b, d), SSweibull(x, a, b, d, e)
  )
  truths <- list(c(9, 1, -1), c(7, 0.3, 3, -2), c(9, 5, 0.6), c(9, 7, -3, 2))
  for (k in seq_along(models)) {
    truth <- as.list(setNames(truths[[k]], all.vars(models[[k]])[-1]))
    z <- matrix(rnorm(12 * 1e5, eval(models[[k]], truth), 0.1), 12)
    own <- eval(call("~", quote(z), models[[k]]))
    stopifnot(mean(gpu_nls(own)$deviance < 1.000001 * gpu_nls(own, start = truth)$deviance) > 0.999)
    peer <- looped(function(i) nls(own, data.frame(x, z = z[, i])), 1e5)
    report(paste("100,000 curves,", models[[k]][[1]]), median_time(gpu_nls(own), 1), "nls", peer)
  }
}

if (wanted("inference")) {
  some <- list(y = y[, 1:1e5])
  full <- gpu_nls(formula, some, start)
  less <- gpu_nls(formula, some, start[-4], fixed = c(hill = 1))
  one <- lapply(1:50, function(i) nls(formula, list(y = y[, i]), 1.001 * coef(full)[i, ]))
  one_less <- lapply(1:50, function(i) {
    nls(y ~ low + (high - low) / (1 + dose / ec50), list(y = y[, i]), 1.001 * coef(less)[i, 1:3])
  })
  stopifnot(
    all.equal(vcov(full)[, , 1], vcov(one[[1]]), 1e-4),
    all.equal(c(confint(full[1, ], "ec50", method = "profile")), unname(confint(one[[1]], 3)), 1e-2)
  )
  compare <- function(case, seconds, f) {
    report(paste("100,000 curves,", case), seconds, "nls", looped(f, 1e5))
  }
  compare("vcov", median_time(vcov(full), 3), function(i) vcov(one[[i]]))
  compare("AIC", median_time(AIC(full), 3), function(i) AIC(one[[i]]))
  compare("anova", median_time(anova(less, full), 3), function(i) anova(one_less[[i]], one[[i]]))
  seconds <- median_time(confint(full, "ec50", method = "profile"), 1)
  compare("profile of ec50", seconds, function(i) confint(one[[i]], "ec50"))
  report("100,000 curves, prediction bands", median_time(predict(full, interval = "prediction"), 3))
}

if (wanted("robust")) {
  some <- count / 10
  wells <- 10^seq(-2, 2, length.out = 10)
  z <- matrix(rnorm(10 * some, 5 + 95 / (1 + wells^1.2), 3), 10)
  at <- cbind(sample(10, some, replace = TRUE), seq_len(some))
  for (shift in c(0, 45)) {
    plate <- list(dose = wells, y = replace(z, at, z[at] + c(-shift, shift)))
    for (estimator in c("ls", "robust")) {
      fit <- function() gpu_nls(formula, plate, start, estimator = estimator)
      fits <- fit()
      sound <- fits$status == "converged" & abs(log(abs(fits$ec50))) < log(1.5)
      limits <- confint(fits[fits$status == "converged", ], "ec50")
      covered <- mean(limits[, 1] < 1 & limits[, 2] > 1)
      stopifnot(estimator == "ls" || mean(sound) > 0.9)
      note <- sprintf("%.0f curves, spoilt %.4f, covered %.3f", some, 1 - mean(sound), covered)
      report(paste0("outlier of ", shift, ", ", estimator), median_time(fit(), 1), note = note)
    }
  }
}

if (wanted("nstart")) {
  some <- count / 10
  t <- 50 * 2^(0:6)
  truth <- cbind(a = 1000, b = 1950, T1 = runif(some, 200, 2500))
  z <- abs(1000 - 1950 * exp(-outer(t, truth[, "T1"], "/")) + rnorm(7 * some, sd = 15))
  recovery <- z ~ abs(a - b * exp(-t / T1))
  least <- gpu_nls(recovery, start = truth)$deviance
  for (nstart in c(1, 4, 8)) {
    fit <- function() gpu_nls(recovery, start = c(a = 800, b = 1600, T1 = 1000), nstart = nstart)
    wrong <- mean(fit()$deviance > 1.001 * least)
    stopifnot(nstart < 8 || wrong < 0.005)
    note <- sprintf("%.0f curves, wrong minimum %.4f", some, wrong)
    report(paste("inversion recovery, nstart", nstart), median_time(fit(), 1), note = note)
  }
}

if (wanted("coverage")) {
  cover <- function(fits, name, truth) {
    fits <- fits[fits$status == "converged", ]
    for (method in c("wald", "profile")) {
      limits <- confint(fits, name, method = method)
      covered <- (limits[, 1] <= truth & truth <= limits[, 2]) %in% TRUE
      cat(sprintf("%-44s %-5s %-8s %.3f\n", deparse1(formula(fits)), name, method, mean(covered)))
    }
  }
  set.seed(2)
  x <- 1:6
  z <- matrix(rnorm(6 * 1e4, 10 * x / (5 + x), 0.6), 6)
  cover(gpu_nls(z ~ SSmicmen(x, Vm, K)), "K", 5)
  x <- 0:15
  z <- matrix(rpois(16 * 1e4, 30 * exp(-x / 2) + 0.3), 16)
  decay <- z ~ a * exp(-k * x) + b
  first <- c(a = 20, k = 1, b = 1)
  cover(gpu_nls(decay, NULL, first, estimator = "poisson", lower = c(b = 0)), "b", 0.3)
}
