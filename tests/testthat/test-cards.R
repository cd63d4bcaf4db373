# The card poses as others, each in a process of its own.
skip_if_not("cuda" %in% sub(":.*", "", test_devices), "no GPU")

real_capability <- min(gpu_info()$cards$capability)

on_card <- function(card, code, no_pools = "") {
  skip_if(nzchar(card) && real_capability * 10 < as.numeric(substring(card, 4)), "an older card")
  env <- c(CUDASTAT_DEVICE = "cuda", CUDASTAT_TEST_CARD = card, CUDASTAT_TEST_NO_POOLS = no_pools)
  in_new_process(env = env, bquote({
    suppressMessages(library(cudastat))
    set.seed(1)
    .(substitute(code))
  }))
}

test_that("a card that poses runs that architecture's code, within its shared memory", {
  for (card in list(list("sm_75", 750L, 64), list("sm_86", 860L, 99))) {
    found <- on_card(card[[1]], {
      module <- gpu_module("__global__ void which(int *out) { *out = __CUDA_ARCH__; }")
      launch <- function(shared) gpu_launch(module$which, 0L, grid = 1, block = 1, shared = shared)
      list(
        architecture = as.vector(launch(64 * 1024)), total = sum(gpu_array(1:100 / 2)^2),
        refusal = tryCatch(launch(100 * 1024), cudastat_error = conditionMessage)
      )
    })
    expect_equal(found$architecture, card[[2]])
    expect_equal(found$total, sum((1:100 / 2)^2))
    expect_match(found$refusal, paste("room for", card[[3]] * 1024))
  }
})

test_that("a card without pools computes, replays graphs, and gives memory back", {
  found <- on_card("", no_pools = "1", {
    x <- matrix(rnorm(4e4), 200)
    product <- as.vector(gpu_array(x) %*% x)
    halved <- as.vector(gpu_iterate(function(v) v / 2 + sum(v) * 0, gpu_array(x), n = 40)$state)
    refusal <- tryCatch(gpu_time(gpu_runif(2^37)), cudastat_error_memory = function(e) "memory")
    gc()
    list(x = x, product = product, halved = halved, refusal = refusal, used = gpu_memory()$used)
  })
  expect_close(found$product, c(found$x %*% found$x))
  expect_close(found$halved, c(found$x) / 2^40)
  expect_identical(found$refusal, "memory")
  expect_lt(found$used, 1e7)
})

test_that("the free memory of a card that is not open is told, and the card opens afterwards", {
  found <- on_card("", {
    list(free = cudastat:::list_cards(find_free = TRUE)[[1]]$free, works = gpu_available())
  })
  expect_gt(found$free, 0)
  expect_true(found$works)
})

test_that("with slow doubles, a mixture's moments in single survive tight and slanted clusters", {
  found <- on_card("sm_75", {
    shapes <- expand.grid(d = c(1, 5, 8, 19), k = c(3, 11), covariance = c("full", "diagonal"))
    Map(shapes$d, shapes$k, as.character(shapes$covariance), f = function(d, k, covariance) {
      # Clusters 300 standard deviations apart, whose columns correlate to 0.9999.
      labels <- rep_len(seq_len(k), 4500)
      x <- 300 * labels + rnorm(4500) + matrix(rnorm(4500 * d, sd = 0.01), 4500)
      x <- round(x * 2^10) / 2^10
      weights <- runif(4500)
      fit <- list(
        covariance = covariance, proportions = rep(1 / k, k), means = matrix(300 * 1:k + 0.5, k, d),
        covariances = matrix(2, k, d)
      )
      if (covariance == "full") fit$covariances <- array(2 + diag(3e-4, d), c(d, d, k))
      lapply(c(single = "single", double = "double"), function(precision) {
        data <- cudastat:::mixture_data(x, weights, precision, na.fail)
        data$origin[] <- 450
        sums <- cudastat:::moments_under(data, fit)
        moved <- cudastat:::maximise(fit, sums$moments, data, rep(1, d), 1e-9)
        spreads <- moved$covariances
        if (covariance == "full") spreads <- apply(spreads, 3, function(s) eigen(s)$values)
        list(proportions = moved$proportions, means = moved$means, logs = log(spreads))
      })
    })
  })
  for (case in found) {
    expect_close(case$single$proportions, case$double$proportions, 1e-5)
    expect_lt(max(abs(case$single$means - case$double$means)), 1e-3)
    expect_lt(max(abs(case$single$logs - case$double$logs)), 0.01)
  }
})

test_that("a mixture that is scored in several launches has the scores of one", {
  found <- on_card("sm_75", {
    lapply(list(list("full", 240, 170), list("diagonal", 60, 45000)), function(case) {
      d <- case[[2]]
      k <- case[[3]]
      full <- case[[1]] == "full"
      fit <- cudastat:::new_model(class = "gpu_gmm", list(
        covariance = case[[1]], proportions = rep(1 / k, k), means = matrix(rnorm(k * d), k) / 4,
        covariances = if (full) array(diag(d), c(d, d, k)) else matrix(1, k, d)
      ))
      # One narrow component keeps a diagonal mixture from being scored as a product.
      if (!full) fit$covariances[1, ] <- 1e-4
      x <- fit$means[c(2, k %/% 2, k - 1, k), ] + rnorm(4 * d, sd = 0.01)
      logs <- apply(x, 1, function(row) {
        colSums(dnorm(row, t(fit$means), if (full) 1 else sqrt(t(fit$covariances)), log = TRUE))
      })
      list(
        logs = t(logs) - log(k), class = predict(fit, x), prob = predict(fit, x, "prob"),
        density = predict(fit, x, "logdensity")
      )
    })
  })
  for (case in found) {
    density <- log(rowSums(exp(case$logs)))
    expect_identical(case$class, max.col(case$logs, "first"))
    expect_close(case$density, density)
    expect_close(case$prob, exp(case$logs - density), 1e-10)
  }
})

test_that("with slow doubles, k-means++ in single chooses the rows that it does on the CPU", {
  found <- on_card("sm_75", {
    Map(c(1, 3, 40, 3, 3), c(1, 1, 1, 2^-60, 2^70), f = function(d, scale) {
      x <- scale * matrix(sample(2^12, 3000 * d, replace = TRUE), 3000)
      lapply(c("cuda", "cpu"), function(device) {
        set.seed(2)
        gpu_with(device, gpu_kmeans(x, 12, precision = "single")$cluster)
      })
    })
  })
  for (case in found) expect_identical(case[[1]], case[[2]])
})

test_that("with slow doubles, running sums in single are rounded once, and never fall", {
  found <- on_card("sm_75", {
    n <- 33 * 4096 + 5
    inputs <- list(
      rnorm(n), rep(0.1, n), exp(rnorm(5e6, sd = 9)) * rbinom(5e6, 1, 0.01), runif(n) * 1e-42,
      c(1e10, runif(n), -1e10, 1), c(runif(n), NaN, 1), c(runif(n), Inf, 1, -Inf),
      c(runif(n), 3e38, 3e38, -3e38), c(-3e38, numeric(4095), 3e38, 3e38)
    )
    lapply(inputs, function(x) {
      x <- gpu_array(x, "single")
      exact <- cumsum(as.vector(x))
      list(sums = as.vector(cumsum(x)), rounded = as.vector(gpu_array(exact, "single")))
    })
  })
  for (case in found) {
    expect_identical(is.finite(case$sums), is.finite(case$rounded))
    expect_lt(sum(case$sums != case$rounded, na.rm = TRUE), 3)
  }
  expect_false(is.unsorted(found[[3]]$sums))
})

test_that("with slow doubles, running products in single keep their digits and their range", {
  found <- on_card("sm_75", {
    n <- 33 * 4096 + 5
    near_one <- function(n) exp(rnorm(n, sd = 0.002)) * sample(c(-1, 1), n, replace = TRUE)
    inputs <- list(
      near_one(n), near_one(1025 * 4096 + 77), rep(1 + 2^-23, n), c(0.25, rep(1, n)),
      c(rep(1e30, 9), near_one(n), rep(1e-30, 18), near_one(n), rep(1e30, 9)),
      c(1e-42, near_one(n), 1e38), c(near_one(n), 0, -1, near_one(n)),
      c(near_one(n), NaN, 1), c(near_one(n), Inf, -1, 0), c(Inf, near_one(n))
    )
    lapply(inputs, function(x) {
      x <- gpu_array(x, "single")
      exact <- cumprod(as.vector(x))
      list(products = as.vector(cumprod(x)), rounded = as.vector(gpu_array(exact, "single")))
    })
  })
  for (case in found) {
    ordinary <- is.finite(1 / case$rounded) & is.finite(case$rounded)
    expect_identical(1 / case$products[!ordinary], 1 / case$rounded[!ordinary])
    last_place <- pmax(abs(case$rounded) * 2^-23, 2^-149)
    expect_true(all((abs(case$products - case$rounded) <= last_place)[ordinary]))
  }
})

# Posing, 30,000 points in double could outlast the watchdog, and so could 3,000 with fewer threads.
long_curves <- alist(
  `many, weighted` = fit(3e4, 17, weights = runif(3e4)),
  `short` = fit(3000, 3),
  `on the device, in single` = fit(3e5, 2, gpu_array, precision = "single", upper = c(a = 49)),
  `with sandwich errors` = fit(3e4, 2, se = "sandwich"),
  `of counts, from several starts` = fit(3e4, 1, round, estimator = "poisson", nstart = 3),
  `robust and self-starting` = {
    x <- runif(3e4, 0, 5)
    y <- replace(9 / (1 + exp(2 - x)) + rnorm(3e4, sd = 0.1), 7, 900)
    gpu_nls(y ~ SSlogis(x, top, middle, scale), estimator = "robust", maxit = 1e4)
  }
)

for (name in names(long_curves)) {
  test_that(paste("curves too long for one launch are fitted as on the CPU:", name), {
    found <- eval(bquote(on_card("sm_75", {
      fit <- function(n, count, prepare = identity, ...) {
        x <- matrix(runif(n * count, 0, 5), n)
        y <- replace(50 * exp(-0.7 * x) + runif(n * count), 5, NA)
        start <- list(a = 10 + seq_len(count), b = 1)
        gpu_nls(y ~ a * exp(-b * x), list(x = x, y = prepare(y)), start, ..., maxit = 1e4)
      }
      lapply(c("cuda", "cpu"), function(device) {
        set.seed(2)
        fits <- gpu_with(device, .(long_curves[[name]]))
        stopifnot(fits$status == "converged")
        as.matrix(fits[setdiff(names(fits), c("status", "iterations"))])
      })
    })))
    expect_lt(max(abs(found[[1]] / found[[2]] - 1)), if (grepl("single", name)) 1e-3 else 1e-6)
  })
}

test_that("a long curve's fit does not depend on those that are swept with it", {
  found <- on_card("", {
    x <- seq(0, 5, length.out = 3e5)
    y <- outer(exp(-0.7 * x), 1:9) + runif(9 * length(x))
    fit <- function(y) coef(gpu_nls(y ~ a * exp(-b * x), list(x = x, y = y), c(a = 1, b = 1)))
    list(fit(y)[c(2, 9), ], fit(y[, c(2, 9)]))
  })
  expect_identical(unname(found[[1]]), unname(found[[2]]))
})
