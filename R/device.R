#' Choose the device
#'
#' `gpu_use()` chooses where all later work runs, and `gpu_with()` chooses for one piece of code.
#' Until then the device is the one in the environment variable `CUDASTAT_DEVICE`, else `"auto"`.
#' An array made on one device can be used on another, at the cost of a copy.
#'
#' Under `"auto"`, [gpu_kmeans()], [gpu_gmm()], [gpu_mlp()], [gpu_gp()] and their `predict()`
#' methods run small problems on plain data, such as `iris`, on the CPU, which finishes them before
#' the GPU's code could be compiled.
#'
#' @param device A string. `"cuda"` is the working card with most free memory, and an error if
#'   there is none. `"cuda:1"` is the second card. `"cpu"` is the processor. `"auto"` is `"cuda"` if
#'   that works, and otherwise `"cpu"`.
#' @param code An R expression.
#' @return `gpu_use()` returns the name of the device that was in use, invisibly. `gpu_with()`
#'   returns the value of `code`. `gpu_available()` returns `TRUE` if a card works: it opens
#'   the card and runs code on it.
#' @seealso [gpu_info()], and [cudastat-package] for options.
#' @examples
#' gpu_available()
#' gpu_with("cpu", gpu_array(1:3))
#' @export
gpu_use <- function(device = "auto") {
  previous <- .Call(ffi_current_card, list())
  use_device(device)
  invisible(if (is.null(previous)) default_device() else device_name(previous))
}

#' @rdname gpu_use
#' @export
gpu_with <- function(device, code) {
  previous <- .Call(ffi_current_card, list())
  was_auto <- the$is_auto
  use_device(device)
  on.exit(restore_device(previous, was_auto))
  code
}

#' @rdname gpu_use
#' @export
gpu_available <- function() is.null(why_no_gpu())

# A card that has been lost cannot be chosen again; the next call that needs it says so.
restore_device <- function(card, is_auto) {
  the$is_auto <- is_auto
  tryCatch(use_card(card), cudastat_error = function(e) use_card(NULL))
}

default_device <- function() {
  device <- Sys.getenv("CUDASTAT_DEVICE")
  if (nzchar(device)) device else "auto"
}

# The engine calls this when it first needs a device.
use_default_device <- function(...) use_device(default_device(), "CUDASTAT_DEVICE")

use_device <- function(device, arg = "device") {
  if (!grepl("^(auto|cpu|cuda(:[0-9]{1,4})?)$", check_string(device, arg))) {
    refuse(device, arg, "\"auto\", \"cpu\", \"cuda\" or such as \"cuda:1\"")
  }
  switch(device,
    cpu = use_card(-1),
    cuda = use_card(freest_card()),
    auto = tryCatch(use_card(freest_card()), cudastat_error = fall_back_to_cpu),
    use_card(as.integer(substring(device, 6)))
  )
  the$is_auto <- device == "auto"
}

use_card <- function(card) {
  .Call(ffi_use_device, list(card = card))
  if (isTRUE(card >= 0) && is.null(the$trimmer)) {
    dir.create(the$cache, showWarnings = FALSE, recursive = TRUE)
    # Others may be waiting for the card, so idle memory goes back whenever R is at the prompt.
    the$trimmer <- addTaskCallback(name = "cudastat", function(...) {
      try(.Call(ffi_trim, list()), silent = TRUE)
      TRUE
    })
  }
}

# The choice is made once, so that arrays do not end up spread over several cards.
freest_card <- function() {
  if (is.null(the$card)) {
    several <- length(list_cards()) > 1
    free <- vapply(list_cards(find_free = several), `[[`, 0, "free")
    the$card <- first_working_card(order(free, decreasing = TRUE) - 1)
  }
  the$card
}

# If none works, the error is that of the first.
first_working_card <- function(cards) {
  errors <- list()
  for (card in cards) {
    error <- tryCatch(.Call(ffi_open_card, list(card = card)), cudastat_error = identity)
    if (is.null(error)) {
      return(card)
    }
    errors <- c(errors, list(error))
  }
  abort(conditionMessage(errors[[1]]), kind = "device")
}

# NULL if a card works.
why_no_gpu <- function() {
  in_use <- .Call(ffi_current_card, list())
  tryCatch(
    .Call(ffi_open_card, list(card = if (isTRUE(in_use >= 0)) in_use else freest_card())),
    cudastat_error = conditionMessage
  )
}

fall_back_to_cpu <- function(error) {
  use_card(-1)
  if (is.null(the$said_cpu)) {
    the$said_cpu <- TRUE
    message("cudastat is using the CPU. ", conditionMessage(error))
  }
}

device_name <- function(card) if (card < 0) "cpu" else paste0("cuda:", card)

# The name of the device in use, which this chooses if nothing has yet.
current_device <- function() {
  if (is.null(.Call(ffi_current_card, list()))) use_default_device()
  device_name(.Call(ffi_current_card, list()))
}

list_cards <- function(find_free = FALSE) {
  if (identical(.Call(ffi_driver_version, list()), 0L)) {
    abort("No NVIDIA driver was found.", driver_advice(), kind = "device")
  }
  .Call(ffi_cards, list(find_free = find_free))
}

# The same, with no cards in place of an error.
find_cards <- function(find_free = FALSE) {
  tryCatch(list_cards(find_free), cudastat_error = function(e) list())
}

# For small linear algebra on the host. Once woken, OpenBLAS's threads spin for tens of
# milliseconds, on the cores that the engine's own threads need next.
with_one_blas_thread <- function(code) {
  before <- .Call(ffi_set_blas_threads, list(count = 1))
  on.exit(.Call(ffi_set_blas_threads, list(count = before)))
  code
}
