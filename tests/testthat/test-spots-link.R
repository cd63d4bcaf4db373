# The blink of each spot, by trying every pair in turn.
blinks_by_hand <- function(spots, radius, gap) {
  lag <- -base::outer(spots$frame, spots$frame, "-")
  apart <- as.matrix(stats::dist(spots[c("x", "y")]))
  pairs <- which(lag >= 1 & lag <= gap + 1 & apart <= radius, arr.ind = TRUE)
  previous <- rep(NA, nrow(spots))
  for (k in order(lag[pairs], apart[pairs])) {
    pair <- pairs[k, ]
    if (is.na(previous[pair[2]]) && !pair[1] %in% previous) previous[pair[2]] <- pair[1]
  }
  blink <- seq_len(nrow(spots))
  for (i in order(spots$frame)) if (!is.na(previous[i])) blink[i] <- blink[previous[i]]
  blink
}

test_that("links are those of a search of all pairs", {
  set.seed(1)
  for (gap in c(0, 1, 2, 5, 12, 1e9)) {
    for (radius in c(0.01, 0.4, 1.5, 100)) {
      spots <- data.frame(frame = sample(0:40, 200, TRUE), x = runif(200, -4, 4), y = rnorm(200))
      spots$x[1:2] <- 1e9
      spots$photons <- runif(200)
      blink <- blinks_by_hand(spots, radius, gap)
      linked <- gpu_link(spots, radius, gap)
      expect_false(is.unsorted(linked$frame))
      each <- function(values, f) c(tapply(values, blink, f))
      expected <- data.frame(
        frame = each(spots$frame, min), x = each(spots$x, mean), y = each(spots$y, mean),
        photons = each(spots$photons, sum), last_frame = each(spots$frame, max),
        detections = each(blink, length)
      )
      sorted <- function(table) table[order(table$photons), ]
      expect_equal(sorted(linked), sorted(expected), ignore_attr = TRUE)
    }
  }
})

test_that("a blink's values are weighted by their precision", {
  spots <- data.frame(
    frame = c(2, 1, 3, 4), x = c(5.3, 5, 5.1, 5.1), se_x = c(0.2, 0.1, NA, 0.1), y = 1, se_y = NA,
    sigma = 1.3, se_sigma = 0, z = c(10, NA, 30, 0), se_z = c(5, NA, 5, 1), label = letters[1:4],
    status = c("converged", "converged", "converged", "unresolved")
  )
  linked <- gpu_link(spots)
  expected <- list(
    frame = 1, x = 5.06, se_x = 1 / sqrt(125), y = 1, se_y = NA_real_, sigma = 1.3, se_sigma = 0,
    z = 20, se_z = 5 / sqrt(2), label = "b", status = "converged", last_frame = 3, detections = 3
  )
  expect_equal(as.list(linked), expected)
  expect_equal(gpu_link(gpu_link(spots[-1, ], gap = 0), gap = 1)$detections, 2)
  expect_identical(names(gpu_link(spots[0, ])), names(linked))
  expect_identical(nrow(gpu_link(spots[4, ])), 0L)
  expect_refused(gpu_link(spots, 0), "`radius`")
  expect_refused(gpu_link(spots, gap = 0.5), "`gap`")
  crowd <- data.frame(frame = 1:2, x = 1:20000, y = 1)
  expect_refused(gpu_link(crowd, 1e5), "too many")
  skip_if_not_installed("tibble")
  expect_identical(gpu_link(tibble::as_tibble(spots)), tibble::as_tibble(linked))
})
