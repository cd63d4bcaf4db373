bead_depths <- seq(-600, 600, by = 20)

calibrate <- function(...) gpu_calibrate_z(astigmatic_frames(bead_depths, 30000, ...), bead_depths)

test_on_devices("depth is within 1.3 times its bound, and its errors are honest", {
  for (case in list(list(5000), list(1500, focus = 400, depth = 300, width = 1.1, cubic = 0.1))) {
    calibration <- do.call(calibrate, case[-1])
    covered <- vapply(seq(-400, 400, by = 200), FUN.VALUE = 0, function(z) {
      frames <- do.call(astigmatic_frames, c(list(rep(z, 300)), case))
      spots <- gpu_localize(frames, calibration = calibration)
      expect_identical(spots$frame, 1:300)
      expect_lt(sqrt(mean((spots$z - z)^2)) / do.call(depth_bound, c(list(z), case)), 1.3)
      mean(abs(spots$z - z) < 1.96 * spots$se_z)
    })
    expect_gt(min(covered), 0.88)
    expect_lt(abs(mean(covered) - 0.95), 0.025)
  }
})

test_on_devices("a spot out of range or of the wrong shape has no depth", {
  depths <- seq(-300, 300, by = 20)
  calibration <- gpu_calibrate_z(astigmatic_frames(depths, 30000), depths, size = 15)
  round_and_wide <- with_poisson_noise(astigmatic_light(16, 16, 0, 2e4, 20, 31, 0, width = 2.4))
  frames <- c(astigmatic_frames(c(-500, -300, 300, 500), 10000), list(round_and_wide))
  spots <- gpu_localize(frames, calibration = calibration)
  expect_identical(is.na(spots$z), c(TRUE, FALSE, FALSE, TRUE, TRUE))
  expect_identical(is.na(spots$se_z), is.na(spots$z))
  expect_identical(gpu_localize(matrix(5, 31, 31), calibration = calibration)$z, numeric())
  chunks <- gpu_chunks(function(i) frames, 2)
  expect_equal(gpu_localize(chunks, calibration = calibration)$z, rep(spots$z, 2), tolerance = 1e-3)
  left <- gpu_localize(frames, calibration = calibration, collect = FALSE)
  expect_close(as.matrix(left)[, "z"], spots$z, 1e-5)
})

test_on_devices("a calibration takes a camera, any order of depths, and a clump among its beads", {
  depths <- sample(bead_depths)
  bead <- function(z, x = 16, photons = 20000) astigmatic_light(x, 16, z, photons, 10, 31)
  stack <- lapply(depths, function(z) {
    light <- cbind(bead(z) + 10, bead(z, 15) + bead(z, 17), bead(z, 16.4) + 10, bead(z, 14) + 10)
    100 + 2 * with_poisson_noise(light)
  })
  curves <- gpu_calibrate_z(stack, depths, gain = 0.5, baseline = 100, integrate = TRUE)$curves
  ratios <- cbind(curves$sigma_x, curves$sigma_y) / astigmatic_widths(curves$z)
  expect_lt(max(abs(ratios - 1)), 0.015)
})

test_that("calibrations print, plot and refuse bad input by name", {
  set.seed(1)
  stack <- astigmatic_frames(bead_depths, 30000)
  calibration <- gpu_calibrate_z(stack, bead_depths)
  expect_output(print(calibration), "z: -600 to 600")
  withr::local_pdf(NULL)
  expect_no_error(plot(calibration, main = "Beads"))

  expect_refused(gpu_calibrate_z(stack, 1:7), "`z` has 7 depths, and `stack` has 61 frames")
  expect_refused(gpu_calibrate_z(stack, 20), "at least 5")
  expect_refused(gpu_calibrate_z(stack, c(NA, bead_depths[-1])), "`z` must be finite")
  expect_refused(gpu_calibrate_z(1:9, bead_depths), "`stack` must be")
  expect_refused(gpu_calibrate_z(array(5, c(20, 20, 61)), bead_depths), "found at 0 depths")
  expect_refused(calibrate(focus = 0), "no astigmatism")
  localize <- function(...) gpu_localize(stack[1:2], calibration = calibration, ...)
  expect_identical(dim(fitted(localize(size = 9))), c(9L, 9L, 2L))
  expect_refused(localize(model = "round"), "`model`")
  expect_refused(localize(se = "none"), "`se`")
  expect_refused(localize(fixed = c(sigma_x = 1)), "`fixed`")
  expect_refused(localize(integrate = !calibration$integrate), "`integrate`")
  expect_refused(gpu_localize(stack, calibration = 1), "`calibration` must be a result")
  calibration$curves$sigma_x[3] <- NA
  expect_refused(localize(), "damaged")
})
