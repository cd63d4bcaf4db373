# Replaces the descriptors of each point by the modes that mean shift takes them to.

# A share of the usual distance between descriptors, most of which show different things. Two
# that are within twice the bandwidth have one mode.
descriptor_bandwidth <- function(x) {
  some <- take_rows(x, spread_rows(nrow(x), 200))
  apart <- as.vector(dist(some))
  if (any(apart > 0)) 0.3 * median(apart[apart > 0]) else 1
}

# The modes as `descriptors`, with the `point` of each.
compress_descriptors <- function(x, point, bandwidth) {
  size <- tabulate(point)[point]
  if (bandwidth == 0 || all(size == 1)) {
    return(list(descriptors = x, point = point))
  }
  rows <- order(point)
  long <- rows[size[rows] > longest_batched_track]
  short <- rows[size[rows] > 1 & size[rows] <= longest_batched_track]
  # A batch ends between points, and has about 2^22 numbers in its pairs of descriptors.
  work <- cumsum(as.double(size[short]))[match(point[short], point[short])] * ncol(x)
  parts <- c(
    list(list(descriptors = take_rows(x, size == 1), point = point[size == 1])),
    lapply(split(short, work %/% 2^22), function(batch) {
      grouped_modes(take_rows(x, batch), point[batch], bandwidth)
    }),
    lapply(split(long, point[long]), function(track) {
      fit <- gpu_meanshift(take_rows(x, track), bandwidth, tol = 0.01)
      list(descriptors = fit$modes, point = rep(point[track[1]], nrow(fit$modes)))
    })
  )
  list(
    descriptors = unname(do.call(rbind, lapply(parts, `[[`, "descriptors"))),
    point = unlist(lapply(parts, `[[`, "point"), use.names = FALSE)
  )
}

# Most points have a handful of descriptors, too few to be worth a call of gpu_meanshift() each.
longest_batched_track <- 64

# gpu_meanshift() for many small sets at once, whose rows are together. It goes by the pairs of rows
# `i` and `j` that have the same `point`.
grouped_modes <- function(x, point, bandwidth) {
  first <- match(point, point)
  size <- tabulate(first)[first]
  i <- rep(seq_along(point), size)
  j <- sequence(size, first)
  on_device <- gpu_array(i)
  # Each set is taken from its first row, so that single precision serves.
  at <- gpu_array((x - take_rows(x, first)) / bandwidth, "single")
  sources <- at[j, , drop = FALSE]
  for (iteration in 1:100) {
    pull <- sources - at[on_device, , drop = FALSE]
    weight <- exp(rowSums(pull^2) / -2)
    step <- with_shape(rowsum(pull * weight, on_device), dim(at)) /
      with_shape(rowsum(weight, on_device))
    at <- at + step
    if (max(rowSums(step^2)) < 0.02^2) break
  }
  gaps <- as.vector(rowSums((at[i, , drop = FALSE] - at[j, , drop = FALSE])^2))
  mode <- connected_components(take_rows(cbind(i, j), gaps < 0.5^2), length(point))
  kept <- unique(mode)
  ends <- rowsum(as_plain(at), mode, reorder = FALSE) / tabulate(mode)[kept]
  list(descriptors = ends * bandwidth + take_rows(x, first[kept]), point = point[kept])
}
