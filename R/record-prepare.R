# Makes a copy of the user's function for recording. Each statement first notes its own text, for
# errors to show. And where R would not dispatch on a stand-in, as in `c(0, x)`, the copy finds a
# version of R's function that does.

line_note_name <- ".recorded_line"

is_line_note <- function(code) is_call_to(code, "<-") && identical(code[[2]], as.name(line_note_name))

# Anything but a function of the user's comes back as it is.
prepared <- function(f) {
  if (typeof(f) != "closure" || is.object(f) || is_trusted(f) || isTRUE(attr(f, "is_prepared"))) {
    return(f)
  }
  env <- new.env(parent = environment(f))
  free <- free_names(function_code(f), environment(f))
  for (name in c(free$values, free$functions)) bind_prepared(name, env)
  body <- with_line_notes(as_block(body(f)))
  structure(as.function(c(formals(f), body), env), is_prepared = TRUE)
}

bind_prepared <- function(name, env) {
  found <- tryCatch(get0(name, parent.env(env)), error = function(e) NULL)
  if (missing(found) || !is.function(found)) {
    return()
  }
  if (!is_trusted(found)) {
    delayedAssign(name, prepared(found), assign.env = env)
  } else {
    version <- ask_mode("version_of", name, found) %||% recording_versions[[name]]
    if (!is.null(version)) env[[name]] <- structure(version, is_prepared = TRUE)
  }
}

as_block <- function(code) if (is_call_to(code, "{")) code else call("{", code)

with_line_notes <- function(code) {
  if (!is.call(code) || is_call_to(code, c("quote", "bquote", "substitute", "expression", "~"))) {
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
  if (isTRUE(nzchar(file) && file != "<text>")) paste0(text, " (", file, ":", source[1], ")") else text
}

any_recorded <- function(values) any(vapply(values, is_recorded, NA))

# R dispatches `name` on its first argument alone.
dispatching_on_any <- function(name) {
  original <- get(name, baseenv())
  function(...) {
    if (!...length() || is_recorded(..1) || !any_recorded(subscripts_of(...))) {
      return(original(...))
    }
    if (!is.null(..1) && !is_bare_numbers(..1)) {
      return(original(...))
    }
    arguments <- setNames(subscripts_of(...), ...names())
    arguments[[1]] <- as_recorded(..1 %||% logical())
    is_given <- !vapply(arguments, is_empty_argument, NA)
    symbols <- sprintf("x%d", which(is_given))
    values <- setNames(arguments[is_given], symbols)
    arguments[is_given] <- lapply(symbols, as.name)
    eval(as.call(c(as.name(name), arguments)), values, baseenv())
  }
}

recorded_unlist <- function(x, recursive = TRUE, use.names = TRUE) {
  if (!is.list(x) || !has_recorded(x) || !recursive) {
    return(unlist(x, recursive, use.names))
  }
  names <- names(unlist(map_items(x, function(item) `names<-`(raw(length(item)), names(item)))))
  joined <- do.call(recording_versions$c, items_of(x))
  with_shape(joined, names = if (use.names) names)
}

# What sapply() makes of `values`.
recorded_simplify <- function(values) {
  size <- unique(lengths(values))
  if (!has_recorded(values) || length(size) > 1 || !all(vapply(values, is_leaf, NA))) {
    return(simplify2array(values, higher = FALSE))
  }
  joined <- recorded_unlist(values, use.names = size == 1)
  dimnames <- list(names(values[[1]]), names(values))
  if (size == 1) joined else with_shape(joined, c(size, length(values)), if (length(unlist(dimnames))) dimnames)
}

# `f` arranges the places of the elements of `data`.
rearranging <- function(f) {
  function(data = NA, ...) {
    if (!is_recorded(data)) {
      return(f(data, ...))
    }
    places <- f(seq_along(data), ...)
    is_same <- identical(as.vector(places), seq_along(data))
    with_shape(if (is_same) data else with_shape(data)[c(places)], dim(places), dimnames(places))
  }
}

recording_versions <- c(
  lapply(setNames(nm = c(
    "c", "[", "[[", "[<-", "[[<-", "sum", "prod", "min", "max", "range", "any", "all"
  )), dispatching_on_any),
  lapply(setNames(nm = c(
    "set.seed", "sample", "sample.int", "runif", "rnorm", "rexp", "rbinom", "rpois", "rgamma"
  )), function(name) function(...) refuse_r_generator()),
  list(
    matrix = rearranging(base::matrix),
    array = rearranging(base::array),
    unlist = recorded_unlist,
    ifelse = function(test, yes, no) {
      is_settled <- !is.object(test) && (isTRUE(test) || isFALSE(test))
      chosen <- if (is_settled) (if (test) yes else no)
      if (is_recorded(chosen)) with_shape(chosen)[1] else ifelse(test, yes, no)
    },
    sapply = function(X, FUN, ..., simplify = TRUE, USE.NAMES = TRUE) { # nolint: object_name_linter.
      values <- sapply(X, FUN, ..., simplify = FALSE, USE.NAMES = USE.NAMES)
      if (isTRUE(simplify) && length(values)) {
        recorded_simplify(values)
      } else if (isFALSE(simplify) || !length(values)) {
        values
      } else {
        simplify2array(values, higher = TRUE)
      }
    },
    identical = function(x, y, ...) {
      if (has_recorded(list(x, y))) refuse_read(list(x, y))
      identical(x, y, ...)
    }
  )
)
