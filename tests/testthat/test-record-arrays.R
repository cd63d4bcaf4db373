# See helper-record-arrays.R for the variables. The files beside this one have the other topics.

fixed <- matrix(sin(1:28), 7)

test_on_devices("shapes and conversions are recorded", {
  expect_table_records(alist(
    list(t(m), aperm(a), aperm(a, c(2, 1, 3)), rev(named), drop(m[1, , drop = FALSE])),
    list(rep(v, 2), rep(named, each = 2), rep_len(v, 5), rep.int(v, 2), rep(v, 1:12)),
    list(utils::head(m, 2), utils::tail(v, 3), unname(named), setNames(v, month.abb)),
    list(diag(s), diag(v), diag(v[1], 3), `diag<-`(s, v[1:4]), `diag<-`(diag(4), v[1:4])),
    list(as.array(named), as.array(m), as.matrix(named), as.vector(m), as.list(named), c(m)),
    list(as.integer(v), as.logical(v), is.vector(v), class(m), v[0], m[0, ], cumsum(v[0])),
    list(matrix(v, 3), matrix(v, 3, byrow = TRUE), array(v, c(2, 3, 4)), `dim<-`(v, 3:4)),
    list(c(0, v), c(plain, v), c(v, plain), append(1:3, v, 1), cbind(plain, v), rbind(1, m)),
    list(gpu_array(v), gpu_array(v, "single"), gpu_shift(m, c(1, 1))),
    list(diff(v), diff(m, 2), diff(v[1])),
    list(kronecker(s, m), kronecker(diag(2), s), v %o% w, outer(named, 1:3), outer(plain, v, "-"))
  ))
  expect_table_records(alist(structure(v, class = "mine", scale = w)), "plain")
  expect_table_records(kinds = c("single", "plain integer"), alist(
    list(c(plain, v), c(v, plain), outer(plain, v), outer(v, w), diag(v), matrix(v, 3))
  ))
})

test_on_devices("recorded subscripts and masks are recorded", {
  expect_table_records(alist(
    list(v[i], m[i, ], m[, 2][i], fixed[i, 2], plain[i], v[[i[1]]], m[[i[1], i[2]]], named[["b"]]),
    list(m[cbind(i, rev(i))], fixed[cbind(1:7, i[1:7])], m[cbind(1:2, 3:4)]),
    list(`[<-`(m, cbind(1:7, i[1:7]), 0), `[<-`(v, i, w), `[[<-`(v, i[1], 7), `[<-`(plain, i, v)),
    list(`[<-`(m, m[, 1] > 0, , 0), `[<-`(m, v[1:7] > 0, 2, w[1]), `[<-`(m, , v[1:4] > 0, w[1:7])),
    list(`[<-`(a, , v[1:3] > 0, w[1:4] > 0, NA), `[<-`(fixed, v[1:7] > 0, , 1)),
    list(replace(v, v > 0, 1), replace(1:12, v > 0, 0L), `[<-`(v, w[1:5] > 0, 0)),
    `[<-`(diag(3), lower.tri(diag(3)), v[1:3])
  ))
  expect_table_records(alist(`[<-`(m, m[, 1] > 0, , 0), replace(w, v > 0, 0)), "missing")
  expect_table_fails(
    alist(m[cbind(i + 4, i)], v[[i[1] + 12]]),
    message = "bounds", kind = "argument"
  )
  expect_table_fails(alist(named[i], which.max(named), sort(named)), message = "unname")
})

test_on_devices("R's functions that join results are recorded", {
  expect_table_records(alist(
    list(sapply(1:3, function(k) v * k), sapply(named, abs)),
    list(sapply(1:2, function(k) s, simplify = "array")),
    list(vapply(c(a = 1, b = 2), function(k) sum(v > k), 0)),
    list(vapply(1:2, function(k) m[k, ], numeric(4))),
    list(Reduce(`+`, list(v, w, v)), Reduce(`+`, v[1:4], accumulate = TRUE)),
    Reduce(function(x, k) x * k, 1:2, v, accumulate = TRUE),
    list(do.call(rbind, list(v, w)), do.call(cbind, lapply(1:2, `*`, v))),
    list(unlist(list(a = named, 1))),
    list(mapply(function(k, l) v[k] * l, 1:3, 3:1), replicate(2, v + gpu_runif(12))),
    list(sapply(1:2, function(k) list(v[k])), sapply(1:2, function(k) v[1:k])),
    list(with(as.list(named), a * b), ifelse(TRUE, v[1], 0), ifelse(fixed > 0, m, 0))
  ))
})

test_on_devices("what has a shape from the data, or exists only on the host, is refused", {
  expect_table_fails(kinds = c("plain", "double"), alist(
    v[v > 0], m[m[, 1] > 0, ], which(v > 0), unique(v), duplicated(v), table(i), split(v, i),
    rowsum(v, i), tapply(v, i, sum), tabulate(i), factor(i), summary(v), format(v), utils::str(v),
    dist(m),
    all.equal(v, w), as.data.frame(m), ts(v), quantile(v, type = 1), cor(v, w, method = "kendall"),
    eigen(s), svd(m), qr(m), prcomp(m), norm(m, "2"), chol(s, pivot = TRUE), gpu_cg(s, v[1:4]),
    max.col(m), rank(v, ties.method = "random"), rep(v, i), sum(fft(v)), fft(v)^2, qgamma(p, 2),
    `[<-`(m, m[, 1] > 0, , 1:4), `[<-`(v, v > 0, w)
  ))
})
