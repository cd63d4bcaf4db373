# Spots strewn over `frames` of `side` pixels, `density` in each 100 pixels.
strewn_spots <- function(density, side, frames, photons = 5000, sigma = 1.3) {
  n <- round(density * side^2 * frames / 100)
  data.frame(
    frame = sample.int(frames, n, TRUE), x = runif(n, 0.5, side + 0.5),
    y = runif(n, 0.5, side + 0.5), photons = photons, sigma = sigma
  )
}

# Their expected photons, integrated over pixels. `background` is a number or a frame.
light_of <- function(spots, side, frames = max(spots$frame), background = 20) {
  shares <- function(centres, widths) {
    edges <- base::outer(0:side + 0.5, centres, "-") / rep(widths, each = side + 1)
    diff(array(stats::pnorm(edges), dim(edges)))
  }
  vapply(seq_len(frames), FUN.VALUE = matrix(0, side, side), function(frame) {
    own <- spots[spots$frame == frame, ]
    background + shares(own$y, own$sigma) %*% (t(shares(own$x, own$sigma)) * own$photons)
  })
}

# Matches converged fits to the truth one to one, nearest first and within a pixel. Spots within a
# `margin` of the frame's edge are matched, but not counted.
score_spots <- function(fits, truth, side, margin = 3) {
  fits <- as.data.frame(fits)[fits$status == "converged", ]
  partner <- rep(NA, nrow(fits))
  for (frame in unique(fits$frame)) {
    ours <- which(fits$frame == frame)
    true <- which(truth$frame == frame)
    apart <- function(name) base::outer(fits[[name]][ours], truth[[name]][true], "-")^2
    distances <- apart("x") + apart("y")
    pairs <- which(distances < 1, arr.ind = TRUE)
    for (k in order(distances[pairs])) {
      free <- is.na(partner[ours[pairs[k, 1]]]) && !true[pairs[k, 2]] %in% partner[ours]
      if (free) partner[ours[pairs[k, 1]]] <- true[pairs[k, 2]]
    }
  }
  is_inside <- function(s) pmin(s$x, s$y, side + 1 - s$x, side + 1 - s$y) > margin + 0.5
  good <- is_inside(fits) & !is.na(partner)
  errors <- c(fits$x - truth$x[partner], fits$y - truth$y[partner])[good]
  c(
    recall = mean(which(is_inside(truth)) %in% partner), precision = mean(good[is_inside(fits)]),
    rmse = sqrt(2 * mean(errors^2)),
    cover = mean(abs(errors) < 1.96 * c(fits$se_x, fits$se_y)[good]),
    photons = median((fits$photons / truth$photons[partner])[good])
  )
}

# The counts of an EMCCD with this `gain`, a baseline of 500 and so much `read` noise.
emccd_counts <- function(light, gain = 100, read = 30) {
  n <- length(light)
  array(500 + rgamma(n, rpois(n, light), scale = gain) + rnorm(n, sd = read), dim(light))
}
