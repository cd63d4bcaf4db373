# Estimates of an integrand's mean over the uniforms: plain, and by importance sampling. Each has a
# `mean` and its `se`, both in units of exp(`shift`), and the number of `effective` points.

run_integrand <- function(stages, n, precision) {
  .Call(ffi_integrate, list(stages = stages, n = n, precision = precision))
}

effective_points <- function(size, mean_square, n) {
  if (is.finite(mean_square) && mean_square > 1e-290) n * size^2 / mean_square else 0
}

plain_estimate <- function(f, box, n, precision) {
  moments <- run_integrand(integrand_stages(f, box), n, precision)
  if (!is.finite(moments$mean)) {
    abort("`f` is NA, NaN or infinite at some points of the range.", kind = "numeric")
  }
  mean_square <- moments$mean^2 + moments$variance * (n - 1) / n
  estimate <- list(
    mean = moments$mean, se = sqrt(moments$variance / n), shift = 0, method = "plain",
    effective = effective_points(moments$mean, mean_square, n)
  )
  enough <- max(1.2, min(2000, n / 10))
  estimate$sound <- estimate$effective >= enough || any(box$lower == box$upper)
  if (!estimate$sound) {
    # The mean may be small only because signs cancel, or `f` may be a tiny constant.
    pilot <- draw_pilot(f, box, plain_proposal(box), max(30, min(1000, 1e6 %/% length(box$lower))))
    sizes <- exp(pilot$log_weight)
    cancels <- all(c(-1, 1) %in% pilot$sign) &&
      effective_points(mean(sizes), mean_square, n) >= enough
    estimate$sound <- cancels || moments$mean != 0 && all(abs(sizes / abs(moments$mean) - 1) < 1e-6)
  }
  estimate
}

# Each of the `proposals` draws its number of points, and every point is weighed against the mixture
# of them all, so that none can weigh more than it would under the proposal that suits it best.
mixture_estimate <- function(f, box, proposals, counts, shift, absolute = FALSE) {
  shares <- counts / sum(counts)
  parts <- vapply(seq_along(proposals), function(i) {
    mixture <- list(
      proposals = proposals, shares = shares, drawn = i, shift = shift, absolute = absolute
    )
    unlist(run_integrand(integrand_stages(f, box, mixture), counts[i], "double"))
  }, c(mean = 0, variance = 0))
  mean <- sum(shares * parts["mean", ])
  se <- sqrt(sum(shares * parts["variance", ]) / sum(counts))
  list(
    mean = mean, se = se, shift = shift, method = "adaptive",
    effective = effective_points(mean, mean^2 + sum(counts) * se^2, sum(counts))
  )
}

# NULL where no mass is found. A tenth of the points stay plain, for what the search has missed.
adaptive_estimate <- function(f, box, n) {
  peaks <- if (length(box$lower) <= most_searched_dimensions) find_peaks(f, box)
  if (length(peaks) == 0) {
    return(NULL)
  }
  of_peaks <- function(field) unlist(lapply(peaks, `[[`, field))
  shift <- log_sum_exp(of_peaks("mass"))
  counts <- pmax(2, round(n * c(0.1, 0.7 * exp(of_peaks("mass") - shift) + 0.2 / length(peaks))))
  proposals <- c(list(plain_proposal(box)), peaks)
  estimate <- mixture_estimate(f, box, proposals, counts, shift)
  if (!is.finite(estimate$mean)) {
    return(NULL)
  }
  if (any(of_peaks("both_signs"), estimate$effective < 1000 && length(peaks) > 1)) {
    estimate$effective <- mixture_estimate(f, box, proposals, counts, shift, TRUE)$effective
  }
  # Weights whose tail is too heavy for an average are worth less than the root of their number.
  # Peaks that were each found only once are a sign of others that were not found at all.
  estimate$diverges <- any(of_peaks("reaches_edge"))
  estimate$sound <- estimate$effective >= min(1000, sqrt(n)) && sum(of_peaks("times") == 1) < 2 &&
    !estimate$diverges
  estimate
}

best_estimate <- function(f, box, n, precision) {
  plain <- plain_estimate(f, box, n, precision)
  if (plain$sound) {
    return(plain)
  }
  adaptive <- adaptive_estimate(f, box, n)
  if (isTRUE(adaptive$sound)) {
    return(adaptive)
  }
  # A rare event that has no peak to find still has an honest error, given enough hits.
  unit <- exp(adaptive$shift %||% 0)
  agrees <- is.null(adaptive) || !adaptive$diverges &&
    abs(adaptive$mean * unit - plain$mean) < 4 * plain$se
  plain$sound <- plain$effective >= 200 && agrees
  if (plain$sound) plain else adaptive %||% plain
}

# The uniforms of a point that is drawn from one of a `mixture`'s proposals, and the log of the
# mixture's density there.
draw_from_mixture <- function(u, mixture) {
  drawn <- mixture$proposals[[mixture$drawn]]
  z <- drawn$center + drawn$scale * qlogis(u)
  logs <- lapply(mixture$proposals, function(proposal) {
    sum(dlogis((z - proposal$center) / proposal$scale, log = TRUE) - log(proposal$scale))
  })
  terms <- Map(`+`, logs, log(mixture$shares))
  top <- Reduce(pmax, terms)
  odds <- Reduce(`+`, lapply(terms, function(term) exp(term - top)))
  list(u = bounded_uniforms(z), log_density = top + log(odds) - logs[[1]] + mixture$shift)
}
