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

# One microbatch. As parts of the state, the rows and the table keep their addresses, which a graph
# needs.
epoch_turn <- function(loop, all, names, step, ...) {
  numbers <- case_columns(loop$table, loop$turn)
  now <- lapply(setNames(seq_along(names), names), function(i) numbers[i])
  data <- lapply(all, case_columns, case_columns(loop$rows, loop$turn))
  loop$state <- step(loop$state, data, now, ...)
  loop$turn <- loop$turn + 1L
  loop
}

# A function of a model's state and an `epoch`, which gives the state after that. `order_of(epoch)`
# is its order of rows, and `numbers_of(epoch)` a matrix with named columns and a row a batch.
# `step(state, data, now, ...)` gets a microbatch of the cases, and a list of its numbers and of
# those in the `division`. Places past its `count` hold other cases.
epoch_runner <- function(step, cases, division, order_of, numbers_of, ...) {
  names <- c(colnames(division$table), colnames(numbers_of(1)))
  # Keeping a closure would keep its model.
  advance <- if (is_trusted(step)) kept_step("epoch_turn") else gpu_compile(epoch_turn)
  first_turn <- gpu_array(1L)
  as_batches <- function(rows) gpu_array(matrix(rows, nrow(division$places)))
  run <- function(state, all, rows, table) {
    loop <- list(state = state, turn = first_turn, rows = rows, table = table)
    iterate_compiled(advance, loop, ncol(table), all, names, step, ...)$state$state
  }
  table_of <- function(epoch) {
    t(unname(cbind(division$table, numbers_of(epoch)[division$table[, "batch"], , drop = FALSE])))
  }
  prepare <- function(epoch) {
    rows <- as_batches(order_of(epoch)[division$places])
    list(epoch = epoch, rows = rows, table = gpu_array(table_of(epoch), "double"))
  }
  ready <- list(epoch = 0)
  function(state, epoch) {
    if (!is.null(cases$all)) {
      if (ready$epoch != epoch) ready <<- prepare(epoch)
      state <- run(state, cases$all, ready$rows, ready$table)
      # The host prepares the next epoch while the device still works on this one.
      ready <<- prepare(epoch + 1)
      return(state)
    }
    # Cases that do not fit go to the device some microbatches at a time.
    order <- order_of(epoch)
    table <- table_of(epoch)
    for (turns in row_blocks(ncol(table), nrow(division$places) * cases$numbers)) {
      rows <- order[division$places[, turns]]
      part <- gpu_array(table[, turns, drop = FALSE], "double")
      state <- run(state, cases$read(rows), as_batches(seq_along(rows)), part)
    }
    state
  }
}
