#' Merge a molecule's spots in consecutive frames
#'
#' A molecule that shines for several frames is found once in each. This merges the rows of each
#' such *blink* into one, whose position is more precise.
#'
#' A spot is linked to at most one later spot, and one earlier. Links across fewer frames are made
#' first, and among those the shortest. Distances are in `x` and `y` alone. Correct the drift first
#' if it moves a spot by much of `radius` within `gap` frames.
#'
#' @inheritParams gpu_drift
#' @param radius The longest step from one sighting to the next, a positive number of pixels.
#' @param gap The most dark frames within a blink, a whole number.
#' @return A table like `spots` with a row for each blink, in order of `frame`, which is its first.
#'   It gains `last_frame` and `detections`, the number of rows merged.
#'
#'   `photons` is summed. `x`, `y`, `z`, the widths, `amplitude` and `background` are averaged.
#'   Those with a column `se_<name>` are weighted by inverse variance, and that column becomes the
#'   standard error of the average. Other columns are those of the first row.
#' @seealso [gpu_drift()], [gpu_render()]
#' @examples
#' spots <- data.frame(
#'   frame = c(1, 2, 4, 4, 9), x = c(5.1, 4.9, 5, 20, 5), y = 8, se_x = 0.1, photons = 1000
#' )
#' gpu_link(spots, radius = 0.5, gap = 1)
#' @export
gpu_link <- function(spots, radius = 1, gap = 1) {
  places <- spot_columns(spots, c("frame", "x", "y"))
  radius <- check_number(radius, above = 0)
  gap <- check_count(gap, min = 0)
  rows <- located_rows(spots, places)
  rows <- rows[order(places$frame[rows])]
  first <- first_of_chain(link_spots(lapply(places, `[`, rows), radius, gap))
  merge_blinks(spots, rows, first)
}

# The spot that each one follows, or itself. Each round covers twice as many lags as the one before,
# among the spots that are still free, so a long gap costs little.
link_spots <- function(places, radius, gap) {
  previous <- starts <- ends <- seq_along(places$frame)
  if (length(previous) == 0) {
    return(previous)
  }
  places$cell <- grid_cells(places$x, places$y, radius)
  longest <- min(gap + 1, diff(range(places$frame)))
  lag <- 1
  while (lag <= longest) {
    links <- possible_links(places, ends, starts, c(lag, min(2 * lag - 1, longest)), radius)
    # Greedy matching: a link that is the best of both its spots can be made at once.
    is_linked <- logical(length(previous))
    while (length(links$from)) {
      best <- !duplicated(links$from) & !duplicated(links$to)
      previous[links$to[best]] <- links$from[best]
      is_linked[links$from[best]] <- TRUE
      links <- lapply(links, `[`, !is_linked[links$from] & previous[links$to] == links$to)
    }
    ends <- ends[!is_linked[ends]]
    starts <- starts[previous[starts] == starts]
    lag <- 2 * lag
  }
  previous
}

# The pairs `from` one of `ends` `to` one of `starts`, within `radius` and the range `lags`, best
# first. Frames are grouped in blocks of the least lag, so a partner is one or two blocks later.
possible_links <- function(places, ends, starts, lags, radius) {
  keys <- floor(places$frame / lags[1]) * cells_across^2 + places$cell
  ends <- ends[order(keys[ends])]
  starts <- starts[order(keys[starts])]
  sorted <- keys[starts]
  parts <- lapply(split_evenly(length(ends), ceiling(length(ends) / 1e6)), function(part) {
    later <- seq_len(1 + (lags[2] > lags[1])) * cells_across^2
    runs <- touching_runs(c(outer(keys[ends[part]], later, "+")), sorted)
    if (sum(as.double(runs$count)) > 5e7) {
      abort("`radius` takes in too many other spots. It is in pixels, as `x` and `y` are.")
    }
    from <- rep(rep_len(ends[part], length(runs$count)), runs$count)
    to <- starts[sequence(runs$count, runs$first)]
    lag <- places$frame[to] - places$frame[from]
    apart <- sqrt((places$x[to] - places$x[from])^2 + (places$y[to] - places$y[from])^2)
    near <- which(apart <= radius & lag >= lags[1] & lag <= lags[2])
    list(from = from[near], to = to[near], lag = lag[near], apart = apart[near])
  })
  links <- join_columns(parts)
  lapply(links[c("from", "to")], `[`, order(links$lag, links$apart))
}

# Pointer jumping: each step doubles how far back a spot looks.
first_of_chain <- function(previous) {
  repeat {
    earlier <- previous[previous]
    if (identical(earlier, previous)) {
      return(previous)
    }
    previous <- earlier
  }
}

# One row for each blink. `rows` are in order of frame, and `first` is the place among them at which
# the blink of each begins.
merge_blinks <- function(spots, rows, first) {
  is_first <- first == seq_along(first)
  blink <- cumsum(is_first)[first]
  merged <- spots[rows[is_first], , drop = FALSE]
  row.names(merged) <- NULL
  column <- function(name) spot_columns(spots, NULL, name)[[name]][rows]
  total <- function(values) unname(rowsum(values, blink, reorder = FALSE))
  averaged <- c("x", "y", "z", "sigma", "sigma_x", "sigma_y", "amplitude", "background")
  for (name in intersect(averaged, names(spots))) {
    error <- paste0("se_", name)
    average <- precise_means(column(name), column(error), total)
    merged[[name]] <- average$mean
    merged[[error]] <- average$se
  }
  if ("photons" %in% names(spots)) merged$photons <- c(total(column("photons")))
  last <- column("last_frame") %||% column("frame")
  merged$last_frame <- as.integer(replace(numeric(nrow(merged)), blink, last))
  merged$detections <- as.integer(total(column("detections") %||% rep(1L, length(rows))))
  merged
}

# The `mean` of each group and its `se`, where `total` sums by group. A value whose error is not
# known counts only where no other's is, and an error of 0 is that of a fixed parameter.
precise_means <- function(values, errors, total) {
  weights <- if (is.null(errors)) rep(1, length(values)) else 1 / (errors^2 + 1e-60)
  weights[is.na(weights) | weights == 0] <- 1e-60
  absent <- which(!is.finite(values))
  weights[absent] <- values[absent] <- 0
  sums <- total(cbind(weights, weights * values))
  mean <- replace(sums[, 2] / sums[, 1], sums[, 1] == 0, NA)
  se <- 1 / sqrt(sums[, 1])
  se[se < 1e-25] <- 0
  list(mean = mean, se = if (!is.null(errors)) replace(se, se > 1e25, NA))
}
