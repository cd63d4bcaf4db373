#' Frequent itemsets and association rules
#'
#' `gpu_apriori()` finds the sets of items that many baskets hold, and rules such as "baskets with
#' bread and butter also have milk". Counts are exact. A result that would be too large is an error
#' (see `limit`), and is never truncated.
#'
#' An item that is repeated in a basket counts once, and empty baskets count towards the total. A
#' rule has one item on its right, and at least one on its left. An itemset is *closed* if every
#' larger one is in fewer baskets, and *maximal* if no larger one is frequent. Both are judged
#' against itemsets of any size: `maxlen` only filters the result.
#'
#' It runs the Apriori algorithm of Agrawal and Srikant, a level for each size of itemset, and
#' counts by intersecting bitmaps. For closed and maximal itemsets it visits only the *free* ones,
#' in which no item follows from the others, and then adds the items that do follow. So it finds
#' those even where the frequent itemsets are too many to list.
#'
#' @param x Baskets, as one of:
#'   * a list, with a vector of items for each basket. Items are names, even if they are numbers;
#'   * a logical, numeric or sparse matrix, with a row for each basket and a column for each item.
#'     A number above 0 means that the basket holds the item;
#'   * a data frame. A factor or text gives items such as `colour=red`, and a column that is
#'     logical, or 0 and 1, gives its own name;
#'   * a contingency table of three or more dimensions, with a basket for each case that it counts,
#'     up to ten million. A table of two is read as a matrix, unless it is the `data` of a formula;
#'   * `transactions`, of the package arules;
#'   * [gpu_chunks()] of any of those, which are read about once for each level;
#'   * [gpu_baskets()], to mine the same baskets several times.
#' @param support The minimum support: the proportion of baskets that must contain an itemset, or
#'   all the items of a rule: above 0 and at most 1.
#' @param confidence For rules, the minimum confidence: the proportion of the baskets with the left
#'   side that also have the right, from 0 to 1.
#' @param minlen,maxlen The fewest and the most items, on both sides of a rule together. They are
#'   whole numbers, and `maxlen` may be `Inf`.
#' @param target `"rules"`, `"itemsets"` for all that are frequent, `"closed"` or `"maximal"`.
#' @param lhs,rhs For rules, `NULL` or the names of the items that may stand on the left, and on the
#'   right. The name of a data frame's column stands for all its items.
#' @param lift For rules, the minimum lift: the ratio of the confidence to the support of the right
#'   side.
#' @param limit A whole number. If the search meets more frequent itemsets than this, of any size up
#'   to `maxlen`, or more rules, it stops with an error that gives a support that would do. For a
#'   closed or maximal `target` it meets only the free itemsets and their next larger ones.
#' @param callback `NULL`, or a function that is called after each level with a list: `level`, the
#'   size of its itemsets; `itemsets`, a data frame of the frequent ones, or of the free ones for a
#'   closed or maximal `target`; and `total`, the number met so far. If it returns `FALSE`, the
#'   result is what that level as `maxlen` would give, and says so when printed.
#' @param na.action What to do with a basket that has `NA`: a function or its name. [na.fail()]
#'   refuses it, [na.omit()] leaves it out, and [na.pass()] keeps its other items.
#' @param formula,data,subset A formula, a data frame or a contingency table, and the rows to use.
#'   `~ a + b` picks columns, and `y ~ .` finds the rules that have `y` on their right and the
#'   others on their left.
#' @param ... For the formula method, the arguments of the default method.
#' @return A data frame of class `gpu_apriori`, which keeps its methods when you take or sort rows.
#'   * Itemsets have `items`, `count` and `support`. They are sorted by size, and then by decreasing
#'     count.
#'   * Rules have `lhs`, `rhs`, `count`, `support`, `confidence` and `lift`. They are sorted by
#'     decreasing confidence, and then count.
#'
#'   Sets of items are text such as `"{bread,milk}"`, which [split_itemsets()] takes apart.
#' @seealso [predict.gpu_apriori()] for predictions and plots, and
#'   `vignette("rules", package = "cudastat")`.
#' @examples
#' baskets <- list(
#'   c("bread", "milk"), c("bread", "butter", "milk"), c("bread", "butter", "jam", "milk"),
#'   c("jam", "bread"), "tea"
#' )
#' gpu_apriori(baskets, support = 0.4)
#' gpu_apriori(baskets, support = 0.4, target = "maximal")
#'
#' gpu_apriori(Survived ~ ., Titanic, support = 0.01, confidence = 0.9)
#' @export
gpu_apriori <- function(x, ...) UseMethod("gpu_apriori", dispatch_object(x, ...))

#' @rdname gpu_apriori
#' @export
gpu_apriori.default <- function(x, support = 0.1, confidence = 0.8, minlen = 1, maxlen = Inf,
                                target = c("rules", "itemsets", "closed", "maximal"), lhs = NULL,
                                rhs = NULL, lift = 0, limit = 1e7, callback = NULL,
                                na.action = na.fail, ...) {
  check_dots_empty(...)
  task <- list(
    target = check_choice(target), support = check_number(support, above = 0, max = 1),
    confidence = check_number(confidence, min = 0, max = 1), lift = check_number(lift, min = 0),
    minlen = check_count(minlen), limit = check_count(limit, max = 5e8),
    maxlen = if (identical(as_number(maxlen), Inf)) Inf else check_count(maxlen)
  )
  check_mining_task(task, lhs, rhs)
  if (!is.null(callback)) check_function(callback)
  baskets <- open_baskets(x, task$support, na.action)
  task$lhs <- allowed_items(lhs, baskets)
  task$rhs <- allowed_items(rhs, baskets)

  found <- search_within_limit(baskets, task, callback)
  stopped <- found$maxlen < task$maxlen
  task$maxlen <- found$maxlen
  table <- switch(task$target,
    rules = rule_table(found),
    itemsets = itemset_table(found$baskets, found$tree, frequent_nodes(found$tree, task$minlen)),
    closed_table(found, task)
  )
  record <- new_fit("gpu_apriori", data = baskets, c(
    task[c("target", "support", "confidence", "lift", "minlen", "maxlen")],
    list(nobs = baskets$n, stopped = stopped, design = NULL)
  ))
  attr(table, "mining") <- unclass(record)
  `class<-`(table, c("gpu_apriori", "data.frame"))
}

#' @rdname gpu_apriori
#' @export
gpu_apriori.formula <- function(formula, data = NULL, ..., subset = NULL) {
  if (missing(formula)) abort("Give the formula first, or as `formula`.")
  if (!inherits(formula, "formula")) refuse(formula, "formula", "a formula")
  if (is.table(data)) data <- counted_rows(data, "data")
  if (is.matrix(data)) data <- as_table(data)
  if (is_chunks(data) || !(is.null(data) || is.list(data))) refuse(data, "data", "a data frame")
  terms <- as_argument_errors(terms(formula, data = data, simplify = TRUE))
  if (!identical(unique(attr(terms, "order")), 1L) || !is.null(attr(terms, "offset"))) {
    abort("`formula` must list variables, without interactions or offsets.")
  }
  formula <- reformulate(labels(terms), if (length(formula) == 3) formula[[2]],
    env = environment(formula)
  )
  frame <- do.call(evaluate_frame, list(formula, data, subset = substitute(subset)), quote = TRUE)
  fit <- if (length(formula) == 2) {
    gpu_apriori.default(frame, ...)
  } else {
    if (any(c("lhs", "rhs") %in% ...names())) {
      abort("A response takes the place of `lhs` and `rhs`.")
    }
    gpu_apriori.default(frame, ..., lhs = names(frame)[-1], rhs = names(frame)[1])
  }
  terms <- attr(frame, "terms")
  design <- list(terms = terms, columns = intersect(all.vars(delete.response(terms)), names(data)))
  record <- structure(attr(fit, "mining"), class = "gpu_apriori")
  `attr<-`(fit, "mining", unclass(with_formula(record, list(design = design))))
}

check_mining_task <- function(task, lhs, rhs) {
  if (task$minlen > task$maxlen) abort("`minlen` must not be above `maxlen`.")
  if (task$target == "rules" && task$maxlen < 2) abort("A rule needs a `maxlen` of at least 2.")
  given <- c(
    "`confidence`" = task$confidence != 0.8, "`lift`" = task$lift != 0,
    "`rhs`, or a response," = !is.null(rhs), "`lhs`" = !is.null(lhs)
  )
  if (task$target != "rules" && any(given)) {
    abort(names(which(given))[1], " is only for `target = \"rules\"`.")
  }
}

# For each item of the baskets, is it among those `wanted`?
allowed_items <- function(wanted, baskets, arg = deparse(substitute(wanted))) {
  force(arg)
  if (is.null(wanted)) {
    return(rep(TRUE, length(baskets$names)))
  }
  if (!is.atomic(wanted) || is.logical(wanted) || length(wanted) == 0 || anyNA(wanted)) {
    refuse(wanted, arg, "the names of items")
  }
  wanted <- enc2utf8(item_text(wanted))
  allowed <- baskets$names %in% wanted
  for (name in setdiff(wanted, baskets$known)) {
    if (!any(startsWith(baskets$known, paste0(name, "=")))) {
      abort("`", arg, "` has \"", name, "\", which is not an item or a column of `x`.")
    }
    allowed <- allowed | startsWith(baskets$names, paste0(name, "="))
  }
  allowed
}
