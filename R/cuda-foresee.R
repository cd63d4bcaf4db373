# A routine finds out what kernels it needs one at a time. So that they can compile side by side,
# the package keeps lists of those that typical calls have used, which tools/list-kernels.R makes.
# A list only fills the cache, so one that is out of date costs time and changes no result.

# `kernels` has a row for each, and `lists` has their numbers under the name of a routine.
kernel_lists <- function() {
  the$kernel_lists <- the$kernel_lists %||%
    readRDS(system.file("cuda", "kernel-lists.rds", package = "cudastat"))
  the$kernel_lists
}

# The engine calls this with a kernel that is not in the cache. It compiles the first list that has
# that kernel, of a routine that is running.
foresee_kernels <- function(missed, architecture) {
  known <- kernel_lists()
  number <- which(Reduce(`&`, Map(`==`, known$kernels, missed)))
  lists <- Filter(function(numbers) any(numbers == number), known$lists)
  running <- lapply(seq_len(sys.nframe()), sys.function)
  is_running <- function(name) any(vapply(running, identical, NA, get(name)))
  first <- Position(is_running, names(lists))
  if (!is.na(first)) compile_together(known$kernels[lists[[first]], ], architecture)
}

compile_together <- function(kernels, architecture) {
  .Call(ffi_compile_together, c(kernels, architecture = architecture))
}

# The engine calls this with all that it is about to compile, from the first on. Other processes,
# of two threads each, start from the last. Nothing depends on their success.
start_compilers <- function(missing, architecture) {
  places <- rev(seq_along(missing$file)[-(1:5)])
  count <- min(.Call(ffi_threads, list()) %/% 2 - 1, length(places) %/% 2, 15)
  for (i in seq_len(count)) {
    share <- lapply(missing, `[`, places[seq(i, length(places), by = count)])
    calls <- list(compile_together = c(share, architecture = architecture))
    system2(
      file.path(R.home("bin"), "Rscript"), compiler_arguments(nvrtc_files(the$toolkit), calls),
      stdout = FALSE, stderr = FALSE, wait = FALSE, env = "R_TESTS="
    )
  }
}

# For Rscript, to load NVRTC's `files` and make `calls`, which has arguments by entry.
compiler_arguments <- function(files, calls) {
  job <- tempfile(tmpdir = tempdir(check = TRUE))
  start <- list(
    engine = getLoadedDLLs()[["cudastat"]][["path"]],
    set_folders = list(package = engine_folder(), cache = the$cache),
    load_cuda = list(files = files, compiler = TRUE)
  )
  saveRDS(c(start, calls), job, compress = FALSE)
  script <- file.path(engine_folder(), "cuda", "compiler.R")
  c("--vanilla", "--default-packages=NULL", shQuote(c(script, job)))
}
