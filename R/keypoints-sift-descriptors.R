# SIFT's orientations and descriptors. Gradients are taken on a grid that is scaled and turned with
# the keypoint, so that each keypoint has as many, and the sums over cells are one product.

# The gradients `down` and `across` a grid of `side` by `side` places, `spacing` scales apart and
# turned by `angle`, with a column for each keypoint. See refined_peaks() for `frames`.
patch_gradients <- function(space, frames, side, spacing, angle) {
  corners <- (0:side - side / 2) * spacing
  shape <- c((side + 1)^2, nrow(frames))
  each <- function(x) broadcast(x, shape[1], shape)
  u <- spread_out(rep(corners, each = side + 1), 1, shape)
  v <- spread_out(rep(corners, side + 1), 1, shape)
  rows <- each(frames[, 5])
  spot <- keypoint_pass("grid_place")(
    u, v, each(frames[, 1]), each(frames[, 2]), each(frames[, 3] * cos(angle)),
    each(frames[, 3] * sin(angle)), each(frames[, 4]), rows, each(frames[, 6])
  )
  lower <- gpu_array(spot$lower, "single")
  in_column <- function(place) {
    looked_up(space, place) * (1 - lower) + looked_up(space, place + 1) * lower
  }
  right <- gpu_array(spot$right, "single")
  patch <- in_column(spot$place) * (1 - right) + in_column(spot$place + rows) * right
  corner <- function(i, j) {
    axes <- list(run_axis(side, i), run_axis(side, j), run_axis(shape[2]))
    gather(patch, axes, c(1, side + 1, shape[1]), dim = c(side^2, shape[2]))
  }
  falling <- corner(2, 2) - corner(1, 1)
  rising <- corner(1, 2) - corner(2, 1)
  list(down = falling - rising, across = falling + rising)
}

# The pixel above and left of a place on the grid, and the shares of those `lower` and `right`.
# Beyond an edge, the nearest pixel is repeated.
grid_place <- function(u, v, row, column, cosine, sine, before, rows, columns) {
  y <- pmin(pmax(row + sine * u + cosine * v, 0), rows - 1)
  x <- pmin(pmax(column + cosine * u - sine * v, 0), columns - 1)
  i <- pmin(floor(y), rows - 2)
  j <- pmin(floor(x), columns - 2)
  list(place = before + 1 + i + j * rows, lower = y - i, right = x - j)
}

grid_centres <- function(side, spacing) (seq_len(side) - (side + 1) / 2) * spacing

# A row for each keypoint, with the angles of up to three peaks in the density of its gradients'
# directions, and then NA. A peak counts if it has 80% of the highest.
sift_orientations <- function(space, frames) {
  side <- 12
  spacing <- 0.7
  bins <- 36
  count <- nrow(frames)
  slope <- patch_gradients(space, frames, side, spacing, 0 * frames[, 1])
  size <- sqrt(slope$down^2 + slope$across^2) + 1e-20
  window <- exp(-grid_centres(side, spacing)^2 / (2 * 1.5^2))
  angles <- 2 * pi * (seq_len(bins) - 1) / bins
  by_bin <- function(x) spread_out(gpu_array(x, "single"), length(size), c(side^2, count, bins))
  # A smooth bump in the angle between gradient and bin, with a standard deviation of 11 degrees.
  cosine <- by_bin(cos(angles)) * with_shape(slope$across / size) +
    by_bin(sin(angles)) * with_shape(slope$down / size)
  votes <- pmax(cosine - cos(pi / 6), 0)^2 * with_shape(size * c(outer(window, window)))
  density <- with_shape(reduce_margin(votes, "sum", 2:3), c(count, bins))

  before <- gpu_shift(density, c(0, -1), "wrap")
  after <- gpu_shift(density, c(0, 1), "wrap")
  is_peak <- density > before & density >= after & density >= 0.8 * reduce_margin(density, "max", 1)
  bin <- spread_out(gpu_array(seq_len(bins) - 1, "single"), count, dim(density))
  angle <- (bin + (before - after) / (2 * (before + after - 2 * density))) %% bins * (2 * pi / bins)
  height <- ifelse(is_peak, density, 0)
  found <- list()
  for (k in 1:3) {
    is_top <- height > 0 & height == reduce_margin(height, "max", 1)
    top <- reduce_margin(ifelse(is_top, angle, -1), "max", 1)
    found[[k]] <- ifelse(top >= 0, top, NA)
    height <- ifelse(angle == top, 0, height)
  }
  do.call(cbind, found)
}

# A row for each keypoint, whose angle is the seventh column of `frames`. Cells are 3 scales wide,
# and each gradient is shared among the nearest cells and directions.
sift_descriptors <- function(space, frames) {
  side <- 16
  spacing <- 0.875
  count <- nrow(frames)
  slope <- patch_gradients(space, frames, side, spacing, frames[, 7])
  size <- with_shape(sqrt(slope$down^2 + slope$across^2))
  direction <- with_shape(atan2(slope$down, slope$across) * (4 / pi))
  bin <- spread_out(gpu_array(-4:3, "single"), length(size), c(side^2, count * 8))
  votes <- pmax(abs(abs(bin - direction) - 4) - 3, 0) * size

  in_cells <- grid_centres(side, spacing) / 3
  shares <- pmax(1 - abs(outer(in_cells, grid_centres(4, 1), "-")), 0) * exp(-in_cells^2 / 8)
  sums <- crossprod(votes, gpu_array(kronecker(shares, shares), "single"))
  # Lowe's cap keeps a few strong edges, which lighting changes most, from dominating.
  unit <- function(x) x / sqrt(rowSums(x^2) + 1e-30)
  unit(pmin(unit(with_shape(sums, c(count, 128))), 0.2))
}
