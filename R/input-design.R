# A model matrix that is built on the device, so that only the variables travel.

# Below so many elements, R's own function is as quick.
least_device_design <- 2^16

# model.matrix() of a model `frame`: on the device if it is large, with the same attributes.
device_design <- function(terms, frame, contrasts = NULL, precision = "double",
                          least = least_device_design) {
  for (j in which(vapply(frame, is.character, NA))) frame[[j]] <- factor(frame[[j]])
  # R decides the names and the contrasts, and gives its errors and warnings, on one row.
  first <- model.matrix(terms, frame[1, , drop = FALSE], contrasts)
  if (as.double(nrow(frame)) * ncol(first) < max(least, 1)) {
    return(suppressWarnings(model.matrix(terms, frame, contrasts)))
  }
  coding <- variable_coding(terms, frame)
  blocks <- lapply(unique(attr(first, "assign")), function(term) {
    if (term == 0) {
      return(broadcast(gpu_array(1, precision), dim = c(nrow(frame), 1)))
    }
    Reduce(row_products, lapply(which(coding[, term] > 0), function(j) {
      chosen <- attr(first, "contrasts")[[names(frame)[j]]]
      variable_columns(frame[[j]], if (coding[j, term] == 1) chosen, precision)
    }))
  })
  x <- do.call(cbind, blocks)
  x <- with_shape(x, dim(x), list(row.names(frame), colnames(first)))
  attr(x, "assign") <- attr(first, "assign")
  attr(x, "contrasts") <- attr(first, "contrasts")
  x
}

plain_design <- function(x) {
  structure(as_plain(x), assign = attr(x, "assign"), contrasts = attr(x, "contrasts"))
}

is_categorical <- function(x) is.factor(x) || is.logical(x)

# For each variable and term, 0 if it is absent, 1 for contrasts and 2 for a column for each level.
# Without an intercept, the first factor gets the latter.
variable_coding <- function(terms, frame) {
  coding <- attr(terms, "factors")
  if (attr(terms, "intercept") == 0) {
    candidates <- vapply(frame[seq_len(nrow(coding))], is_categorical, NA)
    candidates[attr(terms, "response")] <- FALSE
    coding[utils::head(which(coding > 0 & candidates), 1)] <- 2
  }
  coding
}

# `contrasts` are as in a factor's attribute, or NULL for a column for each level.
variable_columns <- function(values, contrasts, precision) {
  if (!is_categorical(values)) {
    shape <- c(NROW(values), NCOL(values))
    return(with_shape(gpu_array(unclass(values), precision), shape))
  }
  levels <- levels(values) %||% c(FALSE, TRUE)
  each <- structure(factor(levels, levels, exclude = NULL), contrasts = contrasts)
  table <- stats::contrasts(each, contrasts = !is.null(contrasts))
  rows <- gpu_array(as.integer(values) + is.logical(values))
  gpu_array(unname(as.matrix(table)), precision)[rows, , drop = FALSE]
}

# Each column of `a` times each of `b`, those of `a` changing fastest.
row_products <- function(a, b) {
  a[, rep(seq_len(ncol(a)), ncol(b)), drop = FALSE] *
    b[, rep(seq_len(ncol(b)), each = ncol(a)), drop = FALSE]
}
