test_on_devices("subscripts have gradients, in which repeats add up", {
  index <- gpu_array(c(2L, 2L, 7L, 1L))
  expect_gradients(
    setNames(rnorm(8), letters[1:8]),
    x[3], x[["c"]], x[2:5], x[-1], x[c(8, 1, 3)], x[c(1, 1, 2, 1)], x[c(TRUE, FALSE)], x[index],
    x[c("b", "b")], rev(x), rep(x, 2), rep(x, each = 3), rep(unname(x), 2, each = 2),
    rep(x, 1:8), rep_len(x, 11), rep_len(x, 3), diff(x), unname(x)[which.max(unname(x))],
    head(x, 3), diag(x[1:3])
  )
  expect_gradient(function(x) sum(x[c(1, NA, 9, 1)], na.rm = TRUE), rnorm(3))
  expect_gradient(function(x, i) sum(x[i]^2), rnorm(4), c(4, 1.9, 4.5))
  expect_gradient(function(x) sum(rep(x, 3)) + sum(rev(x)) + sum(x[-1]) + sum(x[c(1, 1)]), rnorm(3))
})

test_on_devices("the parts and arrangements of arrays have gradients", {
  expect_gradients(
    matrix(rnorm(12), 3),
    x[2, ], x[, 3], x[-1, 2:3], x[c(1, 1, 3), ], x[, c(4, 4, 1)], x[c(2, 2), c(3, 3)], x[3:1, 4:1],
    x[cbind(c(1, 3, 1), c(2, 4, 2))], t(x), diag(x), matrix(x, 2), matrix(x, 4, byrow = TRUE),
    x[upper.tri(x)], kronecker(x, x[1:2, 1:2])
  )
  expect_gradients(
    array(rnorm(24), 2:4),
    aperm(x), aperm(x, c(2, 1, 3)), aperm(x, c(3, 1, 2)), x[, 2, ], x[2, c(1, 1), -1]
  )
})

test_on_devices("small parts of a long array add up in place", {
  f <- function(x) sum(x[5:7]^2) + x[6] * x[2000] + sum(x[c(9, 5)]) + x[which.max(x)]
  x <- replace(runif(3000), 7, 2)
  expected <- numeric(3000)
  expected[c(5:7, 9, 2000)] <- c(2 * x[5:7] + c(1, x[2000], 1), 1, x[6])
  gradient <- gpu_grad(f)
  gradient(rev(x))
  expect_close(c(gradient(x)), expected)
})

test_on_devices("an assignment passes its gradient to whatever stays", {
  set <- function(x, ..., value) `[<-`(x, ..., value = value)
  index <- gpu_array(c(2L, 5L, 2L))
  expect_gradients(
    rnorm(6),
    set(x, 2, value = 0), set(x, 2:3, value = x[5:6]^2), set(x, c(1, 1, 4), value = x[4:6]),
    set(x, 1:4, value = x[5:6]), set(x, index, value = x[1:3]), set(x, c(3, 3, NA), value = x[1]),
    set(x, x > 0, value = x[1]), set(x, 7, value = x[1]), set(x, integer(), value = 1),
    set(matrix(x, 2), 1, c(3, 3), value = x[1:2]), `diag<-`(matrix(x, 2), x[5:6])
  )
  filling <- function(x) {
    y <- numeric(4)
    y[1] <- x[1]
    for (i in 2:4) y[i] <- x[2] * y[i - 1] + x[i]
    sum(y^2)
  }
  expect_gradient(filling, rnorm(4))
  expect_gradient(function(x, i) weighted_total(set(x, i, value = x[1:3]^2)), rnorm(5), c(4, 1, 4))
})

test_on_devices("a shift's gradient is its transpose, at every boundary and distance", {
  x <- matrix(rnorm(28), 7)
  weights <- rnorm(28)
  for (boundary in list("nearest", "reflect", "mirror", "wrap", -3)) {
    for (by in list(c(1, 0), c(-2, 3), c(6, -1), c(-7, 4), c(17, -9), c(0, 0))) {
      places <- as.vector(gpu_shift(matrix(1:28, 7), by, boundary))
      expected <- matrix(vapply(1:28, function(i) sum(weights[places == i]), 0), 7)
      expect_close(gpu_grad(function(x) sum(gpu_shift(x, by, boundary) * weights))(x), expected)
    }
  }
  expect_gradients(array(rnorm(12), c(2, 1, 3, 1, 2)), gpu_shift(x, c(1, 1, -1, 0, 1), "mirror"))
})

test_on_devices("each part that is bound gets its own gradient", {
  expect_gradients(
    matrix(rnorm(6), 2),
    c(x, 1, x[1]), c(0, x), cbind(x, 1, x[, 1]), rbind(x, x[1, ], x[2]), rbind(1:3, x, NULL),
    suppressWarnings(cbind(x, x[1, ])), suppressWarnings(rbind(x, x[, 1]))
  )
  expect_gradient(function(x) sum(cbind(x, x[1])), rnorm(3))
})
