# Where the search for a Gaussian process's parameters starts. A guess is a value for each row of
# the table of parameters, and changes only those that are `open`.

# How many climbs `n` rows can afford.
climb_count <- function(n) {
  c(8, 5, 3, 2, 1)[findInterval(n, c(0, 200, 500, 1000, 1500), left.open = TRUE)]
}

# Guesses to climb from, the most likely on the first subset first.
gp_starts <- function(problem, table, open) {
  if (!any(open)) {
    return(list(table$value))
  }
  subset <- gp_subset(problem, stage_sizes(length(problem$y))[1])
  count <- if (any(table$free)) climb_count(length(subset$y)) else 1
  thorough <- climb_count(length(subset$y)) > 1
  judge <- guess_judge(subset, table, open, thorough)
  given <- judge(table$value)
  scaled <- with_data_variance(subset, table, open)
  scan <- lapply(lengthscale_guesses(subset, table, open, scaled, thorough), judge)
  values_of <- function(guesses) vapply(guesses, `[[`, 0, "value")
  # Neighbours in the scan would climb the same hill.
  heights <- values_of(scan)
  peaks <- scan[heights >= c(-Inf, heights[-length(heights)]) & heights > c(heights[-1], -Inf)]
  guesses <- c(list(given, judge(scaled)), peaks)
  best <- guesses[[which.max(values_of(guesses))]]$guess
  if (count > 1) {
    guesses <- c(guesses, lapply(period_guesses(subset, table, open, list(best, scaled)), judge))
  }
  order <- order(values_of(guesses), decreasing = TRUE)
  starts <- unique(lapply(guesses[order], `[[`, "guess"))
  # With several scales, the scan has seen only one line through their space.
  several <- sum(open & table$field %in% c("lengthscale", "parameters")) > 1
  if (several && count > 1) {
    scattered <- scattered_guesses(starts[[1]], open & table$field != "period", 3 * count)
    scattered <- lapply(scattered, judge)
    scattered <- lapply(scattered[order(values_of(scattered), decreasing = TRUE)], `[[`, "guess")
    starts <- c(utils::head(starts, ceiling(count / 2) + 1), scattered)
  }
  utils::head(starts, count)
}

# A function that tries a guess with several shares of noise, and returns the best `guess` and its
# log-likelihood `value`. Where the kernel's variance and the noise are both open, their best common
# factor has a closed form.
guess_judge <- function(problem, table, open, thorough) {
  noise <- table$leaf == 0
  scaling <- noise | is_scaling_variance(problem, table)
  can_rescale <- all(open[scaling]) && scales_as_whole(problem$kernel)
  n <- length(problem$y)
  try_guess <- function(guess) {
    table$value <- guess
    exact <- exact_likelihood(problem, gp_state(problem, table))
    factor <- if (can_rescale && !is.null(exact)) sum(problem$y * as.vector(exact$alpha)) / n else 1
    # A factor far from 1 belongs to data that the guess fits without any error.
    if (!isTRUE(abs(log10(factor)) < 6)) factor <- 1
    list(
      guess = guess * ifelse(scaling, factor, 1),
      value = (exact$value %||% -Inf) + n * (factor - 1 - log(factor)) / 2
    )
  }
  shares <- if (thorough) c(1, 0.03, 1e-3, 3e-5) else 0.005
  # One guess is much like the one before, so its search starts at the noise that suited that.
  last <- table$value[noise]
  function(guess) {
    noises <- sort(unique(c(guess[noise], if (open[noise]) shares * problem$variance)))
    first <- match(if (last %in% noises) last else guess[noise], noises)
    best <- climb_ladder(noises, first, function(value) try_guess(replace(guess, noise, value)))
    last <<- best$rung
    best
  }
}

# The result of `evaluate` at the `rung` of the sorted `ladder` where its `value` peaks, by steps
# uphill from the place `first`.
climb_ladder <- function(ladder, first, evaluate) {
  try_place <- function(place) c(evaluate(ladder[place]), rung = ladder[place])
  best <- try_place(first)
  for (places in list(seq_along(ladder)[-seq_len(first)], rev(seq_len(first - 1)))) {
    for (place in places) {
      trial <- try_place(place)
      if (trial$value < best$value) break
      best <- trial
    }
    if (best$rung != ladder[first] && best$value > -Inf) break
  }
  best
}

is_scaling_variance <- function(problem, table) {
  table$field == "variance" & table$leaf %in% scaling_leaves(problem$kernel)
}

# Does multiplying those variances multiply the kernel?
scales_as_whole <- function(kernel) {
  if (is.null(kernel$parts)) {
    return(!is.null(kernel$variance))
  }
  parts <- vapply(kernel$parts, scales_as_whole, NA)
  has_variance <- lengths(lapply(kernel$parts, scaling_leaves)) > 0
  if (kernel$family == "sum") all(parts) else isTRUE(parts[has_variance][1])
}

# The leaves whose variances together scale the whole kernel; a product needs only one factor.
scaling_leaves <- function(kernel) {
  collect <- function(part) {
    found <- lapply(part$parts, collect)
    if (part$family == "product") found <- utils::head(Filter(length, found), 1)
    c(unlist(found), if (!is.null(part$variance)) part$number)
  }
  collect(map_leaves(kernel, function(leaf, number) replace(leaf, "number", number)))
}

# The values given, with the kernel's variance made that of the data.
with_data_variance <- function(problem, table, open) {
  plan <- kernel_plan(problem$kernel, problem$centre, programs = problem$programs)
  ratio <- problem$variance / mean(kernel_diagonal(problem$x, plan))
  changes <- open & is_scaling_variance(problem, table) & is.finite(ratio) & ratio > 0
  table$value * ifelse(changes, ratio, 1)
}

# The lengthscale that suits each row of the table, where it is one.
natural_lengthscales <- function(problem, table) {
  ifelse(is_per_column(table), problem$spread$each[table$place], problem$spread$shared)
}

is_spatial_lengthscale <- function(kernel, table) {
  spatial <- which(vapply(kernel_leaves(kernel), function(leaf) is.null(leaf$period), NA))
  table$field == "lengthscale" & table$leaf %in% spatial
}

# `guess` with lengthscales from beyond the spread of the data down to that of neighbouring points.
# Those of several parts of a combination keep their ratios, by which the user tells them apart.
lengthscale_guesses <- function(problem, table, open, guess, thorough) {
  changes <- open & is_spatial_lengthscale(problem$kernel, table)
  if (!any(changes)) {
    return(list())
  }
  natural <- natural_lengthscales(problem, table)
  if (length(unique(table$leaf[changes])) > 1) natural <- guess * min((natural / guess)[changes])
  shares <- 3^(1:-5)
  if (thorough && length(problem$y) > 2) {
    x <- as_plain(problem$x)
    if (any(is_per_column(table))) x <- t(t(x) / problem$spread$each)
    gaps <- gpu_knn(x, k = 2)$distance[, 2]
    least <- if (any(gaps > 0)) quantile(gaps[gaps > 0], 0.25) / median_distance(x) else 3^-5
    steps <- min(24, ceiling(log(6 / min(least, 1), 1.6)))
    shares <- exp(seq(log(3), log(min(least, 1) / 2), length.out = steps))
  }
  lapply(shares, function(share) ifelse(changes, share * natural, guess))
}

# Each of `guesses` with an open period at the peaks of the periodogram, for points on a line.
period_guesses <- function(problem, table, open, guesses) {
  rows <- which(open & table$field == "period")
  if (length(rows) == 0 || ncol(problem$x) > 1 || length(problem$y) < 8) {
    return(list())
  }
  periods <- strongest_periods(as.vector(problem$x), problem$y)
  cases <- expand.grid(guess = seq_along(guesses), row = rows, period = c(periods, 2 * periods[1]))
  unique(Map(replace, guesses[cases$guess], cases$row, cases$period))
}

strongest_periods <- function(x, y, count = 3) {
  bulk <- survey_bulk(cbind(x), survey_columns(x))
  kept <- x >= bulk$min & x <= bulk$max
  x <- x[kept] - bulk$mean
  span <- bulk$max - bulk$min
  y <- .lm.fit(outer(x / span, 0:2, `^`), y[kept])$residuals
  # Eight steps to the width of a peak, up to two points a cycle.
  frequencies <- seq(1.5, max(2, length(unique(x)) / 2), by = 1 / 8) / span
  power <- vapply(frequencies, function(f) Mod(sum(y * exp(2i * pi * f * x))), 0)
  peaks <- which(power >= c(0, power[-length(power)]) & power >= c(power[-1], 0))
  1 / frequencies[utils::head(peaks[order(power[peaks], decreasing = TRUE)], count)]
}

# `count` copies of `guess` with the parameters that may `change` moved by factors of up to 12, by
# Weyl's sequence, so that a fit needs no random numbers.
scattered_guesses <- function(guess, change, count) {
  steps <- sqrt(seq_along(guess) + 0.5) * pi
  lapply(seq_len(count), function(i) guess * exp(5 * change * ((i * steps) %% 1 - 0.5)))
}
