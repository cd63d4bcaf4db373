homography <- rbind(c(0.9, 0.25, 20), c(-0.15, 1.05, 40), c(4e-4, -1e-4, 1))
affine <- rbind(homography[1:2, ], c(0, 0, 1))

# Keypoints, and the same in reverse order under `transform`, but for the first `wrong` of them.
two_views <- function(transform, n = 200, wrong = 0, noise = 0) {
  a <- list(points = matrix(runif(2 * n, 1, 500), n), descriptors = matrix(rnorm(n * 16), n))
  points <- mapped_by(transform, a$points) + rnorm(2 * n, sd = noise)
  points[seq_len(wrong), ] <- runif(2 * wrong, 1, 500)
  looks <- a$descriptors + rnorm(n * 16, sd = 0.05)
  list(a = a, b = list(points = points[n:1, ], descriptors = looks[n:1, ]))
}

test_on_devices("the ratio test keeps the pairs that dist() gives, by either distance", {
  a <- list(points = matrix(runif(140), 70), descriptors = matrix(rexp(70 * 5), 70))
  b <- list(points = matrix(runif(180), 90), descriptors = matrix(rexp(90 * 5), 90))
  for (method in c("sift", "csdd")) {
    a$method <- b$method <- method
    metric <- if (method == "csdd") "manhattan" else "euclidean"
    apart <- unname(as.matrix(dist(rbind(a$descriptors, b$descriptors), metric))[1:70, -(1:70)])
    sorted <- apply(apart, 1, sort)
    for (ratio in c(0.6, 0.8, 1)) {
      kept <- which(sorted[1, ] < ratio * sorted[2, ])
      found <- gpu_match(a, b, "none", ratio)
      expect_identical(found$pairs, cbind(a = kept, b = apply(apart, 1, which.min)[kept]))
      expect_close(found$distance, sorted[1, kept], 1e-5)
      expect_identical(found$inlier, rep(TRUE, length(kept)))
    }
    one <- list(points = a$points[1, , drop = FALSE], descriptors = t(a$descriptors[1, ]))
    expect_identical(gpu_match(one, b, "none", 1)$pairs, cbind(a = 1L, b = which.min(apart[1, ])))
    expect_identical(unname(gpu_match(b, one, "none")$pairs[, "b"]), rep(1L, 90))
  }
})

test_on_devices("descriptors of one point are not each other's rivals", {
  x <- cbind(c(0, 0.1, 5, 10, 10.1, 20))
  found <- cudastat:::ratio_matches(cbind(c(0.05, 10.05)), x, 0.8, owner = c(1, 1, 2, 3, 4, 5))
  expect_identical(found$a, 1L)
})

test_that("a sample has different rows, and every set of rows is as likely", {
  samples <- cudastat:::distinct_samples(6, 4, 1:15000)
  expect_true(all(samples[, -1] > samples[, -4]))
  counts <- table(rowSums(2^samples))
  expect_length(counts, choose(6, 4))
  expect_gt(chisq.test(counts)$p.value, 0.001)
})

test_on_devices("exact pairs give the exact map, mirrored too, among outliers", {
  mirror <- rbind(c(-1, 0, 600), c(0, 1, 0), c(0, 0, 1))
  for (model in c("homography", "affine")) {
    for (truth in list(get(model), mirror %*% get(model))) {
      views <- two_views(truth, wrong = 120)
      found <- gpu_match(views$a, views$b, model)
      expect_identical(found$pairs, cbind(a = 1:200, b = 200:1))
      expect_identical(found$inlier, 1:200 > 120)
      expect_close(found$transform, truth, 1e-6)
    }
  }
  expect_identical(found$transform[3, ], c(0, 0, 1))
})

test_on_devices("noisy pairs give nearly the least squares of the true inliers", {
  views <- two_views(affine, 600, wrong = 450, noise = 0.5)
  found <- gpu_match(views$a, views$b, "affine")
  best <- rbind(t(qr.solve(cbind(found$from, 1)[-(1:450), ], found$to[-(1:450), ])), c(0, 0, 1))
  expect_lt(corner_error(found$transform, best, 500, 500), 0.1)
  misses <- mapped_by(found$transform, found$from) - found$to
  expect_close(found$error, sqrt(rowSums(misses^2)), 1e-9)

  views <- two_views(homography, 600, wrong = 450, noise = 0.5)
  expect_lt(corner_error(gpu_match(views$a, views$b)$transform, homography, 500, 500), 0.6)
})

test_on_devices("unrelated, crowded, collinear and too few pairs give no map", {
  unrelated <- two_views(homography, wrong = 200)
  crowded <- two_views(homography)
  crowded$b$points[] <- rnorm(400, 100, 4) + sample(c(0, 300), 400, replace = TRUE)
  line <- two_views(homography)
  line$a$points[, 2] <- line$a$points[, 1]
  line$b$points <- line$a$points[200:1, ]
  none <- list(points = data.frame(x = 0, y = 0)[0, ], descriptors = matrix(0, 0, 16))
  few <- two_views(affine, 3)
  cases <- list(unrelated, crowded, line, few, list(none, line$b), list(line$a, none))
  for (views in cases) {
    for (model in c("homography", "affine")) {
      found <- gpu_match(views[[1]], views[[2]], model, maxit = 2000)
      expect_false(found$found || any(found$inlier))
      expect_identical(found$transform, matrix(NA_real_, 3, 3))
      expect_output(print(found), "^No .* found")
    }
  }
})

test_on_devices("untidy keypoints give the same match, which prints and plots", {
  views <- two_views(homography, wrong = 50, noise = 0.3)
  untidy <- list(
    points = data.frame(score = 1, y = views$a$points[, 2], x = views$a$points[, 1]),
    descriptors = gpu_array(views$a$descriptors)
  )
  found <- gpu_match(views$a, views$b)
  expect_equal(gpu_match(untidy, views$b), found)
  expect_output(print(found), "150 inliers of 200")
  withr::local_pdf(NULL)
  expect_invisible(plot(found, outliers = TRUE, main = "Pairs"))
  plot(found, list(volcano, array(0.5, c(40, 30, 3))))
  expect_gt(par("usr")[2], ncol(volcano) + 30)
  expect_refused(plot(found, volcano), "two images")
})

test_on_devices("bad keypoints are refused by name", {
  views <- two_views(affine, 10)
  with_b <- function(...) gpu_match(c(views$a, method = "sift"), modifyList(views$b, list(...)))
  expect_refused(gpu_match(volcano, views$b), "`a` must be keypoints")
  expect_refused(with_b(method = "csdd"), "\"csdd\"")
  expect_refused(with_b(descriptors = diag(10)), "16 columns")
  expect_refused(with_b(descriptors = diag(16)), "10 points and 16 descriptors")
  expect_refused(with_b(points = replace(views$b$points, 3, NA)), "`b$points` has NA in row 3")
  expect_refused(with_b(descriptors = views$b$descriptors / 0), "`b$descriptors` has")
})

# Matches the first image of a set to its `i`th, and compares with the true homography.
oxford_match <- function(set, i, method) {
  file <- function(...) outside_data("vision", "features", paste0(set, ...))
  keypoints <- function(i) gpu_keypoints(png::readPNG(file("-", i, ".png")), method)
  from_one <- rbind(c(1, 0, 1), c(0, 1, 1), c(0, 0, 1))
  truth <- from_one %*% as.matrix(read.table(file("-H1to", i, ".txt"))) %*% solve(from_one)
  first <- keypoints(1)
  found <- gpu_match(first, keypoints(i))
  list(
    correct = sum(rowSums((mapped_by(truth, found$from) - found$to)^2) < 9),
    corner_error = corner_error(found$transform, truth, first$size[1], first$size[2])
  )
}

test_on_devices("SIFT finds the homographies of graf and boat as well as OpenCV does", {
  skip_if_not_installed("png")
  skip_if_sanitized()
  reference <- read.csv(outside_data("vision", "features", "reference.csv"))
  for (case in list(c("graf", 2), c("graf", 3), c("boat", 3))) {
    rows <- reference[reference$case == paste0(case[1], " 1-", case[2]), ]
    peer <- function(quantity) as.numeric(rows$value[rows$quantity == quantity])
    found <- oxford_match(case[1], case[2], "sift")
    expect_gte(found$correct, 0.8 * peer("correct_matches"))
    expect_lt(found$corner_error, peer("corner_error_px") + 0.5)
  }
})

test_on_devices("centre-surround keypoints find graf's and boat's homographies within 3 pixels", {
  skip_if_not_installed("png")
  skip_if_sanitized()
  for (case in list(c("graf", 2), c("boat", 3))) {
    expect_lt(oxford_match(case[1], case[2], "csdd")$corner_error, 3)
  }
})
