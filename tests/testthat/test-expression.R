compile <- cudastat:::compile_expression
evaluate <- cudastat:::evaluate_expression

# Smooth wherever the operands are moderate, but for a few kinks.
smooth_calls <- alist(
  . + ., . - ., . * ., . / (2 + .^2), -., (1 + abs(.))^tanh(.), .^3 / 9, sqrt(1 + .^2), exp(sin(.)),
  expm1(cos(.)), log(2 + sinpi(.)), log1p(.^2), log(2 + cospi(.), 3), log2(cosh(.)), atan(.),
  log10(3 + tan(sin(.))), acos(sin(.) / 2), asin(cos(.) / 2), atan2(., 1 + .^2), sinh(tanh(.)),
  asinh(.), acosh(2 + .^2), atanh(sin(.) / 2), gamma(2 + sin(.)), lgamma(1 + .^2), pmin(., .),
  digamma(1 + .^2), pmax(., 0.123), ifelse(a > 0, ., .), dnorm(., ., 1 + .^2), pnorm(., 1, 2),
  pnorm(., log.p = TRUE), qnorm(plogis(sin(.))), qnorm(-1 - .^2, log.p = TRUE), dlogis(.),
  plogis(., log.p = TRUE), qlogis(pnorm(cos(.))), tanpi(sin(.) / 4), . %% 5.4321
)

test_that("random expressions have R's values, and the slopes of their differences", {
  set.seed(1)
  x <- cbind(a = rnorm(19), b = rnorm(19))
  in_r <- function(code, x) rep_len(eval(code, as.data.frame(x)), nrow(x))
  for (code in c(
    lapply(smooth_calls, function(one) random_expression(1, alist(a, b), list(one))),
    replicate(60, random_expression(3, alist(a, b, a, b, 0.7), smooth_calls))
  )) {
    result <- evaluate(compile(code, c("a", "b"), wrt = c("a", "b")), x)
    slope <- function(step) {
      (in_r(code, sweep(x, 2, step, "+")) - in_r(code, sweep(x, 2, step))) / (2 * sum(step))
    }
    expected <- cbind(in_r(code, x), slope(c(1e-6, 0)), slope(c(0, 1e-6)))
    error <- abs(result - expected) / pmax(abs(expected), abs(expected[, 1]), 1)
    expect_true(all(error[, 1] < 1e-12, error < 1e-6), label = deparse1(code))
  }
})

test_that("the other densities agree with R, at the ends of their support too", {
  x <- as.matrix(expand.grid(x = c(NA, -1, 0, 0.3, 1, 3, 40, Inf), a = c(-1, 0.5, 1, 3, 40, NA)))
  for (code in alist(
    dunif(x, 0, a), dunif(x, log = TRUE), dexp(x, a), dcauchy(x, 1, a), dt(x, a, log = TRUE),
    dgamma(x, a, 2), dgamma(x, 2, scale = a), dbeta(x, a, 2), dbeta(x, 1, a, log = TRUE),
    dpois(x, a), dpois(x, 0), dbinom(x, a, 0.3), dbinom(x, 3, a, log = TRUE), beta(a, 2)
  )) {
    expected <- suppressWarnings(eval(code, as.data.frame(x)))
    actual <- evaluate(compile(code, c("x", "a")), x)[, 1]
    close <- actual == expected | abs(actual / expected - 1) < 1e-12
    expect_true(all(close %in% TRUE | is.na(actual) & is.na(expected)), label = deparse1(code))
  }
})

test_that("derivatives take their limit at dose 0", {
  parameters <- c("low", "top", "e", "h")
  for (code in alist(
    low + (top - low) / (1 + (dose / e)^h),
    low + (top - low) / (1 + exp(h * (log(dose) - log(e)))),
    low + (top - low) * plogis(log(dose), log(e), lower.tail = FALSE, scale = 1 / abs(h))
  )) {
    program <- compile(code, c("dose", parameters), wrt = parameters)
    result <- evaluate(program, cbind(0, 1, 5, 2, 1:6 / 2))
    expect_identical(result, cbind(rep(5, 6), 0, 1, 0, 0), label = deparse1(code))
  }
  guarded <- compile(quote(ifelse(x > 0, sqrt(x), 2 * x)), "x", wrt = "x")
  expect_identical(evaluate(guarded, cbind(c(-1, 0, 4)))[, 2], c(2, 2, 0.25))
  power <- compile(quote(x^h), c("x", "h"), wrt = "x")
  expect_identical(evaluate(power, cbind(0, c(0, 0.5, 1, 2)))[, 2], c(0, Inf, 1, 0))
})

test_that("equal parts are computed once, and numbers stay out of the source", {
  rate <- 2
  make <- function() {
    compile(alist(exp(rate * x) + k, 1 / exp(rate * x)), "x", c(k = 5), "k", environment())
  }
  program <- make()
  expect_identical(sum(program$ops == "exp"), 1L)
  program$numbers[["k"]] <- 7
  expect_equal(evaluate(program, cbind(1)), cbind(exp(2) + 7, 1, exp(-2), 0))

  source <- expression_source(program)
  rate <- 3
  expect_identical(expression_source(make()), source)
  odd <- "a;} /* \""
  source <- expression_source(compile(call("-", as.name(odd)), odd))
  expect_no_match(source, "/*", fixed = TRUE)
})

test_that("the user's own function of a known name is the one that counts", {
  exp <- function(x) 2 * x
  program <- compile(quote(exp(x) + base::exp(x)), "x", env = environment())
  expect_equal(evaluate(program, cbind(1))[1], 2 + base::exp(1))
})

test_that("a loop over fixed values means what it means in R", {
  theta <- c(0.5, -2, 3)
  series <- function(x, n = 3) {
    total <- 0
    for (i in seq_len(n)) for (j in i:n) if (x > j - 2) total <- total + theta[j] * x^i
    for (i in integer()) total <- NA
    total
  }
  first_above <- function(x) {
    for (edge in theta) {
      if (edge > x) {
        return(edge)
      }
    }
    series(x, 2)
  }
  x <- c(-3, -0.5, 0.25, 1.5, 4)
  f <- function(x) series(x) + series(x, size)
  size <- 2
  program <- compile(quote(f(x)), "x", wrt = "x", env = environment())
  slopes <- (sapply(x + 1e-6, f) - sapply(x - 1e-6, f)) / 2e-6
  expect_equal(evaluate(program, cbind(x)), cbind(sapply(x, f), slopes, deparse.level = 0))
  expect_equal(as.vector(gpu_map(first_above, x)), sapply(x, first_above))
  expect_equal(as.vector(gpu_fuse(f)(x)), sapply(x, f))

  curve <- function(x, a) {
    for (k in 1:3) x <- a * sqrt(x)
    x
  }
  fit <- gpu_nls(y ~ curve(x, a), list(x = 1:9, y = curve(1:9, 1.5)), start = list(a = 1))
  expect_equal(c(coef(fit)), 1.5, tolerance = 1e-6, ignore_attr = TRUE)

  refused <- function(code, text) expect_refused(compile(call("{", code, 1), "x"), text)
  refused(quote(for (i in 1:x) x), "fixed values")
  refused(quote(for (i in letters) x), "over numbers")
  refused(quote(for (i in 1:2) break), "`break` is not supported")
  refused(quote(for (i in 1:1e9) x), "1024 operations")
  refused(quote(for (i in 1:1e4) for (j in 1:1e4) x), "1024 operations")
})

test_that("what is too large is refused", {
  refused <- function(code, pattern, env = baseenv()) {
    expect_error(compile(code, "x", env = env), pattern, class = "cudastat_error_argument")
  }
  refused(Reduce(function(e, i) call("sin", e), 1:5000, quote(x)), "100 deep")
  lines <- lapply(1:600, function(i) bquote(x <- x * .(i + 0.5)))
  refused(as.call(c(as.name("{"), lines)), "1024 operations")
  forever <- function(x) forever(x)
  refused(quote(forever(x)), "100 deep", environment())
  doubling <- Reduce(function(e, i) call("+", e, e), 1:60, quote(x))
  refused(doubling, "1024 operations")
  expect_error(compile(quote(trigamma(x)), "x", wrt = "x"), "trigamma")
})

test_that("random invalid expressions are refused with a classed error", {
  set.seed(2)
  invalid <- c(list("text", NULL, 1:2, 1i, list(1), as.name("..1"), call("{"), sum), alist(
    rev(x), exp(), exp(x, x), exp(y = x), pmin(), pmin(x, na.rm = x), x[1], x$a, x[1] <- 2, absent,
    (function(u) u)(x), .select(x, x, x), ifelse(x, , 1), if (x) 1, return(x) + 1, log(), letters,
    pnorm(x, nonsense = 1), `+`(x, x, x), `if`(x), utils::head(x), list(...), while (x) x, z <<- x,
    `<-`(x), `$`(), `(`(), `[`(), letters[[99]], function(u) u, ~x, exp(...)
  ), str2lang("`::`()(x)"))
  for (leaf in invalid) {
    code <- call("+", random_expression(2, alist(x, 1), smooth_calls[1:10]), NA)
    code[3] <- list(leaf)
    expect_error(compile(code, "x"), "Cannot compile `formula`", class = "cudastat_error_argument")
  }
})

test_that("a damaged program is an error", {
  program <- compile(quote(x + 1), "x")
  for (damage in list(list(ops = c("input", "constant", "?")), list(outputs = 9L),
    list(operands = program$operands + 2L), list(values = 1), list(inputs = character())
  )) {
    expect_error(evaluate(modifyList(program, damage), cbind(1)), "damaged")
  }
})

test_that("every operation compiles for each architecture, in both kinds of pass", {
  calls <- lapply(names(cudastat:::primitives), function(name) {
    arity <- if (name == "trunc") 1 else length(formals(args(cudastat:::primitives[[name]])))
    as.call(c(as.name(name), alist(a, b, c)[seq_len(arity)]))
  })
  program <- compile(Reduce(function(x, y) call("+", x, y), calls), c("a", "b", "c"), env = NULL)
  generated <- paste0(
    expression_source(program),
    "#define LAYOUTS(X)\n#define INPUTS(X) X(0, double, 0, 0, 0, double) ",
    "X(1, float, 2, 0, 0, double) X(2, int32_t, 3, 0, 0, double)\n"
  )
  options <- "-DUNROLL=1 -Dindex_t=int64_t"
  expect_compiles("pass.cu", paste(options, "-DCS_BITS=64 -DSTORED=2"), generated)
  expect_compiles("pass.cu", paste(options, "-DCS_BITS=32 -DREDUCTION=1"), generated)
})
