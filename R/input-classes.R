#' Dates, durations and other classed data
#'
#' How the package reads data that have a class. The same rules hold for arrays, arguments, the
#' variables of a formula, and `newdata` alike.
#'
#' | Class | Means |
#' |---|---|
#' | `integer64`, of bit64 | its numbers |
#' | labelled data, of haven | their values, with `NA` for the codes that they declare missing |
#' | `Date` | days since 1970 |
#' | `POSIXct`, `POSIXlt` | seconds since 1970 |
#' | `difftime`, and `units` | numbers in its own unit |
#' | a factor, in a formula | the levels that complete rows have; another in `newdata` is an error |
#'
#' A model keeps the unit of each column, and converts `newdata` to it: hours to minutes, or times
#' to dates. Its parameters, such as centres and bandwidths, are in that unit, and so are plain
#' numbers in `newdata`. A date or a duration is an error where the model was fitted to plain
#' numbers, and in a [gpu_array()], which keeps no unit. A factor response keeps all its levels, so
#' that predictions can be compared with it.
#'
#' A fit of [gpu_lm()] or [gpu_glm()] is R's own, and converts only the variables that were classed
#' when it was fitted.
#'
#' @return Classed data are converted to plain numbers, in the units of the table.
#' @seealso [cudastat-models]
#' @examples
#' trips <- data.frame(time = as.difftime(c(20, 30, 45, 70), units = "mins"), cost = c(2, 3, 4, 7))
#' fit <- gpu_ksmooth(trips["time"], trips$cost)
#' predict(fit, data.frame(time = as.difftime(0.5, units = "hours")))
#' @name cudastat-input
NULL

# decoded(), unit_of() and in_unit() use only base R and each other, since a fit of gpu_lm() carries
# copies of them.

is_encoded <- function(x) inherits(x, c("integer64", "haven_labelled"))

# Can `x` be read as the numbers that it stores?
is_numbers <- function(x) (is.numeric(x) || is.logical(x)) && !(is.object(x) && is_encoded(x))

# `x` without a class that only changes how values are stored. Anything else stays as it is.
decoded <- function(x) {
  if (!is.object(x) || !inherits(x, c("integer64", "haven_labelled"))) {
    return(x)
  }
  shape <- attributes(x)[intersect(c("dim", "dimnames", "names"), names(attributes(x)))]
  if (inherits(x, "integer64")) {
    loadNamespace("bit64") # for its method
    return(`attributes<-`(as.double(x), shape))
  }
  values <- `attributes<-`(unclass(x), shape)
  absent <- values %in% attr(x, "na_values")
  range <- attr(x, "na_range")
  if (!is.null(range)) absent <- absent | values >= range[1] & values <= range[2]
  replace(values, which(absent), NA)
}

# A string, or NA for what has no unit.
unit_of <- function(x) {
  if (inherits(x, "Date")) {
    "Date"
  } else if (inherits(x, "POSIXt")) {
    "POSIXct"
  } else if (inherits(x, c("difftime", "units"))) {
    as.character(units(x))
  } else {
    NA_character_
  }
}

# `x`, decoded, with the class of its kind and the `unit` that a model was fitted in. Plain numbers
# are taken to be in that unit already. `label` is what an error calls `x`.
in_unit <- function(x, unit, label) {
  x <- decoded(x)
  own <- unit_of(x)
  if (own %in% "POSIXct") x <- as.POSIXct(x)
  if (is.na(own) || identical(own, unit) || is.na(unit) && inherits(x, "units")) {
    return(x)
  }
  converted <- if (own == "Date" && unit %in% "POSIXct") {
    .POSIXct(unclass(x) * 86400, "UTC")
  } else if (own == "POSIXct" && unit %in% "Date") {
    clock <- as.POSIXlt(x)
    as.Date(clock) + (clock$hour + clock$min / 60 + clock$sec / 3600) / 24
  } else if (!is.na(unit) && !any(c(own, unit) %in% c("Date", "POSIXct"))) {
    if (inherits(x, "difftime")) x <- .difftime(unclass(x), own) # hms keeps to seconds
    tryCatch(`units<-`(x, unit), error = function(e) NULL)
  }
  if (is.null(converted)) {
    wanted <- if (is.na(unit)) "plain numbers" else paste("in", unit)
    text <- paste0(label, " must be ", wanted, ", not a ", class(x)[1], ".")
    stop(errorCondition(text, class = c("cudastat_error_argument", "cudastat_error")))
  }
  converted
}

# The numbers of `x` in `unit`. What is not numbers stays as it is, for the caller to refuse.
as_numbers <- function(x, unit = unit_of(x), label = "`x`") {
  if (!is.object(x) || is_gpu_array(x)) {
    return(x)
  }
  x <- in_unit(x, unit, label)
  if (is.na(unit_of(x))) x else as_plain(x)
}

# The unit of each column of a vector, matrix or data frame; NULL if none has one.
column_units <- function(x) {
  columns <- if (is.data.frame(x)) x else list(x)
  units <- rep(vapply(columns, unit_of, ""), vapply(columns, NCOL, 1))
  if (!all(is.na(units))) units
}
