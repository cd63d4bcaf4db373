test_on_devices("a factor with an odd name is left unscaled, as any other", {
  plain <- data.frame(y = mtcars$mpg, u = mtcars$wt, g = factor(mtcars$cyl))
  odd <- setNames(plain, c("y", "the u", "2 g"))
  expect_equal(fitted(gpu_svm(y ~ ., odd)), fitted(gpu_svm(y ~ ., plain)))
})

test_on_devices("class weights may come from a table with an unused level", {
  d <- iris[51:130, ]
  fit <- function(d) gpu_svm(Species ~ ., d, class.weights = 100 / table(d$Species))
  expect_equal(fit(d)$coefs, fit(droplevels(d))$coefs)
})

test_on_devices("predict() attaches what e1071's does", {
  fit <- gpu_svm(Species ~ ., iris, probability = TRUE)
  found <- predict(fit, iris, decision.values = TRUE, probability = TRUE)
  expect_identical(as.character(found), as.character(predict(fit, iris)))
  expect_identical(attr(found, "decision.values"), predict(fit, iris, "decision"))
  expect_identical(attr(found, "probabilities"), predict(fit, iris, "prob"))
})

test_on_devices("coef() gives the planes of a linear machine", {
  x <- as.matrix(iris[1:3])
  for (y in list(iris$Species, iris$Petal.Width > 1.5, iris$Petal.Width)) {
    fit <- gpu_svm(x, y, kernel = "linear")
    expect_close(c(cbind(1, scale(x)) %*% coef(fit)), c(predict(fit, x, "decision")), 1e-8)
  }
  expect_named(coef(fit), c("(Intercept)", colnames(x)))
  expect_refused(coef(gpu_svm(x, y)), "linear")
})

test_on_devices("the summary of a damaged machine is refused", {
  fit <- gpu_svm(Species ~ ., iris)
  for (field in c("cost", "gamma", "index", "tot.nSV", "objective", "converged")) {
    expect_refused(summary(replace(fit, field, list(NULL))), "damaged")
  }
  expect_refused(summary(replace(fit, "x", list(fit$x[-1, ]))), "damaged")
})

test_on_devices("the option for chunks leaves the working sets alone", {
  expect_equal(withr::with_options(c(cudastat.chunk_size = 20), svm_limits()$set), svm_limits()$set)
  expect_equal(with_working_sets(32, svm_limits()$set), 32)
})

test_on_devices("the tuning plot leaves room for its legend", {
  fit <- gpu_svm(Species ~ ., iris, cost = c(1, 4), gamma = c(0.05, 5), cross = 2)
  withr::local_pdf(NULL, width = 3.5, height = 3.8)
  plot(fit)
  key <- legend("top", legend = 1:2, ncol = 2, title = "gamma", plot = FALSE)$rect
  expect_gt(key$top - key$h, max(fit$tuning$error))
})
