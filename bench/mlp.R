# Rscript bench/mlp.R [epoch] [fashion] [million] [tabular]
source("bench/common.R")
set.seed(1)

# An epoch of 784-512-256-10 on 60,000 rows: what more epochs add to the time of a call.
if (wanted("epoch")) {
  x <- matrix(runif(60000 * 784), 60000)
  y <- factor(max.col(x[, 1:10]))
  x <- gpu_array(x, "single")
  peer <- if (with_peers) run_peer("mlp.py") else numeric()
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
    accuracy <- numeric()
    seconds <- median(vapply(1:5, function(seed) {
      set.seed(seed)
      seconds <- gpu_time(fit <- do.call(gpu_mlp, c(train, settings)))
      accuracy[seed] <<- 100 * mean(predict(fit, test$x) == test$y)
      seconds
    }, 0))
    report_limit(
      paste("Fashion-MNIST,", if (length(settings)) "512-256, dropout 0.2" else "defaults"),
      seconds, 3,
      note = sprintf("%.2f%% to %.2f%% of test images", min(accuracy), max(accuracy))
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

# Log loss on 30% of the rows after a fit to the rest: the mean over ten such splits.
if (wanted("tabular")) {
  from_mlbench <- function(name) get(data(list = name, package = "mlbench", envir = environment()))
  sets <- list(
    Pima = list(type ~ ., rbind(MASS::Pima.tr, MASS::Pima.te)),
    biopsy = list(class ~ ., MASS::biopsy[-1]),
    birthwt = list(low ~ ., transform(MASS::birthwt[-10], low = factor(low))),
    crabs = list(sex ~ ., MASS::crabs[-3]),
    fgl = list(type ~ ., MASS::fgl),
    Sonar = list(Class ~ ., from_mlbench("Sonar")),
    Ionosphere = list(Class ~ ., from_mlbench("Ionosphere")[-2]),
    Vehicle = list(Class ~ ., from_mlbench("Vehicle"))
  )
  # Each gives the probabilities of the `test` rows, or for two classes those of the second.
  models <- list(
    gpu_mlp = function(train, test) predict(gpu_mlp(y ~ ., train), test, type = "prob"),
    gpu_rbf = function(train, test) predict(gpu_rbf(y ~ ., train), test, type = "prob"),
    glm = function(train, test) {
      if (nlevels(train$y) > 2) {
        return(predict(nnet::multinom(y ~ ., train, maxit = 500, trace = FALSE), test, "probs"))
      }
      predict(suppressWarnings(glm(y ~ ., binomial, train)), test, "response")
    },
    nnet = function(train, test) {
      predict(nnet::nnet(y ~ ., train, size = 10, decay = 0.1, maxit = 500, trace = FALSE), test)
    },
    constant = function(train, test) rep(1, nrow(test)) %o% c(proportions(table(train$y) + 0.5))
  )
  losses <- t(sapply(sets, function(set) {
    frame <- model.frame(set[[1]], set[[2]])
    data <- data.frame(scale(model.matrix(set[[1]], frame)[, -1]), y = model.response(frame))
    rowMeans(sapply(1:10, function(seed) {
      set.seed(seed)
      rows <- sample(nrow(data), round(0.7 * nrow(data)))
      sapply(models, function(model) {
        p <- as.matrix(model(data[rows, ], data[-rows, ]))
        if (ncol(p) == 1) p <- cbind(1 - p, p)
        -mean(log(pmax(p[cbind(seq_len(nrow(p)), as.integer(data$y[-rows]))], 1e-15)))
      })
    }))
  }))
  to_better <- losses[, "gpu_mlp"] / pmin(losses[, "glm"], losses[, "nnet"])
  print(round(cbind(losses, to_better), 3))
}
