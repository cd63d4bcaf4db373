# Stencils, slices, lookups and assignment on device arrays, beside PyTorch.
#   CUDASTAT_DEVICE=cuda Rscript bench/views.R [filter] [assign] [shapes]
source("bench/common.R")

side <- if (on_gpu) 4096 else 1024
long <- if (on_gpu) 1e7 else 1e6
peer <- if (with_peers) run_peer("views.py", side, long, picked) else numeric()
beside_peer <- function(case, seconds, name, target = NA) {
  report(case, seconds, "PyTorch", peer[name], target)
}

# The median time of the pass alone, once R has built it.
pass_time <- function(build) {
  gpu_time(build())
  median(vapply(1:7, function(i) {
    gc(full = FALSE)
    gpu_time(build())
    pending <- build()
    gpu_time(pending)
  }, 0))
}

weights <- matrix(1:25 / 325, 5)
filter <- function(neighbour) {
  total <- 0
  for (i in 1:5) for (j in 1:5) total <- total + weights[i, j] * neighbour(i, j)
  total
}
by_slices <- function(x) filter(function(i, j) x[i:(side - 5 + i), j:(side - 5 + j)])
by_shifts <- function(x) filter(function(i, j) gpu_shift(x, c(i, j) - 3, "reflect"))

if (wanted("filter")) {
  image <- gpu_runif(dim = c(side, side), precision = "single")
  expected <- sum(weights * as.matrix(image[7:11, 20:24]))
  stopifnot(abs(c(by_slices(image)[7, 20], by_shifts(image)[9, 22]) - expected) < 1e-5)
  for (name in c("slices", "shifts")) {
    f <- get(paste0("by_", name))
    case <- paste("5 x 5 filter as 25", name)
    beside_peer(case, median_time(f(image)), name)
    report_limit(paste0(case, ", the pass alone"), pass_time(function() f(image)), 0.2e-3)
    compiled <- gpu_compile(f)
    stopifnot(max(abs(compiled(image) - f(image))) == 0)
    report_limit(paste0(case, ", by gpu_compile()"), median_time(compiled(image)), 0.2e-3)
  }
}

if (wanted("assign")) {
  x <- gpu_runif(dim = c(long, 10))
  seconds <- median_time(for (i in 1:200) x[i, 1] <- 0)
  stopifnot(sum(x[1:201, 1] == 0) == 200)
  beside_peer("200 times x[i, 1] <- 0", seconds, "assign", 0.3)
}

# Each has about side^2 elements, in double.
shapes <- list(
  square = c(side, side), odd = c(side + 3, side - 5), tall = c(side^2 / 8, 8),
  wide = c(7, side^2 / 8)
)
cases <- alist(
  laplacian = gpu_shift(x, c(1, 0), "wrap") + gpu_shift(x, c(-1, 0), "wrap") +
    gpu_shift(x, c(0, 1), "wrap") + gpu_shift(x, c(0, -1), "wrap") - 4 * x,
  difference = x[2:n, ] - x[1:(n - 1), ],
  reversed = x[n:1, m:1],
  halved = x[odd_rows, odd_columns],
  column = x[, 2] * x[, 3],
  row = x[2, ] * x[3, ],
  lookup = table[levels] * 2,
  rows = x[rows, ],
  columns = x[, columns],
  rbind = rbind(x, x)
)
for (shape in names(shapes)[wanted("shapes")]) {
  n <- shapes[[shape]][1]
  m <- shapes[[shape]][2]
  x <- gpu_runif(dim = c(n, m))
  table <- gpu_runif(256)
  levels <- gpu_map(function(u) as.integer(u * 255) + 1L, c(x))
  rows <- gpu_array(sample(n))
  columns <- gpu_array(sample(m))
  odd_rows <- seq(1L, n, 2L)
  odd_columns <- seq(1L, m, 2L)
  stopifnot(
    abs(sum(eval(cases$laplacian))) < 1e-6, eval(cases$reversed)[1, 2] == x[n, m - 1],
    eval(cases$halved)[2, 3] == x[3, 5], eval(cases$lookup)[9] == 2 * table[levels[9]],
    x[rows, ][2, 3] == x[rows[2], 3], rbind(x, x)[n + 2, m] == x[2, m]
  )
  for (name in names(cases)) {
    seconds <- eval(call("median_time", cases[[name]], 3))
    beside_peer(sprintf("%s, %.0f x %.0f", name, n, m), seconds, paste0(name, "_", shape), 0.5)
  }
}
