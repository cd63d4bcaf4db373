in_pieces <- function(x, ends) {
  rows <- Map(function(size, end) end - size + seq_len(size), diff(c(0, ends)), ends)
  chunks_of(lapply(rows, function(i) x[i, , drop = FALSE]))
}

test_on_devices("pieces give what the whole does", {
  for (d in c(1, 2, 7)) {
    x <- blobs(500, d, 4, spread = 1) + 1000
    pieces <- in_pieces(x, c(0, 1, 200, 200, 500))
    weights <- sample(0:2, 500, TRUE)
    expect_equal(kmeans_result(pieces, x[1:5, ]), kmeans_result(x, x[1:5, ]), tolerance = 1e-9)
    run <- function(data) gpu_kmeans(data, x[1:5, ], 50, 1, "single", weights, tol = 0.01)
    expect_equal(run(pieces), run(x), tolerance = 1e-9)
  }
})

test_on_devices("seeds do not depend on how the rows are cut", {
  x <- blobs(600, 4, 8, spread = 0.05)
  run <- function(ends) withr::with_seed(1, gpu_kmeans(in_pieces(x, ends), 8, nstart = 2))
  expect_equal(run(c(100, 350, 600)), run(600))
  expect_equal(run(600)$tot.withinss, gpu_kmeans(x, 8)$tot.withinss)
})

test_on_devices("pieces may be data frames, in any order of columns and with gaps", {
  x <- iris[1:4]
  x[c(3, 120), 2] <- NA
  pieces <- chunks_of(list(x[1:2, ], x[3, ], x[4:100, 4:1], x[101:150, ]))
  start <- x[c(1, 51, 101), ]
  fit <- gpu_kmeans(pieces, start, weights = 1:150, na.action = na.exclude)
  expected <- gpu_kmeans(x, start, weights = 1:150, na.action = na.exclude)
  expect_identical(unname(fit$cluster), unname(expected$cluster))
  expect_equal(fit$centers, expected$centers)
  expect_error(gpu_kmeans(pieces, 3), "piece 2.*NA in row \"3\"", class = "cudastat_error_argument")
})

test_on_devices("empty clusters are reseeded across pieces, and callbacks can stop", {
  fit <- gpu_kmeans(chunks_of(list(0:1, 10:11)), c(0, 10, 500))
  expect_equal(fit$tot.withinss, 0.5)
  few <- chunks_of(list(c(2, 2), c(2, 7, 7)))
  for (centers in list(3, 1:3)) expect_error(gpu_kmeans(few, centers), "3 clusters: it has 2")
  stop_at_once <- function(step) FALSE
  expect_identical(gpu_kmeans(chunks_of(list(faithful)), 5, callback = stop_at_once)$iter, 1L)
})

test_on_devices("an iteration reads each piece once, and a failure in one leaks nothing", {
  reads <- 0
  allowed <- Inf
  pieces <- gpu_chunks(n = 1, function(i) {
    reads <<- reads + 1
    if (reads > allowed) stop("unplugged")
    faithful
  })
  start <- faithful[1:4, ]
  fit <- gpu_kmeans(pieces, start)
  expect_equal(reads, fit$iter + 4) # the survey, two sums of squares, and the rows to plot
  before <- settled_memory()
  allowed <- reads + 3
  expect_error(gpu_kmeans(pieces, start), "unplugged")
  expect_lte(settled_memory(), before)
})

test_that("bad pieces are refused", {
  expect_refused(gpu_kmeans(chunks_of(list(faithful, cars)), 2), "read(2)")
  expect_refused(gpu_kmeans(chunks_of(list(faithful, NULL)), 2), "piece 2")
  expect_refused(gpu_kmeans(chunks_of(list(faithful[0, ])), 2), "no rows")
  expect_refused(gpu_kmeans(chunks_of(list(faithful)), 2, weights = 1:3), "`weights`")
  expect_refused(gpu_kmeans(gpu_chunks(function(i) runif(10), 2), 2), "the same each time")
  expect_refused(gpu_kmeans(faithful, 2, cl = 2), "`cl`")
})

for (kind in cluster_kinds) {
  test_on_devices(paste("two workers of", kind, "give what one process does"), {
    cl <- local_cluster(kind, device)
    x <- blobs(400, 5, 4, spread = 0.5)
    weights <- runif(400)
    run <- function(data, ...) kmeans_result(data, x[1:4, ], weights = weights, ...)
    expect_equal(run(x, cl = cl), run(x))
    expect_equal(run(gpu_array(x, "single"), cl = cl), run(gpu_array(x, "single")))
    pieces <- in_pieces(x, c(50, 300, 400))
    expect_equal(run(pieces, cl = cl), run(x))
    seeded <- function(...) withr::with_seed(1, kmeans_result(..., centers = 4))
    expect_equal(seeded(x, cl = cl), seeded(pieces))
  })
}
