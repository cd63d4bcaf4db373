# The directories of a TIFF or BigTIFF file: where they are, and what each says about its image.
# The tiff package walks all of them at every call, so reading a long movie through it a piece at a
# time would take quadratic time. Here they are walked once.

tiff_tags <- c(
  kind = 254, cols = 256, rows = 257, bits = 258, compression = 259, colours = 262,
  fill_order = 266, description = 270, strip_starts = 273, samples = 277, strip_rows = 278,
  strip_bytes = 279, predictor = 317, tile_cols = 322, tile_rows = 323, tile_starts = 324,
  tile_bytes = 325, format = 339, metamorph_planes = 33629
)

tiff_defaults <- list(
  bits = 1, compression = 1, colours = 1, fill_order = 1, samples = 1, predictor = 1, format = 1
)

# The bytes in one value of each of TIFF's types of whole number.
tiff_type_bytes <- c(1, NA, 2, 4, NA, 1, NA, 2, 4, NA, NA, NA, 4, NA, NA, 8, 8, 8)

abort_tiff <- function(file, ...) abort("The file ", dQuote(file$name, FALSE), " ", ..., ".")

# `file` with a connection, which closes when `frame` ends.
connect_tiff <- function(file, frame = parent.frame()) {
  if (file.access(file$path, 4) != 0) abort_tiff(file, "cannot be opened for reading")
  file$connection <- file(file$path, "rb", raw = TRUE)
  do.call(on.exit, list(as.call(list(close, file$connection)), TRUE), envir = frame)
  file
}

tiff_bytes <- function(file, start, count) {
  if (start + count <= file$size) {
    seek(file$connection, start)
    bytes <- readBin(file$connection, "raw", count)
    if (length(bytes) == count) {
      return(bytes)
    }
  }
  abort_truncated_tiff(file, start + count)
}

abort_truncated_tiff <- function(file, needed) {
  sizes <- format(c(file.size(file$path), needed), big.mark = ",", scientific = FALSE, trim = TRUE)
  abort_tiff(file, "is truncated or damaged: it has ", sizes[1], " bytes, and needs ", sizes[2])
}

# Unsigned numbers of `width` bytes, as doubles, since offsets pass R's integers.
tiff_numbers <- function(file, bytes, width = length(bytes)) {
  places <- if (file$endian == "little") 0:(width - 1) else (width - 1):0
  .colSums(as.integer(bytes) * 256^places, width, length(bytes) / width)
}

# Adds to `file` its byte order, and the bytes of an offset (`word`) and of a directory's `counter`.
read_tiff_header <- function(file) {
  signatures <- c("49492a00", "4d4d002a", "49492b00", "4d4d002b")
  kind <- match(paste(tiff_bytes(file, 0, min(4, file$size)), collapse = ""), signatures)
  if (is.na(kind)) abort_tiff(file, "is not a TIFF file")
  big <- kind > 2
  c(file, list(
    endian = c("big", "little")[1 + kind %% 2], word = if (big) 8 else 4,
    counter = if (big) 8 else 2
  ))
}

# The directory at `start`: a column of `entries` for each tag, and where the next one is.
read_tiff_entries <- function(file, start) {
  count <- tiff_numbers(file, tiff_bytes(file, start, file$counter))
  if (count < 1 || count > 4096) abort_tiff(file, "is damaged: a directory has ", count, " tags")
  width <- 4 + 2 * file$word
  bytes <- tiff_bytes(file, start + file$counter, count * width + file$word)
  entries <- bytes[seq_len(count * width)]
  dim(entries) <- c(width, count)
  list(
    entries = entries, tags = tiff_numbers(file, entries[1:2, ], 2),
    following = tiff_numbers(file, bytes[count * width + seq_len(file$word)])
  )
}

# Where the directories of the full-sized images start. Thumbnails are passed over.
find_tiff_directories <- function(file) {
  starts <- numeric()
  is_thumbnail <- logical()
  start <- tiff_numbers(file, tiff_bytes(file, file$word, file$word))
  while (start != 0) {
    count <- length(starts) + 1L
    starts[count] <- start
    is_power_of_two <- bitwAnd(count, count - 1L) == 0
    if (is_power_of_two && anyDuplicated(starts)) {
      abort_tiff(file, "is damaged: its directories form a loop")
    }
    directory <- read_tiff_entries(file, start)
    is_thumbnail[count] <- isTRUE(tiff_values(file, directory, "kind")$kind[1] %% 2 == 1)
    start <- directory$following
  }
  starts[!is_thumbnail]
}

# The whole numbers under those of the tags `names` that `directory` has, as a named list.
tiff_values <- function(file, directory, names) {
  at <- match(tiff_tags[names], directory$tags, 0)
  if (!any(at)) {
    return(list())
  }
  entries <- directory$entries[, at, drop = FALSE]
  widths <- tiff_type_bytes[match(tiff_numbers(file, entries[3:4, ], 2), 1:18)]
  sizes <- widths * tiff_value_counts(file, entries)
  if (anyNA(sizes) || any(sizes == 0)) abort_tiff(file, "is damaged: a tag holds no whole number")
  values <- lapply(seq_along(sizes), function(i) {
    tiff_numbers(file, tiff_entry_bytes(file, entries[, i], sizes[i]), widths[i])
  })
  names(values) <- names[at > 0]
  values
}

tiff_value_counts <- function(file, entries) {
  tiff_numbers(file, entries[4 + seq_len(file$word), ], file$word)
}

# An entry holds its own value if that fits, and otherwise the value's offset.
tiff_entry_bytes <- function(file, entry, size) {
  held <- entry[4 + file$word + seq_len(file$word)]
  if (size <= file$word) held[seq_len(size)] else tiff_bytes(file, tiff_numbers(file, held), size)
}

# The descriptions of an image, of which Micro-Manager writes two, as one ASCII string.
tiff_description <- function(file, directory) {
  entries <- directory$entries[, directory$tags == tiff_tags[["description"]], drop = FALSE]
  sizes <- pmin(tiff_value_counts(file, entries), 2^20)
  codes <- unlist(lapply(seq_along(sizes), function(i) {
    c(as.integer(tiff_entry_bytes(file, entries[, i], sizes[i])), 0L)
  }))
  intToUtf8(replace(as.integer(codes), codes < 32 | codes > 126, 10L))
}

# How the image of the directory at `start` is stored. Its strips or tiles are its blocks, and have
# the sides `block`, the offsets `starts` and the sizes `bytes`.
read_tiff_layout <- function(file, start) {
  wanted <- names(tiff_tags)[!names(tiff_tags) %in% c("kind", "description", "metamorph_planes")]
  given <- tiff_values(file, read_tiff_entries(file, start), wanted)
  layout <- tiff_defaults
  layout[names(given)] <- lapply(given, `[`, 1)
  layout$tiled <- !is.null(given$tile_starts)
  layout$sides <- c(layout$rows, layout$cols)
  if (layout$tiled) {
    layout$block <- c(layout$tile_rows, layout$tile_cols)
  } else {
    layout$block <- c(min(layout$strip_rows, layout$rows, Inf), layout$cols)
  }
  layout$starts <- if (layout$tiled) given$tile_starts else given$strip_starts
  layout$bytes <- if (layout$tiled) given$tile_bytes else given$strip_bytes
  layout
}
