# k-means beside its peers. Arguments pick cases: lloyd1 to lloyd4, fashion, huge, extremes,
# quality and one-core; "alone" leaves out the peers in Python.
source("bench/common.R")
normal_matrix <- function(n, d, precision) gpu_rnorm(n * d, dim = c(n, d), precision = precision)

# Checks the labels of a sample of rows by direct differences in double.
check_labels <- function(x, centers, labels) {
  rows <- sample.int(nrow(x), min(20000, 5e7 / length(centers)))
  columns <- t(as.matrix(x[rows, ]))
  squares <- apply(centers, 1, function(centre) colSums((columns - centre)^2))
  stopifnot(max.col(-squares, "first") == labels[rows])
  sprintf("%d labels checked", length(rows))
}

# From rows of the data, on the device. A call also lays out the data, and at its end measures the
# clusters and fetches the labels, none of which the peers' iterations do. So an iteration's time is
# what 20 more of them add to a call of one.
lloyd <- function(n, d, k, target, peers) {
  x <- normal_matrix(n, d, "single")
  start <- as.matrix(x[seq_len(k), ])
  run <- function(count) quietly(gpu_kmeans(x, start, count))
  note <- check_labels(x, run(2)$centers, run(3)$cluster)
  stopifnot(run(21)$iter == 21)
  times <- if (n > 1e7) 3 else if (n < 1e6) 21 else 7
  # Waking the host's threads, which iterations do not use, can take longer than 20 short ones.
  if (n < 1e6) withr::local_options(cudastat.threads = 1)
  one <- median_time(run(1), times)
  each <- (median_time(run(21), times) - one) / 20
  case <- sprintf("%g x %d, k = %d: an iteration", n, d, k)
  peers <- sort(peers)
  if (length(peers) == 0) report(case, each, note = note)
  for (name in names(peers)) {
    report(case, each, sub("@.*", "", name), peers[name], target)
    target <- NA # it is set against the fastest
  }
  report("  a whole call of one iteration", one, note = note)
}

set.seed(1)
shapes <- data.frame(
  n = c(6e4, 1e6, 1e7, 1e8), d = c(784, 128, 16, 2), k = c(20, 1024, 100, 2000),
  target = c(3, 1.2, 1.7, 10)
)[on_gpu & wanted(paste0("lloyd", 1:4)), ]
labels <- paste(shapes$n, shapes$d, shapes$k, sep = ",")
peers <- if (with_peers && nrow(shapes) > 0) run_peer("kmeans.py", labels)
for (i in seq_along(labels)) {
  mine <- peers[endsWith(as.character(names(peers)), labels[i])]
  lloyd(shapes$n[i], shapes$d[i], shapes$k[i], shapes$target[i], mine)
}

if (wanted("fashion")) {
  x <- fashion_mnist("train", 50000)$x
  x <- rbind(x, fashion_mnist("t10k", 10000)$x)
  for (precision in c("double", "single")) {
    for (centers in list(20, x[1:20, ])) {
      seconds <- median_time(times = 3, {
        set.seed(1)
        fit <- quietly(gpu_kmeans(x, centers, precision = precision))
      })
      how <- if (is.matrix(centers)) "given centres" else "defaults"
      report(paste("Fashion-MNIST, k = 20,", precision, how), seconds,
        note = sprintf("%d iterations, sum of squares %.6g", fit$iter, fit$tot.withinss)
      )
    }
  }
}

if (on_gpu && wanted("huge")) {
  x <- as.matrix(normal_matrix(1e8, 2, "double"))
  seconds <- median_time(fit <- quietly(gpu_kmeans(x, 2000, iter.max = 50)), 1)
  stopifnot(fit$iter == 50)
  report_limit("1e8 x 2, k = 2000: seeds and 50 iterations", seconds, 3,
    note = sprintf("sum of squares %.6g", fit$tot.withinss)
  )
}

if (on_gpu && wanted("extremes")) {
  for (shape in list(c(1e6, 2, 1e5), c(1e6, 32, 1e5), c(5e4, 4096, 100))) {
    x <- normal_matrix(shape[1], shape[2], "single")
    seconds <- median_time(times = 1, {
      fit <- quietly(gpu_kmeans(x, shape[3], iter.max = 10, moves = FALSE))
    })
    case <- sprintf("%g x %d, k = %g: seeds and 10 iterations", shape[1], shape[2], shape[3])
    report(case, seconds, note = check_labels(x, fit$centers, predict(fit, x)))
  }
}

if (wanted("quality")) {
  reference <- read.csv(data_file("clustering", "reference.csv"))
  for (i in seq_len(nrow(reference))) {
    x <- as.matrix(read.table(data_file("clustering", paste0(reference$name[i], ".data.gz"))))
    excess <- vapply(1:10, function(seed) {
      set.seed(seed)
      gpu_kmeans(x, reference$k[i])$tot.withinss / reference$sse_lloyd[i] - 1
    }, 0)
    report(reference$name[i], median_time(gpu_kmeans(x, reference$k[i]), 1), note = sprintf(
      "%d of 10 seeds within 0.1%%; the worst is %+.4f%%", sum(excess < 1e-3), 100 * max(excess)
    ))
  }
}

if (wanted("one-core")) {
  x <- as.matrix(normal_matrix(6e4, 784, "double"))
  gpu_use("cpu")
  options(cudastat.threads = 1)
  base <- system.time(expected <- suppressWarnings(kmeans(x, x[1:20, ], 5, algorithm = "Lloyd")))
  seconds <- median_time(fit <- quietly(gpu_kmeans(x, x[1:20, ], 5)), 1)
  stopifnot(identical(fit$cluster, expected$cluster))
  report("6e4 x 784, k = 20: a call of 5, one core", seconds, "kmeans", base[["elapsed"]], 10)
}
