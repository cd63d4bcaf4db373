skip_if_not_installed("bit64")
skip_if_not_installed("haven")
skip_if_not_installed("Matrix")

as_long <- function(x) {
  `attributes<-`(bit64::as.integer64(c(x)), c(attributes(x), list(class = "integer64")))
}
encodings <- list(integer64 = as_long, labelled = function(x) {
  if (is.null(dim(x))) haven::labelled_spss(x + 0, na_values = -99) else x
})

# What a routine gives from one seed, less what records how it was called.
seeded_result <- function(name, arguments) {
  set.seed(3)
  result <- cudastat:::on_host(suppressWarnings(do.call(name, arguments)))
  if (is.list(result) && !is.data.frame(result)) result <- unclass(result)
  if (is.list(result)) Filter(is.numeric, rapply(as.list(result), c, how = "list")) else result
}

set.seed(1)
calls <- routine_calls()
for (name in setdiff(tried_routines(calls), c("gpu_memory", "gpu_fuse", "gpu_sparse"))) {
  test_on_devices(paste(name, "reads an encoded number as that number, or refuses it"), {
    routine <- get0(paste0(name, ".default"), asNamespace("cudastat"), ifnotfound = get(name))
    given <- calls[[name]]
    defaults <- Filter(is.numeric, formals(routine))
    given <- c(given, defaults[setdiff(names(defaults), names(given))])
    misread <- character()
    for (i in which(vapply(given, is.numeric, NA))) {
      plain <- given
      if (length(plain[[i]]) > 9 && !startsWith(name, "gpu_db") && name != "gpu_rbm") {
        plain[[i]] <- round(100 * plain[[i]])
      }
      if (any(plain[[i]] != round(plain[[i]]) | !is.finite(plain[[i]]))) next
      expected <- seeded_result(name, plain)
      for (encoding in names(encodings)) {
        encoded <- replace(plain, i, list(encodings[[encoding]](plain[[i]])))
        found <- tryCatch(seeded_result(name, encoded), cudastat_error_argument = function(e) {
          if (grepl("integer64|labelled", conditionMessage(e))) expected
        })
        if (isTRUE(all.equal(found, expected))) next
        misread <- c(misread, paste(names(given)[i], encoding))
      }
    }
    expect_identical(misread, character())
  })
}

test_on_devices("arrays read integer64 and labelled numbers", {
  x <- gpu_array(1:3)
  five <- bit64::as.integer64(5)
  expect_on_device(x + five)
  expect_identical(as.vector(x + five), c(6, 7, 8))
  expect_identical(as.vector(five / gpu_array(c(2, 0.5))), c(2.5, 10))
  expect_identical(as.vector(gpu_array(as_long(c(-4, NA, 2^40)))), c(-4, NA, 2^40))
  coded <- haven::labelled_spss(1:4, na_range = c(2, 3))
  expect_identical(as.vector(gpu_array(coded)), c(1L, NA, NA, 4L))
  for (code in expression(
    c(x, y), cbind(x, y), pmax(x, y), dnorm(x, y), x[y - 3], replace(x, 1, y), outer(x, y),
    x %*% y[c(1, 1, 1)], ifelse(x > 1, y, 0), gpu_map(`+`, x, y), gpu_map(function(a) a + y, x),
    sum(x, y), rep(x, y), round(x, y)
  )) {
    value <- function(y) as.vector(eval(code, list(x = x, y = y)))
    expect_equal(value(five), value(5), label = deparse(code))
  }
  expect_refused(gpu_array(data.frame(day = Sys.Date())), "`day` of `x` must be plain numbers")
})

test_on_devices("formulas read encoded columns, in the data and in new data", {
  d <- data.frame(n = rep(1:20, 3) * 1000, z = rnorm(60))
  d$y <- d$n / 1e4 + d$z + rnorm(60, sd = 0.1)
  long <- transform(d, n = bit64::as.integer64(n))
  fitters <- list(
    function(data) gpu_mlp(y ~ log(n) + z, data, epochs = 5), function(data) gpu_rbf(y ~ ., data),
    function(data) gpu_lm(y ~ poly(n, 2) + z, data), function(data) gpu_glm(y ~ n + z, data = data)
  )
  for (fit_to in fitters) {
    fits <- lapply(list(d, long), function(data) withr::with_seed(1, fit_to(data)))
    expect_equal(predict(fits[[2]], long), predict(fits[[1]], d))
    if (!inherits(fits[[1]], "lm")) expect_equal(predict(fits[[1]], long), predict(fits[[1]], d))
  }
  n <- long$n
  expect_equal(coef(gpu_lm(d$y ~ n)), coef(lm(y ~ n, d)))
  expect_equal(unname(coef(gpu_lm(long$y ~ long$n))), unname(coef(lm(y ~ n, d))))
  expect_equal(gpu_boot(long, y ~ n, R = 5)$t0, coef(lm(y ~ n, d)))
  expect_equal(c(coef(gpu_nls(y ~ a * n, long, c(a = 1)))), unname(coef(lm(y ~ n - 1, d))))
})

test_on_devices("declared missing codes are missing", {
  d <- data.frame(u = c(-99, runif(29)), y = c(rnorm(29), 998))
  coded <- d
  coded$u <- haven::labelled_spss(d$u, c(refused = -99), na_values = -99)
  coded$y <- haven::labelled_spss(d$y, na_range = c(900, Inf))
  expect_equal(as.vector(gpu_kde(coded, na.action = na.omit)$na.action), c(1, 30))
  expect_equal(as.vector(gpu_gp(coded$u, coded$y, na.action = na.omit)$na.action), c(1, 30))
  expect_equal(coef(gpu_lm(y ~ u, coded)), coef(lm(y ~ u, d[2:29, ])))
  fit <- gpu_mlp(y ~ u, coded, epochs = 2, na.action = na.omit)
  expect_equal(as.vector(fit$na.action), c(1, 30))
  expect_identical(unname(is.na(predict(fit, coded))), seq_len(30) == 1)
  expect_refused(gpu_kmeans(coded, 2), "NA in row 1, column `u`")
})

test_on_devices("a model converts new dates and durations to its own units", {
  d <- data.frame(wait = as.difftime(runif(40, 0, 600), units = "mins"), day = .Date(19000 + 1:40))
  y <- as.numeric(d$wait) / 100 + rnorm(40, sd = 0.1)
  other <- data.frame(day = as.POSIXct(format(d$day), "UTC"), wait = `units<-`(d$wait, "hours"))
  bare <- data.frame(lapply(d, as.numeric))
  fits <- list(
    gpu_mlp(y ~ wait + day, d, epochs = 3), gpu_mlp(d, y, epochs = 3), gpu_rbf(y ~ ., d),
    gpu_mlp(y ~ as.numeric(wait), d, epochs = 3), gpu_rbf(d, y), gpu_gp(d, y), gpu_kde(d),
    gpu_ksmooth(d, y), gpu_meanshift(d), gpu_kpca(d), gpu_knn(d), gpu_kmeans(d, 3), gpu_gmm(d, 2),
    gpu_vocabulary_tree(d, 2, 2), gpu_rbm(d, 2, "gaussian", epochs = 1), gpu_nmf(d, 1),
    gpu_lm(y ~ wait + day, d), gpu_glm(y ~ wait + day, data = d),
    gpu_nls(y ~ a * wait, d, c(a = 1)), gpu_svm(d, y)
  )
  for (fit in fits) {
    expect_equal(predict(fit, other), predict(fit, d), tolerance = 1e-6, label = class(fit)[1])
  }
  for (fit in fits[1:6]) expect_equal(predict(fit, bare), predict(fit, d))
  expect_refused(predict(gpu_kde(bare), d), "must be plain numbers")
  expect_refused(predict(gpu_rbf(y ~ ., bare), d), "`wait` must be plain numbers")
  expect_refused(predict(gpu_kde(d$day), d$wait), "must be in Date")
})

test_on_devices("a level that no complete row has is unknown to a network", {
  flowers <- iris[1:101, ]
  flowers$Sepal.Length[101] <- NA
  for (fitter in c(gpu_mlp, gpu_rbf)) {
    for (rows in list(1:100, 1:101)) {
      fit <- fitter(Sepal.Length ~ Species, flowers[rows, ], na.action = na.omit)
      expect_refused(predict(fit, iris[150, ]), "new level: \"virginica\"")
      expect_equal(unname(predict(fit, iris[c(1, 51), ])), c(5.006, 5.936), tolerance = 0.02)
    }
  }
})
