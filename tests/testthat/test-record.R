test_on_devices("a compiled function gives what the function gives", {
  x <- gpu_array(matrix(rnorm(60), 12, dimnames = list(NULL, letters[1:5])))
  v <- gpu_array(rnorm(5))
  expect_compiles_to_same(function(x, a) exp(-x^2) * a + 1, x, 2)
  expect_compiles_to_same(function(x) (x - mean(x)) / max(abs(x)), x)
  expect_compiles_to_same(function(x) list(sum(x), b = list(colSums(x), any(x > 1)), "t", NULL), x)
  expect_compiles_to_same(function(x, v) crossprod(x, x %*% v) - v, x, v)
  expect_compiles_to_same(function(x) x[2:5, "b"] * x[[3, 1]] + t(x)[1, 1:4], x)
  expect_compiles_to_same(function(x) gpu_shift(x, c(1, 0)) - gpu_shift(x, c(0, -1), 0), x)
  expect_compiles_to_same(function(x, v) rbind(x, v, 0, deparse.level = 0)[, 2] * 2, x, v)
  expect_compiles_to_same(function(v) cumsum(c(v, rev(v), sum(v))), v)
  expect_compiles_to_same(function(x, y) list(x, x, y), x, 1:3)
})

test_on_devices("Cholesky and triangular solves are recorded, with their errors", {
  x <- gpu_array(matrix(rnorm(60), 12))
  regress <- function(x, y) {
    r <- chol(crossprod(x))
    coefficients <- backsolve(r, backsolve(r, crossprod(x, y), transpose = TRUE))
    list(coefficients, chol2inv(r), sum(log(diag(r))))
  }
  compiled <- expect_compiles_to_same(regress, x, rnorm(12), tolerance = 1e-10)
  expect_error(compiled(x * 0, rnorm(12)), "positive definite", class = "cudastat_error_numeric")
  expect_no_error(compiled(x, rnorm(12)))
  expect_error(gpu_compile(backsolve)(gpu_array(diag(c(1, 0))), c(1, 1)), "singular")
})

test_on_devices("plain arguments give plain results, and adopt the arrays' precision", {
  expect_compiles_to_same(function(a, b) list(a * b, sum(a), a > 2), c(u = 1, v = 3), 2L)
  x <- gpu_array(runif(100), "single")
  expect_compiles_to_same(function(x, a) list(x * a / sum(x), mean(x)), x, 0.1, tolerance = 1e-6)
  expect_compiles_to_same(function(d) d$y - d$x, data.frame(x = 1:3, y = c(2, 5, 9)))
  expect_compiles_to_same(function(x) c(sum(x), range(x)), gpu_array(c(3L, 9L, 4L)))
})

test_on_devices("R's functions that do not dispatch work in a step", {
  y <- rnorm(6)
  step <- function(theta, i) {
    out <- numeric(3)
    for (k in 1:3) out[k] <- sum(theta^k)
    theta[theta < 0] <- 0
    sums <- sapply(1:2, function(k) sum(theta[-k]))
    sum(c(0, out, sums, y[i], max(0, theta[1]), matrix(theta, 2, byrow = TRUE)[2, ]) * 1:10)
  }
  expect_compiles_to_same(step, c(1, -2, 3, 0.5), 5L)
})

test_on_devices("draws are the function's own, and fresh at each call", {
  draw <- function(x) {
    gpu_runif(3) # unused, but it moves the generator on
    list(
      x + gpu_rnorm(length(x)), gpu_rnorm(9, x, 2), gpu_runif(9, -1, sum(x^2)), gpu_rexp(9, 3),
      gpu_rgamma(9, exp(x)), gpu_rpois(9, sum(x^2)), gpu_rnorm(1e3, precision = "single")
    )
  }
  x <- gpu_array(rnorm(9))
  compiled <- expect_compiles_to_same(draw, x, tolerance = 1e-6)
  expect_false(any(compiled(x)[[1]] == compiled(x)[[1]]))
  expect_length(recordings_of(compiled), 1)
  expect_compiles_to_same(function() mean(gpu_rnorm(3e5)), tolerance = 1e-9)
  expect_error(gpu_compile(function(x) x + rnorm(1))(x), "R's own random.*x \\+ rnorm\\(1\\)")
  expect_error(gpu_compile(function(x) x + stats::rt(1, 3))(x), "R's own random")
})

test_on_devices("there is one recording for each shape, option and size", {
  calls <- 0
  compiled <- gpu_compile(function(x, a, rounds, how = "add", twice = FALSE) {
    calls <<- calls + 1
    for (i in seq_len(rounds * (1 + twice))) x <- if (how == "add") x + a else x * a
    x
  })
  x <- gpu_array(c(1, 2))
  for (a in c(3, 4, 5)) expect_close(compiled(x, a, 2), c(1, 2) + 2 * a)
  expect_length(recordings_of(compiled), 1)
  expect_lte(calls, 2)
  expect_close(compiled(x, 3, 1), c(4, 5))
  expect_close(compiled(x, 3, 1, "times", TRUE), c(9, 18))
  expect_close(compiled(gpu_array(c(1, 2, 3)), 3, 1), c(4, 5, 6))
  expect_close(compiled(x, 1, 2), c(3, 4))
  expect_length(recordings_of(compiled), 4)
  for (n in 1:20) compiled(gpu_array(numeric(n)), 1, 1)
  expect_length(recordings_of(compiled), 8)
  expect_output(print(compiled), "8 recordings")
})

test_on_devices("a compiled function has the function's arguments", {
  f <- function(x, c, list = 2 * x, ..., last = 1) if (missing(c)) x + list else c * sum(...) + last
  compiled <- gpu_compile(f)
  expect_identical(formals(compiled), formals(f))
  expect_identical(compiled(1), 3)
  expect_identical(compiled(li = 5, 1), 6)
  expect_identical(compiled(1, 2, 3, 4, 5, last = 6), 24)
  expect_identical(gpu_compile(exp)(0), 1)
})

test_on_devices("a change to what a step reads from outside takes effect", {
  a <- 1
  w <- gpu_array(c(1, 1))
  settings <- list(inner = list(b = 1))
  box <- new.env()
  box$c <- 1
  by_name <- "helper"
  d <- 1
  helper <- function(x) x * d
  scale_of <- function(x) UseMethod("scale_of")
  e <- 1
  scale_of.mine <- function(x) e # nolint: object_name_linter.
  f <- function(x) {
    y <- do.call(by_name, list(x)) * scale_of(structure(1, class = "mine"))
    y * a * w * settings$inner$b * box$c
  }
  compiled <- gpu_compile(f)
  x <- gpu_array(c(1, 2))
  changes <- alist(
    a <- 2, w[2] <- 5, settings$inner$b <- 3, box$c <- 7, d <- 11, e <- 13,
    helper <- function(x) -x, by_name <- "sqrt"
  )
  for (change in changes) {
    compiled(x)
    recording <- recordings_of(compiled)[[1]]
    compiled(x)
    expect_identical(recordings_of(compiled)[[1]]$program, recording$program)
    eval(change)
    expect_close(compiled(x), f(x))
  }

  passing_dots <- function(...) gpu_compile(function(x) lapply(list(x), ...)[[1]])
  through_dots <- passing_dots(function(x) x * a)
  for (a in 1:2) expect_close(through_dots(x), c(1, 2) * a)

  hidden <- gpu_compile(function(x) x * get(paste0("a", "")) * getOption("cudastat.test.factor", 1))
  expect_close(hidden(x), c(2, 4))
  a <- 3
  withr::with_options(list(cudastat.test.factor = 2), expect_close(hidden(x), c(6, 12)))

  counting <- gpu_compile(function(x) {
    a <<- a + 1
    x * a
  })
  expect_close(c(counting(x), counting(x)), c(4, 8, 5, 10))
})

test_on_devices("an array from outside is read as it was, whatever is assigned to its copies", {
  w <- gpu_array(rnorm(1000))
  compiled <- gpu_compile(function(x) cumsum(cumsum(cumsum(cumsum(x * w)))))
  expected <- compiled(2)
  for (i in 1:4) {
    other <- w
    other[i] <- 1e6
    expect_close(compiled(2), expected)
  }
})

test_on_devices("what cannot be recorded is an error that shows the line and the way out", {
  x <- gpu_array(c(1, -2, 3))
  refuses <- function(f, line, ...) {
    error <- expect_error(gpu_compile(f)(x, ...), class = "cudastat_error_recording")
    expect_match(conditionMessage(error), line, fixed = TRUE)
    expect_match(conditionMessage(error), "ifelse", fixed = TRUE)
  }
  clip <- function(y) {
    total <- sum(y)
    if (total > 0) y else -y
  }
  refuses(function(x) 2 * clip(x), "if (total > 0) y else -y")
  refuses(function(x) sum(x[x > 0]), "x[x > 0]")
  refuses(function(x) which(x > 0), "which(x > 0)")
  refuses(function(x) gpu_rnorm(sum(x > 0)), "gpu_rnorm(sum(x > 0))")
  refuses(function(x) while (max(x) > 1) x <- x / 2, "while (max(x) > 1)")
  refuses(function(x, a) if (a * x[1] > 0) x, "if (a * x[1] > 0)", a = 2)
  refuses(function(x) tryCatch(print(x), error = function(e) x), "print(x)")
  refuses(function(x) gpu_kmeans(x, 2), "gpu_kmeans(x, 2)")
  expect_error(gpu_compile(function(x) x[x > 0])(c(0.5, -1)), class = "cudastat_error_recording")
  expect_error(gpu_compile(function(x) stop("mine"))(x), "mine")
  expect_error(gpu_compile(3), "`f` must be a function")
  expect_close(gpu_compile(function(x) x + 1)(x), c(2, -1, 4))
})

test_on_devices("a recorded subscript is checked at each call", {
  pick <- gpu_compile(function(x, i) x[i, ] + x[i + 1])
  x <- gpu_array(matrix(1:6 / 2, 3))
  expect_close(pick(x, gpu_array(c(3, 1))), matrix(c(3.5, 1.5, 5, 3), 2))
  expect_error(pick(x, gpu_array(c(4, 1))), "out of bounds.*x\\[i, \\]")
  expect_error(pick(x, gpu_array(c(0, 1))), "out of bounds")
})

test_on_devices("a step that is too long is refused", {
  endless <- gpu_compile(function(x) repeat x <- x + 1)
  expect_error(endless(gpu_array(1:3 / 2)), "at most 20,000 array operations")
  long <- function(x) {
    for (i in 1:500) x <- x * 0.999 + 1
    x
  }
  expect_lte(commands_of(expect_compiles_to_same(long, gpu_array(rnorm(10)), calls = 1)), 12)
})

test_on_devices("a stand-in that outlives its recording is an error, not a crash", {
  leaked <- NULL
  gpu_compile(function(x) leaked <<- x + 1)(gpu_array(c(1, 2)))
  expect_error(as.vector(leaked), "stood in")
  expect_error(sum(leaked * 2), "stood in")
  expect_error(gpu_compile(function(x) x + leaked)(gpu_array(c(1, 2))), "stood in")
})

test_on_devices("passes are joined, and what no result needs is dropped", {
  x <- gpu_array(matrix(rnorm(40), 8))
  project <- function(x) {
    unused <- x %*% t(x) # nolint: object_usage_linter.
    across <- gpu_shift(x, c(1, 0)) - x
    down <- gpu_shift(x, c(0, 1)) - x
    size <- pmax(1, sqrt(across^2 + down^2))
    list(across / size, down / size)
  }
  expect_equal(commands_of(expect_compiles_to_same(project, x)), 1)
  expect_equal(commands_of(expect_compiles_to_same(function(x) sum(exp(x) * x), x)), 1)
})

test_on_devices("compiled functions nest, move between devices, and survive saving", {
  inner <- gpu_compile(function(x) x * sum(x))
  outer <- gpu_compile(function(x, f) f(inner(x)) + 1)
  x <- gpu_array(c(1, 2))
  expect_close(outer(x, sqrt), sqrt(c(3, 6)) + 1)
  expect_close(outer(x, inner), c(28, 55))
  expect_close(gpu_with("cpu", inner(x)), c(3, 6))
  environment(environment(inner)$f) <- globalenv()
  expect_close(inner(x), c(3, 6))
  expect_close(unserialize(serialize(inner, NULL))(x), c(3, 6))
})

test_on_devices("recording and replay survive failed allocations, and leave no memory behind", {
  x <- gpu_array(matrix(rnorm(40), 8))
  expect_survives_failed_allocations(
    gpu_iterate(function(x) x - 0.01 * x %*% crossprod(x) + 1:8, x, 5, keep = colSums)
  )
})

test_that("a pass that draws compiles for each architecture", {
  program <- compile_expression(quote(a + b * c), c("a", "b", "c"))
  generated <- paste0(
    .Call(ffi_expression_source, list(program = program, name = "expression")),
    "#define LAYOUTS(X)\n#define HAS_DRAWS\n#define INPUTS(X)",
    paste0(sprintf(" X(%d, int64_t, %d, 0, 0, double)", 0:2, 7:9), collapse = ""), "\n"
  )
  for (bits in c(32, 64)) {
    options <- sprintf("-DCS_BITS=%d -DUNROLL=1 -Dindex_t=uint32_t -DSTORED=0 -DLOOP", bits)
    expect_compiles("pass.cu", options, generated)
  }
})
