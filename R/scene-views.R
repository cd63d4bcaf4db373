# The documents of a scene, after Irschara, Zach, Frahm and Bischof (2009): sets of points that are
# seen together. `sightings` has `points`, and the `point` and `view` of each descriptor.

# The `members` of each view that is kept, and its `kind`.
choose_views <- function(sightings, cameras) {
  points <- sightings$points
  real <- lapply(split(sightings$point, sightings$view), unique)
  unseen <- setdiff(sightings$point, sightings$point[!is.na(sightings$view)])
  cells_of <- function(sets, most) do.call(c, lapply(sets, spatial_cells, points, most))
  kinds <- list(
    real = cells_of(real, 10000), synthetic = synthetic_views(sightings, cameras),
    region = if (length(unseen)) cells_of(list(unseen), 2000)
  )
  members <- unname(do.call(c, kinds))
  kept <- greedy_cover(members, nrow(points))
  list(members = members[kept], kind = rep(names(kinds), lengths(kinds))[kept])
}

# Halves the `rows` of `points` across their widest direction, until no part has over `most`.
spatial_cells <- function(rows, points, most) {
  if (length(rows) <= most) {
    return(list(rows))
  }
  some <- points[rows[even_rows(length(rows), 200)], ]
  rows <- rows[order(points[rows, which.max(apply(some, 2, var))])]
  half <- seq_len(length(rows) %/% 2)
  c(spatial_cells(rows[half], points, most), spatial_cells(rows[-half], points, most))
}

# Around each camera, four that stand left, right, nearer and farther, and face what it sees. They
# may see the points of that camera and of its nearest.
synthetic_views <- function(sightings, cameras) {
  if (length(cameras) == 0) {
    return(list())
  }
  by_view <- split(seq_along(sightings$view), factor(sightings$view, seq_along(cameras)))
  centres <- camera_centres(cameras)
  near <- nearest_cameras(cameras, 4)
  moves <- rbind(c(-0.3, 0, 0), c(0.3, 0, 0), c(0, 0, 0.3), c(0, 0, -0.3))
  do.call(c, lapply(which(lengths(by_view) > 0), function(i) {
    camera <- cameras[[i]]
    in_frame <- function(x) tcrossprod(x - rep(camera$centre, each = nrow(x)), camera$R)
    own <- in_frame(take_rows(sightings$points, sightings$point[by_view[[i]]]))
    target <- apply(own, 2, median)
    field <- c(max(abs(own[, 1] / own[, 3])), max(abs(own[, 2] / own[, 3])))
    rows <- unlist(by_view[c(i, near[[i]])], use.names = FALSE)
    places <- in_frame(take_rows(sightings$points, sightings$point[rows]))
    sights <- places - in_frame(take_rows(centres, sightings$view[rows]))
    lapply(1:4, function(m) {
      visible <- visible_sightings(places, sights, moves[m, ] * target[3], target, field)
      unique(sightings$point[rows[visible]])
    })
  }))
}

# Which `places` a camera at `centre` that faces `target` would recognise: those within its `field`,
# the tangents of half its angles, that it sees within 30 degrees and a factor of two in distance of
# the real line of sight. The camera's y axis is kept as near as can be to that of the coordinates.
visible_sightings <- function(places, sights, centre, target, field) {
  ahead <- unit_vectors(rbind(target - centre))
  right <- unit_vectors(row_cross(rbind(c(0, 1, 0)), ahead))
  rays <- places - rep(centre, each = nrow(places))
  seen <- tcrossprod(rays, rbind(right, row_cross(ahead, right), ahead))
  new <- sqrt(row_dot(rays, rays))
  old <- sqrt(row_dot(sights, sights))
  which(
    abs(seen[, 1]) < field[1] * seen[, 3] & abs(seen[, 2]) < field[2] * seen[, 3] &
      row_dot(rays, sights) > cospi(1 / 6) * new * old & new < 2 * old & old < 2 * new
  )
}

# Greedy set cover: takes in turn the set with most points that are not yet covered, unless those
# are under 2% of it. Gains only fall, so only the leader's needs counting again.
greedy_cover <- function(sets, count) {
  open <- rep(TRUE, count)
  gain <- lengths(sets)
  kept <- integer()
  while (any(gain > 0)) {
    best <- which.max(gain)
    now <- sum(open[sets[[best]]])
    if (now < 0.02 * length(sets[[best]])) now <- 0L
    if (now == gain[best]) {
      kept <- c(kept, best)
      open[sets[[best]]] <- FALSE
      now <- 0L
    }
    gain[best] <- now
  }
  kept
}

# A row for each view: its `kind`, its number of `points`, and a ball that holds 90% of them.
view_table <- function(views, points) {
  balls <- vapply(views$members, function(rows) {
    some <- t(take_rows(points, rows[even_rows(length(rows), 200)]))
    centre <- apply(some, 1, median)
    c(centre, quantile(sqrt(colSums((some - centre)^2)), 0.9, names = FALSE))
  }, c(X = 0, Y = 0, Z = 0, radius = 0))
  data.frame(kind = views$kind, points = lengths(views$members), t(balls))
}

# A vocabulary tree with a word for every two descriptors, up to 8^5: a query has to send the whole
# tree to the device. It is grown from a sample.
grow_vocabulary <- function(descriptors) {
  words <- min(max(nrow(descriptors) / 2, 2), 8^5)
  depth <- ceiling(log(words, 8) - 1e-9)
  branching <- floor(words^(1 / depth) + 1e-9)
  some <- take_rows(descriptors, spread_rows(nrow(descriptors), 5 * 8^5))
  gpu_vocabulary_tree(some, branching, depth, tol = 0.01, precision = "single")
}

# The tree as one level of leaves, for document_index() and rank_documents(). Almost every view
# reaches the nodes above those, whose lists would make a query as slow as the scene is large.
leaf_level <- function(tree, index = NULL) {
  list(branching = tree$branching^tree$depth, depth = 1, index = index)
}
