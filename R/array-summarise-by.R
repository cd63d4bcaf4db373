# R's summary functions for each part of an array, as apply() and tapply() need them.

summary_names <- c(
  "sum", "max", "min", "mean", "prod", "range", "any", "all", "var", "sd", "median", "which.min",
  "which.max", "length", "quantile"
)

# Which of those `f` is, if the device can honour the arguments in `...`; else NULL.
summary_name <- function(.f, ...) {
  if (is.null(the$summaries)) {
    found_from <- function(home) mget(summary_names, home, inherits = TRUE)
    the$summaries <- c(found_from(asNamespace("stats")), found_from(topenv()))
  }
  .f <- unprepared(.f)
  # Packages such as Matrix make S4 generics of some.
  name <- if (inherits(.f, "standardGeneric")) intersect(.f@generic, summary_names)
  for (i in seq_along(the$summaries)) {
    if (identical(.f, the$summaries[[i]])) {
      name <- names(the$summaries)[i]
      break
    }
  }
  if (length(name) && are_summary_options(name, ...)) name
}

are_summary_options <- function(.name, ...) {
  if (.name == "quantile") {
    return(!is.null(quantile_labels(...)))
  }
  ...length() == 0 || identical(...names(), "na.rm") && (isTRUE(..1) || isFALSE(..1)) &&
    !.name %in% c("which.min", "which.max", "length")
}

# What quantile() gives for one number, if selection can honour these arguments; else NULL.
quantile_labels <- function(probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, ...) {
  is_taken <- ...length() == 0 && is.numeric(probs) && !is.object(probs) &&
    length(probs) %in% seq_len(most_selected / 2) && isTRUE(all(probs >= 0 & probs <= 1)) &&
    (isTRUE(na.rm) || isFALSE(na.rm))
  if (is_taken) quantile(0, probs, names = names)
}

# What the function `.name` gives for one part, as far as its length and names go.
summary_template <- function(.name, ...) {
  if (.name == "quantile") quantile_labels(...) else numeric(1 + (.name == "range"))
}

# A device vector of what the function `.name` gives for each part of `x`, or NULL where only base R
# can say. `.parts` is a list of functions:
# * `reduce(values, statistic, na.rm)` reduces each part of an array that is shaped as `x`;
# * `spread(values)` gives each element the value of its part;
# * `sizes()` counts the elements of each, or of all alike. What an empty part gets is unspecified;
# * `at_ranks(ranks)` picks from each sorted part, by its column of `ranks`.
summarise_by <- function(x, .name, .parts, ...) {
  if (.name == "quantile") {
    return(quantiles_by(x, ..., .parts = .parts))
  }
  statistic_by(x, .name, .parts, ...)
}

statistic_by <- function(x, name, parts, na.rm = FALSE) {
  extreme <- function(name) extreme_by(x, name, parts, na.rm)
  switch(name,
    length = parts$reduce(is.na(x), "count", FALSE),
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
      is_empty <- is.na(places) & parts$sizes() > 0
      if (!is_rare_case(is_empty, "give the list that a part with only NA would need.")) places
    },
    parts$reduce(x, name, na.rm)
  )
}

extreme_by <- function(x, name, parts, na.rm) {
  values <- parts$reduce(x, name, na.rm)
  if (is_recorded(values)) {
    return(if (is.double(x)) values else recorded_integers(values, na.rm))
  }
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
  if (could_be(anyNA(centre))) {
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
  counts <- if (is_recorded(x) && !na.rm) parts$sizes() else count * is_known
  keeps_type <- !is.double(x) && !any(counts > 0 & counts %% 2 == 0)
  low <- row(1)
  high <- row(2)
  ifelse(is_known, if (keeps_type) low else ifelse(low == high, low, low / 2 + high / 2), NA)
}

quantiles_by <- function(x, probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, .parts) {
  count <- .parts$reduce(x, "count", TRUE)
  is_unusable <- count < .parts$sizes() & (!na.rm | count == 0)
  if (is_rare_case(is_unusable, "take quantiles of missing values. Use `na.rm = TRUE`.")) {
    return(NULL)
  }
  index <- 1 + outer(gpu_array(as.vector(probs), "double"), pmax(count - 1, 0))
  ends <- .parts$at_ranks(rbind(floor(index), ceiling(index)))
  rows_from <- function(first) {
    axes <- list(run_axis(length(probs), first), run_axis(length(count)))
    gather(ends, axes, c(1, 2 * length(probs)))
  }
  low <- rows_from(1)
  high <- rows_from(length(probs) + 1)
  share <- with_shape(index - floor(index))
  gpu_array(ifelse(low == high, low, (1 - share) * low + share * high), precision_of(x))
}
