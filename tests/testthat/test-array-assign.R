test_on_devices("an assignment costs what it changes", {
  x <- gpu_array(matrix(1, 2e4, 20))
  rows <- gpu_array(c(9L, 4L, 9L))
  expect_equal(arrays_allocated(x = x, {
    for (i in 1:200) x[i, 1] <- 0
    x[, 2] <- x[, 2] * 3
    kept <- x[1, ]
    x[1, ] <- x[300, ]
    x[300, ] <- kept
    x[rows, 3] <- 5:7
    x[[400, 4]] <- NA
    x
  }), 0)
  expected <- matrix(1, 2e4, 20)
  expected[c(2:200, 300), 1] <- 0
  expected[, 2] <- 3
  expected[c(4, 9), 3] <- 6:7
  expected[400, 4] <- NA
  expect_as_in_r(x, expected)
})

test_on_devices("a variable that holds an old version holds little else", {
  gc()
  before <- gpu_memory()$used
  old <- x <- gpu_array(numeric(1e4))
  for (i in 1:500) x[i + 0:99] <- i
  gc()
  expect_lt(gpu_memory()$used - before, 3.1 * 8e4)
  expect_as_in_r(old, numeric(1e4))
  expect_as_in_r(x, c(1:500, rep(500, 99), numeric(9401)))
})

test_on_devices("an array that fills the memory can be changed, and is still there afterwards", {
  gc()
  withr::local_options(cudastat.memory_limit = gpu_memory()$used + 1.2e6)
  x <- gpu_array(rep(1, 1e5))
  sum_without <- function(x, places) {
    for (i in places) x[i] <- 0
    sum(x)
  }
  expect_identical(sum_without(x, 1:1000), 99000)
  expect_identical(sum(x), 1e5)
})

test_on_devices("no assignment reaches a copy, whatever kind it is", {
  withr::local_seed(7)
  steps <- alist(
    x[i, j] <- k, x[i, j] <- k, x[i[1], ] <- y[i[1], ], x[, j[1]] <- x[, j[1]] + y[, j[1]],
    x[i] <- k + seq_along(i), x[there(i), j[1]] <- k - seq_along(i), x[[i[1], j[1]]] <- NA,
    x[x == k] <- k + 1L, x[2:4] <- x, x[cbind(i, j[1])] <- k, diag(x) <- k, x[] <- y,
    y <- x, x <- y, y[i, j] <- -k, x <- t(t(x)), dimnames(x) <- NULL, colnames(y) <- 1:30,
    places[i] <- rev(i), x[places[1:9]] <- k, x[i, j] <- k / 2,
    held[[k]] <- x, held[[k]] <- x + y, held[[k]] <- x[, j], held[[k]] <- x[i, ] * 2L,
    held[[k]] <- rev(x), held[[k]] <- x[places], held[[k]] <- unclass(x)[seq_along(x)],
    held[[k]] <- `dim<-`(x, NULL), held[[k]] <- unserialize(serialize(x, NULL)),
    held[[k]] <- `[<-`(x, 1, k), paste(x[[1]], .subset(x, 1)), sum(y), sum(held[[k]]),
    gc(FALSE, FALSE, FALSE)
  )
  for (trial in seq_len(if (device == "cpu") 8 else 2)) {
    start <- list(
      x = matrix(sample(9, 6000, TRUE) + if (trial %% 2) 0 else 0L, 200), y = matrix(0L, 200, 30),
      places = sample(6000, 3000, TRUE)
    )
    on_host <- list2env(c(start, there = identity, held = list(as.list(1:9))))
    on_device <- list2env(c(lapply(start, gpu_array), there = gpu_array, held = list(as.list(1:9))))
    for (step in sample(steps, 300, replace = TRUE)) {
      i <- if (runif(1) < 0.5) random_progression(200, sample(20, 1)) else sample(200, 9, TRUE)
      chosen <- list(i = i, j = random_progression(30, sample(3, 1)), k = sample(9, 1))
      for (env in c(on_host, on_device)) suppressWarnings(eval(step, list2env(chosen, env)))
    }
    elements <- function(env) lapply(c(mget(names(start), env), env$held), as.vector)
    expect_identical(elements(on_device), elements(on_host))
  }
})

test_on_devices("an assignment from a callback leaves the engine's operand alone", {
  x <- gpu_array(matrix(1, 4000, 2))
  sums <- numeric()
  .Call(cudastat:::ffi_each_block, list(x = x, size = 500, f = function(block) {
    x[4000, 2] <<- 0
    sums <<- c(sums, sum(block))
  }))
  expect_identical(sums, rep(1000, 8))
  expect_identical(sum(x), 7999)
})

test_on_devices("a failed or interrupted assignment leaves the array as it was", {
  rows <- gpu_array(c(7, 1, 7))
  plain <- matrix(rnorm(1e4), 100)
  x <- gpu_array(plain)
  expect_survives_failed_allocations(local({
    x <- gpu_array(plain)
    list(`[<-`(x, c(7, 1, 7), 2, 1:3), sum(x))
  }))
  for (allocation in 1:3) {
    .Call(cudastat:::ffi_arm_fault, list(fault = "allocation", n = allocation))
    expect_error(x[rows, 2] <- 1:3 + 0, class = "cudastat_error_memory")
  }
  # Only the CPU polls in so small a scatter: after it has saved, and after it has written.
  for (poll in seq_len(if (device == "cpu") 2 else 0)) {
    gpu_time(x)
    .Call(cudastat:::ffi_arm_fault, list(fault = "interrupt", n = poll))
    expect_true(tryCatch(is.null(x[3, 4] <- 0), interrupt = function(e) TRUE))
  }
  expect_as_in_r(x, plain)
})
