#' Launch your own CUDA function
#'
#' Runs a function of a [gpu_module()] on the GPU, waits for it, and returns its outputs.
#' `module$name(...)` is short for `gpu_launch(module$name, ...)`.
#'
#' Each argument is converted to its parameter's declared type. Parameters may be `double`, `float`,
#' `bool` or any integer type, or pointers to those. A pointer to `const` reads a device array where
#' it is, if the type is right. Any other pointer gets a copy, so no R object ever changes.
#'
#' A write just past the end of an output, which is what a missing `if (i < n)` does, is an error.
#' An illegal address is an error of class `cudastat_error_lost`: R and the CPU back end go on, but
#' the card's arrays are gone, and using it again takes a new R session. Stray accesses between
#' those two are not detected. Ctrl-C stops the wait, but CUDA cannot stop the function.
#'
#' @param fun A function of a module.
#' @param ... Its arguments, by position or by name: one number for a plain parameter, and a numeric
#'   or logical vector or array, plain or on the device, for a pointer. If one of them is named `f`,
#'   name `fun` too, or R will match `f` to it.
#' @param n The number of threads that are needed, or two or three numbers for a grid with that many
#'   dimensions. It is rounded up to whole blocks. If the function has a parameter named `n` that
#'   `...` leaves out, that gets this number too.
#' @param grid Instead of the grid that `n` implies, one to three whole numbers of blocks.
#' @param block One to three whole numbers of threads in a block. The default has 256 in all.
#' @param shared Bytes of dynamic shared memory for each block, a whole number.
#' @param outputs The names or positions of the parameters to return. The default is every pointer
#'   that is not to `const`.
#' @param types For a function from PTX, a character vector with each parameter's C type, such as
#'   `c(x = "const double *", out = "double *", n = "int")`. The names are optional.
#' @return One output as a [gpu_array] with the shape of its argument, or a named list of several,
#'   or `NULL`. `float` gives single precision, `int` integers, `bool` logicals, and other types
#'   doubles.
#' @seealso [gpu_module()], `vignette("first-cuda-kernel", package = "cudastat")`
#' @examples
#' code <- "
#' __global__ void axpy(float a, const float *x, float *y, int n) {
#'   int i = blockIdx.x * blockDim.x + threadIdx.x;
#'   if (i < n) y[i] += a * x[i];
#' }"
#' if (gpu_info()$device != "cpu") {
#'   gpu_launch(gpu_module(code)$axpy, a = 2, x = 1:4, y = c(10, 20, 30, 40), n = 4)
#' }
#' @export
gpu_launch <- function(fun, ..., n = NULL, grid = NULL, block = NULL, shared = 0, outputs = NULL,
                       types = NULL) {
  if (!inherits(fun, "gpu_function") || is.null(entry_of(fun))) {
    refuse(fun, "fun", "a function of a `gpu_module()`")
  }
  entry <- entry_of(fun)
  parameters <- parameters_of(entry, types)
  shape <- launch_shape(n, grid, block)
  shared <- check_count(shared, 0)
  values <- match_arguments(list(...), n, parameters, entry$name)
  returned <- choose_outputs(outputs, parameters)
  places <- seq_along(parameters)
  arguments <- Map(launch_argument, values, parameters, places, places %in% returned)

  image <- module_image(entry$source, launch_architecture())
  results <- .Call(ffi_module_launch, c(shape, list(
    image = image, symbol = entry$symbol, shared = shared, arguments = arguments
  )))
  results <- Map(launch_output, results[returned], values[returned], parameters[returned])
  if (length(results) <= 1) {
    return(if (length(results)) results[[1]] else invisible())
  }
  setNames(results, parameter_names(parameters)[returned])
}

parameter_names <- function(parameters) vapply(parameters, `[[`, "", "name")

launch_architecture <- function() {
  architecture <- .Call(ffi_module_architecture, list())
  if (is.null(architecture)) {
    reason <- why_no_gpu() %||% "The CPU is in use: call `gpu_use(\"cuda\")`."
    abort("A module's functions run only on a GPU. ", reason, kind = "device")
  }
  architecture
}

# One to three whole numbers, padded to three with ones.
check_extent <- function(x, min, max, arg) {
  if (!is.numeric(x) || !length(x) %in% 1:3) refuse(x, arg, "one to three whole numbers")
  mapply(check_count, c(as.vector(decoded(x)), 1, 1)[1:3], min, max, arg)
}

launch_shape <- function(n, grid, block) {
  if (is.null(n) && is.null(grid)) {
    abort("Give the number of threads as `n`, or the number of blocks as `grid`.")
  }
  most_blocks <- c(2^31 - 1, 65535, 65535)
  usual <- list(256, c(16, 16), c(8, 8, 4))[[min(3, max(1, length(grid %||% n)))]]
  block <- check_extent(block %||% usual, 1, c(1024, 1024, 64), "block")
  if (prod(block) > 1024) abort("`block` has ", prod(block), " threads, and CUDA allows 1024.")
  grid <- grid %||% ceiling(check_extent(n, 0, most_blocks * block, "n") / block)
  list(grid = check_extent(grid, 0, most_blocks, "grid"), block = block)
}

# The arguments in the order of the parameters: by exact name, and then by position.
match_arguments <- function(values, n, parameters, fun) {
  declared <- parameter_names(parameters)
  given <- names(values) %||% character(length(values))
  if (!any(nzchar(declared))) given[] <- ""
  if (length(values) == length(declared) - 1 && "n" %in% declared && !is.null(n)) {
    values <- c(values, list(n))
    given <- c(given, "n")
  }
  wrong <- function(...) {
    abort(..., ": it is ", fun, "(", toString(vapply(parameters, format_parameter, "")), ").")
  }
  named <- nzchar(given)
  unknown <- setdiff(given[named], declared)
  if (length(unknown)) wrong("The function has no parameter `", unknown[1], "`")
  if (anyDuplicated(given[named])) {
    abort("`", given[named][anyDuplicated(given[named])], "` is given twice.")
  }
  if (length(values) != length(declared)) {
    wrong("The function takes ", length(declared), " arguments, not ", length(values))
  }
  places <- match(given, declared, incomparables = "")
  places[!named] <- setdiff(seq_along(declared), places)
  unname(values[order(places)])
}

choose_outputs <- function(outputs, parameters) {
  writable <- which(vapply(parameters, `[[`, "", "passing") == "write")
  if (is.null(outputs)) {
    return(writable)
  }
  declared <- parameter_names(parameters)
  places <- if (is.character(outputs)) match(outputs, declared, incomparables = "") else outputs
  if (!is.numeric(places) || !all(places %in% writable)) {
    refuse(outputs, "outputs", "the names or positions of pointers that are not to `const`")
  }
  places
}

# The engine has arrays of doubles, floats and ints. Anything else travels as bytes.
storage_of <- function(parameter) {
  if (parameter$passing == "value") {
    "raw"
  } else if (parameter$kind == "floating") {
    if (parameter$bytes == 8) "double" else "single"
  } else {
    if (parameter$kind == "signed" && parameter$bytes == 4) "integer" else "raw"
  }
}

launch_argument <- function(value, parameter, place, returned) {
  label <- paste0("argument ", place, " (`", format_parameter(parameter), "`)")
  wrong <- function(wanted, x = value) {
    abort("Cannot pass ", describe_value(x), " as ", label, ": it takes ", wanted, ".")
  }
  by_value <- parameter$passing == "value"
  if (parameter$kind == "other") wrong("a type that R cannot give; use numbers or their pointers")
  if (is.data.frame(value) && !by_value) value <- as_data_matrix(value, label)
  value <- decoded(value)
  if (!is_numbers(value)) wrong(if (by_value) "one number" else "a numeric vector or array")
  if (by_value && length(value) != 1) wrong("one number")

  storage <- storage_of(parameter)
  if (parameter$kind == "floating") {
    if (by_value) value <- writeBin(as.vector(value, "double"), raw(), size = parameter$bytes)
  } else if (storage == "raw" || is.double(value)) {
    value <- as.vector(value, "double")
    range <- integer_range(parameter)
    bad <- which(is.na(value) | value < range[1] | value >= range[2] | value != floor(value))
    if (length(bad)) {
      wrong(sprintf("whole numbers from %.15g to %.15g", range[1], range[2] - 1), value[bad[1]])
    }
    if (storage == "raw") value <- integer_bytes(value, parameter$bytes)
  }
  list(
    label = label, passing = parameter$passing, data = value, storage = storage, returned = returned
  )
}

# The least value, and one more than the greatest.
integer_range <- function(parameter) {
  span <- 256^parameter$bytes
  switch(parameter$kind,
    signed = c(-span, span) / 2,
    unsigned = c(0, span),
    bool = c(0, 2)
  )
}

# Two's complement, the low byte first.
integer_bytes <- function(x, size) {
  bytes <- matrix(as.raw(0), size, length(x))
  for (i in seq_len(size)) {
    rest <- floor(x / 256)
    bytes[i, ] <- as.raw(x - 256 * rest)
    x <- rest
  }
  as.vector(bytes)
}

integers_of_bytes <- function(bytes, parameter) {
  bytes <- matrix(bytes, parameter$bytes)
  x <- as.double(bytes[nrow(bytes), ])
  if (parameter$kind == "signed") x <- x - 256 * (x > 127)
  for (i in rev(seq_len(nrow(bytes) - 1))) x <- 256 * x + as.double(bytes[i, ])
  if (parameter$kind == "bool") x != 0 else x
}

launch_output <- function(result, given, parameter) {
  if (is.raw(result)) result <- gpu_array(integers_of_bytes(result, parameter))
  if (is.data.frame(given)) given <- as_data_matrix(given)
  with_shape(result, dim(given), dimnames(given), if (is.null(dim(given))) names(given))
}
