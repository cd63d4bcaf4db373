# Rearranging, summing and sorting device arrays, beside PyTorch.
#   CUDASTAT_DEVICE=cuda Rscript bench/arrays.R [case ...]
source("bench/common.R")

side <- if (on_gpu) 8192 else 2048
n <- side^2
x <- gpu_rnorm(dim = c(side, side))
flat <- c(x)
tall <- `dim<-`(x, c(n / 4, 4))
wide <- `dim<-`(x, c(4, n / 4))
places <- gpu_array(sample(side))
points <- x[1:side, 1:64]

stopifnot(
  t(x)[3, 5] == x[5, 3], x[places, ][2, 7] == x[places[2], 7], all(diff(sort(flat)) >= 0),
  abs(rowSums(wide)[2] - sum(wide[2, ])) < 1e-6, abs(cumsum(flat)[n] - sum(flat)) < 1e-6
)

cases <- alist(
  transpose = t(x), rows = x[places, ], columns = x[, places], mask = flat[flat > 0],
  rbind = rbind(x, x), row_sums = rowSums(x), col_sums = colSums(x), row_sums_tall = rowSums(tall),
  col_sums_tall = colSums(tall), row_sums_wide = rowSums(wide), col_sums_wide = colSums(wide),
  cumsum = cumsum(flat), order = order(flat), sort = sort(flat), cov = cov(x), dist = dist(points)
)
cases <- cases[wanted(names(cases))]

peer <- if (on_gpu) run_peer("arrays.py", side, names(cases))
for (name in names(cases)) {
  seconds <- eval(call("median_time", cases[[name]], 3))
  report(deparse1(cases[[name]]), seconds, "PyTorch", if (on_gpu) peer[name] else NA)
}
