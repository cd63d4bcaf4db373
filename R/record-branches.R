# Versions of `if`, `&&` and `||` for a recording that takes both ways of a branch on a recorded
# value, and merges what they set. Only an integrand is recorded so: see R/integrate-record.R.

# Stands for a value that is missing on one way, or that cannot be merged.
unset <- function() structure(list(), class = "unset")
no_value <- unset()

if_recorded <- function(test, yes, no = NULL) {
  if (!is_recorded(test)) {
    return(if (test) yes else no)
  }
  if (length(test) != 1) abort("the condition is not of length 1")
  take_both_ways(test, call("list", substitute(yes), substitute(no)), parent.frame())
}

short_circuit <- function(is_or) {
  function(x, y) {
    if (is_recorded(x)) {
      check_branch(substitute(y), c("return", "<-", "="))
      as_branch(y)
    }
    if (!is_recorded(x) && identical(as.logical(x), is_or)) {
      return(is_or)
    }
    if (length(x) != 1 || length(y) != 1) abort("the condition is not of length 1")
    if (is_or) x | y else x & y
  }
}

# Evaluates `code`, which R would run at only some points. An error in it must not reach a handler
# of the user's, whose answer would then hold at all points.
as_branch <- function(code) {
  was_in_branch <- the$recording$in_branch
  the$recording$in_branch <- TRUE
  on.exit(the$recording$in_branch <- was_in_branch)
  withCallingHandlers(code, error = the$recording$mode$blame)
}

# A version of `f`, which changes its first argument, or with `always` some environment.
guarding_environments <- function(f, always = FALSE) {
  function(...) {
    if (isTRUE(the$recording$in_branch) && (always || is.environment(..1))) {
      abort("a branch on the point may not change an environment")
    }
    if (always) eval.parent(as.call(c(f, as.list(sys.call())[-1]))) else f(...)
  }
}

assign_part <- function(x, name, value) {
  guarding_environments(identity)(x)
  eval(call("$<-", quote(x), as.character(substitute(name)), quote(value)))
}

# A version of length() or is.null(), whose answer would otherwise be that of a merged value.
asking_form <- function(f) {
  function(x) {
    is_ragged <- identical(f, length) && isTRUE(recorded_id(x) %in% the$recording$ragged)
    if (is_ragged || inherits(x, "unset")) abort("a length depends on the point")
    f(x)
  }
}

check_branch <- function(code, others = NULL) {
  found <- intersect(all.names(code), c("break", "next", "assign", others))
  if (length(found)) abort("`", found[1], "` is not supported in a branch on the point")
}

assign_outside <- function(...) {
  if (isTRUE(the$recording$in_branch)) check_branch(sys.call(), "<<-")
  eval(as.call(c(`<<-`, as.list(sys.call())[-1])), parent.frame())
}

# After a way that returns, the function runs on for the other. Two variables of its `frame` say
# where it `.has_returned` and what it `.returned`, and they are merged into its value as it exits.
take_both_ways <- function(test, branches, frame) {
  check_branch(branches)
  is_first <- !exists(".has_returned", frame, inherits = FALSE)
  if (is_first) list2env(list(.has_returned = FALSE, .returned = NULL), frame)
  names <- c(setdiff(all.vars(branches), c("", line_note_name)), ".has_returned", ".returned")
  before <- variables_in(frame, names)
  if (any(vapply(before[assigned_names(branches)], is.environment, NA))) {
    abort("a branch on the point may not change an environment")
  }
  ways <- lapply(as.list(branches)[-1], function(code) {
    # A return() leaves eval(), and so skips the wrapping.
    wrapped <- as.call(list(function(x) structure(list(x), class = "ran_on"), code))
    value <- as_branch(eval(wrapped, frame))
    after <- variables_in(frame, names)
    set_variables(frame, before, after)
    if (is.null(after$.returned)) after$.returned <- NULL # so the other way's is kept
    if (inherits(value, "ran_on")) {
      return(c(after, .value = unclass(value)))
    }
    list(.has_returned = TRUE, .returned = merge_ways(after$.has_returned, after$.returned, value))
  })
  merged <- c(ways[[1]], ways[[2]])[union(names(ways[[1]]), names(ways[[2]]))]
  shared <- intersect(names(ways[[1]]), names(ways[[2]]))
  merged[shared] <- Map(merge_ways, list(test), ways[[1]][shared], ways[[2]][shared])
  set_variables(frame, merged[names(merged) != ".value"], before)
  if (is_first) do.call(on.exit, list(as.call(list(merge_returns, frame)), TRUE), envir = frame)
  if (!utils::hasName(merged, ".value")) do.call("return", list(merged$.returned), envir = frame)
  merged$.value
}

merge_returns <- function(frame, value = returnValue(unset())) {
  if (is_recorded(frame$.has_returned) && !inherits(value, "unset")) {
    do.call("return", list(merge_ways(frame$.has_returned, frame$.returned, value)), envir = frame)
  }
}

variables_in <- function(frame, names) {
  read <- function(name) tryCatch(suppressWarnings(get(name, frame)), error = function(e) no_value)
  sapply(names, read, simplify = FALSE)
}

set_variables <- function(frame, values, present) {
  changed <- Filter(function(name) !are_same_objects(values[name], present[name]), names(values))
  list2env(values[changed], frame)
  lapply(names(Filter(function(x) inherits(x, "unset"), values[changed])), function(name) {
    delayedAssign(name, abort("`", name, "` is not set alike by each branch"), assign.env = frame)
  })
}

# A single number may stand against a vector, but the result is then `ragged`: of no sure length.
merge_ways <- function(test, yes, no) {
  sizes <- c(length(yes), length(no))
  if (!is_recorded(test) || are_same_objects(list(yes), list(no))) {
    return(if (is_recorded(test) || test) yes else no)
  }
  if (!is_leaf(yes) || !is_leaf(no) || !all(sizes %in% c(1, max(sizes)))) {
    return(unset())
  }
  differ <- function(of) !is.null(of(yes)) && !is.null(of(no)) && !identical(of(yes), of(no))
  if (min(sizes) > 1 && (differ(dim) || differ(names) || differ(dimnames))) {
    return(unset())
  }
  merged <- elementwise("ifelse", list(test, yes, no), like = list(yes, no))
  if (sizes[1] != sizes[2]) the$recording$ragged <- c(the$recording$ragged, recorded_id(merged))
  merged
}
