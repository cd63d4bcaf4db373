# The search for a Gaussian process's parameters, on their logarithms.

# Up to 2,500 rows, and then four times as many at each stage.
stage_sizes <- function(n) ceiling(n / 4^(max(0, ceiling(log(n / 2500, 4))):0))

# Parameters that the data cannot pin down would run off for ever, and the noise to below rounding.
search_bounds <- function(problem, table) {
  start <- log(table$value[table$free])
  lower <- ifelse(table$leaf[table$free] == 0, log(1e-9 * problem$variance), start - 14)
  list(lower = pmin(lower, start), upper = pmax(start + 14, lower + 23))
}

with_logs <- function(table, logs) {
  table$value[table$free] <- exp(logs)
  table
}

# Climbs from each of `starts` on the first subset, and goes on from the highest.
gp_learn <- function(problem, table, starts) {
  table$value <- starts[[1]]
  if (!any(table$free)) {
    return(list(table = table, converged = TRUE, iterations = 0L, information = matrix(0, 0, 0)))
  }
  sizes <- stage_sizes(length(problem$y))
  progress <- progress_bar("Learning the kernel")
  for (stage in seq_along(sizes)) {
    subset <- gp_subset(problem, sizes[stage])
    exact <- (stage == 1 && length(sizes) > 1) || gp_is_exact(subset, 6000, 6)
    report <- function(step) progress((stage - 0.8^step) / length(sizes))
    # A subset only has to come close.
    gain <- if (stage < length(sizes)) 0.01 * sizes[stage] else 1e-4
    if (stage == 1) {
      if (length(starts) > 1) table <- highest_summit(subset, table, starts, report)
      bounds <- search_bounds(problem, table)
    }
    learnt <- (if (exact) exact_search else stochastic_search)(subset, table, bounds, gain, report)
    table <- learnt$table
  }
  if (!learnt$converged) {
    warn(
      "The search for the parameters stopped short after ", learnt$iterations, " steps.",
      kind = "convergence"
    )
  }
  dimnames(learnt$information) <- rep(list(table$name[table$free]), 2)
  learnt
}

# The table at the highest of the maxima that rough climbs from `starts` reach.
highest_summit <- function(problem, table, starts, report) {
  problem$maxit <- min(problem$maxit, 30)
  summits <- lapply(starts, function(values) {
    table$value <- values
    tryCatch(
      exact_search(problem, table, search_bounds(problem, table), 0.01, report),
      cudastat_error_numeric = function(e) list(table = table, value = -Inf)
    )
  })
  summits[[which.max(vapply(summits, `[[`, 0, "value"))]]$table
}

# The Newton step within the bounds, its `gain` in log-likelihood, and the `inverse` that made it.
# `damping` is the precision of a prior that keeps the step short where the data say little.
newton_step <- function(score, logs, bounds, damping) {
  blocked <- ifelse(score$gradient < 0, logs <= bounds$lower, logs >= bounds$upper)
  pairs <- eigen(score$information * tcrossprod(!blocked), symmetric = TRUE)
  inverse <- pairs$vectors %*% (t(pairs$vectors) / (pmax(pairs$values, 0) + damping))
  inverse <- inverse * tcrossprod(!blocked)
  step <- drop(inverse %*% score$gradient)
  list(step = step, gain = sum(step * score$gradient) / 2, inverse = inverse)
}

within_bounds <- function(logs, bounds) pmin(pmax(logs, bounds$lower), bounds$upper)

# Levenberg-Marquardt: the damping rises until a step is short and climbs, and falls after one.
exact_search <- function(problem, table, bounds, gain, report) {
  point_at <- function(logs) {
    logs <- within_bounds(logs, bounds)
    exact <- exact_likelihood(problem, gp_state(problem, with_logs(table, logs)))
    c(exact %||% list(value = -Inf), list(logs = logs))
  }
  point <- point_at(log(table$value[table$free]))
  if (point$value == -Inf) refuse_indefinite()
  damping <- 1
  for (iteration in seq_len(problem$maxit)) {
    score <- check_score(exact_score(problem, with_logs(table, point$logs), point))
    converged <- newton_step(score, point$logs, bounds, 0.01)$gain < gain
    while (!converged) {
      newton <- newton_step(score, point$logs, bounds, damping)
      trial <- line_search(point_at, point, newton)
      rise <- trial$value - point$value
      damping <- if (rise > newton$gain / 2) max(damping / 5, 0.01) else damping * 4
      if (rise > 0) break
      # No step helps, as happens where rounding error is all that is left.
      converged <- newton$gain < gain
    }
    if (converged) break
    point <- trial
    report(iteration)
  }
  list(
    table = with_logs(table, point$logs), converged = converged, iterations = iteration,
    information = score$information, value = point$value
  )
}

# The best point along a Newton step, which doubles while the likelihood rises almost as fast as its
# slope promises. No parameter changes by more than a factor of e^2.
line_search <- function(point_at, from, newton) {
  best <- from
  times <- 1
  while (times * max(abs(newton$step)) <= 2) {
    trial <- point_at(from$logs + times * newton$step)
    if (trial$value <= best$value) break
    best <- trial
    if (best$value - from$value < 1.4 * times * newton$gain) break
    times <- 2 * times
  }
  best
}

# The average information overstates the curvature where the model is not quite right. This BFGS
# update makes it agree with how far the gradient fell along the last step, within a factor of 5.
secant_update <- function(information, step, fall) {
  expected <- drop(information %*% step)
  curvature <- sum(step * expected)
  if (!(curvature > 0)) {
    return(information)
  }
  ratio <- sum(step * fall) / curvature
  trusted <- min(max(ratio, 0.2), 5)
  if (ratio != trusted) fall <- expected + (fall - expected) * (trusted - 1) / (ratio - 1)
  information - tcrossprod(expected) / curvature + tcrossprod(fall) / sum(step * fall)
}

# Quasi-Newton steps, none of which changes a parameter by more than a factor of e; after one that
# long, the information is found afresh. The last step is the first that is expected to gain no more
# than the probes' noise explains, plus a thousandth for each row.
stochastic_search <- function(problem, table, bounds, gain, report) {
  logs <- log(table$value[table$free])
  gain <- max(gain, 0.5, 1e-3 * length(problem$y))
  last <- NULL
  for (iteration in seq_len(problem$maxit)) {
    score <- check_score(stochastic_score(problem, with_logs(table, logs), last$information))
    if (is.null(last)) {
      information <- score$information
    } else {
      score$information <- secant_update(last$information, step, last$gradient - score$gradient)
    }
    newton <- newton_step(score, logs, bounds, 1)
    converged <- newton$gain < gain + 2 * sum(newton$inverse * score$noise)
    step <- within_bounds(logs + newton$step / max(1, abs(newton$step)), bounds) - logs
    logs <- logs + step
    if (converged) break
    last <- if (max(abs(newton$step)) < 1) score
    report(iteration)
  }
  list(
    table = with_logs(table, logs), converged = converged, iterations = iteration,
    information = information
  )
}

check_score <- function(score) {
  if (!all(is.finite(unlist(score)))) {
    abort("The likelihood has no finite gradient: hold parameters with `fixed`.", kind = "numeric")
  }
  score
}
