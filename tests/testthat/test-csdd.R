test_on_devices("the score is the Mallows distance between centre and ring, up to the edges", {
  x <- matrix(rexp(30 * 41), 30)
  places <- cbind(c(1, 30, 12, 17), c(1, 20, 41, 22))
  for (sigma in c(0.8, 2.5, 14)) {
    expected <- apply(places, 1, function(at) direct_csdd(x, at[1], at[2], sigma))
    for (precision in c("double", "single")) {
      score <- gpu_csdd(x, sigma, precision)
      expect_on_device(score)
      expect_identical(dim(score), dim(x))
      expect_lt(max(abs(as.matrix(score)[places] - expected)), diff(range(x)) / 128 / 4)
    }
  }
})

test_on_devices("a disc scores its contrast, summed over the channels of colour", {
  disc <- disc_mask(33, 41, 8 * sqrt(2))
  expect_equal(gpu_csdd(100 + 60 * disc, 8)[33, 41], 60, tolerance = 1e-3)
  expect_equal(gpu_csdd(100 - 60 * disc, 8)[33, 41], 60, tolerance = 1e-3)
  colours <- outer(disc, c(30, -12, 3)) + 100
  expect_equal(gpu_csdd(colours, 8)[33, 41], 7 + 27 + 28.5, tolerance = 1e-3)
})

test_on_devices("a patch that differs in texture alone has the highest score", {
  x <- texture_patch(disc_mask(29, 47, 7 * sqrt(2)))
  score <- as.matrix(gpu_csdd(x, 7))
  expect_equal(c(arrayInd(which.max(score), dim(x))), c(29, 47))
  expect_equal(max(score), 50, tolerance = 0.01)
  expect_lt(max(abs(gpu_blur(x, 7) - 128)), 1)
})

test_on_devices("the score has the image's units, and is 0 on a constant", {
  x <- random_hills(20, 25)
  expect_close(as.matrix(gpu_csdd(1000 - 255 * x, 2)), 255 * as.matrix(gpu_csdd(x, 2)), 1e-9)
  expect_identical(as.matrix(gpu_csdd(array(3, c(4, 5, 3)), 2)), matrix(0, 4, 5))
  expect_identical(as.matrix(gpu_csdd(matrix(3), 2)), matrix(0))
  expect_identical(dim(gpu_csdd(x[1, , drop = FALSE], 2)), c(1L, 25L))
  expect_refused(gpu_csdd(x, 0), "`sigma`")
  expect_refused(gpu_csdd(replace(x, 3, NaN), 2), "row 3, column 1")
})

test_on_devices("scores of a photograph agree with SciPy's Wasserstein distances", {
  x <- 255 * feature_image("boat-1")
  reference <- feature_reference()
  reference <- reference[reference$quantity == "csdd", ]
  expect_equal(nrow(reference), 3)
  for (k in 1:3) {
    case <- as.numeric(strsplit(reference$case[k], " ")[[1]][c(3, 5, 7)])
    around <- (-6 * case[3]):(6 * case[3])
    score <- gpu_csdd(x[case[1] + around, case[2] + around], case[3], "single")
    expect_lt(abs(score[(length(score) + 1) / 2] - as.numeric(reference$value[k])), 0.1)
  }
})

test_on_devices("hot and dead pixels count in the score, and hide no texture", {
  x <- texture_patch(disc_mask(31, 44, 6)) + rnorm(65 * 81)
  x[cbind(c(10, 55), c(12, 20))] <- c(1e5, -3e4)
  score <- as.matrix(gpu_csdd(x, 4))
  for (at in list(c(31, 44), c(11, 13), c(50, 20))) {
    expect_equal(score[at[1], at[2]], direct_csdd(x, at[1], at[2], 4), tolerance = 0.01)
  }
})
