random_complex <- function(n) complex(real = rnorm(n), imaginary = rnorm(n))

# A complex device array with the attributes of `expected`, and its elements to within `tolerance`
# of the largest.
expect_complex <- function(actual, expected, tolerance = 1e-13,
                           label = deparse1(substitute(actual))) {
  held <- !is.null(cudastat:::complex_pairs(actual)) || is_on_device(actual)
  plain <- cudastat:::on_host(actual)
  sorted <- function(x) attributes(x)[sort(as.character(names(attributes(x))))]
  alike <- held && typeof(plain) == typeof(expected) && length(plain) == length(expected) &&
    identical(sorted(plain), sorted(expected)) && identical(is.na(plain), is.na(expected))
  error <- if (alike) max(0, Mod(plain - expected), na.rm = TRUE) else Inf
  near <- error <= tolerance * max(0, Mod(expected), na.rm = TRUE)
  testthat::expect(near, sprintf("%s is off by %.3g.", label, error))
}

expect_complex_as_in_r <- function(code, ..., precision = NULL, tolerance = 1e-13) {
  actual <- eval(code, lapply(list(...), gpu_array, precision), parent.frame())
  label <- paste(deparse1(code), "of", toString(dim(..1) %||% length(..1)))
  expect_complex(actual, eval(code, list(...), parent.frame()), tolerance, label)
}

test_on_devices("fft() and mvfft() agree with R for any rank and length", {
  shapes <- list(
    1, 2, 7, 64, 1009, 3 * 131, c(4, 6), c(5, 7), c(2, 9), c(1, 8), c(9, 1), c(131, 2), c(3, 4, 5),
    c(6, 1, 3), c(2, 2, 2), c(2, 3, 4, 5), c(3, 1, 2, 2, 3, 2), c(2, 3, 2, 2, 3, 2, 3)
  )
  for (shape in shapes) {
    for (z in list(rnorm(prod(shape)), random_complex(prod(shape)))) {
      if (length(shape) > 1) dim(z) <- shape
      calls <- alist(fft(z), fft(z, inverse = TRUE), mvfft(z), mvfft(z, TRUE))
      for (code in calls[if (is.matrix(z)) 1:4 else 1:2]) expect_complex_as_in_r(code, z = z)
      expect_complex_as_in_r(quote(fft(z)), z = z, precision = "single", tolerance = 1e-5)
    }
  }
  for (z in list(named_matrix(3, 2), c(a = 1L, b = 5L), c(TRUE, FALSE, TRUE), numeric())) {
    expect_complex_as_in_r(quote(fft(z)), z = z)
  }
  expect_identical(attr(Mod(fft(gpu_rnorm(4, precision = "single"))), "precision"), "single")
  expect_error(mvfft(gpu_array(1:4)), "multivariate")
  expect_refused(fft(gpu_array(1:4), NA), "`inverse`")
})

test_on_devices("a transform leaves its operand alone, and reads a part of an array", {
  for (plain in list(matrix(rnorm(3000), 60), matrix(random_complex(3000), 60))) {
    x <- gpu_array(plain)
    expect_complex(fft(x), fft(plain))
    expect_complex(fft(x[2:1001]), fft(plain[2:1001]))
    expect_identical(as.matrix(x), plain)
  }
})

test_on_devices("more shapes than there are plans, and failed allocations, do no harm", {
  x <- rnorm(40)
  for (n in c(2:40, 40:2)) expect_complex(fft(gpu_array(x[1:n])), fft(x[1:n]))
  y <- gpu_array(x)
  expect_survives_failed_allocations(Mod(fft(fft(y) * 2i)))
})

test_on_devices("convolve() agrees with R", {
  for (sizes in list(c(12, 12), c(31, 5), c(4, 9), c(7, 1), c(6, 6))) {
    y <- rnorm(sizes[2])
    for (x in list(rnorm(sizes[1]), random_complex(sizes[1]))) {
      for (type in c("open", "filter", if (sizes[1] == sizes[2]) "circular")) {
        for (conj in c(TRUE, FALSE)) {
          code <- bquote(convolve(x, y, .(conj), .(type)))
          expect_true(all.equal(eval(code, list(x = gpu_array(x))), eval(code), tolerance = 1e-12))
        }
      }
    }
  }
  expect_complex_as_in_r(quote(convolve(a, b)), a = named_matrix(3, 4), b = matrix(1:12, 3))
  expect_complex_as_in_r(quote(convolve(1:3, y, type = "o")), y = c(a = 1, b = 2))
  single <- convolve(gpu_array(1:9, "single"), c(1, 1), type = "filter")
  expect_identical(attr(single, "precision"), "single")
  expect_refused(convolve(gpu_array(1:3), 1:2), "length mismatch")
  expect_refused(convolve(gpu_array(1:3), 1:3, type = "full"), "`type`")
})

test_on_devices("complex arithmetic and subscripts agree with R, and stay on the device", {
  z <- named_matrix(20, 6, random_complex(120))
  w <- random_complex(20)
  x <- matrix(rnorm(120), 20)
  for (code in alist(
    z + w, w - z, z * w, z / w, -z, x * z, z / x, x / z, 2 * z, z - 1i, x * 1i, 1:2 / z,
    (1e300 * w) / (1e300 * w), exp(z), abs(z), Re(z), Im(z), Mod(z), Arg(z), Conj(z), Re(x), Im(x),
    Mod(x), Arg(x), Conj(x), t(z), z[2:5, ], z[, "c2"], z[-1], w[c(3, NA, 50)], z[Mod(z) > 1],
    `dim<-`(w, 4:5), `[<-`(w, 1, 0), `[<-`(z, 2:3, , value = 1i), replace(z, x > 0, z[x > 0] * 2),
    z * (x > 0), `names<-`(c(x), seq_along(x)) * z
  )) {
    expect_complex_as_in_r(code, z = z, w = w, x = x)
  }
  expect_complex_as_in_r(quote(z * w + 1), z = z, w = w, precision = "single", tolerance = 1e-6)
  expect_null(attr(gpu_array(w, "single") * gpu_array(w), "precision"))
  expect_identical(gpu_array(z)[3, 2], z[3, 2])
  expect_identical(is.na(gpu_array(c(1L, NA)) * 1i), c(FALSE, TRUE))
  expect_refused(gpu_array(z) * gpu_array(t(z)), "non-conformable")
  expect_warning(gpu_array(w) * 1:3, "multiple")
})

test_on_devices("anything else reads a complex array's host copy", {
  for (n in c(3, 9)) { # R copies short and long vectors in different ways
    z <- matrix(random_complex(n^2), n)
    x <- matrix(rnorm(n^2), n)
    for (code in alist(
      sum(z), mean(z), prod(z), cumsum(z), z^2, sqrt(z), round(z, 2), z == z, is.na(z), rev(z),
      c(z, 1), c(x, z), cbind(z, x), rbind(x, z), z %*% z, x %*% z, z %*% x, crossprod(z), solve(z),
      solve(x, z), rowSums(z), colMeans(z), diag(z), outer(z[, 1], x[, 1]), sweep(z, 2, z[1, ]),
      ifelse(x > 0, z, 0), sort(z), order(z), rep(z, 2), aperm(z), head(z, 2), diff(z), unique(z),
      z[[2]], `[[<-`(z, 2, 0), `[<-`(x, 1:2, z[1:2]), `names<-`(z, seq_along(z)), eigen(z),
      svd(z), svd(z, 1), tcrossprod(z, x), qr(z), qr.solve(z, z), det(z), scale(z),
      kronecker(z, x), which.max(z),
      chol(z), pmax(z, 0), apply(z, 1, sum), format(z), paste(z), as.complex(z), as.list(z),
      as.numeric(z), as.data.frame(z), matrix(z, 1), drop(z), max(z), z > 0, dnorm(z), stats::fft(z)
    )) {
      eval(bquote(expect_like_base(.(code), z = z, x = x, tolerance = 1e-12)))
    }
  }
})

test_on_devices("a complex array never changes, prints its corner, and is saved as plain data", {
  plain <- random_complex(300)
  z <- gpu_array(plain)
  changed <- unclass(z)
  changed[1] <- 0
  expect_identical(as.vector(changed[1:2]), c(0, plain[2]))
  expect_identical(as.vector(z), plain)
  part <- Re(z)
  part[1] <- 0
  expect_identical(as.vector(z), plain)
  expect_lt(bytes_downloaded(expect_output(print(z * 1), "300 double complex, on ")), 1000)
  file <- withr::local_tempfile()
  saveRDS(z, file)
  expect_no_match(rawToChar(serialize(z, NULL, ascii = TRUE)), "cudastat")
  expect_complex(fft(readRDS(file)), fft(plain))
  expect_complex(gpu_with("cpu", z * 2), plain * 2)
})

test_on_devices("a periodogram and a cross-correlation download nothing unasked", {
  withr::local_options(cudastat.warn_download = TRUE)
  script <- function(a, b) {
    list(
      Mod(fft(a - mean(a)))^2 / length(a), Re(fft(fft(a) * Conj(fft(b)), inverse = TRUE)),
      convolve(a, b[1:9], type = "filter")
    )
  }
  a <- rnorm(1001)
  b <- rnorm(1001)
  expect_no_warning(bytes <- bytes_downloaded(results <- script(gpu_array(a), gpu_array(b))))
  if (device != "cpu") expect_lt(bytes, 100)
  Map(expect_complex, results, script(a, b), 1e-12)
  expect_warning(sum(fft(gpu_array(a))), class = "cudastat_warning_download")
})
