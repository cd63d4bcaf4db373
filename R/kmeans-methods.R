#' Use a k-means clustering
#'
#' `predict()` gives each row's nearest centre. `plot()` shows a sample of the rows by cluster, and
#' the fall of the sum of squares; data of more than two columns are shown along the two directions
#' in which the centres differ most. `summary()` tabulates the clusters, and `coef()` gives the
#' centres. [fitted()][stats::kmeans] is that of any k-means result.
#'
#' @param object,x A result of [gpu_kmeans()].
#' @param newdata `NULL` for the rows that were clustered, or a numeric matrix, data frame or
#'   [gpu_array()] with the same columns. Named columns are matched by name.
#' @param which The panels to draw: `"clusters"`, `"objective"` or both.
#' @param ... For `plot()`, graphical parameters; otherwise not used.
#' @return `predict()` returns an integer vector, with `NA` for an incomplete row. `summary()`
#'   returns a list whose `clusters` is a data frame of each one's `size`, `withinss` and `radius`,
#'   the root mean square distance from its centre.
#' @examples
#' fit <- gpu_kmeans(faithful, 2)
#' predict(fit, data.frame(waiting = c(50, 85), eruptions = c(2, 4.5)))
#' summary(fit)
#' plot(fit, "clusters")
#' @export
predict.gpu_kmeans <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  check_model(object, c("cluster", "centers"))
  if (is.null(newdata)) {
    return(object$cluster)
  }
  label_rows(newdata, object$centers, "newdata", object$units)
}

# The nearest centre of each complete row, or with a `depth` the leaf that it reaches.
label_rows <- function(newdata, centers, arg, units, branching = 0, depth = 0) {
  centers <- as_data_matrix(centers)
  check_magnitude(check_finite(centers), "centers")
  newdata <- match_columns(newdata, colnames(centers), ncol(centers), arg, units)
  predict_unchecked(newdata, function(x, unchecked) {
    if (!unchecked && nrow(x) > 0) check_magnitude(survey_columns(x), arg)
    labels <- .Call(ffi_label_rows, list(
      x = x, centers = centers, branching = branching, depth = depth, largest = largest_coordinate
    ))
    if (length(labels) && !is.null(rownames(x))) names(labels) <- rownames(x)
    labels
  })
}

# The centre of each row, under the row's name if it has one.
centre_of_each <- function(centers, labels) {
  centres <- take_rows(centers, labels)
  name_rows(centres, names(labels) %||% rownames(centres))
}

#' @export
coef.gpu_kmeans <- function(object, ...) {
  check_method_dots("coef", ...)
  check_model(object, "centers")$centers
}

#' @rdname predict.gpu_kmeans
#' @export
summary.gpu_kmeans <- function(object, ...) {
  check_dots_empty(...)
  check_model(object, c("centers", "size", "withinss", "weight", "totss", "iter", "converged"))
  structure(class = "summary.gpu_kmeans", c(
    object[c("centers", "iter", "converged", "totss", "tot.withinss")],
    list(clusters = data.frame(
      size = object$size, withinss = object$withinss,
      radius = sqrt(object$withinss / object$weight)
    ))
  ))
}

describe_kmeans <- function(x) {
  cat(
    "k-means: ", count_of(nrow(x$centers), "cluster"), " of ",
    count_of(sum(x$clusters$size), "row"), " in ", count_of(ncol(x$centers), "column"), "; ",
    describe_convergence(x), "\n",
    "Sum of squares within clusters: ", format(x$tot.withinss),
    if (x$totss > 0) sprintf(" (%.1f%% of the total)", 100 * x$tot.withinss / x$totss), "\n\n",
    sep = ""
  )
}

# Prints the top left of a table with a row for each cluster.
print_clusters <- function(table, rows = 20, cols = 9, ...) {
  shown <- pmin(dim(table), c(rows, cols))
  print(table[seq_len(shown[1]), seq_len(shown[2]), drop = FALSE], ...)
  left <- dim(table) - shown
  more <- c(count_of(left[1], "more row"), count_of(left[2], "more column"))[left > 0]
  if (length(more)) cat("... and ", paste(more, collapse = " and "), "\n", sep = "")
}

#' @export
print.gpu_kmeans <- function(x, ...) {
  describe_kmeans(summary(x))
  print_clusters(data.frame(size = x$size, x$centers, check.names = FALSE), ...)
  invisible(x)
}

#' @export
print.summary.gpu_kmeans <- function(x, ...) {
  describe_kmeans(x)
  print_clusters(x$clusters, rows = 100, ...)
  invisible(x)
}

#' @rdname predict.gpu_kmeans
#' @export
plot.gpu_kmeans <- function(x, which = c("clusters", "objective"), ...) {
  check_model(x, c("centers", "sample", "objective"))
  plot_panels(which, list(
    clusters = function() plot_clusters(x$sample, cluster_view(x$centers, x$sample$x), ...),
    objective = function() plot_history(x$objective, "Iteration", "Sum of squares", ...)
  ))
  invisible(x)
}
