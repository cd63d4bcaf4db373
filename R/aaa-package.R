#' cudastat: statistical computing on the GPU and the CPU
#'
#' Every routine has two back ends, CUDA and the CPU, and gives the same answer, to rounding, on
#' both. See [gpu_use()] to choose one, and [gpu_array()] to keep data on it.
#'
#' @section Options:
#' * `cudastat.memory_limit`: the most bytes to hold on the device. The default is the environment
#'   variable `CUDASTAT_MEMORY_LIMIT`, else whatever is free.
#' * `cudastat.threads`: CPU threads. The default is OpenMP's. A forked child has one.
#' * `cudastat.progress`: `FALSE` hides the bar that work longer than two seconds shows.
#' * `cudastat.warn_download`: `TRUE` warns whenever an array is fetched and your own code did not
#'   ask for that, with `as.vector()`, `as.matrix()` or the like.
#' * `cudastat.chunk_size`: the most rows or fits that batched work takes at once. The default
#'   suits the free memory, and results do not depend on it.
#'
#' @section Errors:
#' Every error has the class `cudastat_error`, and one of `cudastat_error_argument`,
#' `cudastat_error_numeric` (such as a singular matrix), `cudastat_error_memory`,
#' `cudastat_error_device`, `cudastat_error_compile`, `cudastat_error_fork`, `cudastat_error_lost`
#' (a fault has killed the CUDA context), `cudastat_error_worker` (a cluster has failed) and
#' `cudastat_error_internal`. Warnings have the class `cudastat_warning`.
#'
#' @useDynLib cudastat, .registration = TRUE
#' @import methods
#' @import stats
#' @keywords internal
"_PACKAGE"

# What the package remembers while R runs.
the <- new.env(parent = emptyenv())

`%||%` <- function(x, otherwise) if (is.null(x)) otherwise else x

.onLoad <- function(libname, pkgname) {
  use_cache_folder(file.path(tools::R_user_dir("cudastat", "cache"), "kernels"))
  choose_blas()
  rebuild_stale_masks()
  when_matrix_package_loads()
}

.onAttach <- function(libname, pkgname) {
  the$attached <- as.environment("package:cudastat")
  widen_attached_masks()
}

.onDetach <- function(libpath) the$attached <- NULL

use_cache_folder <- function(folder) {
  the$cache <- path.expand(folder)
  .Call(ffi_set_folders, list(
    package = dirname(system.file("cuda", package = "cudastat")), cache = the$cache
  ))
}
