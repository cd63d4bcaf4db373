skip_if_not_installed("tiff")

read_all <- function(path, ...) {
  chunks <- cudastat:::tiff_chunks(path, ...)
  unlist(lapply(seq_len(chunks$n), chunks$read), recursive = FALSE)
}

random_frames <- function(low = 0, high = 255, count = 3) {
  replicate(count, matrix(c(low, high, round(runif(33, low, high))), 5), simplify = FALSE)
}

spot_frames <- function(count = 6) {
  lapply(seq_len(count), function(i) {
    truth <- data.frame(amplitude = 300, x = 8 + i, y = 12.3, sigma = 1.2, background = 10)
    with_poisson_noise(draw_spots(truth, 20, 30))[, , 1]
  })
}

test_that("every type of pixel is read exactly, in both byte orders and as BigTIFF", {
  set.seed(1)
  ranges <- list(
    u1 = c(0, 255), i1 = c(-128, 127), u2 = c(0, 65535), i2 = c(-32768, 32767),
    u4 = c(0, 2^32 - 1), i4 = c(-2^31, 2^31 - 1), f4 = c(-1e6, 1e6), f8 = c(-1e15, 1e15),
    u8 = c(0, 2^50), i8 = c(-2^50, 2^50)
  )
  for (type in names(ranges)) {
    frames <- random_frames(ranges[[type]][1], ranges[[type]][2])
    if (startsWith(type, "f")) frames[[2]][2, 2:4] <- c(NaN, Inf, 0.125)
    for (endian in c("little", "big")) {
      for (big in c(FALSE, TRUE)) {
        expect_equal(read_all(local_tiff(frames, type, endian, big)), frames, tolerance = 0)
      }
    }
  }
})

test_that("compressed files and ImageJ's stacks are read whole, in pieces of any size", {
  set.seed(1)
  frames <- random_frames(0, 65535, 20)
  path <- withr::local_tempfile(fileext = ".tif")
  for (compression in c("none", "LZW", "PackBits", "deflate")) {
    tiff::writeTIFF(lapply(frames, function(x) pmin(x + 0.5, 65535) / 65535), path, 16, compression)
    expect_equal(read_all(path), frames, tolerance = 0)
  }
  for (axis in c("frames", "slices", "channels")) {
    description <- paste0("ImageJ=1.53t\nimages=20\n", axis, "=20\n")
    stack <- local_tiff(frames, endian = "big", description = description, stacked = TRUE)
    for (pixels in c(1, 100, 1e6)) expect_equal(read_all(stack, pixels), frames, tolerance = 0)
  }
  expect_length(cudastat:::tiff_chunks(stack, 35 * 4)$read(2), 4)
})

test_on_devices("a path gives the table of the movie in memory", {
  frames <- spot_frames()
  path <- local_tiff(frames)
  whole <- gpu_localize(frames, baseline = 2)
  spots <- gpu_localize(path, baseline = 2)
  expect_identical(spots$frame, 1:6)
  expect_identical(as.data.frame(spots), as.data.frame(whole))
  expect_identical(residuals(spots[4:3, ]), residuals(whole[4:3, ]))
  expect_identical(residuals(whole, path), residuals(whole))
  expect_identical(dim(gpu_localize(path, collect = FALSE)), dim(whole))
  pieces <- gpu_localize(cudastat:::tiff_chunks(path, 1200), baseline = 2)
  expect_identical(pieces$frame, whole$frame)
  expect_close(pieces$x, whole$x, 1e-3)
  expect_identical(gpu_localize(gpu_chunks(function(i) path, 2))$frame, 1:12)

  withr::local_pdf(NULL)
  expect_no_error(plot(spots, frame = 2))
  cat("more", file = path, append = TRUE)
  expect_refused(residuals(spots), "has changed")
  unlink(path)
  expect_refused(plot(spots, frame = 2), "cannot be opened")
  expect_identical(residuals(spots, frames), residuals(whole))
})

test_that("a file that cannot be read whole is refused by name", {
  set.seed(1)
  frames <- random_frames()
  expect_file_refused <- function(path, cause) {
    expect_refused(gpu_localize(path), paste0(basename(path), ".*", cause), fixed = FALSE)
  }
  imagej <- function(text, ...) {
    local_tiff(frames, description = paste0("ImageJ=1\n", text), ..., envir = parent.frame())
  }
  expect_file_refused(local_tiff(frames, loop = TRUE), "loop")
  expect_file_refused(local_tiff(frames, tags = list("262" = 2, "277" = 3)), "colour")
  expect_file_refused(local_tiff(frames, tags = list("258" = 12)), "12-bit")
  expect_file_refused(local_tiff(frames, tags = list("259" = 5)), "cannot be decoded")
  expect_file_refused(local_tiff(frames, tags = list("257" = 6)), "damaged")
  expect_file_refused(local_tiff(c(frames, list(diag(4)), frames)), "frame 4")
  expect_file_refused(imagej("images=4\n"), "3 of 4 frames")
  expect_file_refused(imagej("images=40\n", stacked = TRUE), "truncated")
  expect_file_refused(imagej("images=6\nchannels=2\nframes=3\n"), "channels or slices")
  expect_file_refused(imagej("images=3\nchannels=3\nmode=composite\n"), "colour")
  expect_file_refused(withr::local_tempfile(lines = "x,y"), "not a TIFF")
  expect_refused(gpu_localize(tempfile()), "names no file")
  expect_refused(gpu_localize(tempdir()), "names no file")
  expect_refused(gpu_localize(c("a", "b")), "`movie` must be one string")

  path <- local_tiff(frames)
  bytes <- readBin(path, "raw", 1e4)
  for (kept in c(0:9, sample(length(bytes) - 1, 40), length(bytes) - 1)) {
    writeBin(bytes[seq_len(kept)], path)
    expect_file_refused(path, "truncated|not a TIFF")
  }
})

test_that("a damaged byte gives frames or a classed error", {
  set.seed(1)
  for (big in c(FALSE, TRUE)) {
    path <- local_tiff(random_frames(), "u1", big = big, description = "ImageJ=1\nimages=3\n")
    bytes <- readBin(path, "raw", 1e4)
    outcomes <- replicate(150, {
      writeBin(replace(bytes, sample(length(bytes), 1), as.raw(sample(0:255, 1))), path)
      tryCatch(class(read_all(path)), cudastat_error_argument = function(e) "refused")
    })
    expect_setequal(outcomes, c("list", "refused"))
  }
})
