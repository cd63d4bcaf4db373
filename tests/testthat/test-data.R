test_on_devices("a survey agrees with base R, on either side and at a large offset", {
  x <- cbind(1e9 + rnorm(20001), runif(20001), 7)
  for (input in list(x, gpu_array(x))) {
    survey <- cudastat:::survey_columns(input)
    expect_close(survey$mean, colMeans(x))
    expect_close(survey$sd, apply(x, 2, sd), 1e-9)
    expect_identical(rbind(survey$min, survey$max), apply(x, 2, range))
    expect_equal(survey$bad_row, 0)
  }
})

test_on_devices("the first value that is not finite is named", {
  x <- matrix(0, 20000, 3, dimnames = list(NULL, c("a", "b {c}", "d")))
  x[19999, 1] <- Inf
  x[17000, 2] <- NA
  for (input in list(x, gpu_array(x), as.data.frame(x))) {
    expect_error(cudastat:::model_data(input), "NA in row 17000, column `b {c}`", fixed = TRUE)
  }
  expect_error(cudastat:::model_data(x, na.action = na.omit), "Inf")
  expect_error(cudastat:::model_data(1:3, y = factor(c("a", NA, "b"))), "`y` has NA in row 2")
  expect_error(cudastat:::model_data(1:3, y = 1:2), "`y` has 2 rows")
})

test_on_devices("an error names the row that the user has, whichever are left out before it", {
  for (i in 1:5) {
    d <- data.frame(y = rnorm(30), u = rnorm(30), v = runif(30))
    d$u[sample(20, 3)] <- NA
    row <- sample(21:30, 1)
    far <- replace(as.matrix(d), cbind(row, 3), 1e30)
    d$v[row] <- Inf
    by_name <- paste0("Inf in row \"", row, "\"")
    for (fit in list(gpu_lm, gpu_glm)) {
      expect_refused(fit(y ~ u + v, data = d), by_name)
      expect_refused(fit(v ~ u, data = d), by_name)
      expect_refused(fit(y ~ u + offset(v), data = d), by_name)
      expect_refused(fit(y ~ u, data = d, weights = v), by_name)
    }
    expect_refused(gpu_svm(y ~ v, d, subset = 11:30), by_name)
    expect_refused(gpu_svm(v ~ y, d, subset = 11:30), by_name)
    expect_refused(gpu_kmeans(d, 2, na.action = na.omit), paste0("Inf in row ", row, ","))
    expect_refused(gpu_gp(d$u, d$v, na.action = na.omit), paste0("Inf in row ", row, "."))
    expect_refused(gpu_kmeans(far, 2, na.action = na.omit), paste0("1e+30 in row ", row, ","))
    for (smoother in list(gpu_kde, gpu_meanshift)) {
      expect_error(
        predict(smoother(far, bandwidth = 0.5, precision = "single", na.action = na.omit)),
        paste0("1e+30 in row ", row, ","),
        fixed = TRUE, class = "cudastat_error_numeric"
      )
    }
  }
  expect_refused(gpu_kmeans(rbind(a = 1, b = 2, a = NA), 1), "NA in row 3.")
})

test_that("na.exclude drops rows from all the data, and pads results", {
  data <- cudastat:::model_data(c(1, NA, 3, 4), y = c(5, 6, NA, 8), na.action = na.exclude)
  expect_identical(data$y, c(5, 8))
  expect_equal(unname(naresid(data$na.action, data$y)), c(5, NA, NA, 8))
})

test_that("new data are matched by name, and incomplete rows predict NA", {
  frame <- data.frame(label = "a", v = c(3L, NA), u = c(TRUE, FALSE))
  x <- cudastat:::match_columns(frame, c("u", "v"), 2)
  expect_equal(x, cbind(u = 1:0, v = c(3, NA)))
  expect_equal(cudastat:::predict_complete(x, rowSums), c(4, NA))
  expect_error(cudastat:::match_columns(frame, c("u", "w"), 2), "no column `w`")
  expect_error(cudastat:::match_columns(diag(3), NULL, 2), "has 3 columns")
})

test_on_devices("distances count as their square matrix, as in kmeans()", {
  start <- as.matrix(dist(cars))[c(1, 50), ]
  expected <- kmeans(dist(cars), start, algorithm = "Lloyd")
  expect_identical(gpu_kmeans(dist(cars), start)$cluster, expected$cluster)
})

test_that("a refusal says what it was given", {
  expect_refused(gpu_fit_gauss2d(asplit(array(0, c(7, 7, 2)), 3)), "not a list of length 2")
  expect_refused(gpu_localize(array(0, c(9, 9, 3, 1))), "not a numeric array of 9 x 9 x 3 x 1")
  expect_refused(gpu_kde(gpu_array(array(1:24, 2:4))), "not a numeric array of 2 x 3 x 4")
  expect_refused(gpu_boot(1:3, R = 1e7 + 1), "not 10000001")
  expect_refused(gpu_knn(cars, 3), "`query` has 1 column, and must have 2")
})

test_on_devices("fitted centres keep the names of the rows", {
  x <- USArrests
  for (fit in list(gpu_gmm(x, 2), gpu_meanshift(x), gpu_vocabulary_tree(x, 2, 2))) {
    expect_identical(rownames(fitted(fit)), rownames(x))
  }
})
