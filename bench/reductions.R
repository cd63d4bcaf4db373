# Reductions by margin and by group, selection and sorting, beside PyTorch on the GPU and beside
# base R on the CPU. Its parts are "targets", "margins", "groups" and "singles".
#   CUDASTAT_DEVICE=cuda Rscript bench/reductions.R [part ...]
source("bench/common.R")

shrink <- if (on_gpu) 1 else 10

# `code` reads the device arrays in `...`. PyTorch knows the case as `key`.
compare <- function(key, label, code, target, ...) {
  data <- list(...)
  seconds <- eval(call("median_time", code, 5), data)
  if (on_gpu) {
    return(report(label, seconds, "PyTorch", peer[key], target))
  }
  plain <- c(lapply(data, cudastat:::on_host), gpu_logsumexp = function(x, margin) {
    base::apply(x, margin, function(v) max(v) + log(sum(exp(v - max(v)))))
  })
  in_r <- system.time(expected <- eval(code, plain, asNamespace("stats")))[["elapsed"]]
  stopifnot(all.equal(expected, eval(code, data)))
  report(label, seconds, "base R", in_r, 1)
}

groups_of <- function(n, count, kind = "even") {
  share <- if (kind == "sorted") cumsum(gpu_runif(n) * 0 + 1) / (n + 1) else gpu_runif(n)
  # Skewed groups follow Zipf's law.
  gpu_array(as.integer(if (kind == "skewed") count^share else 1 + count * share))
}

parts <- c("targets", "margins", "groups")
parts <- parts[wanted(parts)]
peer <- if (with_peers && length(parts) > 0) run_peer("reductions.py", parts) else NA

if ("targets" %in% parts) {
  x <- gpu_rnorm(dim = c(1e6 / shrink, 20))
  compare("row_max", "apply(x, 1, max), 20 columns", quote(apply(x, 1, max)), 1, x = x)
  x <- gpu_rnorm(1e7 / shrink)
  g <- groups_of(length(x), 1000)
  compare("rowsum", "rowsum(x, g), 1,000 groups", quote(rowsum(x, g)), 1, x = x, g = g)
  x <- gpu_rnorm(1e8 / shrink)
  compare("median", "median(x)", quote(median(x)), 3, x = x)
  compare("sort", "sort(x)", quote(sort(x)), 0.9, x = x)
  compare("cumsum", "cumsum(x)", quote(cumsum(x)), 0.95, x = x)
  x <- x[seq_len(length(x) / 10)]
  compare("quantile", "quantile(x)", quote(quantile(x)), 0.5, x = x)
  breaks <- sort(gpu_rnorm(1000))
  compare("search", "findInterval(x, b)", quote(findInterval(x, b)), 0.5, x = x, b = breaks)
}

if ("margins" %in% parts) {
  shapes <- list(
    c(1e7, 5), c(5, 1e7), c(1000003, 37), c(129, 400009), c(7001, 7001), c(200, 300, 800)
  )
  cases <- alist(
    sum = apply(x, margin, sum), max = apply(x, margin, max), place = apply(x, margin, which.max),
    logsumexp = gpu_logsumexp(x, margin), sd = apply(x, margin, sd),
    median = apply(x, margin, median)
  )
  for (shape in shapes) {
    name <- paste(format(shape, scientific = FALSE, trim = TRUE), collapse = "x")
    # Base R takes minutes over millions of slices.
    dim <- replace(shape, which.max(shape), ceiling(max(shape) / shrink^2))
    x <- gpu_rnorm(dim = dim)
    for (margin in if (length(dim) == 2) 1:2 else 2) {
      for (case in names(cases)) {
        label <- sprintf("%s, margin %d of %s", case, margin, toString(as.integer(dim)))
        key <- paste(case, name, margin, sep = "_")
        compare(key, label, cases[[case]], 0.5, x = x, margin = margin)
      }
    }
  }
}

# PyTorch's time is for numbered groups, and leaves out finding and labelling them.
if ("groups" %in% parts) {
  x <- gpu_rnorm(1e7 / shrink)
  cases <- alist(sum = rowsum(x, g), max = tapply(x, g, max), count = tabulate(g, count))
  for (kind in c("even", "skewed", "sorted")) {
    for (count in c(3L, 1000L, 30000L, 1000000L)) {
      g <- groups_of(length(x), count, kind)
      for (case in names(cases)) {
        label <- sprintf("%s, %d %s groups", deparse1(cases[[case]]), count, kind)
        key <- paste(case, kind, count, sep = "_")
        compare(key, label, cases[[case]], 0.5, x = x, g = g, count = count)
      }
    }
  }
}

# These take other kernels where doubles are slow, as they are with CUDASTAT_TEST_CARD=sm_86.
if (wanted("singles")) {
  x <- exp(gpu_rnorm(1e8 / shrink, sd = 1e-4, precision = "single"))
  plain <- as.vector(x)
  for (name in c("cumsum", "cumprod")) {
    running <- get(name)
    stopifnot(max(abs(as.vector(running(x)) / running(plain) - 1)) < 2^-23)
    report(paste0(name, "(x) in single"), median_time(running(x)))
  }
}
