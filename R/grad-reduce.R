# The gradients of reductions and of running totals.

# Gives each element of an array the value of its slice. See inst/maths/slices.h for `extents`.
spread_slices <- function(values, extents) {
  if (length(values) == 1) {
    return(values)
  }
  kept <- c(TRUE, FALSE, TRUE, FALSE, TRUE) & extents > 1
  if (sum(kept) == 1) {
    return(spread_out(values, strides_of(extents)[kept], length = prod(extents)))
  }
  gather(values, lapply(extents, run_axis), kept * strides_of(extents^kept))
}

# The same by the `codes` of the rows, for `count` groups in each column. A row in none gets NA.
spread_groups <- function(values, codes, count, cols) {
  if (length(values) == 1) {
    return(values)
  }
  gather(values, list(index_axis(codes, count), run_axis(cols)), c(1, count))
}

slice_reduction_shares <- function(adjoint, args, result, wanted) {
  extents <- args$extents
  parts <- list(
    reduce = function(x, statistic) reduce_slices(x, statistic, extents, TRUE, args$ends),
    spread = function(values) spread_slices(values, extents),
    sizes = function() extents[2] * extents[4]
  )
  if (!is.null(args$ends)) {
    sizes <- diff(c(0, as.vector(args$ends)))
    parts$sizes <- function() gpu_array(as.integer(sizes))
    parts$spread <- function(values) {
      spread_groups(values, rep(seq_along(sizes), sizes), length(sizes), 1)
    }
  }
  list(reduction_share(adjoint, args, result, parts))
}

group_reduction_shares <- function(adjoint, args, result, wanted) {
  groups <- args[c("codes", "count")]
  share <- reduction_share(adjoint, args, result, list(
    reduce = function(x, statistic) reduce_groups(x, statistic, groups, TRUE),
    spread = function(values) spread_groups(values, args$codes, args$count, args$cols),
    sizes = function() recycled(group_sizes(groups), length(result))
  ))
  list(by_formula(
    quote(if (is.na(code) | code < 1 | code >= count + 1) 0 else share), args$x,
    code = args$codes, count = args$count, share = share
  ))
}

# `parts` has functions as those of summarise_by(), but its `reduce()` always leaves out NA.
reduction_share <- function(adjoint, args, result, parts) {
  x <- args$x
  spread <- parts$spread
  g <- spread(adjoint)
  share <- switch(args$statistic,
    sum = g,
    mean = {
      count <- spread(if (args$na_rm) parts$reduce(x, "count") else parts$sizes())
      if (is_host_number(g) && is_host_number(count)) {
        g / count
      } else {
        by_formula(quote(g / count), x, g = g, count = count)
      }
    },
    min = ,
    max = {
      # Ties share equally.
      is_best <- by_formula(quote(x == best), x, x = x, best = spread(result))
      ties <- spread(parts$reduce(is_best, "sum"))
      by_formula(quote(.times(g, is_best / ties)), x, g = g, is_best = is_best, ties = ties)
    },
    logsumexp = by_formula(
      quote(.times(g, if (x == -Inf) 0 else exp(x - total))), x,
      g = g, x = x, total = spread(result)
    ),
    prod = by_formula(quote(.times(g, others)), x, g = g, others = product_of_others(x, parts)),
    return(NULL)
  )
  if (args$na_rm) by_formula(quote(if (is.na(x)) 0 else share), x, x = x, share = share) else share
}

# For each element, the product of the others in its part. The sum of the zeros is 0, but carries
# their second derivatives.
product_of_others <- function(x, parts) {
  over_part <- function(formula, statistic) {
    parts$spread(parts$reduce(by_formula(formula, x, x = x), statistic))
  }
  by_formula(
    quote({
      other_zeros <- zeros - (x == 0)
      other_zero <- if (x == 0) zero - x else zero
      factor <- if (other_zeros == 0) 1 else if (other_zeros == 1) other_zero else 0
      .times(factor, if (x == 0) rest else rest / x)
    }), x,
    x = x, zeros = over_part(quote(x == 0), "sum"),
    zero = over_part(quote(if (x == 0) x else 0), "sum"),
    rest = over_part(quote(if (x == 0) 1 else x), "prod")
  )
}

scan_shares <- function(adjoint, args, result, wanted) {
  x <- args$x
  n <- length(x)
  adjoint <- in_full(adjoint, result)
  backwards <- function(x) gather(x, list(run_axis(n, n, -1)))
  list(switch(args$kind,
    sum = backwards(running_sums(backwards(adjoint))),
    product = running_product_share(adjoint, x, result),
    {
      # Each running extreme comes from the latest element that equals it.
      places <- elementwise("*", list(elementwise("==", list(x, result)), seq_len(n)), like = NULL)
      codes <- .Call(ffi_scan, list(x = places, kind = "max"))
      reduce_groups(adjoint, "sum", list(codes = codes, count = n))
    }
  ))
}

# Element i gets result[i - 1] * r[i], where r[i] = adjoint[i] + x[i + 1] * r[i + 1]. Recursive
# doubling solves that without the division that a zero would spoil.
running_product_share <- function(adjoint, x, result) {
  n <- length(x)
  ahead <- function(x, by, fill = 0) shifted(x, n, by, "fill", fill)
  factors <- ahead(x, 1)
  for (by in 2^(seq_len(ceiling(log2(n))) - 1)) {
    later <- ahead(adjoint, by)
    adjoint <- by_formula(quote(g + .times(a, b)), x, g = adjoint, a = factors, b = later)
    factors <- by_formula(quote(.times(a, b)), x, a = factors, b = ahead(factors, by))
  }
  by_formula(quote(.times(a, b)), x, a = adjoint, b = ahead(result, -1, fill = 1))
}

# The value at a rank is shared equally by the elements of its column that equal it.
rank_selection_shares <- function(adjoint, args, result, wanted) {
  x <- args$x
  extents <- c(1, NROW(x), NCOL(x), 1, 1)
  count <- NROW(args$ranks)
  adjoint <- in_full(adjoint, result)
  share <- 0
  for (k in seq_len(count)) {
    row <- list(run_axis(NCOL(x), k, count))
    of_rank <- function(values) spread_slices(gather(values, row), extents)
    is_chosen <- by_formula(quote(!is.na(x) & x == value), x, x = x, value = of_rank(result))
    share <- by_formula(
      quote(share + if (is_chosen) g / ties else 0), x,
      share = share, is_chosen = is_chosen, g = of_rank(adjoint),
      ties = spread_slices(reduce_slices(is_chosen, "sum", extents, TRUE), extents)
    )
  }
  list(share)
}
