boundaries <- list("nearest", "reflect", "mirror", "wrap", -3L, NA)

test_on_devices("gpu_shift() follows each boundary", {
  before <- function(boundary) as.vector(gpu_shift(1:3, -2, boundary))
  expect_identical(
    lapply(boundaries, before),
    list(c(1L, 1L, 1L), c(2L, 1L, 1L), 3:1, c(2L, 3L, 1L), c(-3L, -3L, 1L), c(NA, NA, 1L))
  )
  x <- named_matrix(3, 4)
  expect_as_in_r(gpu_shift(x, c(1, 0), 0), `[<-`(x, , , rbind(x[-1, ], 0)))
  for (boundary in boundaries) {
    for (n in c(1, 2, 5)) {
      shifts <- c(-12:12, -1e15, 2^40 + 1)
      expect_identical(
        lapply(shifts, function(by) as.vector(gpu_shift(1:n, by, boundary))),
        lapply(shifts, shift_in_r, x = 1:n, boundary = boundary)
      )
    }
  }
})

test_on_devices("gpu_shift() keeps its type where it can, and refuses bad arguments", {
  expect_as_in_r(gpu_shift(1:2, 1, 0), c(2L, 0L))
  expect_as_in_r(gpu_shift(1:2, 1, 0.5), c(2, 0.5))
  expect_as_in_r(gpu_shift(1:2, 1, NaN), c(2, NaN))
  expect_as_in_r(gpu_shift(c(1, 2), 1, NA), c(2, NA))
  expect_as_in_r(gpu_shift(c(TRUE, NA), 1, FALSE), c(NA, FALSE))
  expect_as_in_r(gpu_shift(c(NA, TRUE), 1, 7), c(1L, 7L))
  expect_as_in_r(gpu_shift(matrix(0, 0, 2), gpu_array(1:2)), matrix(0, 0, 2))
  single <- gpu_shift(gpu_array(1:2, "single"), 1, 0.1)
  expect_identical(attr(single, "precision"), "single")
  expect_identical(as.vector(single + gpu_array(c(0, 0))), as.vector(single))
  for (by in list(1, c(1, 0.5), c(1, NA), c(Inf, 0), c("1", "1"), NULL)) {
    expect_refused(gpu_shift(diag(2), by), "`by` must be 2 whole")
  }
  for (boundary in list("fill", c(0, 1), NULL, NA_character_, Sys.Date())) {
    expect_refused(gpu_shift(1:2, 1, boundary), "`boundary` must be")
  }
  expect_refused(gpu_shift("a", 1), "`x` must be numeric")
})

test_on_devices("random slices, shifts and lookups give R's results, alone and in a pass", {
  withr::local_seed(19)
  # Each new mix of views costs a compile on the GPU.
  for (trial in seq_len(if (device == "cpu") 150 else 20)) {
    rank <- sample(6, 1, prob = c(2, 4, 3, 2, 1, 1))
    part <- sample.int(ceiling(6000^(1 / rank)), rank, replace = TRUE)
    whole <- part * sample(3, rank, replace = TRUE) + sample(0:2, rank, replace = TRUE)
    numbers <- function(counts) {
      x <- sample(c(NA, -50:50), prod(counts), replace = TRUE)
      if (trial %% 3 > 0) x <- x / 4
      if (rank > 1) array(x, counts) else x
    }
    plain <- list(
      x = numbers(whole), y = numbers(part), table = c(numbers(40)[1:40]),
      i = sample(c(NA, 1:42), prod(part), TRUE) + if (trial %% 2) 0L else 0.5
    )
    on_device <- lapply(plain, function(x) gpu_array(x, if (trial %% 3 == 2) "single"))
    random_view <- function(...) {
      by <- round(rnorm(rank) * sample(c(1, 20), 1))
      slice <- Map(random_progression, whole, part)
      slice <- as.call(c(quote(`[`), quote(x), slice, drop = FALSE))
      boundary <- sample(boundaries, 1)[[1]]
      switch(sample(5, 1, prob = c(4, 4, 1, 1, 1)),
        slice,
        call("shift", quote(y), by, boundary),
        call("shift", slice, by, boundary),
        quote(table[i]),
        quote(rev(y))
      )
    }
    views <- lapply(seq_len(sample(c(1:4, 12, 40), 1, prob = c(3, 3, 3, 3, 2, 1))), random_view)
    code <- Reduce(function(a, b) call("-", b, a), views)
    expected <- eval(code, c(plain, shift = shift_in_r))
    actual <- function() eval(code, c(on_device, shift = gpu_shift))
    elements <- function(x) replace(as.double(x), is.na(as.double(x)), NA)
    expect_identical(elements(actual()), elements(expected), info = trial)
    expect_identical(dim(actual()), dim(expected))
    if (trial %% 4 == 0) expect_equal(sum(actual(), na.rm = TRUE), sum(expected, na.rm = TRUE))
  }
})

test_on_devices("subscripts that are nearly a range are not taken for one", {
  x <- matrix(rnorm(54), 9)
  for (i in list(
    9:1, seq(1, 9, 2), c(1, 1, 3), c(2, 2, 2), c(1, 3, 4), c(1.5, 2.5, 3.5), c(1, 2.9, 3), 0:3,
    8:10, 3:-1, -1:-2, c(1L, NA), c(5, 3, 1, NA), sort(c(3L, 1L, 1L)), 9.5, matrix(1:3),
    -1, -9, -54, -(7:9), -(9:10), -(1:9), -(1:8), -c(1, 9), -c(9, 1), -c(1, 5, 9), -c(2, 9),
    -2, -1.5
  )) {
    expect_like_base(x[i, 6:5], x = x)
    expect_like_base(x[i], x = x)
    expect_like_base(x[i, ], x = `rownames<-`(x, letters[1:9]))
    expect_like_base(`[<-`(x, i, 2, seq_along(i)), x = x)
    expect_like_base(x[i, 2, drop = FALSE], x = x, i = i)
  }
})

test_on_devices("a logical subscript on the device picks none, one or many", {
  x <- matrix(c(1:5, NA), 2)
  for (least in c(0, 4, 9)) {
    expect_like_base(x[x > least], x = x)
    expect_like_base(x[x > least & !is.na(x)], x = x)
  }
})

test_on_devices("a filter of slices or of shifts is one pass without temporaries", {
  plain <- matrix(sample(255, 301 * 203, replace = TRUE) + 0, 301)
  x <- gpu_array(plain)
  filter <- function(neighbour) {
    total <- 0
    for (i in 0:4) for (j in 0:4) total <- total + (i + 2 * j) * neighbour(i, j)
    total
  }
  expect_equal(arrays_allocated(sliced <- filter(function(i, j) x[1:297 + i, 1:199 + j]), x), 1)
  expect_as_in_r(sliced, filter(function(i, j) plain[1:297 + i, 1:199 + j]))
  shifted <- function(shift, x) filter(function(i, j) shift(x, c(i, j) - 2, "mirror"))
  expect_equal(arrays_allocated(result <- shifted(gpu_shift, x), x), 1)
  expect_as_in_r(result, shifted(shift_in_r, plain))
  table <- gpu_array(sqrt(1:255))
  expect_equal(arrays_allocated(total <- sum(table[x] * rev(x)), x), 0)
  expect_equal(total, sum(sqrt(plain) * rev(plain)))
})

test_on_devices("a loop over offsets compiles once", {
  skip_if(device == "cpu", "the CPU compiles nothing")
  usual <- cudastat:::the$cache
  withr::defer(cudastat:::use_cache_folder(usual))
  folder <- withr::local_tempdir()
  cudastat:::use_cache_folder(folder)
  x <- gpu_array(matrix(runif(1e4), 100))
  y <- gpu_array(matrix(runif(2500), 50))
  step <- function(k) gpu_time(x[k + 1:50, 1:50] / gpu_shift(y, c(k - 9, k)) - x[1:50, k + 1:50])
  step(0)
  compiled <- list.files(folder)
  expect_gt(length(compiled), 0)
  for (k in 1:50) step(k)
  expect_identical(list.files(folder), compiled)
})

test_on_devices("a small view does not keep its parent alive", {
  used <- function() {
    gc()
    gpu_memory()$used
  }
  plain <- matrix(runif(1e5), 1e4)
  before <- used()
  x <- gpu_array(plain)
  parts <- list(x[, 3], x[7, ] * 2, x[gpu_array(5:9)])
  expect_lt(used() - before, 8.1e5)
  rm(x)
  expect_lt(used() - before, 1e5)
  expect_identical(lapply(parts, as.vector), list(plain[, 3], plain[7, ] * 2, plain[5:9]))

  withr::local_options(cudastat.memory_limit = before + 2.5e6)
  columns <- lapply(1:8, function(j) gpu_array(plain + j)[, j])
  expect_identical(sapply(columns, as.vector), plain[, 1:8] + col(plain)[, 1:8])
})

test_on_devices("one pass gives several results", {
  plain <- matrix(rnorm(3e4), 300)
  x <- gpu_array(plain)
  f <- function(x, y) {
    product <- x * y
    list(shifted = product + 1, positive = product > 0, whole = as.integer(product), same = x)
  }
  expected <- f(plain, plain[, 100:1])
  dim(expected$whole) <- dim(plain)
  expect_equal(arrays_allocated(results <- gpu_map(f, x, x[, 100:1]), x), 3)
  for (results in list(results, gpu_fuse(f)(x, x[, 100:1]))) {
    expect_named(results, names(expected))
    for (name in names(expected)) expect_as_in_r(results[[name]], expected[[name]])
  }
  single <- gpu_map(function(x) list(x > 1, x / 2), gpu_array(1:3, "single"))
  expect_identical(lapply(single, as.vector), list(1:3 > 1, 1:3 / 2))
  expect_identical(attr(single[[2]], "precision"), "single")
  expect_as_in_r(gpu_map(function(x) list(a = -x), 1:2)$a, -(1:2))
  expect_refused(gpu_map(function(x) list(x, x, x, x, x, x, x, x, x), 1:2), "at most 8 results")
  expect_refused(gpu_map(function(x) if (x > 0) list(x) else x, 1:2), "`list` is not supported")

  # Results that others need too are written by the pass that first computes them.
  step <- function(x, k) if (k == 5) x > 0 else x * 2 - k
  others <- lapply(Reduce(step, 1:12, x, accumulate = TRUE), `-`)
  expected <- Reduce(step, 1:12, plain, accumulate = TRUE)
  for (k in 13:1) expect_as_in_r(others[[k]], -expected[[k]])
})

test_on_devices("%o% and kronecker() give R's results", {
  operands <- list(
    named_matrix(2, 3), matrix(1:4, 2), c(a = 1.5, b = 2), array(rnorm(12), c(3, 2, 2)), 2, TRUE,
    matrix(0, 0, 2)
  )
  for (x in operands) {
    for (y in operands) {
      expect_like_base(x %o% y, x = x, y = y)
      expect_like_base(x %x% y, x = x, y = y)
      expect_like_base(kronecker(x, y, "-", make.dimnames = TRUE), y = y)
    }
  }
  x <- gpu_array(matrix(rnorm(400), 20))
  expect_on_device(kronecker(diag(2), x, pmax, na.rm = TRUE))
  expect_equal(arrays_allocated(sum(x %x% x) + sum(x %o% x), numeric(400^2)), 0)
})

test_on_devices("views survive failed allocations", {
  x <- gpu_array(matrix(rnorm(12), 4))
  expect_survives_failed_allocations({
    # Once Matrix is loaded, R drops the class of an error within a subscript.
    index <- gpu_array(1:6) + 1
    gpu_map(function(a, b) list(a + b, a), gpu_shift(x[2:3, ], 1:2), x[index])
  })
})

test_that("each kind of view compiles for each architecture", {
  program <- cudastat:::compile_expression(alist(a + b + c + d, e * f * g * h), letters[1:8])
  generated <- paste0(
    expression_source(program), "#define LAYOUTS(X) X(0, 1, 0) X(1, 4, 1)\n#define INPUTS(X) ",
    "X(0, float, 4, 0, 0, double) X(1, int32_t, 6, 0, 0, float) X(2, float, 6, 0, 0, int32_t) ",
    paste0("X(", 3:7, ", double, 5, 1, ", 0:4, ", double)", collapse = " "), "\n"
  )
  expect_compiles("pass.cu", "-DUNROLL=2 -Dindex_t=uint32_t -DCS_BITS=32 -DSTORED=0x21", generated)
  expect_compiles("pass.cu", "-DUNROLL=1 -Dindex_t=int64_t -DCS_BITS=64 -DREDUCTION=0", generated)
})

test_that("a stencil compiles in tiles for each architecture", {
  program <- cudastat:::compile_expression(alist(a + b * c, a - c), letters[1:3])
  generated <- paste0(
    expression_source(program), "#define LAYOUTS(X) X(0, 2, 1)\n#define INPUTS(X) ",
    "X(0, float, 5, 0, 4, double) X(1, double, 0, 0, 0, double) X(2, float, 5, 0, 4, double)\n"
  )
  for (options in c(
    "-DCS_BITS=32 -DBOUNDARY=4 -DSPAN_DOWN=0 -DSPAN_ACROSS=3 -DPLACES=0,-1,192,",
    "-DCS_BITS=64 -DBOUNDARY=-1 -DSPAN_DOWN=32 -DSPAN_ACROSS=32 -DPLACES=32,-1,2048,"
  )) {
    options <- paste(options, "-Dindex_t=uint32_t -Dfrom_t=float -DSTORED=0x21")
    expect_compiles("pass_window.cu", options, generated)
  }
})

test_on_devices("a stencil over a large array gives what it does over its parts", {
  # The GPU takes 2^21 elements or more in tiles. Sums of whole numbers are exact in single too.
  skip_on_cran()
  set.seed(1)
  plain <- array(sample(99L, 1031 * 1021 * 2, TRUE), c(1031, 1021, 2))
  weighted <- function(neighbour, places) {
    Reduce(`+`, lapply(seq_len(nrow(places)), function(k) k * neighbour(unlist(places[k, ]))))
  }
  windows <- list(
    expand.grid(-1:1, -1:2), expand.grid(0, c(-20, 0:7, 12)), expand.grid(c(-30, -6:2), 3),
    data.frame(c(-16:-13, 13:16), c(16:13, -13:-16))
  )
  boundaries <- list("reflect", "wrap", "mirror", 7)
  arrays <- list(gpu_array(plain + 0, "single"), gpu_array(plain + 0), gpu_array(plain))
  for (i in seq_along(windows)) {
    for (x in arrays[c(1, 2 + (i == 1))]) {
      shifts <- function(x) {
        weighted(function(by) gpu_shift(x, c(by, 0), boundaries[[i]]), windows[[i]]) + x
      }
      by_plane <- c(c(shifts(x[, , 1, drop = FALSE])), c(shifts(x[, , 2, drop = FALSE])))
      expect_identical(sum(as.vector(shifts(x)) != as.vector(by_plane)), 0L)
    }
  }
  plain <- matrix(sample(99, 1500 * 1501, TRUE) + 0, 1500)
  slices <- function(x) weighted(function(by) x[17:1483 + by[1], 17:1485 + by[2]], windows[[4]])
  expect_identical(as.matrix(slices(gpu_array(plain))), slices(plain))
})

test_on_devices("short lines that lie apart are read right, in either direction", {
  for (rows in c(3, 16, 37, 256)) {
    plain <- array(rnorm((rows + 2) * 41 * 5), c(rows + 2, 41, 5))
    x <- gpu_array(plain)
    part <- function(x) x[1 + seq_len(rows), seq(41, 1, -2), ] - 2 * x[seq_len(rows), 1:21, 5:1]
    expect_close(part(x), part(plain))
    places <- c(sample(41), NA)
    expect_close(x[, places, 2:3], plain[, places, 2:3])
  }
})
