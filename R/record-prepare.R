# Makes a copy of the user's function for recording. Each statement first notes its own text, for
# errors to show. And where R would not dispatch on a stand-in, as in `c(0, x)`, the copy finds a
# version of R's function that does.

line_note_name <- ".recorded_line"

is_line_note <- function(code) {
  is_call_to(code, "<-") && identical(code[[2]], as.name(line_note_name))
}

# Anything but a function of the user's comes back as it is.
prepared <- function(f) {
  if (typeof(f) != "closure" || is.object(f) || is_trusted(f) || isTRUE(attr(f, "is_prepared"))) {
    return(f)
  }
  env <- new.env(parent = environment(f))
  free <- free_names(function_code(f), environment(f))
  for (name in c(free$values, free$functions)) bind_prepared(name, env)
  body <- with_line_notes(as_block(body(f)))
  copy <- as.function(c(formals(f), body), env)
  attributes(copy) <- c(function_attributes(f), list(is_prepared = TRUE))
  copy
}

bind_prepared <- function(name, env) {
  found <- tryCatch(get0(name, parent.env(env)), error = function(e) NULL)
  if (missing(found) || !is.function(found)) {
    return()
  }
  if (!is_trusted(found)) {
    delayedAssign(name, prepared(found), assign.env = env)
  } else {
    version <- version_of(name, found)
    if (!is.null(version)) env[[name]] <- version
  }
}

# What a step calls in place of R's function `f`, which it knows by `name`; or NULL.
version_of <- function(name, f) {
  version <- ask_mode("version_of", name, f) %||% recording_versions[[name]] %||%
    mask_version(name, f)
  # The name may stand for another function, as after `max <- pmax`.
  usual <- list(get0(name, asNamespace("stats")), get0(name, topenv()), the$attached[[name]])
  if (!is.null(version) && (isS4(f) || any(vapply(usual, identical, NA, f)))) {
    structure(version, is_prepared = TRUE, original = f)
  }
}

# Code that does not see this package's masks, as in another package or on a cluster's worker, gets
# them here. R's own function would read the host copy, so the result is plain.
mask_version <- function(name, f) {
  if (!is_masked(name, f)) {
    return(NULL)
  }
  function(...) {
    result <- eval.parent(as.call(c(own_object(name), as.list(sys.call())[-1])))
    map_items(result, function(x) if (is_gpu_array(x)) as_plain_result(x) else x)
  }
}

# R's own function, for one of the `recording_versions`.
unprepared <- function(f) attr(f, "original", exact = TRUE) %||% f

as_block <- function(code) if (is_call_to(code, "{")) code else call("{", code)

with_line_notes <- function(code) {
  # A note in within() would become part of its result.
  untouched <- c("quote", "bquote", "substitute", "expression", "~", "within")
  if (!is.call(code) || is_call_to(code, untouched)) {
    return(code)
  }
  parts <- as.list(code)
  if (is_call_to(code, "function")) {
    return(call("function", parts[[2]], with_line_notes(as_block(parts[[3]]))))
  }
  inner <- which(vapply(parts, is.call, NA))
  parts[inner] <- lapply(parts[inner], with_line_notes)
  if (!is_call_to(code, "{")) {
    return(as.call(parts))
  }
  sources <- attr(code, "srcref")
  noted <- lapply(seq_along(parts)[-1], function(i) {
    list(call("<-", as.name(line_note_name), line_text(code[[i]], sources[[i]])), parts[[i]])
  })
  as.call(c(parts[1], unlist(noted, recursive = FALSE)))
}

line_text <- function(code, source) {
  text <- paste0("`", strtrim(deparse(code, width.cutoff = 100, nlines = 1), 100), "`")
  file <- if (!is.null(source)) utils::getSrcFilename(source)
  has_file <- isTRUE(nzchar(file) && file != "<text>")
  paste0(text, if (has_file) paste0(" (", file, ":", source[1], ")"))
}
