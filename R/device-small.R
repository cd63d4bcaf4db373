# Under "auto", a small problem on plain data goes to the CPU, which ends it before a card could be
# opened and its code compiled. The choice depends on sizes alone, so a seeded fit always repeats.

# The rest of the calling function runs on the CPU if `is_small`, which is evaluated only for a
# plain `x`.
use_cpu_if_small <- function(x, is_small, frame = parent.frame()) {
  previous <- .Call(ffi_current_card, list())
  is_auto <- if (is.null(previous)) default_device() == "auto" else isTRUE(the$is_auto)
  is_plain <- is.data.frame(x) || is.atomic(x) && !is_gpu_array(x)
  if (is_auto && is_plain && isTRUE(is_small)) {
    restore <- as.call(list(restore_device, previous, the$is_auto))
    do.call(on.exit, list(restore, TRUE), envir = frame)
    use_card(-1)
  }
}

count_cells <- function(x) as.double(NROW(x)) * NCOL(x)

# Of an argument that is one or more numbers of clusters, or a matrix of centres.
count_centres <- function(centres) {
  if (is.null(dim(centres)) && is.numeric(centres)) sum(as.double(centres)) else NROW(centres)
}

# Multiplications of weights, if training runs to the end.
count_mlp_work <- function(x, y, settings) {
  sizes <- as.double(c(NCOL(x), settings$hidden, max(NCOL(y), nlevels(y))))
  NROW(x) * sum(sizes[-1] * sizes[-length(sizes)]) * (settings$epochs %||% 500)
}
