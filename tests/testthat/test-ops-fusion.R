test_on_devices("a chain is one pass, and a reduction at its end stores nothing", {
  x <- gpu_array(runif(1e4))
  expect_equal(arrays_allocated(ifelse(x > 0.5, sqrt(x), -x) * 2 + pnorm(x), x), 1)
  expect_equal(arrays_allocated(sum(exp(-(x - 0.5)^2 / 2)), x), 0)
  expect_equal(arrays_allocated(mean(gpu_map(function(u) u^2, x + 1) > 2), x), 0)
  centres <- cudastat:::broadcast(1:100, each = 100, length = 1e4)
  expect_equal(arrays_allocated(sum(x - centres) + sum(x * centres), x), 0)
})

test_on_devices("a result that is used twice is stored", {
  x <- gpu_array(runif(1e4))
  shared <- x + 1
  both <- list(shared * 2, shared * 3)
  expect_equal(arrays_allocated(both[[1]], x), 2)
  expect_equal(arrays_allocated(shared, x), 0)

  costly <- exp(x)
  expect_equal(arrays_allocated(sum(costly + 1), x), 1)
  costly <- log(x)
  expect_equal(arrays_allocated(sum(costly), x), 1)
  expect_equal(arrays_allocated(costly, x), 0)

  # This would take 2^200 additions as a tree.
  y <- gpu_array(c(1, 3))
  for (i in 1:200) y <- y + y
  expect_identical(as.vector(y), c(1, 3) * 2^200)
})

test_on_devices("a pending result does not see later changes to its operands", {
  plain <- c(1, 2)
  k <- 10
  y <- gpu_array(c(1, 1)) * plain + k
  plain[1] <- 0
  k <- 0
  expect_identical(as.vector(y), c(11, 12))
})

test_on_devices("broadcast() repeats each element", {
  m <- matrix(rnorm(3000 * 3), 3000)
  for (each in c(1, 7, 3000)) {
    repeated <- cudastat:::broadcast(c(5L, NA, 9L), each, dim(m))
    expect_as_in_r(gpu_array(m) - repeated, m - rep(c(5L, NA, 9L), each = each, length.out = 9000))
  }
})

test_on_devices("long loops neither download nor hoard", {
  gc()
  before <- gpu_memory(reset = TRUE)
  withr::local_options(cudastat.memory_limit = before$used + 2^20)
  x <- gpu_array(matrix(0, 100, 100))
  for (i in 1:200) x <- x + 1
  expect_identical(range(x), c(200, 200))
  expect_error(gpu_array(numeric(2^18)), "memory limit", class = "cudastat_error_memory")
  x <- x + 1
  expect_identical(range(x), c(201, 201))

  # Each term is an array of its own, and the limit holds only 13.
  for (i in 1:40) x <- x + matrix(1, 100, 100)
  expect_identical(range(x), c(241, 241))
  expect_identical(gpu_memory()$downloaded, before$downloaded)
})

test_on_devices("a failed allocation leaves a pending result as it was", {
  x <- gpu_array(c(1, 2, 3, 4))
  expect_survives_failed_allocations({
    shared <- exp(x * 1:2)
    list(shared + 1, sum(shared * gpu_array(1:4) + 1L))
  })
  y <- x * 2
  .Call(cudastat:::ffi_arm_fault, list(fault = "allocation", n = 1))
  expect_error(as.vector(y), class = "cudastat_error_memory")
  expect_identical(as.vector(y), c(2, 4, 6, 8))
})

test_on_devices("a forked child does not hang", {
  skip_on_os("windows")
  x <- gpu_array(runif(1e6))
  before <- sum(exp(x))
  sums <- parallel::mclapply(1:2, mc.cores = 2, function(i) {
    tryCatch(sum(gpu_array(1:4 * i)) + 0 * sum(exp(x)), cudastat_error_fork = conditionMessage)
  })
  if (device == "cpu") {
    expect_identical(sums, list(10, 20))
  } else {
    expect_match(unlist(sums), "fork.*makeCluster")
  }
  expect_identical(sum(exp(x)), before)
})

# Operations that are exact, so that no rounding can tip a comparison.
exact_calls <- alist(
  . + ., . - ., . * ., . / ., -., .^2, . < ., . >= ., . == ., . & ., . | ., !., abs(.), floor(.),
  sqrt(abs(.)), sign(.), round(.), is.na(.), is.finite(.), pmin(., .), pmax(., ., na.rm = TRUE),
  ifelse(m > ., . + 0, . + 0) + 0, trunc(pmin(abs(.), 99)) %% 3L, . - sum(. > 0, na.rm = TRUE)
)

test_that("where a pass is cut changes no result, in any mix of types", {
  withr::local_seed(3)
  gpu_with("cpu", for (trial in 1:3) {
    inputs <- lapply(1:40, function(i) {
      x <- c(NA, rnorm(sample(c(2, 5, 5, 5), 1)))
      if (i %% 5 == 0) gpu_array(x > 0) else gpu_array(x, if (i %% 8 < 3 * trial) "single")
    })
    lazy <- eager <- inputs
    for (step in 1:200) {
      picked <- length(lazy) + 1 - c(sample(2, 1), sample(length(lazy), 2))
      code <- sample(alist(a + b, a * 0.5 - b, pmin(a, b, c), ifelse(b > 0, a, c), tanh(a)), 1)[[1]]
      on <- function(values) eval(code, setNames(values[picked], c("a", "b", "c")))
      lazy <- c(lazy, list(on(lazy)))
      gpu_time(eager <- c(eager, list(on(eager))))
    }
    expect_identical(lapply(rev(lazy), as.vector), lapply(rev(eager), as.vector))
  })
})

test_on_devices("random chains give R's results to the bit", {
  m <- matrix(c(NA, NaN, Inf, 0, rnorm(65)), 3, dimnames = list(letters[1:3], NULL))
  plain <- list(m = m, i = c(NA, sample(-5:5, 68, TRUE)), l = c(a = TRUE, b = NA, c = FALSE))
  # Each new chain costs a compile on the GPU.
  for (chain in seq_len(if (device == "cpu") 60 else 12)) {
    on_host <- list2env(plain)
    on_device <- list2env(lapply(plain, gpu_array))
    leaves <- c(lapply(names(plain), as.name), list(2L, 0.3, c(1, -2, 0.5)))
    for (name in paste0("step", 1:4)) {
      code <- call("+", random_expression(3, leaves, exact_calls), sample(alist(i, l), 1)[[1]])
      suppressWarnings(for (env in c(on_host, on_device)) env[[name]] <- eval(code, env))
      leaves <- c(leaves, as.name(name))
    }
    for (name in sample(paste0("step", 1:4), 2)) {
      expect_as_in_r(on_device[[name]], on_host[[name]], exact_na = FALSE, label = name)
    }
  }
})
