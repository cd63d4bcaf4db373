# A calibrated camera, as a problem for ransac(). Its map is K [R | t].

pose_problem <- function(from, pixels, calibration) {
  inverse <- backsolve(calibration, diag(3))
  rays <- unit_vectors(tcrossprod(cbind(pixels, 1), inverse))
  points <- from[, 1:3, drop = FALSE]
  k <- calibration
  list(
    from = from, to = pixels, size = 3,
    solve = function(samples) {
      pose <- three_point_poses(sampled_rows(points, samples), sampled_rows(rays, samples))
      lapply(1:3, function(i) k[i, 1] * pose[[1]] + k[i, 2] * pose[[2]] + k[i, 3] * pose[[3]])
    },
    # The parameters are a small turn and a shift, both in the camera's frame.
    linearise = function(map, rows, weight) {
      pose <- inverse %*% map
      seen <- project_rows(pose, from[rows, , drop = FALSE])
      x <- seen$x
      y <- seen$y
      near <- 1 / seen$depth
      down <- cbind(-1 - y * y, x * y, x, 0, near, -y * near) * (k[2, 2] * weight)
      across <- cbind(-x * y, 1 + x * x, -y, near, 0, -x * near) * (k[1, 1] * weight)
      list(
        x = if (k[1, 2] == 0) across else across + k[1, 2] / k[2, 2] * down, y = down,
        move = function(step) k %*% (rotation_by(step[1:3]) %*% pose + c(numeric(9), step[4:6]))
      )
    }
  )
}

# Rodrigues' formula, for a turn about `axis` by its length.
rotation_by <- function(axis) {
  angle <- sqrt(sum(axis^2))
  if (angle > 0) axis <- axis / angle
  cross <- matrix(c(0, axis[3], -axis[2], -axis[3], 0, axis[1], axis[2], -axis[1], 0), 3)
  diag(3) + sin(angle) * cross + (1 - cos(angle)) * cross %*% cross
}

# The three rows of each [R | t] that puts three `points` on their unit `rays`: up to four for each
# sample. The triangle in space and the one along the rays each span a frame, and R joins the two.
three_point_poses <- function(points, rays) {
  found <- three_point_depths(points, rays)
  points <- lapply(points, take_rows, found$sample)
  seen <- lapply(1:3, function(i) rays[[i]][found$sample, , drop = FALSE] * found$depths[[i]])
  frame <- function(p) {
    along <- unit_vectors(p[[2]] - p[[1]])
    normal <- unit_vectors(row_cross(along, p[[3]] - p[[1]]))
    list(along, normal, row_cross(along, normal))
  }
  rotation <- outer_sums(frame(seen), frame(points))
  lapply(1:3, function(i) {
    cbind(rotation[[i]], seen[[1]][, i] - row_dot(rotation[[i]], points[[1]]))
  })
}

# Grunert's solution. With depths s, u s and v s, the law of cosines gives each side of the
# triangle. Two of those equations make u a ratio of polynomials in v, and the third a quartic.
three_point_depths <- function(points, rays) {
  side <- function(i, j) row_dot(points[[i]] - points[[j]], points[[i]] - points[[j]])
  cos_12 <- row_dot(rays[[1]], rays[[2]])
  side_13 <- side(1, 3)
  side_12 <- side(1, 2) / side_13
  # Polynomials in v, a row each, with the constant first.
  span <- cbind(1, -2 * row_dot(rays[[1]], rays[[3]]), 1)
  top <- (side(2, 3) / side_13 - side_12) * span + rep(c(1, 0, -1), each = nrow(span))
  bottom <- 2 * cbind(cos_12, -row_dot(rays[[2]], rays[[3]]), 0, deparse.level = 0)
  rest <- rep(c(1, 0, 0), each = nrow(span)) - side_12 * span
  quartic <- quadratic_product(top, top - 2 * cos_12 * bottom) +
    quadratic_product(rest, quadratic_product(bottom, bottom))

  v <- quartic_roots(quartic)
  at_v <- function(p) p[, 1] + v * (p[, 2] + v * p[, 3])
  u <- at_v(top) / at_v(bottom)
  square <- side_13 / at_v(span)
  kept <- which(u > 0 & v > 0 & square > 0)
  s <- sqrt(square[kept])
  list(sample = (kept - 1L) %% nrow(span) + 1L, depths = list(s, u[kept] * s, v[kept] * s))
}

quadratic_product <- function(a, b) {
  b <- b[, 1:3, drop = FALSE]
  a[, 1] * cbind(b, 0, 0) + a[, 2] * cbind(0, b, 0) + a[, 3] * cbind(0, 0, b)
}

# The first root of each row's quartic, then the second of each, and so on; NA if it is not real.
# Ferrari's method, in complex numbers so that it has no cases, and then Newton's. Noise splits a
# double root into a complex pair, so one that is nearly real is kept.
quartic_roots <- function(coefficients) {
  k <- lapply(1:4, function(j) coefficients[, j] / coefficients[, 5])
  shift <- k[[4]] / 4
  p <- k[[3]] - 6 * shift^2
  q <- k[[2]] - 2 * k[[3]] * shift + 8 * shift^3
  r <- k[[1]] - k[[2]] * shift + k[[3]] * shift^2 - 3 * shift^4
  m <- largest_cubic_root(p, p^2 / 4 - r, -q^2 / 8)
  w <- sqrt(2 * m)
  w <- c(w, -w)
  gap <- sqrt(-2 * (p + m + q / w))
  roots <- c(w + gap, w - gap) / 2 - shift
  x <- Re(roots)
  value <- function(x) k[[1]] + x * (k[[2]] + x * (k[[3]] + x * (k[[4]] + x)))
  polished <- x - value(x) / (k[[2]] + x * (2 * k[[3]] + x * (3 * k[[4]] + 4 * x)))
  better <- which(abs(value(polished)) < abs(value(x)))
  replace(replace(x, better, polished[better]), which(abs(Im(roots)) > 1e-3), NA)
}

# Of x^3 + a x^2 + b x + c, by Cardano's formula: the root that is farthest from zero.
largest_cubic_root <- function(a, b, c) {
  p <- b / 3 - a^2 / 9
  q <- a * b / 6 - a^3 / 27 - c / 2
  first <- (q + (2 * (q >= 0) - 1) * sqrt(as.complex(q^2 + p^3)))^(1 / 3)
  best <- 0 * first
  for (turn in exp(2i * pi * 0:2 / 3)) {
    root <- first * turn - p / (first * turn) - a / 3
    larger <- which(Mod(root) > Mod(best))
    best[larger] <- root[larger]
  }
  best
}
