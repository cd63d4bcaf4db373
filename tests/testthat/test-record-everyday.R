# Steps, gradients and integrands as people write them, against the plain function.

expect_follows <- function(f, change) {
  x <- c(0.5, 1.5, 2.5)
  compiled <- gpu_compile(f)
  before <- compiled(x)
  force(change)
  expect_false(isTRUE(all.equal(f(x), before)))
  expect_equal(compiled(x), f(x))
}

test_that("a step follows formulas made from strings, contrasts, and a fit's data", {
  d <- data.frame(u = 1:3, g = factor(c("a", "b", "c")))
  w <- c(1, 4, 2)
  expect_follows(function(x) model.matrix(reformulate(c("u", "w")), d) %*% x, w[2] <- 9)
  expect_follows(function(x) model.matrix(as.formula("~ u + w"), d) %*% x, w[2] <- 5)
  fit <- lm(w ~ u, d, model = FALSE)
  expect_follows(function(x) x * model.matrix(fit)[, 2], d$u <- c(3, 9, 1))
  withr::local_options(contrasts = c("contr.treatment", "contr.poly"))
  sums <- c("contr.sum", "contr.poly")
  expect_follows(function(x) model.matrix(~g, d) %*% x, options(contrasts = sums))
})

test_that("a step follows functions that strings name, and methods that are new", {
  link1 <- function(x) 2 * x
  steps <- c("link1", "sqrt")
  settings <- list(link = "link1")
  chain <- function(x) {
    for (name in steps) x <- do.call(name, list(x))
    x
  }
  expect_follows(chain, link1 <- function(x) 3 * x)
  expect_follows(function(x) sapply(x, settings$link), link1 <- function(x) 4 * x)
  pasted <- function(x) {
    name <- paste0("link", 1)
    do.call(name, list(x))
  }
  expect_follows(pasted, link1 <- function(x) 5 * x)
  size <- function(object) UseMethod("size")
  size.default <- function(object) 1
  object <- structure(list(), class = "big")
  expect_follows(function(x) x * size(object), size.big <- function(object) 9)
})

test_that("a helper keeps its attributes and environment, and a name its meaning", {
  helper <- structure(local({
    k <- 3
    function() 1
  }), weight = 2)
  expect_follows(function(x) x * attr(helper, "weight"), attr(helper, "weight") <- 5)
  expect_follows(function(x) x * environment(helper)$k, environment(helper)$k <- 7)
  max <- pmax
  rnorm <- gpu_rnorm
  expect_compiles_to_same(function(x) max(x, 0.3) + rnorm(2), c(0.1, 0.5))
  expect_compiles_to_same(function(s) within(s, a <- a + b), list(a = 0.5, b = 1.5))
  step <- function(s) {
    within(s, {
      a <- a + b
    })
  }
  expect_iterates_as_in_r(step, list(a = 0.5, b = 1.5), 5)
})

test_on_devices("code that does not see the masks is recorded", {
  f <- function(x) c(rowSums(cbind(x, 1)), stats::dnorm(x), base::c(0, pmax(x, 0.3)))
  environment(f) <- baseenv()
  expect_compiles_to_same(f, c(0.1, 0.5))
})

test_on_devices("logarithms to a recorded base, and other everyday functions, have gradients", {
  f <- function(p) {
    correlations <- cov2cor(toeplitz(p) + diag(3))
    log(5, p[2]) + beta(p[1], p[2]) + sum(dcauchy(1:3, p[1], p[3], log = TRUE), correlations^2)
  }
  p <- c(0.7, 0.2, 0.4)
  slopes <- apply(diag(3) * 1e-6, 1, function(h) (f(p + h) - f(p - h)) / 2e-6)
  expect_equal(gpu_grad(f)(p), structure(slopes, value = f(p)), tolerance = 1e-6)
})

test_that("a gradient is by the argument that R matches to the first", {
  gradient <- gpu_grad(function(theta, y) sum(theta^2 * y))
  expect_equal(c(gradient(y = 3, 2), gradient(y = 3, th = 2), gradient(3, theta = 2)), rep(12, 3))
  expect_error(gradient(y = 3), "needs `theta`")
})

test_on_devices("a gradient's value needs no new recording", {
  gradient <- gpu_grad(function(p) sum(p^2))
  f <- function(v, g) g + 0.9 * v
  compiled <- gpu_compile(f)
  v <- expected <- c(0, 0)
  for (i in 1:8) {
    v <- compiled(v, gradient(c(i, 0.5)))
    expected <- f(expected, gradient(c(i, 0.5)))
  }
  expect_equal(v, expected)
  expect_lte(length(recordings_of(compiled)), 2)
})

test_on_devices("a loop carries the attributes that its step computes", {
  step <- function(x) structure(x + 1, total = attr(x, "total") + sum(x))
  run <- gpu_iterate(step, structure(c(1, 2), total = 0), 20, until = function(x) {
    attr(x, "total") > 90
  })
  expect_equal(run$state, structure(c(10, 11), total = 99))
  x <- matrix(c(1, 2, 4, 3, 9, 1), 3)
  expect_equal(gpu_iterate(function(x) scale(x), x, 3)$state, scale(scale(scale(x))))
})

test_that("an integrand is refused if its branches cannot be merged", {
  settings <- new.env()
  by_dollar <- function(k) settings$k <- k
  by_brackets <- function(k) settings[["k"]] <- k
  by_assign <- function(k) assign("k", k, settings)
  for (set in c(by_dollar, by_brackets, by_assign)) {
    f <- function(x) {
      set(1)
      if (x > 0.5) set(3)
      settings$k * x
    }
    expect_error(gpu_integrate(f, 0, 1), "may not change an environment")
    expect_error(gpu_integrate(function(x) x > 0.5 && set(3) > 0, 0, 1), "environment")
  }
  refused <- c(
    function(x) ifelse(x > 0.5, by_dollar(2), 0) + settings$k,
    function(x) tryCatch(if (x > 0.5) stop("too large") else 1, error = function(e) 0),
    function(x) (if (x > 0.5) c(a = 1, b = 2) else c(b = 1, a = 2))[["a"]] * x,
    function(x) x * is.null(if (x > 0.5) 2),
    function(x) x * length(if (x > 0.5) 1:3 else 1)
  )
  for (f in refused) expect_error(gpu_integrate(f, 0, 1), "Cannot compile")
})

test_that("an integrand may be a compiled function", {
  expect_equal(gpu_integrate(gpu_compile(function(x) x^2), 0, 1)$value, 1 / 3, tolerance = 1e-2)
})
