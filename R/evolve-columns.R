# What the columns of an evolved model are called. Its own code knows them as x1, x2 and so on. For
# the user, each column is described by a list with:
#   code      R code that gives it from the user's variables
#   variable  for a factor's column, the factor's code, with its `levels`, whether it `is_ordered`,
#             and the `level` that the column marks
#   is_flag   is it TRUE or FALSE?

column_symbol <- function(column) as.name(paste0("x", column))

# An environment in which a model's own code can be evaluated on the rows of `x`.
column_variables <- function(x) {
  dimnames(x) <- NULL # each column would get a copy of the rows' names
  columns <- lapply(seq_len(ncol(x)), function(j) as.vector(x[, j], "double"))
  list2env(setNames(columns, paste0("x", seq_len(ncol(x)))), parent = baseenv())
}

in_users_terms <- function(code, columns) {
  if (is.name(code)) {
    return(bracketed_code(columns[[as.integer(substring(as.character(code), 2))]]$code))
  }
  if (is.call(code)) code[-1] <- lapply(as.list(code)[-1], in_users_terms, columns)
  code
}

bracketed_code <- function(code) {
  is_infix <- is.call(code) && is.name(code[[1]]) && grepl("^[-+*/^<>=!&|%:]", code[[1]])
  if (is_infix) call("(", code) else code
}

# The code that tests a factor for the levels at the places `chosen`.
level_test <- function(variable, levels, chosen) {
  others <- levels[-chosen]
  is_negated <- length(others) > 0 && length(others) < length(chosen)
  named <- if (is_negated) others else levels[chosen]
  if (length(named) == 1 && !anyNA(levels)) {
    return(call(if (is_negated) "!=" else "==", variable, named))
  }
  test <- call("%in%", variable, as.call(c(quote(c), as.list(named))))
  if (is_negated) call("!", call("(", test)) else test
}

# Arithmetic on a date, a duration or 64-bit integers is not that on their numbers.
plain_number_code <- function(code, unit, is_classed) {
  if (isTRUE(unit %in% c("secs", "mins", "hours", "days", "weeks"))) {
    call("as.numeric", code, units = unit)
  } else if (is_classed || !is.na(unit)) {
    call("as.numeric", code)
  } else {
    code
  }
}

# For the matrix `x` that was made of `given`.
plain_columns <- function(x, given, units) {
  names <- column_labels(x)
  if (!are_usable_names(names)) names <- column_labels(unname(x))
  lapply(seq_along(names), function(j) {
    values <- if (is.data.frame(given)) given[[names[j]]]
    code <- plain_number_code(as.name(names[j]), c(unname(units[j]), NA)[1], is_encoded(values))
    list(code = code, is_flag = is.logical(values) || is.logical(x))
  })
}

# The columns that variable `i` of a formula gives.
variable_descriptions <- function(i, design, data) {
  class <- attr(design$terms, "dataClasses")[i]
  code <- attr(design$terms, "predvars")[[i + 1]]
  if (is_call_to(code, "I")) code <- code[[2]]
  levels <- design$levels[[names(class)]]
  if (!is.null(levels)) {
    variable <- bracketed_code(code)
    return(lapply(seq_along(levels), function(level) {
      list(
        code = level_test(variable, levels, level), variable = variable, levels = levels,
        level = level, is_ordered = class == "ordered", is_flag = TRUE
      )
    }))
  }
  if (startsWith(class, "nmatrix.")) {
    count <- as.numeric(sub("nmatrix.", "", class, fixed = TRUE))
    code <- bracketed_code(code)
    return(lapply(as.double(seq_len(count)), function(j) list(code = bquote(.(code)[, .(j)]))))
  }
  name <- if (is.name(code)) as.character(code) else ""
  is_classed <- class == "other" || is.list(data) && is_encoded(data[[name]])
  code <- plain_number_code(code, unname(design$units[name]), is_classed)
  list(list(code = code, is_flag = class == "logical"))
}

# For the model matrix of a formula. In an interaction, the first variable changes fastest.
formula_columns <- function(design, data) {
  factors <- attr(design$terms, "factors")
  interact <- function(a, b) {
    Map(function(a, b) {
      list(code = call("*", call("as.numeric", a$code), bracketed_code(b$code)))
    }, rep(a, length(b)), rep(b, each = length(a)))
  }
  unlist(recursive = FALSE, lapply(seq_len(ncol(factors)), function(term) {
    variables <- unname(which(factors[, term] > 0))
    Reduce(interact, lapply(variables, variable_descriptions, design, data))
  }))
}
