# What the Boltzmann machines, NMF and sparse coding share.

# A summary is what print() shows, and a `table` with a row for each layer, part or atom.
summarise_features <- function(object, table) {
  structure(list(description = utils::capture.output(print(object)), table = table),
    class = c(paste0("summary.", class(object)[1]), "summary.gpu_features")
  )
}

# What the reconstruction from `basis`, with a row for each part or atom, leaves of `newdata`.
reconstruction_errors <- function(object, newdata, basis, ...) {
  require_newdata(newdata)
  newdata <- match_columns(newdata, colnames(basis), ncol(basis), units = object$units)
  as_plain(newdata) - predict(object, newdata, type = "reconstruction", ...)
}

#' @export
print.summary.gpu_features <- function(x, digits = 3, ...) {
  cat(x$description, "", sep = "\n")
  print(x$table, digits = digits, ...)
  invisible(x)
}
