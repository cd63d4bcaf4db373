# Each takes the 3 x 4 matrices `a` and `b`, and gives another of moderate size.
random_operations <- alist(
  a + b, a - 0.5 * b, a * tanh(b), a / (1 + b^2), sin(a), exp(-a^2), sqrt(a^2 + 1), plogis(a),
  dnorm(a, b, 2, log = TRUE) / 4, ifelse(mask, a, cos(b)), pmax(a, tanh(a) - 2), a * sin(b[2, 3]),
  a - rowMeans(b), sweep(a, 2, colSums(b) / 3), a - mean(b), a / (1 + sum(b^2) / 9),
  a - gpu_logsumexp(b, 1), a + max(b + ramp) / 20, a * prod(cos(b[, 1])),
  a[c(3, 1, 1), ], a[, 4:1], matrix(rev(a), 3), matrix(t(a), 3), a + b[, 2],
  cbind(a[, 1:2], b[, 3], 1), rbind(a[1, ], b[-2, ]), `[<-`(a, 2, 2:3, b[1:2]),
  `[<-`(a, mask, b[5]), gpu_shift(a, c(1, -1)), gpu_shift(a, c(-1, 2), "mirror"),
  gpu_shift(a, c(0, 1), 0), matrix(cumsum(a), 3) / 4, matrix(cumprod(cos(a)), 3),
  a %*% crossprod(tanh(b)) / 4, tcrossprod(tanh(a), sin(b)) %*% b / 4,
  backsolve(chol(tcrossprod(a) + diag(3)), b), chol2inv(chol(tcrossprod(a) + diag(3))) %*% b,
  rowsum(a, c(1, 2, 1))[c(1, 2, 2), ], a + gpu_rnorm(12, b, 0.1) / 2
)

# A function of the list `theta`, in which each line uses the last and any earlier one.
random_program <- function(lines) {
  variable <- function(i) as.name(paste0("v", i))
  statements <- lapply(2 + seq_len(lines), function(i) {
    operands <- setNames(sample(list(variable(i - 1), variable(sample(i - 1, 1)))), c("a", "b"))
    call("<-", variable(i), do.call(substitute, list(sample(random_operations, 1)[[1]], operands)))
  })
  body <- bquote(splice = TRUE, {
    v1 <- theta$m
    v2 <- outer(theta$u, 1:4 / 4) + theta$s
    ..(statements)
    weighted_total(.(variable(lines + 2))) + sum(.(variable(lines + 1)) * v2)
  })
  data <- list(mask = gpu_array(matrix(runif(12) < 0.5, 3)), ramp = 10 * sample(12))
  as.function(c(formals(function(theta) NULL), body), list2env(data, parent = parent.frame()))
}

test_on_devices("random programs are the same recorded, and have their finite differences", {
  # On a card, each new pass has to be compiled.
  for (seed in seq_len(if (device == "cpu") 60 else 8)) {
    set.seed(seed)
    f <- random_program(sample(3:8, 1))
    theta <- list(m = matrix(rnorm(12), 3), u = rnorm(3), s = rnorm(1))
    seeded <- function(g) function(theta) withr::with_seed(seed, g(theta))
    arrays <- on_device_leaves(theta)
    plain <- seeded(f)(arrays)
    gradient_at <- seeded(gpu_grad(f))
    gradient_at(lapply(arrays, cos)) # so that what is checked is a second replay
    gradient <- gradient_at(arrays)
    expect_equal(seeded(gpu_compile(f))(arrays), plain, tolerance = 1e-12, info = seed)
    expect_equal(attr(gradient, "value"), plain, tolerance = 1e-12, info = seed)
    expected <- finite_differences(seeded(f), theta, step = 1e-4)
    expect_equal(flat_numbers(gradient), expected, tolerance = 1e-7, info = seed)
  }
})
