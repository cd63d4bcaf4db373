# Points in space from the keypoints of images whose cameras are known.

# `points`, and for each sighting of one: its `point`, its `view` and its row of `descriptors`.
triangulate_keypoints <- function(keypoints, cameras, ratio, threshold) {
  counts <- vapply(keypoints, function(k) nrow(k$points), 0L)
  before <- cumsum(counts) - counts
  pairs <- camera_pairs(cameras)
  progress <- progress_bar("Matching images")
  links <- lapply(seq_len(nrow(pairs)), function(p) {
    progress(p / nrow(pairs))
    two <- pairs[p, ]
    linked <- epipolar_matches(keypoints[two], cameras[two], ratio, threshold)
    linked + rep(before[two], each = nrow(linked))
  })
  links <- do.call(rbind, c(list(matrix(0L, 0, 2)), links))
  seen <- sort(unique(as.vector(links)))
  stacked <- function(field) {
    take_rows(do.call(rbind, lapply(keypoints, function(k) as_plain(k[[field]]))), seen)
  }
  view <- rep(seq_along(counts), counts)[seen]
  track <- connected_components(links, sum(counts))[seen]
  found <- triangulate_tracks(stacked("points"), view, track, cameras, threshold)
  list(
    points = found$points, point = found$point, view = view[found$kept],
    descriptors = take_rows(stacked("descriptors"), found$kept)
  )
}

camera_centres <- function(cameras) t(vapply(cameras, `[[`, numeric(3), "centre"))

# For each camera, up to `count` others that face within 75 degrees of it, the nearest first.
nearest_cameras <- function(cameras, count) {
  centres <- vapply(cameras, `[[`, numeric(3), "centre")
  axes <- vapply(cameras, function(camera) camera$R[3, ], numeric(3))
  lapply(seq_along(cameras), function(i) {
    apart <- colSums((centres - centres[, i])^2)
    others <- which(apart > 0 & drop(axes[, i] %*% axes) > cospi(75 / 180))
    utils::head(others[order(apart[others])], count)
  })
}

camera_pairs <- function(cameras) {
  near <- nearest_cameras(cameras, 6)
  first <- rep(seq_along(near), lengths(near))
  unique(cbind(pmin(first, unlist(near)), pmax(first, unlist(near))))
}

# The unit vector from a camera through each pixel.
camera_rays <- function(camera, pixels) {
  unit_vectors(cbind(pixels, rep(1, nrow(pixels))) %*% t(backsolve(camera$K, diag(3))) %*% camera$R)
}

focal_length <- function(camera) sqrt(camera$K[1, 1] * camera$K[2, 2])

# The pairs of two images' keypoints that pass the ratio test, and whose rays come within
# `threshold` pixels of one plane with the two cameras.
epipolar_matches <- function(keypoints, cameras, ratio, threshold) {
  near <- ratio_matches(keypoints[[1]]$descriptors, keypoints[[2]]$descriptors, ratio)
  first <- camera_rays(cameras[[1]], take_rows(keypoints[[1]]$points, near$a))
  second <- camera_rays(cameras[[2]], take_rows(keypoints[[2]]$points, near$b))
  baseline <- outer(rep(1, nrow(first)), cameras[[2]]$centre - cameras[[1]]$centre)
  off <- abs(row_dot(unit_vectors(row_cross(baseline, first)), second)) * focal_length(cameras[[2]])
  take_rows(cbind(near$a, near$b), which(off < threshold))
}

# For each of `count` nodes, the least one that the rows of `links` join it to.
connected_components <- function(links, count) {
  root <- seq_len(count)
  repeat {
    a <- root[links[, 1]]
    b <- root[links[, 2]]
    apart <- which(a != b)
    if (length(apart) == 0) {
      return(root)
    }
    root[pmax(a, b)[apart]] <- pmin(a, b)[apart]
    root <- follow_links(root)
  }
}

# Each track loses its worst sighting until all are within `threshold` pixels, and is dropped if its
# rays are then too nearly parallel. It gives `points`, the sightings `kept`, and their `point`.
triangulate_tracks <- function(pixels, view, track, cameras, threshold) {
  rays <- matrix(0, length(view), 3)
  for (rows in split(seq_along(view), view)) {
    rays[rows, ] <- camera_rays(cameras[[view[rows[1]]]], take_rows(pixels, rows))
  }
  origins <- take_rows(camera_centres(cameras), view)
  focal <- vapply(cameras, focal_length, 0)[view]
  places <- matrix(NA_real_, length(view), 3)
  open <- seq_along(view)
  while (length(open)) {
    group <- match(track[open], unique(track[open]))
    fit <- meet_rays(take_rows(origins, open), take_rows(rays, open), focal[open], group)
    by_error <- order(group, -fit$error)
    worst <- by_error[!duplicated(group[by_error])]
    is_done <- fit$error[worst] < threshold
    good <- (is_done & fit$is_firm)[group]
    places[open[good], ] <- fit$points[group[good], ]
    open <- open[replace((!is_done & tabulate(group) > 2)[group], worst, FALSE)]
  }
  kept <- which(!is.na(places[, 1]))
  firsts <- kept[!duplicated(track[kept])]
  list(points = take_rows(places, firsts), kept = kept, point = match(track[kept], track[firsts]))
}

# The point nearest to each group of rays, by least squares on distances and then on angles; whether
# it `is_firm`, as when two rays are 2 degrees apart; and each ray's `error` in pixels.
meet_rays <- function(origins, rays, focal, group) {
  base <- take_rows(origins, match(seq_len(max(group)), group))
  origins <- origins - take_rows(base, group)
  across <- lapply(1:3, function(j) rep(diag(3)[j, ], each = nrow(rays)) - rays * rays[, j])
  terms <- cbind(do.call(cbind, across), origins - rays * row_dot(rays, origins), 1)
  weight <- rep(1, nrow(rays))
  for (round in 1:3) {
    sums <- unname(rowsum(terms * weight, group))
    part <- function(j) sums[, 3 * j - 2:0, drop = FALSE] / sums[, 13]
    adjugate <- adjugate_rows(lapply(1:3, part))
    volume <- row_dot(adjugate[[1]], part(1))
    points <- do.call(cbind, lapply(adjugate, row_dot, part(4))) / volume
    to_point <- take_rows(points, group) - origins
    depth <- row_dot(to_point, rays)
    weight <- (focal / depth)^2
  }
  aside <- to_point - depth * rays
  error <- focal * sqrt(row_dot(aside, aside)) / depth
  list(
    points = points + base, error = replace(error, is.na(error) | !(depth > 0), Inf),
    is_firm = !is.na(volume) & volume > sinpi(1 / 180)^2
  )
}
