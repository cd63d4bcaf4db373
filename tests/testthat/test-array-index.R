vector_subscripts <- list(
  2, c(3, 1, 3), 2:5, 0, c(0, 2, 2), -1, -c(2, 4), c(-1, -6), -(1:6), -9, 9, c(2, NA), NA, NULL,
  TRUE, c(TRUE, FALSE), c(TRUE, NA, FALSE), rep(TRUE, 8), logical(), 2.9, -0.5, c(-1, 1), Inf, "b",
  c("c", "z", "a", "z"), c("", NA, "a"), factor(c("u", "t")), list(1), matrix(1:4, 2)
)

test_on_devices("one subscript reads and writes as in base R", {
  vectors <- list(
    rnorm(6), setNames(1:6, letters[1:6]), c(TRUE, NA, FALSE), numeric(),
    array(1:6 + 0, 6, list(k = letters[1:6])), named_matrix(2, 3)
  )
  for (x in vectors) {
    for (i in vector_subscripts) {
      expect_like_base(x[i], x = x)
      if (is.character(i) && length(dim(x)) == 1) next # base R drops the dimension, even so
      expect_like_base(`[<-`(x, i, 7L), x = x)
      expect_like_base(`[<-`(x, i, value), x = x, value = c(0.5, 1.5))
      if (is.numeric(i) || is.logical(i)) {
        expect_like_base(x[i], x = x, i = i)
        expect_like_base(`[<-`(x, i, c(8L, 9L)), x = x, i = i)
      }
    }
  }
})

test_on_devices("a matrix's subscripts read and write as in base R", {
  subscripts <- list(2, c(3, 1, 3), 2:3, 0, -2, c(1, NA), c(TRUE, FALSE), rep(TRUE, 9), 9, "r2")
  for (x in list(named_matrix(4, 3), matrix(1:12, 4), `rownames<-`(diag(4), paste0("r", 1:4)))) {
    for (i in subscripts) {
      expect_like_base(x[i, ], x = x)
      expect_like_base(x[, i, drop = FALSE], x = x)
      expect_like_base(x[i, 2], x = x)
      expect_like_base(x[i, c(3, 3, 1)], x = x)
      expect_like_base(`[<-`(x, i, , 1:3), x = x)
      expect_like_base(`[<-`(x, i, c(2, 1, 2), value), x = x, value = 1:9 / 2)
    }
  }
  expect_like_base(x[1, 2, 3], x = diag(3))
  expect_like_base(x[], x = diag(3))
  expect_like_base(`[<-`(x, , 1:3), x = diag(3))
})

test_on_devices("a matrix of subscripts picks elements", {
  for (i in list(
    cbind(c(1, 4, 1), c(3, 2, 3)), cbind(c(0, NA, 2), c(9, 1, 2)), cbind(5, 1), cbind(-1, 1),
    cbind(c("r2", NA), c("c3", "c1")), cbind("r2", "none")
  )) {
    expect_like_base(x[i], x = named_matrix(4, 3))
    expect_like_base(`[<-`(x, i, 1:3), x = named_matrix(4, 3))
    if (is.numeric(i)) expect_like_base(x[i], x = named_matrix(4, 3), i = i)
  }
})

test_on_devices("arrays of any rank take subscripts", {
  x <- array(1:24, 2:4, list(c("a", "b"), NULL, letters[1:4]))
  expect_like_base(x[, 2, ], x = x)
  expect_like_base(x[2, 1, ], x = x)
  expect_like_base(x[1, 1, 1], x = x)
  expect_like_base(x[2:1, -2, c("d", "a")], x = x)
  expect_like_base(`[<-`(x, , 2, 3:4, 0.5), x = x)
  deep <- array(rnorm(1024), rep(2, 10))
  expect_like_base(x[2:1, , 2:1, 1, , 2:1, , 2:1, , c(2, 2)], x = deep)
  expect_like_base(`[<-`(x, 2:1, , 2:1, 1, , 2:1, , 2:1, , c(2, 2), 1:512), x = deep)
})

test_on_devices("[[ reads and writes one element", {
  for (i in list(2, "b", "z", 9, 0, 1:2, TRUE)) {
    expect_like_base(x[[i]], x = c(a = 1, b = 2, c = 3))
    expect_like_base(`[[<-`(x, i, 5L), x = c(a = 1, b = 2, c = 3))
  }
  expect_like_base(x[["r2", 3]], x = named_matrix(2, 3))
  expect_like_base(`[[<-`(x, 2, "c3", 0), x = named_matrix(2, 3))
  expect_like_base(`[[<-`(x, 1, 1:2), x = 1:3)
})

test_on_devices("long subscripts stay on the device, and the last duplicate wins", {
  n <- 100003
  x <- rnorm(n)
  i <- sample(n, n, replace = TRUE)
  mask <- sample(c(TRUE, FALSE, NA), n, replace = TRUE)
  expect_like_base(x[-c(5, 70000)], x = x)
  expect_like_base(x[mask], x = x, mask = mask)
  expect_like_base(x[c(TRUE, FALSE, FALSE)], x = x)
  expect_like_base(`[<-`(x, i, seq_len(n)), x = x, i = i)
  expect_like_base(`[<-`(x, c(9, 5, 9.5), 1:3), x = x)
  expect_like_base(`[<-`(x, x > 0, -x[x > 0]), x = x)
  x <- gpu_array(x)
  i <- gpu_array(i)
  mask <- gpu_array(mask)
  held <- list(x = x)
  expect_lt(bytes_downloaded({
    x[i] <- x[i]
    x[mask] <- 0
    held$x[[2]] <- 1
    dim(x) <- c(n, 1)
    colnames(x) <- "only"
    x[-1, ]
  }), 2000)
  expect_on_device(x)
})

test_on_devices("assignment keeps single precision, and gives way to other types", {
  x <- gpu_array(1:4, "single")
  x[2] <- 0.5
  expect_identical(attr(x, "precision"), "single")
  x[3] <- gpu_array(0.1)
  expect_identical(as.vector(x), c(1, 0.5, 0.1, 4))
  x[1] <- "a"
  expect_identical(x, c("a", "0.5", "0.1", "4"))
})

test_on_devices("no change to one array reaches another", {
  for (rows in c(2, 200)) {
    plain <- matrix(seq_len(3 * rows) + 0, rows)
    x <- gpu_array(plain)
    j <- c(3, 1)
    expect_identical(as.matrix(x[, j]), plain[, c(3, 1)])
    y <- x
    y[1, 1] <- 99
    expect_identical(j, c(3, 1))
    expect_identical(as.matrix(x), plain)

    bare <- unclass(x)
    bare[2] <- 0
    expect_identical(as.vector(-unclass(x)), -as.vector(plain))
    expect_identical(as.vector(gpu_array(bare))[1:2], c(1, 0))
    attr(bare, "class") <- class(x)
    expect_identical(bare[2], 0)
    expect_identical(as.matrix(t(x)), t(plain))
    x[[1]] <- 99
    expect_identical(c(.subset(x, 1), t(x)[1]), c(99, 99))
  }
})

test_on_devices("subscripts survive failed allocations", {
  x <- gpu_array(matrix(rnorm(12), 4))
  expect_survives_failed_allocations(`[<-`(x, c(2, 1), , x[c(4, 1), ]))
})

test_on_devices("names that a device subscript picks are fetched only when they are read", {
  table <- c(a = 1, b = 2, c = 3)
  index <- sample(3, 5000, TRUE)
  for (held in list(gpu_array(index), gpu_array(index + 0, "single"))) {
    expect_lt(bytes_downloaded(picked <- gpu_array(table)[held] * 2), 1000)
    renamed <- picked
    names(renamed)[2] <- "z"
    expect_identical(names(unserialize(serialize(picked, NULL))), names(gpu_array(table)[index]))
    expect_identical(names(renamed), replace(names(picked), 2, "z"))
  }
})
