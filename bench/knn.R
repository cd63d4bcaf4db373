# Nearest neighbours. Arguments pick cases: main, shapes and data; "alone" omits PyTorch.
# Our time is the whole call, from an R matrix to R matrices; the peer's stays on the device.
source("bench/common.R")
set.seed(1)
normal_rows <- function(n, d) matrix(rnorm(n * d), n)
rows <- function(n) if (on_gpu) n else n / 10

# Checks the filter against the direct search, and notes its share and the direct search's time.
time_search <- function(case, x, k, precision, query = NULL, peer = NA, target = NA) {
  survey <- cudastat:::survey_columns(x)
  search <- function(filter) cudastat:::search_points(x, survey, query, k, precision, filter)
  found <- search(NULL)
  direct_seconds <- median_time(direct <- search(FALSE), 1)
  stopifnot(identical(found[c("index", "distance")], direct[c("index", "distance")]))
  arguments <- c(list(x, k = k, precision = precision), if (!is.null(query)) list(query = query))
  note <- sprintf(
    "%.1f%% filtered; search %.0f ms, direct %.0f ms", 100 * found$filtered / nrow(found$index),
    1000 * median_time(search(NULL), 1), 1000 * direct_seconds
  )
  report(case, median_time(do.call(gpu_knn, arguments), 3), "PyTorch", peer, target, note)
}

# A row of `shapes` has the points, columns, queries (0 for the points themselves), k and bits.
time_shapes <- function(shapes, target = NA) {
  shapes[, c(1, 3)] <- rows(shapes[, c(1, 3)])
  peers <- if (with_peers) run_peer("knn.py", apply(shapes, 1, paste, collapse = ","))
  for (i in seq_len(nrow(shapes))) {
    shape <- shapes[i, ]
    precision <- if (shape[5] == 32) "single" else "double"
    query <- if (shape[3] > 0) normal_rows(shape[3], shape[2])
    case <- sprintf("%g neighbours of %g x %g, %s", shape[4], shape[1], shape[2], precision)
    if (shape[3] > 0) case <- paste0(case, ", ", shape[3], " queries")
    x <- normal_rows(shape[1], shape[2])
    time_search(case, x, shape[4], precision, query, c(peers, NA)[i], target)
  }
}

if (wanted("main")) time_shapes(rbind(c(2e5, 128, 0, 15, 32)), target = 4)

if (wanted("shapes")) {
  time_shapes(rbind(
    c(1e5, 20, 0, 1, 32), c(1e5, 100, 0, 15, 64), c(3e4, 784, 0, 10, 32), c(5e4, 64, 1e4, 500, 32),
    c(5e5, 32, 300, 10, 32), c(2e3, 50, 2e5, 5, 32)
  ))
}

if (wanted("data")) {
  n <- rows(1e5)
  x <- normal_rows(n, 64)
  clusters <- function(count, apart) x + apart * normal_rows(count, 64)[sample(count, n, TRUE), ]
  time_search("100 clusters", clusters(100, 10), 15, "single")
  time_search("3 clusters, too far apart to filter", clusters(3, 1e4), 15, "single")
  time_search("rows of heavy-tailed lengths", x / rnorm(n), 15, "single")
  time_search("columns of scales 1 to 1e6", x %*% diag(10^seq(0, 6, length.out = 64)), 15, "single")
  time_search("zeros and ones", (x > 0) + 0, 15, "single")
}
