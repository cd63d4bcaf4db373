# Convolution and pooling in single precision, beside PyTorch with cuDNN (and without TF32).
# Arguments pick cases: quick, a training step of a small network; layers, its parts; and sweep,
# plain calls over many shapes. "alone" leaves out the peer.
source("bench/common.R")
source("tests/testthat/helper-convolution.R")
set.seed(1)
peer <- if (with_peers) run_peer("convolution.py", picked) else NA

normal <- function(dim, sd = 1) gpu_rnorm(dim = dim, sd = sd, precision = "single")

# Seconds for one step of a recorded loop, in CPU time too.
time_step <- function(step, state, steps) {
  step <- gpu_compile(step)
  seconds <- median_time(gpu_iterate(step, state, steps), 3)
  used <- system.time(gpu_time(gpu_iterate(step, state, steps)))
  c(seconds, used[["user.self"]] + used[["sys.self"]]) / steps
}

# A bias commutes with max pooling, and costs less after it.
network_loss <- function(p, x, y) {
  hidden <- pmax(gpu_pool2d(gpu_conv2d(x, p$w1)) + p$b1, 0)
  hidden <- pmax(gpu_pool2d(gpu_conv2d(hidden, p$w2)) + p$b2, 0)
  dim(hidden) <- c(ncol(p$w3), ncol(y))
  scores <- p$w4 %*% pmax(p$w3 %*% hidden + p$b3, 0) + p$b4
  mean(gpu_logsumexp(scores, 2) - colSums(scores * y))
}

# Each class is a pattern, under noise.
quick <- function(batch = 128, cases = 4096) {
  y <- gpu_array(diag(10)[, sample(10, cases, replace = TRUE)], "single")
  x <- normal(c(784, 10)) %*% y + normal(c(784, cases), 0.5)
  shapes <- list(c(32, 1, 3, 3), c(64, 32, 3, 3), c(128, 3136), c(10, 128))
  weights <- lapply(shapes, function(dim) normal(dim, 1 / sqrt(prod(dim[-1]))))
  biases <- lapply(shapes, function(dim) gpu_array(numeric(dim[1]), "single"))
  p <- setNames(c(weights, biases), paste0(rep(c("w", "b"), each = 4), 1:4))
  loss_of <- function(p, x, y) {
    dim(x) <- c(1, 28, 28, ncol(y))
    network_loss(p, x, y)
  }
  slope <- gpu_grad(loss_of)
  step <- function(s) {
    rows <- gpu_sample(cases, batch, replace = TRUE)
    g <- slope(s$p, x[, rows], y[, rows])
    m <- Map(function(m, g) 0.9 * m + 0.1 * g, s$m, g)
    v <- Map(function(v, g) 0.999 * v + 0.001 * g^2, s$v, g)
    rate <- 1e-3 * sqrt(1 - 0.999^s$count) / (1 - 0.9^s$count)
    p <- Map(function(p, m, v) p - rate * m / (sqrt(v) + 1e-8), s$p, m, v)
    list(p = p, m = m, v = v, count = s$count + 1)
  }
  zeros <- lapply(p, `*`, 0)
  start <- list(p = p, m = zeros, v = zeros, count = 1)
  trained <- gpu_iterate(step, start, 60)$state$p
  stopifnot(loss_of(trained, x[, 1:256], y[, 1:256]) < loss_of(p, x[, 1:256], y[, 1:256]) / 4)

  seconds <- time_step(step, start, if (on_gpu) 469 else 30)
  note <- sprintf("%.3g s for 60,000 images", seconds[1] * 6e4 / batch)
  if (!on_gpu) note <- sprintf("%s; %.1f ms of CPU time a step", note, 1000 * seconds[2])
  report("Training step, 28 x 28, batch 128", seconds[1], "PyTorch", peer["step"], 1, note)
}

# Each is a loop whose state is an array's gradient, so its time includes a pass over that array.
layers <- function(batch = 128) {
  time_gradient <- function(case, f, theta, ...) {
    slope <- gpu_grad(function(theta, ...) sum(f(theta, ...)^2))
    others <- list(...)
    step <- function(theta) theta - 1e-12 * do.call(slope, c(list(theta), others))
    report(case, time_step(step, theta, if (on_gpu) 200 else 10)[1])
  }
  for (layer in list(c(1, 32, 28), c(32, 64, 14))) {
    x <- normal(c(layer[1], layer[3], layer[3], batch))
    filters <- normal(c(layer[2:1], 3, 3), 0.1)
    name <- sprintf("%g to %g channels, %g x %g:", layer[1], layer[2], layer[3], layer[3])
    time_gradient(paste(name, "filters' gradient"), function(w, x) gpu_conv2d(x, w), filters, x)
    time_gradient(paste(name, "images' gradient"), gpu_conv2d, x, filters)
    time_gradient(paste(name, "pooling's gradient"), gpu_pool2d, gpu_conv2d(x, filters))
  }
}

# Input channels, output channels, image side, cases, filter side and stride.
sweep <- function() {
  shapes <- list(
    c(1, 32, 28, 1024, 3, 1), c(32, 64, 14, 1024, 3, 1), c(3, 64, 224, 16, 7, 2),
    c(64, 64, 56, 32, 3, 1), c(256, 256, 14, 32, 3, 1), c(256, 64, 56, 32, 1, 1),
    c(3, 8, 1024, 1, 5, 1)
  )
  for (s in shapes) {
    x <- normal(s[c(1, 3, 3, 4)])
    filters <- normal(s[c(2, 1, 5, 5)])
    convolve <- function() gpu_conv2d(x, filters, s[6], s[5] %/% 2)
    corner <- as.array(x[, 1:8, 1:8, s[4], drop = FALSE])
    expected <- conv_by_loops(corner, as.array(filters), s[c(6, 6)], s[c(5, 5)] %/% 2)[, 1:2, 1:2, ]
    error <- max(abs(as.array(convolve()[, 1:2, 1:2, s[4]]) - expected))
    stopifnot(error < 1e-5 * max(abs(expected)))
    case <- do.call(sprintf, c("%g to %g, side %g, %g cases, filter %g, stride %g", as.list(s)))
    report(case, median_time(convolve()), "PyTorch", peer[paste(s, collapse = "_")])
  }
}

cases <- c("quick", "layers", "sweep")
for (case in cases[wanted(cases)]) get(case)()
