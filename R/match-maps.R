# Affine maps and homographies between two images, as problems for ransac().

# ransac()'s result, whose `map` takes the pixels `from` to the pixels `to`.
fit_plane_map <- function(from, to, model, settings) {
  if (nrow(from) == 0) {
    return(no_consensus(0, 0))
  }
  source <- normalised_points(from)
  target <- normalised_points(to)
  settings$threshold <- settings$threshold / target$scale
  fit <- ransac(plane_problem(source$rows, target$rows, model == "affine"), settings)
  fit$error <- fit$error * target$scale
  if (fit$found) {
    forth <- rbind(cbind(diag(2), -source$centre) / source$scale, c(0, 0, 1))
    back <- rbind(cbind(diag(target$scale, 2), target$centre), c(0, 0, 1))
    map <- back %*% fit$map %*% forth
    fit$map <- if (map[3, 3] == 0) map else map / map[3, 3]
  }
  fit
}

plane_problem <- function(from, to, is_affine) {
  through <- if (is_affine) affine_maps else homographies
  free <- seq_len(if (is_affine) 6 else 9)
  list(
    from = from, to = to[, 1:2, drop = FALSE], size = if (is_affine) 3 else 4,
    solve = function(samples) through(sampled_rows(from, samples), sampled_rows(to, samples)),
    linearise = function(map, rows, weight) {
      points <- from[rows, , drop = FALSE]
      seen <- project_rows(map, points)
      points <- points * (weight / seen$depth)
      list(
        x = cbind(points, 0, 0, 0, if (!is_affine) -seen$x * points),
        y = cbind(0, 0, 0, points, if (!is_affine) -seen$y * points),
        move = function(step) map + matrix(replace(numeric(9), free, step), 3, byrow = TRUE)
      )
    }
  )
}

# The rows of the adjugate of the matrix whose columns are the first three points.
adjugate_rows <- function(p) {
  list(row_cross(p[[2]], p[[3]]), row_cross(p[[3]], p[[1]]), row_cross(p[[1]], p[[2]]))
}

affine_maps <- function(a, b) {
  adjugate <- adjugate_rows(a)
  rows <- outer_sums(b, lapply(adjugate, `/`, row_dot(adjugate[[1]], a[[1]])))
  rows[[3]][] <- rep(c(0, 0, 1), each = nrow(a[[1]]))
  rows
}

# Three points are a projective basis, whose scales the fourth fixes. A map that would put the
# horizon between its own points is no view of a plane, and is left out.
homographies <- function(a, b) {
  of_a <- adjugate_rows(a)
  of_b <- adjugate_rows(b)
  area_a <- row_dot(of_a[[1]], a[[1]])
  area_b <- row_dot(of_b[[1]], b[[1]])
  outer_sums(b, lapply(1:3, function(i) {
    scale <- row_dot(of_b[[i]], b[[4]]) / row_dot(of_a[[i]], a[[4]]) / area_b
    of_a[[i]] * replace(scale, which(scale * area_a <= 0), NA)
  }))
}
