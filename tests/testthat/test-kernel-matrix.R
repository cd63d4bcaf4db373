test_on_devices("a kernel matrix behaves as the matrix that it stands for", {
  x <- `rownames<-`(random_points(7, 2), letters[1:7])
  y <- `rownames<-`(random_points(5, 2), LETTERS[1:5])
  k <- gpu_kernel_matrix(x, y, kernel_matern())
  dense <- direct_kernel(kernel_matern(), x, y)
  expect_identical(dim(k), c(7L, 5L))
  expect_equal(as.matrix(k), dense)
  expect_equal(as.matrix(t(k)), t(dense))
  expect_equal(as.matrix(k %*% y), dense %*% y)
  expect_equal(as.matrix(1:7 %*% k), 1:7 %*% dense)
  expect_equal(as.matrix(gpu_array(t(x)) %*% k), t(x) %*% dense)
  expect_equal(as.matrix(crossprod(k, x)), crossprod(dense, x))
  expect_equal(as.matrix(crossprod(x, k)), crossprod(x, dense))
  expect_equal(as.matrix(tcrossprod(k)), tcrossprod(dense))
  expect_equal(as.vector(rowSums(k)), unname(rowSums(dense)))
  expect_equal(as.vector(colSums(k)), unname(colSums(dense)))
  expect_equal(as.matrix(k[c("c", "a"), -2]), dense[c("c", "a"), -2])
  expect_equal(k[2, 3], dense[2, 3], ignore_attr = TRUE)
  expect_identical(dim(k[0, ]), c(0L, 5L))
  expect_on_device(k %*% y)
  expect_output(print(k), "7 x 5 kernel matrix")
  expect_output(str(k), "kernel_matern")
})

test_on_devices("the ridge lies on the diagonal, whatever the indices", {
  x <- random_points(9, 2)
  kernel <- kernel_gaussian() + kernel_linear()
  k <- gpu_kernel_matrix(x, kernel = kernel, ridge = 2)
  dense <- direct_kernel(kernel, x) + diag(2, 9)
  expect_close(k %*% x, dense %*% x)
  expect_close(diag(k), diag(dense))
  for (trial in 1:8) {
    i <- sample(9, 4, replace = TRUE)
    j <- if (trial > 6) i else sample(9, 5, replace = TRUE)
    expect_close(k[i, j], dense[i, j])
  }
})

test_on_devices("data of any form give the same matrix", {
  clean <- cbind(a = c(1, 2, 4), b = c(0, 1, 1))
  kernel <- kernel_gaussian(c(b = 2, a = 1))
  expected <- direct_kernel(kernel_gaussian(1:2), clean)
  frame <- data.frame(b = c(FALSE, TRUE, TRUE), extra = "text", a = c(1L, 2L, 4L))
  expect_close(as.matrix(gpu_kernel_matrix(clean, frame, kernel)), expected)
  expect_close(as.matrix(gpu_kernel_matrix(gpu_array(clean), kernel)), expected)
  single <- gpu_kernel_matrix(gpu_array(clean, "single"), kernel = kernel)
  expect_identical(attr(single %*% 1:3, "precision"), "single")
  expect_close(single %*% gpu_array(c(1, 2, 3)), expected %*% 1:3)
  saved <- unserialize(serialize(single, NULL))
  expect_identical(as.vector(saved %*% 1:3), as.vector(single %*% 1:3))
})

test_on_devices("empty matrices multiply, and NA spreads as in R", {
  none <- matrix(0, 0, 2)
  expect_close(gpu_kernel_matrix(diag(2), none) %*% none, matrix(0, 2, 2))
  expect_close(gpu_kernel_matrix(none, diag(2)) %*% diag(2), none)
  expect_close(gpu_kernel_matrix(1:2) %*% cbind(c(1, NA), 0), cbind(c(NA, NA), 0))
})

test_that("kernels print as the code that makes them, and name their parameters", {
  kernel <- 2 * (kernel_matern(0.5, c(1, 2)) + kernel_formula(~ exp(-d / f), f = 3))
  expect_equal(eval(str2lang(format(kernel))), kernel, ignore_formula_env = TRUE)
  expect_identical(
    coef(kernel),
    c(k1.variance = 2, k2.lengthscale1 = 1, k2.lengthscale2 = 2, k2.variance = 1, k3.f = 3)
  )
  expect_length(coef(kernel_linear()), 0)
})

test_on_devices("a formula keeps the values that its variables had", {
  width <- 2
  halve <- function(x) x / 2
  kernel <- kernel_formula(~ halve(exp(-d / width)))
  width <- 100
  expect_close(gpu_kernel_matrix(0, 1:2, kernel)[1, ], exp(-(1:2) / 2) / 2)
})

test_on_devices("a formula keeps what its functions read, and none of the caller's other data", {
  settings <- list(rate = 0.5)
  unrelated <- numeric(1e6)
  decay <- function(x) exp(-settings$rate * x)
  scaled <- function(x, by = 3) by * decay(x)
  kernel <- kernel_formula(~ scaled(d) + pnorm(-d))
  settings$rate <- 100
  expected <- 3 * exp(-(1:2) / 2) + pnorm(-(1:2))
  expect_close(gpu_kernel_matrix(0, 1:2, kernel)[1, ], expected)
  saved <- serialize(kernel, NULL)
  expect_lt(length(saved), object.size(unrelated) / 10)
  expect_close(gpu_kernel_matrix(0, 1:2, unserialize(saved))[1, ], expected)
})

test_on_devices("a formula that is accepted can be used", {
  rates <- 1:3
  decay <- function(x) exp(-x * rates[median(rates)])
  expect_close(gpu_kernel_matrix(0, 1:2, kernel_formula(~ decay(d)))[1, ], exp(-2 * (1:2)))
  expect_refused(kernel_formula(~ d * rates[median(rates)]), "median")
})

test_on_devices("bad input is refused by name", {
  k <- gpu_kernel_matrix(1:3)
  expect_refused(kernel_gaussian(0), "`lengthscale`")
  expect_refused(kernel_matern(2), "`nu`")
  expect_refused(kernel_formula(y ~ d), "one-sided")
  expect_refused(kernel_formula(~ d / absent), "`absent`")
  expect_refused(kernel_formula(~ system(d)), "`system`")
  expect_refused(kernel_formula(~d, 2), "names")
  expect_refused(kernel_gaussian() - kernel_linear(), "only by")
  expect_refused(-1 * kernel_linear(), "positive")
  expect_refused(gpu_kernel_matrix(c(1, NA)), "row 2")
  expect_refused(gpu_kernel_matrix(iris), "`Species`")
  expect_refused(gpu_kernel_matrix(diag(2), diag(3)), "3 columns")
  expect_refused(gpu_kernel_matrix(diag(3), kernel = kernel_gaussian(1:2)), "2 values")
  expect_refused(gpu_kernel_matrix(1:3, 1:2, ridge = 1), "square")
  expect_error(
    gpu_kernel_matrix(c(0, 1e30), precision = "single"), "too far",
    class = "cudastat_error_numeric"
  )
  expect_refused(
    gpu_kernel_matrix(1:3, kernel = Reduce(`+`, lapply(1:8, kernel_gaussian))),
    "most is 7"
  )
  expect_refused(k %*% 1:2, "non-conformable")
  expect_refused(k[4, 1], "out of bounds")
  expect_refused(k[1], "two indices")
  expect_refused(chol(gpu_kernel_matrix(1:3, 2:4)), "symmetric")
  expect_refused(solve(k, c(1, NA, 1)), "`b`")
  expect_error(chol(gpu_kernel_matrix(numeric(1e6))), class = "cudastat_error_memory")
})
