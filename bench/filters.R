# Convolution, blurs and pyramids in single, beside CuPy. Each time is that of a whole call on an
# image that is on the device. Arguments pick cases: quick, shapes and methods.
#   CUDASTAT_DEVICE=cuda Rscript bench/filters.R quick
source("bench/common.R")

side <- if (on_gpu) 4096 else 1024
random_filter <- function(n) proportions(matrix(runif(n^2), n))
gaussian <- function(sigma) tcrossprod(proportions(dnorm((-4 * sigma):(4 * sigma), sd = sigma)))

# Compares a corner and the middle of `result` with sums in R, for the boundary "reflect".
check <- function(result, x, filter) {
  radius <- nrow(filter) %/% 2
  reflected <- function(at, n) c(1:n, n:1)[(at - 1) %% (2 * n) + 1]
  for (at in list(c(1, ncol(x)), dim(x)[1:2] %/% 2)) {
    rows <- reflected(at[1] + radius:-radius, nrow(x))
    columns <- reflected(at[2] + radius:-radius, ncol(x))
    around <- as.vector(x[c(outer(rows, (columns - 1) * nrow(x), "+"))])
    stopifnot(abs(result[at[1] + (at[2] - 1) * nrow(x)] - sum(around * filter)) < 1e-5)
  }
}

# A case is a `kind`, "blur" or "filter"; its `size`, a sigma or a side; and the image's `shape`.
new_case <- function(kind, size, shape, target = NA) {
  name <- paste(c(kind, size, format(shape, scientific = FALSE, trim = TRUE)), collapse = "_")
  list(kind = kind, size = size, shape = shape, target = target, name = name)
}

time_case <- function(case, peer) {
  x <- gpu_runif(dim = case$shape, precision = "single")
  is_blur <- case$kind == "blur"
  filter <- if (is_blur) gaussian(case$size) else random_filter(case$size)
  size <- case$size
  call <- if (is_blur) quote(gpu_blur(x, size)) else quote(gpu_convolve(x, filter))
  check(eval(call), x, filter)
  label <- if (is_blur) paste("blur, sigma", size) else sprintf("%d x %d filter", size, size)
  seconds <- eval(bquote(median_time(.(call), 9)))
  label <- paste0(label, ", ", paste(case$shape, collapse = " x "))
  report(label, seconds, "CuPy", peer[case$name], case$target)
}

square <- c(side, side)
shapes <- list(c(480, 640), c(1080, 1920, 3), c(side + 3, side - 5), c(side * 64, 48))
cases <- c(
  if (wanted("quick")) list(new_case("blur", 3, square, 6), new_case("filter", 5, square, 2)),
  if (wanted("shapes")) {
    c(
      lapply(c(1, 10, 60), new_case, kind = "blur", shape = square),
      lapply(c(3, 9, 15, 41), new_case, kind = "filter", shape = square),
      lapply(shapes, new_case, kind = "blur", size = 3),
      lapply(shapes, new_case, kind = "filter", size = 5)
    )
  }
)
set.seed(1)
peer <- numeric()
if (with_peers && length(cases)) peer <- run_peer("filters.py", vapply(cases, `[[`, "", "name"))
for (case in cases) time_case(case, peer)

x <- gpu_runif(dim = square, precision = "single")
if (wanted("quick")) {
  weights <- proportions(dnorm(-12:12, sd = 3))
  across <- t(weights)
  report("  the blur's pass down the columns", median_time(gpu_convolve(x, weights), 9))
  report("  the blur's pass along the rows", median_time(gpu_convolve(x, across), 9))
  small <- x[1:8, 1:8]
  filter <- random_filter(5)
  report("  a call alone: 5 x 5 filter, 8 x 8", median_time(gpu_convolve(small, filter), 9))
}

if (wanted("shapes")) {
  bands <- gpu_pyramid(x, 6, "laplacian")
  stopifnot(max(abs(gpu_collapse(bands) - x)) < 1e-5)
  report("Gaussian pyramid, 6 levels", median_time(gpu_pyramid(x, 6)))
  report("Laplacian pyramid, 6 levels", median_time(gpu_pyramid(x, 6, "laplacian")))
  report("its collapse", median_time(gpu_collapse(bands)))
}

# Where one method overtakes the other.
for (size in c(15, 21, 31, 45)[wanted("methods")]) {
  filter <- random_filter(size)
  for (method in c("direct", "fft", "auto")) {
    seconds <- median_time(result <- gpu_convolve(x, filter, method = method), 1)
    check(result, x, filter)
    report(sprintf("%d x %d filter, %s", size, size, method), seconds)
  }
}
