logistic_data <- function(n = 200, precision = "double") {
  x <- cbind(1, matrix(rnorm(2 * n), n))
  y <- rbinom(n, 1, plogis(x %*% c(0.5, -1, 1)))
  list(
    x = gpu_array(x, precision), y = gpu_array(y, precision),
    fit = glm(y ~ x - 1, family = binomial, control = list(epsilon = 1e-14))
  )
}

logistic_loss <- function(beta, x, y) {
  eta <- x %*% beta
  sum(log1p(exp(eta)) - y * eta)
}

test_on_devices("a gradient has the form of theta, and the value", {
  square <- gpu_grad(function(x) sum(x^2))
  expect_identical(square(3), structure(6, value = 9))
  expect_identical(square(c(a = 1L, b = 2L)), structure(c(a = 2, b = 4), value = 5))
  m <- matrix(1:4 / 2, 2, dimnames = list(c("p", "q"), NULL))
  expect_identical(square(m), structure(2 * m, value = 7.5))
  line <- array(1:2, 2, list(c("p", "q")))
  expect_identical(square(line), structure(2 * line, value = 5))
  gradient <- square(gpu_array(m))
  expect_on_device(gradient)
  expect_identical(as.matrix(gradient), structure(2 * m, value = 7.5))
  expect_equal(as.vector(square(gpu_array(1:3))), c(2, 4, 6))
})

test_on_devices("theta may be a nested list, whose unused leaves get zeros", {
  theta <- list(a = 2, inner = list(w = gpu_array(c(1, 3)), unused = diag(2)), none = numeric())
  gradient <- gpu_grad(function(theta, k) theta$a * sum(theta$inner$w^k))(theta, k = 2)
  expect_named(gradient, names(theta))
  expect_identical(attr(gradient, "value"), 20)
  expect_identical(gradient$a, 10)
  expect_on_device(gradient$inner$w)
  expect_equal(as.vector(gradient$inner$w), c(4, 12))
  expect_identical(gradient$inner$unused, matrix(0, 2, 2))
  expect_identical(gradient$none, numeric())
  expect_identical(gpu_grad(function(x) 7)(c(1, 2)), structure(c(0, 0), value = 7))
  expect_identical(gpu_grad(identity)(4), structure(1, value = 4))
})

test_on_devices("only the first argument is differentiated, and every argument may change", {
  w <- gpu_array(c(1, 2))
  gradient <- gpu_grad(function(theta, data) sum(theta * data))
  expect_equal(as.vector(gradient(w, w)), c(1, 2))
  expect_equal(as.vector(gradient(data = w * 3, theta = w)), c(3, 6))
  expect_equal(as.vector(gpu_compile(function(x) gradient(x, x))(w)), c(1, 2))
  power <- 2
  outside <- gpu_grad(function(x) sum(x^power))
  expect_equal(c(outside(3)), 6)
  power <- 3
  expect_equal(c(outside(3)), 27)
})

test_on_devices("work in single stays in single", {
  data <- logistic_data(precision = "single")
  beta <- c(0.1, 0.2, -0.3)
  x <- as.matrix(data$x)
  expected <- drop(crossprod(x, plogis(x %*% beta) - as.vector(data$y)))
  gradient <- gpu_grad(logistic_loss)
  single <- gradient(gpu_array(beta, "single"), data$x, data$y)
  expect_identical(attr(single, "precision"), "single")
  expect_close(single, expected, 1e-5)
  plain <- gradient(beta, data$x, data$y)
  expect_named(attributes(plain), "value")
  expect_close(plain, expected, 1e-5)
  mixed <- gradient(gpu_array(beta, "single"), gpu_array(x), data$y)
  expect_identical(attr(mixed, "precision"), "single")
  expect_close(mixed, expected, 1e-6)

  f <- function(x) {
    r <- chol(crossprod(x) + diag(3))
    max(x) * mean(x[-1, ]^2) + sum(cumsum(rowSums(r))) + prod(gpu_shift(x, c(1, 0))[1:2, 1])
  }
  x <- matrix(rnorm(12), 4)
  expect_close(gpu_grad(f)(gpu_array(x, "single")), gpu_grad(f)(x), 1e-5)
})

test_on_devices("optim() and the Hessian agree with glm()", {
  data <- logistic_data()
  gradient <- gpu_grad(logistic_loss)
  found <- optim(
    numeric(3), logistic_loss, gradient,
    x = data$x, y = data$y, method = "BFGS", control = list(reltol = 1e-14)
  )
  expect_close(found$par, coef(data$fit), 1e-6)
  hessian_row <- gpu_grad(function(beta, i) gradient(beta, data$x, data$y)[i])
  hessian <- sapply(1:3, function(i) hessian_row(unname(coef(data$fit)), i))
  expect_close(solve(hessian), vcov(data$fit), 1e-6)
})

test_on_devices("derivatives of higher order pass through subscripts, shifts and reductions", {
  f <- function(x) {
    sum(gpu_shift(x, 1, "reflect") * x[c(1, 1, 4, 2)]^2) + gpu_logsumexp(c(x, x[2])) * max(x) +
      mean(cumsum(x)^2) + sum(lgamma(x + 3))
  }
  expect_gradient(function(x) weighted_total(gpu_grad(f)(x)), c(0.3, -0.5, 1.1, 0.6))
  third <- gpu_grad(gpu_grad(gpu_grad(function(x) sin(x) * x^2)))
  expect_equal(c(third(2)), 6 * cos(2) - 12 * sin(2) - 4 * cos(2))
  # The inner derivative must not see `x` as its own variable.
  expect_equal(c(gpu_grad(function(x) x * gpu_grad(function(y) x + y)(x))(3)), 1)
})

test_on_devices("gradients compose with gpu_compile() and gpu_iterate()", {
  data <- logistic_data()
  gradient <- gpu_grad(gpu_compile(logistic_loss))
  step <- function(beta) beta - 0.02 * gradient(beta, data$x, data$y)
  for (start in list(numeric(3), gpu_array(numeric(3)))) {
    expect_close(gpu_iterate(step, start, 400)$state, coef(data$fit), 1e-8)
  }
  expect_equal(gpu_compile(step)(1:3 / 9), step(1:3 / 9))
  losses <- gpu_iterate(step, numeric(3), 5, keep = function(beta) {
    attr(gradient(beta, data$x, data$y), "value")
  })
  expect_equal(losses$kept[5], logistic_loss(losses$state, data$x, data$y))
  through_loop <- function(x) gpu_iterate(function(y) y * x, x, 3)$state
  expect_equal(c(gpu_grad(through_loop)(2)), 32)
})

test_on_devices("a step of gradient descent is two products and two passes", {
  data <- logistic_data()
  step <- gpu_compile(function(beta) {
    `attr<-`(beta - 0.02 * gpu_grad(logistic_loss)(beta, data$x, data$y), "value", NULL)
  })
  step(gpu_array(numeric(3)))
  expect_equal(command_count(step), 4)
})

test_on_devices("a value that clings to theta needs no new recording", {
  gradient <- gpu_grad(function(x) sum(x^2))
  x <- c(1, 2)
  for (i in 1:4) x <- -0.25 * gradient(x) + x
  expect_equal(c(x), c(1, 2) / 16)
  expect_length(environment(gradient)$cache$recordings, 1)
})

test_on_devices("draws move with their location and scale, and others are refused", {
  f <- function(x) sum(gpu_rnorm(5, x[1], x[2])^2 + gpu_rexp(5, x[2]) * gpu_rpois(5, 3))
  seeded <- function(g) function(theta) withr::with_seed(2, g(theta))
  expect_close(c(seeded(gpu_grad(f))(c(1, 2))), finite_differences(seeded(f), c(1, 2)), 1e-8)
  expect_error(gpu_grad(function(x) sum(gpu_rgamma(3, x)))(2), "gamma distribution")
  expect_error(gpu_grad(function(x) sum(gpu_rpois(3, x)))(2), "poisson distribution")
})

test_on_devices("what has no gradient is refused by name", {
  expect_error(gpu_grad(3), "`f` must be")
  expect_error(gpu_grad(function(x) x^2)(c(1, 2)), "one number.*2 double", class = "cudastat_error")
  expect_error(gpu_grad(function(x) list(sum(x)))(1), "one number")
  expect_error(gpu_grad(sum)(), "needs `theta`")
  for (theta in list("a", TRUE, factor(1), list(1, "a"), 1i, numeric(), NULL)) {
    expect_error(gpu_grad(function(x) 1)(theta), "`theta` must be", class = "cudastat_error")
  }
  expect_error(gpu_grad(function(x) sum(trigamma(x)))(1), "`trigamma`")
  expect_equal(c(gpu_grad(function(x, k) x * trigamma(k))(1, 2)), trigamma(2))
  expect_error(gpu_grad(function(x) if (x > 0) x else -x)(1), "ifelse")
})

test_on_devices("an operation without a rule is refused only where theta reaches it", {
  rule <- cudastat:::gradient_rule
  withr::defer(assignInNamespace("gradient_rule", rule, "cudastat"))
  assignInNamespace("gradient_rule", function(name) if (name != "scan") rule(name), "cudastat")
  expect_error(gpu_grad(function(x) sum(cumsum(x)))(c(1, 2)), "`scan` has no gradient")
  expect_equal(c(gpu_grad(function(x, w) sum(x * cumsum(w)))(c(1, 2), c(3, 4))), c(3, 7))
})
