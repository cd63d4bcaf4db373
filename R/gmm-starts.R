# The search for a mixture's best maximum: many starts, a few steps of EM from each, and the rest of
# the way from the most promising.

# As many starts as take about a second of a CPU.
usual_start_count <- function(data, k, covariance) {
  d <- ncol(data$x)
  work <- k * max(5e4, data$rows * (d + 1) * if (covariance == "full") d + 1 else 2)
  if (k == 1) 1 else max(1, min(30, floor(2e8 / work)))
}

# The best mixture of `start$k` components. `progress` takes the share done.
search_mixture <- function(data, start, settings, progress) {
  count <- settings$nstart %||% usual_start_count(data, start$k, settings$covariance)
  if (!is.null(start$centers)) count <- 1
  views <- starting_views(data, settings$covariance, several = count > 1)
  if (count == 1) {
    run <- begin_em(data, starting_spheres(views[[1]], start, 1), settings)
    return(continue_em(data, run, settings, progress = progress))
  }
  runs <- lapply(seq_len(count), function(i) {
    progress(i / count / 2)
    view <- views[[(i - 1) %% length(views) + 1]]
    run <- begin_em(data, starting_spheres(view, start, ceiling(i / length(views))), settings)
    continue_em(data, run, settings, steps = 15)
  })
  # A run may yet collapse, so they are finished in turn until a few have not.
  runs <- runs[mixture_order(runs)]
  finished <- list()
  for (run in runs[!duplicated(signif(vapply(runs, last_loglik, 0), 9))]) {
    finished <- c(finished, list(continue_em(data, run, settings)))
    sound <- sum(vapply(finished, mixture_fault, 0) == 0)
    progress(0.5 + sound / 8)
    if (sound >= 4 || length(finished) >= 8) break
  }
  finished[[mixture_order(finished)[1]]]
}

last_loglik <- function(run) run$history[length(run$history)]

# 2 for a run that has collapsed, 1 for one at a spurious maximum, and else 0. A spurious maximum
# has a component on a few rows that happen to lie close to a point or a plane: its likelihood is
# high, and it predicts nothing.
mixture_fault <- function(run) {
  if (any(run$mixture$collapsed)) 2 else as.double(any(run$mixture$spurious))
}

mixture_order <- function(runs) order(vapply(runs, mixture_fault, 0), -vapply(runs, last_loglik, 0))

# The data as k-means is to see them, each with `root`: a row of the view times `root` is a row of
# the data, less its origin. Columns are standardised, so that their units do not matter. Full
# covariances also get a view without correlations, and spherical ones the data as they are.
starting_views <- function(data, covariance, several) {
  scales <- data$scales
  view <- function(root) {
    x <- if (is.matrix(root)) {
      sweep(data$x, 2, data$origin) %*% solve(root)
    } else {
      sweep(sweep(data$x, 2, data$origin), 2, root, "/")
    }
    replace(data, c("x", "survey", "root"), list(x, survey_columns(x), root))
  }
  plain <- replace(data, c("root", "origin"), list(1, 0))
  # Large data whose scales are much alike are spared the copy.
  large_and_alike <- max(scales) < 2 * min(scales) && length(data$x) > 1e6
  if (!several && (covariance == "spherical" || large_and_alike)) {
    return(list(plain))
  }
  views <- c(if (covariance == "spherical") list(plain), list(view(scales)))
  if (covariance == "full" && several && length(scales) > 1) {
    sample <- as_plain(take_rows(data$x, scattered_rows(data$rows, 2000)))
    sample <- t(t(clamp_columns(sample, data$bulk$min, data$bulk$max)) / scales)
    root <- chol(cov(rbind(sample, colMeans(sample))) + diag(1e-6, length(scales)))
    views <- c(views, list(view(root * rep(scales, each = length(scales)))))
  }
  views
}

# Components so narrow that each row belongs wholly to its nearest centre in `view`: their `means`,
# and the `root` of their covariance. The first `turn` takes a thorough k-means, which would lead
# every start to the same place. The others take k-means++ seeds, which favour the tails, or random
# rows.
starting_spheres <- function(view, start, turn) {
  root <- view$root
  if (!is.null(start$centers)) {
    start$centers <- t((t(start$centers) - view$origin) / root)
  } else if (turn > 1 && turn %% 2 == 1) {
    rows <- sample.int(view$rows, start$k, replace = TRUE, prob = view$weights)
    start$centers <- as_plain(take_rows(view$x, rows))
  }
  settings <- list(maxit = if (turn == 1) 30 else 1, nstart = 1, tol = 1e-4, moves = turn == 1)
  clusters <- run_kmeans(view, start, settings)
  spread <- sum(clusters$withinss) / sum(clusters$weights)
  if (spread == 0) spread <- 1e-6 * clusters$total / sum(clusters$weights)
  means <- if (is.matrix(root)) clusters$centers %*% root else t(t(clusters$centers) * root)
  list(means = t(t(means) + view$origin), root = root * if (spread > 0) 1e-3 * sqrt(spread) else 1)
}
