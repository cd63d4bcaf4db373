# See helper-record-arrays.R for the variables.

fixed <- matrix(sin(1:28), 7)

test_on_devices("moments are recorded", {
  expect_table_records(alist(
    list(var(v), sd(m), var(m), var(v, w), cov(m, fixed), cor(m), cor(plain, v)),
    list(scale(m), scale(m, FALSE), scale(fixed, plain[1:4], 1:4), c(scale(fixed, v[1:4], p[1:4]))),
    list(sweep(m, 2, v[1:4]), sweep(fixed, 1, v[1:7], "/")),
    list(sweep(m, 2, plain[1:4]), proportions(s, 1)),
    list(norm(m), norm(m, "F"), norm(m, "M"), norm(v, "2"), norm(m * 1e200, "F") / 1e200),
    list(gpu_logsumexp(v), gpu_logsumexp(m, 2), cumsum(named), cumprod(p), cummax(v))
  ))
  expect_table_records(kinds = c("single", "integer", "missing"), alist(
    list(var(v), sd(v, na.rm = TRUE), scale(m), cumsum(v), sum(v), max(v, na.rm = TRUE))
  ))
  expect_table_records(alist(cumsum(abs(v) * 0L + 1000000000L)), "integer")
})

test_on_devices("a replay fails where the plain result would take another form", {
  expect_table_fails(
    alist(sum(v * 0L + 1000000000L), apply(m * 0L + 1000000000L, 2, sum)),
    "integer"
  )
  expect_table_fails(kinds = "missing", alist(
    cov(m, use = "complete.obs"), which.max(v * NA), apply(m * NA, 1, which.min)
  ))
})
