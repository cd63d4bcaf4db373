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
    if (!is.na(row$abs_rho)) expect_lt(abs(abs(fit$rho) - row$abs_rho), 1e-3, label = label)
    expect_equal(fit$tot.nSV, row$n_sv, tolerance = 0.01, label = label)

    if (row$metric == "test_inlier_share") {
      # Free support vectors lie on the boundary, where rounding decides their side.
      decisions <- predict(fit, data$test$x, type = "decision")
      expect_lte(mean(decisions > 1e-6), row$value)
      expect_gte(mean(decisions > -1e-6), row$value)
    } else {
      allowed <- if (row$metric == "test_accuracy") 0.002 else 0.01 * row$value
      found <- svm_test_figure(fit, data$test, row$metric)
      expect_lte(abs(found - row$value), allowed, label = label)
    }
  }
})
