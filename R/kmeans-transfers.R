# The algorithms of stats::kmeans() that move one row at a time.

# Hartigan's method, from the `found` of Lloyd's: a row moves if that lowers the sum of squares once
# both centres have followed it. The device finds the few rows that are near to moving, and R moves
# them. The result is `found` for the clusters that no single transfer improves.
transfer_rows <- function(data, found, settings) {
  state <- list(
    cluster = found$cluster, centers = found$centers, totals = found$weights,
    weights = data$weights %||% rep(1, data$rows)
  )
  x <- keep_on_device(data$x)
  for (round in seq_len(settings$maxit)) {
    rows <- which(transfer_margins(x, state) & state$weights > 0)
    state <- transfer_among(as_plain(take_rows(data$x, rows)), rows, state)
    if (state$moved == 0) break
  }
  start <- list(k = nrow(state$centers), centers = state$centers)
  last <- run_kmeans(data, start, list(maxit = 1, nstart = 1, tol = 0, moves = FALSE))
  last[c("start", "iter", "converged")] <- list(found$start, found$iter, state$moved == 0)
  last
}

# Is each row within a few percent of gaining by a transfer?
transfer_margins <- function(x, state) {
  k <- nrow(state$centers)
  near <- lapply(row_blocks(nrow(x), k + ncol(x)), function(rows) {
    squares <- gpu_kernel_matrix(
      unname(take_rows(x, rows)), state$centers, kernel_formula(~ d^2),
      precision = "double"
    )[, , drop = FALSE]
    own <- outer(gpu_array(state$cluster[rows]), seq_len(k), `==`)
    totals <- broadcast(state$totals, length(rows), dim(own))
    weights <- gpu_array(state$weights[rows])
    saving <- rowSums(ifelse(own & totals > weights, squares * totals / (totals - weights), 0))
    as.vector(rowSums(!own & squares * totals / (totals + weights) < 1.02 * saving) > 0)
  })
  unlist(near)
}

# Sweeps over `x`, which are the `rows` of the data, until none moves. `moved` counts the transfers.
transfer_among <- function(x, rows, state) {
  centers <- t(state$centers)
  totals <- state$totals
  cluster <- state$cluster[rows]
  moved <- 0
  repeat {
    before <- moved
    for (i in seq_along(rows)) {
      from <- cluster[i]
      weight <- state$weights[rows[i]]
      if (totals[from] <= weight * (1 + 1e-9)) next
      changes <- replace(rep(weight, length(totals)), from, -weight)
      costs <- .colSums((centers - x[i, ])^2, ncol(x), length(totals)) * totals / (totals + changes)
      to <- which.min(costs)
      if (costs[to] >= costs[from] * (1 - 1e-12)) next
      both <- c(from, to)
      totals[both] <- totals[both] + changes[both]
      steps <- rep(changes[both] / totals[both], each = ncol(x))
      centers[, both] <- centers[, both] + steps * (x[i, ] - centers[, both])
      cluster[i] <- to
      moved <- moved + 1
    }
    if (moved == before) break
  }
  state$cluster[rows] <- cluster
  replace(state, c("centers", "totals", "moved"), list(t(centers), totals, moved))
}

# MacQueen's method moves the centres after each row, so it has no parallel form, and R runs it. It
# ends where Lloyd's would stay, so the engine can take over from there.
macqueen_centers <- function(data, centers, maxit) {
  if (!is.null(data$weights)) abort("MacQueen's `algorithm` from given centres takes no `weights`.")
  fit <- as_argument_errors(
    suppressWarnings(kmeans(as_plain(data$x), centers, maxit, algorithm = "MacQueen"))
  )
  ifelse(is.finite(fit$centers), fit$centers, centers)
}
