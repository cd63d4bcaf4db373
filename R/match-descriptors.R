# Pairs descriptors by Lowe's ratio test.

# The `points` (x and y), `descriptors`, `method` and `size` of keypoints, which are a result of
# gpu_keypoints() or any list with the first two.
read_keypoints <- function(x, arg) {
  if (!is.list(x) || is.null(x[["points"]]) || is.null(x[["descriptors"]])) {
    refuse(x, arg, "keypoints: a list with `points` and `descriptors`")
  }
  points <- read_coordinates(x[["points"]], c("x", "y"), paste0(arg, "$points"))
  descriptors <- as_data_matrix(x[["descriptors"]], paste0(arg, "$descriptors"))
  if (nrow(descriptors) != nrow(points)) {
    abort(
      "`", arg, "` has ", count_of(nrow(points), "point"), " and ",
      count_of(nrow(descriptors), "descriptor"), "."
    )
  }
  if (nrow(points) > 0) check_finite(descriptors, paste0(arg, "$descriptors"))
  method <- if (!is.null(x[["method"]])) check_string(x[["method"]], paste0(arg, "$method"))
  list(points = points, descriptors = descriptors, method = method)
}

# A plain matrix of finite doubles: the columns called `names` in either case, or else all of them.
read_coordinates <- function(x, names, arg) {
  given <- colnames(x)
  for (spelt in list(names, toupper(names), tolower(names))) {
    if (length(dim(x)) == 2 && all(spelt %in% given)) {
      x <- x[, match(spelt, given), drop = FALSE]
      break
    }
  }
  if (is.data.frame(x) && nrow(x) == 0) x <- matrix(0, 0, ncol(x))
  x <- as_plain(as_data_matrix(x, arg))
  if (ncol(x) != length(names)) {
    abort("`", arg, "` has ", count_of(ncol(x), "column"), ", and must have ", toString(names), ".")
  }
  if (!all(is.finite(x))) check_finite(x, arg)
  matrix(as.double(c(x)), nrow(x), ncol(x))
}

check_comparable <- function(a, b, labels) {
  if (length(unique(c(a$method, b$method))) > 1) {
    abort(labels[1], " has \"", a$method, "\" keypoints, and ", labels[2], " \"", b$method, "\".")
  }
  if (ncol(a$descriptors) != ncol(b$descriptors)) {
    abort(
      "The descriptors of ", labels[1], " have ", count_of(ncol(a$descriptors), "column"),
      ", and those of ", labels[2], " have ", ncol(b$descriptors), "."
    )
  }
}

# The rows `a` of `query` whose nearest row `b` of `x` is at a `distance` under `ratio` times that
# of the next. Rows of `x` with the same `owner` describe one thing, and are not rivals.
ratio_matches <- function(query, x, ratio, is_l1 = FALSE, owner = NULL) {
  if (nrow(query) == 0 || nrow(x) == 0) {
    return(list(a = integer(), b = integer(), distance = numeric()))
  }
  k <- min(if (is.null(owner)) 2 else 4, nrow(x))
  near <- if (is_l1) nearest_by_l1(query, x, k) else neighbours(list(x = x), query, k)
  index <- unname(near$index)
  distance <- unname(near$distance)
  # Where all that were found have one owner, the last of them bounds the rival's distance.
  rival <- if (k > 1) distance[, k] else Inf
  for (j in rev(seq_len(max(k - 1, 1))[-1])) {
    differs <- owner[index[, j]] != owner[index[, 1]]
    rival[differs] <- distance[differs, j]
  }
  a <- which(distance[, 1] < ratio * rival | ratio == 1)
  list(a = a, b = index[a, 1], distance = distance[a, 1])
}

# As neighbours(), by the sum of absolute differences. A block of queries is one fused reduction.
nearest_by_l1 <- function(query, x, k) {
  columns <- t(gpu_array(x, "single"))
  queries <- t(gpu_array(query, "single"))
  parts <- lapply(row_blocks(nrow(query), length(x), 2^27), function(block) {
    shape <- c(dim(columns), length(block))
    part <- queries[, block, drop = FALSE]
    repeated <- gather(part, lapply(shape, run_axis), c(1, 0, shape[1]), dim = shape)
    sums <- colSums(abs(repeated - broadcast(columns, 1, shape)))
    closeness <- -t(matrix(as.vector(sums), nrow(x)))
    index <- distance <- matrix(0L, length(block), k)
    for (j in seq_len(k)) {
      index[, j] <- max.col(closeness, "first")
      at <- cbind(seq_along(block), index[, j])
      distance[, j] <- -closeness[at]
      closeness[at] <- -Inf
    }
    list(index = index, distance = distance)
  })
  do.call(Map, c(list(rbind), parts))
}
