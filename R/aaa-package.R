#' cudastat: statistical computing on the GPU and the CPU
#'
#' Arrays, linear algebra, simulation and statistical models that run on an NVIDIA GPU where there
#' is one, and otherwise on the CPU. A script gives the same answers, to rounding, on both.
#' [gpu_info()] says which is in use and what a GPU still needs, and [gpu_use()] chooses.
#'
#' Models take ordinary data frames, matrices and formulas. For arithmetic of your own, put the data
#' in a [gpu_array()] and go on writing R. Memory is freed for you.
#'
#' | For | See |
#' |---|---|
#' | arrays, algebra | [gpu_array()], [gpu_products], [gpu_solve], [gpu_sparse()] |
#' | all models | [cudastat-models], [cudastat-input] |
#' | regression | [gpu_lm()], [gpu_glm()], [gpu_nls()] |
#' | simulation | [gpu_random], [gpu_integrate()], [gpu_boot()] |
#' | kernel methods | [gpu_gp()], [gpu_kde()], [gpu_svm()], [gpu_kernel] |
#' | clustering | [gpu_kmeans()], [gpu_gmm()], [gpu_som()] |
#' | networks, features | [gpu_mlp()], [gpu_cnn()], [gpu_rbm()], [gpu_nmf()] |
#' | rules | [gpu_apriori()], [gpu_evolve()] |
#' | microscopy | [gpu_localize()], [gpu_fit_gauss2d()] |
#' | images | [gpu_convolve()], [gpu_maxflow()], [gpu_keypoints()] |
#' | your own model | [gpu_compile()], [gpu_iterate()], [gpu_grad()] |
#' | your own CUDA C | [gpu_module()], [gpu_launch()] |
#' | very large data | [gpu_chunks()] |
#'
#' The tutorials begin with `vignette("getting-started", package = "cudastat")`, if the package was
#' installed with its vignettes. Attaching the package [masks some functions of R][cudastat-masks],
#' which behave as before on ordinary data.
#'
#' @section Words used in these pages:
#' * The *device* is where the work runs: a GPU (a *card*), or the CPU. The *host* is R itself, with
#'   its own memory.
#' * A *device array* is a [gpu_array()], and *plain* data are ordinary R objects. A function that
#'   cannot work on the device *fetches* the array, and works on that *host copy*.
#' * Arithmetic on device arrays is *pending* until its value is needed. A chain of it is then fused
#'   into one *pass*: one loop over the elements, with no temporary arrays.
#' * *Double* precision is R's own, with about 16 digits. *Single* has about 7, in half the memory.
#'
#' @section Options:
#' Set these with [options()].
#' * `cudastat.memory_limit`: the most bytes to hold on the device. The default is the environment
#'   variable `CUDASTAT_MEMORY_LIMIT`, else whatever is free.
#' * `cudastat.threads`: the number of CPU threads. The default is OpenMP's. A forked child has one.
#' * `cudastat.progress`: `FALSE` hides the progress bar, which appears after two seconds.
#' * `cudastat.warn_download`: `TRUE` warns whenever an array is fetched and your own code did not
#'   ask for that, with `as.vector()`, `as.matrix()` or the like. Use it to find why a script is
#'   slow.
#' * `cudastat.chunk_size`: the most rows or fits that batched work takes at once. The default suits
#'   the free memory. Results do not depend on it, beyond rounding.
#'
#' @section Environment variables:
#' * `CUDASTAT_DEVICE`: the device to start with, as for [gpu_use()].
#' * `CUDA_HOME`: the first place to look for CUDA's libraries.
#' * `CUDASTAT_BLAS`: `r` multiplies matrices on the CPU by R's BLAS, and `own` by the package's
#'   code. It is read when the package loads.
#' * `CUDASTAT_SIMD`: `baseline` or `avx2`, to use no wider vector instructions than these.
#' * `CUDASTAT_PORTABLE`: if set, the code that is particular to Hopper cards is not used.
#'
#' Code for the GPU is compiled on first use, and kept in `tools::R_user_dir("cudastat", "cache")`.
#' With four threads or more, some of it is compiled by other R processes, which end in seconds.
#'
#' @section Errors and warnings:
#' The package's errors have the class `cudastat_error`, and also `cudastat_error_<kind>`:
#'
#' | Kind | Cause |
#' |---|---|
#' | `argument` | an argument or the data cannot be used |
#' | `numeric` | a singular matrix, training that diverges, or the like |
#' | `memory` | the device's memory, or its limit, has run out |
#' | `device` | no card works, or a call to CUDA has failed |
#' | `compile` | code for the GPU does not compile |
#' | `recording` | a function does something that [gpu_compile()] cannot record |
#' | `gradient` | [gpu_grad()] has met an operation with no gradient |
#' | `fork` | CUDA was used after a fork, as by `mclapply()`: use a cluster |
#' | `lost` | a fault has killed the CUDA context: restart R |
#' | `worker` | a worker of a cluster has failed |
#' | `internal` | a bug in cudastat |
#'
#' Its warnings have the class `cudastat_warning`. Those of a fit or solver that has not converged
#' also have `cudastat_warning_convergence`.
#'
#' @return Functions of device arrays mostly return device arrays. Fitted models can be kept with
#'   [saveRDS()], and used on a machine with no GPU.
#' @examples
#' gpu_info()
#'
#' x <- gpu_array(as.matrix(trees))
#' cor(log(x))
#'
#' fit <- gpu_kmeans(iris[1:4], 3)
#' table(fit$cluster, iris$Species)
#'
#' @useDynLib cudastat, .registration = TRUE
#' @import methods
#' @import stats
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
  .Call(ffi_set_folders, list(package = engine_folder(), cache = the$cache))
}

engine_folder <- function() dirname(system.file("cuda", package = "cudastat"))
