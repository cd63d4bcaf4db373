# `n` values of a random type, with ties, and often with missing and infinite ones.
untidy_values <- function(n, type = sample(c("double", "integer", "logical"), 1, prob = 3:1)) {
  x <- switch(type,
    double = if (runif(1) < 0.5) rnorm(n) else round(rnorm(n, 1), 1),
    integer = sample(-3:4, n, replace = TRUE),
    logical = runif(n) < 0.7
  )
  special <- if (type == "double") list(NA, NaN, Inf, -Inf) else list(NA)
  for (value in special) x[runif(n) < sample(c(0, 0, 0, 1 / n, 0.2), 1)] <- value
  x
}

summary_functions <- c(
  "sum", "prod", "min", "max", "range", "mean", "var", "sd", "median", "which.min", "which.max",
  "any", "all"
)

# The greatest relative error of any element.
worst_error <- function(actual, expected) max(abs(as.vector(actual) / as.vector(expected) - 1))
