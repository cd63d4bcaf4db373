# Shared by the benchmarks, which are run from the root of the project, such as
#   CUDASTAT_DEVICE=cuda Rscript bench/transfers.R
library(cudastat)
options(cudastat.progress = FALSE, width = 160)

on_gpu <- gpu_info()$device != "cpu"

# A script's arguments pick its cases, and with none it runs all. "alone" leaves out Python's peers.
picked <- setdiff(commandArgs(trailingOnly = TRUE), "alone")
wanted <- function(case) length(picked) == 0 | case %in% picked
with_peers <- on_gpu && !"alone" %in% commandArgs(trailingOnly = TRUE)

quietly <- function(code) suppressWarnings(code, classes = "cudastat_warning_convergence")

# Median seconds of `expr`, after one run that compiles and warms up. As in system.time(), each run
# starts with the garbage of earlier ones collected. That empties the processor's caches, which a
# peer's runs find full, so a short call is run once more before it is timed, unless `again` is
# FALSE, as where the garbage of two runs would bring a collection.
median_time <- function(expr, times = 5, again = TRUE) {
  expr <- substitute(expr)
  frame <- parent.frame()
  gpu_time(eval(expr, frame))
  median(vapply(seq_len(times), function(i) {
    gc(full = FALSE)
    seconds <- gpu_time(eval(expr, frame))
    if (again && seconds < 0.005) gpu_time(eval(expr, frame)) else seconds
  }, 0))
}

# Seconds of `call` in a new R process that keeps its compiled code in `cache`. `prepare` runs
# before it, and `is_right` checks its value, `fit`. All three are quoted.
time_in_new_process <- function(call, cache, prepare = NULL, is_right = TRUE, env = NULL) {
  script <- tempfile(fileext = ".R")
  writeLines(con = script, deparse(bquote({
    suppressMessages(library(cudastat))
    set.seed(1)
    .(prepare)
    seconds <- system.time(fit <- suppressMessages(.(call)), gcFirst = FALSE)[["elapsed"]]
    stopifnot(.(is_right))
    cat(seconds)
  })))
  env <- c(paste0("R_USER_CACHE_DIR=", cache), env)
  seconds <- system2(file.path(R.home("bin"), "Rscript"), script, stdout = TRUE, env = env)
  stopifnot(length(seconds) == 1)
  as.numeric(seconds)
}

# Runs a script of bench/peers, which prints lines of "name value", and returns the named values.
run_peer <- function(script, ...) {
  lines <- system2("python3", c(file.path("bench", "peers", script), ...), stdout = TRUE)
  pairs <- strsplit(grep("^[^ ]+ [-+.0-9e]+$", lines, value = TRUE), " ")
  setNames(as.numeric(vapply(pairs, `[`, "", 2)), vapply(pairs, `[`, "", 1))
}

# Prints one result. `target` is the least speed-up over the peer that the project aims for.
report <- function(case, seconds, peer = "", peer_seconds = NA, target = NA, note = "") {
  ratio <- unname(peer_seconds / seconds)
  verdict <- if (isTRUE(ratio >= target)) "met" else "MISSED"
  cat(
    sprintf("%-48s %10.3f ms", case, 1000 * seconds),
    if (!is.na(ratio)) sprintf("| %s %.3f ms, %.2fx", peer, 1000 * peer_seconds, ratio),
    if (!is.na(ratio) && !is.na(target)) sprintf("(target %gx: %s)", target, verdict),
    note, "\n"
  )
}

# The same for a target that is a time, which only the GPU has to meet.
report_limit <- function(case, seconds, limit, note = "") {
  report(case, seconds, "time limit", if (on_gpu) limit else NA, 1, note)
}

# A file of the outside data, whose folder is in CUDASTAT_TEST_DATA.
data_file <- function(...) {
  path <- file.path(Sys.getenv("CUDASTAT_TEST_DATA"), ...)
  if (!file.exists(path)) stop("Set CUDASTAT_TEST_DATA to the folder that holds ", file.path(...))
  path
}

# The first `n` images of Fashion-MNIST (Zalando Research), a row each with values 0 to 255, and
# their labels. `part` is "train" or "t10k". The files are those of Debian's dataset-fashion-mnist,
# or of the folder in CUDASTAT_FASHION.
fashion_mnist <- function(part, n) {
  folder <- Sys.getenv("CUDASTAT_FASHION", "/usr/share/datasets/fashion-mnist")
  read_bytes <- function(name, header, count) {
    connection <- gzfile(file.path(folder, paste0(part, name)), "rb")
    on.exit(close(connection))
    as.integer(readBin(connection, raw(), header + count)[-seq_len(header)])
  }
  list(
    x = matrix(as.double(read_bytes("-images-idx3-ubyte.gz", 16, 784 * n)), n, byrow = TRUE),
    y = factor(read_bytes("-labels-idx1-ubyte.gz", 8, n))
  )
}

describe_machine <- function(info) {
  processor <- grep("^model name", readLines("/proc/cpuinfo"), value = TRUE)[1]
  card <- info$cards$name[info$cards$device == info$device]
  paste0(
    "Measured on ", if (length(card)) paste0(card, " with CUDA ", info$toolkit, "; "),
    info$threads, " threads (", info$simd, ") of ", sub(".*: ", "", processor), "; R ",
    getRversion(), "; BLAS from `", basename(dirname(extSoftVersion()[["BLAS"]])), "`."
  )
}

cat(describe_machine(gpu_info()), "\n")
