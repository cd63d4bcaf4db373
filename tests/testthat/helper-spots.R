# The two widths of an astigmatic spot at the depths `z`, in nanometres.
astigmatic_widths <- function(z, focus = 250, depth = 400, width = 1.3, cubic = 0) {
  along <- function(u) width * sqrt(1 + u^2 + cubic * u^3 + abs(cubic) / 2 * u^4)
  cbind(along((z - focus) / depth), along((z + focus) / depth))
}

# The expected photons of one spot, integrated over the pixels of a square frame.
astigmatic_light <- function(x, y, z, photons, background, side, ...) {
  widths <- astigmatic_widths(z, ...)
  share <- function(centre, width) diff(stats::pnorm(0:side + 0.5, centre, width))
  background + photons * base::outer(share(y, widths[2]), share(x, widths[1]))
}

# A frame for each of `z`, with one spot near its middle.
astigmatic_frames <- function(z, photons, background = 20, side = 31, ...) {
  lapply(z, function(depth) {
    at <- (side + 1) / 2 + runif(2, -0.5, 0.5)
    with_poisson_noise(astigmatic_light(at[1], at[2], depth, photons, background, side, ...))
  })
}

# The Cramer-Rao bound on depth, with the position, the photons and the background unknown too.
depth_bound <- function(z, photons, background = 20, ...) {
  light <- function(p) c(astigmatic_light(p[1], p[2], p[3], p[4], p[5], 31, ...))
  truth <- c(16.2, 15.9, z, photons, background)
  slopes <- apply(diag(1e-3, 5), 2, function(h) (light(truth + h) - light(truth - h)) / 2e-3)
  sqrt(solve(crossprod(slopes / sqrt(light(truth))))[3, 3])
}

# Sightings of the rows of `sample`, taken at random, `each` a frame, moved by the rows of `drift`.
drifting_spots <- function(sample, drift, each, error = 0.1) {
  frame <- rep(seq_len(nrow(drift)), each = each)
  seen <- sample[sample.int(nrow(sample), length(frame), TRUE), , drop = FALSE] + drift[frame, ]
  seen <- seen + rep(error, each = length(frame)) * rnorm(length(seen))
  setNames(data.frame(frame, seen), c("frame", "x", "y", "z")[0:ncol(sample) + 1])
}
