# Compiles `f`, and expects what `f` gives: at the first call, which records, and at later ones.
expect_compiles_to_same <- function(f, ..., tolerance = 1e-12, calls = 4) {
  list(...) # evaluates them, which may draw
  compiled <- gpu_compile(f)
  for (seed in seq_len(calls)) {
    set.seed(seed)
    expected <- f(...)
    after <- runif(1)
    set.seed(seed)
    expect_same_results(compiled(...), expected, tolerance)
    testthat::expect_identical(runif(1), after)
  }
  invisible(compiled)
}

expect_same_results <- function(actual, expected, tolerance = 1e-12) {
  testthat::expect_identical(typeof(actual), typeof(expected))
  testthat::expect_mapequal(c(attributes(actual), x = 1), c(attributes(expected), x = 1))
  if (is.list(expected)) {
    for (i in seq_along(expected)) expect_same_results(actual[[i]], expected[[i]], tolerance)
  } else if (is.numeric(expected) || is.logical(expected)) {
    expect_close(actual, expected, tolerance)
  } else {
    testthat::expect_identical(actual, expected)
  }
}

recordings_of <- function(compiled) environment(compiled)$cache$recordings

commands_of <- function(compiled) describe_program(recordings_of(compiled)[[1]])$commands

# What gpu_iterate() should give, from a loop in R.
iterate_in_r <- function(step, state, n, ..., until = function(state) FALSE, keep = NULL,
                         every = 1) {
  rows <- list()
  for (i in seq_len(n)) {
    state <- step(state, ...)
    is_done <- as.vector(until(state))
    if (!is.null(keep) && i %% every == 0) rows <- c(rows, list(as.vector(keep(state))))
    if (is_done) break
  }
  list(state = state, iterations = i, kept = do.call(rbind, rows))
}

expect_iterates_as_in_r <- function(..., tolerance = 1e-10) {
  list(...)
  set.seed(7)
  expected <- iterate_in_r(...)
  after <- runif(1)
  set.seed(7)
  actual <- gpu_iterate(...)
  testthat::expect_identical(runif(1), after)
  testthat::expect_equal(actual$iterations, expected$iterations)
  expect_same_results(actual$state, expected$state, tolerance)
  if (!is.null(expected$kept)) expect_close(actual$kept, expected$kept, tolerance)
  invisible(actual)
}
