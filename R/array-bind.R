# c(), cbind() and rbind() of device arrays, and of plain ones among them.

# Each of `parts`, recycled, fills its number of `sizes` of rows or columns, `across` long.
bind_parts <- function(parts, sizes, across, by_row, dim = NULL, dimnames = NULL, names = NULL) {
  .Call(ffi_bind, list(
    parts = parts, sizes = sizes, across = across, by_row = by_row,
    storage = common_storage(parts), dim = dim, dimnames = dimnames, names = names
  ))
}

can_bind <- function(parts) all(vapply(parts, function(x) is.null(x) || is_bare_numbers(x), NA))

#' @export
c.gpu_array <- function(..., recursive = FALSE, use.names = TRUE) {
  parts <- list(...)
  if (!can_bind(parts)) {
    return(do.call(c, c(lapply(parts, host_copy), recursive = recursive, use.names = use.names)))
  }
  names <- NULL
  if (use.names && (!is.null(names(parts)) || length(unlist(lapply(parts, names))))) {
    names <- names(unlist(lapply(parts, function(x) `names<-`(raw(length(x)), names(x)))))
  }
  plain_if_single(bind_parts(parts, lengths(parts), across = 1, by_row = FALSE, names = names))
}

#' @export
cbind.gpu_array <- function(..., deparse.level = level_in(parent.frame())) {
  .Call(ffi_quick_bind, list(parts = list(...), by_row = FALSE)) %||%
    bind_matrices(list(...), argument_labels(substitute(list(...)), deparse.level), along = 2)
}

#' @export
rbind.gpu_array <- function(..., deparse.level = level_in(parent.frame())) {
  .Call(ffi_quick_bind, list(parts = list(...), by_row = TRUE)) %||%
    bind_matrices(list(...), argument_labels(substitute(list(...)), deparse.level), along = 1)
}

# R 4.2 does not hand this argument to a method.
level_in <- function(frame) get0("deparse.level", frame, inherits = FALSE, ifnotfound = 1)

# What a vector argument's row or column is called.
argument_labels <- function(call, deparse.level) {
  arguments <- as.list(call)[-1]
  labels <- names(arguments) %||% character(length(arguments))
  for (k in which(labels == "")) {
    argument <- arguments[[k]]
    if (deparse.level >= 1 && is.symbol(argument)) labels[k] <- as.character(argument)
    if (deparse.level == 2 && is.call(argument)) labels[k] <- deparse1(argument)
  }
  labels
}

bind_matrices <- function(parts, labels, along) {
  is_matrix <- vapply(parts, function(x) length(dim(x)) == 2, NA)
  if (!can_bind(parts)) {
    # Beside a data frame, an array of more dimensions names its own columns too.
    has_columns <- is_matrix | lengths(lapply(parts, dim)) > 2 & has_class(parts, "data.frame")
    names(parts) <- ifelse(has_columns, names(parts) %||% "", labels)
    return(do.call(list(rbind, cbind)[[along]], lapply(parts, host_copy)))
  }
  across <- bound_extent(parts, is_matrix, along)
  # Empty vectors are left out, unless nothing else has any length either.
  sizes <- as.double(lengths(parts) > 0 | (across == 0 && all(lengths(parts) == 0)))
  sizes[is_matrix] <- vapply(parts[is_matrix], function(x) dim(x)[along], 0)
  if (max(across, sum(sizes)) > .Machine$integer.max) {
    abort("An R matrix has at most 2^31 - 1 rows and columns.")
  }
  turn <- if (along == 1) 1:2 else 2:1
  dimnames <- list(
    names_along(parts, is_matrix, sizes, labels, along),
    names_across(parts, is_matrix, across, along)
  )
  bind_parts(
    parts, sizes, across, along == 1, c(sum(sizes), across)[turn],
    if (length(unlist(dimnames)) || across == 0) dimnames[turn]
  )
}

# The length of the rows or columns that are bound.
bound_extent <- function(parts, is_matrix, along) {
  what <- c("columns", "rows")[along]
  extents <- vapply(parts[is_matrix], function(x) dim(x)[3 - along], 0)
  across <- if (any(is_matrix)) extents[[1]] else max(lengths(parts))
  odd <- which(is_matrix)[extents != across]
  if (length(odd)) abort("number of ", what, " of matrices must match (see arg ", odd[1], ")")
  size <- lengths(parts)
  uneven <- which(!is_matrix & size > 0 & (size > across | across %% size != 0))
  if (length(uneven)) {
    warn("number of ", what, " of result is not a multiple of vector length (arg ", uneven[1], ")")
  }
  across
}

names_along <- function(parts, is_matrix, sizes, labels, along) {
  names <- as.list(labels)
  names[is_matrix] <- lapply(parts[is_matrix], function(x) dimnames(x)[[along]])
  given <- sizes > 0 & ifelse(is_matrix, lengths(names) > 0, labels != "")
  if (any(given)) {
    names[!given] <- lapply(sizes[!given], character)
    unlist(names, use.names = FALSE)
  }
}

names_across <- function(parts, is_matrix, across, along) {
  offered <- function(x, is_matrix) {
    if (is_matrix) dimnames(x)[[3 - along]] else if (length(x) == across) names(x)
  }
  Find(Negate(is.null), Map(offered, parts, is_matrix))
}
