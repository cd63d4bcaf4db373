# fixtures/save-models.R made these, with the release that each format began in.
for (file in list.files(test_path("fixtures"), "^format-.*rds$", full.names = TRUE)) {
  test_on_devices(paste("what is saved in", basename(file), "opens and answers as it did"), {
    saved <- readRDS(file)
    for (name in names(saved$fits)) {
      fit <- saved$fits[[name]]
      expect_equal(predict(fit, saved$data), saved$predictions[[name]], tolerance = 1e-4)
      expect_output(print(fit))
      expect_output(print(summary(fit)))
      expect_equal(nobs(fit), nrow(saved$data))
    }
    for (name in names(saved$probabilities)) {
      found <- predict(saved$fits[[name]], saved$data, type = "prob")
      expect_equal(found, saved$probabilities[[name]], tolerance = 1e-4)
    }
    found <- predict(saved$fits$gp, saved$data, interval = "prediction")
    expect_equal(found, saved$intervals, tolerance = 0.05)
    expect_identical(nrow(anova(saved$fits$glm)), 3L)
    expect_identical(dim(confint(saved$boot, type = "bca")), 1:2)
    expect_identical(as.vector(saved$arrays[[1]] %*% 1:2), c(1, 2))
    expect_identical(sum(saved$arrays[[2]]), 6)

    resumed <- gpu_mlp(y ~ u + wait, saved$data, start = saved$fits$mlp, epochs = 2)
    expect_identical(max(resumed$history$epoch), 7L)
  })
}
