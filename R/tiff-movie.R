#' Movies in TIFF files
#'
#' [gpu_localize()] and [gpu_calibrate_z()] take the path of a TIFF file, and so do `plot()` and
#' `residuals()` of the spots that were found in it. This needs the tiff package.
#'
#' A movie is read in pieces of about 16 million pixels, so it need not fit in memory. With `cl`,
#' each worker reads its own pieces, and must find the file at the same path. For a movie in several
#' files, give `gpu_chunks(function(i) files[i], length(files))`.
#'
#' @section What is read:
#' * Integers of 8, 16, 32 or 64 bits, signed or not, and floats of 32 or 64. Pixels of 64 bits must
#'   not be compressed with a predictor. Values and rows come as they are stored: nothing is scaled
#'   or turned.
#' * TIFF and BigTIFF, in either byte order, in strips or tiles, with a lossless compression that
#'   libtiff knows, such as LZW, deflate or PackBits.
#' * A directory for each frame, or all frames behind one directory, as ImageJ writes large stacks.
#'   Thumbnails are passed over.
#'
#' @section What is refused:
#' A file that is truncated or damaged, that has colour, that has more than one of channels, slices
#' and time points, or whose frames differ in size. The error names the file, and no spots are
#' returned.
#'
#' @return The same as for an array that holds the file's frames.
#' @seealso [gpu_localize()], [gpu_chunks()]
#' @examplesIf requireNamespace("tiff", quietly = TRUE)
#' light <- 20 + 300 * outer(exp(-(1:30 - 20.7)^2 / 3), exp(-(1:40 - 15.2)^2 / 3))
#' frames <- lapply(1:5, function(i) matrix(rpois(30 * 40, light), 30) / 65535)
#' path <- tempfile(fileext = ".tif")
#' tiff::writeTIFF(frames, path, bits.per.sample = 16)
#' spots <- gpu_localize(path)
#' plot(spots, path, frame = 2)
#' unlink(path)
#' @name cudastat-tiff
NULL

is_path <- function(x) is.character(x) && is.null(dim(x))

# The movie at `path` as gpu_chunks() of about `pixels` each, with its index as `file`.
tiff_chunks <- function(path, pixels = 2^24) {
  file <- index_tiff(path)
  pieces <- split_evenly(file$shape[3], ceiling(prod(file$shape) / pixels))
  chunks <- gpu_chunks(tiff_reader(file, pieces), length(pieces))
  chunks$file <- file
  chunks
}

# A table of spots keeps the index of its file in place of the images.
with_movie_file <- function(spots, chunks) {
  if (is.data.frame(spots) && !is.null(chunks$file)) attr(spots, "model")$images <- chunks$file
  spots
}

# The function goes to workers with its environment, which therefore holds nothing else.
tiff_reader <- function(file, pieces) {
  force(file)
  force(pieces)
  function(i) read_tiff_frames(file, pieces[[i]])
}

# What is needed to read any frame of the file at `path`, and the movie's `shape`.
index_tiff <- function(path) {
  path <- check_string(path, "movie")
  if (!utils::file_test("-f", path)) {
    abort("`movie` names no file: ", encodeString(path, quote = "\""), ".")
  }
  if (!requireNamespace("tiff", quietly = TRUE)) abort("A TIFF file needs the tiff package.")
  file <- connect_tiff(list(
    name = path, path = normalizePath(path), size = file.size(path),
    time = unclass(file.mtime(path))
  ))
  file <- read_tiff_header(file)
  file$directories <- find_tiff_directories(file)
  if (length(file$directories) == 0) abort_tiff(file, "has no frames")
  first <- read_tiff_entries(file, file$directories[1])
  description <- tiff_description(file, first)
  file$is_imagej <- grepl("ImageJ=", description, fixed = TRUE)
  layout <- check_tiff_layout(file, read_tiff_layout(file, file$directories[1]), 1)
  frames <- max(length(file$directories), declared_tiff_frames(file, first, description))
  if (frames > length(file$directories)) {
    if (length(file$directories) > 1 || layout$compression != 1 || !tiff_blocks_adjoin(layout)) {
      abort_tiff(file, "is truncated: it has ", length(file$directories), " of ", frames, " frames")
    }
    file$stacked <- layout
  }
  file$shape <- c(layout$sides, frames)
  # A truncated file is refused before any work is spent on it.
  tiff_frame_layout(file, frames)
  file$connection <- NULL
  structure(file, class = "cudastat_tiff")
}

# The frames that ImageJ, tifffile or MetaMorph says it wrote, or 0. Their descriptions, and OME's,
# also tell when the images are not one series.
declared_tiff_frames <- function(file, directory, description) {
  field <- function(pattern) regmatches(description, regexec(pattern, description))[[1]][2]
  number <- function(pattern) max(as.numeric(field(paste0(pattern, "([0-9]+)"))), 0, na.rm = TRUE)
  imagej <- function(name) if (file$is_imagej) number(paste0("\n", name, "=")) else 0
  ome <- function(name) number(paste0(" Size", name, "=[\"']"))
  shape <- as.numeric(strsplit(field("\"shape\": \\[([0-9]+(, [0-9]+)*)\\]"), ", ")[[1]])
  series <- utils::head(shape[which(shape > 1)], -2)
  # A single axis is time, whatever its name: writers label it as slices or channels by default.
  for (axes in list(
    series, vapply(c("channels", "slices", "frames"), imagej, 0), vapply(c("C", "Z", "T"), ome, 0)
  )) {
    if (sum(axes > 1) > 1) {
      sizes <- paste(axes[axes > 1], collapse = " x ")
      abort_tiff(file, "has channels or slices, as ", sizes, " images: save one series of frames")
    }
  }
  if (imagej("channels") > 1 && grepl("\nmode=co", description, fixed = TRUE)) {
    abort_tiff(file, "has ", imagej("channels"), " channels in colour: save one, in grey")
  }
  planes <- directory$entries[, directory$tags == tiff_tags[["metamorph_planes"]], drop = FALSE]
  max(imagej("images"), series, tiff_value_counts(file, planes))
}

tiff_frame_layout <- function(file, frame) {
  if (is.null(file$stacked)) {
    layout <- read_tiff_layout(file, file$directories[frame])
  } else {
    layout <- file$stacked
    layout$starts <- layout$starts + (frame - 1) * tiff_image_bytes(layout)
  }
  check_tiff_layout(file, layout, frame)
  if (any(layout$sides != file$shape[1:2])) {
    abort_tiff(file, "has frames of different sizes: frame ", frame, " is not like the first")
  }
  layout
}

read_tiff_frames <- function(file, frames) {
  file <- connect_tiff(unclass(file))
  if (file.size(file$path) != file$size || abs(unclass(file.mtime(file$path)) - file$time) > 1) {
    abort_tiff(file, "has changed since it was first read")
  }
  lapply(as.integer(frames), function(frame) {
    read_tiff_pixels(file, tiff_frame_layout(file, frame), frame)
  })
}

# The index of `movie` if it is a path, so that many frames can be read for one walk of the file.
indexed_movie <- function(movie) if (is_path(movie)) index_tiff(movie) else movie
