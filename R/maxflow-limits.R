# Differences and flows on a grid, and the limits that a Wulff shape sets on the flows.
#
# Flows are a list of arrays, one for each of the leading dimensions. Their `limits` are one of
# * a box: lists `lower` and `upper`. Dimensions past the end of `upper` have no upper limit;
# * a ball of some `radius`;
# * that and a `frame`, a matrix as a list of rows. The flows are then held in that frame.
# Each number in them may be a device vector, which is recycled over the grid.

unit_steps <- function(rank, count = rank) {
  lapply(seq_len(count), function(k) as.double(seq_len(rank) == k))
}

sum_of <- function(terms) Reduce(`+`, terms)

# Forward differences, which are 0 at the last pixel.
flow_slopes <- function(u, limits, count) {
  slopes <- lapply(unit_steps(length(dim(u)), count), function(by) gpu_shift(u, by) - u)
  if (is.null(limits$frame)) {
    return(slopes)
  }
  lapply(limits$frame, function(row) sum_of(Map(`*`, slopes, row)))
}

# The divergence, which is minus the adjoint of flow_slopes().
net_outflow <- function(flows, limits) {
  if (!is.null(limits$frame)) {
    flows <- lapply(seq_along(flows), function(k) {
      sum_of(Map(function(flow, row) flow * row[[k]], flows, limits$frame))
    })
  }
  steps <- unit_steps(length(dim(flows[[1]])), length(flows))
  sum_of(Map(function(flow, by) flow - gpu_shift(flow, -by, 0), flows, steps))
}

# The nearest flows that keep to the limits.
limited_flows <- function(flows, limits) {
  if (!is.null(limits$radius)) {
    shrink <- limits$radius / pmax(vector_length(flows), limits$radius)
    return(lapply(flows, `*`, shrink))
  }
  flows <- Map(pmax, flows, limits$lower)
  bounded <- seq_along(limits$upper)
  flows[bounded] <- Map(pmin, flows[bounded], limits$upper)
  flows
}

vector_length <- function(parts) sqrt(sum_of(lapply(parts, function(part) part * part)))

# What the boundary of `u` costs at each pixel, along the first `count` dimensions.
boundary_cost <- function(u, limits, count = length(dim(u))) {
  slopes <- flow_slopes(u, limits, count)
  if (!is.null(limits$radius)) {
    return(vector_length(slopes) * limits$radius)
  }
  sum_of(lapply(seq_len(count), function(k) {
    pmax(slopes[[k]] * limits$upper[[k]], slopes[[k]] * limits$lower[[k]])
  }))
}

# An over-relaxed number that tends to 0 would end as a subnormal one, on which some processors are
# very slow. So no limit is nearer to 0 than this, in units of a typical flow.
least_flow_limit <- 1e-15

# `x` in the solver's units, and within the range of single precision.
in_flow_units <- function(x, unit, precision, least = -1e30, most = 1e30) {
  if (!is_gpu_array(x)) {
    return(min(max(x / unit, least), most))
  }
  gpu_array(pmin(pmax(x / unit, least), most), precision)
}

limits_in_flow_units <- function(limits, unit, precision) {
  if (is.null(limits$radius)) {
    return(list(
      lower = lapply(limits$lower, in_flow_units, unit, precision, most = -least_flow_limit),
      upper = lapply(limits$upper, in_flow_units, unit, precision, least = least_flow_limit)
    ))
  }
  scaled <- list(radius = in_flow_units(limits$radius, unit, precision, least = least_flow_limit))
  if (!is.null(limits$frame)) scaled$frame <- lapply(limits$frame, lapply, gpu_array, precision)
  scaled
}

# The size that flows are likely to have: that of their limits, unless the `cost` that drives them
# is far smaller. Quantiles are not misled by the huge numbers that fix a label.
typical_flow <- function(cost, limits) {
  limits <- c(limits$upper, limits$lower, if (!is.null(limits$radius)) list(limits$radius))
  sizes <- c(typical_size(limits), flow_per_cost * typical_size(list(cost)))
  if (any(is.finite(sizes))) min(sizes) else 1
}

flow_per_cost <- 8

# The median size of the numbers in `fields` that are neither 0 nor infinite, from a sample; or Inf.
typical_size <- function(fields) {
  sampled <- function(field) {
    if (length(field) == 1) {
      return(rep(field, length(sampled_shares)))
    }
    peek(field, list(index_axis(1 + floor(length(field) * sampled_shares), length(field))))
  }
  sizes <- abs(unlist(lapply(fields, sampled)))
  sizes <- sizes[sizes > 0 & is.finite(sizes)]
  if (length(sizes)) low_median(sizes) else Inf
}

# Spread evenly from 0 to 1, with no period that could match an image's.
sampled_shares <- (seq_len(512) * (sqrt(5) - 1) / 2) %% 1
