# What the array layer does for a stand-in where it would otherwise look at the elements.

# What as_plain() would give, as a stand-in; anything else is downloaded.
as_plain_result <- function(x) {
  if (!is_recorded(x)) as_plain(x) else if (is_plain_stand_in(x)) x else as_recorded(x, TRUE)
}

# What one of R's functions gives is plain unless an operand is on the device.
placed_like <- function(result, ...) {
  is_plain <- is_recorded(result) && !any(vapply(list(...), is_device_operand, NA))
  if (is_plain) as_plain_result(result) else result
}

# What this package's own functions give is on the device, whatever the operands.
as_device_result <- function(x) {
  if (!is_recording()) x else map_items(x, as_device_array)
}

as_device_array <- function(x) if (is_plain_stand_in(x)) as_recorded(x, is_plain = FALSE) else x

# Zeros with the type and shape of `x`, for asking R what shape it would give.
plain_blank <- function(x) `attributes<-`(vector(typeof(x), length(x)), own_attributes(x))

recorded_array <- function(x) {
  if (!is.array(x)) x <- with_shape(x, length(x), if (!is.null(names(x))) list(names(x)))
  as_plain_result(x)
}

recorded_list <- function(x) setNames(lapply(seq_along(x), function(i) x[[i]]), names(x))

recorded_vector <- function(x, mode) {
  if (is.complex(x) && mode %in% c("any", "complex")) {
    return(as_plain_result(complex_array(x, like = NULL)))
  }
  if (is.complex(x)) refuse_read(list(x))
  if (mode == "numeric") mode <- "double"
  if (!mode %in% c("any", "double", "integer", "logical")) refuse_read(list(x))
  x <- with_shape(x)
  if (!mode %in% c("any", typeof(x))) x <- elementwise(paste0("as.", mode), list(x))
  as_plain_result(x)
}

# See summarise().
recorded_summary <- function(x, name, na_rm) {
  if (is.complex(x)) refuse_read(list(x))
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
  can_leave_range <- if (name == "sum") is.integer(x) else !isFALSE(as.logical(na_rm))
  as_plain_result(if (is_whole) recorded_integers(total, can_leave_range) else total)
}

# R would turn to doubles for a result that no integer holds.
recorded_integers <- function(x, can_leave_range = TRUE) {
  if (can_leave_range) {
    is_rare_case(
      abs(x) > .Machine$integer.max,
      "give a double where an integer result is out of range. Multiply the data by 1 first."
    )
  }
  elementwise("as.integer", list(x))
}

# See integer_sums().
recorded_integer_sums <- function(sums) {
  has_overflowed <- .Call(ffi_scan, list(x = abs(sums) > .Machine$integer.max, kind = "max"))
  elementwise("as.integer", list(ifelse(has_overflowed == 1, NA, sums)))
}

# The Summary function `name` of several `parts`.
recorded_summary_of_parts <- function(name, parts, na_rm) {
  finite <- name == "range" && isTRUE(parts[["finite"]])
  if (name == "range") parts[["finite"]] <- NULL
  if (any(vapply(parts, is.complex, NA))) refuse_read(parts)
  x <- recorded_unlist(parts, use.names = FALSE)
  if (finite && is.double(x)) x <- elementwise(".finite", list(x))
  recorded_summary(if (name %in% c("any", "all")) x != 0 else x, name, na_rm || finite)
}
