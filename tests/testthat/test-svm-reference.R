# Against what e1071 gave on public data. The two largest sets take the CPU seconds, so there
# bench/svm.R checks them.
test_on_devices("fits agree with LIBSVM's on public data", {
  skip_if_not_installed("mlbench")
  skip_if_sanitized()
  reference <- read.csv(outside_data("learning", "svm", "reference.csv"))
  if (device == "cpu") reference <- reference[reference$n_sv < 5000, ]
  for (i in seq_len(nrow(reference))) {
    row <- as.list(reference[i, ])
    data <- svm_reference_data(row$data, outside_data)
    settings <- row[c("type", "gamma", "cost", "nu", "epsilon", "tolerance", "probability")]
    if (row$type == "one-classification") data$train$y <- NULL
    fit <- do.call(gpu_svm, c(data$train, Filter(Negate(is.na), settings), scale = FALSE))
    label <- paste(row$data, row$type)
    if (!is.na(row$objective)) {
      expect_equal(fit$objective, row$objective, tolerance = 1e-4, label = label)
    }
    if (!is.na(row$abs_rho)) expect_equal(abs(fit$rho), row$abs_rho, tolerance = 2e-3, label = label)
    expect_equal(fit$tot.nSV, row$n_sv, tolerance = 0.01, label = label)

    y <- data$test$y
    predicted <- if (row$probability) {
      predict(fit, data$test$x, type = "prob")[cbind(seq_along(y), y)]
    } else {
      predict(fit, data$test$x)
    }
    found <- switch(row$metric,
      test_accuracy = mean(predicted == y),
      test_rmse = sqrt(mean((predicted - y)^2)),
      test_logloss = -mean(log(predicted)),
      test_inlier_share = mean(predicted)
    )
    is_share <- row$metric %in% c("test_accuracy", "test_inlier_share")
    expect_lte(abs(found - row$value), if (is_share) 0.002 else 0.01 * row$value, label = label)
  }
})
