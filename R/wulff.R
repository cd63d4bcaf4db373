#' The cost of a boundary: Wulff shapes
#'
#' These say what a boundary costs in [gpu_maxflow()]. At a pixel where `u` has the forward
#' differences `g`, the cost is the largest `sum(p * g)` over the points `p` of the shape.
#'
#' * `wulff_disc()` is a disc or a ball, and costs `radius * sqrt(sum(g^2))`: a boundary's length or
#'   area, whatever its direction.
#' * `wulff_ellipse()` is an ellipse or an ellipsoid. A step from 0 to 1 in the direction of one of
#'   its axes costs the radius of that axis.
#' * `wulff_box()` costs each difference alone, which is a graph cut with four neighbours, or six
#'   in three dimensions. The step from a pixel to the next has the first pixel's `rise` and `fall`.
#'
#' Dimension 1 is the row index, and dimension 2 the column index. Any number may vary by pixel:
#' give an array with the dimensions of `cost`. For a volume, a matrix serves for every slice.
#'
#' @param radius One number or an array, not negative.
#' @param radii A radius for each axis, not negative: a vector, or a list of numbers and arrays.
#' @param angle In radians, how far the first axis is turned from dimension 1 towards dimension 2:
#'   one number or an array. For a volume, a vector or list of three: the ellipsoid is turned from
#'   dimension 2 towards 3 by the third, then from 1 towards 3 by the second, and last by the first.
#' @param rise,fall The cost of a step from 0 to 1, and from 1 to 0, not negative. One number or
#'   array serves for all dimensions; a vector or a list has one for each.
#' @return A list of class `wulff_shape`.
#' @seealso [gpu_maxflow()]
#' @examples
#' wulff_disc(2)
#' wulff_box(rise = c(25, 10), fall = c(100, 70))
#'
#' # A boundary is cheap where it follows a contour of the volcano.
#' down <- gpu_shift(volcano, c(1, 0)) - volcano
#' right <- gpu_shift(volcano, c(0, 1)) - volcano
#' wulff_ellipse(c(1, 10), angle = atan2(right, down))
#' @export
wulff_disc <- function(radius) {
  new_wulff_shape("disc", radius = list(check_field(radius, "radius")))
}

#' @rdname wulff_disc
#' @export
wulff_ellipse <- function(radii, angle = 0) {
  radii <- check_fields(radii, "radii")
  angle <- check_fields(angle, "angle", least = -Inf)
  if (length(radii) == 1) abort("`radii` must have a radius for each of 2 or 3 axes.")
  if (length(angle) != 1 && (length(angle) != 3 || length(radii) != 3)) {
    abort("`angle` must be one angle, or three for an ellipsoid, not ", length(angle), ".")
  }
  new_wulff_shape("ellipse", radii = radii, angle = angle)
}

#' @rdname wulff_disc
#' @export
wulff_box <- function(rise, fall = rise) {
  new_wulff_shape("box", rise = check_fields(rise, "rise"), fall = check_fields(fall, "fall"))
}

new_wulff_shape <- function(kind, ...) structure(list(kind = kind, ...), class = "wulff_shape")

#' @export
print.wulff_shape <- function(x, digits = 4, ...) {
  check_print_dots(...)
  digits <- check_digits(digits)
  number <- function(x) format(as.vector(x), digits = digits)
  describe <- function(field) {
    if (length(field) == 1) number(field) else paste(number(min(field)), "to", number(max(field)))
  }
  cat("Wulff shape: ", x$kind, "\n", sep = "")
  for (name in setdiff(names(x), "kind")) {
    cat("  ", name, ": ", toString(vapply(x[[name]], describe, "")), "\n", sep = "")
  }
  invisible(x)
}

# A field is one plain number, or an array with a number for each pixel.
check_field <- function(x, arg, least = 0) {
  field <- if (length(dim(x)) > 1) image_pixels(x, arg) else decoded(x)
  if (!is_numbers(field) || length(field) != 1 && length(dim(field)) < 2) {
    refuse(x, arg, "one number, or an array with a number for each pixel")
  }
  if (length(field) == 1) {
    return(check_number(as.double(as.vector(field)), min = least, arg = arg))
  }
  check_finite_pixels(field, arg)
  if (min(field) < least) abort("`", arg, "` must not be negative.")
  field
}

# A list of one field, or of one for each dimension.
check_fields <- function(x, arg, least = 0) {
  is_one <- length(dim(x)) > 1 || !is.list(x) && !is_numbers(decoded(x))
  fields <- if (is_one) list(x) else if (is.list(x)) x else as.list(as.vector(decoded(x)))
  if (!length(fields) %in% 1:3) {
    refuse(x, arg, "a number or an array, or a vector or list with one for each dimension")
  }
  unname(lapply(fields, check_field, arg, least))
}

# Fields for a grid of `size`, `count` of them, in double. Arrays lose their dimensions, so that a
# matrix is recycled over the slices of a volume.
fields_on_grid <- function(fields, size, arg, count = length(fields)) {
  if (!length(fields) %in% c(1, count)) {
    abort("`", arg, "` is given for ", length(fields), " dimensions, and there are ", count, ".")
  }
  fields <- lapply(fields, function(field) {
    if (length(field) == 1) {
      return(field)
    }
    if (!identical(dim(field), size) && !identical(dim(field), size[1:2])) {
      given <- describe_size(dim(field))
      abort("`", arg, "` is ", given, ", and must be ", describe_size(size), ".")
    }
    with_shape(gpu_array(field, "double"))
  })
  rep_len(fields, count)
}

describe_size <- function(size) paste(size, collapse = " x ")

# The shape as the solver takes it: see R/maxflow-limits.R. `weight` is a field on the grid.
shape_limits <- function(shape, size, weight = 1) {
  on_grid <- function(name, count = length(size)) fields_on_grid(shape[[name]], size, name, count)
  weighted <- function(...) lapply(on_grid(...), `*`, weight)
  switch(shape$kind,
    box = list(upper = weighted("rise"), lower = lapply(weighted("fall"), `-`)),
    disc = list(radius = weighted("radius", 1)[[1]]),
    ellipse = ellipse_limits(weighted("radii"), on_grid("angle", length(shape$angle)), size)
  )
}

# An ellipse is a disc of the largest radius, seen through a `frame`: its axes, each shortened by
# its share of that radius.
ellipse_limits <- function(radii, angles, size) {
  axes <- lapply(unit_steps(length(size)), as.list)
  planes <- list(c(1, 2), c(1, 3), c(2, 3))
  for (k in rev(seq_along(angles))) axes <- lapply(axes, turned_axis, planes[[k]], angles[[k]])
  radius <- do.call(pmax, radii)
  # No flow leaves the last pixel of a dimension.
  ones <- filled(1, dim = size)
  is_inner <- lapply(unit_steps(length(size)), function(by) with_shape(gpu_shift(ones, by, 0)))
  frame <- Map(function(axis, own) {
    share <- own / pmax(radius, .Machine$double.xmin)
    Map(function(part, inner) share * part * inner, axis, is_inner)
  }, axes, radii)
  list(radius = radius, frame = frame)
}

turned_axis <- function(axis, plane, angle) {
  from <- axis[[plane[1]]]
  to <- axis[[plane[2]]]
  axis[plane] <- list(cos(angle) * from - sin(angle) * to, sin(angle) * from + cos(angle) * to)
  axis
}
