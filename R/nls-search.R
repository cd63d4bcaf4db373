# Finds starts for the self-starting models of stats, for a whole batch at once. The parameters that
# make a model nonlinear are tried on a grid over each curve's own inputs. At each node the engine
# fits the others, and the nodes with the least deviance are the starts.

# For each model: `nodes`, the grid in units of the data, and `start(node, s)`, which gives its
# parameters in order from a row of that and from survey_curves(). Those in `held` stay on the grid.
# `swap` turns the rows of a matrix of estimates into the order in which they are reported.
start_grids <- list(
  SSlogis = list(
    nodes = expand.grid(place = 0:4, width = c(-0.3, -0.07, 0.07, 0.3)), held = 2:3,
    start = function(node, s) list(s$level, input_place(node, s), node$width * input_scale(node, s))
  ),
  SSfpl = list(
    nodes = expand.grid(place = 0:4, width = c(0.07, 0.3)), held = 3:4,
    start = function(node, s) {
      list(s$level, s$level, input_place(node, s), node$width * input_scale(node, s))
    }
  ),
  SSmicmen = list(
    nodes = data.frame(pace = 0:5 / 5), held = 2,
    start = function(node, s) list(s$level, exp(-log_rate(node$pace, s$least, s$high)))
  ),
  SSasymp = list(
    nodes = data.frame(pace = 0:5 / 5), held = 3,
    start = function(node, s) list(s$level, s$level, log_rate(node$pace, s$step, s$span))
  ),
  SSasympOff = list(
    nodes = expand.grid(pace = 0:4 / 4, before = c(1, 0, -1.5)), held = 2,
    start = function(node, s) {
      rate <- log_rate(node$pace, s$step, s$span)
      # A curve that crosses zero late may have its mean on the side away from the asymptote.
      level <- if (node$before < 0) -s$level else s$level
      list(level, rate, s$low - (node$before + 0.01) / exp(rate))
    }
  ),
  SSasympOrig = list(
    nodes = data.frame(pace = 0:5 / 5), held = 2,
    start = function(node, s) list(s$level, log_rate(node$pace, s$least, s$most))
  ),
  SSbiexp = list(
    nodes = setNames(as.data.frame(t(utils::combn(0:5 / 5, 2))), c("slow", "fast")), held = c(2, 4),
    start = function(node, s) {
      rate <- function(pace) log_rate(pace, s$step, s$span)
      list(s$level, rate(node$fast), s$level, rate(node$slow))
    },
    swap = function(x) list(where = x[, 2] < x[, 4], order = c(3, 4, 1, 2))
  ),
  SSfol = list(
    nodes = setNames(as.data.frame(t(utils::combn(0:5 / 5, 2))), c("slow", "fast")), held = 1:2,
    start = function(node, s) {
      rates <- lapply(node, log_rate, s$least, s$most)
      # Clearance is the dose over the area under the curve.
      area <- abs(s$level) * pmax(s$most, exp(-rates$slow))
      list(rates$slow, rates$fast, log(abs(s$dose) / area))
    },
    swap = function(x) list(where = x[, 1] > x[, 2], order = c(2, 1, 3))
  ),
  SSgompertz = list(
    nodes = expand.grid(place = 0:4, width = c(-0.5, -0.15, 0.15, 0.5)), held = 2:3,
    start = function(node, s) {
      rate <- 1 / (node$width * input_scale(node, s))
      list(s$level, exp(rate * input_place(node, s)), exp(-rate))
    }
  ),
  SSweibull = list(
    nodes = expand.grid(place = 0:4, power = c(0.7, 2, 6)), held = 3:4,
    start = function(node, s) {
      list(s$level, 0, -node$power * log(pmax(input_place(node, s), s$least)), node$power)
    }
  )
)

# From a rate that does little over the `longest` interval, at a `pace` of 0, to one that does most
# of its work within the `shortest`, at 1.
log_rate <- function(pace, shortest, longest) {
  (1 - pace) * log(0.3 / longest) + pace * log(1.5 / shortest)
}

# Five places, on either side of the mean input and so where the points are.
input_place <- function(node, s) {
  side <- c(-0.8, -0.4, 0, 0.4, 0.8)[node$place + 1]
  s$centre + side * input_scale(node, s) / 2
}

input_scale <- function(node, s) 2 * if (node$place <= 2) s$centre - s$low else s$high - s$centre

# For each curve: the mean response, `level`, and `dose`; and of the input, the `low`, `centre` and
# `high`, their `span`, the `step` from the lowest to the next, and the `least` and `most` size.
survey_curves <- function(curves, inputs) {
  present <- present_points(curves)
  where <- function(x, keep) replace(array(as.double(x), dim(keep)), !keep, NA)
  mean_of <- function(x) colMeans(where(x, present), na.rm = TRUE)
  x <- curves$predictors[[term_name(inputs[[length(inputs)]])]]
  seen <- if (NCOL(x) == 1 && all(present)) present[, 1, drop = FALSE] else present
  x <- where(x, seen & is.finite(as.vector(x)))
  low <- column_minima(x)
  high <- -column_minima(-x)
  least_size <- function(x) column_minima(replace(abs(x), x == 0, NA))
  list(
    level = mean_of(curves$response), low = low, centre = colMeans(x, na.rm = TRUE), high = high,
    span = high - low, step = least_size(x - rep(low, each = nrow(x))), least = least_size(x),
    most = pmax(high, -low),
    dose = if (length(inputs) == 2) mean_of(curves$predictors[[term_name(inputs[[1]])]])
  )
}

column_minima <- function(x) {
  x[is.na(x)] <- Inf
  x[cbind(max.col(-t(x), "first"), seq_len(ncol(x)))]
}

# A matrix of starts for the `curves`, which `batch` holds for the engine. Fits are made from as
# many as `tries` nodes until one converges, and the best is the start; with none, the best node is.
search_starts <- function(model, curves, batch, plan, tries) {
  grid <- start_grids[[model$self_start$name]]
  given <- plan_starts(plan, NCOL(batch$responses))
  # Robust fits keep different points, so their deviances cannot rank one against another.
  if (plan$options$estimator == "robust") plan$options$estimator <- "ls"
  nodes <- fit_nodes(grid, survey_curves(curves, model$self_start$inputs), batch, plan, given)
  best <- list(estimates = given, deviance = rep(Inf, nrow(given)))
  open <- seq_len(nrow(given))
  for (try in seq_len(max(tries, 1))) {
    node <- max.col(-nodes$deviance[open, , drop = FALSE], "first")
    starts <- nodes$estimates[open + (node - 1) * nrow(given), , drop = FALSE]
    if (tries == 0) {
      return(starts)
    }
    nodes$deviance[cbind(open, node)] <- Inf
    fit <- refit_batch(batch_of_fits(batch, open), plan_of_fits(plan, open), starts)
    converged <- fit$status == "converged"
    better <- which(fit$deviance < best$deviance[open] * ifelse(converged, 1 + 1e-6, 1))
    best$estimates[open[better], ] <- fit$estimates[better, ]
    best$deviance[open[better]] <- fit$deviance[better]
    open <- open[!(converged & seq_along(open) %in% better)]
    if (length(open) == 0) break
  }
  in_reported_order(best$estimates, grid, given, plan)
}

# The `deviance` [fit, node], and the `estimates` of one node after another.
fit_nodes <- function(grid, survey, batch, plan, given) {
  wanting <- is.na(given)
  held <- seq_len(ncol(given)) %in% grid$held
  fits <- lapply(seq_len(nrow(grid$nodes)), function(i) {
    values <- suppressWarnings(grid$start(grid$nodes[i, , drop = FALSE], survey))
    starts <- vapply(values, rep_len, numeric(nrow(given)), nrow(given))
    refit_batch(batch, plan, replace(given, wanting, starts[wanting]), held, maxit = 4L, tol = 0.01)
  })
  deviance <- do.call(cbind, lapply(fits, `[[`, "deviance"))
  list(
    deviance = replace(deviance, is.na(deviance), Inf),
    estimates = do.call(rbind, lapply(fits, `[[`, "estimates"))
  )
}

in_reported_order <- function(estimates, grid, given, plan) {
  if (is.null(grid$swap)) {
    return(estimates)
  }
  swap <- grid$swap(estimates)
  swapped <- estimates[, swap$order, drop = FALSE]
  bounds <- plan_bounds(plan, nrow(given))
  moved <- swap$order != seq_along(swap$order)
  allowed <- is.na(given) & swapped >= bounds$lower & swapped <= bounds$upper
  rows <- which(swap$where & rowSums(!allowed[, moved, drop = FALSE]) == 0)
  estimates[rows, ] <- swapped[rows, ]
  estimates
}
