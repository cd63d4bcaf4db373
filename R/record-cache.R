# Finds the recording that suits a call's arguments, or makes one.

most_cached_recordings <- 8

# The arguments as a recording tells them apart. If the first `is_state`, all its numbers vary.
# Elsewhere a single logical is an option, and a list with a class is one object.
split_arguments <- function(arguments, is_state) {
  first <- items_of(arguments[1][length(arguments) > 0], is_state)
  items <- c(first, items_of(arguments[-1], FALSE))
  in_state <- is_state & seq_along(items) <= length(first)
  is_option <- function(x) is.logical(x) && length(x) == 1 && !is.object(x)
  list(
    items = items, in_first = seq_along(items) <= length(first), in_state = in_state,
    varies = vapply(items, is_leaf, NA) & (in_state | !vapply(items, is_option, NA)),
    outline = list(outline_of(arguments[1], is_state), outline_of(arguments[-1], FALSE))
  )
}

# The same, but sooner for arguments that are like the latest.
split_like_latest <- function(cache, arguments, is_state) {
  flat <- .Call(ffi_flatten_arguments, list(arguments = arguments, is_state = is_state))
  key <- list(names(arguments), flat$forms, lapply(flat$nodes, attributes))
  if (!identical(key, cache$key)) {
    split <- split_arguments(arguments, is_state)
    cache$key <- key
    cache$split <- split[names(split) != "items"]
    return(split)
  }
  c(cache$split, flat["items"])
}

with_items <- function(arguments, items, is_state) {
  taken <- 0
  take <- function(item) items[[taken <<- taken + 1]]
  for (i in seq_along(arguments)) {
    arguments[i] <- list(map_items(arguments[[i]], take, is_state && i == 1))
  }
  arguments
}

# A plain argument whose value R asks for, such as a size, is fixed: each value gets a recording.
# That would hide a mistake if it were the data that the step works on.
can_fix <- function(split) {
  is_setting <- function(x) length(x) == 1 || length(x) <= 8 && isTRUE(all(x == trunc(x)))
  fixable <- split$varies & !split$in_state & !vapply(split$items, is_gpu_array, NA)
  for (i in which(fixable & split$in_first)) fixable[i] <- is_setting(split$items[[i]])
  fixable
}

# `record` takes the arguments with stand-ins in them, and gives the recording. `code` lists the
# user's functions that it calls.
new_recording <- function(record, code, arguments, split, is_state) {
  watch <- watch_outside(c(code, split$items[!split$varies]))
  repeat {
    ids <- rep(NA, length(split$items))
    outcome <- while_recording({
      items <- split$items
      items[split$varies] <- lapply(items[split$varies], function(x) {
        .Call(ffi_record_input, list(x = x))
      })
      ids[split$varies] <- vapply(items[split$varies], recorded_id, 0)
      record(with_items(arguments, lapply(items, prepared), is_state))
    })
    if (is.null(outcome$refusal)) break
    is_read <- split$varies & ids %in% outcome$reads
    if (anyNA(outcome$reads) || !any(is_read) || !all(can_fix(split)[is_read])) {
      abort(outcome$refusal, kind = "recording")
    }
    split$varies[is_read] <- FALSE
  }
  c(outcome$value, list(
    outline = split$outline, varies = split$varies, fixed = split$items[!split$varies],
    watch = watch, uploads = new.env(parent = emptyenv())
  ))
}

# `cache` is an environment. The result has the `recording` and its `inputs`.
find_recording <- function(cache, record, code, arguments, is_state) {
  split <- split_like_latest(cache, arguments, is_state)
  found <- NULL
  for (recording in cache$recordings) {
    if (!identical(recording$outline, split$outline)) next
    if (!are_same_objects(recording$fixed, split$items[!recording$varies])) {
      split$varies <- split$varies & recording$varies
    } else if (is_unchanged(recording$watch) && !is.null(describe_program(recording))) {
      found <- recording
      break
    } else {
      forget_recording(cache, recording)
    }
  }
  if (is.null(found)) {
    found <- new_recording(record, code, arguments, split, is_state)
    for (old in cache$recordings[-seq_len(most_cached_recordings - 1)]) forget_recording(cache, old)
    cache$recordings <- c(list(found), cache$recordings)
  }
  list(recording = found, inputs = uploaded_once(split$items[found$varies], found$uploads))
}

forget_recording <- function(cache, recording) {
  free_program(recording)
  is_other <- function(other) !identical(other$uploads, recording$uploads)
  cache$recordings <- Filter(is_other, cache$recordings)
}

# optim() hands over the same plain data at each call, and they need not travel each time.
uploaded_once <- function(inputs, uploads) {
  for (i in seq_along(inputs)) {
    x <- inputs[[i]]
    if (is.object(x) || length(x) <= 4096 || is.null(card_of_use())) next
    key <- as.character(i)
    if (!.Call(ffi_is_same_array, list(x = uploads[[key]]$plain, y = x))) {
      uploads[[key]] <- list(plain = x, array = gpu_array(x))
    }
    inputs[[i]] <- uploads[[key]]$array
  }
  inputs
}

# The card in use, or NULL for the CPU, which reads plain data where they are.
card_of_use <- function() {
  card <- .Call(ffi_current_card, list())
  if (card >= 0) card
}

# As do.call(), but by name, so that a message's call does not spell out the data.
call_by_name <- function(f, arguments) {
  symbols <- sprintf("x%d", seq_along(arguments))
  call <- as.call(c(quote(f), setNames(lapply(symbols, as.name), names(arguments))))
  eval(call, c(setNames(arguments, symbols), f = f), topenv())
}
