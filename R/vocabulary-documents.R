# Ranks documents by tf-idf over the nodes of a vocabulary tree, through an inverted index.

#' @rdname gpu_vocabulary_tree
#' @export
gpu_index_documents <- function(tree, x, document) {
  check_tree(tree)
  check_document(document)
  leaf <- find_leaves(tree, x, "x")
  if (length(leaf) == 0) abort("`x` has no rows.")
  if (length(document) != length(leaf)) {
    abort("`document` has ", length(document), " rows, and `x` has ", length(leaf), ".")
  }
  if (anyNA(document)) abort("`document` has NA in row ", which(is.na(document))[1], ".")
  if (anyNA(leaf)) abort("`x` has a value that is not finite in row ", which(is.na(leaf))[1], ".")
  tree$index <- document_index(tree, leaf, document)
  tree
}

check_document <- function(document) {
  if (is.null(document) || !is.atomic(document) || NCOL(document) != 1) {
    refuse(document, "document", "a vector or a factor")
  }
}

# For each level: its nodes' `idf`, and their entries in turn, `count` for each from `start`. An
# entry is a `document` and its `weight`. A node that every document reaches has none.
document_index <- function(tree, leaf, document) {
  if (is_gpu_array(document)) document <- as.vector(document)
  documents <- unique(document)
  total <- length(documents)
  entries <- list(node = unname(leaf), document = match(document, documents), weight = 1)
  levels <- vector("list", tree$depth)
  lengths <- numeric(total)
  for (level in rev(seq_len(tree$depth))) {
    entries <- merge_entries(entries)
    reach <- tabulate(entries$node, tree$branching^level)
    idf <- ifelse(reach > 0, log(total / reach), 0)
    kept <- idf[entries$node] > 0
    count <- reach * (idf > 0)
    levels[[level]] <- list(
      idf = idf, count = count, start = cumsum(count) - count + 1L,
      document = entries$document[kept], weight = (entries$weight * idf[entries$node])[kept]
    )
    lengths <- lengths + sum_by_document(levels[[level]]$weight, levels[[level]]$document, total)
    entries$node <- (entries$node - 1L) %/% tree$branching + 1L
  }
  list(documents = documents, lengths = lengths, levels = levels)
}

# Sorts entries by node, and adds up the whole-number weights of those for the same document.
merge_entries <- function(entries) {
  order <- order(entries$node, entries$document, method = "radix")
  node <- entries$node[order]
  document <- entries$document[order]
  last <- c(diff(node) != 0 | diff(document) != 0, TRUE)
  running <- cumsum(rep_len(entries$weight, length(order))[order])
  list(node = node[last], document = document[last], weight = diff(c(0, running[last])))
}

sum_by_document <- function(values, document, total) {
  if (length(values) == 0) {
    return(numeric(total))
  }
  groups <- list(codes = gpu_array(document), count = total)
  as.vector(reduce_groups(gpu_array(values), "sum", groups))
}

rank_documents <- function(tree, leaf) {
  index <- tree$index
  total <- length(index$documents)
  leaf <- leaf[!is.na(leaf)]
  query <- lapply(seq_len(tree$depth), function(level) {
    idf <- index$levels[[level]]$idf
    times <- tabulate(node_at(tree, level, leaf), length(idf))
    node <- which(times > 0)
    list(node = node, weight = times[node] * idf[node])
  })
  query_length <- sum(unlist(lapply(query, `[[`, "weight")))

  score <- numeric(total)
  for (i in seq_len(tree$depth)) {
    level <- index$levels[[i]]
    count <- level$count[query[[i]]$node]
    entry <- sequence(count, level$start[query[[i]]$node])
    if (length(entry) == 0) next
    # A query of a large index meets many entries, whose arithmetic would fill R's memory.
    document <- take(level$document, entry)
    asked <- take(gpu_array(query[[i]]$weight / query_length), rep.int(seq_along(count), count))
    shared <- pmin(asked, take(level$weight, entry) / take(gpu_array(index$lengths), document))
    score <- score + sum_by_document(shared, document, total)
  }
  order <- order(score, decreasing = TRUE)
  list2DF(list(document = unname(index$documents[order]), score = score[order]))
}
