test_on_devices("a disc is found at its place and scale, by brightness, colour or texture", {
  for (radius in c(6, 9, 13)) {
    disc <- disc_mask(31, 44, radius)
    images <- list(100 + 50 * disc, 100 + outer(disc, c(25, 0, -25)), texture_patch(disc))
    for (image in images) {
      best <- gpu_keypoints(image, "csdd")$points[1, ]
      expect_lt(max(abs(c(best$x - 44, best$y - 31))), 0.5)
      expect_equal(best$scale, radius / sqrt(2), tolerance = 0.06)
      expect_equal(best$score, 50, tolerance = 0.04)
    }
  }
})

test_on_devices("a ridge is no keypoint", {
  ridge <- outer(1:65, 1:81, function(i, j) (abs(j - 41) < 5) * (1 - ((i - 33) / 200)^2))
  expect_equal(nrow(gpu_keypoints(ridge, "csdd")$points), 0)
})

test_on_devices("descriptors are the distributions of centre and ring, in each channel", {
  x <- replicate(3, random_hills())
  found <- gpu_keypoints(x, "csdd")
  channels <- list(rowMeans(x, dims = 2), x[, , 1] - x[, , 3], x[, , 2] - (x[, , 1] + x[, , 3]) / 2)
  for (i in 1:5) {
    at <- found$points[i, ]
    expected <- Map(channels, c(0, -1, -1), f = function(channel, lowest) {
      width <- (1 - lowest) / 128
      around <- centre_and_ring(channel, round(at$y), round(at$x), at$scale)
      below <- outer(around$values, lowest + (1:128 - 0.5) * width, "<=")
      c(around$centre %*% below, around$ring %*% below) * width
    })
    errors <- colSums(matrix(abs(found$descriptors[i, ] - unlist(expected)), 128))
    expect_lt(max(errors), 0.03)
  }
})

test_on_devices("the Manhattan distance of descriptors is the Mallows distance", {
  describe <- function(image) gpu_keypoints(image, "csdd")$descriptors[1, ]
  disc <- disc_mask(33, 41, 10)
  plain <- describe(50 + 100 * disc)
  # Both the centre and the ring move by 20.
  expect_equal(sum(abs(describe(70 + 100 * disc) - plain)), 40 / 255, tolerance = 1e-3)
  expect_close(describe(replicate(3, 50 + 100 * disc)), plain, 1e-4)
})

test_on_devices("centre-surround keypoints give a photograph's homography", {
  found <- lapply(c("graf-1", "graf-2"), function(name) gpu_keypoints(feature_image(name), "csdd"))
  result <- judge_keypoints(found[[1]], found[[2]], "graf-H1to2.txt")
  expect_gt(result$share, 0.5)
  expect_lt(result$corner_error, 3)
})
