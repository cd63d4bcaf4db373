# The data of gpu_nls(). A layout says how they make fits: `points` rows by `fits` columns, or, with
# `by`, `points` rows of which each has a `group` among the `fits` rows of `keys`. The
# `columns` of a grouped response lie end to end, and the last key names them.

curve_limits <- list(parameters = 20, predictors = 32, points = 2^24)

refuse_too_many <- function(count, what) {
  abort("A formula has at most ", curve_limits[[what]], " ", what, ", not ", count, ".")
}

format_key <- function(keys, row) toString(vapply(keys[row, , drop = FALSE], format, ""))

as_curve_data <- function(data, arg = "data") {
  if (is.matrix(data) && !is.null(colnames(data))) data <- as.data.frame(as_plain(data))
  if (is_chunks(data)) refuse(data, arg, "a data frame or a list")
  if (is.environment(data)) data <- as.list(data)
  if (!is.null(data) && !is.list(data)) refuse(data, arg, "a data frame or a list")
  data
}

by_names <- function(by, data) {
  if (inherits(by, "formula")) by <- all.vars(by)
  if (!is.null(by) && (!is.character(by) || length(by) == 0 || anyNA(by))) {
    refuse(by, "by", "the names of columns of `data`")
  }
  absent <- setdiff(by, names(data))
  if (length(absent)) abort("`by` names `", absent[1], "`, which is not a column of `data`.")
  grouped <- if (inherits(data, "grouped_df")) setdiff(names(attr(data, "groups")), ".rows")
  by <- union(setdiff(grouped, by), by)
  if (length(by)) by
}

# The keys that are columns of the data.
data_keys <- function(layout) {
  if (is.null(layout$columns)) layout$keys else layout$keys[-length(layout$keys)]
}

# The row of `x`, such as `start`, for each fit, if it is a data frame with the `by` columns.
rows_by_key <- function(x, layout, arg = "start") {
  if (is.null(layout$keys) || !is.data.frame(x) || !all(names(data_keys(layout)) %in% names(x))) {
    return(x)
  }
  keys <- layout$keys[intersect(names(layout$keys), names(x))]
  rows <- match_keys(keys, x[names(keys)])
  if (anyNA(rows)) {
    abort("`", arg, "` has no row for the group ", format_key(keys, which(is.na(rows))[1]), ".")
  }
  x[rows, setdiff(names(x), names(keys)), drop = FALSE]
}

# Numbers the distinct rows of the list `keys` in sorted order, with NA last.
group_codes <- function(keys) {
  codes <- lapply(unname(keys), function(key) {
    match(key, sort(unique(key), na.last = TRUE, method = "radix"))
  })
  Reduce(function(a, b) group_codes(list((a - 1) * max(b, 0) + b)), codes)
}

# For each row of `wanted`, the row of `keys` that equals it, or NA.
match_keys <- function(wanted, keys) {
  codes <- group_codes(lapply(names(keys), function(name) {
    c(match(keys[[name]], keys[[name]]), match(wanted[[name]], keys[[name]]))
  }))
  match(codes[nrow(keys) + seq_along(wanted[[names(keys)[1]]])], codes[seq_len(nrow(keys))])
}

curve_layout <- function(variables, keys = NULL) {
  for (name in names(variables)) {
    x <- variables[[name]]
    if (!is.atomic(x) || length(dim(x)) > 2) refuse(x, name, "a vector or a matrix")
  }
  if (length(keys)) {
    return(grouped_layout(variables, keys))
  }
  longest <- function(sizes) if (all(sizes == 1)) 1L else sizes[sizes != 1][[1]]
  layout <- list(
    points = longest(vapply(variables, NROW, 0L)), fits = longest(vapply(variables, NCOL, 0L))
  )
  for (name in names(variables)) check_in_layout(variables[[name]], name, layout)
  layout
}

grouped_layout <- function(variables, keys) {
  layout <- list(points = NROW(keys[[1]]), fits = 1L)
  for (name in names(keys)) {
    key <- keys[[name]]
    if (!is.atomic(key) || is.raw(key) || is.complex(key) || !is.null(dim(key))) {
      refuse(key, name, "a vector of keys")
    }
    if (length(key) != layout$points) abort("The columns in `by` differ in length.")
  }
  layout$fits <- curve_layout(variables)$fits
  for (name in names(variables)) check_in_layout(variables[[name]], name, layout)
  group <- group_codes(keys)
  fits <- max(group, 0L)
  first <- match(seq_len(fits), group)
  list(points = layout$points, fits = fits, group = group, keys = list2DF(lapply(keys, `[`, first)))
}

# Adds the `layout`, with the columns of a `cbind()` in the response as one more variable.
with_layout <- function(model, keys) {
  if (length(model$variables) == 0) abort("`formula` has no variable with data.")
  model <- bind_response(model, keys)
  model$layout <- curve_layout(model$variables, keys)
  wide <- Filter(function(x) NCOL(x) != 1, model$variables)
  if (length(keys) == 0 || length(wide) == 0) {
    return(model)
  }
  responses <- wide[intersect(names(wide), all.vars(model$response))]
  if (length(responses) == 0) {
    abort("`", names(wide)[1], "` is a matrix, which goes with `by` only if the response is one.")
  }
  labels <- response_labels(responses[[1]])
  model$variables <- lapply(model$variables, stack_columns, model$layout$points, length(labels))
  model$layout <- stacked_layout(model$layout, labels)
  model
}

bind_response <- function(model, keys) {
  bound <- list()
  model$response <- rewrite(model$response, function(part) {
    if (is_call_to(part, "cbind") && length(part) > 1) {
      bound[[deparse1(part)]] <<- bind_columns(as.list(part)[-1], model, keys)
      as.name(deparse1(part))
    }
  })
  if (length(bound)) {
    used <- unlist(lapply(c(model$response, model$terms), all.vars))
    variables <- c(model$variables, bound)
    model$variables <- variables[intersect(names(variables), used)]
  }
  model
}

bind_columns <- function(parts, model, keys) {
  used <- function(code) model$variables[intersect(names(model$variables), all.vars(code))]
  rows <- vapply(used(as.call(c(quote(list), parts))), NROW, 0L)
  columns <- lapply(parts, function(part) {
    layout <- curve_layout(used(part), keys)
    if (length(keys) == 0) layout$points <- max(rows, 1L)
    for (name in names(used(part))) check_in_layout(model$variables[[name]], name, layout)
    if (length(keys) && !is_elementwise(part) && any(vapply(used(part), NCOL, 0L) != 1)) {
      abort("Cannot compute ", short_code(part), " for each group within `cbind()`.")
    }
    on_host(evaluate_term(part, model$variables, layout, model$env))
  })
  labels <- vapply(parts, term_name, "")
  named <- nzchar(names(parts) %||% "")
  do.call(cbind, setNames(columns, replace(labels, named, names(parts)[named])))
}

response_labels <- function(x) {
  labels <- colnames(x)
  if (is.null(labels) || any(labels %in% c(NA, ""))) labels <- seq_len(ncol(x))
  labels <- make.unique(as.character(labels))
  factor(labels, labels)
}

stack_columns <- function(x, rows, columns) {
  x <- fill_points(on_host(x), rows)
  if (NCOL(x) == 1) rep(x, columns) else x[seq_along(x)]
}

stacked_layout <- function(layout, labels) {
  columns <- length(labels)
  keys <- c(
    lapply(layout$keys, `[`, rep(seq_len(layout$fits), each = columns)),
    list(response = rep(labels, layout$fits))
  )
  list(
    points = layout$points * columns, fits = layout$fits * columns,
    group = stacked_groups(layout$group, columns),
    keys = list2DF(setNames(keys, make.unique(names(keys)))), columns = columns
  )
}

stacked_groups <- function(group, columns) {
  rep((group - 1L) * columns, columns) + rep(seq_len(columns), each = length(group))
}

# The `response`, with a column for each fit unless there are groups, and the `predictors`.
curve_values <- function(model, layout) {
  if (length(model$terms) > curve_limits$predictors) {
    refuse_too_many(length(model$terms), "predictors")
  }
  longest <- if (is.null(layout$group)) layout$points else max(tabulate(layout$group))
  if (layout$points == 0) abort("The data have no rows.")
  if (longest > curve_limits$points) abort("A curve has at most 2^24 points, not ", longest, ".")
  value_of <- function(expr) evaluate_term(expr, model$variables, layout, model$env)
  response <- value_of(model$response)
  if (is.null(layout$group) && NCOL(response) != layout$fits) {
    response <- matrix(rep(as.vector(response), layout$fits), layout$points)
  }
  list(response = response, predictors = lapply(model$terms, value_of))
}

check_in_layout <- function(x, name, layout) {
  if (!NROW(x) %in% c(1, layout$points)) {
    abort("`", name, "` has ", NROW(x), " rows, and the other variables have ", layout$points, ".")
  }
  if (!NCOL(x) %in% c(1, layout$fits)) {
    abort("`", name, "` has ", NCOL(x), " columns, and there are ", layout$fits, " fits.")
  }
}

# `x` with a row for each point, and one column or one for each fit.
fill_points <- function(x, points) {
  if (NCOL(x) == 1 && !is_gpu_array(x)) {
    if (length(x) == points && is.null(dim(x))) x else rep(x, length.out = points)
  } else if (NROW(x) == points) {
    x
  } else {
    matrix(rep(as.vector(x), each = points), points, NCOL(x))
  }
}

# The value of `expr`, computed for each fit by itself where that makes a difference.
evaluate_term <- function(expr, variables, layout, env) {
  variables <- variables[intersect(names(variables), all.vars(expr))]
  variables <- lapply(variables, fill_points, layout$points)
  if (!is.name(expr)) variables <- lapply(variables, on_host)
  evaluate <- function(values, points) {
    value <- tryCatch(eval(expr, values, env), error = function(e) {
      abort("Cannot compute ", short_code(expr), " in `formula`: ", conditionMessage(e))
    })
    value <- as_numbers(value)
    columns <- c(1, vapply(values, NCOL, 0L))
    if (!is_numbers(value) || !NROW(value) %in% c(1, points) || !NCOL(value) %in% columns) {
      abort(short_code(expr), " in `formula` must be numbers, one for each observation.")
    }
    fill_points(value, points)
  }
  own <- vapply(variables, NCOL, 0L) != 1
  if (is_elementwise(expr) || layout$fits <= 1 || (is.null(layout$group) && !any(own))) {
    evaluate(variables, layout$points)
  } else if (is.null(layout$group)) {
    matrix(nrow = layout$points, vapply(seq_len(layout$fits), function(fit) {
      variables[own] <- lapply(variables[own], function(x) x[, fit])
      as.double(evaluate(variables, layout$points))
    }, numeric(layout$points)))
  } else {
    rows <- split(seq_len(layout$points), layout$group)
    value <- numeric(layout$points)
    value[unlist(rows, use.names = FALSE)] <- unlist(use.names = FALSE, lapply(rows, function(own) {
      evaluate(lapply(variables, `[`, own), length(own))
    }))
    value
  }
}
