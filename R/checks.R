# Checks of single arguments. Each names the argument as its caller does, and returns the value in
# its plain form.

describe_value <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is.atomic(x) && length(x) == 1 && !is.object(x)) {
    if (is.character(x)) encodeString(strtrim(x, 40), quote = "\"") else format(x, digits = 15)
  } else if ((is.object(x) && !is_gpu_array(x)) || !(is.atomic(x) || is.list(x))) {
    paste0("an object of class ", class(x)[1])
  } else if (is.list(x)) {
    paste("a list of length", length(x))
  } else if (is.array(x)) {
    paste("a", mode(x), "array of", paste(dim(x), collapse = " x "))
  } else {
    paste("a", mode(x), "vector of length", length(x))
  }
}

refuse <- function(x, arg, wanted) {
  abort("`", arg, "` must be ", wanted, ", not ", describe_value(x), ".")
}

is_number <- function(x) is.numeric(x) && length(x) == 1 && !is.na(as.vector(decoded(x)))

# One number as a plain double, and anything else as NA.
as_number <- function(x) if (is_number(x)) as.vector(decoded(x), "double") else NA

check_flag <- function(x, arg = deparse(substitute(x))) {
  if (!isTRUE(x) && !isFALSE(x)) refuse(x, arg, "TRUE or FALSE")
  isTRUE(x)
}

# One finite number in [min, max]; `above` and `below` are bounds that it may not reach.
check_number <- function(x, min = -Inf, max = Inf, above = -Inf, below = Inf,
                         arg = deparse(substitute(x))) {
  value <- as_number(x)
  if (!isTRUE(value >= min && value <= max && value > above && value < below)) {
    bounds <- c("at least" = min, above = above, "at most" = max, below = below)
    bounds <- bounds[is.finite(bounds)]
    wanted <- paste(names(bounds), bounds, collapse = " and ")
    refuse(x, arg, paste(c("one finite number", wanted[nzchar(wanted)]), collapse = ", "))
  }
  value
}

check_count <- function(x, min = 1, max = .Machine$integer.max, arg = deparse(substitute(x))) {
  value <- as_number(x)
  if (!isTRUE(value >= min && value <= max && value == floor(value))) {
    refuse(x, arg, sprintf("a whole number from %.0f to %.0f", min, max))
  }
  if (max <= .Machine$integer.max) as.integer(value) else value
}

check_string <- function(x, arg = deparse(substitute(x))) {
  if (!is.character(x) || length(x) != 1 || is.na(x)) refuse(x, arg, "one string")
  as.vector(x)
}

check_function <- function(x, arg = deparse(substitute(x))) {
  if (!is.function(x)) refuse(x, arg, "a function")
  x
}

# The names of the arguments that have no default, or else of the first.
required_arguments <- function(f, arg) {
  formal <- formals(args(f) %||% function(x) NULL)
  if (length(formal) == 0) abort("`", arg, "` must take at least one argument.")
  required <- vapply(formal, is_empty_argument, NA) & names(formal) != "..."
  names(formal)[if (any(required)) required else 1]
}

check_layer_sizes <- function(sizes, arg) {
  sizes <- decoded(sizes)
  if (is.null(sizes) || (is.numeric(sizes) && identical(as.vector(sizes, "double"), 0))) {
    return(integer())
  }
  if (!is.numeric(sizes) || length(sizes) > 1000) refuse(sizes, arg, "up to 1000 whole numbers")
  vapply(as.vector(sizes), check_count, 0L, max = 1e6, arg = arg)
}

# As match.arg(): by default the choices are those in the caller's signature.
check_choice <- function(x, choices = NULL, arg = deparse(substitute(x))) {
  choices <- choices %||% eval(formals(sys.function(sys.parent()))[[arg]])
  if (identical(x, choices)) {
    return(choices[1])
  }
  found <- if (is.character(x) && length(x) == 1) pmatch(x, choices) else NA
  if (is.na(found)) refuse(x, arg, paste("one of", toString(dQuote(choices, FALSE))))
  choices[found]
}

# The precision that was asked for; if NULL, that of the device arrays in `...`; else `default`.
check_precision <- function(precision, ..., default = "double") {
  if (!is.null(precision)) {
    return(check_choice(precision, c("double", "single")))
  }
  common_precision(list(...), default)
}

# What callers pass to any model's method, with the values that ask for what ours do anyway.
usual_method_arguments <- list(
  coef = list(complete = c(TRUE, FALSE)), vcov = list(complete = c(TRUE, FALSE)),
  nobs = list(use.fallback = c(TRUE, FALSE)), residuals = list(type = "response")
)

check_method_dots <- function(generic, ...) {
  given <- list(...)
  usual <- usual_method_arguments[[generic]]
  for (name in intersect(names(given), names(usual))) {
    if (!isTRUE(given[[name]] %in% usual[[name]])) {
      refuse(given[[name]], name, paste(vapply(usual[[name]], deparse, ""), collapse = " or "))
    }
  }
  refuse_unused(substitute(list(...)), names(usual))
}

check_digits <- function(digits) check_count(digits, max = 22)

# Printing a list hands print.default()'s arguments to each element, whatever it is.
check_print_dots <- function(...) {
  refuse_unused(substitute(list(...)), names(formals(print.default)))
}

# Refuses what a method's `...` would swallow, such as a misspelt argument.
check_dots_empty <- function(...) {
  if (...length() > 0) {
    is_fitted <- identical(parent.frame()$.Generic, "fitted")
    refuse_unused(substitute(list(...)), hint = if (is_fitted) " For new data, use `predict()`.")
  }
}

# Refuses an argument of the call `dots` that is not `known`: by its name, or else as it was typed.
refuse_unused <- function(dots, known = NULL, hint = NULL) {
  dots <- as.list(dots)[-1]
  unused <- dots[!(names(dots) %||% character(length(dots))) %in% known]
  if (length(unused) == 0) {
    return(invisible())
  }
  code <- if (is.language(unused[[1]])) deparse(unused[[1]], nlines = 1)
  typed <- c(setdiff(names(unused), ""), code)
  shown <- if (length(typed)) paste0("`", typed[1], "`") else describe_value(unused[[1]])
  abort("Unused argument: ", if (shown == "``") "an empty one" else shown, ".", hint)
}
