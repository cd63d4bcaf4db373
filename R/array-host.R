# Base functions that would go wrong on the class, or crawl through it, get a plain copy.

#' Compare device arrays
#'
#' [all.equal()][base::all.equal] compares the elements, dimensions and names of a [gpu_array()] on
#' either side, and takes no notice of where they are. Its default tolerance suits double precision:
#' for single, give one such as `1e-5`.
#'
#' @param target,current R objects, at least one of them a `gpu_array`.
#' @param ... As in [base::all.equal()].
#' @return `TRUE`, or strings that describe the differences.
#' @seealso [gpu_array()]
#' @examples
#' all.equal(1:3 / 3, gpu_array(1:3) / 3)
#' @name gpu_array-compare
#' @aliases all.equal
#' @rawNamespace export(all.equal)
#' @method all.equal gpu_array
#' @rawNamespace S3method(base::all.equal, gpu_array)
all.equal.gpu_array <- function(target, current, ...) {
  all.equal(host_copy(target), host_copy(current), ...)
}

all.equal <- mask("all.equal", c("target", "current"), all.equal.gpu_array)

#' @export
unique.gpu_array <- function(x, incomparables = FALSE, ...) unique(host_copy(x), incomparables, ...)

#' @export
duplicated.gpu_array <- function(x, incomparables = FALSE, ...) {
  duplicated(host_copy(x), incomparables, ...)
}

#' @export
anyDuplicated.gpu_array <- function(x, incomparables = FALSE, ...) {
  anyDuplicated(host_copy(x), incomparables, ...)
}

#' @export
xtfrm.gpu_array <- function(x) xtfrm(host_copy(x))

#' @export
split.gpu_array <- function(x, f, drop = FALSE, ...) split(host_copy(x), f, drop, ...)

#' @exportS3Method graphics::barplot gpu_array
barplot.gpu_array <- function(height, ...) graphics::barplot(host_copy(height), ...)

#' @export
as.ts.gpu_array <- function(x, ...) as.ts(host_copy(x), ...)

#' @export
diffinv.gpu_array <- function(x, ...) diffinv(host_copy(x), ...)

#' @export
as.Date.gpu_array <- function(x, ...) as.Date(host_copy(x), ...)

#' @export
as.POSIXct.gpu_array <- function(x, ...) as.POSIXct(host_copy(x), ...)

#' @export
as.POSIXlt.gpu_array <- function(x, ...) as.POSIXlt(host_copy(x), ...)

ts <- mask("ts", "data", function(data, start, end, frequency, deltat, ts.eps, class, names,
                                  frame = environment()) {
  frame$data <- host_copy(data)
  eval(passing_on(quote(stats::ts), given_arguments("ts", frame)), frame)
})

# Inside other packages ts() leaves a device array's S4 bit on the series, and R's S4 method for
# structures would then combine two series without aligning their times.
setMethod("Ops", c("ts", "ts"), function(e1, e2) {
  is_series <- function(x) is.null(attr(class(x), "package"))
  if (!is_series(e1) || !is_series(e2)) {
    return(callNextMethod())
  }
  callGeneric(asS4(e1, FALSE, FALSE), asS4(e2, FALSE, FALSE))
})
