# R's summary functions for each part of an array, as apply() and tapply() need them.

summary_names <- c(
  "sum", "max", "min", "mean", "prod", "range", "any", "all", "var", "sd", "median", "which.min",
  "which.max"
)

# Which of those `f` is, if the device can honour the arguments in `...`; else NULL.
summary_name <- function(.f, ...) {
  has_flag <- ...length() == 1 && identical(...names(), "na.rm") && (isTRUE(..1) || isFALSE(..1))
  if (!has_flag && ...length() > 0) {
    return(NULL)
  }
  if (is.null(the$summaries)) {
    found_from <- function(home) mget(summary_names, home, inherits = TRUE)
    the$summaries <- c(found_from(asNamespace("stats")), found_from(topenv()))
  }
  # Packages such as Matrix make S4 generics of some.
  name <- if (inherits(.f, "standardGeneric")) intersect(.f@generic, summary_names)
  for (i in seq_along(the$summaries)) {
    if (identical(.f, the$summaries[[i]])) {
      name <- names(the$summaries)[i]
      break
    }
  }
  if (length(name) && !(has_flag && startsWith(name, "which"))) name
}

# A device vector of what the function `name` gives for each part of `x`, or NULL where only base R
# can say. `parts` is a list of functions:
# * `reduce(values, statistic, na.rm)` reduces each part of an array that is shaped as `x`;
# * `spread(values)` gives each element the value of its part;
# * `sizes()` counts the elements of each, or of all alike. What an empty part gets is unspecified;
# * `at_ranks(ranks)` picks from each sorted part, by its column of `ranks`.
summarise_by <- function(x, name, parts, na.rm = FALSE) {
  extreme <- function(name) extreme_by(x, name, parts, na.rm)
  switch(name,
    sum = (if (is.double(x)) identity else as_integers)(parts$reduce(x, name, na.rm)),
    min = ,
    max = extreme(name),
    range = with_shape(rbind(extreme("min"), extreme("max"))),
    any = ,
    all = if (!is.double(x)) parts$reduce(x != 0, name, na.rm),
    var = variance_by(x, parts, na.rm),
    sd = sqrt(variance_by(x, parts, na.rm)),
    median = median_by(x, parts, na.rm),
    which.min = ,
    which.max = {
      places <- parts$reduce(x, name, TRUE)
      if (!any(is.na(places) & parts$sizes() > 0)) places
    },
    parts$reduce(x, name, na.rm)
  )
}

extreme_by <- function(x, name, parts, na.rm) {
  values <- parts$reduce(x, name, na.rm)
  is_suspect <- na.rm && any(is.infinite(values))
  if (is_suspect && any(parts$reduce(x, "count", TRUE) == 0 & parts$sizes() > 0)) {
    get(name)(numeric()) # for R's warning
    return(values)
  }
  if (is.double(x)) values else stored_as(values, "integer")
}

variance_by <- function(x, parts, na.rm) {
  count <- sizes <- parts$sizes()
  centre <- parts$reduce(x, "mean", FALSE)
  if (anyNA(centre)) {
    count <- parts$reduce(x, "count", TRUE)
    centre <- parts$reduce(x, "mean", TRUE)
  }
  centres <- parts$spread(centre)
  squares <- parts$reduce((x - centres)^2, "sum", TRUE)
  if (identical(precision_of(x), "single")) {
    # This takes out the rounding of the mean.
    squares <- pmax(squares - parts$reduce(x - centres, "sum", TRUE)^2 / count, 0)
  }
  is_known <- broadcast(count >= 2 & (na.rm | count == sizes), length = length(centre))
  ifelse(is_known, ifelse(is.finite(centre), squares / (count - 1L), NaN), NA)
}

median_by <- function(x, parts, na.rm) {
  count <- parts$reduce(x, "count", TRUE)
  is_known <- count > 0 & (na.rm | count == parts$sizes())
  middle <- parts$at_ranks(rbind((count + 1) %/% 2, count %/% 2 + 1))
  row <- function(i) gather(middle, list(run_axis(length(count), i, 2)))
  keeps_type <- !is.double(x) && !any(is_known & count %% 2 == 0)
  low <- row(1)
  high <- row(2)
  ifelse(is_known, if (keeps_type) low else ifelse(low == high, low, low / 2 + high / 2), NA)
}
