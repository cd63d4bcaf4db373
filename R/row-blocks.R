# Work written in R on device arrays takes rows in blocks, so that it stays under the memory limit.

available_bytes <- function() {
  memory <- gpu_memory()
  memory$limit - memory$used
}

# Can the device hold this many more bytes? It collects R's garbage before it says no.
has_room_for <- function(bytes) {
  if (bytes > available_bytes() && bytes < gpu_memory()$limit) collect_garbage(full = TRUE)
  bytes <= available_bytes()
}

# How many of `count` rows a block may have. The work on a row holds `width` numbers, each allowed
# 128 bytes for its temporaries. A block has at most `most` such numbers, whatever the memory.
block_size <- function(count, width, most = 2^24) {
  wanted <- min(count, getOption("cudastat.chunk_size", Inf), most / width)
  # Garbage counts as used, and could leave room for only a row at a time.
  if (available_bytes() < min(128 * width * wanted, gpu_memory()$limit / 8)) {
    collect_garbage(full = TRUE)
  }
  max(1, floor(min(wanted, available_bytes() / (128 * width))))
}

# Consecutive runs of 1..count, of that size.
row_blocks <- function(count, width, most = 2^24) {
  size <- block_size(count, width, most)
  firsts <- seq(1, by = size, length.out = ceiling(count / size))
  lapply(firsts, function(first) first:min(first + size - 1, count))
}

# The list of `f` of each block of rows of `x`. The next block is uploaded while `f` works.
map_blocks <- function(x, size, f) {
  parts <- list()
  done <- 0
  progress <- progress_bar("Computing")
  .Call(ffi_each_block, list(x = x, size = size, f = function(block) {
    progress(done / nrow(x))
    done <<- done + nrow(block)
    parts[[length(parts) + 1]] <<- f(with_shape(block, dim(block), list(NULL, colnames(x))))
  }))
  parts
}

# Joins what `f` makes of the blocks of rows of `x`: plain vectors or matrices, or lists of them.
by_row_blocks <- function(x, width, f, most = 2^24) {
  size <- block_size(nrow(x), width, most)
  parts <- if (nrow(x) <= size) list(f(x)) else map_blocks(x, size, f)
  join <- function(parts) {
    bind <- if (is.matrix(parts[[1]])) rbind else c
    name_rows(if (length(parts) == 1) parts[[1]] else do.call(bind, parts), rownames(x))
  }
  if (!is.list(parts[[1]])) {
    return(join(parts))
  }
  lapply(setNames(nm = names(parts[[1]])), function(name) join(lapply(parts, `[[`, name)))
}
