skip_if_not_installed("Matrix")
set.seed(1)
calls <- routine_calls()

# Each fault runs a call up to its place. Of very many places, most are repeats in a loop, so those
# between the first and the last two dozen are sampled.
places_to_try <- function(count, ends = 24, sampled = 48) {
  if (count <= 2 * ends + sampled) {
    return(seq_len(count))
  }
  middle <- ends + withr::with_seed(3, sample.int(count - 2 * ends, sampled))
  c(seq_len(ends), sort(middle), count - ends + seq_len(ends))
}

# Injects a fault at the places where `run()` can have one, as `arm(n)` counts them. Each is a
# condition of class `expected`; then nothing has leaked, and the next call gives the same as the
# first.
expect_recovers <- function(run, arm, expected) {
  on.exit(arm(0))
  arm(1e9)
  first <- run()
  places <- 1e9 - arm(0)
  before <- settled_memory()
  for (n in places_to_try(places)) {
    arm(n)
    caught <- tryCatch(run(), error = identity, interrupt = identity)
    if (arm(0) == 0) expect_s3_class(caught, expected)
  }
  expect_lte(settled_memory(), before)
  expect_equal(run(), first, ignore_function_env = TRUE, ignore_formula_env = TRUE)
}

for (name in tried_routines(calls)) {
  if (grepl("^gpu_(memory|chunks|fuse)|^kernel", name)) next
  test_on_devices(paste(name, "recovers from a failed allocation and from an interrupt"), {
    run <- function() {
      set.seed(2)
      value <- suppressWarnings(do.call(name, calls[[name]]))
      gpu_time(value)
      unserialize(serialize(value, NULL))
    }
    arm <- function(fault) {
      function(n) .Call(cudastat:::ffi_arm_fault, list(fault = fault, n = n))
    }
    expect_recovers(run, arm("allocation"), "cudastat_error_memory")
    expect_recovers(run, arm("interrupt"), "interrupt")
  })
}

test_on_devices("R's own time limit stops long work, and the next call works", {
  skip_if_sanitized()
  points <- matrix(runif(3e6), ncol = 3)
  k <- gpu_kernel_matrix(points, kernel = kernel_matern())
  withr::defer(setTimeLimit())
  expect_error(class = "simpleError", {
    setTimeLimit(elapsed = 0.3, transient = TRUE)
    k %*% points[, rep(1:3, 10)]
  })
  setTimeLimit()
  expect_equal(sum(gpu_array(1:4)), 10)
})
