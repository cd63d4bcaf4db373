products <- list(
  function(x, y) x %*% y, function(x, y) crossprod(x, y), function(x, y) tcrossprod(x, y)
)

test_on_devices("products take vectors as R does, on either side", {
  shapes <- list(1, 3, 2, c(1, 1), c(1, 3), c(3, 1), c(3, 2), c(2, 3))
  operands <- lapply(shapes, function(shape) {
    if (length(shape) == 1) rnorm(shape) else random_matrix(shape[1], shape[2])
  })
  for (product in products) {
    for (x in operands) {
      for (y in operands) {
        expected <- tryCatch(product(x, y), error = function(e) NULL)
        if (!is.null(expected)) {
          expect_close(product(gpu_array(x), y), expected)
          both <- product(gpu_array(x), gpu_array(y))
          expect_close(product(x, gpu_array(y)), expected)
          expect_close(both, expected)
          expect_identical(is_gpu_array(both), length(expected) > 1)
        } else if (is.matrix(x) && is.matrix(y)) {
          expect_error(product(gpu_array(x), gpu_array(y)), "non-conformable")
        }
      }
    }
  }
  expect_close(gpu_array(matrix(0, 3, 0)) %*% matrix(0, 0, 2), matrix(0, 3, 2))
  expect_close(gpu_array(matrix(0, 0, 3)) %*% 1:3, matrix(0, 0, 1))
  expect_error(gpu_array(1:3) %*% 1:2, "non-conformable")
  expect_error(gpu_array(diag(3)) %*% 1:2, "non-conformable")
})

test_on_devices("products keep dimnames, precision and NA", {
  x <- matrix(1:4, 2, dimnames = list(first = c("a", "b"), second = c("c", "d")))
  y <- matrix(c(TRUE, FALSE, NA, TRUE), 2, dimnames = list(NULL, c("e", "f")))
  for (product in products) {
    expect_as_base(product(gpu_array(x), gpu_array(y)), product(x, y))
    expect_as_base(product(gpu_array(x), 1:2 %o% 1:2), product(x, 1:2 %o% 1:2))
  }
  expect_as_base(crossprod(gpu_array(x)), crossprod(x))
  expect_as_base(tcrossprod(gpu_array(x)), tcrossprod(x))
  single <- gpu_array(x, "single")
  expect_identical(precision_of(x %*% single), "single")
  expect_identical(precision_of(gpu_array(x + 0) %*% single), "double")
  expect_on_device(x %*% single)
  expect_identical(gpu_array(1:3) %*% 1:3, matrix(14))
  expect_error(single %*% "a", class = "cudastat_error_argument")
})

test_on_devices("crossprod is exactly symmetric at tile edges", {
  expect_identical(as.matrix(crossprod(gpu_array(matrix(1:66, 2, 33))))[33, 33], 8581)
  for (precision in names(tolerance_of)) {
    for (n in c(0, 2, 31, 32, 33, 70)) {
      x <- random_matrix(9, n)
      inner <- as.matrix(crossprod(gpu_array(x, precision)))
      expect_close(inner, crossprod(x), tolerance_of[precision])
      expect_identical(inner, t(inner))
      expect_close(tcrossprod(gpu_array(x, precision)), tcrossprod(x), tolerance_of[precision])
    }
  }
})

test_on_devices("crossprod of a tall matrix is right at any width, with NA in its place", {
  for (precision in names(tolerance_of)) {
    for (n in c(2, 5, 63, 64, 65)) {
      x <- random_matrix(4099, n)
      x[4099, 2] <- NA
      expect_close(crossprod(gpu_array(x, precision)), crossprod(x), tolerance_of[precision])
    }
  }
})

test_on_devices("products survive failed allocations", {
  x <- gpu_array(random_matrix(5, 3))
  expect_survives_failed_allocations(x %*% matrix(1:6, 3))
  expect_survives_failed_allocations(crossprod(x))
})

test_on_devices("a tall matrix times a vector is right either way, and repeats", {
  for (shape in list(c(8192, 16), c(10007, 37), c(9001, 509))) {
    x <- matrix(rnorm(prod(shape)), shape[1])
    b <- rnorm(shape[2])
    r <- rnorm(shape[1])
    for (precision in c("double", "single")) {
      on_device <- gpu_array(x, precision)
      tolerance <- if (precision == "double") 1e-12 else 1e-5
      expect_close(on_device %*% b, x %*% b, tolerance)
      expect_close(crossprod(on_device, r), crossprod(x, r), tolerance)
      expect_identical(as.vector(crossprod(on_device, r)), as.vector(crossprod(on_device, r)))
    }
  }
})

test_on_devices("products with a short side are right at every edge of a tile or block", {
  shapes <- list(
    c(8, 2, 20000), c(33, 9, 70001), c(64, 1003, 9), c(49, 13, 641), c(700, 25, 31),
    c(321, 7, 321), c(17, 400, 130), c(65, 65, 4100), c(256, 301, 257)
  )
  for (shape in shapes) {
    a <- matrix(rnorm(shape[1] * shape[3]), shape[1])
    b <- matrix(rnorm(shape[3] * shape[2]), shape[3])
    a[shape[1], 1] <- Inf
    b[2, shape[2]] <- NaN
    expected <- a %*% b
    for (precision in c("double", "single")) {
      tolerance <- if (precision == "double") 1e-12 else 1e-4
      send <- function(x) gpu_array(x, precision)
      expect_close(send(a) %*% send(b), expected, tolerance)
      expect_close(crossprod(send(t(a)), send(b)), expected, tolerance)
      expect_close(tcrossprod(send(a), send(t(b))), expected, tolerance)
    }
  }
})

test_that("the CPU's own tiles give what R's BLAS does, for any shape", {
  local_cpu()
  cudastat:::choose_blas("own")
  withr::defer(cudastat:::choose_blas())
  set.seed(1)
  for (round in 1:12) {
    precision <- c("double", "single")[1 + round %% 2]
    tolerance <- if (precision == "double") 1e-11 else 2e-4
    sides <- sample(c(1, 3, 9, 33, 70, 131, 330), 3, replace = TRUE)
    a <- matrix(rnorm(sides[1] * sides[2]), sides[1])
    b <- matrix(rnorm(sides[2] * sides[3]), sides[2])
    s <- crossprod(a) / sides[1] + diag(sides[2])
    work <- function(a, b, s) {
      list(
        a %*% b, crossprod(t(a), b), tcrossprod(a, t(b)), crossprod(a), tcrossprod(a), chol(s),
        solve(s, b), backsolve(chol(s), b), chol2inv(chol(s)), qr.fitted(qr(b), s)
      )
    }
    actual <- do.call(work, lapply(list(a, b, s), gpu_array, precision))
    expected <- work(a, b, s)
    for (i in seq_along(actual)) expect_close(actual[[i]], expected[[i]], tolerance)
  }
  expect_error(chol(gpu_array(diag(c(rep(1, 90), -1, 1)))), "91")
  expect_error(cudastat:::choose_blas("fast"), "CUDASTAT_BLAS")
})

test_that("R's BLAS gets its threads back, also after an error", {
  set_threads <- function(count) .Call(cudastat:::ffi_set_blas_threads, list(count = count))
  before <- set_threads(2)
  withr::defer(set_threads(before))
  skip_if(set_threads(2) != 2, "a BLAS without threads")
  expect_identical(cudastat:::with_one_blas_thread(set_threads(1)), 1L)
  expect_error(cudastat:::with_one_blas_thread(stop("no")), "no")
  expect_identical(set_threads(2), 2L)

  local_cpu()
  a <- gpu_array(diag(40) * 4)
  expect_close(solve(crossprod(a), chol(a %*% a)), diag(40) / 4, 1e-12)
  expect_error(chol(-a), "minor")
  expect_identical(set_threads(2), 2L)
})
