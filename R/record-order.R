# Order, ranks and quantiles of stand-ins. How many values are missing is not known while recording.

check_none_to_drop <- function(x, way_out) {
  is_rare_case(anyNA(x), "leave out missing values here. ", way_out)
}

# See order_by(). The engine puts missing values last, and another key before each puts them first.
recorded_order <- function(keys, na.last, decreasing) {
  if (is.na(na.last)) lapply(keys, check_none_to_drop, "Use `na.last = TRUE`.")
  if (!is.na(na.last)) {
    keys <- c(rbind(lapply(keys, function(key) !is.na(key)), keys))
    decreasing <- c(rbind(FALSE, decreasing))
  }
  order_by(keys, TRUE, decreasing)
}

recorded_place_of_extreme <- function(x, name) {
  if (length(x) == 0) {
    return(integer())
  }
  if (!is.null(names(x))) refuse_recorded_names(x)
  place <- as_plain_result(reduce_margin(x, name, na.rm = TRUE))
  is_rare_case(is.na(place), "give the empty result of `", name, "()` when all values are missing.")
  as_places(place, length(x))
}

refuse_random_ties <- function() {
  refuse_recording("A recorded step cannot break ties at random. Use `ties.method = \"first\"`.")
}

# The function `.name` of summarise_by(), for all the elements.
recorded_statistic <- function(x, .name, ...) {
  x <- with_shape(x, c(length(x), 1))
  as_plain_result(with_shape(summarise_by(x, .name, margin_parts(x, 2), ...)))
}

# `template` is what R gives for one number.
recorded_quantiles <- function(x, probs, na.rm, template) {
  known <- which(!is.na(probs))
  batches <- split(pmax(0, pmin(1, probs[known])), (seq_along(known) - 1) %/% (most_selected / 2))
  values <- lapply(unname(batches), function(probs) recorded_statistic(x, "quantile", probs, na.rm))
  replace(as_recorded(template), known, recorded_unlist(values))
}

recorded_trimmed_mean <- function(x, trim, na.rm) {
  if (na.rm) check_none_to_drop(x, "Replace them first.")
  ifelse(anyNA(x), NA, middle_mean(x, length(x), trim))
}

recorded_rank <- function(x, ties) {
  if (ties == "random") refuse_random_ties()
  is_rare_case(anyNA(x), "rank missing values. Replace them first.")
  placed_like(plain_if_single(with_shape(ranks_of(with_shape(x), ties), names = names(x))), x)
}
