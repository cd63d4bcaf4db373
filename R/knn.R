#' Nearest neighbours
#'
#' Finds, exactly, the `k` rows of `x` that are nearest to each row of `query` in Euclidean
#' distance. Ties go to the earlier row. Without a `query`, each row comes first among its own
#' neighbours, even where others equal it: ask for one more, and drop the first column.
#'
#' @inheritParams gpu_kde
#' @param x Points, a row each: a numeric matrix, vector, data frame or [gpu_array()]. For `plot()`,
#'   a result, whose queries it joins to their neighbours in the first two columns.
#' @param query,newdata Points with the columns of `x`. Incomplete rows give `NA`.
#' @param k A whole number, at most 10,000 and at most the number of rows of `x`.
#' @param na.action A function such as [na.omit()], for incomplete rows of `x`. They are never
#'   neighbours, and the other rows keep their row numbers. With `subset`, rows are numbered within
#'   the subset.
#' @return A list of class `gpu_knn`, with the matrices `index` and `distance`: a row for each
#'   query, the nearest first. `predict()` gives those two for new queries.
#' @seealso [gpu_vocabulary_tree()], [cudastat-models]
#' @examples
#' near <- gpu_knn(iris[1:4], k = 4)
#' head(near$index)
#' mean(iris$Species[near$index[, 2]] == iris$Species)
#' plot(near)
#' @export
gpu_knn <- function(x, ...) UseMethod("gpu_knn", dispatch_object(x, ...))

#' @rdname gpu_knn
#' @method gpu_knn default
#' @export
gpu_knn.default <- function(x, query = x, k = 1, precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  precision <- check_precision(precision, x, query)
  data <- model_data(x, na.action = na.action)
  k <- check_count(k, max = min(nrow(data$x), most_neighbours))
  own <- missing(query)
  if (own) {
    found <- own_neighbours(data, k, precision)
  } else {
    query <- matching_points(query, data$x, "query", data$units)
    found <- predict_complete(query, function(complete) {
      by_points(complete, k, function(at) neighbours(data, at, k, precision))
    })
  }
  new_fit("gpu_knn", data = data, c(found, list(
    x = as_plain(data$x), query = if (!own) as_plain(query), precision = precision
  )))
}

#' @rdname gpu_knn
#' @method gpu_knn formula
#' @export
gpu_knn.formula <- function(formula, data = NULL, query, ..., subset = NULL) {
  model <- read_formula(formula, data, response = FALSE)
  fit <- if (missing(query)) {
    gpu_knn.default(x = model$x, ...)
  } else {
    gpu_knn.default(x = model$x, query = design_inputs(model$design, query, "query"), ...)
  }
  with_formula(fit, model)
}

# One thread keeps a query's heap, and beyond this would hold up an interrupt.
most_neighbours <- 10000

# The rows of the user's data that are left after `na.action`.
kept_rows <- function(data) {
  rows <- seq_len(nrow(data$x) + length(data$na.action))
  if (length(data$na.action)) rows[-data$na.action] else rows
}

# Where a row of `data` has earlier copies, they came before it in `found`, all at distance 0.
with_selves_first <- function(found, data) {
  selves <- kept_rows(data)
  late <- which(found$index[, 1] != selves)
  if (length(late) == 0) {
    return(found)
  }
  others <- found$index[late, , drop = FALSE]
  for (j in rev(seq_len(ncol(others))[-1])) {
    moves <- found$distance[late, j] == 0 & others[, j] <= selves[late]
    found$index[late[moves], j] <- others[moves, j - 1]
  }
  found$index[late, 1] <- selves[late]
  found
}

# Scaling by a power of two, and centring on a round number, keep exact ties exact.
distance_plan <- function(x, surveys, precision) {
  low <- do.call(pmin, lapply(surveys, `[[`, "min"))
  high <- do.call(pmax, lapply(surveys, `[[`, "max"))
  centre <- ifelse(surveys$x$sd > 0, 0, surveys$x$min)
  if (precision == "single") {
    bulk <- survey_bulk(x, surveys$x)
    step <- 2^floor(log2(bulk$sd))
    centre <- ifelse(step > 0 & step < Inf, round(bulk$mean / step) * step, bulk$min)
    # Beside a value this far out, the other squared distances would vanish in single.
    if (max(high - low) > 2^60 * max(bulk$max - bulk$min)) {
      return(distance_plan(x, surveys, "double"))
    }
  }
  # The farthest point goes near the top of the range, which leaves most room for close ones.
  reach <- log2(max(abs(high - centre), abs(low - centre)))
  scale <- 2^min((if (precision == "single") 50 else 490) - ceiling(reach), 1000)
  recipe <- feature_recipe(seq_along(centre), centre, scale)
  c(one_group_plan("distance", recipe), precision = precision)
}

# Is it worth sketching the points, so as to measure only those that a matrix product picks? On the
# CPU the product is in single, and little quicker than differences in single; and one thread's pass
# over too many points would hold up an interrupt.
gains_by_filter <- function(x, queries, k, precision) {
  if (current_device() != "cpu") {
    return(queries >= 256 && nrow(x) >= 1024)
  }
  precision == "double" && queries >= 2048 && nrow(x) >= 2048 * k && length(x) <= 2^29
}

# The engine's `index` and `distance`, and how many queries it `filtered`. A NULL `query` is `x`.
search_points <- function(x, survey, query, k, precision, filter = NULL) {
  surveys <- list(x = survey)
  if (NROW(query) > 0) surveys$query <- survey_columns(query)
  plan <- distance_plan(x, surveys, precision)
  precision <- plan$precision
  points <- kernel_features(x, plan, precision)
  queries <- if (is.null(query)) points else kernel_features(query, plan, precision)
  .Call(ffi_kernel_smallest, list(
    x = queries, y = points, plan = plan, precision = precision, k = k, scale = plan$features[3, 1],
    filter = filter %||% gains_by_filter(x, nrow(queries), k, precision)
  ))
}

# `data` has `x`, and may have its `survey` and `na.action`. If `own`, `query` is a block of `x`.
neighbours <- function(data, query, k, precision = "double", own = FALSE) {
  is_whole <- own && nrow(query) == nrow(data$x)
  survey <- data$survey %||% survey_columns(data$x)
  found <- search_points(data$x, survey, if (!is_whole) query, k, precision)
  found$filtered <- NULL
  if (length(data$na.action)) found$index[] <- kept_rows(data)[found$index]
  if (is.null(rownames(query))) found else lapply(found, name_rows, rownames(query))
}

own_neighbours <- function(data, k, precision) {
  found <- by_points(data$x, k, function(at) neighbours(data, at, k, precision, own = TRUE))
  lapply(with_selves_first(found, data), napredict, omit = data$na.action)
}

#' @rdname gpu_knn
#' @export
predict.gpu_knn <- function(object, newdata = NULL, k = ncol(object$index), ...) {
  check_dots_empty(...)
  check_model(object, c("x", "index", "precision"))
  check_field_sizes(object, x = length(object$x))
  check_field_fits("na.action", is.null(object$na.action) || is.numeric(object$na.action))
  k <- check_count(k, max = min(nrow(object$x), most_neighbours))
  if (is.null(newdata)) {
    object <- without_formula(object)
    newdata <- object$query
  }
  if (is.null(newdata)) {
    return(own_neighbours(object, k, object$precision))
  }
  predict_points(object, newdata, function(at) neighbours(object, at, k, object$precision), k)
}

facts_of.gpu_knn <- function(object, digits = 4) {
  index <- check_model(object, c("x", "index", "distance"))$index
  k <- ncol(index)
  model_facts(
    heading = paste0(
      "The ", k, " nearest of ", describe_points(object$x), ", for ", count_of(nrow(index), "row")
    ),
    nobs = nrow(object$x), preview = utils::head(index), glance = list(k = k),
    summary = list(distance_to_the_last_neighbour = summary(object$distance[, k])),
    tidy = function() {
      data.frame(
        query = rep(seq_len(nrow(index)), each = k), rank = rep(seq_len(k), nrow(index)),
        index = c(t(index)), distance = c(t(object$distance))
      )
    },
    augment = function(newdata) {
      setNames(predict(replace(object, "query", list(NULL)), newdata), c(".index", ".distance"))
    }
  )
}

#' @rdname gpu_knn
#' @export
plot.gpu_knn <- function(x, ...) {
  query <- x$query %||% napredict(x$na.action, x$x)
  shown <- plotted_rows(query)
  if (ncol(x$x) == 1) {
    last <- x$distance[shown, ncol(x$distance)]
    labels <- axis_labels(x$x, "distance to the last neighbour")
    plot_with(cbind(query[shown], last), c(labels, pch = 20), ...)
    return(invisible(x))
  }
  from <- query[rep(shown, ncol(x$index)), 1:2, drop = FALSE]
  to <- x$x[match(x$index[shown, ], kept_rows(x)), 1:2, drop = FALSE]
  points <- rbind(x$x[plotted_rows(x$x), 1:2], query[shown, 1:2])
  plot_with(points, c(axis_labels(x$x), pch = 20), ...)
  graphics::segments(from[, 1], from[, 2], to[, 1], to[, 2], col = "#2297E680")
  if (!is.null(x$query)) graphics::points(query[shown, 1:2, drop = FALSE], col = 2, pch = 19)
  invisible(x)
}
