# Each "// compile-with:" line of a device file names options that it must compile with.
for (path in list.files(system.file("cuda", package = "cudastat"), "[.]cu$", full.names = TRUE)) {
  lines <- readLines(path)
  variants <- sub("^// compile-with: ?", "", grep("^// compile-with:", lines, value = TRUE))
  if (length(variants) == 0 && any(grepl("generated.cuh", lines, fixed = TRUE))) next
  test_that(paste(basename(path), "compiles for each architecture"), {
    expect_gt(length(variants), 0)
    for (options in variants) expect_compiles(basename(path), options)
  })
}

compile_survey <- function(options = "-Dfrom_t=float") {
  .Call(cudastat:::ffi_compile, list(
    file = "survey.cu", options = options, generated = NULL, architecture = "sm_80"
  ))
}

test_that("a compile error shows the compiler's message", {
  skip_if_not(has_toolkit())
  expect_error(compile_survey("-Dfrom_t=nothing"), "nothing", class = "cudastat_error_compile")
})

test_that("the cache is reused, and a damaged or missing one is only a miss", {
  skip_if_not(has_toolkit())
  usual <- cudastat:::the$cache
  withr::defer(cudastat:::use_cache_folder(usual))
  folder <- withr::local_tempdir()
  cudastat:::use_cache_folder(folder)

  cubin <- compile_survey()
  entry <- list.files(folder, full.names = TRUE)
  expect_length(entry, 1)
  Sys.setFileTime(entry, "2020-01-01")
  expect_identical(compile_survey(), cubin)
  expect_lt(file.mtime(entry), as.POSIXct("2021-01-01"))

  whole <- readBin(entry, raw(), 1e7)
  for (damaged in list(raw(), whole[1:100], replace(whole, 200, !whole[200]))) {
    for (entry in list.files(folder, full.names = TRUE)) writeBin(damaged, entry)
    expect_identical(compile_survey(), cubin)
  }
  cudastat:::use_cache_folder(file.path(folder, "absent"))
  expect_identical(compile_survey(), cubin)
})
