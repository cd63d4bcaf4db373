# Convolution of an image by Fourier transforms.

# What the transforms cost for each padded pixel, in the units of stencil_cost().
transform_costs <- c(cpu = 1200, gpu = 400)

# Each weight of a recorded filter is several of a step's limited operations.
most_recorded_weights <- 400

suits_transform <- function(x, filters, edge) {
  if (sum(lengths(filters)) <= most_recorded_weights) {
    return(FALSE)
  }
  cost <- stencil_cost(filters)
  if (is_recorded(x) || is_recorded(filters[[1]])) {
    return(cost - 5 * length(filters) > most_recorded_weights)
  }
  sides <- dim(x)[1:2]
  reach <- c(nrow(filters[[1]]), ncol(filters[[length(filters)]]))
  each <- transform_costs[[if (is.null(card_of_use())) "cpu" else "gpu"]]
  cost * prod(sides) > each * prod(sides + reach - 1) && has_even_sizes(x, edge$fill)
}

# Is no finite value, nor `fill`, so far above the geometric mean size that its rounding error
# would show in the others?
has_even_sizes <- function(x, fill) {
  size <- ifelse(is.finite(x), abs(x), 0)
  count <- sum(size > 0)
  typical <- exp(sum(log(ifelse(size > 0, size, 1))) / max(count, 1))
  largest <- max(max(size), abs(fill[is.finite(fill)]))
  is_single <- precision_of(x) == "single"
  # A transform's sums must also stay within range.
  largest <= min(typical * if (is_single) 1e2 else 1e4, if (is_single) 1e20 else 1e200)
}

convolved_by_transform <- function(x, filter, edge) {
  padded <- padded_image(x, dim(filter), edge)
  filter <- device_image(filter, precision_of(x))
  inside <- function(values, weights) inner_convolution(values, weights, dim(x))
  result <- if (!is_recorded(padded) && all(is.finite(padded))) {
    inside(padded, filter)
  } else {
    # A transform would spread what is not finite everywhere. So count, for each pixel, such terms
    # of its sum, and the excess of Inf over -Inf among them.
    signs <- device_image((filter > 0) - (filter < 0))
    spoilt <- inside(device_image(!is.finite(padded)), abs(signs))
    infinite <- is.infinite(padded)
    excess <- inside(device_image((infinite & padded > 0) - (infinite & padded < 0)), signs)
    other <- ifelse(abs(excess) > spoilt - 0.5, ifelse(excess > 0, Inf, -Inf), NA)
    finite <- inside(ifelse(is.finite(padded), padded, 0), filter)
    ifelse(spoilt < 0.5, finite, device_image(other, precision_of(x)))
  }
  with_shape(result, dim(x), dimnames(x))
}

# `x` with all that a filter of the sides `reach` reads beyond its edges, and then more, up to sides
# that transform quickly. It always has a third dimension.
padded_image <- function(x, reach, edge) {
  sides <- dim(x)[1:2]
  places <- lapply(1:2, function(k) {
    seq_len(nextn(sides[k] + reach[k] - 1)) - 1 - (reach[k] - 1) %/% 2
  })
  read <- Map(function(at, n) as.integer(folded_places(at, n, edge$rule) + 1), places, sides)
  padded <- with_shape(x, c(sides, image_channels(x)))[read[[1]], read[[2]], , drop = FALSE]
  if (edge$rule == "fill") {
    padded[which(places[[1]] < 0 | places[[1]] >= sides[1]), , ] <- edge$fill
    padded[, which(places[[2]] < 0 | places[[2]] >= sides[2]), ] <- edge$fill
  }
  padded
}

# The pixels that stand for the places `at` along a side of `n`, all counted from 0.
folded_places <- function(at, n, rule) {
  period <- boundary_period(n, rule)
  if (is.na(period)) {
    return(pmin(pmax(at, 0), n - 1))
  }
  at <- at %% period
  ifelse(at < n, at, period - at - (rule == "reflect"))
}

# The part of a circular convolution that does not wrap around, of the given `sides`.
inner_convolution <- function(padded, filter, sides) {
  extents <- dim(padded)[1:2]
  spread <- zero_image(extents, precision_of(padded))
  spread[seq_len(nrow(filter)), seq_len(ncol(filter))] <- filter / prod(extents)
  spectrum <- fourier(padded, extents, FALSE) * fourier(with_shape(spread), extents, FALSE)
  sums <- with_shape(Re(fourier(spectrum, extents, TRUE)), dim(padded))
  sums[nrow(filter) - 1 + seq_len(sides[1]), ncol(filter) - 1 + seq_len(sides[2]), , drop = FALSE]
}

zero_image <- function(sides, precision) broadcast(gpu_array(0, precision), dim = sides)
