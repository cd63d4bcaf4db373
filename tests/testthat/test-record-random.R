# See helper-record-arrays.R for the variables.

test_on_devices("samples and multivariate draws are recorded", {
  expect_table_records(alist(
    list(gpu_sample(50, 9, TRUE), gpu_sample(12), gpu_sample(1e5, 300), gpu_sample(v, 4)),
    list(gpu_sample(12, 30, TRUE, p), gpu_sample(v, 5, prob = p), gpu_sample(3, 2, prob = 1:3)),
    list(m[gpu_sample(7, 3), ], gpu_sample(v, replace = TRUE, dim = 2:3)),
    list(gpu_rmvnorm(5, m[1, ], s), gpu_rmvnorm(5, v[1:4])),
    list(gpu_rmvnorm(5, 0, s), gpu_rmvnorm(2, 1:2)),
    list(gpu_rbinom(12, 5, p), gpu_rbeta(12, p, 2), gpu_rt(12, i), gpu_rtruncnorm(12, v, 1, 0))
  ))
  expect_table_fails(kind = "argument", alist(
    gpu_sample(12, 3, TRUE, v), gpu_sample(12, 3, prob = p * (1:12 < 3)), gpu_rmvnorm(2, v / 0),
    gpu_rmvnorm(2, 0, s + upper.tri(s))
  ))
})

test_on_devices("a small sample of many items has no repeats, though its draws do", {
  compiled <- expect_compiles_to_same(function() gpu_sample(1e5, 1500))
  expect_equal(anyDuplicated(as.vector(compiled())), 0)
})

test_on_devices("a minibatch's rows need no check", {
  x <- gpu_array(matrix(rnorm(60), 20))
  checks <- function(f) length(recordings_of(expect_compiles_to_same(f, x))[[1]]$messages)
  expect_equal(checks(function(x) colMeans(x[gpu_sample(20, 5, TRUE), ])), 0)
  expect_error(gpu_compile(function(x) x[gpu_sample(40, 30), ])(x), "out of bounds")
})

test_on_devices("distribution functions and the user's own elementwise ones are recorded", {
  fused <- gpu_fuse(function(x, y) if (x > y) x else exp(y / 4))
  softplus <- function(x) {
    large <- x > 30
    ifelse(large, x, log1p(exp(x)))
  }
  expect_table_records(alist(
    list(dnorm(v, w, p, log = TRUE), pnorm(1:12 / 4, v[1]), qlogis(p), dbinom(1:4, 5, p[1])),
    list(dpois(2, p), dgamma(p, 2, scale = p[1]), pt(v, 3), dbeta(p, 2, 3)),
    list(atan2(v, w), lbeta(p, 1)),
    list(pmin(0, v), pmax(m, 0, v[1]), round(v, 1), log(p, 2), v %% 2, is.na(m), xor(v > 0, w > 0)),
    list(fused(v, w), gpu_map(softplus, m), gpu_map(pmax, v, 0), gpu_map(ifelse, v > 0, v, w)),
    gpu_map(function(x, y) {
      total <- x + y
      list(total = total, is_large = total > 1)
    }, v, w)
  ))
})
