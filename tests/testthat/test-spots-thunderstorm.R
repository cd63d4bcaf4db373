test_on_devices("columns have ThunderSTORM's names, units and origin", {
  spots <- gpu_localize(astigmatic_frames(c(0, 0, 0), 3000))
  spots$status[2] <- "singular"
  table <- as_thunderstorm(spots, 160)
  expected <- with(spots[-2, ], list(
    id = 1:2, frame = c(1, 3), "x [nm]" = 160 * x - 80, "y [nm]" = 160 * y - 80,
    "sigma [nm]" = 160 * sigma, "intensity [photon]" = photons, "offset [photon]" = background,
    "uncertainty_xy [nm]" = 160 * sqrt(se_x^2 / 2 + se_y^2 / 2)
  ))
  expect_identical(class(table), "data.frame")
  expect_equal(as.list(table), lapply(expected, round, 3))
  expect_named(as_thunderstorm(spots[0, ], 160), names(expected))
  expect_refused(as_thunderstorm(spots), "`pixel_size`")
  expect_refused(as_thunderstorm(spots, -1), "`pixel_size`")
})

test_that("the file holds plain decimals alone", {
  awkward <- c(1e5, 12e6, 1e-4, 1e-3, -2e5, 0, 1e-9, NA, Inf)
  spots <- data.frame(
    frame = 1e5, x = 1000.5, y = 1, z = awkward, se_z = 5, sigma_x = 1, sigma_y = 2, se_x = NA,
    detections = 1e5
  )
  lines <- utils::capture.output(utils::write.csv(as_thunderstorm(spots, 100), row.names = FALSE))
  expect_match(lines[-1], "^[-0-9.,]+$")
  back <- utils::read.csv(text = lines, check.names = FALSE)
  lengths <- paste(c("x", "y", "z", "sigma1", "sigma2", "uncertainty_z"), "[nm]")
  expect_named(back, c("id", "frame", lengths, "detections"))
  expect_lt(max(abs(back[["z [nm]"]] - awkward[1:7])), 0.0011)
})
