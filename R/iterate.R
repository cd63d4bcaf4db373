#' Repeat a step on the device
#'
#' Does `state <- step(state, ...)` again and again, with no R code between the steps. The step is
#' recorded once, as by [gpu_compile()], whose page says what it may contain. The loop can be
#' interrupted, and shows its progress.
#'
#' The state must keep its shape, except in the first few steps, in which a plain number may become
#' an array or a vector a matrix. Each call records the step again, which takes a few milliseconds.
#' To avoid that when you run many short loops, give `gpu_compile(step)`, which keeps its
#' recordings.
#'
#' A result of [gpu_grad()] has the attribute `value`, which arithmetic passes on. It is dropped
#' from the state.
#'
#' @param step A function of the state and `...` that gives the next state.
#' @param state Numbers, a device array, or a list of them.
#' @param n The most steps to take: a whole number, or with `until` also `Inf`.
#' @param ... Further arguments of `step`.
#' @param until `NULL`, or a function of the state that gives one logical. It is asked after each
#'   step, and `TRUE` ends the loop.
#' @param keep `NULL`, or a function of the state that gives numbers to keep, or a list of them.
#' @param every A whole number: `keep` is applied after every so many steps.
#' @return A list of the last `state`, the number of `iterations` taken, and `kept`: a matrix with
#'   a row for each time that `keep` was applied, or `NULL` with no `keep`. It is a device array if
#'   the rows would be.
#' @seealso [gpu_compile()], [gpu_grad()], `vignette("likelihood", package = "cudastat")`
#' @examples
#' # Random-walk Metropolis for a standard normal, with 1,000 chains.
#' metropolis <- function(x, scale) {
#'   proposal <- x + scale * gpu_rnorm(length(x))
#'   ifelse(log(gpu_runif(length(x))) < (x^2 - proposal^2) / 2, proposal, x)
#' }
#' run <- gpu_iterate(metropolis, gpu_rnorm(1000, 5), 200, scale = 2, keep = mean, every = 20)
#' run$kept
#'
#' # Newton's method for square roots.
#' a <- gpu_array(c(2, 9, 1e6))
#' is_close <- function(x) max(abs(x^2 / a - 1)) < 1e-12
#' gpu_iterate(function(x) (x + a / x) / 2, a, 100, until = is_close)
#' @export
gpu_iterate <- function(step, state, n, ..., until = NULL, keep = NULL, every = 1) {
  code <- list(
    step = check_function(step), until = if (!is.null(until)) check_function(until),
    keep = if (!is.null(keep)) check_function(keep)
  )
  n <- if (identical(n, Inf) && !is.null(until)) 2^53 else check_count(n, 0, 2^53)
  if (!missing(every) && is.null(keep) && !identical(check_count(every) == 1, TRUE)) {
    abort("`every` says how often to apply `keep`, which is not given.")
  }
  every <- check_count(every, 1, 2^53)
  state <- map_items(state, decoded)
  if (length(leaves_of(state)) == 0) refuse(state, "state", "numbers, or a list that has some")
  if (is_recording()) {
    return(unrolled_loop(code, state, n, list(...), every))
  }
  if (inherits(step, "gpu_compiled")) {
    cache <- loop_cache(environment(step)$cache, code)
  } else {
    cache <- new.env(parent = emptyenv())
    on.exit(lapply(cache$recordings, free_program))
  }
  run_loop(cache, code, state, n, list(...), every)
}

# gpu_iterate() of a compiled `step`, for the package's own arguments, which need no checks. A test
# of convergence may cost as much as a few steps, so only after `every` so many does
# `check(state, ...)` give a `row` to keep, and whether the loop `is_done`.
iterate_compiled <- function(step, state, n, ..., check = NULL, every = 1) {
  code <- list(step = recorded_source(step), check = check)
  run_loop(loop_cache(environment(step)$cache, code), code, state, n, list(...), every)
}

# A compiled step keeps the recordings of its latest loop.
loop_cache <- function(cache, code) {
  if (!identical(cache$loop_code, code[-1])) {
    lapply(cache$loop$recordings, free_program)
    cache$loop_code <- code[-1]
    cache$loop <- new.env(parent = emptyenv())
  }
  cache$loop
}

most_unsettled_steps <- 4

run_loop <- function(cache, code, state, n, arguments, every) {
  done <- 0
  kept <- list()
  record <- function(arguments) record_loop(lapply(code, prepared), arguments)
  repeat {
    found <- find_recording(cache, record, code, c(list(state), arguments), TRUE)
    recording <- found$recording
    check_self_contained(recording)
    if (!recording$is_settled && done == most_unsettled_steps) {
      abort("`step` must keep the form of the state, and ", recording$difference, ".")
    }
    # A batch of steps must start a period of keeping.
    steps <- min(n - done, if (!recording$is_settled) 1 else if (done %% every > 0) -done %% every)
    period <- if (steps > 0 && done %% every + steps == every) steps else every
    run <- if (steps > 0) run_program(recording, found$inputs, steps, period)
    if (steps > 0) state <- filled_in(recording$template, run$outputs)
    if (length(run$kept)) kept <- c(kept, list(run$kept))
    done <- done + (run$steps %||% 0)
    if (done == n || run$has_stopped) break
  }
  list(state = lowered(state), iterations = done, kept = kept_matrix(kept, recording$row))
}

check_self_contained <- function(recording) {
  changed <- first_change(recording$watch)
  if (!is.null(changed)) {
    abort(
      "The step reads `", changed, "` from outside and also changes it, which a replay would not ",
      "do. Make it part of the state.",
      kind = "recording"
    )
  }
}

kept_matrix <- function(parts, row) {
  if (is.null(row)) {
    return(NULL)
  }
  if (length(parts) == 0) parts <- list(matrix(vector(row$type), 0, row$length))
  kept <- if (length(parts) == 1) parts[[1]] else do.call(rbind, parts)
  kept <- with_shape(kept, dim(kept), if (!is.null(row$names)) list(NULL, row$names))
  if (row$is_plain) as_plain(kept) else kept
}

record_loop <- function(code, arguments) {
  before <- arguments[[1]]
  arguments[[1]] <- lowered(before)
  state <- without_value(map_items(call_by_name(code$step, arguments), as_state_leaf))
  if (length(leaves_of(state)) == 0) {
    abort("`step` must give the next state, not ", describe_value(state), ".")
  }
  after <- map_items(lifted(state, recorded_attribute_names), as_state_leaf)
  recording <- record_outputs(after)
  recording$difference <- state_difference(before, after, "the state")
  recording$is_settled <- is.null(recording$difference)
  if (!is.null(code$until)) recording$stop_flag <- record_until(code$until(state))
  record_results("end")
  if (!is.null(code$check)) {
    checked <- call_by_name(code$check, c(list(state), arguments[-1]))
    recording$stop_flag <- record_until(checked$is_done)
    code$keep <- function(state) checked$row
  }
  if (!is.null(code$keep)) {
    row <- kept_row(code$keep(state))
    record_results("kept", list(row))
    recording$keeps_logicals <- is.logical(row)
    recording$row <- list(
      type = typeof(row), length = length(row), names = names(row),
      is_plain = is_plain_stand_in(row)
    )
  }
  c(recording, finish_recording(if (recording$is_settled) length(recording$shapes) else 0))
}

# A gradient's `value` would otherwise pass into the state, and be computed at every step.
without_value <- function(x) {
  if (is_recorded(attr(x, "value", exact = TRUE))) attr(x, "value") <- NULL
  x
}

as_state_leaf <- function(x) {
  if (is.complex(x) && is_recorded(x)) {
    refuse_recording("A loop's state cannot be complex. Keep its `Re()` and `Im()` as two arrays.")
  }
  if (!is_leaf(x)) {
    return(x)
  }
  x <- without_value(x)
  if (is_plain_stand_in(x) && !is.null(attr(x, "precision"))) {
    x <- with_attributes(stored_as(x, "double"), like = x)
  }
  if (is_recorded(x)) x else as_recorded(x)
}

# In words, or NULL if the two have the same form.
state_difference <- function(before, after, label) {
  if (is.list(before) && is.list(after) && length(before) == length(after) &&
    identical(attributes(before), attributes(after))) {
    labels <- names(before) %||% character(length(before))
    labels <- paste0("its part `", ifelse(nzchar(labels), labels, seq_along(labels)), "`")
    parts <- Map(state_difference, unclass(before), unclass(after), labels)
    return(unlist(parts, use.names = FALSE)[1])
  }
  form <- function(x) {
    if (is_leaf(x)) list(outline_of(x)[1:2], is_plain_stand_in(x), sorted_attributes(x)) else x
  }
  if (is.list(before) || is.list(after) || !identical(form(before), form(after))) {
    paste(label, "goes from", describe_form(before), "to", describe_form(after))
  }
}

sorted_attributes <- function(x) attributes(x)[sort(names(attributes(x)))]

describe_form <- function(x) {
  if (is.list(x)) {
    named <- if (!is.null(names(x))) paste0(" (", toString(names(x), 60), ")")
    paste0("a list of ", length(x), named)
  } else if (is_leaf(x)) {
    paste(paste(dim(x) %||% length(x), collapse = " x "), precision_of(x) %||% typeof(x))
  } else {
    describe_value(x)
  }
}

record_until <- function(is_done) {
  if (!is_bare_numbers(is_done) || length(is_done) != 1) {
    abort("`until` must give one logical, not ", describe_form(is_done), ".")
  }
  if (!is_recorded(is_done)) is_done <- as_recorded(is_done)
  record_flag(!is.na(is_done), "`until` gave NA.")
  record_flag(!is_done, "")
}

kept_row <- function(x) {
  items <- items_of(x)
  if (length(leaves_of(x)) == 0 || !all(vapply(items, is_bare_numbers, NA))) {
    abort("`keep` must give numbers, not ", describe_value(x), ".")
  }
  row <- if (is.list(x)) recorded_unlist(x) else x
  if (!is_recorded(row)) row <- as_recorded(row)
  with_shape(row, names = names(row))
}

# Inside another recording, the steps are written out.
unrolled_loop <- function(code, state, n, arguments, every) {
  if (!is.null(code$until)) refuse_recording("A loop inside a recorded step cannot have `until`.")
  code <- lapply(code, prepared)
  rows <- list()
  for (i in seq_len(n)) {
    state <- map_items(call_by_name(code$step, c(list(state), arguments)), as_state_leaf)
    if (!is.null(code$keep) && i %% every == 0) rows[[i / every]] <- kept_row(code$keep(state))
  }
  list(state = state, iterations = n, kept = do.call(rbind, rows))
}
