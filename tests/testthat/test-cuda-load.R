skip_if(is.null(.Call(cudastat:::ffi_driver_version, list())), "built without CUDA")

# Empty files with the names of a release's libraries, dealt out among the folders.
fake_toolkit <- function(folders, major, without = character()) {
  names <- cudastat:::library_names(major)
  for (folder in folders) dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  file.create(file.path(folders, names[!names(names) %in% without]))
}

toolkits_under <- function(roots, path = character()) cudastat:::find_toolkits(roots, path)

test_that("toolkits, conda's environments and wheels are found by their versioned names", {
  layouts <- list(
    list("lib64", 13), list("lib", 12), list("targets/x86_64-linux/lib", 12), list(".", 13),
    list("lib/x86_64-linux-gnu", 12), list("nvidia/cu13/lib", 13),
    list(file.path("lib/python3.12/site-packages/nvidia", c("cublas", "cufft"), "lib"), 12)
  )
  for (layout in layouts) {
    root <- file.path(withr::local_tempdir(), "odd [name] *")
    fake_toolkit(file.path(root, layout[[1]]), layout[[2]])
    found <- toolkits_under(root)
    expect_length(found, 1)
    expect_identical(found[[1]]$major, layout[[2]])
    expect_true(all(file.exists(found[[1]]$files)))
  }
  expect_length(toolkits_under(c(withr::local_tempdir(), tempfile())), 0)
})

test_that("the wheels of two releases are not mixed, and a cluster's folders are joined", {
  root <- withr::local_tempdir()
  fake_toolkit(file.path(root, "nvidia/cu13/lib"), 13)
  fake_toolkit(file.path(root, "nvidia/cusparse/lib"), 12)
  found <- toolkits_under(root)
  expect_identical(vapply(found, `[[`, 0, "major"), c(13, 12))
  expect_match(found[[1]]$files, "nvidia/cu13/lib")
  expect_match(found[[2]]$files, "nvidia/cusparse/lib")

  folders <- file.path(root, c("cuda", "maths"))
  fake_toolkit(folders, 12)
  expect_false(anyNA(toolkits_under(character(), folders)[[1]]$files))
})

test_that("CUDA_HOME is looked in first", {
  withr::local_envvar(CUDA_HOME = "/some/toolkit")
  expect_identical(cudastat:::cuda_roots()[1], "/some/toolkit")
})

test_that("a driver is advised only where there is a card for it", {
  devices <- file.path(withr::local_tempdir(), 1:3)
  for (i in 1:3) {
    dir.create(devices[i])
    writeLines(c("0x8086", "0x10de", "0x10de")[i], file.path(devices[i], "vendor"))
    writeLines(c("0x030000", "0x040300", "0x030200")[i], file.path(devices[i], "class"))
  }
  expect_false(cudastat:::has_nvidia_card(devices[1:2]))
  expect_true(cudastat:::has_nvidia_card(devices))
  expect_identical(cudastat:::driver_advice(FALSE), "")
  expect_match(cudastat:::driver_advice(TRUE, "Ubuntu 24.04"), "ubuntu-drivers install")
  expect_match(cudastat:::driver_advice(TRUE, NULL), "525 or later")
})

test_that("a card that is newer than the compiler gets PTX", {
  skip_if_not(has_toolkit())
  choose <- function(n) .Call(cudastat:::ffi_choose_architecture, list(capability = n))
  expect_identical(choose(86), "sm_86")
  expect_identical(choose(79), "compute_75")
  newest <- choose(990)
  expect_gte(as.numeric(sub("^compute_", "", newest)), 90)
  ptx <- .Call(cudastat:::ffi_compile, list(
    file = "survey.cu", options = "-Dfrom_t=float", generated = NULL, architecture = newest
  ))
  expect_identical(ptx[length(ptx)], as.raw(0))
  expect_match(rawToChar(ptx), sub("compute", ".target sm", newest), fixed = TRUE)
})

mock_folder <- withr::local_tempdir()

# What a new process makes of a mock driver, where it looks for libraries only under `roots`.
with_mock_driver <- function(version = 13000, capability = 86, status = 0, roots = character()) {
  driver <- file.path(mock_folder, "libcuda.so.1")
  if (!file.exists(driver)) {
    cc <- system2(file.path(R.home("bin"), "R"), "CMD config CC", stdout = TRUE)
    source <- shQuote(test_path("fixtures", "driver.c"))
    system(paste(cc, "-shared -fPIC -Wl,-soname,libcuda.so.1 -o", shQuote(driver), source))
  }
  skip_if_not(file.exists(driver), "no C compiler")
  env <- c(
    MOCK_VERSION = version, MOCK_CAPABILITY = capability, MOCK_STATUS = status,
    CUDASTAT_DEVICE = "auto", CUDASTAT_TEST_CARD = ""
  )
  in_new_process(env = env, bquote({
    dyn.load(.(driver))
    Sys.unsetenv("LD_LIBRARY_PATH")
    utils::assignInNamespace("cuda_roots", function() .(roots), "cudastat")
    said <- utils::capture.output(total <- sum(cudastat::gpu_array(1:4 / 2)), type = "message")
    refusal <- tryCatch(cudastat::gpu_use("cuda"), cudastat_error_device = conditionMessage)
    c(cudastat::gpu_info(), list(
      available = cudastat::gpu_available(), total = total, said = said, refusal = refusal
    ))
  }))
}

expect_falls_back <- function(found, reason) {
  expect_false(found$available)
  expect_identical(found[c("device", "total")], list(device = "cpu", total = 5))
  expect_match(found$said, "using the CPU", all = FALSE)
  expect_match(c(found$reason, found$refusal), reason)
}

test_that("an old card, an old driver and a broken one are named, and the CPU is used", {
  expect_falls_back(with_mock_driver(capability = 61), "Mock has compute capability 6.1")
  expect_falls_back(with_mock_driver(version = 11080), "supports CUDA 11.*525")
  expect_falls_back(with_mock_driver(status = 803), "a mock error.*nvidia-smi")
})

test_that("missing libraries are named, with the command that suits the driver", {
  found <- with_mock_driver()
  expect_falls_back(found, "not found.*pip install.*==13")
  expect_identical(found$cards$name, "Mock")

  roots <- file.path(withr::local_tempdir(), c("new", "partial", "damaged"))
  fake_toolkit(roots[1], 13)
  fake_toolkit(roots[2], 12, without = c("cuSOLVER", "cuFFT"))
  fake_toolkit(roots[3], 12)
  expect_falls_back(
    with_mock_driver(version = 12040, roots = roots),
    "new is too new.*partial lacks cuSOLVER, cuFFT.*damaged cannot be loaded.*pip install.*==12"
  )
})

test_that("a damaged toolkit is passed over, and a card that runs nothing is not available", {
  whole <- Filter(function(x) !anyNA(x$files), cudastat:::find_toolkits())
  skip_if(length(whole) == 0, "no toolkit")
  damaged <- withr::local_tempdir()
  fake_toolkit(damaged, whole[[1]]$major)
  found <- with_mock_driver(roots = c(damaged, cudastat:::cuda_roots()))
  expect_falls_back(found, "CUDA reports")
  expect_identical(found$libraries, whole[[1]]$place)
})
