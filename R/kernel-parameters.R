# A kernel's leaves, and the table of their parameters.

# The kernels that a combination is made of, from left to right.
kernel_leaves <- function(kernel) {
  if (is.null(kernel$parts)) list(kernel) else do.call(c, lapply(kernel$parts, kernel_leaves))
}

# `kernel` with each leaf replaced by `change(leaf, its number)`.
map_leaves <- function(kernel, change) {
  count <- 0
  descend <- function(part) {
    if (is.null(part$parts)) {
      count <<- count + 1
      return(change(part, count))
    }
    part$parts <- lapply(part$parts, descend)
    part
  }
  descend(kernel)
}

# A row for each continuous parameter: the `leaf` and `field` that hold it, its `place` there, its
# `kind`, its `value`, and a unique `name`.
kernel_parameters <- function(kernel) {
  fields <- c("lengthscale", "period", "variance", "scale", "offset", "parameters")
  leaves <- lapply(kernel_leaves(kernel), function(leaf) unclass(leaf)[names(leaf) %in% fields])
  held <- do.call(c, leaves)
  sizes <- lengths(held)
  table <- list(
    leaf = rep(rep(seq_along(leaves), lengths(leaves)), sizes),
    field = rep(as.character(names(held)), sizes), place = sequence(sizes),
    value = as.double(unlist(held))
  )
  table$kind <- table$field
  own <- table$field == "parameters"
  table$kind[own] <- as.character(unlist(lapply(held[names(held) == "parameters"], names)))
  table$name <- paste0(
    if (length(leaves) > 1) sprintf("k%d.", table$leaf), table$kind,
    ifelse(rep(sizes, sizes) > 1 & !own, table$place, "")
  )
  list2DF(table)
}

# `kernel` with the values of some rows of its table of parameters.
with_parameters <- function(kernel, table) {
  map_leaves(kernel, function(leaf, number) {
    for (i in which(table$leaf == number)) leaf[[table$field[i]]][table$place[i]] <- table$value[i]
    leaf
  })
}

#' @export
coef.gpu_kernel <- function(object, ...) {
  check_method_dots("coef", ...)
  table <- kernel_parameters(object)
  setNames(table$value, table$name)
}
