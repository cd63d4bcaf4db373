# Mending a self-organising map. A row is torn if its two nearest units do not touch. Tears are a
# list of `pair`, which is `nearest + units * second` counting from 0, and the rows' `weight`.

is_torn <- function(grid, placed) {
  from <- unit_places(grid, placed$nearest)
  to <- unit_places(grid, placed$second)
  !is_near(grid_squares(grid, from$x - to$x, from$y - to$y))
}

new_tears <- function(pair, weight) .Call(ffi_merge_tears, list(pair = pair, weight = weight))

add_tears <- function(a, b) new_tears(c(a$pair, b$pair), c(a$weight, b$weight))

find_tears <- function(held, weights, grid, codes) {
  placed <- .Call(ffi_place_rows, list(held = held, codes = codes))
  torn <- which(is_torn(grid, placed))
  pair <- as_plain((placed$nearest + prod(grid$size) * placed$second)[torn])
  new_tears(pair, if (is.null(weights)) rep(1, length(pair)) else weights[as_plain(torn)])
}

piece_tears <- function(piece, part, grid, codes) {
  with_rows_held(piece, function(held) find_tears(held, piece$weights, grid, codes))
}

# Sums `strength * (to[goal, ] - from[unit, ])` by `unit`, with a row for each of `from`.
sum_links <- function(from, unit, to, goal, strength) {
  .Call(ffi_sum_links, list(from = from, unit = unit, to = to, goal = goal, strength = strength))
}

# A function that gives how far to move each unit's `target` so that fewer rows are torn. It keeps
# a running mean of the tears, since a tear that was just mended would otherwise open again.
# `tears_of(codes)` finds them among rows of `total` weight. `support` is the share of that weight
# which each target averages.
tear_mender <- function(grid, tears_of, total) {
  units <- prod(grid$size)
  touching <- adjacent_units(grid)
  touching <- rbind(touching, touching[, 2:1])
  tears <- NULL
  by_unit <- function(values, unit) c(sum_links(numeric(units), unit, rep(1, units), unit, values))
  function(codes, means, target, support) {
    found <- tears_of(codes)
    tears <<- new_tears(
      c(tears$pair, found$pair), c(tears$weight, found$weight) / if (is.null(tears)) 1 else 2
    )
    # The effort levels off as more rows are torn, which bounds its cost in quantization error.
    effort <- tears$weight / (sum(tears$weight) + 0.08 * total)
    second <- as.integer(tears$pair / units) + 1L
    nearest <- as.integer(tears$pair - units * (second - 1L)) + 1L
    # Torn rows draw in the units that touch their nearest, and drive off their second.
    pull <- 0.0115 * by_unit(effort, nearest)[touching[, 2]]
    support <- support + by_unit(pull, touching[, 1])
    # A push as strong as a unit's support would drive it off without bound.
    push <- pmin(0.13, 0.25 * support / by_unit(effort, second))
    drawn <- sum_links(target, touching[, 1], means, touching[, 2], pull)
    (drawn - push * sum_links(codes, second, means, nearest, effort)) / support
  }
}
