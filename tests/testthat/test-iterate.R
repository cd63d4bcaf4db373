metropolis <- function(x, scale = 1) {
  proposal <- x + scale * gpu_rnorm(length(x))
  ifelse(log(gpu_runif(length(x))) < (x^2 - proposal^2) / 2, proposal, x)
}

test_on_devices("a loop gives what R's loop gives, draws and kept rows too", {
  x <- gpu_array(rnorm(101))
  for (n in c(1, 2, 3, 300)) expect_iterates_as_in_r(metropolis, x, n, scale = 2)
  for (every in c(1, 3, 7, 50, 100)) {
    expect_iterates_as_in_r(metropolis, x, 431, keep = function(x) x[1:3], every = every)
  }
  expect_iterates_as_in_r(metropolis, x, 250, keep = function(x) mean(x) + gpu_rexp(2), every = 4)
})

test_on_devices("`until` ends the loop at its very step", {
  step <- function(s) list(x = metropolis(rev(s$x)), count = s$count + 1)
  state <- list(x = gpu_array(rnorm(20)), count = 0)
  for (last in c(1, 2, 3, 4, 37, 200, 201, 500)) {
    run <- expect_iterates_as_in_r(
      step, state, 400,
      until = function(s) s$count >= last, keep = function(s) s$x, every = 1 + last %% 2
    )
    expect_equal(run$iterations, min(last, 400))
  }
  expect_equal(gpu_iterate(function(x) x / 2, 1, Inf, until = function(x) x < 1e-3)$iterations, 10)
  expect_error(gpu_iterate(function(x) x - 1, 3, 9, until = function(x) sqrt(x) > 5), "gave NA")
})

test_on_devices("parts of the state may swap, stay, repeat and be assigned to", {
  step <- function(s) {
    s$trace[s$i] <- sum(s$a)
    s$trace[1] <- 0
    list(
      a = s$b, b = s$a / 2 + gpu_shift(s$b, 1, "wrap") / 3, same = s$same, again = s$b,
      trace = s$trace, i = s$i + 1L, label = s$label
    )
  }
  a <- gpu_array(rnorm(5000))
  state <- list(
    a = a, b = a^2, same = a, again = a, trace = gpu_array(numeric(160)), i = 1L, label = "x"
  )
  for (n in c(1, 150, 151)) expect_iterates_as_in_r(step, state, n)
  expect_error(gpu_iterate(step, state, 200), "out of bounds.*s\\$trace\\[s\\$i\\]")
  lagged <- function(s) list(s[[1]] + s[[2]] / 2, s[[1]])
  expect_iterates_as_in_r(lagged, list(a, a * 2), 41)
  expect_identical(as.vector(state$b), as.vector(a^2))
})

test_on_devices("the state may settle into its form", {
  x <- gpu_array(matrix(rnorm(300), 100))
  y <- rnorm(100)
  descend <- function(b) b - 0.003 * crossprod(x, x %*% b - y)
  expect_iterates_as_in_r(descend, numeric(3), 100, keep = identity, every = 3)
  single <- gpu_array(runif(7), "single")
  sum_up <- function(s) list(x = s$x * 0.5 + single, total = s$total + sum(s$x), best = max(s$x))
  expect_iterates_as_in_r(sum_up, list(x = 0, total = 0L, best = NA), 20, tolerance = 1e-6)
  expect_error(gpu_iterate(function(x) c(x, 1), 1, 10), "keep the form.*from 5 double to 6 double")
  expect_error(gpu_iterate(function(x) NULL, 1, 10), "must give the next state")
})

test_on_devices("kept rows have names, and are plain where the state is", {
  keep <- function(x) list(x, s = sum(x))
  run <- gpu_iterate(function(x) x + 1, c(a = 0, b = 10), 6, keep = keep, every = 2)
  expect_identical(run$kept, cbind(a = c(2, 4, 6), b = c(12, 14, 16), s = c(14, 18, 22)))
  none <- gpu_iterate(function(x) x + 1, c(0, 1), 0, keep = identity)
  expect_identical(none, list(state = c(0, 1), iterations = 0, kept = matrix(0, 0, 2)))
  expect_on_device(gpu_iterate(metropolis, gpu_rnorm(3), 2, keep = identity)$kept)
  expect_null(gpu_iterate(metropolis, gpu_rnorm(3), 2)$kept)
})

test_on_devices("a compiled step keeps its loop, and loops nest", {
  scale <- 1
  step <- gpu_compile(function(x, by) x * scale + by)
  x <- gpu_array(c(0, 1))
  for (by in 1:3) expect_close(gpu_iterate(step, x, 200, by = by)$state, c(0, 1) + 200 * by)
  expect_length(environment(step)$cache$loop$recordings, 1)
  scale <- 0
  expect_close(gpu_iterate(step, x, 200, by = 5L)$state, c(5, 5))
  expect_iterates_as_in_r(function(x) gpu_iterate(metropolis, x, 3)$state, x, 5)
})

test_on_devices("a loop refuses what it cannot do", {
  step <- function(x) x + 1
  expect_error(gpu_iterate(step, "a", 1), "`state` must be")
  expect_error(gpu_iterate(step, 1, Inf), "`n` must be")
  expect_error(gpu_iterate(step, 1, 5, every = 2), "`keep`, which is not given")
  expect_error(gpu_iterate(step, 1:2, 5, until = function(x) x > 3), "one logical")
  expect_error(gpu_iterate(step, 1, 5, keep = function(x) "a"), "must give numbers")
  expect_error(gpu_iterate(step, 1, 1e15, keep = identity), class = "cudastat_error_memory")
  expect_error(gpu_iterate(function(x) if (x > 0) x else -x, 1, 5), "if \\(x > 0\\)")
  k <- 0
  counts <- function(x) {
    k <<- k + 1
    x + k
  }
  expect_error(gpu_iterate(counts, 1, 5), "reads `k` from outside and also changes it")
})

test_on_devices("a loop can be interrupted, and allocates no more for more steps", {
  x <- gpu_rnorm(1000)
  arm <- function(fault, n) .Call(ffi_arm_fault, list(fault = fault, n = n))
  allocations <- function(n) {
    arm("allocation", 1e9)
    gpu_iterate(function(x) metropolis(x) - mean(x), x, n)
    1e9 - arm("allocation", 0)
  }
  allocations(3)
  expect_equal(allocations(2000), allocations(10))
  before <- settled_memory()
  arm("interrupt", 50)
  expect_true(tryCatch(gpu_iterate(metropolis, x, 1e12), interrupt = function(e) TRUE))
  expect_lte(settled_memory(), before)
})

kinds_of_move <- alist(
  a * 0.5 + b, tanh(a - b), a, rev(a), gpu_shift(a, 1, "wrap") - b / 2, a - mean(b),
  cumsum(a) / 40, ifelse(a > b, a / 2, b), replace(a, 2:3, b[5:6]), c(a[-1], max(b)),
  a / 2 + gpu_rnorm(40), drop(mixing %*% a), a[places], pmin(a, gpu_runif(40)) * any(b > 0)
)

# A step that rewrites the parts of a state from one another, in a random order and by random moves.
random_step <- function(moves) {
  part <- function() bquote(s[[.(sample(4, 1))]])
  move <- function() {
    do.call(substitute, list(sample(kinds_of_move, 1)[[1]], list(a = part(), b = part())))
  }
  lines <- replicate(moves, call("<-", part(), move()))
  data <- list(mixing = gpu_array(matrix(rnorm(1600, sd = 0.1), 40)), places = sample(40, 40, TRUE))
  code <- as.call(c(as.name("{"), lines, quote(s)))
  as.function(c(formals(function(s) NULL), code), list2env(data))
}

test_on_devices("random steps give the same state plain and recorded", {
  for (trial in seq_len(if (device == "cpu") 60 else 8)) {
    set.seed(trial)
    step <- random_step(sample(8, 1))
    state <- replicate(4, gpu_array(rnorm(40)), simplify = FALSE)
    kept <- sample(4, 1)
    expect_iterates_as_in_r(step, state, sample(5:12, 1), keep = function(s) s[[kept]], every = 2)
  }
})
