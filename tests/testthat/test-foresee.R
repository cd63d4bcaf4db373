local_empty_cache <- function(frame = parent.frame()) {
  usual <- cudastat:::the$cache
  withr::defer(cudastat:::use_cache_folder(usual), frame)
  folder <- withr::local_tempdir(.local_envir = frame)
  cudastat:::use_cache_folder(folder)
  withr::local_options(cudastat.threads = 2, .local_envir = frame)
  skip_if(gpu_info()$threads < 2, "one thread")
  function() list.files(folder, full.names = TRUE)
}

dense_kernels <- function(name, options = "-DCS_BITS=32") {
  data.frame(file = "dense.cu", name = name, options = options, generated = "")
}

has_text <- function(path, text) length(grepRaw(text, readBin(path, raw(), 1e7), fixed = TRUE)) > 0

test_that("kernels compile together, each without the others of its file, and past a bad one", {
  skip_if_not(has_toolkit())
  cached <- local_empty_cache()
  names <- c("triangle", "column_norms", "mark_failure")
  kernels <- rbind(dense_kernels("triangle", "-DCS_BITS=("), dense_kernels(names))
  cudastat:::compile_together(kernels, "sm_80")
  found <- outer(cached(), paste0(".text.", names), Vectorize(has_text))
  expect_identical(c(rowSums(found), colSums(found)), rep(1, 6))

  Sys.setFileTime(cached(), "2020-01-01")
  cudastat:::compile_together(kernels, "sm_80")
  expect_true(all(file.mtime(cached()) < as.POSIXct("2021-01-01")))
})

test_that("other processes compile the end of a long list", {
  skip_if_not(has_toolkit())
  cached <- local_empty_cache()
  withr::local_options(cudastat.threads = 6)
  kernels <- dense_kernels("mark_failure", paste0("-DCS_BITS=32 -DCOPY=", 1:9))
  cudastat:::compile_together(kernels[1, ], "sm_80")
  cudastat:::start_compilers(kernels, "sm_80")
  for (i in 1:600) if (sum(endsWith(cached(), ".cubin")) < 5) Sys.sleep(0.1)
  expect_length(cached(), 5)
  cudastat:::compile_together(kernels[6:9, ], "sm_80")
  expect_length(cached(), 5)
})

test_that("a miss compiles a list that has the kernel, while that list's routine runs", {
  skip_if_not(has_toolkit())
  cached <- local_empty_cache()
  the <- cudastat:::the
  withr::defer(the$kernel_lists <- NULL)
  kernels <- dense_kernels(c("triangle", "column_norms", "mark_failure", "permute_rows"))
  lists <- list(gpu_gmm = 1:4, gpu_with = 3:4, gpu_with = 1:3)
  the$kernel_lists <- list(kernels = kernels, lists = lists)
  miss <- function(name) cudastat:::foresee_kernels(dense_kernels(name), "sm_80")
  miss("triangle")
  gpu_with("cpu", miss("small_cholesky"))
  expect_length(cached(), 0)
  gpu_with("cpu", miss("triangle"))
  expect_length(cached(), 3)
})

test_that("the lists name routines and kernels that there are, and generated code that compiles", {
  known <- cudastat:::kernel_lists()
  expect_true(all(vapply(names(known$lists), exists, NA, asNamespace("cudastat"))))
  expect_setequal(unlist(known$lists), seq_len(nrow(known$kernels)))
  named <- known$kernels[!duplicated(known$kernels[c("file", "name")]), ]
  for (i in seq_len(nrow(named))) {
    source <- readLines(system.file("cuda", named$file[i], package = "cudastat"))
    expect_match(source, paste0(" ", named$name[i], "("), fixed = TRUE, all = FALSE)
  }
  skip_if_not(has_toolkit())
  cached <- local_empty_cache()
  generated <- named[nzchar(named$generated), ]
  cudastat:::compile_together(generated, "sm_80")
  expect_length(cached(), nrow(generated))
})

test_that("a cold step compiles its passes before it runs any, and is right", {
  skip_if_not("cuda" %in% sub(":.*", "", test_devices), "no GPU")
  env <- c(CUDASTAT_DEVICE = "cuda", R_USER_CACHE_DIR = withr::local_tempdir())
  found <- in_new_process(env = env, quote({
    suppressMessages(library(cudastat))
    options(cudastat.threads = 2)
    x <- matrix(1:600 / 7, 20)
    step <- function(x) sweep(x, 2, colSums(sin(x)^2) + 1, "/") + max(rowSums(sqrt(x)))
    on_card <- gpu_array(x)
    missed <- character()
    note <- function(kernel, architecture) {
      if (kernel$file %in% c("pass.cu", "slices.cu")) missed <<- c(missed, length(cached()))
    }
    cached <- function() list.files(cudastat:::the$cache)
    assignInNamespace("foresee_kernels", note, "cudastat")
    state <- as.vector(gpu_iterate(step, on_card, n = 2)$state)
    list(state = state, expected = c(step(step(x))), cached_at_miss = missed)
  }))
  expect_close(found$state, found$expected)
  expect_gt(max(table(found$cached_at_miss)), 2)
})
