#' Compile your own CUDA code
#'
#' `gpu_module()` compiles CUDA C, or takes PTX, and gives each `__global__` function in it as an R
#' function, to call directly or through [gpu_launch()]. Compiling needs the CUDA toolkit but no
#' GPU, so code can be checked on a laptop.
#'
#' The code may use CUDA's maths functions, `printf`, and constants such as `M_PI` and `INFINITY`,
#' with or without the usual headers. It may not hold host code, such as `main()`. A template or an
#' overloaded function is left out: call it from a `__global__` function with a name of its own.
#'
#' A module can be saved, or sent to a worker. It compiles itself again for another kind of card.
#'
#' @section Random numbers:
#' After `#include <cudastat/random.h>`, `cs_rng rng = cs_rng_of(seed, i);` makes a generator for
#' thread `i`. Pass a new `seed` to each launch, such as `sample.int(1e15, 1)`, so that [set.seed()]
#' repeats the run. Each of these gives a `double`:
#' `cs_runif(&rng)`, `cs_rnorm(&rng)`, `cs_rexp(&rng)`, `cs_rgamma(&rng, shape)`,
#' `cs_rbeta(&rng, shape1, shape2)`, `cs_rt(&rng, df)`, `cs_rpois(&rng, lambda)`,
#' `cs_rbinom(&rng, size, prob)` and `cs_rtruncnorm(&rng, mean, sd, lower, upper)`.
#' `cs_rindex(&rng, n)` gives one of 0 to `n - 1`.
#'
#' @param code CUDA C or PTX, as one string or a character vector of lines.
#' @param file Instead of `code`, the path of a `.cu` or `.ptx` file. Its folder is searched for the
#'   files that it includes.
#' @param options A character vector of options for the compiler, NVRTC, such as
#'   `c("-DTILE=16", "--use_fast_math", "-I/usr/local/cuda/include")`.
#' @return A list of class `gpu_module`, with a function of class `gpu_function` for each
#'   `__global__` function.
#' @seealso [gpu_launch()], `vignette("first-cuda-kernel", package = "cudastat")`
#' @examples
#' code <- "
#' __global__ void square(const double *x, double *out, int n) {
#'   int i = blockIdx.x * blockDim.x + threadIdx.x;
#'   if (i < n) out[i] = x[i] * x[i];
#' }"
#' if (gpu_info()$device != "cpu") {
#'   module <- gpu_module(code)
#'   module$square(x = 1:5, out = numeric(5), n = 5)
#' }
#' @export
gpu_module <- function(code = NULL, file = NULL, options = character()) {
  if (!is.character(options) || anyNA(options) || length(options) > 60) {
    refuse(options, "options", "a character vector of at most 60 options")
  }
  source <- list2env(module_source(code, file, options), parent = emptyenv())
  source$is_ptx <- grepl("^\\s*[.]version\\s", without_comments(source$text), useBytes = TRUE)
  entries <- if (source$is_ptx) ptx_entries(source$text) else compile_entries(source)
  if (length(entries) == 0) abort("`", source$name, "` has no `__global__` function to launch.")
  functions <- lapply(entries, new_module_function, source)
  structure(setNames(functions, vapply(entries, `[[`, "", "name")), class = "gpu_module")
}

module_source <- function(code, file, options) {
  if (is.null(code) == is.null(file)) abort("Give either `code` or `file`.")
  if (!is.null(file)) {
    if (!utils::file_test("-f", check_string(file)) || file.access(file, 4) != 0) {
      abort("Cannot read the file ", encodeString(file, quote = "\""), ".")
    }
    if (file.size(file) > 2^26) abort("`file` is larger than 64 MiB.")
    code <- readLines(file, warn = FALSE, skipNul = TRUE)
    options <- c(options, paste0("--include-path=", dirname(normalizePath(file))))
  }
  if (!is.character(code) || anyNA(code)) refuse(code, "code", "a character vector")
  if (length(code) == 1 && grepl("^[^\n;{]*[.](cu|ptx)$", code, useBytes = TRUE)) {
    abort("`code` looks like the name of a file: give it as `file =`.")
  }
  text <- paste(c(code, ""), collapse = "\n")
  list(name = basename(file %||% "code"), text = text, options = options, cubins = list())
}

# Warning 177, "never referenced", would be given for each static function that is only launched.
module_options <- c("--pre-include=module.cuh", "--diag-suppress=177")

compile_source <- function(source, architecture, expressions = character()) {
  compiled <- .Call(ffi_module_compile, list(
    name = source$name, text = source$text, architecture = architecture,
    options = c(module_options, source$options), expressions = expressions
  ))
  compiled$log <- trimws(iconv(compiled$log, "", "", sub = "byte"))
  if (is.null(compiled$ptx)) abort("Cannot compile the module:\n", compiled$log, kind = "compile")
  compiled
}

# The first compile finds the functions, and the second the types of their parameters.
compile_entries <- function(source) {
  architecture <- .Call(ffi_module_architecture, list()) %||% "sm_80"
  compiled <- compile_source(source, architecture)
  if (nzchar(compiled$log)) warn("The compiler says:\n", compiled$log, kind = "compile")
  source$cubins[[architecture]] <- compiled$cubin

  entries <- ptx_entries(compiled$ptx)
  names <- vapply(entries, `[[`, "", "name")
  unclear <- names %in% names[duplicated(names)] | vapply(entries, `[[`, NA, "is_template")
  if (any(unclear)) {
    warn("`", names[unclear][1], "` is a template or is overloaded, so it cannot be launched.")
  }
  if (all(unclear)) {
    return(list())
  }
  expressions <- sprintf("cs_signature<decltype(cs_codes_of(&%s))>", names[!unclear])
  mangled <- compile_source(source, architecture, expressions)$mangled
  Map(entries[!unclear], mangled, f = function(entry, mangled) {
    types <- decode_types(mangled)
    entry$parameters <- Map(c, types, name = declared_names(source$text, entry$name, length(types)))
    entry
  })
}

# What the card in use can load.
module_image <- function(source, architecture) {
  if (source$is_ptx) {
    return(c(charToRaw(source$text), as.raw(0)))
  }
  source$cubins[[architecture]] <-
    source$cubins[[architecture]] %||% compile_source(source, architecture)$cubin
}

new_module_function <- function(entry, source) {
  entry$source <- source
  fun <- structure(function(...) gpu_launch(fun = fun, ...), class = c("gpu_function", "function"))
  fun
}

entry_of <- function(fun) environment(fun)$entry

#' @export
`$.gpu_module` <- function(x, name) {
  .subset2(x, name) %||%
    abort("The module has no function `", name, "`. It has ", toString(names(x)), ".")
}

#' @export
format.gpu_function <- function(x, ...) {
  entry <- entry_of(x)
  parameters <- if (entry$source$is_ptx) {
    sprintf("%d bytes", entry$bytes)
  } else {
    vapply(entry$parameters, format_parameter, "")
  }
  paste0(entry$name, "(", toString(parameters), ")")
}

#' @export
print.gpu_function <- function(x, ...) {
  check_print_dots(...)
  cat("<CUDA function> ", format(x), "\n", sep = "")
  invisible(x)
}

#' @export
print.gpu_module <- function(x, ...) {
  check_print_dots(...)
  cat("<CUDA module>\n", sprintf("  %s\n", vapply(x, format, "")), sep = "")
  invisible(x)
}
