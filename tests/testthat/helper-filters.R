filter_boundaries <- list("reflect", "mirror", "nearest", "wrap", 0, 2.5)

# The pixel that place `i` of a side of `n` stands for, by bouncing between the edges. NA is fill.
pixel_at <- function(i, n, boundary) {
  while (i < 1 || i > n) {
    i <- switch(if (is.character(boundary)) boundary else "fill",
      nearest = min(max(i, 1), n),
      wrap = if (i < 1) i + n else i - n,
      reflect = if (i < 1) 1 - i else 2 * n + 1 - i,
      mirror = if (n == 1) 1 else if (i < 1) 2 - i else 2 * n - i,
      fill = return(NA_real_)
    )
  }
  i
}

convolve_in_r <- function(x, filter, boundary) {
  if (length(dim(x)) == 3) {
    return(array(apply(x, 3, convolve_in_r, filter, boundary), dim(x)))
  }
  read <- lapply(1:2, function(k) {
    lapply(dim(filter)[k] %/% 2 + 1 - seq_len(dim(filter)[k]), function(by) {
      vapply(seq_len(dim(x)[k]) + by, pixel_at, 0, dim(x)[k], boundary)
    })
  })
  total <- array(0, dim(x))
  for (tap in which(filter != 0)) {
    rows <- read[[1]][[(tap - 1) %% nrow(filter) + 1]]
    columns <- read[[2]][[(tap - 1) %/% nrow(filter) + 1]]
    moved <- x[rows, columns, drop = FALSE]
    if (!is.character(boundary)) moved[is.na(rows), ] <- moved[, is.na(columns)] <- boundary
    total <- total + filter[tap] * moved
  }
  total
}

random_image <- function(...) array(rnorm(prod(...)), c(...))

camera_image <- function() {
  testthat::skip_if_not_installed("png")
  png::readPNG(outside_data("vision", "denoising", "camera.png"))
}

# The reference has twelve digits.
expect_filter_reference <- function(result, name) {
  reference <- read.csv(outside_data("vision", "filters", "reference.csv"))
  wanted <- paste0(name, c("_sum_squares", "_at_1_1", "_at_20_31"))
  found <- c(sum(result^2), result[1, 1], result[20, 31])
  error <- abs(found / reference$value[match(wanted, reference$quantity)] - 1)
  testthat::expect_lt(max(error), 1e-10, label = name)
}

# The slope of `f` at `x` along `direction`, by central differences.
slope_along <- function(f, x, direction) (f(x + 1e-5 * direction) - f(x - 1e-5 * direction)) / 2e-5
