# The solver behind gpu_maxflow(), gpu_denoise(), gpu_mrf() and gpu_stereo(): the primal-dual method
# of Chambolle and Pock (2011). A step is two passes: one moves `u`, and one the flows.
#
# A `problem` is a list of the `cost` and the `limits`, in units of a typical flow, and a `kind`:
# * "cut": `u` is from -1/2 to 1/2, and costs `cost * u`;
# * "levels": the same for the level sets of ordered labels, stacked along the last dimension;
# * "simplex": the same for one set a label, which a `price` for each pixel makes share it;
# * "squares": `u` is free, and costs `(u - cost)^2 / 2`.
# The state has `u` and the `flows`.

steps_between_checks <- 20

# Going this much further than the plain step saves about a third of the steps. It must be below 2.
over_relaxation <- 1.8

# By kind, the step of the flows at the start, and the steps before it is first revised. Each later
# stage is as long as all before it. Stacks are large, and usually done within their first.
first_flow_step <- c(cut = 0.3, levels = 0.3, simplex = 0.3, squares = 4)
first_flow_stage <- c(cut = 100, levels = 500, simplex = 200, squares = 100)

# The step of the price, times the number of labels, over that of the flows.
price_weight <- 4

# It gives the last `state`, the lower `bound` on the energy, `iter` and `converged`.
solve_flow <- function(problem, state, tol, maxit) {
  step <- first_flow_step[[problem$kind]]
  iter <- 0
  repeat {
    settings <- c(step_sizes(step, problem, state), tol = tol, slack = flow_slack(state$u))
    steps <- min(max(iter, first_flow_stage[[problem$kind]]), maxit - iter)
    every <- min(steps, steps_between_checks)
    run <- iterate_until_checked(
      "flow", flow_step, flow_check, state, steps - steps %% every, every, problem, settings
    )
    iter <- iter + run$iterations
    last <- as_plain(run$kept)[nrow(run$kept), ]
    if (last[2] == 1 || iter == maxit) break
    step <- revised_step(step, state, run$state)
    state <- run$state
  }
  list(state = run$state, bound = last[1], iter = iter, converged = last[2] == 1)
}

# The product of the two steps is the most for which the method converges: 1 over the squared norm
# of the differences, which is 4 for each dimension.
step_sizes <- function(step, problem, state) {
  norm <- 4 * length(state$flows)
  switch(problem$kind,
    simplex = list(
      flow = step, u = 1 / (step * (norm + price_weight)),
      price = over_relaxation * step * price_weight / dim(state$u)[3]
    ),
    # An implicit step of size t on a square is an explicit one of size t / (1 + t).
    squares = list(flow = step, u = 1 / (step * norm + 1)),
    list(flow = step, u = 1 / (step * norm))
  )
}

# Balances the steps by how far the flows and `u` have moved, as PDLP does (Applegate and others,
# 2021).
revised_step <- function(step, before, after) {
  moved <- function(from, to) sum((to - from)^2)
  ratio <- sum_of(Map(moved, before$flows, after$flows)) / moved(before$u, after$u)
  wanted <- sqrt(ratio / (4 * length(after$flows)))
  if (is.na(wanted)) step else step * min(max(sqrt(wanted / step), 1 / 4), 4)
}

# What the least limits can add to a gap.
flow_slack <- function(u) 8 * least_flow_limit * length(u)

zero_flows <- function(u, count) rep(list(0 * u), count)

within_half <- function(u) pmin(pmax(u, -0.5), 0.5)

flow_step <- function(state, problem, settings) {
  u <- state$u
  pull <- net_outflow(state$flows, problem$limits)
  if (problem$kind == "simplex") pull <- pull + state$price
  move <- if (problem$kind == "squares") {
    settings$u * (pull + (problem$cost - u))
  } else {
    within_half(u + settings$u * (pull - problem$cost)) - u
  }
  state$u <- u + over_relaxation * move
  ahead <- settings$flow * (u + move + move)
  pushed <- Map(`+`, state$flows, flow_slopes(ahead, problem$limits, length(state$flows)))
  state$flows <- Map(
    function(old, new) old + over_relaxation * (new - old),
    state$flows, limited_flows(pushed, problem$limits)
  )
  if (problem$kind == "simplex") {
    surplus <- reduce_margin(ahead, "sum", 1:2) / settings$flow + (dim(u)[3] / 2 - 1)
    state$price <- state$price - settings$price * surplus
  }
  state
}

# Any flows within their limits give a lower bound on the energy, and any `u` an upper one.
flow_check <- function(state, problem, settings) {
  outflow <- net_outflow(limited_flows(state$flows, problem$limits), problem$limits)
  bounds_of <- switch(problem$kind,
    cut = cut_bounds,
    levels = level_bounds,
    simplex = simplex_bounds,
    squares = square_bounds
  )
  bounds <- bounds_of(state$u, outflow, problem)
  is_done <- bounds$lower + settings$slack >= (1 - settings$tol) * bounds$upper
  list(row = c(bounds$lower, is_done), is_done = is_done)
}

# The duality gap as a share of the energy.
relative_gap <- function(upper, lower) {
  if (upper <= 0) 0 else if (is.finite(upper)) min(max(1 - lower / upper, 0), 1) else 1
}

warn_of_gap <- function(run, gap) {
  if (!run$converged) {
    warn(
      "The duality gap is still ", format(gap, digits = 2), " after ",
      count_of(run$iter, "iteration"), ". Raise `maxit` or `tol`.",
      kind = "convergence"
    )
  }
}

check_gap_tolerance <- function(tol) check_number(tol, min = 0, max = 1)
