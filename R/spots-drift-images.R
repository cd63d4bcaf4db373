# Drift to about a pixel, from the cross-correlation of images of runs of frames. The images wrap
# around, so a wide field costs no more than a small one.

# Paths through the middle frames of runs, for several numbers of runs. Short runs follow fast
# drift, and long ones suit few spots.
coarse_paths <- function(places, pixel) {
  side <- nextn(min(320, 32 + ceiling(spot_field(places$x, places$y)$side / pixel)))
  wrapped <- function(values) floor(values / pixel) %% side
  bins <- wrapped(places$x) + side * wrapped(places$y) + 1
  frame <- places$frame - min(places$frame) + 1
  counts <- tabulate(frame)
  before <- (cumsum(counts) - counts / 2) / length(bins)
  lapply(unique(pmax(2, pmin(c(64, 20, 6, 2), length(bins) %/% 10))), function(count) {
    run <- as.integer(before * count)[frame]
    spectra <- lapply(split(bins, run), function(own) fft(matrix(tabulate(own, side^2), side)))
    shifts <- align_images(spectra)
    middles <- vapply(split(places$frame, run), mean, 0)
    list(frame = middles, x = pixel * despiked(shifts[, 1]), y = pixel * despiked(shifts[, 2]))
  })
}

# A run that leaps away and back has met a chance peak.
despiked <- function(shifts) {
  if (length(shifts) < 10) {
    return(shifts)
  }
  usual <- runmed(shifts, 5)
  ifelse(abs(shifts - usual) > 2 + 3 * median(abs(diff(shifts))), usual, shifts)
}

# The shift of each image, from their Fourier transforms. Each is aligned with the sum of those
# before it. The first had little to be compared with, so each is then aligned with all the others.
align_images <- function(spectra) {
  count <- length(spectra)
  filter <- band_pass(nrow(spectra[[1]]))
  shifts <- matrix(0, count, 2)
  total <- spectra[[1]]
  is_in_total <- seq_len(count) == 1
  last <- 1
  for (i in c(seq_len(count)[-1], rev(seq_len(count - 1)))) {
    if (is_in_total[i]) total <- total - moved_back(spectra[[i]], shifts[i, ])
    shifts[i, ] <- correlation_peak(spectra[[i]] * Conj(total) * filter, shifts[last, ])
    total <- total + moved_back(spectra[[i]], shifts[i, ])
    is_in_total[i] <- TRUE
    last <- i
  }
  shifts
}

# 0, 1, 2, ..., -2, -1: the frequencies of a transform, and the lags of a circular correlation.
signed_steps <- function(side) (seq_len(side) - 1 + side %/% 2) %% side - side %/% 2

# It drops the edges and the uneven light of the field, which do not drift.
band_pass <- function(side) {
  blur <- function(width) tcrossprod(exp(-2 * (pi * width * signed_steps(side) / side)^2))
  blur(0.8) * (1 - blur(2.5))^2
}

moved_back <- function(spectrum, shift) {
  turn <- function(by) exp(2i * pi * by * signed_steps(nrow(spectrum)) / nrow(spectrum))
  spectrum * outer(turn(shift[1]), turn(shift[2]))
}

# The shift at the peak of the correlation with this `spectrum`. A peak counts for less the
# further it is from the `expected` shift, which decides between the peaks of a periodic sample.
correlation_peak <- function(spectrum, expected) {
  side <- nrow(spectrum)
  correlation <- Re(fft(spectrum, inverse = TRUE))
  away <- lapply(round(expected), function(at) signed_steps(side)[(0:(side - 1) - at) %% side + 1])
  high <- which(correlation >= min(max(correlation) / 6, max(correlation)), arr.ind = TRUE)
  offsets <- cbind(away[[1]][high[, 1]], away[[2]][high[, 2]])
  chosen <- high[which.max(correlation[high] / (1 + rowSums(offsets^2) / 4)^0.2), ]
  around <- function(axis) (chosen[axis] + -2:0) %% side + 1
  vertex <- function(three) {
    bend <- 2 * three[2] - three[1] - three[3]
    if (bend > 0) max(-1, min(1, (three[3] - three[1]) / (2 * bend))) else 0
  }
  within <- c(vertex(correlation[around(1), chosen[2]]), vertex(correlation[chosen[1], around(2)]))
  round(expected) + c(away[[1]][chosen[1]], away[[2]][chosen[2]]) + within
}
