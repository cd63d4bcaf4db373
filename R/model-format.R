# A fitted model records the format it was made in, so that a later release can migrate it, and the
# outline of each field, so that damage is named before it can cause a stranger error.
model_format <- 2L

new_model <- function(fields, class) {
  outline <- vapply(fields, field_outline, "")
  structure(c(fields, list(format_version = model_format)), class = class, outline = outline)
}

# What a field is, leaving the user free to change its values and its size.
field_outline <- function(field) {
  if (is.null(field)) {
    return("NULL")
  }
  shape <- if (is.list(field) && !is.null(names(field))) {
    paste("of", toString(names(field)))
  } else if (length(attr(field, "dim")) > 1) {
    "array"
  }
  paste(c(mode(field), shape), collapse = " ")
}

# Refuses a model from a newer release, or one in which any of `fields` is lost or damaged.
check_model <- function(object, fields = character(), arg = deparse(substitute(object))) {
  version <- if (is.list(object)) .subset2(object, "format_version")
  if (is_number(version) && version > model_format) {
    abort("`", arg, "` was made by a newer release of cudastat (format ", version, "): update it.")
  }
  absent <- setdiff(c("format_version", fields), if (is_number(version)) names(object))
  if (length(absent)) abort_damaged(arg, "it has no `", absent[1], "`")

  outline <- attr(object, "outline")
  for (name in intersect(fields, names(outline))) {
    if (field_outline(.subset2(object, name)) != outline[[name]]) {
      abort_damaged(arg, "its `", name, "` should be ", outline[[name]])
    }
  }
  if ("precision" %in% fields && !isTRUE(object$precision %in% c("double", "single"))) {
    abort_damaged(arg, "its `precision` should be \"double\" or \"single\"")
  }
  invisible(object)
}

abort_damaged <- function(arg, ...) abort("`", arg, "` is damaged: ", ..., ".")

check_field_fits <- function(field, fits) {
  if (!fits) abort_damaged("object", "its `", field, "` does not fit the rest")
}

# Each field that is named in `...` must hold numbers, none missing, and as many as is given there.
check_field_sizes <- function(object, ...) {
  sizes <- list(...)
  for (name in names(sizes)) {
    field <- object[[name]]
    check_field_fits(name, is_numbers(field) && length(field) %in% sizes[[name]] && !anyNA(field))
  }
  invisible(object)
}
