# How many arrays like `x` the code allocates at most.
arrays_allocated <- function(code, x) {
  gc()
  before <- gpu_memory(reset = TRUE)$used
  gpu_time(code)
  round((gpu_memory()$peak - before) / (8 * length(x)))
}

# gpu_shift() for plain arrays, by writing out each dimension's places far beyond its ends.
shift_in_r <- function(x, by, boundary) {
  counts <- dim(as.array(x))
  places <- Map(function(n, by) {
    wanted <- seq_len(n) + by
    cycle <- function(period) period[(wanted - 1) %% length(period) + 1]
    switch(if (is.character(boundary)) boundary else "fill",
      nearest = pmin(pmax(wanted, 1), n),
      reflect = cycle(c(1:n, n:1)),
      mirror = cycle(c(1:n, (n:1)[-c(1, n)])),
      wrap = cycle(1:n),
      fill = replace(wanted, wanted < 1 | wanted > n, NA)
    )
  }, counts, by)
  from <- c(do.call(`[`, c(list(array(seq_along(x), counts)), places)))
  x[] <- x[from]
  if (!is.character(boundary)) x[is.na(from)] <- boundary
  x
}

# `count` evenly spaced places among `extent`, in either direction.
random_progression <- function(extent, count = sample.int(extent, 1)) {
  step <- sample.int(min(4, (extent - 1) %/% max(1, count - 1) + (extent == 1)), 1)
  places <- seq(sample.int(extent - (count - 1) * step, 1), by = step, length.out = count)
  if (runif(1) < 0.3) rev(places) else places
}
