# The run of src/methods/kmeans.c, for a source of R/kmeans-pieces.R. It returns the same fields.

kmeans_in_pieces <- function(source, start, settings, watch) {
  progress <- progress_bar("k-means")
  settings$total <- measure_pieces(source, rbind(source$survey$mean))$withinss
  best <- NULL
  for (i in seq_len(settings$nstart)) {
    centers <- start$centers %||% centers_from_sample(source, start$k, settings)
    found <- lloyd_in_pieces(source, unname(centers), settings, function(step) {
      progress((i - 1 + step$iteration / settings$maxit) / settings$nstart)
      watch(step)
    })
    found$withinss <- measure_pieces(source, found$centers)$withinss
    if (is.null(best) || sum(found$withinss) < sum(best$withinss)) {
      best <- c(found, list(start = i, cluster = unlist(ask_workers(source$workers, share_labels))))
    }
    if (found$stopped) break
  }
  replace(best, "stopped", found$stopped)
}

lloyd_in_pieces <- function(source, centers, settings, watch) {
  found <- list(iter = 0L, converged = FALSE, stopped = FALSE)
  previous <- Inf
  while (found$iter < settings$maxit && !found$converged && !found$stopped) {
    sums <- fold_pieces(source, add_sums, step_piece, centers, fresh = found$iter == 0)
    changed <- sums$changed
    while (any(sums$weights == 0)) {
      centers <- reseed_in_pieces(source, centers, which(sums$weights == 0), found$iter)
      sums <- fold_pieces(source, add_sums, step_piece, centers, fresh = FALSE)
      changed <- min(changed + sums$changed, source$rows)
    }
    centers <- sums$means
    apart <- centers - rep(source$survey$mean, each = nrow(centers))
    objective <- max(0, settings$total - sum(sums$weights * apart^2))
    gain <- settings$tol * objective
    settled <- gain > 1e-15 * settings$total && previous - objective <= gain
    previous <- objective
    found <- list(
      iter = found$iter + 1L, converged = changed == 0 || nrow(centers) == 1 || settled,
      centers = centers, weights = sums$weights
    )
    found$stopped <- watch(list(
      iteration = found$iter, objective = objective, changed = as.integer(changed),
      centers = centers
    ))
  }
  found
}

step_piece <- function(piece, part, centers, fresh) {
  found <- .Call(ffi_step_piece, c(piece, list(centers = centers)))
  changed <- if (fresh) length(found$cluster) else sum(found$cluster != part$labels)
  part$labels <- found$cluster
  list(weights = found$weights, means = found$means, changed = as.double(changed))
}

add_sums <- function(a, b) {
  weights <- a$weights + b$weights
  means <- a$means + ifelse(weights > 0, b$weights / weights, 0) * (b$means - a$means)
  means[a$weights == 0, ] <- b$means[a$weights == 0, ]
  list(weights = weights, means = means, changed = a$changed + b$changed)
}

share_labels <- function(share) lapply(share$parts, `[[`, "labels")

# Each cluster's `withinss` about its centre; and for each of `buckets`, the `priority`, `weight`,
# `distance` and values `x` of a row drawn by weight * (distance + floor).
measure_pieces <- function(source, centers, buckets = 0, floor = 0, key = 0) {
  sampling <- list(centers = centers, buckets = buckets, floor = floor, key = key)
  fold_pieces(source, merge_measures, measure_piece, sampling)
}

measure_piece <- function(piece, part, sampling) {
  labels <- if (nrow(sampling$centers) > 1) part$labels
  .Call(ffi_measure_piece, c(piece, sampling, list(labels = labels)))
}

merge_measures <- function(a, b) {
  wins <- b$priority >= a$priority
  for (field in c("priority", "weight", "distance")) a[[field]][wins] <- b[[field]][wins]
  a$x[wins, ] <- b$x[wins, ]
  a$withinss <- a$withinss + b$withinss
  a
}

reseed_in_pieces <- function(source, centers, empty, iteration) {
  drawn <- measure_pieces(source, centers, length(empty), key = iteration)
  placed <- drawn$priority > 0
  if (!any(placed)) {
    abort(
      "`x` has too few distinct points", if (!is.null(source$weights)) " of positive weight",
      " for ", nrow(centers), " clusters: it has ", nrow(centers) - length(empty), "."
    )
  }
  centers[empty[placed], ] <- drawn$x[placed, ]
  centers
}

# See take_sample() in src/methods/kmeans.c.
centers_from_sample <- function(source, k, settings) {
  buckets <- min(max(2^15, 128 * k), 16 * source$rows)
  weight <- if (is.null(source$weights)) source$rows else sum(source$weights)
  floor <- if (settings$total > 0) settings$total / weight else 1
  key <- sample.int(.Machine$integer.max, 1)
  drawn <- measure_pieces(source, rbind(source$survey$mean), buckets, floor, key)
  kept <- drawn$priority > 0
  weights <- drawn$weight + 2 * floor * weight / buckets / (drawn$distance + floor)
  sample <- cluster_data(drawn$x[kept, , drop = FALSE], weights[kept], source$precision, na.fail)
  .Call(ffi_choose_centres, c(sample, settings, k = k))
}

# These rows of the data.
rows_of_pieces <- function(source, rows) fold_pieces(source, rbind, take_piece_rows, rows)

take_piece_rows <- function(piece, part, rows) {
  rows <- rows - piece$first
  as_plain(piece$x[rows[rows >= 1 & rows <= nrow(piece$x)], , drop = FALSE])
}
