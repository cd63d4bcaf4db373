# The data of a network, such as gpu_mlp() or gpu_rbf(): responses and validation.

# A factor, or a plain numeric matrix in `units`.
as_response <- function(y, arg, units) {
  if (is.data.frame(y) && length(y) == 1 && !is.numeric(y[[1]]) && is.null(units)) y <- y[[1]]
  y <- decoded(on_host(y))
  if (is.factor(y)) {
    return(y)
  }
  if (is.character(y) && NCOL(y) == 1) {
    # In the same order in every locale.
    return(factor(as.vector(y), sort(unique(as.vector(y)), method = "radix")))
  }
  if (is.logical(y) && NCOL(y) == 1) {
    return(factor(as.vector(y), c(FALSE, TRUE)))
  }
  if (!is_numbers(y) && !is.data.frame(y) && is.na(unit_of(y))) {
    refuse(y, arg, "a factor, or numbers")
  }
  as_data_matrix(y, arg, units)
}

# One for each class, or for each column of numbers.
count_outputs <- function(y) max(nlevels(y), NCOL(y))

# `y` with the classes or the columns of the response `like`.
conform_response <- function(y, like, arg) {
  if (is.factor(y) != is.factor(like)) {
    abort("`", arg, "` must be ", if (is.factor(like)) "classes." else "numbers.")
  }
  if (!is.factor(y)) {
    return(match_columns(y, if (ncol(like) > 1) colnames(like), ncol(like), arg))
  }
  new <- setdiff(levels(droplevels(y)), levels(like))
  if (length(new)) abort("`", arg, "` has a class that the model has not: \"", new[1], "\".")
  factor(y, levels(like), ordered = is.ordered(like), exclude = NULL)
}

# As model_data(), with `y_survey` for numbers. The surveys leave out rows of no weight. `like` is a
# fit, or other data, whose columns and classes these must have.
network_data <- function(x, y, weights, na.action, like = NULL, prefix = "") {
  arg <- paste0(prefix, c("x", "y", "weights"))
  units <- like %||% list(units = column_units(x), y_units = column_units(y))
  y <- as_response(y, arg[2], units$y_units)
  weights <- decoded(weights)
  if (!is.null(like)) {
    x <- match_columns(x, like$input_names, like$inputs, arg[1], units[["units"]])
    y <- conform_response(y, like$y, arg[2])
  }
  if (!is.null(weights) && !is_numbers(weights)) refuse(weights, arg[3], "a numeric vector")
  data <- model_data(
    x,
    y = y, weights = as_plain(weights), na.action = na.action, arg = arg[1],
    units = units[["units"]]
  )
  data$y_units <- units$y_units
  data["weights"] <- list(as.vector(check_weights(data$weights, arg[3])))
  if (is.factor(data$y) && nlevels(data$y) < 2) {
    abort("`", as_typed("y"), "` must have at least two classes.")
  }

  counted <- identity
  if (any(data$weights == 0)) {
    counted <- function(part) take_rows(part, which(data$weights > 0))
    data$survey <- survey_columns(counted(data$x))
  }
  if (!is.factor(data$y)) data$y_survey <- survey_columns(counted(data$y))
  data$input_names <- like$input_names %||% colnames(data$x)
  data$inputs <- ncol(data$x)
  data
}

# The same, where inputs may be missing. In `x`, each column's known values stand in for the rest,
# so that its scale is theirs. `incomplete` is `x` with its gaps.
incomplete_network_data <- function(x, y, weights, na.action, like = NULL, prefix = "") {
  arg <- paste0(prefix, "x")
  units <- if (is.null(like)) column_units(x) else like[["units"]]
  incomplete <- x <- as_plain(if (is.null(like)) {
    as_data_matrix(x, arg, units)
  } else {
    match_columns(x, like$input_names, like$inputs, arg, units)
  })
  for (j in which(colSums(is.na(x)) > 0)) {
    gaps <- is.na(x[, j])
    x[gaps, j] <- if (all(gaps)) 0 else rep_len(x[!gaps, j], sum(gaps))
  }
  data <- network_data(x, y, weights, na.action, like, prefix)
  data["units"] <- list(units)
  omitted <- as.vector(data$na.action)
  data$incomplete <- if (length(omitted)) take_rows(incomplete, -omitted) else incomplete
  data
}

# As column_scaling(), for the inputs. Where some are stray, they have no say in it, and `limits`
# has a column for each input, with the range that it is held to.
input_scaling <- function(data, standardize, robust = TRUE) {
  if (!standardize || !robust) {
    return(column_scaling(data$survey, standardize))
  }
  counted <- if (any(data$weights == 0)) take_rows(data$x, which(data$weights > 0)) else data$x
  bulk <- survey_bulk(counted, data$survey)
  limits <- rbind(bulk$low, bulk$high)
  c(column_scaling(bulk), list(limits = if (any(is.finite(limits))) limits))
}

within_limits <- function(x, limits) {
  if (is.null(limits)) x else clamp_columns(x, limits[1, ], limits[2, ])
}

are_limits <- function(limits, inputs) {
  is.null(limits) ||
    identical(dim(limits), c(2L, inputs)) && isTRUE(all(limits[1, ] <= limits[2, ]))
}

describe_network_data <- function(data) {
  fields <- c("inputs", "input_names", "y", "weights", "y_units")
  lapply(setNames(nm = fields), function(name) data[[name]])
}

# Scaled so that those above zero have a mean of 1.
relative_weights <- function(weights) {
  weights <- weights / max(weights)
  weights / mean(weights[weights > 0])
}

# The rows of `data` to train on (`members`), and those to validate on (`held_out`), which may lie
# past its end, in `more`. Either lot's weights have a mean of 1. `read` made `data`.
split_for_validation <- function(data, validation, na.action, previous, read = network_data) {
  rows <- nrow(data$x)
  weights <- data$weights %||% rep(1, rows)
  members <- which(weights > 0)
  more <- NULL
  if (is.list(validation)) {
    if (is.data.frame(validation) || !all(c("x", "y") %in% names(validation))) {
      abort("`validation` must be a share, a list of `x` and `y`, or with a formula a data frame.")
    }
    more <- read(
      validation[["x"]], validation[["y"]], validation[["weights"]], na.action, data, "validation$"
    )
    weights <- c(weights, more$weights %||% rep(1, nrow(more$x)))
    held_out <- rows + which(weights[-seq_len(rows)] > 0)
  } else {
    held_out <- hold_out(members, validation, if (identical(previous$y, data$y)) previous)
    members <- members[!members %in% held_out]
  }
  for (lot in Filter(length, list(members, held_out))) {
    weights[lot] <- relative_weights(weights[lot])
  }
  list(
    members = members, held_out = held_out, more = more, weights = weights[seq_len(rows)],
    more_weights = weights[-seq_len(rows)]
  )
}

# A fit that goes on with the same data holds out the same rows, which it has never seen.
hold_out <- function(rows, share, previous) {
  before <- rows[rows %in% previous$validation_rows]
  share <- if (!is.null(share)) check_number(share, min = 0, below = 1, arg = "validation")
  count <- if (is.null(share)) length(before) else max(round(share * length(rows)), share > 0)
  if (count >= length(rows)) abort("`validation` leaves no rows to train on.")
  if (count == length(before)) before else sort(rows[sample.int(length(rows), count)])
}

name_outputs <- function(outputs, y, row_names) {
  dimnames(outputs) <- list(row_names, if (is.factor(y)) levels(y) else colnames(y))
  outputs
}

# `outputs` are for the rows of `data` and then those of split$more.
describe_split <- function(outputs, data, split) {
  own <- seq_len(nrow(data$x))
  more <- split$more
  validation <- if (!is.null(more)) {
    list(y = more$y, outputs = outputs[-own, , drop = FALSE], weights = more$weights)
  }
  if (!is.null(more)) outputs <- take_rows(outputs, own)
  list(
    fitted.values = name_outputs(outputs, data$y, rownames(data$x)),
    validation_rows = if (is.null(more)) split$held_out else integer(), validation_set = validation
  )
}
