for (name in names(textbook)) {
  test_on_devices(paste("the script", name, "agrees with R, and downloads only its results"), {
    inputs <- textbook[[name]]$data(20000)
    expected <- run_script(textbook[[name]], inputs)
    held <- lapply(inputs, gpu_array)
    bytes <- bytes_downloaded(actual <- run_script(textbook[[name]], held))
    expect_equal(actual, expected, tolerance = 1e-7)
    # The smallest input, a logical vector, has 80,000.
    # The CPU's transform is R's own, which reads the array.
    if (name != "periodogram" || device != "cpu") expect_lt(bytes, 40000)
  })
}
