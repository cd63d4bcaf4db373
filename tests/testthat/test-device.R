test_on_devices("the device is described, and gpu_with() restores it", {
  info <- gpu_info()
  expect_match(info$device, paste0("^", device))
  expect_output(print(info), "Device in use")
  expect_error(gpu_with("cpu", stop("inside")), "inside")
  expect_identical(gpu_info()$device, info$device)
  expect_gte(gpu_time(Sys.sleep(0.02)), 0.015)
})

test_that("an explicit card never falls back", {
  expect_error(gpu_use("cuda:999"), class = "cudastat_error_device")
  expect_error(gpu_use("gpu"), "`device` must be", class = "cudastat_error_argument")
  skip_if(gpu_available())
  expect_error(gpu_use("cuda"), class = "cudastat_error_device")
  expect_type(gpu_info()$reason, "character")
})

test_that("auto says once that it uses the CPU", {
  skip_if(gpu_available())
  said <- in_new_process(quote({
    utils::capture.output(for (i in 1:2) cudastat::gpu_use("auto"), type = "message")
  }))
  expect_length(grep("using the CPU", said), 1)
})

test_on_devices("a forked child works or says why not, and the parent is unharmed", {
  skip_on_os("windows")
  x <- runif(1e6)
  on_device <- gpu_array(x)
  results <- parallel::mclapply(1:2, mc.cores = 2, function(i) {
    tryCatch(sum(as.vector(gpu_array(x * i))), cudastat_error_fork = conditionMessage)
  })
  if (device == "cpu") {
    expect_equal(results, list(sum(x), 2 * sum(x)))
  } else {
    expect_match(unlist(results), "fork.*makeCluster")
  }
  expect_identical(as.vector(on_device), x)
})

test_that("a child that loads the package after a fork does not wait for its parent's threads", {
  skip_on_os("windows")
  skip_if_not_installed("mgcv")
  total <- in_new_process(env = c(CUDASTAT_DEVICE = "cpu", OMP_NUM_THREADS = "2"), quote({
    mgcv::slanczos(diag(50) + 1, 2, nt = 2) # it leaves a pool of OpenMP threads
    child <- parallel::mcparallel(sum(cudastat::gpu_array(rep(1, 2e6))))
    total <- parallel::mccollect(child, wait = FALSE, timeout = 60)
    if (is.null(total)) tools::pskill(child$pid, tools::SIGKILL)
    unlist(total, use.names = FALSE)
  }))
  expect_identical(total, 2e6)
})
