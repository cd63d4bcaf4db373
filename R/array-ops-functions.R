#' Conditional values, minima and maxima of device arrays
#'
#' `ifelse()`, `pmin()` and `pmax()` work on the device when an argument is a [gpu_array()], and
#' join the pass of any pending [arithmetic][gpu_array-arithmetic]. With plain arguments they are
#' [R's own][cudastat-masks].
#'
#' With `test` on the device, `ifelse()` evaluates both `yes` and `no`, and has the higher of their
#' types whichever elements it takes.
#'
#' @return A `gpu_array` if an argument is one.
#' @seealso [gpu_array-distributions]
#' @examples
#' x <- gpu_array(c(-2, 0, 3))
#' as.vector(ifelse(x > 0, pnorm(x), pmax(x, -1)))
#' @name gpu_array-functions
#' @aliases ifelse pmin pmax
#' @rawNamespace export(ifelse, pmax, pmin)
NULL

# As in R, a branch that a plain test never takes is not evaluated.
branch_on_device <- quote(
  found(test) || length(test) > 1 && is.logical(test) &&
    (any(test, na.rm = TRUE) && found(yes) || !all(test, na.rm = TRUE) && found(no))
)

choose_elements <- function(test, yes, no, named = c(
                              is.name(substitute(test)), is.name(substitute(yes)),
                              is.name(substitute(no))
                            )) {
  plain <- !is.object(test)
  operands <- list(
    test, if (plain && !any(test, na.rm = TRUE)) NA else yes,
    if (plain && all(test, na.rm = TRUE)) NA else no
  )
  result <- if (all(lengths(operands) > 0)) {
    elementwise("ifelse", operands, NULL, list(test), TRUE, named, length = length(test))
  }
  result %||% call_on_host(quote(base::ifelse), operands)
}

ifelse <- mask("ifelse", branch_on_device, choose_elements)

pmin <- mask("pmin", "...", function(..., na.rm) extreme("pmin", list(...), na.rm))
pmax <- mask("pmax", "...", function(..., na.rm) extreme("pmax", list(...), na.rm))

extreme <- function(name, operands, na.rm) {
  if (!all(vapply(operands, is_bare_numbers, NA))) {
    return(call_on_host(call("::", quote(base), as.name(name)), c(operands, list(na.rm = na.rm))))
  }
  sizes <- lengths(operands)
  if (min(sizes) > 0 && any(max(sizes) %% sizes != 0)) {
    warn("an argument will be fractionally recycled", kind = "recycling")
  }
  flags <- list(na.rm = check_flag(na.rm))
  operands <- unname(operands)
  # Eight at a time, since one pass takes only so many arrays.
  while (length(operands) > 8 && all(sizes[1:8] %in% c(1, max(sizes)))) {
    first <- elementwise(name, operands[1:8], flags, like = operands[1])
    operands <- c(list(first), operands[-(1:8)])
    sizes <- lengths(operands)
  }
  elementwise(name, operands, flags, like = operands[1], keep_all = TRUE)
}
