# The gradients of whatever moves elements: subscripts, assignment, shifts, transposes and binding.

# A share that is `values` in a selection whose places are distinct, and 0 elsewhere.
partial_adjoint <- function(values, axes, strides) {
  list(values = values, axes = axes, strides = strides)
}

# A lookup joins the pass that adds it, but needs an index as long as `x`. So a small part of a long
# array is updated in place instead.
add_partial_adjoint <- function(so_far, part, x) {
  count <- prod(axis_counts(part$axes))
  values <- in_precision_of(part$values, x)
  is_fixed <- !any(vapply(part$axes, function(axis) is_recorded(axis$index), NA))
  if (is_fixed && length(x) <= max(4 * count, 1024)) {
    source <- scatter(filled(NA_integer_, length(x)), part$axes, part$strides, seq_len(count))
    if (length(values) > 1) values <- take(values, source)
    share <- by_formula(quote(if (is.na(source)) 0 else g), x, source = source, g = values)
    return(add_share(so_far, share, x))
  }
  whole <- in_full(so_far %||% 0, x)
  if (!is.null(so_far)) {
    values <- elementwise("+", list(gather(whole, part$axes, part$strides), values), like = NULL)
  }
  scatter(whole, part$axes, part$strides, values)
}

gather_shares <- function(adjoint, args, result, wanted) {
  list(selection_share(adjoint, result, args$axes, args$strides, length(args$x)))
}

# The share of an array of `size` elements, from the `adjoint` of its selection `picked`.
selection_share <- function(adjoint, picked, axes, strides, size) {
  counts <- axis_counts(axes)
  steps <- strides * vapply(axes, function(axis) axis[["step"]] %||% 1, 0)
  is_run <- vapply(axes, function(axis) is.null(axis$index), NA)
  repeats <- is_run & steps == 0 & counts > 1
  if (any(repeats)) {
    adjoint <- if (length(adjoint) == 1) {
      adjoint * prod(counts[repeats])
    } else {
      reduce_margin(with_shape(adjoint, counts), "sum", which(!repeats))
    }
    axes[repeats] <- lapply(axes[repeats], replace, "count", 1)
    counts[repeats] <- 1
    picked <- zeros_like(picked, prod(counts))
  }
  if (!is_run[1] && may_repeat(axes[[1]]) && axes[[1]]$extent * prod(counts[-1]) <= size) {
    groups <- list(codes = axes[[1]]$index, count = axes[[1]]$extent)
    sums <- reduce_groups(in_full(adjoint, picked), "sum", groups)
    axes[[1]] <- run_axis(groups$count)
    selection_share(sums, sums, axes, strides, size)
  } else if (may_overlap(axes, steps)) {
    places <- gather(seq_len(size), axes, strides)
    reduce_groups(in_full(adjoint, picked), "sum", list(codes = places, count = size))
  } else if (all(is_run) && prod(counts) == size) {
    in_original_order(adjoint, counts, steps)
  } else {
    partial_adjoint(adjoint, axes, strides)
  }
}

may_repeat <- function(axis) {
  index <- axis$index
  !is.null(index) && axis$count > 1 && !axis$distinct &&
    (is_gpu_array(index) || anyDuplicated(trunc(index), incomparables = NA) > 0)
}

# Could two elements of the selection be one place? Not if each axis steps over all finer ones.
may_overlap <- function(axes, steps) {
  spans <- vapply(axes, function(axis) axis[["extent"]] %||% axis$count, 0)
  finest_first <- order(abs(steps))
  finest_first <- finest_first[axis_counts(axes)[finest_first] > 1]
  steps <- abs(steps[finest_first])
  reach <- cumsum((spans[finest_first] - 1) * steps)
  any(steps <= c(0, reach)[seq_along(steps)]) || any(vapply(axes, may_repeat, NA))
}

# Undoes a selection that takes every element once, as rev() and aperm() do.
in_original_order <- function(x, counts, steps) {
  steps <- steps[counts > 1]
  counts <- counts[counts > 1]
  if (length(x) == 1 || all(steps == strides_of(counts))) {
    return(x)
  }
  axes <- Map(run_axis, counts, base::ifelse(steps < 0, counts, 1), sign(steps))
  turn <- order(abs(steps))
  gather(x, axes[turn], strides_of(counts)[turn])
}

scatter_shares <- function(adjoint, args, result, wanted) {
  axes <- args$axes
  count <- prod(axis_counts(axes))
  if (count == 0) {
    return(list(adjoint, NULL))
  }
  adjoint <- in_full(adjoint, result)
  of_value <- function() {
    share <- gather(adjoint, axes, args$strides)
    may_drop <- function(axis) is_gpu_array(axis$index) || anyNA(axis$index) || may_repeat(axis)
    if (any(vapply(axes, may_drop, NA))) {
      # Of several elements that go to one place, the last stays.
      own <- gpu_array(seq_len(count))
      written <- scatter(filled(0L, length(result)), axes, args$strides, own)
      lost <- gather(written, axes, args$strides) != own
      share <- by_formula(quote(if (is.na(lost) | lost) 0 else g), share, lost = lost, g = share)
    }
    sum_of_repeats(share, share, length(args$value))
  }
  list(if (wanted[1]) scatter(adjoint, axes, args$strides, 0), if (wanted[2]) of_value())
}

shift_shares <- function(adjoint, args, result, wanted) {
  counts <- args$counts
  adjoint <- in_full(adjoint, result)
  if (args$boundary %in% c("wrap", "fill")) {
    return(list(shifted(adjoint, counts, -args$by, args$boundary, 0)))
  }
  for (k in which(args$by != 0 & counts > 1)) {
    extents <- c(prod(counts[seq_len(k - 1)]), counts[k], prod(counts[-seq_len(k)]))
    adjoint <- folded_shift_share(adjoint, extents, args$by[k], args$boundary)
  }
  list(adjoint)
}

# For a shift along the second of three `extents`: the opposite shift, plus, near one end, what was
# read from beyond that end.
folded_shift_share <- function(adjoint, extents, by, boundary) {
  n <- extents[2]
  move <- function(by, boundary = "fill") shifted(adjoint, extents, c(0, by, 0), boundary, 0)
  period <- 2 * n - if (boundary == "mirror") 2 else 0
  by <- if (boundary == "nearest") max(-n, min(n, by)) else by - period * round(by / period)
  if (by == 0) {
    return(adjoint)
  }
  from_end <- if (by > 0) n - seq_len(n) else seq_len(n) - 1
  along <- function(mask) spread_out(mask, extents[1], length = length(adjoint))
  receives <- switch(boundary,
    nearest = from_end == 0,
    reflect = from_end < abs(by),
    mirror = from_end > 0 & from_end <= abs(by)
  )
  beyond <- if (boundary != "nearest") {
    move(by, boundary)
  } else if (abs(by) <= 4) {
    Reduce(`+`, lapply(-sign(by) * seq_len(abs(by) - 1), move), adjoint)
  } else {
    is_past <- along(from_end < abs(by))
    outside <- by_formula(quote(if (is_past) g else 0), adjoint, is_past = is_past, g = adjoint)
    slices <- c(extents, 1, 1)
    spread_slices(reduce_slices(outside, "sum", slices), slices)
  }
  by_formula(
    quote(within + if (receives) beyond else 0), adjoint,
    within = move(-by), receives = along(receives), beyond = beyond
  )
}

transpose_shares <- function(adjoint, args, result, wanted) {
  list(if (length(adjoint) == 1) adjoint else t(with_shape(adjoint, rev(dim(args$x)))))
}

bind_shares <- function(adjoint, args, result, wanted) {
  sizes <- args$sizes
  across <- args$across
  lapply(seq_along(sizes), function(k) {
    if (!wanted[k] || sizes[k] == 0) {
      return(NULL)
    }
    before <- sum(sizes[seq_len(k - 1)])
    share <- if (length(adjoint) == 1 || length(sizes) == 1) {
      adjoint
    } else if (args$by_row) {
      gather(adjoint, list(run_axis(sizes[k], before + 1), run_axis(across)), c(1, sum(sizes)))
    } else {
      take_run(adjoint, sizes[k] * across, before * across + 1)
    }
    sum_of_repeats(share, result, length(args$parts[[k]]), length = sizes[k] * across)
  })
}
