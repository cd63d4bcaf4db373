# Profile intervals. A limit is where tau, the root of the scaled rise in deviance when a parameter
# is held away from its estimate, reaches the t quantile (Bates and Watts). Each step of the search
# is one batch of fits.

#' @rdname gpu_nls_inference
#' @export
confint.gpu_nls <- function(object, parm = NULL, level = 0.95, method = c("wald", "profile"), ...) {
  check_dots_empty(...)
  parm <- check_parm(parm, fit_model(object)$parameters)
  limits <- if (check_choice(method) == "wald") {
    wald_limits(object, parm, level, scale_freedom(object))
  } else {
    `colnames<-`(profile_limits(object, parm, level), limit_names(parm))
  }
  labelled_fits(limits, object)
}

profile_limits <- function(table, parm, level) {
  model <- inference_model(table)
  check_model_noise(model, "A profile")
  check_has_likelihood(model, "A profile")
  cutoff <- t_factor(level, scale_freedom(table))
  rise <- (cutoff * noise_scale(table, model))^2
  deviance <- fit_column(table, "deviance")
  estimates <- fit_estimates(table)
  count <- ncol(estimates)
  roots <- covariance_roots(table, model)
  wanted <- is.finite(rowSums(roots))
  by_table_blocks(table, model, wanted, 2 * length(parm), function(curves, rows) {
    fits <- list(
      batch = curve_batch(model, curves), plan = plan_of_fits(model$plan, table$curve[rows]),
      estimates = estimates[rows, , drop = FALSE], deviance = deviance[rows], rise = rise[rows]
    )
    root <- function(i) roots[rows, root_row(i, count), drop = FALSE]
    do.call(cbind, lapply(match(parm, model$parameters), function(j) {
      # The way from the estimates to the Wald limit, along which a linear model's profile runs.
      unit <- root(j) / sqrt(rowSums(root(j)^2))
      way <- cutoff[rows] * do.call(cbind, lapply(seq_len(count), function(i) {
        rowSums(root(i) * unit)
      }))
      cbind(profile_side(fits, j, -way), profile_side(fits, j, way))
    }))
  })
}

# The limit of parameter `j` in the direction `way`. Distances are in units of that, and tau in
# units of its cutoff, so that a linear model has its limit at a distance of 1, where tau is 1.
profile_side <- function(fits, j, way) {
  estimate <- fits$estimates[, j]
  bounds <- plan_bounds(fits$plan, length(estimate))
  bound <- ifelse(way[, j] > 0, bounds$upper[, j], bounds$lower[, j])
  room <- (bound - estimate) / way[, j]
  # A fixed parameter, a perfect fit and an estimate on its bound have nowhere to go.
  open <- which(room > 0)
  limits <- replace(estimate, open, NA)
  none <- numeric(length(open))
  s <- list(
    fit = open, room = room[open], near_zero = (-0.999 * estimate / way[, j])[open],
    last = none, last_tau = none, inner = none, inner_tau = none, outer = none + Inf, age = none,
    at_inner = fits$estimates[open, , drop = FALSE], slope = way[open, , drop = FALSE]
  )
  s$distance <- pmin(0.5, farthest_step(s))
  for (step in seq_len(60)) {
    if (length(s$fit) == 0) break
    value <- estimate[s$fit] + s$distance * way[s$fit, j]
    found <- profile_point(fits, j, value, s)
    tau <- found$tau
    secant <- s$distance + (1 - tau) * (s$distance - s$last) / (tau - s$last_tau)
    # Rounding may stop the search far along a level profile, which then has the bound for a limit.
    level <- s$distance > pmax(2 * s$inner, 1) & abs(tau - s$inner_tau) < 0.05 * pmin(tau, 1 - tau)
    ended <- which((tau < 1 & s$distance == s$room) | (level & s$distance > 10))
    unlimited <- s$fit[c(ended, which(level))]
    limits[unlimited] <- bound[unlimited]
    reached <- setdiff(which(abs(tau - 1) < 1e-4), ended)
    distance <- ifelse(abs(secant / s$distance - 1) < 0.01, pmin(secant, s$room), s$distance)
    limits[s$fit[reached]] <- (estimate[s$fit] + distance * way[s$fit, j])[reached]
    going <- setdiff(which(!found$is_better), c(ended, reached))
    s <- lapply(next_profile_step(s, found, secant), function(x) {
      if (is.matrix(x)) x[going, , drop = FALSE] else x[going]
    })
  }
  limits
}

# Fits with parameter `j` held at `value`, from a start on the line through the last points inside.
profile_point <- function(fits, j, value, s) {
  refit <- function(some, starts) {
    starts[, j] <- value
    refit_batch(
      batch_of_fits(fits$batch, s$fit[some]), plan_of_fits(fits$plan, s$fit[some]),
      starts[some, , drop = FALSE], seq_len(ncol(starts)) == j,
      tol = 1e-10, maxit = 200L, precision = "double"
    )
  }
  fit <- refit(seq_along(value), s$at_inner + (s$distance - s$inner) * s$slope)
  # That line may leave the model's domain where the point that it starts from does not.
  failed <- which(is.na(fit$deviance))
  if (length(failed)) {
    again <- refit(failed, s$at_inner)
    fit$estimates[failed, ] <- again$estimates
    fit$deviance[failed] <- again$deviance
  }
  share <- (fit$deviance - fits$deviance[s$fit]) / fits$rise[s$fit]
  share[is.na(share)] <- Inf
  list(tau = sqrt(pmax(share, 0)), estimates = fit$estimates, is_better = share < -0.01)
}

# The secant method, kept between the `inner` and `outer` distances, which lie either side of the
# limit.
next_profile_step <- function(s, found, secant) {
  inside <- found$tau < 1
  moved <- (found$estimates - s$at_inner) / (s$distance - s$inner)
  s$slope[inside, ] <- moved[inside, ]
  s$at_inner[inside, ] <- found$estimates[inside, ]
  s$inner[inside] <- s$distance[inside]
  s$inner_tau[inside] <- found$tau[inside]
  s$outer[!inside] <- s$distance[!inside]
  # A fit from a distant start may have missed its minimum, so an old outer point is doubted.
  s$age <- (s$age + 1) * inside
  s$outer[s$age > 3] <- Inf
  s$last <- s$distance
  s$last_tau <- found$tau
  usable <- is.finite(secant) & secant > s$inner & secant < s$outer
  distance <- replace(secant, !usable, ((s$inner + s$outer) / 2)[!usable])
  s$distance <- pmin(distance, farthest_step(s))
  s
}

# A long step could leap a ridge of the profile. Many models have one where a parameter is zero.
farthest_step <- function(s) {
  pmin(pmax(3 * s$inner, 0.5), s$room, replace(s$near_zero, s$near_zero <= s$inner, Inf))
}
