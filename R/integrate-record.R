# Records an integrand: R runs it once, on a stand-in for the uniforms of one point.

# The points are uniform, or come from a `mixture`: see mixture_estimate().
integrand_stages <- function(f, box, mixture = NULL) {
  record <- function(most_operations = 10000, fault = "it has too many operations") {
    refuse <- function(cause) {
      fault <- switch(cause, length = fault, read = no_stage, no_draws)
      refuse_integrand(if (fault == no_stage) sub("this", last_called(), fault) else fault)
    }
    blame <- function(e) {
      if (error_kind(e, "argument") %in% c("argument", "recording")) refuse_integrand(e$message)
    }
    mode <- list(
      most_operations = most_operations, version_of = integrand_version, refuse = refuse,
      elementwise = elementwise_call, blame = blame
    )
    withRestarts(refuse_integrand = identity, while_recording(mode = mode, {
      u <- .Call(ffi_record_input, list(x = numeric(length(box$lower))))
      value <- withCallingHandlers(
        weighted_integrand(f, box, mixture, u),
        error = blame, cudastat_warning_recycling = blame
      )
      stages_of_tape(tape_since(0), u, value)
    })$value)
  }
  # A tape has no lines of code. They are found by recording again, up to the entry at fault.
  outcome <- tryCatch(
    withRestarts(record(), refuse_entry = function(place, fault) record(place - 1, fault)),
    stackOverflowError = function(e) "calls are nested too deeply."
  )
  if (is.character(outcome)) abort("Cannot compile `f`: ", outcome) else outcome
}

no_draws <- "it draws random numbers: add a dimension instead"
no_stage <- "this is not supported on the point in such a form"

refuse_integrand <- function(fault) {
  invokeRestart("refuse_integrand", paste0(sub("[.]?$", ".", fault), at_recorded_line()))
}

# The function that the user's code has last called, unless that only awaits its argument.
last_called <- function() {
  users <- which(vapply(sys.frames(), exists, NA, x = line_note_name, inherits = FALSE))
  called <- which(sys.parents() == max(-1, users))
  head <- if (length(called)) sys.call(max(called))[[1]]
  name <- sub("[.](gpu_array|default)$", "", if (is.name(head)) as.character(head) else "if")
  if (name %in% c("if", "&&", "||", names(stage_folds))) "this" else paste0("`", name, "`")
}

# `f` at the point that the uniforms `u` make, over the density that the point was drawn with.
weighted_integrand <- function(f, box, mixture, u) {
  drawn <- if (!is.null(mixture)) draw_from_mixture(u, mixture)
  point <- point_in_box(box, drawn$u %||% u)
  value <- integrand_at(f, point$x, box$arguments)
  if (inherits(value, "unset")) abort("its branches do not all give a number")
  if (!is_bare_numbers(value)) abort("it gives ", describe_value(value), ", not a number")
  if (length(value) != 1) {
    abort("it gives ", length(value), " numbers for a point, not one: add a `sum` or `prod`")
  }
  if (!is.null(mixture)) {
    size <- exp(log(abs(value)) - (drawn$log_density - sum(log(point$slope %||% 1))))
    if (mixture$absolute) size else sign(value) * size
  } else if (is.null(point$slope)) {
    value
  } else {
    ifelse(value == 0, 0, value * prod(point$slope))
  }
}

# Most functions of single numbers are in the expression compiler's language, which is quicker.
integrand_at <- function(f, x, arguments) {
  given <- if (length(arguments) == 1) list(x) else lapply(seq_along(x), function(i) x[i])
  if (is_users_function(f)) names(given) <- arguments
  value <- if (length(given[[1]]) == 1 || !is.null(known_function_name(f))) {
    types <- vapply(given, typeof, "")
    tryCatch(elementwise(compile_function(f, types), given), cudastat_error = function(e) NULL)
  }
  value %||% do.call(prepared(unclass(f)), given)
}

# The compiler's function `name`, with `arguments` that are flags or numbers of any class.
elementwise_call <- function(name, arguments) {
  arguments <- lapply(arguments, function(x) if (is_gpu_array(x)) x else as_plain(x))
  is_flag <- seq_along(arguments) %in% grep("^(log|lower.tail|log.p|na.rm)$", names(arguments))
  elementwise(name, arguments[!is_flag], arguments[is_flag]) %||% abort("it needs numbers")
}

# What an integrand finds in place of R's function `f`, or NULL.
integrand_version <- function(name, f) {
  switch(name,
    "if" = if_recorded,
    "&&" = short_circuit(FALSE),
    "||" = short_circuit(TRUE),
    "<<-" = assign_outside,
    "$<-" = assign_part,
    "[[<-" = guarding_environments(recording_versions[[name]]),
    assign = ,
    list2env = guarding_environments(f, always = TRUE),
    length = ,
    is.null = asking_form(f),
    cumsum = function(x) f(if (is_recorded(x)) x * 1 else x),
    ifelse = function(test, yes, no) {
      if (is_recorded(test) && length(test) == 1) as_branch(list(yes, no))
      recording_versions$ifelse(if (is.numeric(test)) test != 0 else test, yes, no)
    },
    if (name %in% c("dcauchy", "beta", "I", "log", "round", "signif")) {
      function(...) if (any_recorded(list(...))) elementwise_call(name, list(...)) else f(...)
    } else if (name %in% names(stage_folds)) {
      # Each argument is reduced alone, so that `max(0, x[1])` needs no stage.
      function(..., na.rm = FALSE) {
        parts <- Filter(length, list(...))
        if (!any_recorded(parts)) {
          return(do.call(f, c(parts, na.rm = na.rm)))
        }
        Reduce(stage_folds[[name]]$step, lapply(parts, f, na.rm = na.rm))
      }
    } else {
      recording_versions[[name]] %||% if (is_masked(name, f)) get(name, topenv())
    }
  )
}
