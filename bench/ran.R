# Resource-allocating networks. Arguments pick cases: series, rows and tabular.
source("bench/common.R")

relative_error <- function(predicted, truth) sqrt(mean((predicted - truth)^2)) / sd(truth)
describe <- function(fit, x, y) {
  sprintf("%d units, normalised RMSE %.3f", nrow(fit$centers), relative_error(predict(fit, x), y))
}

set.seed(1)
if (wanted("series")) {
  series <- read.csv(data_file("learning", "ran", "mackey_glass.csv.gz"))$x
  lagged <- function(i) matrix(series[outer(i, c(0, 6, 12, 18), "-")], ncol = 4)
  seconds <- median_time(fit <- gpu_ran(lagged(201:3200), series[201:3200 + 85]), 1)
  truth <- series[3901:4400 + 85]
  stopifnot(relative_error(predict(fit, lagged(3901:4400)), truth) < 0.07, nrow(fit$centers) <= 150)
  report("Mackey-Glass, 3000 rows", seconds, note = describe(fit, lagged(3901:4400), truth))
}

if (wanted("rows")) {
  surface <- function(x) sin(6 * x[, 1]) * cos(4 * x[, 2]) + x[, 3]
  test <- matrix(runif(3e6), ncol = 3)
  for (n in c(1e4, 3e4, 1e5)) {
    x <- matrix(runif(3 * n), n)
    seconds <- gpu_time(fit <- gpu_ran(x, surface(x) + rnorm(n, sd = 0.1)))
    report(sprintf("%.0f noisy rows of 3", n), seconds, note = describe(fit, x, surface(x)))
  }
  report("  predicting a million", median_time(predict(fit, test), 1))
}

# The normalised RMSE, or the share of wrong classes, on 30% of the rows, over five splits.
if (wanted("tabular")) {
  from <- function(name, package) get(data(list = name, package = package, envir = environment()))
  cases <- list(
    airquality = list(Ozone ~ ., na.omit(airquality)), quakes = list(depth ~ ., quakes),
    Servo = list(Class ~ ., from("Servo", "mlbench")), swiss = list(Fertility ~ ., swiss),
    cpus = list(perf ~ ., MASS::cpus[2:8]), fgl = list(type ~ ., MASS::fgl),
    Vowel = list(Class ~ ., from("Vowel", "mlbench")[-1]),
    Ionosphere = list(Class ~ ., from("Ionosphere", "mlbench")[-2])
  )
  errors <- vapply(cases, function(case) {
    d <- case[[2]]
    y <- d[[all.vars(case[[1]])[1]]]
    rowMeans(replicate(5, {
      rows <- sample(nrow(d), 0.7 * nrow(d))
      linear <- if (is.factor(y)) function(...) nnet::multinom(..., trace = FALSE) else lm
      vapply(c(gpu_ran = gpu_ran, gpu_rbf = gpu_rbf, linear = linear), function(model) {
        predicted <- predict(model(case[[1]], d[rows, ]), d[-rows, ])
        if (is.factor(y)) mean(predicted != y[-rows]) else relative_error(predicted, y[-rows])
      }, 0)
    }))
  }, numeric(3))
  print(round(t(errors), 3))
}
