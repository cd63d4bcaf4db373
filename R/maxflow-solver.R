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

# The step of the flows at the start, and the number of steps after which it is first revised.
first_flow_step <- 0.3
first_flow_stage <- 500

# The step of the price, times the number of labels, over that of the flows.
price_weight <- 3

# It gives the last `state`, the lower `bound` on the energy, `iter` and `converged`.
solve_flow <- function(problem, state, tol, maxit) {
  step <- first_flow_step
  iter <- 0
  repeat {
    settings <- c(step_sizes(step, problem, state), tol = tol, slack = flow_slack(state$u))
    steps <- if (problem$kind == "squares") maxit else max(iter, first_flow_stage)
    steps <- min(steps, maxit - iter)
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
  if (problem$kind != "simplex") {
    return(list(flow = step, u = 1 / (step * norm)))
  }
  list(flow = step, u = 1 / (step * (norm + price_weight)), price = step * price_weight / dim(state$u)[3])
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
  pull <- net_outflow(state$flows, problem$limits)
  if (problem$kind == "squares") {
    return(accelerated_step(state, pull, problem))
  }
  if (problem$kind == "simplex") pull <- pull + state$price
  move <- within_half(state$u + settings$u * (pull - problem$cost)) - state$u
  ahead <- settings$flow * (state$u + move + move)
  state$u <- state$u + over_relaxation * move
  state$flows <- Map(
    function(old, new) old + over_relaxation * (new - old),
    state$flows, pushed_flows(state$flows, ahead, problem$limits)
  )
  if (problem$kind == "simplex") {
    labels <- dim(ahead)[3]
    excess <- reduce_margin(ahead, "sum", 1:2) / settings$flow + (labels / 2 - 1)
    state$price <- state$price - excess * settings$price * over_relaxation
  }
  state
}

pushed_flows <- function(flows, ahead, limits) {
  limited_flows(Map(`+`, flows, flow_slopes(ahead, limits, length(flows))), limits)
}

# Squares are strongly convex, so the step of `u` can shrink while that of the flows grows, and the
# error falls as 1 over the square of the steps taken.
accelerated_step <- function(state, pull, problem) {
  shrink <- 1 / sqrt(1 + assumed_convexity * 2 * state$step)
  move <- (pull + (problem$cost - state$u)) * (state$step / (1 + state$step))
  u <- state$u + move
  step <- state$step * shrink
  ahead <- (u + move * shrink) * (1 / (4 * length(state$flows) * step))
  list(u = u, flows = pushed_flows(state$flows, ahead, problem$limits), step = step)
}

# The true modulus is 1, and less than that is faster.
assumed_convexity <- 0.5

# Any flows within their limits give a lower bound on the energy, and any `u` an upper one.
flow_check <- function(state, problem, settings) {
  outflow <- net_outflow(limited_flows(state$flows, problem$limits), problem$limits)
  bounds <- switch(problem$kind,
    cut = cut_bounds, levels = level_bounds, simplex = simplex_bounds, squares = square_bounds
  )(state$u, outflow, problem)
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
