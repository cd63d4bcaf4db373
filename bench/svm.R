# Support vector machines, beside e1071 on one core of the CPU, or on the GPU beside the build of
# ThunderSVM in THUNDERSVM_LIBRARY. Arguments pick cases: a9a, letter, search and large.
# Our time is the whole call, from an R matrix to the fit.
source("bench/common.R")
source("tests/testthat/helper-svm.R")
set.seed(1)
if (!on_gpu) options(cudastat.threads = 1)
reference <- read.csv(data_file("learning", "svm", "reference.csv"))

# The processor's time, which other work on the machine changes less.
processor_time <- function(expr) sum(system.time(expr)[c("user.self", "sys.self")])

seconds_of <- function(f, times = 3) {
  if (on_gpu) median_time(f(), times) else median(replicate(times, processor_time(f())))
}

thundersvm_time <- function(train, row) {
  if (!with_peers || !nzchar(Sys.getenv("THUNDERSVM_LIBRARY"))) {
    return(NA)
  }
  path <- tempfile()
  on.exit(unlink(path))
  writeBin(c(t(cbind(train$x, as.integer(train$y)))), path)
  found <- run_peer("svm.py", path, ncol(train$x), row$gamma, row$cost)
  cat("ThunderSVM keeps", found["support_vectors"], "support vectors\n")
  found["seconds"]
}

time_reference <- function(case, name, gpu_target, cpu_target) {
  row <- reference[reference$data == name, ]
  data <- svm_reference_data(name, data_file)
  fit_with <- function(svm, ...) {
    svm(data$train$x, data$train$y, gamma = row$gamma, cost = row$cost, scale = FALSE, ...)
  }
  fit <- fit_with(gpu_svm)
  accuracy <- svm_test_figure(fit, data$test, row$metric)
  stopifnot(abs(fit$objective / row$objective - 1) < 1e-4, abs(accuracy - row$value) < 0.002)
  note <- sprintf("%d support vectors, accuracy %.4f", fit$tot.nSV, accuracy)
  seconds <- seconds_of(function() fit_with(gpu_svm))
  if (on_gpu) {
    report(case, seconds, "ThunderSVM", thundersvm_time(data$train, row), gpu_target, note)
  } else {
    peer <- processor_time(fit_with(e1071::svm, cachesize = 1000, fitted = FALSE))
    report(case, seconds, "e1071", peer, cpu_target, note)
  }
  in_double <- function() fit_with(gpu_svm, precision = "double")
  report("  with the kernel in double", seconds_of(in_double, 1))
  report("  predicting the test rows", seconds_of(function() predict(fit, data$test$x), 1))
}

if (wanted("a9a")) time_reference("SVM, a9a, 32,561 x 123", "a9a", 3, 10)
if (wanted("letter")) time_reference("SVM, Letter, 26 classes", "mlbench::LetterRecognition", 20, 3)

if (wanted("search")) {
  train <- svm_reference_data("mlbench::Satellite", data_file)$train
  search <- function() gpu_svm(train$x, train$y, cost = 4^(-1:3), gamma = 3^(-4:-1))
  report("SVM, Satellite, 20 settings by 5 folds", seconds_of(search, 1))
}

if (wanted("large") && on_gpu) {
  x <- matrix(rnorm(5.1e5 * 50), ncol = 50)
  y <- x[, 1] * x[, 2] + rowSums(x[, 3:6]) + rnorm(nrow(x), sd = 0.5) > 0
  test <- 1:1e4
  train <- x[-test, ]
  options(cudastat.memory_limit = 8 * 2^30)
  gc()
  gpu_memory(reset = TRUE)
  seconds <- gpu_time(fit <- gpu_svm(train, y[-test]))
  accuracy <- mean(predict(fit, x[test, ]) == y[test])
  stopifnot(fit$converged, accuracy > 0.9)
  report("SVM, 500,000 x 50, within 8 GiB", seconds, note = sprintf(
    "%d support vectors, accuracy %.4f, peak %.1f GiB", fit$tot.nSV, accuracy,
    gpu_memory()$peak / 2^30
  ))
}
