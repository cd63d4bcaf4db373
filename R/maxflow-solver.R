# The solver behind gpu_maxflow(), gpu_denoise(), gpu_mrf() and gpu_stereo(): the primal-dual method
# of Chambolle and Pock (2011). A step is two passes: one moves `u`, and one the flows.
#
# A `problem` is a list of the `cost` and the `limits`, in units of a typical flow, and a `kind`:
# * "cut": `u` is from -1/2 to 1/2, and costs `cost * u`;
# * "levels": the same for the level sets of ordered labels, stacked along the last dimension;
# * "simplex": the same for one set a label, which a `price` for each pixel makes share it;
# * "squares": `u` is free, and costs `(u - cost)^2 / 2`.
# It may say how large the sums are that its lower bound has `cancelled`.
# The state has `u` and the `flows`.

steps_between_checks <- 20

# Going this much further than the plain step saves about a third of the steps. It must be below 2.
over_relaxation <- 1.8

# By kind, the step of the flows at the start, and the steps before it is first revised. Later
# stages grow to a third of all before them. Stacks are large, and usually done within their first.
first_flow_step <- c(cut = 0.3, levels = 0.3, simplex = 0.3, squares = 4)
first_flow_stage <- c(cut = 100, levels = 500, simplex = 200, squares = 100)

# Averaging doubles the memory that a step moves, so it waits for a problem to prove slow.
steps_before_averaging <- 400

# A gap that could be all rounding error often closes all the same.
steps_before_giving_up <- 3000

# The step of the price, times the number of labels, over that of the flows.
price_weight <- 4

# It gives the last `state`, the `energy` of that and a lower `bound`, `iter`, and the reason that
# it has `stopped`; for a field, also the energy of its labels in its own units, `labelled`.
solve_flow <- function(problem, state, tol, maxit) {
  step <- first_flow_step[[problem$kind]]
  rounding <- 8 * if (precision_of(state$u) == "single") 2^-24 else 2^-53
  # The check allows for rounding within `tol`, and for the slack that the least limits add.
  goal <- list(
    tol = max(tol - 1.5 * rounding, 0), rounding = rounding,
    slack = 8 * least_flow_limit * length(state$u)
  )
  iter <- 0
  repeat {
    steps <- min(max(iter %/% 3, first_flow_stage[[problem$kind]]), maxit - iter)
    settings <- c(step_sizes(step, problem, state), goal)
    stage <- flow_stage(state, problem, settings, steps, iter >= steps_before_averaging)
    iter <- iter + stage$steps
    is_noise <- iter >= steps_before_giving_up &&
      stage$energy - stage$bound <= rounding * (length(state$u) + (problem$cancelled %||% 0))
    stopped <- c("gap", "rounding", "maxit")[c(stage$is_done == 1, is_noise, iter == maxit)]
    if (length(stopped)) break
    step <- revised_step(step, state, stage$state)
    state <- stage$state
  }
  c(stage[c("state", "energy", "bound", "labelled")], list(iter = iter, stopped = stopped[1]))
}

# Up to so many `steps` on the device. Where no limit holds them, `u` and the flows swing about the
# answer for long, so with `averages` the stage ends on its mean state if that has the smaller gap.
flow_stage <- function(state, problem, settings, steps, averages) {
  every <- min(steps, steps_between_checks)
  if (averages) state$total <- map_items(state, function(x) 0 * x)
  on.exit(park_kept_steps())
  run <- iterate_compiled(
    kept_step("flow_step"), state, steps - steps %% every, problem, settings,
    check = flow_check, every = every
  )
  state <- run$state[names(run$state) != "total"]
  row <- as_plain(run$kept)[nrow(run$kept), ]
  if (averages && row[3] == 0) {
    mean_state <- map_items(run$state$total, function(x) x / run$iterations)
    mean_row <- flow_check(mean_state, problem, settings)$row
    if (mean_row[1] - mean_row[2] < row[1] - row[2]) {
      state <- mean_state
      row <- mean_row
    }
  }
  list(
    state = state, steps = run$iterations, energy = row[1], bound = row[2], is_done = row[3],
    labelled = row[4]
  )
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

zero_flows <- function(u, count) rep(list(0 * u), count)

within_half <- function(u) pmin(pmax(u, -0.5), 0.5)

# Any level gives a least cut. Where cuts tie, symmetry can leave `u` on 0, so this is a little off.
cut_level <- 0.0137

starting_sets <- function(is_inside, precision) gpu_array(is_inside, precision) - 0.5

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
  if (!is.null(state$total)) {
    add <- function(sum, x) if (is.list(x)) Map(`+`, sum, x) else sum + x
    state$total <- Map(add, state$total, state[names(state$total)])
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
  lower <- pmax(bounds$lower, 0)
  allowed <- settings$tol * (bounds$scale %||% bounds$upper) + settings$rounding * lower
  is_done <- is.finite(bounds$upper) & bounds$upper - lower <= allowed + settings$slack
  list(row = c(bounds$upper, lower, is_done, bounds$labelled), is_done = is_done)
}

# The duality gap as a share of the energy.
relative_gap <- function(upper, lower) {
  if (upper <= 0) 0 else if (is.finite(upper)) min(max(1 - lower / upper, 0), 1) else 1
}

# What a result says of its run. It warns if that did not converge.
flow_outcome <- function(run, gap) {
  if (run$stopped != "gap") {
    warn(
      "The duality gap is still ", format(gap, digits = 2), " after ",
      count_of(run$iter, "iteration"), ". ",
      if (run$stopped == "maxit") "Raise `maxit`" else "That may be rounding: change `precision`",
      " or `tol`.",
      kind = "convergence"
    )
  }
  list(gap = gap, iter = run$iter, converged = run$stopped == "gap")
}

check_gap_tolerance <- function(tol) check_number(tol, min = 0, max = 1)
