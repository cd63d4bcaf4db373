# Wide and convolutional networks beside PyTorch, and missing inputs. Arguments pick cases: wide,
# cnn, sweep, fashion, search and select. "paths" times the sweep on both of the trainer's paths.
source("bench/common.R")
set.seed(1)
gpu_cases <- c("wide", "cnn", "sweep")
peer <- if (with_peers && any(wanted(gpu_cases))) run_peer("networks.py", picked) else numeric()

# The median seconds of the epochs of the fit `code`. The first `skipped` build its graphs, as the
# peer's untimed runs do, and the last also fetches the model. An epoch ends by reading its loss.
epoch_time <- function(code, skipped = 1) {
  seconds <- numeric()
  timed <- function(train) {
    force(train)
    function(...) {
      started <- Sys.time()
      on.exit(seconds <<- c(seconds, as.double(Sys.time() - started, "secs")))
      train(...)
    }
  }
  tracer <- bquote(learner$train <- .(timed)(learner$train))
  suppressMessages(trace("train_epochs", tracer, print = FALSE, where = asNamespace("cudastat")))
  on.exit(suppressMessages(untrace("train_epochs", where = asNamespace("cudastat"))))
  history <- code$history
  stopifnot(history$loss[nrow(history)] < history$loss[1])
  median(seconds[-c(seq_len(skipped), length(seconds))])
}

# The class is the largest of the first ten inputs.
classified_rows <- function(rows, inputs) {
  x <- gpu_rnorm(dim = c(rows, inputs), precision = "single")
  list(x = x, y = factor(as.vector(max.col(x[, 1:10], "first"))))
}

if (on_gpu && wanted("wide")) {
  data <- classified_rows(1e5, 1024)
  train <- function(x = data$x, epochs = 3) {
    gpu_mlp(x, data$y, rep(4096, 3), epochs = epochs, batch_size = 4096, precision = "tf32")
  }
  case <- "1024-4096-4096-4096-10"
  seconds <- epoch_time(train(epochs = 5))
  report(paste0(case, ": an epoch"), seconds, "PyTorch", peer["wide_epoch"], 0.95)
  report("  a call of 3 epochs", median_time(train(), 5), "PyTorch", peer["wide_call"], 0.7)
  plain <- as.matrix(data$x)
  report("  the same from a plain matrix", gpu_time(train(plain)))
}

if (wanted("cnn")) {
  count <- if (on_gpu) 60000 else 6000
  x <- gpu_runif(dim = c(28, 28, count), precision = "single")
  y <- factor(as.vector(max.col(t(x[14, 10:19, ]), "first")))
  for (precision in c("single", if (on_gpu) "tf32")) {
    seconds <- epoch_time(gpu_cnn(x, y, epochs = 3, batch_size = 128, precision = precision))
    case <- sprintf("A convolutional epoch, %d images, %s", count, precision)
    report(case, seconds, "PyTorch", peer[paste0("cnn_", precision)], 1)
  }
  report("  a call with the defaults", gpu_time(gpu_cnn(x, y)))
}

# 784-w-w-10 in TF32, on 32,768 rows, or on fewer where an epoch would be long.
if (on_gpu && wanted("sweep")) {
  data <- classified_rows(32768, 784)
  the <- cudastat:::the
  for (width in c(16, 256, 1024, 2048, 8192)) {
    for (batch in c(32, 512, 8192)) {
      rows <- seq_len(min(32768, batch * if (width > 2048) 64 else 256))
      x <- data$x[rows, ]
      epoch <- function(most_fused_work = NULL) {
        the$most_fused_work <- most_fused_work
        epoch_time(skipped = 3, gpu_mlp(
          x, data$y[rows], c(width, width),
          epochs = 7, batch_size = batch, learning_rate = 1e-4, weight_decay = 0, precision = "tf32"
        ))
      }
      paths <- if ("paths" %in% picked && width %in% 256:2048) 1000 * c(epoch(Inf), epoch(0))
      report(
        sprintf("An epoch, width %d, batches of %d", width, batch), epoch(), "PyTorch",
        peer[paste("sweep", width, batch, sep = "_")], 0.9,
        sprintf("fused %.2f ms, recorded %.2f ms", paths[1], paths[2])
      )
    }
  }
}

if (wanted("fashion")) {
  as_images <- function(x) aperm(array(t(x), c(28, 28, nrow(x))), c(2, 1, 3))
  train <- fashion_mnist("train", 60000)
  test <- fashion_mnist("t10k", 10000)
  x <- as_images(train$x)
  seconds <- gpu_time(fit <- gpu_cnn(x, train$y))
  if (on_gpu) seconds <- gpu_time(fit <- gpu_cnn(x, train$y))
  note <- sprintf("%.2f%% of test images", 100 * mean(predict(fit, as_images(test$x)) == test$y))
  report_limit("Fashion-MNIST, gpu_cnn() with its defaults", seconds, 5, note)
}

# The searches for a size and a decay, with their trials side by side and one after another.
if (wanted("search")) {
  package <- asNamespace("cudastat")
  leaves_device_idle <- package$leaves_device_idle
  for (rows in c(500, 5000, if (on_gpu) 50000)) {
    x <- matrix(rnorm(20 * rows), rows)
    y <- factor(x[, 1] * x[, 2] + x[, 3] + rnorm(rows) > 0)
    search <- function(rule) {
      assignInNamespace("leaves_device_idle", rule, package)
      set.seed(1)
      seconds <- gpu_time(fit <- gpu_mlp(x, y, "auto"))
      list(seconds = seconds, trials = fit[c("size_trials", "decay_trials")])
    }
    runs <- lapply(c(leaves_device_idle, function(job) FALSE, leaves_device_idle), search)
    stopifnot(identical(runs[[2]]$trials, runs[[3]]$trials))
    case <- sprintf("hidden = \"auto\" on %d x 20", rows)
    report(case, runs[[3]]$seconds, "trials in turn", runs[[2]]$seconds)
  }
}

# With 30% of the inputs missing: the log loss on 30% of the rows, as a mean over five splits.
if (wanted("select")) {
  from_mlbench <- function(name) get(data(list = name, package = "mlbench", envir = environment()))
  sets <- list(
    Pima = rbind(MASS::Pima.tr, MASS::Pima.te), Vehicle = from_mlbench("Vehicle"),
    Ionosphere = from_mlbench("Ionosphere")[-(1:2)], Sonar = from_mlbench("Sonar")
  )
  print(round(digits = 3, t(sapply(sets, function(set) {
    rowMeans(sapply(1:5, function(seed) {
      set.seed(seed)
      y <- set[[length(set)]]
      x <- as.matrix(set[-length(set)])
      x[runif(length(x)) < 0.3] <- NA
      rows <- sample(nrow(x), round(0.7 * nrow(x)))
      loss <- function(x, ...) {
        chances <- predict(gpu_mlp(x[rows, ], y[rows], ...), x[-rows, ], "prob")
        -mean(log(chances[cbind(seq_len(nrow(chances)), y[-rows])]))
      }
      means <- colMeans(x[rows, ], na.rm = TRUE)[col(x)]
      c(select = loss(x, missing = "select"), means = loss(ifelse(is.na(x), means, x)))
    }))
  }))))
}
