test_on_devices("functions without a method of their own read the host copy", {
  for (n in c(6, 90)) { # R copies short and long vectors in different ways
    k <- sample(3, n, replace = TRUE)
    m <- matrix(sample(2, 2 * n, replace = TRUE) / 2, n, dimnames = list(NULL, c("a", "b")))
    for (code in expression(
      unique(m), duplicated(m), anyDuplicated(m), summary(m), summary(k), data.frame(k, m),
      rank(k), paste(k), k %in% 2, letters[k], lapply(k, sqrt), apply(m, 1, max), split(k, 1:2),
      tapply(m[, 1], k, sum), coef(lm(m[, 1] ~ k)), stats::fft(k), qgamma(m, 2), na.omit(m),
      table(k),
      max.col(m, "first"), as.complex(k), prcomp(m)$sdev, toString(m), rowsum(m, k), cut(k, 2),
      base::rowSums(m), base::order(k), tail(base::drop(m[, 1, drop = FALSE])), `length<-`(k, 3),
      `mode<-`(m, "character"), as.numeric(m), as.integer(m), as.logical(k), as.list(k),
      stats::fft(k)[2]
    )) {
      eval(bquote(expect_like_base(.(code), k = k, m = m, tolerance = 1e-12)))
    }
  }
})

test_on_devices("all.equal() takes no notice of where an array is", {
  x <- named_matrix(3, 2)
  expect_true(all.equal(gpu_array(x), x))
  expect_true(all.equal(x, gpu_array(x, "single"), tolerance = 1e-6))
  expect_true(base::all.equal(gpu_array(x), gpu_array(x)))
  expect_match(all.equal(x, gpu_array(2 * x)), "Mean relative difference: 1")
})

test_on_devices("a saved array opens without a GPU, and without the package", {
  file <- withr::local_tempfile()
  saveRDS(list(chol(gpu_array(matrix(c(4, 2, 2, 10), 2))), gpu_array(1:100, "single") / 2), file)
  bare <- in_new_process(bquote({
    saved <- readRDS(.(file))
    list(loaded = isNamespaceLoaded("cudastat"), values = lapply(saved, `attributes<-`, NULL))
  }))
  expect_identical(bare, list(loaded = FALSE, values = list(c(2, 0, 1, 3), 1:100 / 2)))

  saved <- readRDS(file)
  expect_output(print(saved[[1]]), "2 x 2 double, in R's memory")
  expect_output(str(saved[[2]]), "100 single.* 0.5 1 1.5")
  expect_identical(as.vector(saved[[1]][2, ]), c(0, 3))
  expect_identical(attr(rev(saved[[2]]), "precision"), "single")
  expect_identical(saved[[2]][[gpu_array(4)]], 2)
})

test_on_devices("Matrix may be attached before or after", {
  skip_if_not_installed("Matrix")
  for (packages in list(c("Matrix", "cudastat"), c("cudastat", "Matrix"))) {
    found <- in_new_process(env = c(CUDASTAT_DEVICE = device), bquote({
      for (package in .(packages)) library(package, character.only = TRUE)
      plain <- matrix(sin(1:400), 20)
      sparse <- Matrix(diag(20) + (plain > 0.9), sparse = TRUE)
      work <- function(x) {
        x[1, ] <- x[, 2]
        colnames(x) <- letters[1:20]
        diag(x) <- cumsum(rowSums(x) + colMeans(x))
        list(
          t(x), diag(x), drop(x[1, , drop = FALSE]), which(x > 0), cbind(x, 1), head(x), tail(x),
          sort(x), cov(x), round(x, 1), log(abs(x), 2)
        )
      }
      x <- gpu_array(plain)
      results <- work(x)
      list(
        downloaded = gpu_memory()$downloaded,
        equal = c(
          Map(all.equal, work(plain), results), all.equal(sparse + x, sparse + plain),
          all.equal(x * sparse, plain * sparse),
          all.equal(rowSums(sparse), rowSums(as.matrix(sparse)))
        ),
        constructed = tryCatch(dim(Matrix(x)), cudastat_error = function(e) dim(x))
      )
    }))
    expect_lt(found$downloaded, 400)
    expect_identical(unique(found$equal), list(TRUE))
    expect_identical(found$constructed, c(20L, 20L))
  }
})
