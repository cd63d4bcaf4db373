# Central differences of the fourth order, by each number of `theta`, which `f` gets on the device.
finite_differences <- function(f, theta, ..., step = 1e-3) {
  flat <- unlist(theta, use.names = FALSE)
  at <- function(i, by) {
    moved <- replace(flat, i, flat[i] + by * step)
    taken <- 0
    refill <- function(x) {
      x[] <- moved[taken + seq_along(x)]
      taken <<- taken + length(x)
      gpu_array(x)
    }
    as.vector(f(if (is.list(theta)) rapply(theta, refill, how = "replace") else refill(theta), ...))
  }
  vapply(seq_along(flat), function(i) {
    (8 * (at(i, 1) - at(i, -1)) - (at(i, 2) - at(i, -2))) / (12 * step)
  }, 0)
}

on_device_leaves <- function(theta, precision = NULL) {
  if (is.list(theta)) lapply(theta, on_device_leaves, precision) else gpu_array(theta, precision)
}

flat_numbers <- function(x) {
  if (is.list(x)) unlist(lapply(unname(x), flat_numbers)) else as.vector(x)
}

# gpu_grad(f) has the value of `f`, and its finite differences.
expect_gradient <- function(f, theta, ..., tolerance = 1e-7, step = 1e-3, label = substitute(f)) {
  gradient <- gpu_grad(f)(on_device_leaves(theta), ...)
  actual <- c(attr(gradient, "value"), flat_numbers(gradient))
  expected <- c(
    as.vector(f(on_device_leaves(theta), ...)), finite_differences(f, theta, ..., step = step)
  )
  error <- if (length(actual) == length(expected)) {
    errors <- abs(actual - expected)
    c(errors[1] / max(1, abs(expected[1])), errors[-1] / max(1, abs(expected[-1])))
  } else {
    Inf
  }
  testthat::expect(
    isTRUE(max(error) <= tolerance),
    sprintf("The gradient of %s is off by %.3g.", deparse1(label), max(error))
  )
}

# A number to which each element of `x` matters in its own way.
weighted_total <- function(x) sum(x * cos(seq_along(x)))

# The same check for each of the expressions in `...`, which give arrays from `x`.
expect_gradients <- function(x, ..., tolerance = 1e-7) {
  for (code in as.list(substitute(list(...)))[-1]) {
    f <- as.function(c(formals(identity), call("weighted_total", code)), parent.frame())
    expect_gradient(f, x, tolerance = tolerance, label = code)
  }
}

# How many commands the latest recording of a compiled function replays.
command_count <- function(f) {
  cudastat:::describe_program(environment(f)$cache$recordings[[1]])$commands
}
