#' @rdname predict.gpu_som
#' @export
plot.gpu_som <- function(x, which = NULL, classes = NULL, variables = NULL, ...) {
  grid <- grid_of(x)
  if ("type" %in% ...names()) abort("Choose the plot with `which`, not `type`.")
  given <- c(planes = !is.null(variables), classes = !is.null(classes))
  which <- which %||% if (any(given)) names(given)[given] else c("umatrix", "counts")
  kinds <- c("umatrix", "counts", "planes", "classes")
  if (!is.character(which) || length(which) == 0) check_choice(which, kinds)
  which <- unique(vapply(which, check_choice, "", kinds, "which"))
  unused <- c(planes = "variables", classes = "classes")[given & !names(given) %in% which]
  if (length(unused)) abort("`", unused[1], "` needs \"", names(unused)[1], "\" in `which`.")

  # The values of each panel, under its title.
  panels <- unlist(recursive = FALSE, lapply(which, function(kind) {
    switch(kind,
      umatrix = list("Distance to neighbours" = u_matrix(x$codes, grid)),
      counts = list(Rows = replace(x$counts, x$counts == 0, NA)),
      planes = code_planes(x$codes, variables),
      classes = list(Classes = class_counts(x, classes))
    )
  }))
  if (length(panels) > 1) {
    before <- graphics::par(mfrow = panel_layout(length(panels), grid$size[1] / grid$size[2]))
    on.exit(graphics::par(before))
  }
  for (i in seq_along(panels)) {
    draw <- if (is.matrix(panels[[i]])) plot_unit_classes else plot_unit_values
    draw(grid, panels[[i]], names(panels)[i], ...)
  }
  invisible(x)
}

# The rows and columns in which `count` maps, this much wider than high, come out largest.
panel_layout <- function(count, aspect) {
  across <- seq_len(count)
  down <- ceiling(count / across)
  inches <- graphics::par("din")
  best <- which.max(pmin((inches[1] / across - 0.8) / aspect, inches[2] / down - 0.4))
  c(down[best], ceiling(count / down[best]))
}

code_planes <- function(codes, variables) {
  labels <- column_labels(codes)
  variables <- variables %||% seq_len(min(12, ncol(codes)))
  columns <- match(variables, if (is.numeric(variables)) seq_along(labels) else labels)
  if (!length(columns) %in% 1:36 || anyNA(columns)) {
    refuse(variables, "variables", "the names or numbers of 1 to 36 columns")
  }
  setNames(lapply(columns, function(j) codes[, j]), labels[columns])
}

# A table of units by classes. `classes` may still have the rows that the fit left out.
class_counts <- function(fit, classes) {
  unit <- predict(fit)
  if (is.data.frame(classes) && length(classes) == 1) classes <- classes[[1]]
  classes <- on_host(decoded(classes))
  omitted <- as.vector(fit$na.action)
  if (length(omitted) && length(classes) > length(unit)) classes <- classes[-omitted]
  if (!is.atomic(classes) || length(classes) != length(unit)) {
    refuse(classes, "classes", paste("a vector of", count_of(length(unit), "value")))
  }
  if (all(is.na(classes))) abort("`classes` has only missing values.")
  unclass(table(factor(unit, seq_along(fit$counts)), factor(classes)))
}

plot_unit_values <- function(grid, values, title, ..., col = NULL) {
  col <- col %||% grDevices::hcl.colors(64, "YlGnBu", rev = TRUE)
  limits <- if (all(is.na(values))) c(0, 0) else range(values, na.rm = TRUE)
  colour_of <- function(values) {
    share <- if (limits[2] > limits[1]) (values - limits[1]) / diff(limits) else 0.5 + 0 * values
    col[1 + round(share * (length(col) - 1))]
  }
  marks <- pretty(limits)
  marks <- rev(marks[marks >= limits[1] & marks <= limits[2]])
  if (length(marks) < 2) marks <- unique(rev(limits))
  key <- setNames(colour_of(marks), format(marks, digits = 3))
  plot_units(grid, colour_of(values), 1, key, title, ...)
}

plot_unit_classes <- function(grid, counts, title, ..., col = NULL) {
  key <- setNames(rep_len(col %||% cluster_colours(ncol(counts)), ncol(counts)), colnames(counts))
  commonest <- max.col(counts, "first")
  shares <- counts[cbind(seq_along(commonest), commonest)] / pmax(1, rowSums(counts))
  plot_units(grid, ifelse(shares > 0, key[commonest], NA), shares, key, title, ...)
}

# Fills `shares` of each unit with its colour. `key` has the legend's colours, named by its text.
plot_units <- function(grid, colours, shares, key, title, ...) {
  places <- unit_places(grid)
  sides <- if (grid$topology == "hexagonal") 6 else 4
  angles <- c((2 * seq_len(sides) - 1) * pi / sides, NA)
  corners <- function(place, along, size) {
    outer(along(angles) / (2 * cos(pi / sides)), rep_len(size, length(place))) +
      rep(place, each = sides + 1)
  }
  fill <- function(size, ...) {
    graphics::polygon(corners(places$x, cos, size), corners(places$y, sin, size), ...)
  }
  line <- graphics::par("cin")[2] * graphics::par("cex")
  room <- graphics::par("fin") / line
  columns <- ceiling(length(key) / max(1, room[2] - 3))
  width <- columns * (max(graphics::strwidth(names(key), "inches")) / line + 2.5)
  before <- graphics::par(mar = c(0.3, 0.3, 2, min(width, room[1] / 2)))
  on.exit(graphics::par(before))
  extent <- vapply(places, function(place) range(place) + c(-0.55, 0.55), c(0, 0))
  blank <- list(type = "n", asp = 1, axes = FALSE, xlab = "", ylab = "", main = title)
  plot_with(extent, blank, ...)
  fill(1, border = "grey85")
  fill(sqrt(shares), col = colours, border = colours, lwd = 0.5)
  graphics::legend(extent[2, "x"], mean(extent[, "y"]), names(key),
    fill = key, border = "grey60", bty = "n", yjust = 0.5, ncol = columns, xpd = NA
  )
}
