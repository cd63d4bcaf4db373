# Signals an error of class cudastat_error_<kind>. The message is `...` pasted together, and is
# never read as a format, so it may hold the user's own text.
abort <- function(..., kind = "argument") {
  classes <- c(paste0("cudastat_error_", kind), "cudastat_error")
  stop(errorCondition(paste0(...), class = classes, call = user_call()))
}

warn <- function(..., kind = NULL) {
  classes <- c(sprintf("cudastat_warning_%s", kind), "cudastat_warning")
  warning(warningCondition(paste0(...), class = classes, call = user_call()))
}

# The `kind` that abort() was given, or `otherwise` for an error from elsewhere.
error_kind <- function(error, otherwise) {
  if (inherits(error, "cudastat_error")) sub("^cudastat_error_", "", class(error)[1]) else otherwise
}

# Gives the errors of R's modelling functions the package's class, and keeps their words.
as_argument_errors <- function(code) {
  withCallingHandlers(code, error = function(e) {
    if (!inherits(e, "cudastat_error")) abort(conditionMessage(e))
  })
}

# The outermost call into the package, by name alone where its arguments are values and not code.
user_call <- function() {
  namespace <- topenv()
  for (frame in seq_len(sys.nframe())) {
    f <- sys.function(frame)
    head <- sys.call(frame)[[1]]
    # A mask calls the package by this name. A compiled or fused function holds the closure itself.
    is_inner <- "on_device" %in% all.names(head) || is.function(head) &&
      !identical(environment(f), namespace) && identical(topenv(environment(f)), namespace)
    if (is_inner || identical(environment(f), namespace) || inherits(f, "gpu_function")) {
      call <- sys.call(if (is_inner) sys.parents()[frame] else frame)
      if (!is.language(call[[1]]) || identical(call[[1]], quote(abort_engine))) {
        return(NULL)
      }
      if (identical(call[[1]], quote(gpu_with)) || identical(call[[1]], quote(gpu_time))) next
      bulky <- vapply(as.list(call), function(part) !is.language(part) && length(part) > 1, NA)
      return(if (any(bulky)) call[1] else call)
    }
  }
}

# The engine calls the rest of this file.

abort_engine <- function(failure) abort(failure[[1]], kind = failure[[2]])

signal_interrupt <- function() stop(structure(list(), class = c("interrupt", "condition")))

collect_garbage <- function(full) gc(verbose = FALSE, full = full)

warn_download <- function(bytes) {
  # table() turns warnings into errors while it makes its factors.
  if (any(vapply(seq_len(sys.nframe()), function(i) identical(sys.function(i), table), NA))) {
    before <- options(warn = min(getOption("warn"), 1))
    on.exit(options(before))
  }
  warn("A function that works on the host fetched ", format_bytes(bytes), ".", kind = "download")
}
