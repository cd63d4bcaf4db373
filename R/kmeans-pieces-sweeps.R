# The sweeps of k-means over a source of R/kmeans-pieces.R, which the engine's iterations call.

# Returns the fields of run_kmeans().
kmeans_in_pieces <- function(source, start, settings, watch) {
  progress <- progress_bar("k-means")
  source$total <- measure_pieces(source, rbind(source$survey$mean))$withinss
  best <- NULL
  for (i in seq_len(settings$nstart)) {
    centers <- start$centers %||% centers_from_sample(source, start$k, settings)
    see <- function(step) {
      progress((i - 1 + step$iteration / settings$maxit) / settings$nstart)
      watch(step)
    }
    once <- replace(settings, "nstart", 1)
    found <- run_kmeans(source, list(centers = centers), once, see, TRUE, piece_sweeps(source))
    if (is.null(best) || sum(found$withinss) < sum(best$withinss)) {
      best <- replace(found, "start", i)
      best$cluster <- unlist(ask_workers(source$workers, share_labels))
    }
    if (found$stopped) break
  }
  replace(best, "stopped", found$stopped)
}

# In the order of cs_piece_sweep. Each stands in for the engine's function of that name, and gives
# its `rows`, a column each, and its `figures`.
piece_sweeps <- function(source) {
  changes <- 0
  draws <- 0
  list(
    average = function(centers, count) {
      sums <- fold_pieces(source, add_sums, step_piece, centers, fresh = changes == 0)
      changes <<- changes + sums$changed
      between <- sums$weights * colSums((t(sums$means) - source$survey$mean)^2)
      list(rows = t(sums$means), figures = c(sums$weights, between, changes))
    },
    measure = function(centers, count) {
      at_mean <- identical(c(centers), unname(source$survey$mean))
      squares <- if (at_mean) source$total else measure_pieces(source, centers)$withinss
      list(rows = NULL, figures = squares)
    },
    draw = function(centers, count) {
      draws <<- draws + 1
      drawn <- measure_pieces(source, centers, count, key = draws)
      list(rows = t(drawn$x), figures = drawn$priority > 0)
    }
  )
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

# See take_sample() in src/methods/kmeans.c.
centers_from_sample <- function(source, k, settings) {
  buckets <- min(max(2^15, 128 * k), 16 * source$rows)
  weight <- if (is.null(source$weights)) source$rows else sum(source$weights)
  floor <- if (source$total > 0) source$total / weight else 1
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
