# The recorder. An R function is called once with stand-ins for its arrays: device arrays without
# elements. The engine notes what is done to them, as a program that it can replay and as a tape of
# its entries. See "A recorded step" in docs/architecture.md.

most_recorded_operations <- 20000

is_recording <- function() !is.null(the$recording)

stand_in_facts <- function(x) {
  if (!is.null(the$recording)) .Call(ffi_describe_stand_in, list(x = x))
}

is_recorded <- function(x) !is.null(the$recording) && !is.null(stand_in_facts(x))

# Arrays that differ only in their attributes may share one. It is NULL for a constant.
recorded_id <- function(x) stand_in_facts(x)$id

# Does `x` stand for what would be a plain R vector, were the step not recorded?
is_plain_stand_in <- function(x) !is.null(the$recording) && isTRUE(stand_in_facts(x)$is_plain)

# Is `x` a device array, or would it be one?
is_device_operand <- function(x) is_gpu_array(x) && !is_plain_stand_in(x)

# A new stand-in with the elements and attributes of `x`, which need not be one.
as_recorded <- function(x, is_plain = !is_device_operand(x)) {
  if (is.complex(x)) {
    return(complex_array(as_recorded(complex_pairs(complex_array(x)), is_plain), like = x))
  }
  .Call(ffi_alias, list(x = x, is_plain = is_plain))
}

# The tape has a list of `name`, `args` and `result` for each entry that has made stand-ins.
tape_length <- function() .Call(ffi_tape, list(skip = NULL))

tape_since <- function(skip) .Call(ffi_tape, list(skip = skip))

recorded_ids <- function(x) {
  if (is.list(x)) unlist(lapply(unclass(x), recorded_ids), use.names = FALSE) else recorded_id(x)
}

record_results <- function(role, values = list()) {
  .Call(ffi_record_results, list(role = role, values = values))
}

# Adds one logical that ends a run unless it is TRUE, with `message` as the error, and gives its
# place.
record_flag <- function(ok, message, kind = "argument") {
  record_results("flag", list(ok))
  length(the$recording$messages <- c(the$recording$messages, setNames(message, kind)))
}

# Has each replay fail unless `ok`, whose missing elements do not count, is all true.
record_check <- function(ok, ..., kind = "argument") {
  if (!is_recorded(ok)) {
    if (!all(ok, na.rm = TRUE)) abort(..., kind = kind)
  } else {
    ok <- if (length(ok) == 1) ok | is.na(ok) else all(ok, na.rm = TRUE)
    record_flag(ok, paste0(..., at_recorded_line()), kind)
  }
  invisible()
}

# For code that skips work unless `test` holds. A recording must do the work.
could_be <- function(test) is_recorded(test) || test

# For code that handles a rare case, any of `test`, on the host. A replay that meets it fails.
is_rare_case <- function(test, ...) {
  if (!is_recorded(test)) {
    return(any(test))
  }
  record_check(!test, "A recorded step cannot ", ..., kind = "recording")
  FALSE
}

# What is known of a stand-in's elements, which saves a check at each replay.
note_fact <- function(x, name, value) {
  if (is_recorded(x)) the$recording[[paste(name, recorded_id(x))]] <- value
  x
}

known_fact <- function(x, name) if (is_recorded(x)) the$recording[[paste(name, recorded_id(x))]]

# Evaluates `code` with the recorder on. It gives a list of the `value`; or of `reads`, the ids of
# the inputs on which a value depends that R has asked for, and the `refusal` of that.
# A `mode` may set `most_operations`, give prepared() a `version_of(name, f)` of R's functions, do
# the `elementwise(name, arguments)` work that is otherwise left to R, and `refuse(cause)` in its
# own words.
while_recording <- function(code, mode = NULL) {
  seed <- generator_state()
  most <- mode$most_operations %||% most_recorded_operations
  .Call(ffi_begin_recording, list(most_operations = most))
  the$recording <- list2env(list(frame = sys.nframe(), mode = mode), parent = emptyenv())
  on.exit({
    the$recording <- NULL
    .Call(ffi_end_recording, list())
    restore_generator(seed)
  })
  outcome <- withRestarts(list(value = code), stop_recording = identity)
  if (!identical(seed, generator_state())) refuse_r_generator()
  outcome
}

at_recorded_line <- function() {
  for (frame in rev(seq_len(sys.nframe())[-seq_len(the$recording$frame)])) {
    line <- get0(line_note_name, sys.frame(frame), inherits = FALSE)
    if (!is.null(line)) {
      return(paste0("\nIn: ", line))
    }
  }
  ""
}

refuse_recording <- function(...) abort(..., at_recorded_line(), kind = "recording")

ask_mode <- function(question, ...) {
  answer <- the$recording$mode[[question]]
  if (!is.null(answer)) answer(...)
}

refuse_r_generator <- function() {
  ask_mode("refuse", "generator")
  refuse_recording(
    "A recorded step cannot use R's own random numbers, or set the seed: each replay would repeat ",
    "them. Draw with `gpu_runif()`, `gpu_rnorm()` and their kin, and set the seed outside."
  )
}

# The engine calls the next two. They leave by a restart, since a step that caught the error would
# be recorded with its handler's answer.

refuse_long_step <- function(unused) {
  ask_mode("refuse", "length")
  invokeRestart("stop_recording", list(reads = NA, refusal = paste0(
    "A recorded step may have at most ", format(most_recorded_operations, big.mark = ","),
    " array operations, and a loop inside it counts once for each round. Run long loops with ",
    "`gpu_iterate()`.", at_recorded_line()
  )))
}

refuse_read <- function(args, way_out = usual_way_out) {
  ask_mode("refuse", "read")
  refusal <- paste0(
    "R needs the values of a recorded array, which are not known until the step runs.",
    at_recorded_line(), "\n", way_out, " See `?gpu_compile` for what can be recorded."
  )
  reads <- inputs_behind(recorded_ids(args))
  invokeRestart("stop_recording", list(reads = reads, refusal = refusal))
}

usual_way_out <- paste(
  "In place of a branch, use `ifelse()`, or `until` to end a loop. In place of a shape that",
  "depends on the data, as from `x[test]` or `which()`, keep every element and use",
  "`ifelse(test, x, 0)`."
)

# The ids from which those are computed, with NA if one is a draw.
inputs_behind <- function(ids) {
  for (entry in rev(tape_since(0))) {
    if (any(recorded_ids(entry$result) %in% ids)) {
      ids <- union(ids, c(recorded_ids(entry$args), if (entry$name == "draw") NA))
    }
  }
  ids
}

finish_recording <- function(carried = 0) {
  messages <- the$recording$messages
  list(program = .Call(ffi_finish_recording, list(carried = carried)), messages = messages)
}

# `recording` has what finish_recording() gives, the `shapes` of the outputs, and for a loop its
# `stop_flag` and `keeps_logicals`. The result has `outputs`, `kept`, `steps` and `has_stopped`.
run_program <- function(recording, inputs, steps = 1, every = 1) {
  seed <- if (!is.null(recording$stop_flag)) generator_state()
  run <- .Call(ffi_run_program, list(
    program = recording$program, shapes = recording$shapes, inputs = inputs, steps = steps,
    every = every, stop_flag = recording$stop_flag %||% 0, keeps_logicals = recording$keeps_logicals
  ))
  failure <- recording$messages[run$failed_flag]
  if (run$failed_flag > 0) abort(failure, kind = names(failure))
  if (!is.null(run$keys_used)) {
    restore_generator(seed)
    .Call(ffi_skip_keys, list(count = run$keys_used))
  }
  run
}

free_program <- function(recording) .Call(ffi_free_program, list(program = recording$program))

# Frees the memory that it works in, until it runs again.
park_program <- function(recording) .Call(ffi_park_program, list(program = recording$program))

# Its numbers of `commands` and `bytes`, or NULL if it cannot run on the device in use.
describe_program <- function(recording) {
  .Call(ffi_describe_program, list(program = recording$program))
}
