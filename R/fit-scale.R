# Batched fits past one card. Data in memory are shared out at the call of the engine, so a cluster
# changes nothing else. Data in pieces are fitted a piece at a time, and the tables joined.

# Calls the engine's `entry`, "fit_gauss" or "fit_formula". The arguments named in `per_fit` hold
# `count` runs of equal length, one for each fit, and `starts` has a row for each.
run_fits <- function(entry, arguments, count, per_fit, cl) {
  if (is.null(cl) || count == 0) {
    return(call_fit_engine(list(), arguments, entry))
  }
  collect <- arguments$collect
  arguments <- lapply(replace(arguments, "collect", TRUE), on_host)
  own <- Filter(Negate(is.null), arguments[per_fit])
  take <- function(items) {
    starts <- arguments$starts[items, , drop = FALSE]
    c(lapply(own, take_runs, items, count), list(starts = starts))
  }
  shared <- arguments[setdiff(names(arguments), c(names(own), "starts"))]
  tables <- map_pieces(NULL, cl, call_fit_engine, shared, entry, count = count, take = take)
  table <- join_columns(tables)
  if (collect) table else device_table(table, arguments$options$precision)
}

call_fit_engine <- function(own, shared, entry) {
  arguments <- c(own, shared)
  switch(entry,
    fit_gauss = .Call(ffi_fit_gauss, arguments),
    fit_formula = .Call(ffi_fit_formula, arguments),
    localize = .Call(ffi_localize, arguments)
  )
}

# Of the `count` runs of equal length in `x`, the consecutive ones `items`, as columns.
take_runs <- function(x, items, count) {
  each <- length(x) / count
  runs <- x[(each * (items[1] - 1) + 1):(each * max(items))]
  dim(runs) <- c(each, length(items))
  runs
}

join_columns <- function(tables) do.call(Map, c(list(c), lapply(unname(tables), as.list)))

device_table <- function(columns, precision, labels = NULL) {
  gpu_array(`rownames<-`(do.call(cbind, columns), labels), precision)
}

# The search of a movie that is a list of arrays, with a run of frames for each worker.
run_localize <- function(arguments, pieces, frames, cl) {
  if (is.null(cl) || frames == 0) {
    return(call_fit_engine(list(pieces = pieces), arguments, "localize"))
  }
  pieces <- lapply(pieces, on_host)
  take <- function(items) {
    own <- if (length(pieces) > 1) pieces[items] else list(take_runs(pieces[[1]], items, frames))
    list(pieces = own)
  }
  found <- map_pieces(NULL, cl, call_fit_engine, arguments, "localize", count = frames, take = take)
  runs <- split_evenly(frames, length(cl))
  places <- Map(function(part, run) part$places + c(0L, 0L, run[1] - 1L), found, runs)
  list(table = join_columns(lapply(found, `[[`, "table")), places = do.call(cbind, places))
}

# Calls the function `name` on each piece, as its argument `data_arg`. `counter` is the column that
# numbers the spots, frames or curves, which goes on from one piece to the next.
fit_chunks <- function(chunks, cl, name, data_arg, arguments, counter, env = baseenv()) {
  collect <- check_flag(arguments$collect %||% TRUE, "collect")
  arguments <- lapply(replace(arguments, "collect", TRUE), on_host)
  tables <- map_pieces(chunks, cl, fit_piece, name, data_arg, arguments, env)
  models <- lapply(tables, fit_model)
  counts <- vapply(models, function(model) as.integer(model$shape[3] %||% model$layout$fits), 0L)
  model <- models[[1]]
  for (i in seq_along(tables)) {
    if (!identical(models[[i]]$shape[1:2], model$shape[1:2])) {
      abort("The images of piece ", i, " differ in size from those of the first.")
    }
    tables[[i]][[counter]] <- tables[[i]][[counter]] + sum(counts[seq_len(i - 1)])
  }
  columns <- join_columns(tables)
  keys <- names(model$layout$keys)
  if (length(keys)) model$layout$keys <- check_distinct_keys(list2DF(columns[keys]))
  if (!collect) {
    labels <- group_labels(columns[keys])
    columns[c(keys, "spot", "curve")] <- NULL
    return(device_table(columns, model$precision, labels))
  }
  if (is.null(model$shape)) model$layout$fits <- sum(counts) else model$shape[3] <- sum(counts)
  if (!is.null(model$plan)) model$plan <- join_plans(lapply(models, `[[`, "plan"), counts)
  model$format_version <- NULL
  new_fit_table(columns, setdiff(class(tables[[1]]), c("gpu_fits", "data.frame")), model)
}

# The table of one piece, without the data that it would keep.
fit_piece <- function(piece, name, data_arg, arguments, env) {
  if (is_chunks(piece)) abort("A piece cannot itself come in pieces.")
  arguments[data_arg] <- list(piece)
  table <- do.call(get(name, topenv()), arguments, envir = env)
  model <- fit_model(table)
  model[intersect(names(model), c("images", "response"))] <- list(NULL)
  model$call <- NULL
  if (!is.null(model$layout)) {
    model$variables <- lapply(model$variables, `[`, 0)
    model$layout$group <- model$layout$group[0]
  }
  structure(table, model = model)
}

check_distinct_keys <- function(keys) {
  twice <- anyDuplicated(group_codes(keys))
  if (twice) abort("The group ", format_key(keys, twice), " is in more than one piece.")
  keys
}
