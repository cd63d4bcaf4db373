# Wide and convolutional networks beside PyTorch, and missing inputs. Arguments pick cases: wide,
# cnn, sweep, fashion and select. "paths" times the sweep on both of the trainer's paths.
source("bench/common.R")
set.seed(1)
gpu_cases <- c("wide", "cnn", "sweep")
peer <- if (with_peers && any(wanted(gpu_cases))) run_peer("networks.py", picked) else numeric()

# The seconds of the last epoch of the fit `code`. An epoch ends by reading its loss, so it waits.
last_epoch_time <- function(code) {
  seconds <- NA
  timed <- function(train) {
    force(train)
    function(...) {
      started <- Sys.time()
      on.exit(seconds <<- as.double(Sys.time() - started, "secs"))
      train(...)
    }
  }
  tracer <- bquote(learner$train <- .(timed)(learner$train))
  suppressMessages(trace("train_epochs", tracer, print = FALSE, where = asNamespace("cudastat")))
  on.exit(suppressMessages(untrace("train_epochs", where = asNamespace("cudastat"))))
  history <- code$history
  stopifnot(history$loss[nrow(history)] < history$loss[1])
  seconds
}

# The class is the largest of the first ten inputs.
classified_rows <- function(rows, inputs) {
  x <- gpu_rnorm(dim = c(rows, inputs), precision = "single")
  list(x = x, y = factor(as.vector(max.col(x[, 1:10], "first"))))
}

if (on_gpu && wanted("wide")) {
  data <- classified_rows(1e5, 1024)
  train <- function(x = data$x) {
    gpu_mlp(x, data$y, rep(4096, 3), epochs = 3, batch_size = 4096, precision = "tf32")
  }
  case <- "1024-4096-4096-4096-10"
  report(paste0(case, ": an epoch"), last_epoch_time(train()), "PyTorch", peer["wide_epoch"], 0.95)
  report("  a call of 3 epochs", median_time(train(), 1), "PyTorch", peer["wide_call"], 0.7)
  plain <- as.matrix(data$x)
  report("  the same from a plain matrix", gpu_time(train(plain)))
}

if (wanted("cnn")) {
  count <- if (on_gpu) 60000 else 6000
  x <- gpu_runif(dim = c(28, 28, count), precision = "single")
  y <- factor(as.vector(max.col(t(x[14, 10:19, ]), "first")))
  for (precision in c("single", if (on_gpu) "tf32")) {
    seconds <- last_epoch_time(gpu_cnn(x, y, epochs = 2, batch_size = 128, precision = precision))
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
        last_epoch_time(gpu_mlp(
          x, data$y[rows], c(width, width),
          epochs = 3, batch_size = batch, learning_rate = 1e-4, weight_decay = 0, precision = "tf32"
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
