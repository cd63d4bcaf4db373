#' Clustering by mean shift
#'
#' Moves each point uphill on the kernel density estimate, and groups the points by the mode that
#' they reach. Modes within half a bandwidth of each other count as one.
#'
#' @inheritParams gpu_kde
#' @param x Points, a row each: a numeric matrix, vector, data frame or [gpu_array()]. For `plot()`,
#'   a fit, shown in its first two columns.
#' @param bandwidth The Gaussian's standard deviation: positive numbers, one or one for each column,
#'   or a rule of [gpu_kde()]. `NULL` is the normal reference rule for estimating the gradient of a
#'   density.
#' @param tol One positive number: a point stops when its step is less than this many bandwidths.
#' @param maxit A whole number: the most steps, after which there is a warning.
#' @return A list of class `gpu_meanshift`: `cluster`, a number for each row; `modes`, a row for
#'   each cluster, the largest first; `size`; `iterations`; `converged`; and the fields of
#'   [gpu_kde()]. `predict()` moves new points uphill, and gives their clusters.
#' @seealso [gpu_kde()], [gpu_kmeans()], [gpu_gmm()]
#' @examples
#' fit <- gpu_meanshift(faithful)
#' fit
#' plot(fit)
#' @export
gpu_meanshift <- function(x, ...) UseMethod("gpu_meanshift", dispatch_object(x, ...))

#' @rdname gpu_meanshift
#' @method gpu_meanshift default
#' @export
gpu_meanshift.default <- function(x, bandwidth = NULL, weights = NULL, tol = 1e-4, maxit = 1000,
                                  precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  control <- list(tol = check_number(tol, above = 0), maxit = check_count(maxit))
  data <- smoother_data(x, weights = weights, precision = precision, na.action = na.action)
  bandwidth <- choose_bandwidth(bandwidth %||% normal_reference(data, derivative = 1), data)
  fit <- new_smoother(data, bandwidth, "gpu_meanshift", control = control)
  gaussian_plan(fit$x, bandwidth, fit$precision, fit$na.action) # to refuse in the user's units
  climb <- climb_density(fit, fit$x)
  mode <- merge_modes(climb$ends, climb$height)[climb$end]
  size <- tabulate(mode, nrow(climb$ends))
  kept <- order(-size)[seq_len(sum(size > 0))]
  modes <- t(t(climb$ends[kept, , drop = FALSE]) * bandwidth + central_point(fit$x))
  dimnames(modes) <- list(seq_along(kept), colnames(fit$x))
  cluster <- naresid(fit$na.action, setNames(match(mode, kept), rownames(fit$x)))
  fit[c("cluster", "modes", "size")] <- list(cluster, modes, size[kept])
  fit[c("iterations", "converged")] <- climb[c("iterations", "converged")]
  fit
}

#' @rdname gpu_meanshift
#' @method gpu_meanshift formula
#' @export
gpu_meanshift.formula <- function(formula, data = NULL, ..., weights = NULL, subset = NULL) {
  model <- read_formula(formula, data, "weights", response = FALSE)
  with_formula(gpu_meanshift.default(x = model$x, ..., weights = model$weights), model)
}

in_bandwidths <- function(fit, points) unname(t((t(points) - central_point(fit$x)) / fit$bandwidth))

# Follows each point uphill, to the row `end` of `ends`, which are in bandwidths and have the log
# density `height`. Paths soon run together, and those that meet in a tiny cell go on as one.
climb_density <- function(fit, points) {
  data <- in_bandwidths(fit, fit$x)
  sources <- gaussian_sources(data, 1, fit$weights, fit$precision)
  at <- in_bandwidths(fit, as_plain(points))
  tol <- fit$control$tol
  leader <- moving <- seq_len(nrow(at))
  height <- numeric(nrow(at))
  progress <- progress_bar("Mean shift")
  iterations <- 0L
  while (length(moving) && iterations < fit$control$maxit) {
    iterations <- iterations + 1L
    local <- local_averages(sources, at[moving, , drop = FALSE], data)
    step <- sqrt(rowSums((local$means - at[moving, , drop = FALSE])^2))
    at[moving, ] <- local$means
    height[moving] <- local$log_mean
    leader[moving] <- moving[first_equal_row(round(local$means / min(30 * tol, 0.01)))]
    rounding <- 4 * machine_epsilon(fit$precision) * sqrt(rowSums(local$means^2))
    moving <- moving[leader[moving] == moving & step >= pmax(tol, rounding)]
    progress(1 - length(moving) / nrow(at))
  }
  if (length(moving)) {
    warn("Points were still moving after `maxit` = ", iterations, " steps.", kind = "convergence")
  }
  leader <- follow_links(leader)
  ends <- unique(leader)
  list(
    ends = at[ends, , drop = FALSE], end = match(leader, ends), height = height[ends],
    iterations = iterations, converged = length(moving) == 0
  )
}

follow_links <- function(link) {
  while (!identical(link[link], link)) link <- link[link]
  link
}

# For each end point, the one that stands for its mode. Each links to the highest of its close
# neighbours, until those that are left have none.
merge_modes <- function(ends, height) {
  link <- seq_along(height)
  rank <- rank(height, ties.method = "last")
  repeat {
    tops <- which(link == seq_along(link))
    points <- ends[tops, , drop = FALSE]
    near <- neighbours(list(x = points), points, min(16, length(tops)))
    ranks <- ifelse(near$distance < 0.5, rank[tops][near$index], 0)
    highest <- near$index[cbind(seq_along(tops), max.col(ranks, "first"))]
    rises <- rank[tops][highest] > rank[tops]
    if (!any(rises)) break
    link[tops[rises]] <- tops[highest[rises]]
  }
  follow_links(link)
}

#' @rdname gpu_meanshift
#' @export
predict.gpu_meanshift <- function(object, newdata = NULL, ...) {
  check_dots_empty(...)
  check_sources(object, c("control", "modes", "cluster"))
  modes <- object$modes
  check_field_fits("modes", identical(ncol(modes), ncol(object$x)))
  check_field_fits("cluster", is.numeric(object$cluster))
  check_field_sizes(object, modes = max(object$cluster, 0, na.rm = TRUE) * ncol(object$x))
  if (is.null(newdata)) {
    return(object$cluster)
  }
  predict_points(object, newdata, function(at) {
    climb <- climb_density(object, at)
    nearest <- neighbours(list(x = in_bandwidths(object, object$modes)), climb$ends, 1)
    nearest$index[climb$end]
  })
}

#' @export
fitted.gpu_meanshift <- function(object, ...) {
  check_dots_empty(...)
  centre_of_each(object$modes, object$cluster)
}

facts_of.gpu_meanshift <- function(object, digits = 4) {
  modes <- check_model(object, c("modes", "size"))$modes
  delayedAssign("density", exp(log_density(object, modes)))
  size <- object$size
  smoother_facts(
    object, paste("Mean shift:", count_of(nrow(modes), "mode"), "among"), digits,
    preview = cbind(size, modes), summary = list(modes = cbind(size, density, modes)),
    tidy = function() cluster_table(modes, size = size, density = density),
    glance = list(modes = nrow(modes), iter = object$iterations, converged = object$converged),
    augment = function(newdata) cluster_column(predict(object, newdata), nrow(modes))
  )
}

#' @rdname gpu_meanshift
#' @export
plot.gpu_meanshift <- function(x, ...) {
  place <- function(points) {
    if (ncol(points) == 1) points <- cbind(points, exp(log_density(x, points)))
    points[, 1:2, drop = FALSE]
  }
  shown <- plotted_rows(x$x)
  colours <- grDevices::hcl.colors(nrow(x$modes), "Dark 3")[x$cluster[!is.na(x$cluster)][shown]]
  style <- c(axis_labels(x$x, "density"), list(col = colours, pch = 20))
  plot_with(place(x$x[shown, , drop = FALSE]), style, ...)
  graphics::points(place(x$modes), pch = 4, cex = 1.5, lwd = 3)
  invisible(x)
}
