# What the array layer does for a stand-in where it would otherwise look at the elements.

# What as_plain() would give, as a stand-in; anything else is downloaded.
as_plain_result <- function(x) {
  if (!is_recorded(x)) as_plain(x) else if (is_plain_stand_in(x)) x else as_recorded(x, TRUE)
}

recorded_vector <- function(x, mode) {
  if (mode == "numeric") mode <- "double"
  if (!mode %in% c("any", "double", "integer", "logical")) refuse_read(list(x))
  x <- with_shape(x)
  as_plain_result(if (mode %in% c("any", typeof(x))) x else elementwise(paste0("as.", mode), list(x)))
}

# See summarise().
recorded_summary <- function(x, name, na_rm) {
  if (length(x) == 0) {
    return(summarise(vector(typeof(x)), name, na_rm))
  }
  if (name == "range") {
    return(c(recorded_summary(x, "min", na_rm), recorded_summary(x, "max", na_rm)))
  }
  if (name == "anyNA") {
    return(recorded_summary(is.na(x), "any", FALSE))
  }
  total <- reduce_slices(x, name, c(1, length(x), 1, 1, 1), !isFALSE(as.logical(na_rm)))
  is_whole <- !is.double(x) && name %in% c("sum", "min", "max")
  as_plain_result(if (is_whole) elementwise("as.integer", list(total)) else total)
}

# The Summary function `name` of several `parts`.
recorded_summary_of_parts <- function(name, parts, na_rm) {
  finite <- name == "range" && isTRUE(parts[["finite"]])
  if (name == "range") parts[["finite"]] <- NULL
  x <- recorded_unlist(parts, use.names = FALSE)
  if (finite && is.double(x)) x <- elementwise(".finite", list(x))
  recorded_summary(if (name %in% c("any", "all")) x != 0 else x, name, na_rm || finite)
}

# A zero or a negative subscript would change the shape.
recorded_axis <- function(i, extent) {
  record_check(
    i >= 1 & i < extent + 1,
    "subscript out of bounds: a recorded subscript must be from 1 to ", format(extent), "."
  )
  index_axis(i, extent)
}

# `x[mask] <- value`, or NULL unless that keeps to one value or to a constant mask.
recorded_mask_assignment <- function(x, mask, value) {
  if (is_recorded(mask) && is.logical(mask) && length(value) == 1 && length(x) %% length(mask) == 0) {
    chosen <- elementwise("ifelse", list(mask & !is.na(mask), value, x), length = length(x), like = NULL)
    with_attributes(chosen, like = x)
  }
}

# As arithmetic on a standard draw, which joins the pass that uses it and has a gradient. It is NULL
# for other families, and for parameters that are plain single numbers.
recorded_direct_draws <- function(family, n, parameters, dim, precision) {
  is_fixed <- lengths(parameters) <= 1 & !vapply(parameters, is_gpu_array, NA)
  if (!family %in% names(standard_parameters) || all(is_fixed) || n == 0) {
    return(NULL)
  }
  z <- draw_variates(family, n, standard_parameters[[family]], dim, precision)
  operands <- lapply(unname(parameters), function(x) {
    if (length(x) > n) x <- x[seq_len(n)]
    if (is_gpu_array(x) && !is_plain_stand_in(x)) gpu_array(x, precision) else x
  })
  program <- compile_expression(from_standard[[family]], c("z", "a", "b")[0:length(operands) + 1])
  elementwise(program, c(list(z), operands), like = list(z), length = n)
}

standard_parameters <- list(uniform = list(0, 1), normal = list(0, 1), exponential = list(1))

from_standard <- alist(
  uniform = if (b - a >= 0 & b - a < Inf) a + (b - a) * z else NaN,
  normal = if (b >= 0 & b < Inf) a + b * z else NaN,
  exponential = if (a > 0) 1 / a * z else NaN
)
