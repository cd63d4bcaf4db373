# Kohonen's batch algorithm. The passes over the data are in src/methods/som.c.

# `f(held)`, where passes over `held` find the data ready on the device if they fit there.
with_rows_held <- function(data, f) .Call(ffi_hold_rows, c(data, f = f))

train_map <- function(data, grid, codes, radii, mending) {
  force(codes)
  train <- function(means_of, tears_of) {
    mend <- if (mending > 0) tear_mender(grid, tears_of, total_weight(data))
    run_epochs(means_of, grid, codes, radii, data$survey$mean, mend, mending)
  }
  if (is.null(data$workers)) {
    return(with_rows_held(data, function(held) {
      codes <- train(
        function(codes) .Call(ffi_unit_means, list(held = held, codes = codes)),
        function(codes) find_tears(held, data$weights, grid, codes)
      )
      c(map_errors(held, data$weights, grid, codes), list(codes = as_plain(codes)))
    }))
  }
  codes <- as_plain(train(
    function(codes) fold_pieces(data, add_sums, piece_unit_means, as_plain(codes)),
    function(codes) fold_pieces(data, add_tears, piece_tears, grid, codes)
  ))
  c(fold_pieces(data, add_map_errors, piece_map_errors, grid, codes), list(codes = codes))
}

total_weight <- function(data) if (is.null(data$weights)) data$rows else sum(data$weights)

add_map_errors <- function(a, b) {
  list(sums = a$sums + b$sums, unit = c(a$unit, b$unit), counts = a$counts + b$counts)
}

piece_unit_means <- function(piece, part, codes) {
  with_rows_held(piece, function(held) {
    lapply(.Call(ffi_unit_means, list(held = held, codes = codes)), as_plain)
  })
}

piece_map_errors <- function(piece, part, grid, codes) {
  with_rows_held(piece, function(held) map_errors(held, piece$weights, grid, codes))
}

# `means_of(codes)` gives the `means` and `weights` of the rows nearest to each unit. Only the last
# `mending` epochs, which call `mend`, wait for the device.
run_epochs <- function(means_of, grid, codes, radii, centre, mend, mending) {
  progress <- progress_bar("Self-organising map")
  found <- means_of(codes) # which keeps the device busy while R gets ready
  average <- neighbourhood_average(grid)
  # Averages about the centre lose no digits to an offset in the data.
  centre <- gpu_array(matrix(centre, nrow(codes), ncol(codes), byrow = TRUE), "double")
  for (epoch in seq_along(radii)) {
    progress((epoch - 1) / length(radii))
    if (epoch > 1) found <- means_of(codes)
    # The mean of a unit without rows is its code, so it stays there unless a neighbour pulls.
    smoothed <- average(found$means - centre, found$weights + 1e-6, radii[epoch])
    target <- smoothed$means + centre
    if (epoch > length(radii) - mending) {
      support <- as.vector(smoothed$weights / sum(found$weights))
      target <- target + mend(as_plain(codes), as_plain(found$means), as_plain(target), support)
    }
    # Over-relaxation: steps half as long again settle the map in fewer epochs.
    codes <- if (epoch == 1 || epoch == length(radii)) target else target + (target - codes) / 2
  }
  codes
}

# A function that averages, for each unit, the rows of `values` of all units. Each counts by its
# weight, times exp(-(d / radius)^4) at a distance d on the grid. It gives the `means`, and the
# `weights` that went into each.
neighbourhood_average <- function(grid) {
  places <- unit_places(grid)
  fourth_powers <- function(units) {
    gaps <- lapply(places, function(place) outer(gpu_array(place, "double"), place[units], "-"))
    grid_squares(grid, gaps$x, gaps$y)^2
  }
  blocks <- row_blocks(length(places$x), length(places$x))
  whole <- if (length(blocks) == 1) fourth_powers(blocks[[1]])
  function(values, weights, radius) {
    average <- function(powers) {
      # The floor keeps subnormal numbers, which are slow, out of the product.
      shares <- exp(pmax(powers * -radius^-4, -200)) * weights
      totals <- colSums(shares)
      list(means = crossprod(shares, values) / totals, weights = totals)
    }
    if (!is.null(whole)) {
      return(average(whole))
    }
    parts <- lapply(blocks, function(units) average(fourth_powers(units)))
    joined <- function(join, name) do.call(join, lapply(parts, `[[`, name))
    list(means = joined(rbind, "means"), weights = joined(c, "weights"))
  }
}

# The weighted `sums` of distances and of rows whose two nearest units do not touch; each row's
# `unit`; and their `counts`.
map_errors <- function(held, weights, grid, codes) {
  placed <- .Call(ffi_place_rows, list(held = held, codes = codes))
  total <- function(values) sum(values * (weights %||% 1))
  # R sets these up, and makes room for the units, while the device still searches.
  sums <- list(total(sqrt(placed$squares)), total(is_torn(grid, placed)))
  unit <- placed$nearest + 1L
  list(
    unit = as_plain(unit), sums = vapply(sums, as.vector, 0),
    counts = as_plain(tabulate(unit, nrow(codes)))
  )
}

# The radius falls quickly at first, and slowly near its last value.
radius_schedule <- function(radius, epochs) {
  radius[2] * (radius[1] / radius[2])^rev(seq(0, 1, length.out = epochs))^1.5
}

# A small map needs its units free to fit the data, and a large one needs stiffness not to crumple.
# A square has fewer units at one step than a hexagon, so each must pull harder.
default_radius <- function(grid, mending) {
  last <- min(0.34 + sqrt(prod(grid$size)) / 36, 1.05) + if (mending == 0) 0.07 else 0
  if (grid$topology == "rectangular") last <- 1.08 * last
  c(max(last, 0.3 * max(grid$size)), last)
}

# Lays the grid out along the first principal components of a sample, its longer side along the
# first. A torus takes two components for each of its circles.
principal_codes <- function(data, grid) {
  rows <- scattered_rows(data$rows, 256)
  x <- if (nrow(data$x) < data$rows) rows_of_pieces(data, rows) else data$x[rows, , drop = FALSE]
  x <- unname(as_plain(x))
  centre <- colMeans(x)
  sides <- grid$size * c(1, row_spacing(grid))
  turns <- Map(function(place, side) (place - mean(place)) / side, unit_places(grid), sides)
  turns <- do.call(cbind, turns[order(-grid$size)])
  layout <- if (grid$toroidal) cbind(sin(2 * pi * turns), cos(2 * pi * turns)) else 3 * turns
  used <- seq_len(min(ncol(layout), dim(x)))
  x <- (x - rep(centre, each = nrow(x))) / sqrt(nrow(x))
  parts <- with_one_blas_thread(right_singular(x, length(used)))
  # The sign of a singular vector is arbitrary, and would otherwise depend on the LAPACK in use.
  signs <- apply(parts$v, 2, function(axis) sign(axis[which.max(abs(axis))]))
  axes <- t(parts$v) * parts$d[used] * signs
  with_one_blas_thread(layout[, used, drop = FALSE] %*% axes) + rep(centre, each = nrow(layout))
}

# The `d` and the first `count` of `v` of svd(). The short way is accurate enough for the largest.
right_singular <- function(x, count) {
  if (ncol(x) > nrow(x)) {
    return(svd(x, nu = 0, nv = count))
  }
  parts <- eigen(crossprod(x), symmetric = TRUE)
  list(d = sqrt(pmax(parts$values, 0)), v = parts$vectors[, seq_len(count), drop = FALSE])
}
