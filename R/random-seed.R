# The `seed` of the simulate() methods.

generator_state <- function() {
  if (is.null(globalenv()$.Random.seed)) runif(1)
  globalenv()$.Random.seed
}

restore_generator <- function(state) assign(".Random.seed", state, envir = globalenv())

# Evaluates `code` from `seed`, if one is given, and then puts R's generator back as it was.
with_seed <- function(seed, code) {
  if (!is.null(seed)) {
    seed <- check_number(seed, -.Machine$integer.max, .Machine$integer.max)
    before <- generator_state()
    on.exit(restore_generator(before))
    set.seed(seed)
  }
  code
}

# The same, with the attribute `seed` that stats::simulate() describes.
with_recorded_seed <- function(seed, code) {
  record <- if (is.null(seed)) {
    generator_state()
  } else {
    structure(check_count(seed, min = -.Machine$integer.max), kind = as.list(RNGkind()))
  }
  structure(with_seed(seed, code), seed = record)
}
