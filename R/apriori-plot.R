#' @rdname predict.gpu_apriori
#' @export
plot.gpu_apriori <- function(x, which = c("scatter", "graph"), strongest = 10, ...) {
  is_rules <- mining_of(x)$target == "rules"
  strongest <- check_count(strongest, max = 1000)
  if (nrow(x) == 0) abort("`x` has no ", if (is_rules) "rules" else "itemsets", " to plot.")
  table <- plain_table(x)
  strength <- if (is_rules) table$lift else itemset_sizes(table$items)
  shade <- grDevices::hcl.colors(12, "YlOrRd", rev = TRUE)[3 + to_steps(strength, 9)]
  best <- utils::head(order(strength, table$support, decreasing = TRUE), strongest)
  plot_panels(which, list(
    scatter = function() plot_rule_scatter(table, is_rules, strength, shade, ...),
    graph = function() plot_rule_graph(table[best, ], is_rules, shade[best], ...)
  ))
  invisible(x)
}

# Whole numbers from 0 to `steps`, over the range of `x`.
to_steps <- function(x, steps) {
  round(steps * (x - min(x)) / max(diff(range(x)), .Machine$double.xmin))
}

plot_rule_scatter <- function(table, is_rules, strength, shade, ...) {
  height <- if (is_rules) table$confidence else strength
  # Of the points that would hide each other, only the strongest is drawn.
  shown <- order(strength)
  cell <- 301 * to_steps(table$support, 300) + to_steps(height, 300)
  shown <- shown[!duplicated(cell[shown], fromLast = TRUE)]
  lifts <- paste(signif(range(strength), 3), collapse = " to ")
  plot_with(cbind(table$support, height)[shown, , drop = FALSE], list(
    col = shade[shown], pch = 19, xlab = "Support", ylab = if (is_rules) "Confidence" else "Items",
    sub = if (is_rules) paste0("Lift ", lifts, ", light to dark")
  ), ...)
}

# Three columns: the items on the left, the rules, and the items on the right. An item stands near
# the rules that have it, so that few lines cross.
plot_rule_graph <- function(table, is_rules, shade, ...) {
  before <- graphics::par(mar = c(1, 1, 4, 1))
  on.exit(graphics::par(before))
  plot_with(cbind(0:1, 0:1), list(
    type = "n", axes = FALSE, xlab = "", ylab = "",
    main = if (is_rules) "Strongest rules" else "Largest itemsets"
  ), ...)
  spread <- function(count) 1 - (seq_len(count) - 0.5) / count
  grouped <- if (is_rules) order(match(table$rhs, table$rhs)) else seq_len(nrow(table))
  height <- spread(nrow(table))[order(grouped)]
  side <- function(labels, x, position) {
    sets <- split_itemsets(labels)
    rule <- rep(height, lengths(sets))
    names <- names(sort(tapply(rule, unlist(sets), mean), decreasing = TRUE))
    size <- min(0.8, 0.28 / max(graphics::strwidth(names)), 0.8 / length(names) /
      graphics::strheight("M"))
    graphics::text(x, spread(length(names)), names, pos = position, cex = size, xpd = NA)
    list(rule = rule, item = spread(length(names))[match(unlist(sets), names)])
  }
  middle <- if (is_rules) 0.5 else 0.8
  left <- side(table[[if (is_rules) "lhs" else "items"]], 0.28, 2)
  graphics::segments(0.28, left$item, middle, left$rule, col = "grey60")
  if (is_rules) {
    right <- side(table$rhs, 0.72, 4)
    graphics::arrows(middle, right$rule, 0.72, right$item, length = 0.06, col = "grey30")
  }
  size <- pmax(2.5 * sqrt(table$support / max(table$support)), 0.5)
  graphics::points(rep(middle, nrow(table)), height, pch = 21, bg = shade, cex = size)
}
