mask_names <- names(cudastat:::masks)
unmasked <- list2env(mget(mask_names, asNamespace("stats"), inherits = TRUE), parent = baseenv())
masked <- list2env(mget(mask_names, asNamespace("cudastat")), parent = baseenv())

# All that a caller can see of a call: its value or its error, and its warnings.
observe <- function(call, variables, functions) {
  seen <- list()
  note <- function(w) {
    seen[[length(seen) + 1]] <<- w
    invokeRestart("muffleWarning")
  }
  withr::local_seed(2)
  frame <- list2env(variables, parent = functions)
  value <- tryCatch(withCallingHandlers(eval(call, frame), warning = note), error = identity)
  list(value = value, warnings = seen)
}

test_that("every name of base R that is exported is a mask, with R's formals", {
  exported <- getNamespaceExports("cudastat")
  in_r <- intersect(exported, c(ls(baseenv()), getNamespaceExports("stats")))
  expect_setequal(setdiff(in_r, c("%*%", "log", "Math", "Math2", "Ops")), mask_names)
  for (name in mask_names) {
    expect_identical(formals(masked[[name]]), formals(unmasked[[name]]), label = name)
  }
})

test_that("random calls on plain data give R's own values, warnings and errors", {
  # CRAN's check would end R 4.2 where one of R's own functions is given a vector for a flag.
  withr::local_envvar(c(`_R_CHECK_LENGTH_1_LOGIC2_` = NA))
  set.seed(1)
  square <- crossprod(matrix(rnorm(9), 3))
  values <- list(
    square = square, wide = named_matrix(2, 3), cube = array(1:8, c(2, 2, 2)), one = 2, minus = -1,
    gaps = c(b = 3, a = NA, c = 1), flags = c(TRUE, NA, FALSE), yes = TRUE, text = c("b", "a"),
    frame = data.frame(u = 3:1, v = c(1, 5, 2)), kinds = factor(c("x", "y", "x")), none = NULL,
    day = as.Date("2020-01-03") - 0:2, factored = qr(square), plus = `+`
  )
  for (name in mask_names) {
    formal <- setdiff(names(formals(args(unmasked[[name]]))), "...")
    calls <- lapply(seq_len(60), function(i) {
      arguments <- lapply(sample(names(values), sample(0:3, 1, prob = c(1, 8, 8, 4))), as.name)
      if (runif(1) < 0.3) arguments[[sample(formal, 1)]] <- as.name(sample(names(values), 1))
      as.call(c(as.name(name), arguments))
    })
    differs <- function(call) {
      !identical(observe(call, values, masked), observe(call, values, unmasked))
    }
    expect_identical(vapply(Filter(differs, calls), deparse1, ""), character())
  }
})

test_that("a mask is as lazy as R's function, and sees its caller", {
  local_minus <- function(a, b) a - b
  expect_identical(sweep(diag(2), 2, 1:2, "local_minus"), base::sweep(diag(2), 2, 1:2))
  expect_equal(as.matrix(sweep(gpu_array(diag(2)), 2, 1:2, "local_minus")), sweep(diag(2), 2, 1:2))
  expect_identical(ifelse(c(TRUE, TRUE), 1, stop("unused")), c(1, 1))
  expect_identical(backsolve(2, 4), 2)
  expect_identical(attr(dist(cars), "call"), quote(dist(x = cars)))
  for (name in c("sd", "rowSums", "ifelse", "which", "pnorm", "order", "crossprod")) {
    expect_error(get(name)(stop(errorCondition("x", class = "mine"))), class = "mine")
  }
  expect_error(chol2inv(chol(gpu_array(-diag(2)))), class = "cudastat_error_numeric")
})

test_that("callers that rearrange a mask's formals work", {
  skip_if_not_installed("MASS")
  fit <- suppressWarnings(MASS::fitdistr(cars$dist, dnorm, list(sd = 20, mean = 40)))
  expect_equal(fit$estimate, c(sd = 25.51, mean = 42.98), tolerance = 1e-3)
})

test_that("a mask works in a process that has not loaded the package", {
  file <- withr::local_tempfile()
  saveRDS(pnorm, file)
  expect_identical(in_new_process(bquote(readRDS(.(file))(1))), stats::pnorm(1))
})

test_that("masks leave Matrix its objects and R its errors, attached before or after", {
  skip_if_not_installed("Matrix")
  for (packages in list(c("Matrix", "cudastat"), c("cudastat", "Matrix"))) {
    agree <- in_new_process(bquote({
      for (package in .(packages)) library(package, character.only = TRUE)
      s <- Matrix(c(2, 0, 0, 1, 3, 0, 0, 0, 4), 3, sparse = TRUE)
      calls <- expression(
        rowSums(s), colMeans(s, sparseResult = TRUE), diag(s), `diag<-`(s, 1), which(s > 1),
        drop(s), crossprod(s), tcrossprod(diag(3), s), solve(s), solve(s, 1:3), qr.R(qr(s)),
        qr.coef(qr(s), 1:3), all.equal(s, s), chol2inv(chol(crossprod(s))), backsolve(2, 4), diag(2)
      )
      run <- function(env) suppressWarnings(lapply(calls, eval, list(s = s), env))
      mapply(identical, run(globalenv()), run(asNamespace("Matrix")))
    }))
    expect_true(all(agree))
  }
})

test_on_devices("random calls on device arrays give R's values", {
  calls <- expression(
    sweep(m, 2, v), sweep(m, 1, v, "*"), sweep(m, 2, v, pmax), sweep(a, 2, v), sweep(a, 3:2, v),
    sweep(a, c(1, 3), v, "+"), rank(v), rank(m, ties.method = "first"), rep_len(v, 7),
    rep.int(v, 2), quantile(v, 1:2 / 3, names = FALSE), sort(v, partial = 1)[1], scale(a),
    c(dist(a)), cor(a, a), cbind(v, deparse.level = 0), rbind(v + 1, deparse.level = 2), diag(v),
    which(v > 0, useNames = FALSE), ts(v, start = 3), as.ts(m), diffinv(v), diff(ts(m)),
    acf(m, plot = FALSE)$acf, format(as.Date(m, origin = "1970-01-01")), backsolve(2, v),
    svd(v)$d
  )
  for (round in 1:6) {
    dim <- sample(2:5, 3, replace = TRUE)
    v <- setNames(round(runif(round, 1, 4)), letters[seq_len(round)])
    m <- matrix(rnorm(prod(dim[1:2])), dim[1])
    a <- array(rnorm(prod(dim)), dim)
    for (code in calls) {
      eval(bquote(expect_like_base(.(code), v = v, m = m, a = a, tolerance = 1e-12)))
    }
  }
  expect_like_base(sweep(m, 2, 1:2), m = matrix(0, 2, 3))
  expect_like_base(sweep(m, 2, 1:3, pmax), m = matrix(c(TRUE, FALSE, TRUE), 3, 2))
})

test_on_devices("a time series made of a device array is an ordinary one", {
  x <- gpu_array(as.vector(AirPassengers))
  expect_identical(diff(ts(x)), diff(ts(as.vector(AirPassengers))))
  expect_identical(c(diff(stats::ts(x))), c(diff(AirPassengers)))
})

test_on_devices("rank() fetches an array once, inside other packages too", {
  x <- gpu_rnorm(2000)
  for (f in c(rank, base::rank)) {
    expect_lt(bytes_downloaded(ranks <- f(x + 0)), 20 * length(x))
    expect_identical(as.vector(ranks), base::rank(as.vector(x)))
  }
})

test_on_devices("every download that the user did not ask for can warn", {
  fresh <- function() gpu_array(matrix(rnorm(20), 10))
  warnings_of <- function(call) {
    user <- list2env(list(x = fresh()), parent = as.environment("package:cudastat"))
    withr::local_options(cudastat.warn_download = TRUE)
    seen <- observe(call, list(), user)
    expect_false(inherits(seen$value, "error"))
    sum(vapply(seen$warnings, inherits, NA, "cudastat_warning_download"))
  }
  for (call in expression(
    stats::cancor(x, x), apply(x, 1, rev), table(x, exclude = 1), matrix(x), unique(x), ts(x),
    data.frame(x), format(x), stats::dgamma(x, 1), x + Sys.Date(), cbind(x, "a"), all.equal(x, 1),
    stats::quantile(x, type = 1), cor(x, method = "kendall"), split(x, 1)
  )) {
    expect_gt(warnings_of(call), 0, label = deparse(call))
  }
  for (call in expression(
    as.vector(x), as.matrix(x), as.numeric(x), as.data.frame(x), sapply(list(x), as.vector), sum(x),
    stats::quantile(x), stats::median(x), cor(x), x[1, 1], utils::capture.output(print(x))
  )) {
    expect_equal(warnings_of(call), 0, label = deparse(call))
  }
})
