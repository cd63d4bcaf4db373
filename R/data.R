# Turns data as people have it into the matrices that the engine takes.

# A numeric, integer or logical matrix, plain or on the device, with a row for each observation.
# Dates and times are taken only in columns for which `units` has one: see column_units().
as_data_matrix <- function(x, arg = deparse(substitute(x)), units = NULL) {
  force(arg)
  if (is.data.frame(x)) {
    return(data_frame_matrix(x, arg, units))
  }
  x <- as_numbers(x, c(unname(units), NA)[1], paste0("`", arg, "`"))
  if (inherits(x, "dist") || (isS4(x) && !is_gpu_array(x) && is(x, "Matrix"))) x <- as.matrix(x)
  if (!is_numbers(x) || length(dim(x)) > 2) {
    refuse(x, arg, "a numeric matrix, vector or data frame")
  }
  if (length(dim(x)) == 2) {
    return(if (is.object(x) && !is_gpu_array(x)) as_plain(x) else x)
  }
  row_names <- if (!is.null(names(x))) list(names(x), NULL)
  if (is_gpu_array(x)) {
    with_shape(x, c(length(x), 1), row_names)
  } else {
    matrix(as.vector(x), ncol = 1, dimnames = row_names)
  }
}

data_frame_matrix <- function(x, arg, units) {
  x <- as.data.frame(x)
  places <- cumsum(vapply(x, NCOL, 1))
  for (j in seq_along(x)) {
    column <- .subset2(x, j)
    if (!is.object(column) && is_numbers(column)) next
    label <- paste0("Column `", names(x)[j], "` of `", arg, "`")
    named <- sum(names(units) == names(x)[j], na.rm = TRUE) == 1
    unit <- c(unname(units[if (named) names(x)[j] else places[j]]), NA)[1]
    column <- as_numbers(column, unit, label)
    if (!is_numbers(column)) abort(label, " must be numeric, not ", class(column)[1], ".")
    x[[j]] <- as_plain(column)
  }
  as.matrix(x)
}

# Each column's `mean`, `sd`, `min` and `max`, with `bad_row` and `bad_col`: the first value that is
# not finite, or 0. It takes one threaded pass, on the side where `x` is.
survey_columns <- function(x) .Call(ffi_survey, list(x = x))

# The survey of `x`, or an error that names its first value that is not finite.
check_finite <- function(x, arg = deparse(substitute(x)), hint = "", rows = row_labels(x)) {
  if (length(x) == 0) abort("`", arg, "` has no ", if (NROW(x) == 0) "rows" else "columns", ".")
  survey <- survey_columns(x)
  if (survey$bad_row > 0) {
    value <- .subset2(x, (survey$bad_col - 1) * NROW(x) + survey$bad_row)
    place <- describe_place(x, survey$bad_row, survey$bad_col, arg, rows)
    abort("`", arg, "` has ", format(value), place, ".", if (is.na(value)) hint)
  }
  survey
}

# Does each of these pick out one row or column?
are_usable_names <- function(names) {
  !is.null(names) && !anyDuplicated(names) && !any(names %in% c("", NA))
}

# What the user knows the rows of `x` by: their names, which outlast `subset` and `na.action`, or
# else their numbers from before the `omitted` were left out.
row_labels <- function(x, omitted = NULL) {
  names <- if (is.null(dim(x))) names(x) else rownames(x)
  if (are_usable_names(names)) {
    return(names)
  }
  numbers <- seq_len(NROW(x) + length(omitted))
  if (length(omitted)) numbers[-omitted] else numbers
}

describe_place <- function(x, row, column, arg, rows) {
  known <- format(rows[row], scientific = FALSE)
  if (is.character(rows) && known != sprintf("%.0f", row)) known <- dQuote(rows[row], FALSE)
  name <- if (!identical(colnames(x), arg)) colnames(x)[column]
  label <- if (isTRUE(nzchar(name))) paste0("`", name, "`") else sprintf("%.0f", column)
  paste0(" in row ", known, if (NCOL(x) > 1 || !is.null(name)) paste(", column", label))
}

# The data of a model. `...` are named companions with a row for each row of `x`, such as `y` and
# `weights`, or NULL. It returns `x` as a data matrix, its `survey` and `units`, each companion,
# and `na.action`: the rows that were left out, for naresid() and napredict().
model_data <- function(x, ..., na.action = na.fail, arg = "x", units = column_units(x)) {
  data <- c(list(x = as_data_matrix(x, arg, units)), lapply(list(...), decoded))
  given <- names(Filter(Negate(is.null), data))
  for (name in given[-1]) {
    rows <- NROW(data[[name]])
    if (rows != nrow(data$x)) {
      abort("`", name, "` has ", rows, " rows, and `", arg, "` has ", nrow(data$x), ".")
    }
  }
  omitted <- omitted_rows(data[given], na.action)
  if (!is.null(omitted)) data[given] <- lapply(data[given], take_rows, -as.vector(omitted))

  hint <- " Use `na.action = na.omit` to leave out incomplete rows."
  check <- function(part, name) {
    if (!is_numbers(part)) part <- ifelse(is.na(part), NA, 0)
    check_finite(part, as_typed(name), hint, row_labels(data$x, omitted))
  }
  survey <- check(data$x, arg)
  for (name in given[-1]) check(data[[name]], name)
  c(data, list(survey = survey, units = units, na.action = omitted))
}

omitted_rows <- function(parts, na.action) {
  if (is.character(na.action) && length(na.action) == 1) {
    na.action <- get0(na.action, mode = "function", ifnotfound = na.action)
  }
  check_function(na.action)
  if (identical(na.action, na.fail) || length(parts$x) == 0) {
    return(NULL)
  }
  complete <- Reduce(`&`, lapply(parts, function(part) complete.cases(on_host(part))))
  omitted <- attr(na.action(ifelse(complete, 0, NA)), "na.action")
  if (!is.null(omitted)) names(omitted) <- rownames(parts$x)[omitted] %||% as.vector(omitted)
  omitted
}

take_rows <- function(x, rows) if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]

name_rows <- function(x, names) {
  if (length(dim(x)) == 2) rownames(x) <- names else names(x) <- names
  x
}

check_weights <- function(weights, arg = deparse(substitute(weights)), rows = row_labels(weights)) {
  if (is.null(weights)) {
    return(NULL)
  }
  force(arg)
  weights <- decoded(weights)
  if (!is_numbers(weights) || NCOL(weights) != 1) refuse(weights, arg, "a numeric vector")
  survey <- check_finite(weights, arg, rows = rows)
  if (survey$min < 0) abort("`", arg, "` must not be negative.")
  if (survey$max == 0) abort("`", arg, "` must not all be zero.")
  weights
}

# `newdata` as a data matrix with a model's `count` columns and their `units`, matched by name where
# both have names.
match_columns <- function(newdata, names, count, arg = "newdata", units = NULL) {
  newdata <- decoded(newdata)
  if (count > 1 && is.null(dim(newdata)) && is_numbers(newdata) && length(newdata) == count) {
    newdata <- matrix(as.vector(newdata), 1, dimnames = list(NULL, names(newdata)))
  }
  given <- colnames(newdata)
  if (is.data.frame(newdata) && any(vapply(newdata, NCOL, 1) > 1)) {
    newdata <- as_data_matrix(newdata, arg, units)
    given <- colnames(newdata)
  }
  if (are_usable_names(names) && !is.null(given) && !identical(given, names)) {
    absent <- setdiff(names, given)
    if (length(absent)) abort("`", arg, "` has no column `", absent[1], "`.")
    twice <- intersect(names, given[duplicated(given)])
    if (length(twice)) abort("`", arg, "` has two columns named `", twice[1], "`.")
    newdata <- newdata[, match(names, given), drop = FALSE]
  }
  newdata <- as_data_matrix(newdata, arg, units)
  if (ncol(newdata) != count) {
    abort("`", arg, "` has ", count_of(ncol(newdata), "column"), ", and must have ", count, ".")
  }
  newdata
}

# Applies `predict_rows` to the rows of the data matrix `x` that are finite, and gives NA for the
# rest. `predict_rows` returns a plain vector, factor or matrix, or a list of them, and may be given
# no rows at all.
predict_complete <- function(x, predict_rows) {
  if (nrow(x) == 0 || survey_columns(x)$bad_row == 0) {
    return(predict_rows(x))
  }
  complete <- rowSums(!is.finite(as_plain(x))) == 0
  place <- ifelse(complete, cumsum(complete), NA_integer_)
  pad <- function(part) name_rows(take_rows(part, place), rownames(x))
  result <- predict_rows(take_rows(x, which(complete)))
  if (is.list(result)) lapply(result, pad) else pad(result)
}

# The same, where `predict_rows(x, unchecked = TRUE)` looks at the rows on the device and gives NULL
# if one is unusable. Complete data are then read only once on the host.
predict_unchecked <- function(x, predict_rows) {
  predict_rows(x, TRUE) %||% predict_complete(x, function(rows) predict_rows(rows, FALSE))
}

# Up to `size` of the rows 1 to `n`, at even steps from the first to the last.
even_rows <- function(n, size) unique(round(seq(1, n, length.out = min(n, size))))

# Up to `size` of the rows 1 to `n`, spread evenly without a period, and the same in every run.
spread_rows <- function(n, size) {
  if (size >= n) seq_len(n) else sort(order((seq_len(n) * (sqrt(5) - 1) / 2) %% 1)[seq_len(size)])
}
