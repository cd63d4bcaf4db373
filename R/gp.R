#' Gaussian process regression
#'
#' Fits `y = trend + f(x) + noise`, where `f` is a Gaussian process, with no inducing points or
#' other approximation of the model. The kernel's parameters and the noise variance maximise the
#' marginal likelihood, by Newton steps with analytic gradients, on growing subsets and then on all
#' rows.
#'
#' The likelihood often has several maxima. So the search first scans lengthscales, periods and
#' noise, and climbs from the best few places: up to eight on small data, and one past 1,500 rows.
#' Rows that are copies of others, as in a bootstrap resample, count once in the search.
#'
#' Up to 6,000 rows the gradients are exact. Beyond that their traces are estimated from random
#' probes, by preconditioned conjugate gradients and in memory linear in the rows, so use
#' [set.seed()] to repeat a fit; that search ends with the first step that is expected to gain under
#' 0.001 for each row. Beyond 20,000 rows the log-likelihood is such an estimate too. In single
#' precision, on a card that is slow in double (as most desktop cards are), both limits are about a
#' third of that.
#'
#' @inheritParams gpu_kde
#' @param x Points, a row each: a numeric matrix, vector, data frame or [gpu_array()].
#' @param y A number for each row of `x`.
#' @param kernel A kernel, whose parameters are where the search starts, unless values that suit the
#'   data do better. `NULL` is a Gaussian kernel that measures each column in its own standard
#'   deviations, so that units do not matter.
#' @param noise_var One number, at least 0: the variance of the noise, or where its search starts.
#'   `NULL` chooses it from the data, and 0 stays 0. Or a number for each row: variances that are
#'   known, such as squared standard errors, and are not learnt. With a formula, they are looked up
#'   in `data` first.
#' @param weights `NULL`, or a positive number for each row, to which its noise variance is
#'   inversely proportional. `noise_var` is then that of a row of the mean weight.
#' @param trend `"constant"`, or `"linear"` for a plane in the columns of `x`, which predictions
#'   follow far from the data. It is fitted with the kernel, by generalised least squares.
#' @param mean One number: the value of a constant trend. `NULL` is the mean of `y`.
#' @param optimize `TRUE` or `FALSE`: learn the parameters?
#' @param fixed `NULL`, or the names of parameters that keep their values: `"noise_var"`, a kind
#'   such as `"lengthscale"`, or single ones as `coef(kernel)` names them.
#' @param ard `TRUE` or `FALSE`: learn a lengthscale for each column? Do so where some columns
#'   matter more than others, or where their units differ and `kernel` has only one. A `kernel` that
#'   has one for each column keeps them anyway.
#' @param method `"auto"`; `"cholesky"`, which is exact at any size that fits in memory; or `"cg"`.
#' @param tol One positive number: the relative residual of an iterative solve for the fit.
#' @param maxit A whole number: the most Newton steps on each subset.
#' @param precision `"double"` or `"single"`, for the products of the fit's iterative solves.
#'   Factors, residuals and predictions are always in double, and gradients that are estimated take
#'   single products wherever those are accurate enough.
#' @param ... With a formula, the other arguments.
#' @return A list of class `gpu_gp`, with `kernel`, `noise_var`, `mean`, `log_likelihood` and its
#'   standard error `log_likelihood_se` (0 if exact), `converged`, `iterations`, the data `x` and
#'   `y`, and `alpha`, the weight of each row in the predictive mean. A linear trend has `slopes`,
#'   and the value `mean` at the column means `x_center`. Where rows differ in their noise, each has
#'   `noise_var` times its `relative_noise`; for known variances, `noise_var` is their mean.
#'   `coef()` gives the parameters, and `vcov()` the approximate covariance of those that were
#'   learnt. `confint()` gives Wald intervals, on the log scale except for the trend. `logLik()`,
#'   `fitted()` and `residuals()` work as usual.
#' @seealso [predict.gpu_gp()], [gpu_kernel], [gpu_ksmooth()],
#'   `vignette("smoothing", package = "cudastat")`
#' @examples
#' fit <- gpu_gp(cars["speed"], cars$dist)
#' summary(fit)
#' predict(fit, data.frame(speed = c(10, 30)), interval = "prediction")
#' plot(fit)
#'
#' # Means whose standard errors are known.
#' means <- aggregate(Temp ~ Month, airquality, function(t) c(mean(t), var(t) / length(t)))
#' fit <- gpu_gp(Temp[, 1] ~ Month, means, noise_var = Temp[, 2], trend = "linear")
#' predict(fit, data.frame(Month = 6.5))
#' @export
gpu_gp <- function(x, ...) UseMethod("gpu_gp", dispatch_object(x, ...))

#' @rdname gpu_gp
#' @method gpu_gp default
#' @export
gpu_gp.default <- function(x, y, kernel = NULL, noise_var = NULL, mean = NULL, optimize = TRUE,
                           fixed = NULL, ard = FALSE, method = c("auto", "cholesky", "cg"),
                           tol = 1e-6, maxit = 100, precision = NULL, na.action = na.fail,
                           trend = c("constant", "linear"), weights = NULL, ...) {
  check_dots_empty(...)
  control <- list(
    method = check_choice(method), tol = check_number(tol, above = 0), maxit = check_count(maxit)
  )
  check_flag(optimize)
  trend <- check_choice(trend)
  if (trend == "linear" && (!is.null(mean) || is.character(fixed) && "mean" %in% fixed)) {
    abort("A linear `trend` learns its `mean`.")
  }
  use_cpu_if_small(x, NROW(x) <= 500 && NCOL(x) <= 10)
  data <- gp_data(x, y, noise_var, weights, precision, na.action)
  noise_var <- data$noise_var
  trend <- first_trend(data, trend, mean)
  data$x_center <- trend$x_center
  problem <- gp_problem(data, data$y - trend_at(trend, data$x), kernel, check_flag(ard), control)
  # The default kernel is learnt with one lengthscale, on columns that are scaled alike.
  scales <- if (is.null(kernel) && !ard) relative_scales(data$x, data$survey) else 1
  rows <- which(original_rows(data$x, data$y) == seq_along(data$y))
  lesson <- if (length(scales) > 1 || length(rows) < length(data$y)) {
    x <- t(t(take_rows(data$x, rows)) / scales)
    part <- list(
      x = x, survey = survey_columns(x), precision = data$precision,
      relative_noise = data$relative_noise[rows],
      x_center = if (!is.null(data$x_center)) data$x_center / scales
    )
    gp_problem(part, problem$y[rows], kernel, ard, control)
  } else {
    problem
  }
  table <- gp_parameters(lesson, noise_var, fixed, optimize)
  if (data$is_noise_known) table$free[table$leaf == 0] <- FALSE
  # With `optimize = FALSE`, what the user left open is still worth a quick look at the data.
  open <- if (optimize) table$free else ifelse(table$leaf == 0, is.null(noise_var), is.null(kernel))
  learnt <- gp_learn(lesson, table, gp_starts(lesson, table, open))
  state <- gp_state(lesson, learnt$table)
  if (length(scales) > 1) {
    state$kernel$lengthscale <- setNames(state$kernel$lengthscale * scales, colnames(data$x))
  }
  given <- gp_condition(problem, state)
  if (!is.null(given$trend)) trend <- shift_trend(trend, given$trend$change)
  new_fit("gpu_gp", data = data, c(
    state, given[c("alpha", "log_likelihood", "log_likelihood_se")],
    trend[c("mean", "slopes", "x_center")],
    list(
      trend_error = given$trend$error, relative_noise = data$relative_noise,
      converged = learnt$converged, iterations = learnt$iterations,
      information = learnt$information, df = sum(table$free) + trend$learnt, x = data$x,
      y = data$y, control = control, precision = data$precision
    )
  ))
}

#' @rdname gpu_gp
#' @method gpu_gp formula
#' @export
gpu_gp.formula <- function(formula, data = NULL, ..., noise_var = NULL, weights = NULL,
                           subset = NULL) {
  model <- read_formula(formula, data, c("noise_var", "weights"))
  fit <- gpu_gp.default(
    x = model$x, y = model$y, ..., noise_var = model$noise_var, weights = model$weights
  )
  with_formula(fit, model)
}

# smoother_data(), with one `noise_var` or NULL, and each row's `relative_noise` or NULL.
gp_data <- function(x, y, noise_var, weights, precision, na.action) {
  is_known <- length(noise_var) > 1
  if (is_known && !is.null(weights)) abort("With `weights`, `noise_var` must be one number.")
  data <- smoother_data(
    x,
    y = as_one_column(y), noise_var = if (is_known) as_one_column(noise_var), weights = weights,
    precision = precision, na.action = na.action
  )
  if (is_known) {
    if (min(data$noise_var) < 0) abort("`noise_var` must not be negative.")
    noise_var <- mean(data$noise_var)
    ratio <- if (noise_var > 0) data$noise_var / noise_var
  } else {
    if (!is.null(noise_var)) noise_var <- check_number(noise_var, min = 0)
    ratio <- if (!is.null(weights)) 1 / relative_weights(data$weights)
    if (any(ratio == Inf)) abort("`weights` must be positive: leave out the rows that have none.")
  }
  data[c("noise_var", "relative_noise")] <- list(noise_var, if (any(ratio != 1)) ratio)
  c(data, is_noise_known = is_known)
}

# The noise variance of each row of a fit or a problem, or one for all.
row_noise <- function(noise_var, rows) noise_var * (rows$relative_noise %||% 1)

# The data and settings that stay the same while the parameters change.
gp_problem <- function(data, y, kernel, ard, control) {
  variance <- if (any(y != 0)) mean(y^2) else 1
  if (variance < 1e-200 || variance > 1e200) abort("`y` is too large or too small: rescale it.")
  centre <- setNames(central_point(data$x, data$survey), colnames(data$x))
  sd <- survey_bulk(data$x, data$survey)$sd
  spread <- list(shared = median_distance(data$x), each = ifelse(sd > 0, sd * sqrt(length(sd)), 1))
  given <- !is.null(kernel)
  kernel <- if (given) check_kernel(kernel) else kernel_gaussian(spread[[1 + ard]], variance)
  kernel <- map_leaves(kernel, function(leaf, number) {
    for (field in intersect(c("lengthscale", "period"), names(leaf))) {
      expand <- length(leaf[[field]]) > 1 || (ard && field == "lengthscale")
      if (expand) leaf[[field]] <- setNames(per_column(leaf[[field]], centre, field), names(centre))
    }
    leaf
  })
  plan <- kernel_plan(kernel, centre)
  check_feature_range(plan, data$x, data$survey, data$precision, "x", data$na.action)
  c(control, list(
    x = unname(data$x), y = y, kernel = kernel, centre = centre, sd = sd, spread = spread,
    variance = variance, precision = data$precision, programs = new.env(),
    relative_noise = data$relative_noise, x_center = data$x_center,
    basis = if (!is.null(data$x_center)) trend_basis(data$x, data$x_center)
  ))
}

gp_subset <- function(problem, size) {
  rows <- spread_rows(length(problem$y), size)
  x <- problem$x[rows, , drop = FALSE]
  if (!is.null(problem$basis)) problem$basis <- trend_basis(x, problem$x_center)
  problem$x <- gpu_array(x, "double")
  problem$relative_noise <- problem$relative_noise[rows]
  problem$y <- problem$y[rows]
  problem
}

# kernel_parameters() with the noise as leaf 0, and whether each is `free` to be learnt.
gp_parameters <- function(problem, noise_var, fixed, optimize) {
  table <- rbind(kernel_parameters(problem$kernel), data.frame(
    leaf = 0, field = "noise_var", place = 1, value = noise_var %||% (problem$variance / 10),
    kind = "noise_var", name = "noise_var"
  ))
  if (!is.null(fixed) && !is.character(fixed)) refuse(fixed, "fixed", "names of parameters")
  known <- unique(c(table$kind, table$name))
  unknown <- setdiff(fixed, c(known, "mean"))
  if (length(unknown)) {
    abort("`fixed` names `", unknown[1], "`, which is not among ", toString(known, width = 99), ".")
  }
  held <- table$kind %in% fixed | table$name %in% fixed
  learnable <- table$value > 0 & !is_idle(problem, table) & length(problem$y) > 1
  table$free <- optimize & learnable & !held
  table
}

# The scales of constant columns change nothing.
is_idle <- function(problem, table) {
  constant <- problem$sd == 0
  is_scale <- table$field %in% c("lengthscale", "period")
  is_scale & ifelse(is_per_column(table), constant[table$place], all(constant))
}

is_per_column <- function(table) {
  key <- paste(table$leaf, table$field)
  key %in% key[duplicated(key)]
}

gp_state <- function(problem, table) {
  list(kernel = with_parameters(problem$kernel, table), noise_var = table$value[table$leaf == 0])
}

gp_matrix <- function(problem, state, precision = "double", wrt = NULL) {
  plan <- kernel_plan(state$kernel, problem$centre, wrt, problem$programs)
  ridge <- if (is.null(wrt)) row_noise(state$noise_var, problem) else 0
  new_kernel_matrix(problem$x, NULL, plan, ridge, precision, state$kernel)
}

# The matrix for iterative solves. Single products are no use where their error rivals the noise.
gp_iterative_matrix <- function(problem, state, precision) {
  k <- gp_matrix(problem, state)
  largest <- max(kernel_diagonal(k$x, k$plan))
  rounding <- machine_epsilon("single") * max(2 * sqrt(nrow(k)), 4 * max(abs(k$rows)))
  in_range <- abs(log10(largest)) < 10
  if (in_range && rounding * largest < min(k$ridge)) in_precision(k, precision) else k
}

# Use a Cholesky factor? The work takes `copies` of the matrix, and "auto" allows `most` rows, or
# where a factor is at a handicap, as many as take that long.
gp_is_exact <- function(problem, most, copies, work = slice_work()) {
  n <- length(problem$y)
  most <- most / factor_handicap(problem$precision, work)^(1 / 3)
  switch(problem$method,
    auto = n <= most && has_room_for(8 * copies * n^2),
    cholesky = TRUE,
    cg = FALSE
  )
}

refuse_indefinite <- function() {
  abort(
    "The kernel matrix is not positive definite. A larger `noise_var` may help.",
    kind = "numeric"
  )
}

# The weights of the predictive mean, the log-likelihood, and any fit_trend().
gp_condition <- function(problem, state) {
  if (gp_is_exact(problem, 20000, 2.2)) {
    exact <- exact_likelihood(problem, state) %||% refuse_indefinite()
    return(list(
      alpha = as.vector(exact$alpha), log_likelihood = exact$value, log_likelihood_se = 0,
      trend = exact$trend
    ))
  }
  k <- gp_iterative_matrix(problem, state, problem$precision)
  probed <- probe_solve(k, problem$y)
  solve_for <- function(b, tol) kernel_cg(k, b, tol, 1000, probed$preconditioner)$x
  left <- problem$y - as.vector(double_product(in_precision(k, "double"))(probed$alpha))
  alpha <- as.vector(probed$alpha)
  ratio <- problem$tol * sqrt(sum(problem$y^2) / sum(left^2))
  if (isTRUE(ratio < 1)) alpha <- alpha + as.vector(solve_for(left, ratio))
  trend <- NULL
  if (!is.null(problem$basis)) {
    solved <- solve_for(problem$basis$q, problem$tol)
    trend <- fit_trend(problem$basis, alpha, solved) %||% refuse_indefinite()
    alpha <- trend$alpha
  }
  logs <- log_determinant_estimates(probed)
  list(
    alpha = alpha, log_likelihood = gaussian_log_likelihood(problem$y, alpha, mean(logs)),
    log_likelihood_se = sd(logs) / sqrt(length(logs)) / 2, trend = trend
  )
}
