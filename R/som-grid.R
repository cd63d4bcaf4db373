# The grid of a self-organising map: a list of `size` (across and up), `topology` and `toroidal`.
# Units are numbered along each row in turn, from the bottom left.

# Each epoch weighs every pair of units.
most_units <- 2^16

check_map_grid <- function(size, topology, toroidal) {
  size <- on_host(decoded(size))
  whole <- is.numeric(size) && length(size) == 2 && isTRUE(all(size >= 1 & size %% 1 == 0))
  if (!whole || prod(size) > most_units) {
    refuse(size, "grid", paste("two whole numbers whose product is from 1 to", most_units))
  }
  if (toroidal && topology == "hexagonal" && size[2] > 1 && size[2] %% 2 == 1) {
    abort("A toroidal hexagonal `grid` must have an even number of rows, not ", size[2], ".")
  }
  list(size = as.integer(size), topology = topology, toroidal = toroidal)
}

row_spacing <- function(grid) if (grid$topology == "hexagonal") sqrt(3) / 2 else 1

# The `x` and `y` of units that count from 0, which may be on the device.
unit_places <- function(grid, units = seq_len(prod(grid$size)) - 1L) {
  row <- floor((units + 0.5) / grid$size[1])
  x <- units + 1 - row * grid$size[1]
  if (grid$topology == "hexagonal") x <- x + 0.5 - row %% 2 / 2
  list(x = x, y = (row + 1) * row_spacing(grid))
}

# Squared distances on the grid, from differences of places. On a torus they go the short way.
grid_squares <- function(grid, across, up) {
  shortest <- function(gap, period) if (grid$toroidal) pmin(abs(gap), period - abs(gap)) else gap
  shortest(across, grid$size[1])^2 + shortest(up, grid$size[2] * row_spacing(grid))^2
}

# Six units touch a hexagon, at a distance of 1, and eight a square, at up to the root of 2.
is_near <- function(squares) squares < 2.5

# The pairs of units that touch, as a matrix of two columns with the lower number first.
adjacent_units <- function(grid) {
  across <- grid$size[1]
  unit <- rep(seq_len(prod(grid$size)) - 1L, each = 9)
  row <- (unit %/% across + rep(-1:1, each = 3)) %% grid$size[2]
  other <- (unit + -1:1) %% across + across * row
  from <- unit_places(grid, unit)
  to <- unit_places(grid, other)
  kept <- unit < other & is_near(grid_squares(grid, from$x - to$x, from$y - to$y))
  kept <- kept & !duplicated(unit + prod(grid$size) * other)
  cbind(unit, other, deparse.level = 0)[kept, , drop = FALSE] + 1L
}
