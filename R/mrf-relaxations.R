# A Markov random field as a problem for solve_flow(). See labels_energy() for what a `field` has.

# solve_flow()'s result, with the `labels`, and the `bound` in the units of the field.
relaxed_labels <- function(field, tol, maxit, precision) {
  is_linear <- field$prior == "linear"
  # A pair with different labels is on the boundary of two sets of the simplex.
  upper <- lapply(field$penalties, `/`, if (is_linear) 1 else 2)
  limits <- list(upper = upper, lower = lapply(upper, `-`))
  unit <- typical_flow(field$excess, limits)
  limits <- limits_in_flow_units(limits, unit, precision)
  # No neighbours can outweigh this cost, so larger ones need not strain the precision.
  most <- 1 + 8 * max(vapply(limits$upper, max, 0)) * if (is_linear) dim(field$excess)[3] else 2
  excess <- in_flow_units(field$excess, unit, precision, most = min(most, 1e30))
  start <- if (is_linear) level_problem(excess, limits) else simplex_problem(excess, limits)
  problem <- c(start$problem, list(field = field, unit = unit))
  run <- solve_flow(problem, start$state, tol, maxit)
  run$bound <- run$bound * unit
  c(run, list(labels = if (is_linear) level_labels(run$state$u) else simplex_labels(run$state$u)))
}

# Set k is where the label is above k, and costs the difference that this makes. An unlimited flow
# up the stack keeps each set within the one before. It starts as the cost of the label between two
# sets, which leaves every set in balance.
level_problem <- function(excess, limits) {
  size <- dim(excess) - c(0, 0, 1)
  pixels <- prod(size[1:2])
  from <- function(first) gather(excess, list(run_axis(prod(size), first)), dim = size)
  above <- from(pixels + 1)
  axes <- list(run_axis(pixels, step = 0), run_axis(size[3]))
  level <- gather(gpu_array(seq_len(size[3])), axes, c(1, 1), size)
  u <- starting_sets(level < reduce_margin(excess, "which.min", 1:2), precision_of(excess))
  limits$lower[[3]] <- -least_flow_limit
  list(
    problem = list(
      kind = "levels", cost = above - from(1), limits = limits,
      cancelled = sum(gather(excess, list(run_axis(pixels))))
    ),
    state = list(u = u, flows = c(zero_flows(u, 2), list(above * (level < size[3]))))
  )
}

level_labels <- function(u) {
  gpu_array(reduce_margin(gpu_array(u > cut_level, precision_of(u)), "sum", 1:2), "double") + 1
}

level_bounds <- function(u, outflow, problem) {
  labelled <- labels_energy(level_labels(u), problem$field)
  list(
    lower = problem$cancelled + sum(pmin(problem$cost - outflow, 0)),
    upper = labelled / problem$unit, labelled = labelled
  )
}

simplex_problem <- function(excess, limits) {
  u <- starting_sets(excess == 0, precision_of(excess))
  price <- filled(0, prod(dim(u)[1:2]), precision = precision_of(u))
  list(
    problem = list(kind = "simplex", cost = excess, limits = limits),
    state = list(u = u, flows = zero_flows(u, 2), price = price)
  )
}

# Where shares tie, a slight preference makes neighbours choose alike.
simplex_labels <- function(u) {
  count <- dim(u)[3]
  preference <- gpu_array(seq_len(count) * cut_level / count, precision_of(u))
  reduce_margin(u - rep(preference, each = length(u) / count), "which.max", 1:2) + 0
}

# The labels may never come within the tolerance of the bound, so the relaxation can end the loop
# too. Its gap counts four times, to give the labels time.
simplex_bounds <- function(u, outflow, problem) {
  lower <- sum(reduce_margin(problem$cost - outflow, "min", 1:2))
  shares <- relaxed_set(u) + least_flow_limit
  shares <- shares / reduce_margin(shares, "sum", 1:2)
  relaxed <- sum(problem$cost * shares + boundary_cost(shares, problem$limits, 2))
  labelled <- labels_energy(simplex_labels(u), problem$field)
  upper <- pmin(labelled / problem$unit, lower + 4 * (relaxed - lower))
  list(lower = lower, upper = upper, labelled = labelled)
}
