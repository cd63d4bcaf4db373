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
  count <- dim(excess)[3]
  above <- excess[, , -1, drop = FALSE]
  level <- rep(gpu_array(seq_len(count - 1)), each = length(above) / (count - 1))
  best <- reduce_margin(excess, "which.min", 1:2)
  u <- starting_sets(with_shape(level < best, dim(above)), precision_of(excess))
  limits$lower[[3]] <- -least_flow_limit
  list(
    problem = list(
      kind = "levels", cost = above - excess[, , -count, drop = FALSE], limits = limits,
      first_cost = sum(excess[, , 1, drop = FALSE])
    ),
    state = list(u = u, flows = c(zero_flows(u, 2), list(above * (level < count - 1))))
  )
}

level_labels <- function(u) {
  gpu_array(reduce_margin(gpu_array(u > 0, precision_of(u)), "sum", 1:2), "double") + 1
}

level_bounds <- function(u, outflow, problem) {
  list(
    lower = problem$first_cost + sum(pmin(problem$cost - outflow, 0)),
    upper = labels_energy(level_labels(u), problem$field) / problem$unit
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

simplex_labels <- function(u) reduce_margin(u, "which.max", 1:2) + 0

# The labels may never come within the tolerance of the bound, so the relaxation can end the loop
# too. Its gap counts four times, to give the labels time.
simplex_bounds <- function(u, outflow, problem) {
  lower <- sum(reduce_margin(problem$cost - outflow, "min", 1:2))
  shares <- relaxed_set(u) + least_flow_limit
  shares <- shares / reduce_margin(shares, "sum", 1:2)
  relaxed <- sum(problem$cost * shares + boundary_cost(shares, problem$limits, 2))
  labelled <- labels_energy(simplex_labels(u), problem$field) / problem$unit
  list(lower = lower, upper = pmin(labelled, lower + 4 * (relaxed - lower)))
}
