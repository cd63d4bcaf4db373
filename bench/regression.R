# Whole calls of regression and principal components, beside base R and PyTorch. The cases are
# "lm", "glm", "prcomp" and "svd". The CPU back end takes a tenth of the rows.
source("bench/common.R")
set.seed(1)
share <- if (on_gpu) 1 else 0.1

# Ten numbers and a factor of 30 levels.
mixed_data <- function(rows) {
  data <- data.frame(matrix(rnorm(rows * 10), rows), g = factor(sample(30, rows, TRUE)))
  data$y <- data$X1 - data$X2 / 2 + as.integer(data$g) / 30 + rnorm(rows)
  data
}

beside_base <- function(case, ours, base, value, target) {
  base_seconds <- system.time(expected <- value(base()))[["elapsed"]]
  stopifnot(isTRUE(all.equal(value(ours()), expected, tolerance = 1e-9)))
  report(case, median_time(ours(), 3), "base R", base_seconds, if (on_gpu) target else NA)
}

if (wanted("lm")) {
  data <- mixed_data(2e6 * share)
  beside_base(
    sprintf("lm by formula, %g rows, 40 columns", nrow(data)),
    function() gpu_lm(y ~ ., data), function() lm(y ~ ., data), coef, 5
  )
}

if (wanted("glm")) {
  data <- transform(mixed_data(1e6 * share), y = y > 0)
  beside_base(
    sprintf("summary of a logistic glm, %g rows", nrow(data)),
    function() summary(gpu_glm(y ~ ., binomial, data)),
    function() summary(glm(y ~ ., binomial, data)), coef, 10
  )
  x <- gpu_array(model.matrix(y ~ ., data))
  seconds <- median_time(gpu_glm_fit(x, data$y, family = binomial()), 3)
  report("gpu_glm_fit, from the device", seconds)
}

x <- gpu_rnorm(2e5 * share * 200, dim = c(2e5 * share, 200))
if (wanted("prcomp")) {
  plain <- as.matrix(x)
  beside_base(
    sprintf("prcomp, %g x 200", nrow(x)), function() prcomp(x), function() prcomp(plain),
    function(fit) fit$sdev, 50
  )
}

if (wanted("svd")) {
  torch <- if (with_peers) run_peer("linalg.py", "svd") else numeric()
  parts <- svd(x)
  stopifnot(max(abs(parts$u %*% (parts$d * t(parts$v)) - x)) < 1e-11)
  report(sprintf("svd, %g x 200", nrow(x)), median_time(svd(x)), "PyTorch", torch["svd"], 2)
}
