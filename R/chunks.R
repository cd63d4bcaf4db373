#' Data that come in pieces
#'
#' Describes data that are too large for R's memory, by a function that reads one piece of them.
#' [gpu_kmeans()], [gpu_som()], [gpu_apriori()], [gpu_fit_gauss2d()], [gpu_localize()] and
#' [gpu_nls()] take the result in place of their data, and hold one piece at a time.
#'
#' @section Clusters:
#' [gpu_kernel_matrix()] and all of these functions except [gpu_apriori()] take `cl`, a cluster from
#' [parallel::makeCluster()] or `mirai::make_cluster()` whose workers have cudastat installed. Each
#' worker gets its share of the data once, or reads its own pieces, so `read` and its files must
#' then work on the workers. A worker uses the device in its own `CUDASTAT_DEVICE`; if that names no
#' particular card, workers on one host take the cards in turn. If a worker dies, the call stops
#' with an error of class `cudastat_error_worker`, and the cluster must be made again.
#'
#' @param read A function of `i` that returns piece `i`: rows of a data matrix, or some of the
#'   baskets, spots, frames or curves. It may be called many times for a piece, and must return the
#'   same data each time.
#' @param n The number of pieces, a whole number.
#' @return An object of class `gpu_chunks`.
#' @seealso [gpu_memory()]
#' @examples
#' files <- tempfile(paste0("part", 1:3))
#' for (i in 1:3) saveRDS(iris[seq(i, 150, by = 3), 1:4], files[i])
#' pieces <- gpu_chunks(function(i) readRDS(files[i]), 3)
#' pieces
#' unlink(files)
#' @export
gpu_chunks <- function(read, n) {
  structure(list(read = check_function(read), n = check_count(n)), class = "gpu_chunks")
}

#' @export
print.gpu_chunks <- function(x, ...) {
  check_print_dots(...)
  cat("Data in ", x$n, if (x$n == 1) " piece\n" else " pieces\n", sep = "")
  invisible(x)
}

is_chunks <- function(x) inherits(x, "gpu_chunks")

# Consecutive runs of 1..count, at most `parts` of them and none empty.
split_evenly <- function(count, parts) {
  ends <- unique(round(seq(0, count, length.out = parts + 1)))
  lapply(seq_along(ends)[-1], function(i) (ends[i - 1] + 1):ends[i])
}

# Divides the data among at most `parts` workers, in order. A share is `read` with the numbers of
# its `pieces`, or one piece as `data`: `take(items)`, plain R data, for some of `count` items.
share_out <- function(x, parts, count, take) {
  if (is_chunks(x)) {
    lapply(split_evenly(x$n, parts), function(pieces) list(read = x$read, pieces = pieces))
  } else {
    lapply(split_evenly(count, parts), function(items) list(data = take(items)))
  }
}

# The list of `fun(piece, ...)` for each piece of a share. An error says which piece it came from.
each_piece <- function(share, fun, ...) {
  if (is.null(share$read)) {
    return(list(fun(share$data, ...)))
  }
  lapply(share$pieces, function(i) {
    withCallingHandlers(fun(share$read(i), ...), error = function(error) {
      abort("In piece ", i, ": ", conditionMessage(error), kind = error_kind(error, "argument"))
    })
  })
}

# The list of `fun(piece, ...)` for all the pieces of `x`, in order, on the workers of `cl` if there
# is one. `fun` is a function of the package; `count` and `take` are as in share_out().
map_pieces <- function(x, cl, fun, ..., count = NULL, take = NULL) {
  workers <- start_workers(cl, share_out(x, count_workers(cl), count, take))
  unlist(ask_workers(workers, each_piece, fun, ...), recursive = FALSE)
}
