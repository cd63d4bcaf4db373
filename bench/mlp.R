# Rscript bench/mlp.R [epoch] [fashion] [million] [small]
source("bench/common.R")
set.seed(1)

# An epoch of 784-512-256-10 on 60,000 rows: what more epochs add to the time of a call.
if (wanted("epoch")) {
  x <- matrix(runif(60000 * 784), 60000)
  y <- factor(max.col(x[, 1:10]))
  x <- gpu_array(x, "single")
  peer <- if (on_gpu) run_peer("mlp.py") else numeric()
  more_epochs <- if (on_gpu) c(`128` = 25, `1024` = 60) else c(`128` = 2, `1024` = 15)
  for (batch in c(128, 1024)) {
    for (precision in c("single", if (on_gpu) "tf32")) {
      train <- function(epochs) {
        gpu_mlp(x, y, c(512, 256), epochs = epochs, batch_size = batch, precision = precision)
      }
      more <- more_epochs[[as.character(batch)]]
      stopifnot(summary(train(1 + more))$training$accuracy > 0.9)
      one <- median_time(train(1), 3)
      report(
        sprintf("an epoch, batches of %d, %s", batch, precision),
        (median_time(train(1 + more), 3) - one) / more,
        "PyTorch", peer[paste0(precision, "_", batch)], if (batch == 128) 2 else 1.3,
        sprintf("a whole call of one epoch: %.0f ms", 1000 * one)
      )
    }
  }
}

if (wanted("fashion")) {
  train <- fashion_mnist("train", 50000)
  test <- fashion_mnist("t10k", 10000)
  for (settings in list(list(), list(hidden = c(512, 256), dropout = 0.2))) {
    seconds <- median_time(fit <- do.call(gpu_mlp, c(train, settings)), 1)
    report_limit(
      paste("Fashion-MNIST,", if (length(settings)) "512-256, dropout 0.2" else "defaults"),
      seconds, 3,
      note = sprintf("%.2f%% of test images", 100 * mean(predict(fit, test$x) == test$y))
    )
  }
}

if (wanted("million")) {
  x <- matrix(runif(3e6, -2, 2), ncol = 3)
  truth <- sin(2 * x[, 1]) + x[, 2] * x[, 3]
  y <- truth + rnorm(1e6, sd = 0.1)
  for (model in c("gpu_mlp", "gpu_rbf")) {
    seconds <- median_time(fit <- match.fun(model)(x, y), 1)
    error <- sqrt(mean((fitted(fit) - truth)^2))
    stopifnot(error < 0.05)
    report(paste(model, "on 1e6 x 3"), seconds, note = sprintf("RMSE from the truth %.4f", error))
  }
}

# Mean accuracy over random splits into 70% and 30%: ten, and a hundred for less noise.
if (wanted("small")) {
  sets <- list(iris = iris, Pima.tr = MASS::Pima.tr)
  if (requireNamespace("mlbench", quietly = TRUE)) {
    sets$Sonar <- get(data("Sonar", package = "mlbench"))
  } else {
    message("Sonar needs the package mlbench.")
  }
  for (name in names(sets)) {
    x <- as.matrix(sets[[name]][-ncol(sets[[name]])])
    y <- sets[[name]][[ncol(x) + 1]]
    accuracy <- 100 * sapply(1:100, function(seed) {
      set.seed(seed)
      rows <- sample(nrow(x), round(0.7 * nrow(x)))
      scaled <- data.frame(scale(x, colMeans(x[rows, ]), apply(x[rows, ], 2, sd)), y = y)
      peer <- nnet::nnet(y ~ ., scaled[rows, ], size = 10, decay = 0.01, maxit = 500, trace = FALSE)
      c(
        mean(predict(gpu_mlp(x[rows, ], y[rows]), x[-rows, ]) == y[-rows]),
        mean(predict(peer, scaled[-rows, ], type = "class") == y[-rows])
      )
    })
    for (splits in c(10, 100)) {
      some <- accuracy[, seq_len(splits)]
      cat(sprintf(
        "%-8s %3d splits: gpu_mlp %.2f%%, nnet %.2f%%; standard error of the difference %.2f\n",
        name, splits, mean(some[1, ]), mean(some[2, ]), sd(some[1, ] - some[2, ]) / sqrt(splits)
      ))
    }
  }
}
