#' Describe the devices
#'
#' Says which device is in use, and lists the cards and CUDA's libraries. If no GPU can be used, it
#' says why, and how to get what is missing.
#'
#' @return A list of class `gpu_info`: `device`, the one in use; `cards`, a data frame with each
#'   card's `device`, `name`, compute `capability`, and `total` and `free` bytes; `toolkit` and
#'   `driver`, their CUDA versions or `NA`; `libraries`, where the toolkit was found, or `NA`;
#'   `threads` and `simd`, what the CPU back end uses; and `reason`, which says what is missing for
#'   a GPU and how to get it, or is `NULL`.
#' @seealso [gpu_use()], [gpu_memory()]
#' @examples
#' gpu_info()
#' @export
gpu_info <- function() {
  device <- tryCatch(suppressMessages(current_device()), cudastat_error_device = function(e) NA)
  reason <- why_no_gpu()
  cards <- find_cards(find_free = TRUE)
  field <- function(name, type) vapply(cards, `[[`, type, name)
  build <- .Call(ffi_build_info, list())
  version <- function(n) if (n > 0) paste0(n %/% 1000, ".", n %% 1000 %/% 10) else NA_character_
  structure(class = "gpu_info", list(
    device = as.character(device),
    cards = data.frame(
      device = sprintf("cuda:%d", seq_along(cards) - 1L), name = field("name", ""),
      capability = field("capability", 0), total = field("total", 0), free = field("free", 0)
    ),
    toolkit = version(build$runtime), driver = version(build$driver),
    libraries = the$toolkit$place %||% NA_character_,
    threads = build$threads, simd = build$simd, reason = reason
  ))
}

#' @export
print.gpu_info <- function(x, ...) {
  check_print_dots(...)
  cat("Device in use: ", if (is.na(x$device)) "none" else x$device, "\n", sep = "")
  cat("  cpu     ", x$threads, " threads, ", x$simd, "\n", sep = "")
  cards <- x$cards
  cat(sprintf(
    "  %s  %s, %.1f of %.1f GiB free\n",
    cards$device, cards$name, cards$free / 2^30, cards$total / 2^30
  ), sep = "")
  if (is.null(x$reason)) {
    cat(sprintf("CUDA toolkit %s in %s, driver for CUDA %s\n", x$toolkit, x$libraries, x$driver))
  } else {
    cat("No GPU. ", x$reason, "\n", sep = "")
  }
  invisible(x)
}

#' Memory and transfers of the device in use
#'
#' Nothing needs freeing: cudastat asks R to collect unused arrays when they may have grown large,
#' and before it gives up on an allocation.
#'
#' @param reset `TRUE` or `FALSE`: afterwards, count `peak` again from what is used now?
#' @return A list of numbers of bytes: `used` (which includes arrays that R has yet to collect),
#'   `peak`, `limit`, and the totals `uploaded` and `downloaded`.
#' @seealso [cudastat-package] for the option that sets the limit.
#' @examples
#' x <- gpu_array(runif(1000))
#' gpu_memory()
#' @export
gpu_memory <- function(reset = FALSE) .Call(ffi_memory, list(reset = check_flag(reset)))

#' Time work on the device
#'
#' The GPU works while R goes on, and elementwise arithmetic waits until its value is needed, so
#' [system.time()] can miss most of the cost. `gpu_time()` computes the arrays in the value of
#' `expr` and waits for the device. The first use of a routine also compiles it: time the second.
#'
#' @param expr An R expression.
#' @return The elapsed seconds.
#' @seealso [gpu_memory()], [gpu_array-arithmetic]
#' @examples
#' x <- runif(1e5)
#' gpu_time(gpu_array(x))
#' @export
gpu_time <- function(expr) {
  started <- .Call(ffi_finish, list(value = NULL))
  .Call(ffi_finish, list(value = expr)) - started
}
