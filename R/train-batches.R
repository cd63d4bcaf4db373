# Takes a recorded step through the batches of an epoch.

# A model's data. `read(rows)` gives a list of device matrices in `precision`, with a column for
# each of `rows`, or for all `count` if that is NULL. A case has `numbers` in them. If all fit with
# room to spare, they are read once.
new_cases <- function(read, count, numbers, precision) {
  all <- NULL
  if (count > 0 && has_room_for(3 * count * numbers * if (precision == "double") 8 else 4)) {
    blocks <- row_blocks(count, numbers, most = Inf)
    all <- if (length(blocks) == 1) read(NULL) else do.call(Map, c(cbind, lapply(blocks, read)))
  }
  list(read = read, count = count, numbers = numbers, all = all)
}

# Places that the engine need not check, as it would for x[, columns] in a recorded step.
case_columns <- function(x, columns) {
  axes <- list(run_axis(nrow(x)), index_axis(columns, ncol(x)))
  gather(x, axes, c(1, nrow(x)), c(nrow(x), length(columns)))
}

read_cases <- function(cases, rows) {
  if (is.null(cases$all)) cases$read(rows) else lapply(cases$all, case_columns, rows)
}

# How an epoch of `count` cases is cut. Batches are as even as they can be, since a very short one
# would give a wild step. One of over `most` cases goes in several `parts`. Each such microbatch has
# a column of `places` in the epoch's order, and a row in `table`: its `batch`, how many of its
# places `count`, the `share` of each in the batch, and whether it `is_last` of that.
divide_epoch <- function(count, batch_size, most = Inf) {
  batches <- count_batches(count, batch_size)
  ends <- (as.double(0:batches) * count) %/% batches
  parts <- max(1, ceiling(max(diff(ends)) / most))
  size <- ceiling(max(diff(ends)) / parts)
  batch <- rep(seq_len(batches), each = parts)
  first <- ends[batch] + (seq_len(parts) - 1) * size
  places <- matrix(as.integer((rep(first, each = size) + seq_len(size) - 1) %% count + 1), size)
  list(places = places, parts = parts, table = cbind(
    batch,
    count = pmin(size, ends[batch + 1] - first), share = 1 / diff(ends)[batch],
    is_last = seq_len(parts) == parts
  ))
}

# A function of a model's state, an epoch's `order` of rows, and a matrix of `numbers` with a row
# for each batch, which gives the state after that epoch. `step(state, data, now)` gets a
# microbatch of the cases, and a list of its numbers and of those in the `division`. Places past its
# `count` hold other cases.
epoch_runner <- function(step, cases, division, number_names) {
  force(step)
  names <- c(colnames(division$table), number_names)
  advance <- gpu_compile(function(loop, all) {
    numbers <- case_columns(loop$table, loop$turn)
    now <- lapply(setNames(seq_along(names), names), function(i) numbers[i])
    data <- lapply(all, case_columns, case_columns(loop$rows, loop$turn))
    loop$state <- step(loop$state, data, now)
    loop$turn <- loop$turn + 1L
    loop
  })
  # As parts of the state, the rows and the table keep their addresses, which a graph needs.
  run <- function(state, all, rows, table) {
    dim(rows) <- c(nrow(division$places), ncol(table))
    table <- gpu_array(table, "double")
    loop <- list(state = state, turn = 1L, rows = gpu_array(rows), table = table)
    if (is.null(cases$all)) {
      gpu_iterate(advance, loop, ncol(table), all)$state$state
    } else {
      iterate_again(advance, loop, ncol(table), all)$state
    }
  }
  function(state, order, numbers) {
    table <- t(unname(cbind(division$table, numbers[division$table[, "batch"], , drop = FALSE])))
    if (!is.null(cases$all)) {
      return(run(state, cases$all, order[division$places], table))
    }
    # Cases that do not fit go to the device some microbatches at a time.
    for (turns in row_blocks(ncol(table), nrow(division$places) * cases$numbers)) {
      rows <- order[division$places[, turns]]
      state <- run(state, cases$read(rows), seq_along(rows), table[, turns, drop = FALSE])
    }
    state
  }
}
