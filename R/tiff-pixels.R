# The pixels of one image of a TIFF file. The tiff package decodes them, from a copy in memory that
# holds that image alone.

# Refuses an image that is not one number for each pixel, or that the file does not hold whole.
check_tiff_layout <- function(file, layout, frame) {
  # ImageJ stores counts with the palette in which it last showed them.
  if (layout$samples != 1 || !layout$colours %in% c(0, 1, if (file$is_imagej) 3)) {
    abort_tiff(file, "has colour or several channels in frame ", frame, ": save one, in grey")
  }
  is_wide <- layout$format %in% 1:3 && layout$bits == 64 && !is_tiff_predicted(layout)
  is_whole <- layout$format %in% 1:2 && layout$bits %in% c(8, 16, 32)
  if (!is_wide && !is_whole && !(layout$format == 3 && layout$bits == 32)) {
    abort_tiff(
      file, "has ", layout$bits, "-bit pixels of a kind that cannot be read: save it with ",
      "integers of 8, 16 or 32 bits, or floats of 32"
    )
  }
  if (length(layout$sides) == 2 && prod(layout$sides) > 2^28) {
    abort_tiff(file, "has frames of more than 2^28 pixels")
  }
  if (!tiff_blocks_fit(file, layout)) {
    abort_tiff(file, "is damaged: the strips or tiles of frame ", frame, " do not make an image")
  }
  end <- max(layout$starts + layout$bytes)
  if (end > file$size) abort_truncated_tiff(file, end)
  layout
}

tiff_blocks_fit <- function(file, layout) {
  sides <- c(layout$sides, layout$block)
  if (length(sides) != 4 || any(sides < 1) || prod(layout$block) > 2^28) {
    return(FALSE)
  }
  blocks <- prod(ceiling(layout$sides / layout$block))
  least <- if (layout$compression == 1) tiff_image_bytes(layout) else 1
  codes <- c(layout$compression, layout$fill_order, layout$predictor)
  length(layout$starts) == blocks && length(layout$bytes) == blocks &&
    all(layout$starts > 0, layout$bytes > 0, codes < 2^16) &&
    sum(layout$bytes) >= least && sum(layout$bytes) <= min(file$size, 2^31 - 2^24)
}

tiff_image_bytes <- function(layout) prod(layout$sides) * layout$bits / 8

is_tiff_predicted <- function(layout) layout$compression != 1 && layout$predictor != 1

tiff_blocks_adjoin <- function(layout) {
  all(layout$starts[-1] == (layout$starts + layout$bytes)[-length(layout$starts)])
}

read_tiff_pixels <- function(file, layout, frame) {
  bytes <- if (tiff_blocks_adjoin(layout)) {
    tiff_bytes(file, layout$starts[1], sum(layout$bytes))
  } else {
    unlist(Map(tiff_bytes, list(file), layout$starts, layout$bytes))
  }
  decode <- if (layout$bits == 64) decode_wide_tiff else decode_tiff
  decode(bytes, layout, file, frame)
}

# The tiff package has no pixels of 64 bits, so each is decoded as four of 16.
decode_wide_tiff <- function(bytes, layout, file, frame) {
  narrow <- utils::modifyList(layout, list(
    bits = 16, format = 1, cols = 4 * layout$cols, tile_cols = 4 * layout$block[2]
  ))
  words <- matrix(as.integer(t(decode_tiff(bytes, narrow, file, frame))), 4)
  if (file$endian == "big") words <- words[4:1, , drop = FALSE]
  if (layout$format == 3) {
    bytes <- writeBin(c(words), raw(), size = 2, endian = "little")
    values <- readBin(bytes, "double", ncol(words), endian = "little")
  } else {
    if (layout$format == 2) words[4, ] <- words[4, ] - 65536L * (words[4, ] >= 32768L)
    values <- colSums(words * 65536^(0:3))
  }
  matrix(values, layout$rows, byrow = TRUE)
}

decode_tiff <- function(bytes, layout, file, frame) {
  bits <- layout$bits
  # Its `as.is` crashes on tiles, and overflows at 32 bits. Without that, integers come scaled.
  as_is <- bits < 32 && !layout$tiled
  fail <- function(cause) {
    # Its messages can have stray bytes.
    reason <- iconv(conditionMessage(cause), "latin1", "ASCII", sub = "")
    abort_tiff(file, "cannot be decoded at frame ", frame, " (", reason, ")")
  }
  pixels <- withCallingHandlers(
    tiff::readTIFF(c(lone_tiff_header(layout, file$endian), bytes), as.is = as_is),
    error = fail, warning = fail
  )
  if (!as_is && layout$format != 3) pixels <- round(pixels * (2^bits - (bits < 32)))
  if (layout$format == 2) pixels <- pixels - 2^bits * (pixels >= 2^(bits - 1))
  pixels
}

# What comes before the blocks in a TIFF file of one grey image, whose integers are unsigned. It is
# written as 32-bit words, some of which are a pair of 16-bit numbers.
lone_tiff_header <- function(layout, endian) {
  pair <- function(a, b) if (endian == "little") a + 65536 * b else 65536 * a + b
  lists <- if (layout$tiled) c("tile_starts", "tile_bytes") else c("strip_starts", "strip_bytes")
  fields <- c(
    unlist(layout[c("cols", "rows", "bits", "compression", "fill_order")]),
    unlist(layout[if (layout$tiled) c("tile_cols", "tile_rows")]),
    predictor = if (is_tiff_predicted(layout)) layout$predictor,
    strip_rows = if (!layout$tiled) layout$block[1],
    colours = 1, samples = 1, format = if (layout$format == 3) 3 else 1
  )
  blocks <- length(layout$bytes)
  lists_start <- 12 + 12 * (length(fields) + 2) + 4
  starts <- lists_start + 8 * blocks + cumsum(layout$bytes) - layout$bytes
  fields[lists] <- if (blocks == 1) c(starts, layout$bytes) else lists_start + c(0, 4 * blocks)
  fields <- fields[names(tiff_tags)[names(tiff_tags) %in% names(fields)]]
  counts <- 1 + (blocks - 1) * (names(fields) %in% lists)
  words <- c(
    pair(if (endian == "little") 0x4949 else 0x4d4d, 42), 10, pair(0, length(fields)),
    rbind(pair(tiff_tags[names(fields)], 4), counts, fields), 0, starts, layout$bytes
  )
  writeBin(as.integer(words), raw(), endian = endian)
}
