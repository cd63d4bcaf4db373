#' Vocabulary trees
#'
#' `gpu_vocabulary_tree()` splits the rows into `branching` clusters by k-means, splits each of
#' those again, and so on to `depth` levels. A row then finds its leaf, or "word", among
#' `branching^depth` with only `branching * depth` distances. That is how image descriptors are
#' quantised for retrieval.
#'
#' A document is a set of rows, such as the descriptors of one image. It is described by how many of
#' them pass through each node, times the node's inverse document frequency,
#' `log(documents / documents that reach it)`, scaled to sum to one. A query is described likewise,
#' and a document's score is the sum over nodes of the lesser of the two: 1 if they have the same
#' words, and 0 if they share only nodes that every document reaches. `gpu_index_documents()`
#' returns the tree with an index of new documents, in place of those that it was grown from.
#'
#' @inheritParams gpu_kmeans
#' @param x A numeric matrix, vector, data frame or [gpu_array()], with a row for each observation.
#' @param branching A whole number, at least 2: the children of each node.
#' @param depth A whole number of levels. There may not be more leaves than rows.
#' @param document `NULL`, or a vector or factor that names each row's document.
#' @param maxit A whole number: the most iterations for each level.
#' @param tol A number. A level is done once an iteration lowers its sum of squares by less than
#'   this share.
#' @param object,tree A result of `gpu_vocabulary_tree()`.
#' @param newdata `NULL` for the rows that the tree was grown from, or data with the same columns.
#'   For `type = "documents"`, the rows of one query.
#' @param type `"leaf"` or `"documents"`.
#' @param ... With a formula, the other arguments. For `plot()`, graphical parameters.
#' @return A list of class `gpu_vocabulary_tree`, with `leaf`, the leaf of each row; `centers`, a
#'   row for each node, level after level, so that the leaves come last; `branching`; `depth`;
#'   `levels`, a data frame of each level's `nodes`, how many are `used`, its sum of squares
#'   `withinss`, `iter` and `converged`; and the `index` of documents. The children of the `i`th
#'   node of a level are `(i - 1) * branching + 1:branching` of the next. `coef()` gives the centres
#'   of the leaves, and `summary()` gives `levels`. `plot()` draws the sizes of the leaves and each
#'   level's sum of squares; `which = "leaves"` or `"objective"` picks one.
#'
#'   `predict()` returns each row's leaf, `NA` for an incomplete row; or a data frame of each
#'   `document` and its `score`, best first.
#' @seealso [gpu_kmeans()], [gpu_keypoints()], [gpu_scene()]
#' @examples
#' # Twenty "images", each with fifty descriptors of its own.
#' set.seed(1)
#' descriptors <- matrix(rnorm(1000 * 8), 1000)
#' image <- rep(LETTERS[1:20], each = 50)
#' tree <- gpu_vocabulary_tree(descriptors, branching = 4, depth = 4, document = image)
#' tree
#'
#' query <- descriptors[image == "G", ] + rnorm(50 * 8, sd = 0.1)
#' head(predict(tree, query, type = "documents"), 3)
#' @export
gpu_vocabulary_tree <- function(x, ...) UseMethod("gpu_vocabulary_tree", dispatch_object(x, ...))

#' @rdname gpu_vocabulary_tree
#' @method gpu_vocabulary_tree default
#' @export
gpu_vocabulary_tree.default <- function(x, branching = 10, depth = 3, document = NULL, maxit = 100,
                                        tol = 1e-3, precision = NULL, na.action = na.fail, ...) {
  check_dots_empty(...)
  shape <- list(branching = check_count(branching, min = 2), depth = check_count(depth))
  settings <- list(maxit = check_count(maxit), tol = check_number(tol, min = 0))
  if (!is.null(document)) check_document(document)
  data <- cluster_data(x, NULL, precision, na.action, document = document)
  nodes <- shape$branching^seq_len(min(shape$depth, 32))
  if (max(nodes) > min(nrow(data$x), 2^30)) {
    abort(
      "A tree with `branching` ", shape$branching, " and `depth` ", shape$depth,
      " has too many leaves for ", count_of(nrow(data$x), "row"), "."
    )
  }

  found <- .Call(ffi_grow_tree, c(data, shape, settings))
  if (!all(found$converged)) {
    warn(
      "Level ", which(!found$converged)[1], " did not converge in ",
      count_of(settings$maxit, "iteration"), ". Raise `maxit` or `tol`.",
      kind = "convergence"
    )
  }
  colnames(found$centers) <- colnames(data$x)
  reached <- which(tabulate(found$leaf, max(nodes)) > 0)
  used <- vapply(seq_along(nodes), function(i) length(unique(node_at(shape, i, reached))), 1L)
  new_fit("gpu_vocabulary_tree", data = data, c(shape, list(
    leaf = label_as_rows(found$leaf, data), centers = found$centers,
    levels = data.frame(
      nodes = as.integer(nodes), used = used, withinss = found$objective, iter = found$iter,
      converged = found$converged
    ),
    index = if (!is.null(document)) document_index(shape, found$leaf, data$document)
  )))
}

#' @rdname gpu_vocabulary_tree
#' @method gpu_vocabulary_tree formula
#' @export
gpu_vocabulary_tree.formula <- function(formula, data = NULL, ..., document = NULL, subset = NULL) {
  model <- read_formula(formula, data, "document", response = FALSE)
  with_formula(gpu_vocabulary_tree.default(x = model$x, ..., document = model$document), model)
}

check_tree <- function(tree, arg = deparse(substitute(tree))) {
  if (!inherits(tree, "gpu_vocabulary_tree")) refuse(tree, arg, "a vocabulary tree")
  check_model(tree, c("branching", "depth", "leaf", "centers", "levels"), arg)
  nodes <- sum(check_count(tree$branching, 2)^seq_len(check_count(tree$depth, max = 30)))
  if (NROW(tree$centers) != nodes) abort_damaged(arg, "it has the wrong `centers`")
  tree
}

# The node of a level that each leaf lies under, counted within the level.
node_at <- function(tree, level, leaf) {
  (leaf - 1L) %/% as.integer(tree$branching^(tree$depth - level)) + 1L
}

find_leaves <- function(tree, rows, arg) label_rows(tree, rows, arg, tree$branching, tree$depth)

#' @rdname gpu_vocabulary_tree
#' @export
predict.gpu_vocabulary_tree <- function(object, newdata = NULL, type = c("leaf", "documents"),
                                        ...) {
  check_dots_empty(...)
  check_tree(object)
  if (check_choice(type) == "leaf") {
    return(if (is.null(newdata)) object$leaf else find_leaves(object, newdata, "newdata"))
  }
  if (is.null(object$index)) {
    abort("The tree has no documents. Grow it with `document`, or use gpu_index_documents().")
  }
  rank_documents(object, find_leaves(object, newdata, "newdata"))
}

#' @export
coef.gpu_vocabulary_tree <- function(object, ...) {
  check_method_dots("coef", ...)
  leaves <- check_tree(object)$branching^object$depth
  object$centers[nrow(object$centers) - leaves + seq_len(leaves), , drop = FALSE]
}

#' @export
fitted.gpu_vocabulary_tree <- function(object, ...) {
  check_dots_empty(...)
  centre_of_each(coef(object), object$leaf)
}

#' @export
summary.gpu_vocabulary_tree <- function(object, ...) {
  check_dots_empty(...)
  check_tree(object)$levels
}

facts_of.gpu_vocabulary_tree <- function(object, digits = 4) {
  levels <- summary(object)
  rows <- sum(!is.na(object$leaf))
  words <- max(levels$nodes)
  documents <- length(object$index$documents)
  model_facts(
    heading = paste0(
      "Vocabulary tree: ", count_of(words, "word"), " from ", count_of(rows, "row"), " in ",
      count_of(ncol(object$centers), "column"),
      if (documents > 0) paste(";", count_of(documents, "document"))
    ),
    nobs = rows, preview = data.frame(level = seq_len(object$depth), levels),
    tidy = function() cluster_table(coef(object), size = tabulate(object$leaf, words)),
    glance = list(words = words, documents = documents, tot.withinss = rev(levels$withinss)[1]),
    augment = function(newdata) cluster_column(predict(object, newdata), words)
  )
}

#' @export
plot.gpu_vocabulary_tree <- function(x, which = c("leaves", "objective"), ...) {
  levels <- summary(x)
  plot_panels(which, list(
    leaves = function() {
      sizes <- sort(tabulate(x$leaf, max(levels$nodes)), decreasing = TRUE)
      labels <- list(type = "s", xlab = "Leaves, largest first", ylab = "Rows")
      plot_with(cbind(seq_along(sizes), sizes), labels, ...)
    },
    objective = function() plot_history(levels$withinss, "Level", "Sum of squares", ...)
  ))
  invisible(x)
}
