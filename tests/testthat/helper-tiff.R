# Writes a list of matrices as an uncompressed TIFF file, and returns its path. It shares no code
# with the reader. `type` is "u", "i" or "f" and the bytes of a pixel; `tags` replaces or adds
# entries, by number. `stacked` writes the first directory alone, and `loop` ties the last to it.
local_tiff <- function(frames, type = "u2", endian = "little", big = FALSE, description = NULL,
                       tags = list(), stacked = FALSE, loop = FALSE, envir = parent.frame()) {
  word <- if (big) 8 else 4
  size <- as.integer(substring(type, 2))
  format <- match(strtrim(type, 1), c("u", "i", "f"))
  whole <- function(x, bytes) {
    digits <- t(base::outer(c(x), 256^(seq_len(bytes) - 1), "%/%") %% 256)
    as.raw(if (endian == "big") digits[bytes:1, ] else digits)
  }
  pixels <- lapply(frames, function(frame) {
    if (format == 3) writeBin(c(t(frame)) + 0, raw(), size, endian) else whole(t(frame), size)
  })
  text <- if (!is.null(description)) c(charToRaw(description), as.raw(0))
  starts <- 2 * word + length(text) + cumsum(c(0, lengths(pixels)))
  entry <- function(tag, type, count, value) {
    c(whole(c(tag, type), 2), whole(c(count, value), word))
  }
  first <- at <- starts[length(starts)]
  directories <- list()
  for (i in if (stacked) 1 else seq_along(frames)) {
    values <- utils::modifyList(val = tags, list(
      "256" = ncol(frames[[i]]), "257" = nrow(frames[[i]]), "258" = 8 * size, "259" = 1, "262" = 1,
      "273" = starts[i], "279" = length(pixels[[i]]), "339" = format
    ))
    entries <- Map(entry, as.numeric(names(values)), if (big) 16 else 4, 1, values)
    if (length(text)) entries <- append(entries, list(entry(270, 2, length(text), 2 * word)), 5)
    body <- c(whole(length(entries), if (big) 8 else 2), unlist(entries))
    at <- at + length(body) + word
    following <- if (i < length(frames) && !stacked) at else first * loop
    directories[[i]] <- c(body, whole(following, word))
  }
  mark <- charToRaw(if (endian == "big") "MM" else "II")
  header <- c(mark, whole(if (big) c(43, 8, 0) else 42, 2), whole(first, word))
  path <- withr::local_tempfile(fileext = ".tif", .local_envir = envir)
  writeBin(c(header, text, unlist(pixels), unlist(directories)), path)
  path
}
