test_on_devices("arrays come back as they went, at awkward sizes", {
  for (n in c(0, 1, 4096, 4097, 2^20 + 1, 5 * 2^20 + 3)) {
    x <- runif(n)
    expect_identical(as.vector(gpu_array(x)), x)
    expect_close(as.vector(gpu_array(x, "single")), x, 1e-7)
  }
  for (x in list(c(a = 1L, b = NA), c(TRUE, NA), c(NA, NaN, Inf), array(1:24, 2:4), iris3)) {
    expect_on_device(gpu_array(x))
    expect_identical(cudastat:::as_plain(gpu_array(x)), x)
  }
})

test_on_devices("precision changes on the device, and an integer NA stays NA", {
  x <- gpu_array(c(1L, NA, 3L))
  before <- gpu_memory()$downloaded
  wide <- gpu_array(x, "double")
  narrow <- gpu_array(wide, "single")
  expect_equal(gpu_memory()$downloaded, before)
  expect_identical(as.vector(wide), c(1, NA, 3))
  expect_identical(is.na(as.vector(narrow)), c(FALSE, TRUE, FALSE))
})

test_on_devices("a function without a method fetches once, and can say so", {
  x <- gpu_array(c(3, 1, 2))
  before <- gpu_memory()$downloaded
  withr::local_options(cudastat.warn_download = TRUE)
  expect_warning(.subset2(x, 1), class = "cudastat_warning_download")
  expect_identical(.subset2(x, 3), 2)
  expect_equal(gpu_memory()$downloaded - before, 24)
})

test_on_devices("an array made on one device works on another", {
  x <- gpu_array(c(1.5, 2.5), "single")
  moved <- gpu_with("cpu", gpu_array(x))
  expect_identical(as.vector(gpu_array(moved, "double")), c(1.5, 2.5))
})

test_on_devices("what is not numbers is refused", {
  for (x in list(NULL, "a", list(1), factor(1), Sys.Date(), sum)) {
    expect_error(gpu_array(x), "`x` must be", class = "cudastat_error_argument")
  }
  expect_error(gpu_array(iris), "Column `Species`")
  expect_error(gpu_array(1, "half"), "`precision` must be one of")
})
