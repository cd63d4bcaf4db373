small_cnn <- function(x, y, ..., filters = c(3, 2), hidden = 4, epochs = 2) {
  withr::with_seed(1, gpu_cnn(x, y, filters, hidden = hidden, epochs = epochs, ...))
}

# A layer on one image [row, column, channel], by loops, from a matrix of coef().
reference_convolution <- function(image, layer, size, stride, padding, pool, pooled_by, f) {
  padded <- array(0, dim(image) + c(2, 2, 0) * padding)
  padded[padding + seq_len(nrow(image)), padding + seq_len(ncol(image)), ] <- image
  over_windows <- function(x, size, stride, f) {
    starts <- lapply(dim(x)[1:2], function(side) seq(1, side - size + 1, stride))
    values <- apply(expand.grid(starts), 1, function(at) {
      f(x[at[1] + 1:size - 1, at[2] + 1:size - 1, , drop = FALSE])
    })
    array(t(values), c(lengths(starts), length(values) / prod(lengths(starts))))
  }
  z <- over_windows(padded, size, stride, function(w) f(c(1, aperm(w, c(3, 1, 2))) %*% layer))
  over_windows(z, pool, pool, function(w) apply(w, 3, pooled_by))
}

test_on_devices("predictions and gradients are those of the layers, written as loops", {
  cases <- list(
    list(size = 3:2, stride = 1:2, padding = 1:0, pool = 2:1, type = "max", f = "relu"),
    list(size = 2:1, stride = 2:1, padding = 2:1, pool = 2:3, type = "mean", f = "tanh"),
    list(size = c(1, 3), stride = c(1, 1), padding = 0:1, pool = 3:2, type = "max", f = "gelu")
  )
  for (channels in 1:3) {
    case <- cases[[channels]]
    x <- array(rnorm(9 * 13 * channels * 6), c(9, 13, channels, 6))
    y <- if (channels == 2) matrix(rnorm(12), 6) else factor(c(1:3, 1:3))
    fit <- small_cnn(
      x, y,
      size = case$size, stride = case$stride, padding = case$padding, pool = case$pool,
      pool_type = case$type, activation = case$f, standardize = FALSE, precision = "double"
    )
    layers <- coef(fit)
    features <- t(apply(x, 4, function(image) {
      for (k in 1:2) {
        image <- reference_convolution(
          image, layers[[k]], case$size[k], case$stride[k], case$padding[k], case$pool[k],
          case$type, reference_activations[[case$f]]
        )
      }
      aperm(image, c(3, 1, 2))
    }))
    expected <- reference_outputs(layers[3:4], features, case$f)
    if (is.factor(y)) expected <- reference_softmax(expected)
    expect_close(unname(fitted(fit)), expected, 1e-10)
    expect_close(unname(predict(fit, x, "response")), expected, 1e-10)
    expect_network_gradient(fit, x, y)
  }
})

test_on_devices("it learns a shape wherever that is, with shifts, flips and dropout too", {
  train <- bar_images(300)
  test <- bar_images(200)
  fit <- small_cnn(train$x, train$y, filters = c(8, 8), hidden = 16, epochs = 25)
  expect_gt(mean(predict(fit, test$x) == test$y), 0.93)
  noisy <- small_cnn(
    train$x, train$y,
    filters = c(8, 8), hidden = 16, epochs = 30, shift = 1, flip = TRUE, dropout = 0.05
  )
  expect_gt(mean(predict(noisy, test$x) == test$y), 0.93)
  expect_close(predict(noisy, train$x, "prob"), fitted(noisy), 1e-5)
})

test_on_devices("each image gets its own shift and flip", {
  image <- array(seq_len(2 * 4 * 5), c(2, 4, 5))
  x <- gpu_array(matrix(as.double(image), length(image), 400))
  moved <- as.matrix(cudastat:::jittered(x, dim(image), list(shift = 1, flip = TRUE)))
  ways <- expand.grid(down = -1:1, across = -1:1, flip = c(FALSE, TRUE))
  expected <- apply(ways, 1, function(way) {
    columns <- pmin(pmax(1:5 + way[2], 1), 5)
    toString(image[, pmin(pmax(1:4 + way[1], 1), 4), if (way[3]) 6 - columns else columns])
  })
  expect_setequal(apply(moved, 2, toString), expected)
})

test_on_devices("images give one fit in any form and in any units", {
  x <- array(sample(0:255, 6 * 7 * 3 * 12, TRUE), c(6, 7, 3, 12))
  y <- rep(c("a", "b"), 6)
  expected <- fitted(fit <- small_cnn(x, y))
  as_list <- lapply(setNames(1:12, month.abb), function(i) x[, , , i])
  raw <- array(as.raw(x), dim(x))
  for (form in list(x / 255, 1e6 + x, raw, gpu_array(x, "single"), unname(as_list))) {
    expect_close(fitted(small_cnn(form, y)), expected, 1e-4)
  }
  expect_named(predict(fit, as_list), month.abb)
  expect_close(predict(fit, x[, , , 2], "prob"), expected[2, , drop = FALSE], 1e-5)
  expect_length(predict(fit, x[, , , 0]), 0)

  grey <- small_cnn(x[, , 1, ], 1:12)
  expect_close(fitted(small_cnn(x[, , 1, , drop = FALSE], data.frame(n = 1:12))), fitted(grey))
  expect_close(predict(grey, x[, , 1, 5]), fitted(grey)[5], 1e-5)
  expect_length(fitted(small_cnn(x[1, 1, 1, , drop = FALSE], 1:12, filters = 1, hidden = 0)), 12)
})

test_on_devices("images that do not fit stream", {
  data <- bar_images(1500, 16, 16)
  train <- function() small_cnn(data$x, data$y, batch_size = 50, epochs = 1, precision = "double")
  expected <- fitted(train())
  withr::local_options(cudastat.memory_limit = settled_memory() + 5e6)
  expect_close(fitted(train()), expected, 1e-8)
})

test_on_devices("a missing pixel, validation, resuming and saving work as for other models", {
  data <- bar_images(20)
  holed <- replace(data$x, 3 * 120 + 5, NA)
  expect_refused(small_cnn(holed, data$y), "Image 4 of `x` has a pixel")
  fit <- small_cnn(holed, data$y, na.action = na.exclude, validation = bar_images(6), epochs = 3)
  expect_equal(nobs(fit), 19)
  expect_identical(which(is.na(predict(fit))), 4L)
  expect_close(predict(fit, holed, "prob"), fitted(fit), 1e-5)
  expect_equal(summary(fit)$validation$rows, 6)
  expect_damage_noticed(fit, data$x[, , 1:2], c("network", "image", "y"))

  more <- gpu_cnn(data$x, data$y, start = fit, epochs = 1)
  expect_equal(more$history$epoch, fit$best_epoch + 1)
  expect_refused(gpu_cnn(data$x, data$y, size = 5, start = fit), "`size` must be that of `start`")
  expect_refused(gpu_cnn(data$x[-1, , ], data$y, start = fit), "9 x 12 with 1 channel, not 10 x 12")
})

test_on_devices("a fit prints and plots, and bad input is named", {
  data <- bar_images(10)
  fit <- small_cnn(data$x, data$y)
  expect_output(print(fit), "3 filters of 3 x 3, relu, max pooling of 2 x 2\n.*dense: 12-4-2")
  expect_equal(dim(residuals(fit)), c(10, 2))
  withr::local_pdf(NULL)
  for (layer in 1:2) {
    expect_identical(plot(fit, layer = layer), fit)
    expect_identical(plot(fit, image = data$x[, , 1], layer = layer), fit)
  }
  expect_identical(plot(fit, "loss"), fit)
  expect_refused(plot(fit, "maps"), "Give `image`")
  expect_refused(plot(fit, layer = 3), "layer")

  expect_refused(gpu_cnn(data$x[, , 1], 1:10), "must be images")
  expect_refused(gpu_cnn(aperm(data$x, c(3, 1, 2)), data$y), "12 images, which its last dimension")
  expect_refused(gpu_cnn(list(diag(2), diag(3)), 1:2), "is 3 x 3 with 1 channel")
  expect_refused(gpu_cnn(data$x, data$y, size = 7, padding = "valid"), "Convolution 2: A window")
  expect_refused(gpu_cnn(data$x, data$y, size = 1:3), "one for each convolution")
  expect_refused(gpu_cnn(data$x, data$y, filters = 0), "at least one convolution")
  expect_refused(gpu_cnn(data$x, data$y, shift = 10), "less than")
  expect_refused(gpu_cnn(data$x, data$y, gate = TRUE), "gate")
  skip_if_not_installed("generics")
  expect_identical(generics::tidy(fit)$layer, names(coef(fit)))
  expect_identical(generics::augment(fit)$.fitted, predict(fit))
})
