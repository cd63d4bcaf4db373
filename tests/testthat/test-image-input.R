random_picture <- function(channels) {
  sides <- c(5, 7, if (channels > 1) channels)
  array(sample(0:255, prod(sides), TRUE) / 255, sides)
}

test_that("every form that the readers give has the same pixels", {
  skip_if_not_installed("png")
  skip_if_not_installed("jpeg")
  set.seed(1)
  for (channels in 1:4) {
    x <- random_picture(channels)
    file <- png::writePNG(x)
    expect_equal(check_image(png::readPNG(file, info = TRUE)), x)
    # This form always has four channels.
    expect_equal(grey_image(check_image(png::readPNG(file, native = TRUE))), grey_image(x))
  }
  for (channels in c(1, 3)) {
    file <- jpeg::writeJPEG(random_picture(channels), raw())
    expect_equal(check_image(jpeg::readJPEG(file, native = TRUE)), jpeg::readJPEG(file))
  }
  x <- random_picture(4)
  x[1, 1, ] <- c(0, 0, 0, 128 / 255) # whose packed form is R's NA
  expect_equal(check_image(png::readPNG(png::writePNG(x), native = TRUE)), x)
  expect_equal(check_image(as.raster(x)), x)
  expect_equal(check_image(as.raster(x[, , 1:3])), x[, , 1:3])
  expect_identical(check_image(matrix(as.raw(1:6), 2)), matrix(1:6, 2))
})

test_on_devices("a picture becomes grey, without its alpha, where it is", {
  x <- random_picture(4)[1, , , drop = FALSE]
  grey <- matrix(x[1, , 1:3] %*% c(0.299, 0.587, 0.114), 1)
  expect_close(grey_image(x), grey)
  expect_close(grey_image(gpu_array(x)), grey)
  expect_on_device(grey_image(gpu_array(x)))
  expect_close(grey_image(x[, , 1:2, drop = FALSE]), matrix(x[, , 1], 1))
  expect_identical(precision_of(device_image(x > 0.5, "single")), "single")
  expect_identical(precision_of(device_image(gpu_array(x, "single"))), "single")
  expect_identical(precision_of(device_image(gpu_array(matrix(1:6, 2)))), "double")
})

test_on_devices("what is no picture is refused, with the cause", {
  x <- random_picture(3)
  x[4, 2, 3] <- NA
  expect_error(check_image(x), "`x` has NA in row 4, column 2, channel 3")
  expect_error(check_image(gpu_array(x), "left"), "`left` has NA in row 4, column 2, channel 3")
  expect_error(check_image(cbind(1, -Inf), "x"), "-Inf in row 1, column 2\\.")
  expect_error(check_image(matrix(0, 0, 3)), "no pixels")
  expect_error(check_image(array(0, c(2, 2, 5))), "5 channels")
  for (bad in list("photo.png", 1:3, NULL, list(x), matrix("a"), matrix(1i), array(0, rep(2, 4)))) {
    expect_error(check_image(bad), "must be an image", class = "cudastat_error_argument")
  }
})

test_that("an image is drawn with its first row on top, in units of pixels", {
  skip_if_not_installed("png")
  skip_if_not(capabilities("png"))
  skip_if_not(suppressWarnings(nzchar(grSoftVersion()[["cairo"]])), "no device for PNG files")
  set.seed(1)
  file <- withr::local_tempfile(fileext = ".png")
  x <- random_picture(3)
  withr::with_png(file, width = 70, height = 50, {
    par(mar = rep(0, 4))
    plot_image(gpu_array(round(255 * x)), axes = FALSE)
    expect_equal(par("usr"), c(0.5, 7.5, 5.5, 0.5))
  })
  expect_equal(png::readPNG(file)[10 * 1:5 - 5, 10 * 1:7 - 5, 1:3], x)
  expect_identical(pixel_colours(cbind(2, NA, 5)), cbind("#000000", NA, "#FFFFFF"))
  expect_error(pixel_colours(x, zlim = 1), "`zlim`")
})
