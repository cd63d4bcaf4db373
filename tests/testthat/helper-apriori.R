# A logical matrix of baskets, in which some items follow from others, and one may be in all.
random_baskets <- function(n, items) {
  x <- matrix(runif(n * items) < rep(runif(items, 0.1, 0.9), each = n), n, items)
  for (j in sample(items, items %/% 3)) x[, j] <- x[, j] | x[, sample(items, 1)]
  if (runif(1) < 0.3) x[, sample(items, 1)] <- TRUE
  `colnames<-`(x, letters[seq_len(items)])
}

as_basket_list <- function(x) lapply(seq_len(nrow(x)), function(i) colnames(x)[x[i, ]])

# Every set of the columns of `x`, in the row whose number has a bit for each of its items.
every_itemset <- function(x) {
  bits <- 2^(seq_len(ncol(x)) - 1)
  members <- outer(seq_len(2^ncol(x) - 1), bits, bitwAnd) > 0
  kinds <- table(x %*% bits)
  count <- vapply(seq_len(nrow(members)), function(set) {
    sum(kinds[bitwAnd(as.integer(names(kinds)), set) == set])
  }, 0L)
  larger <- matrix(count[outer(seq_along(count), bits, bitwOr)], length(count))
  label <- function(held) paste0("{", paste(colnames(x)[held], collapse = ","), "}")
  data.frame(
    items = apply(members, 1, label), count, size = rowSums(members),
    best_superset = apply(larger * !members, 1, max)
  )
}

brute_force_itemsets <- function(x, min_count, target = "itemsets", minlen = 1, maxlen = Inf) {
  sets <- every_itemset(x)
  ceiling <- switch(target,
    itemsets = Inf,
    closed = sets$count,
    maximal = min_count
  )
  sets$support <- sets$count / nrow(x)
  kept <- sets$count >= min_count & sets$best_superset < ceiling
  sets[kept & sets$size >= minlen & sets$size <= maxlen, c("items", "count", "support")]
}

brute_force_rules <- function(x, min_count, confidence, minlen = 1, maxlen = Inf, lift = 0,
                              lhs = colnames(x), rhs = colnames(x)) {
  sets <- every_itemset(x)
  bits <- setNames(2^(seq_len(ncol(x)) - 1), colnames(x))
  sides <- expand.grid(left = seq_len(nrow(sets)), right = unname(bits[rhs]))
  sides <- sides[bitwAnd(sides$left, sides$right) == 0, ]
  sides <- sides[bitwAnd(sides$left, sum(bits[lhs])) == sides$left, ]
  whole <- sets[sides$left + sides$right, ]
  rules <- data.frame(
    lhs = sets$items[sides$left], rhs = sets$items[sides$right], count = whole$count,
    support = whole$count / nrow(x), confidence = whole$count / sets$count[sides$left]
  )
  rules$lift <- rules$confidence / (sets$count[sides$right] / nrow(x))
  rules[whole$count >= min_count & whole$size >= minlen & whole$size <= maxlen &
    rules$confidence >= confidence & rules$lift >= lift - 1e-12, ]
}

mined_rows <- function(x, sorted = FALSE) {
  columns <- c(x)
  if (sorted) columns <- lapply(columns, `[`, order(columns[[1]], columns[[2]], method = "radix"))
  columns
}

expect_same_rows <- function(found, expected, sorted = FALSE) {
  testthat::expect_equal(mined_rows(found, sorted), mined_rows(expected, sorted), tolerance = 1e-13)
}

# Runs `code` with pairs counted within baskets, or else in bitmaps, whichever would be quicker.
with_direct_pairs <- function(direct, code) {
  usual <- cudastat:::prefers_direct_pairs
  use <- function(f) utils::assignInNamespace("prefers_direct_pairs", f, "cudastat")
  on.exit(use(usual))
  use(function(...) direct)
  code
}

titanic_people <- function() {
  counts <- as.data.frame(Titanic)
  counts[rep(seq_len(nrow(counts)), counts$Freq), 1:4]
}
