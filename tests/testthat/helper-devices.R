# The back ends under test: the one named in CUDASTAT_DEVICE, where a missing GPU is a failure, or
# else all that there are.
test_devices <- local({
  named <- Sys.getenv("CUDASTAT_DEVICE")
  if (named %in% c("", "auto")) c("cpu", if (gpu_available()) "cuda") else named
})

options(cudastat.progress = FALSE)
gpu_use(test_devices[1])

# With CUDASTAT_TEST_PART=2/4, only the second of every four tests runs. tools/each-test sets it.
if (nzchar(Sys.getenv("CUDASTAT_TEST_PART"))) {
  test_that <- local({
    part <- as.integer(strsplit(Sys.getenv("CUDASTAT_TEST_PART"), "/")[[1]])
    seen <- 0
    function(desc, code) {
      seen <<- seen + 1
      test <- as.call(list(quote(testthat::test_that), desc, substitute(code)))
      if ((seen - part[1]) %% part[2] == 0) eval.parent(test)
    }
  })
}

# test_that(), once on each back end, from the same seed. The code can read `device`.
test_on_devices <- function(description, code) {
  code <- substitute(code)
  for (device in test_devices) {
    test <- bquote(test_that(.(paste0(description, " [", device, "]")), .(code)))
    set.seed(1)
    gpu_with(device, eval(test, list(device = device), parent.frame()))
  }
}

# Equal shapes, NA and infinities in the same places, and all else within `tolerance` of the largest
# expected magnitude. Unlike all.equal(), it lets no single wrong element hide in a mean.
expect_close <- function(actual, expected, tolerance = 1e-12) {
  label <- deparse1(substitute(actual))
  same_shape <- identical(dim(actual), dim(expected)) && length(actual) == length(expected)
  actual <- as.vector(actual)
  expected <- as.vector(expected)
  finite <- is.finite(expected)
  if (!same_shape) {
    return(testthat::fail(paste(label, "has the wrong shape.")))
  }
  if (!identical(is.na(actual), is.na(expected)) ||
    any(actual[!finite] != expected[!finite], na.rm = TRUE)) {
    return(testthat::fail(paste(label, "has NA, NaN or Inf in the wrong places.")))
  }
  scale <- max(abs(expected[finite]), .Machine$double.xmin)
  error <- max(0, abs(actual[finite] - as.double(expected[finite]))) / scale
  testthat::expect(error <= tolerance, sprintf("%s is off by %.3g.", label, error))
}

is_on_device <- function(x) !is.null(.Call(cudastat:::ffi_card_of, list(x = x)))

expect_on_device <- function(x) {
  testthat::expect(is_on_device(x), paste(deparse1(substitute(x)), "is not on the device."))
}

# Device memory that is in use once R has collected.
settled_memory <- function() {
  gc()
  gpu_memory()$used
}

# Runs `code` with each device allocation failing in turn: a classed error, and nothing leaked.
expect_survives_failed_allocations <- function(code) {
  code <- substitute(code)
  frame <- parent.frame()
  fail_at <- function(n) .Call(cudastat:::ffi_arm_fault, list(fault = "allocation", n = n))
  on.exit(fail_at(0))
  settled_memory() # which may store views that earlier tests left
  fail_at(1e9)
  gpu_time(eval(code, frame))
  allocations <- 1e9 - fail_at(0)
  before <- settled_memory()
  for (n in seq_len(allocations)) {
    fail_at(n)
    testthat::expect_error(gpu_time(eval(code, frame)), class = "cudastat_error_memory")
  }
  testthat::expect_lte(settled_memory(), before)
}

# For a test that misbehaves on purpose, or whose work would take compute-sanitizer hours.
skip_if_sanitized <- function() {
  testthat::skip_if(nzchar(Sys.getenv("CUDASTAT_TEST_SANITIZER")), "under compute-sanitizer")
}

has_toolkit <- function() .Call(cudastat:::ffi_build_info, list())$runtime > 0

# What another R process needs to find this package, and to start under R CMD check.
child_variables <- function() {
  c(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "")
}

# CUDASTAT_TEST_OLD_NVRTC is a folder with another release, which compiles each file once.
compiled_by_old <- new.env()

expect_compiles_by_old <- function(file, options, generated) {
  folder <- Sys.getenv("CUDASTAT_TEST_OLD_NVRTC")
  if (!nzchar(folder) || exists(file, compiled_by_old, inherits = FALSE)) {
    return(invisible())
  }
  compiled_by_old[[file]] <- TRUE
  libraries <- file.path(folder, c("libnvrtc-builtins.so.12.0", "libnvrtc.so.12"))
  call <- list(file = file, options = options, generated = generated, architecture = "sm_90a")
  withr::local_envvar(child_variables())
  arguments <- cudastat:::compiler_arguments(libraries, list(compile = call))
  output <- suppressWarnings(system2(
    file.path(R.home("bin"), "Rscript"), arguments,
    stdout = TRUE, stderr = TRUE
  ))
  testthat::expect_identical(output, character(), label = paste("What NVRTC 12.0 says of", file))
}

# Compiles a file of inst/cuda for Turing, Ampere and Hopper, which needs no GPU.
expect_compiles <- function(file, options = "", generated = NULL,
                            architectures = c("sm_75", "sm_80", "sm_90a")) {
  testthat::skip_if_not(has_toolkit(), "no CUDA toolkit")
  for (architecture in architectures) {
    cubin <- .Call(cudastat:::ffi_compile, list(
      file = file, options = options, generated = generated, architecture = architecture
    ))
    testthat::expect_gt(length(cubin), 100, label = paste(file, options, architecture))
  }
  expect_compiles_by_old(file, options, generated)
}

# A file of outside data; the test is skipped without it.
outside_data <- function(...) {
  path <- file.path(Sys.getenv("CUDASTAT_TEST_DATA"), ...)
  testthat::skip_if_not(nzchar(Sys.getenv("CUDASTAT_TEST_DATA")) && file.exists(path), "no data")
  path
}

# Runs `code` in a new R process, with these environment variables, and returns its value.
in_new_process <- function(code, env = character()) {
  files <- tempfile(fileext = c(".R", ".rds"))
  on.exit(unlink(files))
  writeLines(deparse(bquote(saveRDS(.(code), .(files[2])))), files[1])
  withr::local_envvar(c(child_variables(), env))
  output <- system2(file.path(R.home("bin"), "Rscript"), files[1], stdout = TRUE, stderr = TRUE)
  if (!file.exists(files[2])) stop(paste(output, collapse = "\n"))
  readRDS(files[2])
}
