# How gpu_ran() learns. Its weights are always those of a ridge regression on its memory, so a row
# only has to be added to the normal equations: they are solved when something depends on them.
#
# A learner is an environment. It has the fields of the fit, and for the items of the memory their
# scaled `z` and `targets`, their `features`, and the `gram` and `moments` of the normal equations.

ran_memory_size <- 2000

# The fields of a fit that learning changes.
ran_learned <- c("centers", "widths", "added", "memory", "state")

# `scaled_on` and `rows` count rows, and `reviewed` is the count at the last review. `scatter` is
# the squared error that merging has hidden, and `solution` the weights as they were last solved.
new_ran_state <- function(inputs, outputs, scaled_on) {
  list(
    scaled_on = scaled_on, rows = 0, reviewed = 0, surprise = 0, trials = 0, ridge = c(1, 1),
    scatter = numeric(outputs), variance = rep(1, outputs),
    solution = matrix(0, 1 + inputs, outputs)
  )
}

# `fit` after the `rows`, a list of `x`, `y` and `weights`, with its `coefficients`. `settle` ends
# with a longer search for errors that persist.
ran_learn <- function(fit, rows, settle = FALSE) {
  net <- list2env(unclass(fit))
  net$y_center <- fit$y_scaling["center", ]
  net$y_scale <- replace(fit$y_scaling["scale", ], fit$y_scaling["scale", ] == 0, 1)
  count <- nrow(rows$x)
  # The memory keeps responses as they came, and those that are `tamed` are judged anew each time.
  pool <- join_ran_rows(fit$memory, rows)
  tamed <- if (is.factor(fit$y)) pool$y else tamed_responses(pool, fit$scaling)
  is_new <- seq_len(nrow(tamed)) > nrow(tamed) - count
  net$memory$tamed <- take_rows(tamed, !is_new)
  rows$tamed <- take_rows(tamed, is_new)
  recall_memory(net)
  progress <- progress_bar("Learning")
  done <- 0
  while (done < count) {
    ahead <- min(count - done, 128, rows_until_review(net), ran_memory_size - nrow(net$z))
    done <- done + learn_until_event(net, lapply(rows, take_rows, done + seq_len(ahead)))
    if (nrow(net$z) == ran_memory_size) merge_memory(net)
    progress(done / count)
  }
  if (settle) review_memory(net, patience = 5)
  net$memory$tamed <- NULL
  fit[ran_learned] <- mget(ran_learned, net)
  solve_memory(net)
  fit$coefficients <- t(t(net$state$solution) * net$y_scale)
  fit$coefficients[1, ] <- fit$coefficients[1, ] + net$y_center
  if (is.factor(fit$y)) fit$calibration <- calibrate_ran(net)
  fit
}

rows_until_review <- function(net) {
  since <- net$state$reviewed
  since + min(500, max(4, since %/% 8)) - net$state$rows
}

# Learns `rows` up to the first that may add a unit, and returns how many that took.
learn_until_event <- function(net, rows) {
  state <- net$state
  new <- memory_items(net, rows)
  errors <- (new$targets - new$features %*% state$solution)^2
  is_large <- is_large_error(net, errors)
  is_novel <- is_large & rowSums(new$squares <= net$distance^2) == 0 & has_room_for_unit(net)

  # Errors of over two standard deviations bring the next review forward. It still waits for rows
  # enough to pay for its Cholesky factor.
  excess <- pmax(rows$weights * drop(errors %*% (1 / state$variance)) / ncol(errors) - 4, 0)
  surprise <- state$surprise + cumsum(excess * is_large)
  place <- seq_along(excess)
  has_waited <- state$rows + place - state$reviewed >= max(4, ncol(net$gram) / 4)
  is_due <- place == rows_until_review(net) | (surprise > 40 & has_waited)

  last <- c(which(is_novel | is_due), length(place))[1]
  remember(net, lapply(c(rows, new), take_rows, seq_len(last - 1)))
  if (is_novel[last]) solve_memory(net)
  row <- lapply(c(rows, new), take_rows, last)
  error <- (row$targets - row$features %*% net$state$solution)^2
  remember(net, row)
  if (is_novel[last] && is_large_error(net, error)) add_novel_unit(net)
  net$state$surprise <- surprise[last]
  if (is_due[last]) review_memory(net)
  last
}

is_large_error <- function(net, squares) rowSums(squares > net$tolerance^2) > 0

has_room_for_unit <- function(net) length(net$widths) < net$max_units

# Between the rows of two plain matrices.
ran_squares <- function(from, to) {
  pmax(outer(rowSums(from^2), rowSums(to^2), "+") - 2 * tcrossprod(from, to), 0)
}

ran_bumps <- function(squares, widths) exp(squares * rep(-0.5 / widths^2, each = nrow(squares)))

memory_items <- function(net, rows) {
  inputs <- ran_inputs(net$scaling, rows$x)
  squares <- ran_squares(inputs$z, ran_inputs(net$scaling, unname(net$centers))$z)
  list(
    z = inputs$z, targets = t((t(rows$tamed) - net$y_center) / net$y_scale), squares = squares,
    features = cbind(rep(1, nrow(squares)), inputs$linear, ran_bumps(squares, net$widths))
  )
}

recall_memory <- function(net) {
  list2env(memory_items(net, net$memory)[c("z", "targets", "features")], net)
  net$gram <- crossprod(net$features * sqrt(net$memory$weights))
  net$moments <- crossprod(net$features, net$targets * net$memory$weights)
}

remember <- function(net, items) {
  if (length(items$weights) == 0) {
    return()
  }
  net$memory <- join_ran_rows(net$memory, items)
  for (name in c("z", "targets", "features")) net[[name]] <- rbind(net[[name]], items[[name]])
  net$gram <- net$gram + crossprod(items$features * sqrt(items$weights))
  net$moments <- net$moments + crossprod(items$features, items$targets * items$weights)
  net$state$rows <- net$state$rows + length(items$weights)
}

join_ran_rows <- function(a, b) {
  Map(function(a, b) if (is.matrix(a)) rbind(a, b) else c(a, b), a, b[names(a)])
}

# For the intercept, the linear terms and the units, the last of which may be yet to come. The floor
# keeps the equations well posed.
ran_penalties <- function(net, units = length(net$widths)) {
  least <- 1e-10 * max(1, diag(net$gram))
  rep(pmax(c(0, net$state$ridge), least), c(1, ncol(net$z), units))
}

# `triangle` is the Cholesky factor of the penalised `gram`.
solve_memory <- function(net, triangle = chol(net$gram + diag(ran_penalties(net)))) {
  net$triangle <- triangle
  net$state$solution <- backsolve(triangle, backsolve(triangle, net$moments, transpose = TRUE))
  net$errors <- net$targets - net$features %*% net$state$solution
}

# Estimates the noise, and the ridge of the linear terms and of the units, by one step of MacKay's
# evidence procedure.
tune_ridge <- function(net) {
  solve_memory(net)
  state <- net$state
  used <- 1 - ran_penalties(net) * diag(chol2inv(net$triangle))
  squares <- colSums(net$memory$weights * net$errors^2) + state$scatter
  if (is.factor(net$y)) squares[] <- mean(squares)
  # The first rows say little of the noise, so a row's worth of prior is added.
  variance <- (squares + 1 / state$rows) / max(state$rows - sum(used), 1)
  net$state$variance <- pmax(variance, (net$tolerance / 4)^2, 1e-10)
  group <- rep(0:2, c(1, ncol(net$z), length(net$widths)))
  sizes <- drop(state$solution^2 %*% (1 / net$state$variance)) / length(variance)
  net$state$ridge <- vapply(1:2, function(g) {
    (1 + sum(used[group == g])) / (1 / mean(net$state$variance) + sum(sizes[group == g]))
  }, 0)
  solve_memory(net)
}

# Units of each of `widths` at each of the memory's `items`, with the `gain` of each: by how many
# noise variances it would cut the penalised error on the memory.
try_units <- function(net, items, widths) {
  squares <- ran_squares(net$z, net$z[items, , drop = FALSE])
  which_item <- rep(seq_along(items), each = length(widths))
  widths <- rep(widths, length(items))
  values <- ran_bumps(squares[, which_item, drop = FALSE], widths)
  weighted <- values * net$memory$weights
  cross <- crossprod(net$features, weighted)
  border <- backsolve(net$triangle, cross, transpose = TRUE)
  own <- colSums(values * weighted)
  pivot <- pmax(own - colSums(border^2), 0) + ran_penalties(net, 1)[ncol(net$z) + 2]
  gain <- drop(crossprod(weighted, net$errors)^2 %*% (1 / net$state$variance)) / pivot
  list(
    item = items[which_item], width = widths, values = values, cross = cross, border = border,
    own = own, pivot = pivot, gain = gain
  )
}

# Takes the unit at place `best` of those `tried`.
add_unit <- function(net, tried, best) {
  net$centers <- rbind(net$centers, net$memory$x[tried$item[best], ])
  net$widths <- c(net$widths, tried$width[best])
  net$added <- c(net$added, net$state$rows)
  values <- tried$values[, best]
  net$features <- cbind(net$features, values, deparse.level = 0)
  net$gram <- rbind(cbind(net$gram, tried$cross[, best]), c(tried$cross[, best], tried$own[best]))
  net$moments <- rbind(net$moments, crossprod(values * net$memory$weights, net$targets))
  corner <- c(numeric(ncol(net$triangle)), sqrt(tried$pivot[best]))
  solve_memory(net, rbind(cbind(net$triangle, tried$border[, best]), corner, deparse.level = 0))
}

# At the newest item. It is as wide as it can be at little cost to the rest of the memory.
add_novel_unit <- function(net) {
  solve_memory(net)
  tried <- try_units(net, nrow(net$z), sqrt(ncol(net$z)) / 2^(0:3))
  add_unit(net, tried, which(tried$gain >= max(tried$gain) - 2)[1])
}

# Adds units where errors persist, until `patience` trials have found none that is worth its price.
review_memory <- function(net, patience = 1) {
  tune_ridge(net)
  while (patience > 0 && has_room_for_unit(net)) {
    if (add_persistent_unit(net)) next
    patience <- patience - 1
    if (patience > 0) tune_ridge(net)
  }
  net$state[c("reviewed", "surprise")] <- list(net$state$rows, 0)
}

add_persistent_unit <- function(net) {
  large <- which(is_large_error(net, net$errors^2))
  if (length(large) == 0) {
    return(FALSE)
  }
  # Steps of irrational size vary the items and the widths from trial to trial, with no seed.
  trial <- net$state$trials <- net$state$trials + 1
  luck <- (large * (0.6180339887 + trial * 0.4142135624)) %% 1
  misfit <- drop(net$errors[large, , drop = FALSE]^2 %*% (1 / net$state$variance))
  priority <- net$memory$weights[large] * misfit * luck^4
  items <- large[utils::head(order(-priority), 8)]
  # In many dimensions all distances are alike, and a narrow unit would reach only its own item.
  inputs <- ncol(net$z)
  steps <- 0:5 + (trial * 0.6180339887) %% 1
  tried <- try_units(net, items, 2 * sqrt(inputs) / (1 + 1.6 / inputs^0.3)^steps)

  # The price is above what noise would gain. It rises with the size of the network, and for a unit
  # that reaches few items.
  outputs <- ncol(net$errors)
  free <- outputs - is.factor(net$y)
  price <- (6 + length(net$widths) / 3) * (1 + 4 / colSums(tried$values)^2)
  worth <- tried$gain * free / outputs / (free - 1 + sqrt(free) * price)
  if (max(worth) > 1) add_unit(net, tried, which.max(worth))
  max(worth) > 1
}

# Frees a quarter of the memory by merging close pairs of items, by Ward's criterion. A merged item
# has the network's output at its place, plus the mean error of the two; or the classes' shares.
merge_memory <- function(net) {
  solve_memory(net)
  memory <- net$memory
  pairs <- closest_pairs(net$z, memory$weights, ran_memory_size / 4)
  a <- pairs[, 1]
  b <- pairs[, 2]
  total <- memory$weights[a] + memory$weights[b]
  share <- memory$weights[b] / total
  gap <- function(values) values[b, , drop = FALSE] - values[a, , drop = FALSE]
  blend <- function(values) values[a, , drop = FALSE] + share * gap(values)
  merged <- list(x = blend(memory$x), tamed = blend(memory$tamed), weights = total)
  if (!is.factor(net$y)) {
    targets <- memory_items(net, merged)$features %*% net$state$solution + blend(net$errors)
    merged$tamed <- t(t(targets) * net$y_scale + net$y_center)
  }
  merged$y <- merged$tamed
  net$state$scatter <- net$state$scatter + colSums(memory$weights[a] * share * gap(net$errors)^2)
  net$memory <- join_ran_rows(lapply(memory, take_rows, -c(a, b)), merged)
  recall_memory(net)
}

# Up to `count` pairs of rows of `z` that are cheap to merge, with no row in two.
closest_pairs <- function(z, weights, count) {
  near <- gpu_knn(z, k = 5)
  a <- rep(seq_len(nrow(z)), 4)
  b <- as.vector(near$index[, -1])
  cost <- as.vector(near$distance[, -1])^2 / (1 / weights[a] + 1 / weights[b])
  # Repeated rows all have the same few neighbours, so each is also offered the copy before it.
  first <- first_equal_row(z)
  sorted <- order(first)
  copies <- which(diff(first[sorted]) == 0)
  ranked <- order(signif(cost, 6))
  a <- c(sorted[copies], a[ranked])
  b <- c(sorted[copies + 1], b[ranked])
  is_free <- rep(TRUE, nrow(z))
  is_taken <- logical(length(a))
  for (i in which(a != b)) {
    if (!is_free[a[i]] || !is_free[b[i]]) next
    is_free[c(a[i], b[i])] <- FALSE
    is_taken[i] <- TRUE
  }
  utils::head(cbind(a, b)[is_taken, , drop = FALSE], count)
}

# The softmax of the outputs, fitted to what they would be at each item with a row of it left out.
calibrate_ran <- function(net) {
  weights <- net$memory$weights
  leverage <- colSums(backsolve(net$triangle, t(net$features), transpose = TRUE)^2)
  outputs <- net$targets - net$errors / pmax(1 - pmin(weights, 1) * leverage, 1e-6)
  fit_softmax(t(t(outputs) * net$y_scale), net$memory$y, proportions(weights), net$state$rows)
}
