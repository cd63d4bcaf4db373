# The data of gpu_nls(). A layout says how they make fits: `points` rows by `fits` columns, or, with
# `by`, `points` rows of which each has a `group` among the `fits` rows of `keys`.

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
  unique(by)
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
  for (name in names(variables)) {
    if (NCOL(variables[[name]]) != 1) abort("`", name, "` is a matrix, which cannot go with `by`.")
    check_in_layout(variables[[name]], name, layout)
  }
  group <- group_codes(keys)
  fits <- max(group, 0L)
  first <- match(seq_len(fits), group)
  list(points = layout$points, fits = fits, group = group, keys = list2DF(lapply(keys, `[`, first)))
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
    if (!is_numbers(value) || !NROW(value) %in% c(1, points)) {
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

# Groups go to the engine as the columns of matrices, padded with NA. Those whose sizes are within a
# factor of two go together. Each batch has its `fits`, and the `rows` of the data as such a matrix.
group_batches <- function(layout) {
  sizes <- tabulate(layout$group, layout$fits)
  sorted <- order(layout$group, method = "radix")
  before <- cumsum(sizes) - sizes
  lapply(split(seq_len(layout$fits), as.integer(ceiling(log2(pmax(sizes, 4))))), function(fits) {
    points <- max(sizes[fits])
    rows <- matrix(NA_integer_, points, length(fits))
    places <- sequence(sizes[fits], from = (seq_along(fits) - 1) * points + 1)
    rows[places] <- sorted[sequence(sizes[fits], from = before[fits] + 1)]
    list(fits = fits, rows = rows)
  })
}
