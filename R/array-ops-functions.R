#' Choices and distributions on device arrays
#'
#' `ifelse()`, `pmin()`, `pmax()`, `dnorm()`, `pnorm()`, `qnorm()`, `dlogis()`, `plogis()` and
#' `qlogis()` work on the device when an argument is a [gpu_array()], and join the pass of any
#' pending [arithmetic][gpu_array-arithmetic]. With plain arguments they are
#' [R's own][cudastat-masks].
#'
#' With `test` on the device, `ifelse()` evaluates both `yes` and `no`, and has the higher of their
#' types whichever elements it takes. A parameter out of range gives `NaN` without a warning.
#'
#' @return A `gpu_array` if an argument is one.
#' @examples
#' x <- gpu_array(c(-2, 0, 3))
#' as.vector(ifelse(x > 0, pnorm(x), pmax(x, -1)))
#' sum(dnorm(x, mean = 1, log = TRUE))
#' @name gpu_array-functions
#' @aliases ifelse pmin pmax dnorm pnorm qnorm dlogis plogis qlogis
#' @rawNamespace export(dlogis, dnorm, ifelse, plogis, pmax, pmin, pnorm, qlogis, qnorm)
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

# `operands` are the variate, its location and its scale.
distribution <- function(name, operands, flags, named) {
  for (flag in names(flags)) {
    given <- flags[[flag]]
    flags[[flag]] <- check_flag(if (is_number(given)) as.vector(given) != 0 else given, flag)
  }
  # The standard distribution takes fewer operations.
  if (identical(operands[[3]], 1)) operands <- operands[if (identical(operands[[2]], 0)) 1 else 1:2]
  longest <- operands[which.max(lengths(operands))]
  elementwise(name, operands, flags, like = longest, keep_all = TRUE, named = named) %||%
    call_on_host(call("::", quote(stats), as.name(name)), c(operands, flags))
}

# The arguments of each are the variate, its location and its scale, and then flags.
distribution_mask <- function(name) {
  formal <- formals(masked_function(name))
  values <- function(which) passing_on(quote(list), names(formal)[which])
  code <- bquote(distribution(.(name), .(unname(values(1:3))), .(values(-(1:3))), named))
  named <- bquote(is.name(substitute(.(as.name(names(formal)[1])))))
  mask(name, names(formal)[1:3], as.function(c(formal, named = named, code), topenv()))
}

dnorm <- distribution_mask("dnorm")
pnorm <- distribution_mask("pnorm")
qnorm <- distribution_mask("qnorm")
dlogis <- distribution_mask("dlogis")
plogis <- distribution_mask("plogis")
qlogis <- distribution_mask("qlogis")
