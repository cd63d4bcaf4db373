#' Use a k-means clustering
#'
#' `predict()` gives each row's nearest centre. `plot()` shows a sample of the rows by cluster, and
#' the fall of the sum of squares; data of more than two columns are shown along the two directions
#' in which the centres differ most. `summary()` tabulates the clusters, and `coef()` gives the
#' centres. [fitted()][stats::kmeans] works as for any k-means result.
#'
#' @param object,x A result of [gpu_kmeans()].
#' @param newdata `NULL` for the rows that were clustered, or a numeric matrix, data frame or
#'   [gpu_array()] with the same columns. Named columns are matched by name.
#' @param which The panels to draw: `"clusters"`, `"objective"` or both.
#' @param ... For `plot()`, graphical parameters; otherwise not used.
#' @return `predict()` returns an integer vector, with `NA` for an incomplete row. `summary()`
#'   returns a list whose `clusters` is a data frame of each one's `size`, `withinss` and `radius`,
#'   the root mean square distance from its centre.
#' @seealso [gpu_kmeans()], [cudastat-models]
#' @examples
#' fit <- gpu_kmeans(faithful, 2)
#' predict(fit, data.frame(waiting = c(50, 85), eruptions = c(2, 4.5)))
#' summary(fit)
#' plot(fit, "clusters")
#' @aliases summary.gpu_kmeans
#' @export
predict.gpu_kmeans <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  check_model(object, c("cluster", "centers"))
  if (is.null(newdata)) {
    return(object$cluster)
  }
  use_cpu_if_small(newdata, as.double(NROW(newdata)) * length(object$centers) <= 1e7)
  label_rows(object, newdata, "newdata")
}

# The nearest centre of each complete row, or with a `depth` the leaf that it reaches.
label_rows <- function(object, newdata, arg, branching = 0, depth = 0) {
  centers <- as_data_matrix(object$centers, "centers")
  check_magnitude(check_finite(centers), "centers")
  newdata <- model_inputs(object, newdata, colnames(centers), ncol(centers), arg = arg)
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

facts_of.gpu_kmeans <- function(object, digits = 4) {
  check_model(object, c("centers", "size", "withinss", "weight", "totss", "iter", "converged"))
  centers <- object$centers
  within <- object$tot.withinss
  clusters <- data.frame(object[c("size", "withinss")])
  shown <- list(clusters = cbind(clusters, radius = sqrt(object$withinss / object$weight)))
  model_facts(
    heading = c(
      paste0(
        "k-means: ", count_of(nrow(centers), "cluster"), " of ", count_of(sum(object$size), "row"),
        " in ", count_of(ncol(centers), "column"), "; ", describe_convergence(object)
      ),
      paste0(
        "Sum of squares within clusters: ", format(within, digits = digits),
        if (object$totss > 0) sprintf(" (%.1f%% of the total)", 100 * within / object$totss)
      )
    ),
    nobs = sum(object$size), preview = data.frame(size = object$size, centers, check.names = FALSE),
    summary = c(object[c("centers", "iter", "converged", "totss", "tot.withinss")], shown),
    shown = shown,
    tidy = function(col.names = colnames(centers) %||% paste0("x", seq_len(ncol(centers)))) {
      cluster_table(`colnames<-`(centers, col.names), clusters)
    },
    augment = function(newdata) cluster_column(predict(object, newdata), nrow(centers))
  )
}

# Just the columns that broom gives for kmeans().
#' @exportS3Method generics::glance
glance.gpu_kmeans <- function(x, ...) {
  check_dots_empty(...)
  fields <- c("totss", "tot.withinss", "betweenss", "iter")
  as_tidy_table(list2DF(check_model(x, fields)[fields]))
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
