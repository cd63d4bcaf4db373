# See helper-record-arrays.R for the variables.

fixed <- matrix(sin(1:28), 7)

test_on_devices("systems and determinants are recorded", {
  expect_table_records(kinds = c("plain", "double", "single"), alist(
    list(solve(s), solve(s, v[1:4]), solve(s, t(fixed)), solve(crossprod(fixed) + diag(4), m[1, ])),
    list(determinant(s), determinant(m[1:4, ], FALSE), det(s), det(s * 0)),
    list(det(s[1, 1, drop = FALSE])),
    list(mahalanobis(m, v[1:4], s), mahalanobis(fixed, v[1:4], s), forwardsolve(t(chol(s)), 1:4)),
    list(tcrossprod(m), crossprod(fixed, m), v %*% w, fixed %*% s, (fixed + m) %*% 1:4)
  ))
  expect_table_records(alist(det(m[1:4, ])), c("integer", "missing"))
  expect_table_fails(kind = "numeric", alist(
    solve(s * 0), solve(crossprod(m[1:3, ])), solve(s / 0), chol(-s), chol(s * NaN), chol(s * Inf)
  ))
})

test_on_devices("a Cholesky factor of any size is replayed in a loop, and fails there", {
  for (n in c(1, 2, 33, 64, 65, 200)) {
    x <- gpu_array(crossprod(matrix(rnorm(2 * n * n), 2 * n)) + diag(n))
    expect_iterates_as_in_r(function(x) as.matrix(tcrossprod(chol(x))) + 0 * x, x, 12)
    fall <- diag(c(numeric(n - 1), n / 20), n)
    lower <- function(state) list(x = state$x - fall, r = chol(state$x))
    expect_error(gpu_iterate(lower, list(x = x, r = x), 1000), "not positive definite")
  }
})

test_on_devices("sparse and kernel products are recorded", {
  skip_if_not_installed("Matrix")
  of_matrix <- Matrix::rsparsematrix(30, 7, 0.4)
  sparse <- gpu_sparse(of_matrix)
  points <- matrix(rnorm(14), 7)
  gaussian <- gpu_kernel_matrix(points, ridge = 0.1)
  mixed <- gpu_kernel_matrix(fixed[1:5, 1:2], points, kernel_matern() + kernel_linear())
  expect_table_records(alist(
    list(sparse %*% m, sparse %*% v[1:7], crossprod(sparse, sparse %*% m)),
    list(tcrossprod(v[1:7], sparse)),
    list(gaussian %*% m, mixed %*% v[1:7], crossprod(m, gaussian), t(mixed) %*% m[1:5, ])
  ))
  expect_table_records(alist(crossprod(m, Matrix::t(of_matrix))), "double")
  step <- function(x) x - 0.01 * crossprod(sparse, sparse %*% x)
  for (cols in 1:2) expect_iterates_as_in_r(step, gpu_array(fixed[, 1:cols, drop = FALSE]), 20)
})

test_on_devices("transforms and complex arithmetic are recorded", {
  spectrum <- fft(gpu_array(cos(1:12)))
  expect_table_records(kinds = c("plain", "double", "single"), alist(
    list(fft(v), fft(a, inverse = TRUE), mvfft(m), Re(fft(fft(v) * spectrum, inverse = TRUE))),
    list(Mod(v + 1i * w), Arg(exp(1i * p)), Conj(fft(v)) / fft(w)),
    list(-fft(named), Im(v * (1:12 + 2i))),
    list(fft(v)[2:3], t(fft(m)), `[<-`(fft(v), 1, 0), as.vector(fft(m))),
    list(convolve(v, w), convolve(v, 1:3, type = "open"))
  ))
  expect_error(gpu_iterate(function(x) fft(x), gpu_array(1:4 / 2), 2), "cannot be complex")
})
