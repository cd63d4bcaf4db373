# k-means on data that come in pieces, or that the workers of a cluster hold. The engine sweeps
# one piece, and this combines the sums. A `source` is what cluster_data() gives, with the
# `workers`; for gpu_chunks, its `x` has the columns but no rows.

# Divides checked data among the workers of `cl`.
share_rows <- function(data, cl, frame = parent.frame()) {
  shares <- lapply(split_evenly(nrow(data$x), count_workers(cl)), function(rows) {
    x <- as_plain(data$x[rows, , drop = FALSE])
    list(data = unname(x), parts = list(list(first = rows[1] - 1, weights = data$weights[rows])))
  })
  workers <- start_workers(cl, shares, frame)
  ask_workers(workers, hold_rows, if (identical(precision_of(data$x), "single")) "single")
  workers
}

hold_rows <- function(share, precision) {
  x <- share$data
  share$data <- if (is.null(precision)) keep_on_device(x) else gpu_array(x, precision)
  NULL
}

# Reads every piece once, to check it and to learn the size and the range of the whole.
open_pieces <- function(x, cl, weights, precision, na.action, frame = parent.frame()) {
  precision <- check_precision(precision)
  workers <- start_workers(cl, share_out(x, count_workers(cl)), frame)
  parts <- unlist(ask_workers(workers, each_piece, survey_piece, na.action), recursive = FALSE)
  given <- vapply(parts, `[[`, 0, "given")
  rows <- given - lengths(lapply(parts, `[[`, "omitted"))
  if (sum(rows) == 0) abort("`x` has no rows.")
  if (sum(given) > .Machine$integer.max) abort("`x` has more than 2^31 - 1 rows.")
  omitted <- unlist(Map(function(part, first) first + part$omitted, parts, cumsum(given) - given))
  if (length(omitted)) {
    class(omitted) <- class(Find(length, lapply(parts, `[[`, "omitted")))
    names(omitted) <- as.vector(omitted)
  }
  if (!is.null(weights) && length(check_weights(weights)) != sum(given)) {
    abort("`weights` has ", length(weights), " rows, and `x` has ", sum(given), ".")
  }
  weights <- scale_weights(if (length(omitted)) weights[-as.vector(omitted)] else weights)

  columns <- parts[[which(rows > 0)[1]]]$figures[0, , drop = FALSE]
  survey <- pool_surveys(parts, rows, columns)
  check_spread(survey, precision)
  firsts <- cumsum(rows) - rows
  for (i in seq_along(parts)) {
    parts[[i]]$first <- firsts[i]
    parts[[i]]$weights <- weights$weights[parts[[i]]$first + seq_len(rows[i])]
  }
  ask_workers(workers, hold_parts, parts, columns)
  c(weights, list(
    workers = workers, rows = sum(rows), x = columns, survey = survey, precision = precision,
    na.action = if (length(omitted)) omitted
  ))
}

# `figures` has the piece's columns, and a row for each field of their survey.
survey_piece <- function(piece, na.action) {
  piece <- as_data_matrix(piece, "x")
  given <- nrow(piece)
  omitted <- omitted_rows(list(x = piece), na.action)
  if (given == length(omitted)) {
    return(list(given = given, omitted = omitted))
  }
  data <- model_data(piece, na.action = na.action)
  survey <- data$survey
  check_dynamic_range(data$x, survey, data$na.action)
  figures <- do.call(rbind, survey[c("mean", "sd", "min", "max")])
  list(given = given, omitted = omitted, figures = `colnames<-`(figures, colnames(piece)))
}

pool_surveys <- function(parts, rows, columns) {
  figures <- lapply(which(rows > 0), function(i) {
    match_columns(parts[[i]]$figures, colnames(columns), ncol(columns), paste0("read(", i, ")"))
  })
  rows <- rows[rows > 0]
  field <- function(name) do.call(rbind, lapply(figures, function(part) part[name, ]))
  origin <- rep(field("mean")[1, ], each = length(rows))
  shift <- colSums((field("mean") - origin) * rows) / sum(rows)
  apart <- field("mean") - origin - rep(shift, each = length(rows))
  squares <- colSums(field("sd")^2 * (rows - 1) + apart^2 * rows)
  list(
    mean = field("mean")[1, ] + shift, sd = sqrt(squares / max(1, sum(rows) - 1)),
    min = apply(field("min"), 2, min), max = apply(field("max"), 2, max)
  )
}

hold_parts <- function(share, parts, columns) {
  share$parts <- parts[share$pieces]
  share$columns <- columns
  NULL
}

# The rows of a piece as they were when it was surveyed, or NULL if it has none.
read_part <- function(share, i) {
  part <- share$parts[[i]]
  if (is.null(share$read) || is.null(part$figures)) {
    return(share$data)
  }
  one <- list(read = share$read, pieces = share$pieces[i])
  each_piece(one, function(piece) {
    piece <- as_data_matrix(piece, "x")
    same <- nrow(piece) == part$given && ncol(piece) == ncol(part$figures)
    if (same && length(part$omitted)) piece <- take_rows(piece, -as.vector(part$omitted))
    if (!same || !isTRUE(all.equal(survey_columns(piece)$mean, unname(part$figures["mean", ])))) {
      abort("`read` must return the same each time, and did not.")
    }
    match_columns(piece, colnames(share$columns), ncol(share$columns))
  })[[1]]
}

# Combines `visit(piece, part, ...)` over all pieces by `combine`, first on each worker. `piece` is
# as the engine takes it, and `part` is an environment that lasts from sweep to sweep.
fold_pieces <- function(source, combine, visit, ...) {
  frame <- source[c("survey", "precision")]
  replies <- ask_workers(source$workers, fold_share, frame, combine, visit, ...)
  Reduce(combine, Filter(Negate(is.null), replies))
}

fold_share <- function(share, frame, combine, visit, ...) {
  result <- NULL
  for (i in seq_along(share$parts)) {
    x <- read_part(share, i)
    if (is.null(x)) next
    part <- share$parts[[i]] <- as.environment(share$parts[[i]])
    found <- visit(c(frame, list(x = x, weights = part$weights, first = part$first)), part, ...)
    result <- if (is.null(result)) found else combine(result, found)
    rm(x)
  }
  result
}
