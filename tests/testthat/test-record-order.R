# See helper-record-arrays.R for the variables.

test_on_devices("order, ranks and quantiles are recorded", {
  expect_table_records(alist(
    list(sort(v), sort(m, TRUE), order(v), order(i, -v), order(rep(1:2, 6), v), w[order(v)]),
    list(median(v), median(m[, 1]), quantile(v)),
    list(quantile(m, c(NA, 1:20 / 20)), IQR(v), mean(v, 0.2)),
    list(rank(i), rank(named, ties.method = "first"), which.max(v), w[which.min(v)]),
    list(findInterval(v, -2:2), findInterval(1:3, sort(v), left.open = TRUE, all.inside = TRUE))
  ))
  expect_table_records(kinds = c("single", "integer"), alist(
    list(sort(v), order(v, decreasing = TRUE), median(v), median(named), quantile(v, 0.3))
  ))
  expect_table_records(kinds = "missing", alist(
    list(sort(v, na.last = TRUE), order(v, na.last = FALSE), order(i, v, na.last = FALSE)),
    list(median(v), median(v, na.rm = TRUE), quantile(v, na.rm = TRUE), mean(v, 0.1), which.max(v))
  ))
  expect_table_fails(
    alist(sort(v), order(v, na.last = NA), quantile(v), rank(v)),
    "missing", "missing"
  )
  expect_table_fails(alist(findInterval(v, w)), message = "sorted", kind = "argument")
})

test_on_devices("long sorts and selections repeat in a loop", {
  step <- function(x) sort(x * cos(x), decreasing = TRUE) - median(x) + findInterval(x, -1:1)
  for (n in c(50, 5000)) expect_iterates_as_in_r(step, gpu_array(rnorm(n)), 8, tolerance = 1e-9)
})
