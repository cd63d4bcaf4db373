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

test_that("under auto, small plain problems need no card, and others choose the device", {
  found <- in_new_process(env = c(CUDASTAT_DEVICE = "auto"), quote({
    suppressMessages(library(cudastat))
    card <- function() .Call(cudastat:::ffi_current_card, list())
    used_for <- function(x) {
      used <- NULL
      gpu_kmeans(x, 3, iter.max = 1000, callback = function(step) used <<- card())
      used
    }
    set.seed(1)
    x <- iris[1:4]
    fits <- list(
      gpu_kmeans(x, 3), gpu_gmm(x, 2, nstart = 1), gpu_mlp(Species ~ ., iris, epochs = 2),
      gpu_gp(x[1:30, ], rnorm(30), optimize = FALSE)
    )
    rows <- vapply(fits, function(fit) length(predict(fit, iris[1:7, 1:4])), 0)
    try(gpu_kmeans(x, 1000), silent = TRUE)
    undecided <- is.null(card())
    on_device <- used_for(gpu_array(as.matrix(x)))
    gpu_with("cpu", NULL)
    small <- used_for(x)
    after <- card()
    gpu_use(gpu_info()$device)
    list(
      rows = rows, undecided = undecided, small = small, works = gpu_available(),
      others = c(on_device, after, used_for(x))
    )
  }))
  expect_identical(found$rows, rep(7, 4))
  expect_true(found$undecided)
  expect_identical(found$small, -1L)
  expect_identical(found$others >= 0, rep(found$works, 3))
})
