for (method in c("sift", "csdd")) {
  test_on_devices(paste(method, "keypoints are plain data, the strongest first"), {
    found <- gpu_keypoints(random_hills(), method)
    expect_s3_class(found, "gpu_keypoints")
    expect_named(found$points, c("x", "y", "scale", "score", if (method == "sift") "orientation"))
    expect_identical(found[c("method", "size")], list(method = method, size = c(65L, 81L)))
    expect_identical(class(found$descriptors), c("matrix", "array"))
    expect_equal(nrow(found$descriptors), nrow(found$points))
    expect_false(is.unsorted(-found$points$score))
    expect_true(with(found$points, all(x >= 1 & x <= 81 & y >= 1 & y <= 65 & scale > 0)))
  })

  test_on_devices(paste(method, "keypoints do not depend on an image's units or storage"), {
    bytes <- array(as.integer(255 * replicate(3, random_hills())), c(65, 81, 3))
    expected <- gpu_keypoints(bytes / 255, method)
    expect_gt(nrow(expected$points), 10)
    with_alpha <- array(c(bytes, runif(65 * 81)), c(65, 81, 4))
    forms <- list(bytes, bytes * 257, gpu_array(bytes, "single"), with_alpha)
    for (k in seq_along(forms)) {
      found <- gpu_keypoints(forms[[k]], method)
      found$points$score <- found$points$score / if (k == 2) 65535 else 255
      expect_equal(found, expected, tolerance = 1e-4)
    }
  })

  test_on_devices(paste(method, "keypoints are the same unrecorded, and in any batches"), {
    x <- random_hills()
    expected <- gpu_keypoints(x, method)
    expect_identical(gpu_keypoints(x, method), expected)
    batches <- cudastat:::in_keypoint_batches
    local_internal("kept_step", function(name) getFromNamespace(name, "cudastat"))
    local_internal("in_keypoint_batches", function(table, rows, f, ...) batches(table, rows, f, 9L))
    expect_equal(gpu_keypoints(x, method), expected, tolerance = 1e-4)
  })

  test_on_devices(paste("hot and dead pixels hide no", method, "keypoints"), {
    for (x in list(random_hills(), replicate(3, random_hills()))) {
      expected <- gpu_keypoints(x, method)$points[c("x", "y", "scale")]
      smeared <- 500 * outer(c(1, 2, 1), c(1, 2, 1))
      places <- outer(1:3, 65 * 0:2, "+")
      for (faults in list(3, 1e3, -50, c(1e30, -1e6, 40), smeared)) {
        found <- gpu_keypoints(replace(x, 649 + places[seq_along(faults)], faults), method)
        expect_gt(mean(!is.na(same_keypoints(expected, found$points, 0.1))), 0.8)
        expect_lt(max(found$points$score), 3)
      }
    }
  })

  test_on_devices(paste(method, "keeps no image's working memory"), {
    before <- settled_memory()
    gpu_keypoints(random_hills(90, 110), method)
    expect_lt(settled_memory() - before, 2e5)
  })

  test_on_devices(paste("a blank or tiny image has no", method, "keypoints"), {
    width <- ncol(gpu_keypoints(random_hills(), method)$descriptors)
    ripple <- gpu_blur(matrix(0.3, 40, 50), 2, precision = "single")
    sides <- list(c(1, 1), c(1, 90), c(90, 2), c(4, 4))
    small <- lapply(sides, function(n) array(runif(prod(n)), n))
    for (image in c(list(matrix(0, 40, 50), array(7L, c(40, 50, 3)), ripple), small)) {
      found <- expect_silent(gpu_keypoints(image, method))
      expect_equal(dim(found$descriptors), c(0, width))
      expect_equal(nrow(found$points), 0)
    }
    expect_output(print(found), "^0 .*keypoints in an image of 4 rows")
  })

  test_on_devices(paste(method, "refuses what is not an image"), {
    x <- random_hills()
    expect_refused(gpu_keypoints(replace(x, 70, NA), method), "NA in row 5, column 2")
    expect_refused(gpu_keypoints(replace(x, 1, Inf), method), "Inf in row 1")
    expect_refused(gpu_keypoints(1:10, method), "`image`")
    expect_refused(gpu_keypoints(array(0, c(9, 9, 5)), method), "5 channels")
    expect_refused(gpu_keypoints(array(FALSE, c(2^13, 2^12 + 1)), method), "limit")
  })

  test_that(paste(method, "keypoints print and plot"), {
    x <- random_hills()
    found <- gpu_keypoints(x, method)
    expect_output(print(found), "keypoints in an image of 65 rows and 81 columns.*scale")
    withr::local_pdf(NULL)
    expect_identical(plot(found, x, main = "Hills"), found)
    expect_gt(par("usr")[3], par("usr")[4])
    expect_silent(plot(found, n = 0))
    expect_refused(plot(found, t(x)), "65 by 81")
  })
}

test_on_devices("a small spot, a fine texture and a lone dot are not clipped as hot pixels", {
  noise <- matrix(rnorm(200 * 300, sd = 0.001), 200)
  spot <- outer(exp(-(1:200 - 50)^2 / 4.5), exp(-(1:300 - 70)^2 / 4.5))
  stripes <- texture_patch(disc_mask(90, 90, 9, c(200, 300)))
  for (x in list(noise + spot, noise + stripes, replace(0 * noise, 999, 1))) {
    expect_identical(cudastat:::without_hot_pixels(gpu_array(x), x)$limits, range(x))
  }
})
