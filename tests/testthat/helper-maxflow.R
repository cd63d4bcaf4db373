# Energies of segmentations, in base R.

# Forward differences along dimension `k`, with 0 at its end.
forward_difference <- function(u, k) {
  places <- lapply(dim(u), seq_len)
  places[[k]] <- pmin(places[[k]] + 1, dim(u)[k])
  do.call(`[`, c(list(u), places, drop = FALSE)) - u
}

forward_differences <- function(u) lapply(seq_along(dim(u)), forward_difference, u = u)

box_energy <- function(u, cost, rise, fall = rise) {
  steps <- Map(function(g, a, b) pmax(a * g, -b * g), forward_differences(u), rise, fall)
  sum(cost * u) + sum(unlist(steps))
}

total_variation <- function(u, radius = 1) {
  sum(radius * sqrt(Reduce(`+`, lapply(forward_differences(u), `^`, 2))))
}

field_energy <- function(labels, cost, lambda, prior, weights = list(1, 1)) {
  jumps <- lapply(forward_differences(labels), if (prior == "potts") as.logical else abs)
  sum(cost[cbind(c(row(labels)), c(col(labels)), c(labels))]) +
    lambda * sum(unlist(Map(`*`, jumps, weights)))
}

# The least `energy` of all arrays of `size` that have these `values`.
least_energy <- function(size, values, energy) {
  every <- as.matrix(expand.grid(rep(list(values), prod(size))))
  min(apply(every, 1, function(u) energy(array(u, size))))
}

random_array <- function(size, draw = rnorm) array(draw(prod(size)), size)

vision_image <- function(...) {
  testthat::skip_if_not_installed("png")
  round(255 * png::readPNG(outside_data("vision", ...)))
}
