# Distances between the units of a fit: the least over the copies that surround a torus.
grid_distances <- function(fit) {
  period <- fit$grid * c(1, if (fit$topology == "hexagonal") sqrt(3) / 2 else 1)
  copies <- if (fit$toroidal) expand.grid(-1:1, -1:1) else data.frame(0, 0)
  gaps <- function(axis, copy) {
    outer(fit$positions[, axis], fit$positions[, axis] + copy * period[axis], "-")
  }
  Reduce(pmin, Map(function(i, j) sqrt(gaps(1, i)^2 + gaps(2, j)^2), copies[[1]], copies[[2]]))
}

expect_true_errors <- function(fit, x, weights = rep(1, nrow(x))) {
  squares <- apply(fit$codes, 1, function(code) colSums((t(x) - code)^2))
  dim(squares) <- c(nrow(x), nrow(fit$codes))
  first <- cbind(seq_len(nrow(x)), max.col(-squares, "first"))
  second <- max.col(-replace(squares, first, Inf), "first")
  torn <- grid_distances(fit)[cbind(first[, 2], second)] > 1.5
  testthat::expect_identical(unname(fit$unit), first[, 2])
  testthat::expect_identical(fit$counts, tabulate(first[, 2], nrow(fit$codes)))
  testthat::expect_equal(fit$quantization_error, weighted.mean(sqrt(squares[first]), weights))
  testthat::expect_equal(fit$topographic_error, weighted.mean(torn, weights))
}

results <- function(fit) {
  fit[c("codes", "unit", "counts", "quantization_error", "topographic_error")]
}

test_on_devices("an epoch gives each unit the weighted mean of all rows", {
  for (topology in c("hexagonal", "rectangular")) {
    for (toroidal in c(FALSE, TRUE)) {
      x <- blobs(300, sample(1:6, 1), 5) + 100
      weights <- sample(0:3, 300, TRUE)
      init <- x[1:20, , drop = FALSE]
      fit <- gpu_som(x, c(5, 4), topology, toroidal, 1, 1.3, init, weights)
      shares <- exp(-(grid_distances(fit) / 1.3)^4)[nearest_centre(x, init), ] * weights
      expect_close(unname(fit$codes), crossprod(shares, x) / colSums(shares), 1e-7)
      expect_true_errors(fit, x, weights)
    }
  }
})

test_on_devices("units and errors are exact, whatever the shape", {
  shapes <- list(c(1, 9, 1), c(2, 7, 6), c(3, 1, 2), c(5, 3, 3), c(34, 30, 20), c(140, 8, 7))
  for (shape in c(shapes, list(c(140, 5, 4), c(140, 12, 11)))) {
    for (precision in c("double", "single")) {
      x <- gpu_array(blobs(515, shape[1], 6), precision)
      fit <- gpu_som(x, shape[2:3], epochs = 2)
      expect_true_errors(fit, as.matrix(x))
      expect_identical(predict(fit, x), fit$unit)
    }
  }
})

test_on_devices("so many close calls that they queue for the device are all settled", {
  skip_if_sanitized()
  x <- blobs(300, 37, 6)
  copies <- if (device == "cpu") 3 else 600
  fit <- gpu_som(x[rep(1:300, copies), ], c(35, 31), epochs = 2)
  expect_identical(fit$unit, rep(fit$unit[1:300], copies))
  fit$unit <- fit$unit[1:300]
  fit$counts <- as.integer(fit$counts / copies)
  expect_true_errors(fit, x)
})

test_on_devices("the second unit is found among ties, and far beyond the first", {
  for (d in c(2, 5)) {
    # At this radius each code stays on its own rows, or where it is.
    x <- diag(d)[rep(1:2, 40), ]
    init <- x[c(1, 1:3, 2, 2), ]
    expect_true_errors(gpu_som(x, c(6, 1), epochs = 1, radius = 0.01, init = init), x)
    x <- matrix(rnorm(200 * d, sd = 1e-3), 200)
    far <- matrix(rnorm(15 * d), 15)
    init <- rbind(0, far / sqrt(rowSums(far^2)) * (1 + 1e-4 * runif(15)))
    expect_true_errors(gpu_som(x, c(4, 4), epochs = 1, radius = 0.01, init = init), x)
  }
})

test_that("grids have the units that touch", {
  pairs <- function(...) nrow(cudastat:::adjacent_units(cudastat:::check_map_grid(...)))
  expect_identical(pairs(c(2, 3), "hexagonal", FALSE), 9L)
  expect_identical(pairs(c(3, 2), "hexagonal", FALSE), 9L)
  expect_identical(pairs(c(2, 3), "rectangular", FALSE), 11L)
  expect_identical(pairs(c(5, 4), "hexagonal", TRUE), 60L)
  expect_identical(pairs(c(5, 3), "rectangular", TRUE), 60L)
  expect_identical(pairs(c(7, 1), "hexagonal", TRUE), 7L)
  expect_identical(pairs(c(1, 1), "hexagonal", TRUE), 0L)

  fit <- gpu_som(iris[1:4], c(2, 3), epochs = 2)
  heights <- rep(1:3, each = 2) * sqrt(3) / 2
  expect_equal(fit$positions, cbind(x = c(1.5, 2.5, 1, 2, 1.5, 2.5), y = heights))
  skip_if_not_installed("generics")
  touch <- abs(grid_distances(fit) - 1) < 0.01
  heights <- rowSums(as.matrix(dist(fit$codes)) * touch) / rowSums(touch)
  expect_equal(generics::tidy(fit)$umatrix, unname(heights))
})

test_on_devices("maps unfold over a line, a square and a ring", {
  line <- gpu_som(runif(500), c(12, 1))
  expect_false(is.unsorted(line$codes))
  square <- gpu_som(matrix(runif(4000), ncol = 2), c(8, 8), "rectangular")
  expect_lt(square$topographic_error, 0.03)
  expect_lt(square$quantization_error, 1.1 * 0.3826 / 8) # that of a perfect lattice
  angle <- runif(500, 0, 2 * pi)
  ring <- gpu_som(cbind(cos(angle), sin(angle)), c(16, 1), toroidal = TRUE)
  expect_identical(ring$topographic_error, 0)
  expect_lt(ring$quantization_error, 0.11)
})

test_on_devices("defaults are as good as kohonen's", {
  skip_if_sanitized()
  skip_if_not_installed("mlbench")
  reference <- read.csv(outside_data("learning", "som", "reference.csv"))
  data("LetterRecognition", package = "mlbench", envir = environment())
  flow <- read.csv(outside_data("learning", "som", "flow68983.csv.gz"))
  sets <- list("10x10" = flow, "20x20" = LetterRecognition)
  for (grid in names(sets)) {
    peer <- reference[reference$grid == grid, ]
    x <- scale(Filter(is.numeric, sets[[grid]]))
    fit <- gpu_som(x[sample(nrow(x)), ], as.numeric(strsplit(grid, "x")[[1]]))
    expect_lte(fit$quantization_error, 1.02 * min(peer$quantisation))
    expect_lte(fit$topographic_error, min(peer$topographic[peer$mode == "online"]))
  }
})

test_on_devices("mending tears fewer rows, at little cost, however the rows are given", {
  x <- scale(quakes)
  mended <- gpu_som(x)
  plain <- gpu_som(x, radius = mended$radius, mending = 0)
  expect_true_errors(mended, x)
  expect_lt(mended$topographic_error, 0.85 * plain$topographic_error)
  expect_lt(mended$quantization_error, 1.06 * plain$quantization_error)
  always <- gpu_som(x, epochs = 40, mending = 40)
  expect_lt(always$quantization_error, 1.2 * plain$quantization_error)

  x <- blobs(300, 5, 4)
  copies <- sample(0:3, 300, TRUE)
  run <- function(rows, ...) gpu_som(rows, c(5, 4), epochs = 4, mending = 3, init = x[1:20, ], ...)
  expected <- run(x[rep(1:300, copies), ])$codes
  expect_equal(run(x, weights = copies)$codes, expected, tolerance = 1e-5)
  pieces <- chunks_of(list(x[1, , drop = FALSE], x[2:300, ]))
  expect_equal(run(pieces, weights = copies)$codes, expected, tolerance = 1e-5)
})

test_on_devices("degenerate data and grids give a map", {
  one <- gpu_som(iris[1:4], c(1, 1), epochs = 2)
  expect_equal(one$codes[1, ], colMeans(iris[1:4]))
  expect_identical(one$topographic_error, 0)
  for (x in list(matrix(7, 1, 5), matrix(1e9, 10, 2), rbind(1:4, 0))) {
    fit <- gpu_som(x, c(4, 4))
    expect_identical(fit$unit, nearest_centre(x, fit$codes))
    expect_lt(fit$quantization_error, 1e-3)
  }
  x <- blobs(200, 4, 3)
  fit <- gpu_som(x, c(4, 3), epochs = 5)
  expect_identical(gpu_som(cbind(x, 1e18), c(4, 3), epochs = 5)$unit, fit$unit)
  expect_identical(gpu_som(x * 2^-300, c(4, 3), epochs = 5)$unit, fit$unit)
  expect_equal(fitted(fit), fit$codes[fit$unit, ])
  expect_identical(coef(fit), fit$codes)
})

test_on_devices("streams and pieces give the map of data in memory", {
  for (d in c(2, 12)) {
    x <- blobs(20000, d, 5) + 1000
    weights <- runif(20000)
    run <- function(x) results(gpu_som(x, c(4, 3), epochs = 4, weights = weights))
    expected <- run(x)
    pieces <- chunks_of(list(x[1, , drop = FALSE], x[0, ], x[2:4000, ], x[4001:20000, ]))
    expect_equal(run(pieces), expected, tolerance = 1e-10)
    expect_equal(withr::with_options(list(cudastat.chunk_size = 3000), run(x)), expected)
    gc()
    limit <- gpu_memory(reset = TRUE)$used + 4 * length(x)
    expect_equal(withr::with_options(list(cudastat.memory_limit = limit), run(x)), expected)
    expect_lte(gpu_memory()$peak, limit)
  }
  run <- function() results(gpu_som(x[1:50, ], c(4, 3), epochs = 3, mending = 1))
  expect_equal(withr::with_options(list(cudastat.chunk_size = 5), run()), run())
})

test_on_devices("workers share the rows", {
  skip_on_cran()
  x <- blobs(300, 4, 3)
  run <- function(...) results(gpu_som(x, c(3, 2), epochs = 3, mending = 2, ...))
  expect_equal(run(cl = local_cluster("parallel", device)), run())
})

test_on_devices("epochs bring nothing back from the device", {
  x <- gpu_array(blobs(500, 6, 3))
  fetched <- function(epochs) {
    before <- gpu_memory()$downloaded
    gpu_som(x, c(4, 4), epochs = epochs)
    gpu_memory()$downloaded - before
  }
  expect_identical(fetched(6), fetched(2))
})

test_on_devices("mending brings back only the rows that are torn", {
  x <- gpu_array(matrix(runif(4e4), ncol = 2))
  fetched <- function(mending) {
    before <- gpu_memory()$downloaded
    gpu_som(x, c(4, 4), epochs = 4, mending = mending)
    gpu_memory()$downloaded - before
  }
  expect_lt(fetched(1) - fetched(0), 2 * nrow(x))
})

test_that("tears are merged and summed as base R does", {
  pair <- sample(c(0, 2^32 - 1, sample(1e6, 300)), 2000, TRUE)
  weight <- runif(2000)
  expected <- list(pair = unique(pair), weight = c(rowsum(weight, pair, reorder = FALSE)))
  expect_equal(cudastat:::new_tears(pair, weight), expected)
  none <- list(pair = numeric(), weight = numeric())
  expect_identical(cudastat:::new_tears(numeric(), numeric()), none)

  from <- matrix(rnorm(15), 5)
  to <- matrix(rnorm(21), 7)
  unit <- sample(4, 2000, TRUE)
  goal <- sample(7, 2000, TRUE)
  expected <- rbind(unname(rowsum(weight * (to[goal, ] - from[unit, ]), unit)), 0)
  expect_equal(cudastat:::sum_links(from, unit, to, goal, weight), expected)
  expect_error(cudastat:::sum_links(from, 6L, to, 1L, 1), class = "cudastat_error")
})

test_that("bad arguments are refused", {
  for (grid in list(5, c(0, 3), c(2.5, 2), c(NA, 2), c(Inf, 1), c(300, 300), c("3", "3"))) {
    expect_refused(gpu_som(faithful, grid), "`grid`")
  }
  for (radius in list(0, c(2, NA), 1:3, "wide")) {
    expect_refused(gpu_som(faithful, radius = radius), "`radius`")
  }
  expect_refused(gpu_som(faithful, c(4, 3), toroidal = TRUE), "even number of rows")
  expect_refused(gpu_som(faithful, topology = "round"), "`topology`")
  expect_refused(gpu_som(faithful, epochs = 0), "`epochs`")
  expect_refused(gpu_som(faithful, c(2, 2), init = faithful[1:3, ]), "3 rows, and `grid` 4 units")
  expect_refused(gpu_som(faithful, c(2, 1), init = rbind(1:2, NA)), "`init` has NA")
  expect_refused(gpu_som(faithful, epochs = 3, mending = 4), "`mending`")
  expect_refused(gpu_som(iris), "`Species`")
})

test_that("each plot is drawn, and leaves the device as it was", {
  withr::local_pdf(NULL)
  x <- replace(as.matrix(iris[1:4]), 3, NA)
  before <- par("mfrow", "mai")
  for (grid in list(c(1, 1), c(9, 1), c(12, 10))) {
    fit <- gpu_som(x, grid, epochs = 2, na.action = na.omit)
    expect_silent(plot(fit, c("umatrix", "counts", "planes", "classes"), iris$Species))
  }
  expect_silent(plot(fit, variables = "Petal.Width", main = "Width", col = grey(0:9 / 9)))
  expect_silent(plot(fit, classes = 1:149))
  expect_identical(par("mfrow", "mai"), before)
  counts <- cudastat:::class_counts(fit, iris$Species)
  expect_equal(counts[, "setosa"], tabulate(fit$unit[1:49], 120), ignore_attr = TRUE)

  expect_refused(plot(fit, "classes"), "`classes` must be a vector of 149")
  expect_refused(plot(fit, "counts", iris$Species), "`classes` needs")
  expect_refused(plot(fit, variables = "Height"), "`variables`")
  expect_silent(plot(fit, classes = iris[5]))
  expect_refused(plot(fit, type = "counts"), "`which`")
  expect_refused(plot(fit, "hills"), "`which`")
})
