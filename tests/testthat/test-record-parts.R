# See helper-record-arrays.R for the variables.

groups <- rep(c("b", "a", "c"), c(5, 4, 3))

test_on_devices("apply() is recorded", {
  expect_table_records(alist(
    Map(function(f) apply(m, 2, f), c(sum, min, mean, prod, range, sd, median, which.max, length)),
    list(apply(a, c(3, 1), max), apply(m > 0, 1, any), apply(m, 2, quantile, c(0.1, 0.5))),
    list(apply(m, 2, function(x) sum(x^2)), apply(m, 1, cumsum)),
    list(apply(m, 2, rev, simplify = FALSE)),
    list(rowSums(a, dims = 2), colMeans(m), max.col(m, "first"), max.col(m, "last"))
  ))
  expect_table_records(kinds = c("integer", "missing"), alist(
    list(apply(m, 2, sum), apply(m, 1, max, na.rm = TRUE), apply(m, 2, var), apply(m, 1, median))
  ))
})

test_on_devices("fixed groups are recorded, and recorded codes are counted", {
  expect_table_records(alist(
    Map(function(f) tapply(v, groups, f), c(sum, max, prod, var, median, which.min)),
    list(rowsum(v, groups), rowsum(m, groups[3:9], reorder = FALSE), tabulate(i, 5)),
    tapply(v, list(groups, rep(1:2, c(10, 2))), sum, default = 0),
    Map(function(f) tapply(v, factor(i, c(0, 2:4)), f), c(mean, max, sd, median, length)),
    tapply(plain, factor(i, levels = 1:5), sum, default = 0)
  ))
  expect_table_fails(alist(tapply(v, factor(i), sum), tapply(v, factor(i, 1:4), rev)))
  sums <- gpu_compile(function(x, by) rowsum(x, by))
  for (by in list(c(1, 1, 2), c(5, 3, 3))) {
    expect_same_results(sums(gpu_array(1:3 / 2), by), rowsum(gpu_array(1:3 / 2), by))
  }
})

test_on_devices("a refusal says how to record groups, and names the user's call", {
  sums <- gpu_compile(function(x, z) rowsum(x, z))
  x <- gpu_array(c(1, 1, 2))
  error <- expect_error(sums(x, x), "tapply(x, factor(z, 1:k)", fixed = TRUE)
  expect_identical(conditionCall(error), quote(sums(x, x)))
  add <- gpu_fuse(function(a, b) a + b)
  expect_identical(conditionCall(expect_error(add(x, "a"))), quote(add(x, "a")))
})
