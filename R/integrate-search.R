# Finds where an integrand's mass lies, by calling it in R at some thousands of points.
#
# It works on z, the logits of the uniforms that make a point. A proposal draws each coordinate of z
# from a logistic distribution with a `center` and a `scale`, so 0 and 1 are plain Monte Carlo.

most_searched_dimensions <- 300

# Past this a uniform has too few digits to be told from 0 or 1.
largest_logit <- 30

bounded_uniforms <- function(z) plogis(pmin(pmax(z, -largest_logit), largest_logit))

plain_proposal <- function(box) {
  list(center = rep(0, length(box$lower)), scale = rep(1, length(box$lower)))
}

# `f` at each column of `x`. What is not finite counts as 0 here, and is met again by the engine.
values_in_r <- function(f, x, arguments) {
  values <- suppressWarnings(if (length(arguments) == 1) {
    lapply(seq_len(ncol(x)), function(i) f(x[, i]))
  } else {
    .mapply(f, setNames(split(x, row(x)), arguments), NULL)
  })
  values <- vapply(values, as.double, 0)
  replace(values, !is.finite(values), 0)
}

# `count` columns `z`, each with the `sign` of `f` and the log of its importance weight.
draw_pilot <- function(f, box, proposal, count) {
  standard <- matrix(stats::rlogis(length(proposal$center) * count), ncol = count)
  z <- proposal$center + proposal$scale * standard
  point <- point_in_box(box, bounded_uniforms(z))
  values <- values_in_r(f, matrix(point$x, ncol = count), box$arguments)
  stretch <- log(proposal$scale * point$slope %||% 1)
  odds <- dlogis(z, log = TRUE) - dlogis(standard, log = TRUE) + stretch
  list(z = z, sign = sign(values), log_weight = log(abs(values)) + colSums(odds))
}

# The proposal with the moments of the pilot's points. Their weights are evened out, by a power,
# until they are worth a `share` of the points.
refit_proposal <- function(pilot, share) {
  hit <- pilot$sign != 0
  logs <- pilot$log_weight[hit] - max(pilot$log_weight)
  weights_at <- function(log_power) proportions(exp(exp(log_power) * logs))
  surplus <- function(log_power) 1 / sum(weights_at(log_power)^2) - share * sum(hit)
  weights <- weights_at(if (surplus(0) >= 0) 0 else stats::uniroot(surplus, c(-20, 0))$root)
  z <- pilot$z[, hit, drop = FALSE]
  center <- c(z %*% weights)
  list(center = center, scale = pmax(sqrt(3 * c((z - center)^2 %*% weights)) / pi, 1e-12))
}

# About twice the Kullback-Leibler divergence.
proposal_distance <- function(a, b) {
  sum(((a$center - b$center) / pmax(a$scale, b$scale))^2 / 3 + 1.4 * log(a$scale / b$scale)^2)
}

# A proposal under which `f` is not nearly always zero, or NULL. After the `start` it looks at the
# range's edges, near its middle and all over, and then closes in on a point that it has found.
first_proposal <- function(draw, start, count) {
  for (scale in c(NA, 4, 1 / 4, 1 / 16, 1 / 256, 1 / 65536, rep(c(1, 4), 5))) {
    proposal <- start
    if (!is.na(scale)) proposal <- list(center = 0 * start$center, scale = scale + 0 * start$scale)
    pilot <- draw(proposal, count)
    if (any(pilot$sign != 0)) break
  }
  while (sum(pilot$sign != 0) < count / 20) {
    if (any(pilot$sign != 0)) proposal$center <- pilot$z[, which.max(pilot$log_weight)]
    proposal$scale <- proposal$scale / 2
    if (proposal$scale[1] < 1e-9 || all(pilot$sign == 0, proposal$center == 0)) {
      return(NULL)
    }
    pilot <- draw(proposal, count)
  }
  proposal
}

# One search: a proposal with the log of the `mass` that it covers, whether that mass has
# `both_signs` and whether it `reaches_edge`, as it does if the integral diverges. NULL if it finds
# nothing.
search_once <- function(draw, start) {
  count <- max(1000, 20 * length(start$center))
  path <- list(first_proposal(draw, start, count))
  if (is.null(path[[1]])) {
    return(NULL)
  }
  while (length(path) < 5 || length(path) < 100 && proposal_distance(path[[1]], path[[5]]) > 3) {
    pilot <- draw(path[[1]], count)
    if (sum(pilot$sign != 0) < 10) break
    path <- c(list(refit_proposal(pilot, 0.25)), path)
  }
  pilot <- draw(path[[1]], 4 * count)
  if (sum(pilot$sign != 0) < 10) {
    return(NULL)
  }
  total <- log_sum_exp(pilot$log_weight)
  at_edge <- colSums(abs(pilot$z) > largest_logit - 5) > 0
  c(refit_proposal(pilot, 0.1), list(
    mass = total - log(4 * count), both_signs = all(c(-1, 1) %in% pilot$sign),
    reaches_edge = sum(exp(pilot$log_weight[at_edge] - total)) > 1e-3
  ))
}

# A search of the whole range ends at the widest peak. So some start from a part of it, and one from
# the mirror image of the first peak, since integrands are often symmetric.
search_start <- function(plain, search, peaks) {
  if (search == 2 && length(peaks)) {
    list(center = -peaks[[1]]$center, scale = peaks[[1]]$scale)
  } else if (search > 4) {
    list(center = stats::rlogis(length(plain$center)) / 2, scale = plain$scale / 4)
  } else {
    plain
  }
}

# A proposal for each peak that independent searches end at, with the `times` that it was found.
find_peaks <- function(f, box) {
  draw <- function(proposal, count) draw_pilot(f, box, proposal, count)
  searches <- if (length(box$lower) <= 50) 8 else 3
  report <- progress_bar("Looking for the integrand's mass")
  peaks <- list()
  for (search in seq_len(searches)) {
    found <- search_once(draw, search_start(plain_proposal(box), search, peaks))
    report(search / searches)
    if (is.null(found)) next
    same <- Position(function(peak) proposal_distance(peak, found) < 4, peaks)
    if (is.na(same)) peaks <- c(peaks, list(c(found, times = 1)))
    if (!is.na(same)) peaks[[same]]$times <- peaks[[same]]$times + 1
  }
  masses <- vapply(peaks, `[[`, 0, "mass")
  peaks[masses > max(masses, -Inf) - 15]
}
