# Dense linear algebra on the CPU, by the package's own tiles and by R's BLAS. Run it with OpenBLAS
# for the ratio, and with the reference BLAS for the time that its users get:
#   CUDASTAT_DEVICE=cpu Rscript bench/blas.R
source("bench/common.R")
set.seed(1)

cases <- alist(
  a %*% a, crossprod(a), crossprod(tall), tall %*% small, crossprod(tall, v), chol(s), solve(s, a),
  qr(tall)$qr
)
for (precision in c("double", "single")) {
  for (n in c(300, 1000, 2001)[wanted(precision)]) {
    draw <- function(...) gpu_rnorm(dim = c(...), precision = precision)
    a <- draw(n, n)
    s <- crossprod(a) / n + diag(n)
    tall <- draw(20 * n, 150)
    small <- draw(150, 40)
    v <- c(draw(20 * n, 1))
    for (case in cases) {
      runs <- lapply(c("r", "own"), function(blas) {
        cudastat:::choose_blas(blas)
        list(value = eval(case), seconds = eval(call("median_time", case, 3)))
      })
      error <- max(abs(runs[[1]]$value - runs[[2]]$value)) / max(abs(runs[[1]]$value))
      stopifnot(error < if (precision == "double") 1e-12 else 1e-4)
      label <- sprintf("%s, n = %d, %s", deparse(case), n, precision)
      report(label, runs[[2]]$seconds, "R's BLAS", runs[[1]]$seconds, 0.5)
    }
  }
}
