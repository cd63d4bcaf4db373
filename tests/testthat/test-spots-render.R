test_that("each spot is counted in the pixel that holds it", {
  set.seed(1)
  spots <- data.frame(x = runif(500, -1, 9), y = runif(500, -1, 6))
  for (zoom in c(1, 3, 10)) {
    cells <- function(values, side) cut(values, 0.5 + 0:(side * zoom) / zoom, right = FALSE)
    expected <- matrix(as.double(table(cells(spots$y, 4), cells(spots$x, 7))), 4 * zoom)
    expect_identical(gpu_render(spots, zoom, size = c(4, 7)), expected)
  }
  expect_equal(sum(gpu_render(spots)), sum(spots$x >= 0.5 & spots$y >= 0.5))
  expect_identical(gpu_render(data.frame(x = c(2.5, NA), y = 0.5), 1), cbind(0, 0, 1))
  expect_identical(gpu_render(spots[0, ], 2), matrix(0, 2, 2))
})

test_that("a blur keeps a spot's weight and place, and has the width asked for", {
  image <- gpu_render(data.frame(x = 4.05, y = 3.05), 10, blur = 0.4, size = c(6, 8))
  x <- 0.5 + (col(image) - 0.5) / 10
  expect_equal(c(sum(image), sum(image * x)), c(1, 4.05))
  expect_equal(sqrt(sum(image * (x - 4.05)^2)), 0.4, tolerance = 0.02)
})

test_on_devices("a table of gpu_localize() is rendered at its movie's size, if converged", {
  spots <- gpu_localize(lapply(astigmatic_frames(c(0, 0, 0), 3000), function(x) x[-(1:3), ]))
  spots$status[2] <- "singular"
  image <- gpu_render(spots, 4)
  expect_identical(dim(image), c(28L, 31L) * 4L)
  expect_identical(sum(image), 2)
  expect_refused(gpu_render(spots, 1e4), "over 2^28")
  expect_refused(gpu_render(spots, 2.5), "`zoom`")
  expect_refused(gpu_render(spots, blur = 20), "`blur`")
  expect_refused(gpu_render(spots, size = 5), "`size`")
})
