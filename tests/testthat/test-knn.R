# The filter must give just what the direct search does. Returns the share of queries it answered.
expect_same_neighbours <- function(x, query, k, precision) {
  search <- function(filter) search_points(x, survey_columns(x), query, k, precision, filter)
  filtered <- search(TRUE)
  direct <- search(FALSE)
  expect_identical(filtered[c("index", "distance")], direct[c("index", "distance")])
  expect_identical(direct$filtered, 0)
  filtered$filtered / nrow(direct$index)
}

normal_rows <- function(n, d) matrix(rnorm(n * d), n)

test_on_devices("the filter answers ordinary queries of any shape, bit for bit", {
  # Points, columns, queries, k.
  shapes <- list(
    c(256, 17, 1, 8), c(3001, 17, 300, 1), c(2500, 50, 65, 70), c(40000, 50, 33, 2),
    c(1111, 128, 257, 15), c(1500, 131, 290, 5), c(900, 41, 70, 3)
  )
  for (shape in shapes) {
    x <- normal_rows(shape[1], shape[2])
    query <- normal_rows(shape[3], shape[2])
    for (precision in c("single", "double")) {
      expect_identical(expect_same_neighbours(x, query, shape[4], precision), 1)
    }
  }
})

test_on_devices("the filter is exact on awkward data, and leaves what it cannot certify", {
  n <- 1200
  x <- normal_rows(n, 17)
  with_rows <- function(rows, values) `[<-`(x, rows, , values)
  # Each with the least and the most that the filter should answer.
  cases <- list(
    copies = list(x[sample(200, n, TRUE), ], 1, 1),
    grid = list(matrix(sample(0:1, n * 17, TRUE), n) + 1e9, 1, 1),
    near_ties = list(x[sample(30, n, TRUE), ] + 1e-6 * x, 1, 1),
    sorted = list(x[order(x[, 1]), ] * 1e-200, 1, 1),
    strays = list(with_rows(c(1, 500, n), x[1:3, ] * c(1e4, 1e9, 1e15)), 0.99, 0.999),
    heavy_tails = list(x / rnorm(n), 0.9, 1),
    scales = list(sweep(x, 2, 10^seq(-8, 8), "*"), 0.5, 1),
    many_copies = list(with_rows(seq(1, n, 3), 0.5), 0.2, 2 / 3),
    far_clusters = list(x + 1e5 * (seq_len(n) %% 3), 0, 1 / 3),
    constant = list(x * 0, 0, 0)
  )
  for (name in names(cases)) {
    for (precision in c("single", "double")) {
      share <- expect_same_neighbours(cases[[name]][[1]], NULL, 7, precision)
      expect_gte(share, cases[[name]][[2]], label = name)
      expect_lte(share, cases[[name]][[3]], label = name)
    }
  }
  far_queries <- x[1:90, ] * 10^seq(-3, 12, length.out = 90)
  for (precision in c("single", "double")) {
    expect_gt(expect_same_neighbours(x, far_queries, 3, precision), 0.3)
  }
})

test_on_devices("the filter works in slices, gives up, and keeps to the memory limit", {
  x <- normal_rows(1200, 17)
  query <- normal_rows(5000, 17)
  expect_identical(expect_same_neighbours(x, query, 38, "single"), 0)
  expect_survives_failed_allocations(
    search_points(x, survey_columns(x), rbind(x[1:9, ], 1e9), 2, "single", TRUE)
  )
  withr::local_options(cudastat.memory_limit = settled_memory() + 4e6)
  expect_identical(expect_same_neighbours(x, query, 2, "single"), 1)
  query[1:3000, ] <- query[1:3000, ] * 1e9
  expect_identical(expect_same_neighbours(x, query, 2, "single"), 0)
})

test_on_devices("gpu_knn() agrees with base R where it chooses the filter", {
  x <- matrix(sample(9, 4200 * 17, TRUE), 4200, dimnames = list(paste0("r", 1:4200), NULL))
  x[5, 2] <- NA
  rows <- c(1, 6, 1000, 4200)
  distances <- sqrt(squared_distances(x[rows, ], x))
  for (precision in c("single", "double")) {
    gains <- gains_by_filter(x, 4199, 2, precision)
    expect_identical(gains, device != "cpu" || precision == "double")
    near <- gpu_knn(x, k = 2, precision = precision, na.action = na.exclude)
    expect_identical(unname(near$index[rows, ]), unname(t(apply(distances, 1, order))[, 1:2]))
    expect_close(near$distance[rows, 2], apply(distances, 1, function(row) sort(row)[2]))
    expect_identical(rownames(near$index), rownames(x))
    expect_identical(predict(near, x), near[c("index", "distance")])
  }
})
