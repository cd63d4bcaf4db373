#' The likelihood of a Boltzmann machine
#'
#' `gpu_log_partition()` finds the log of the partition function, the constant that normalises a
#' machine's probabilities, and `logLik()` uses it. Both work in double precision.
#'
#' A machine has two sides: its visible and its hidden units, or in a deep machine its odd and its
#' even layers. The exact method sums over every state of the smaller side, which may have up to 25
#' binary units. Annealed importance sampling (AIS) carries chains from a simple distribution to the
#' fitted one, through powers of the smaller side's marginal distribution, so that every mode is
#' present from the start. Past 64 units on that side it also takes the usual path from independent
#' visible units, and keeps the better estimate. There is a warning when a few chains carry nearly
#' all the weight.
#'
#' For a deep machine `logLik()` is exact where the even hidden layers have at most 12 units in all.
#' Otherwise it gives the mean-field lower bound, and says so in the attribute `bound`.
#'
#' @param fit,object A fit from [gpu_rbm()] or [gpu_dbm()].
#' @param method `"ais"` or `"exact"`. For `logLik()`, `NULL` chooses the exact method if the
#'   smaller side has at most 20 units.
#' @param steps,chains Whole numbers: how many distributions AIS passes through, and how many chains
#'   it runs.
#' @param newdata Rows to find the likelihood of, with no missing values. The default for a
#'   restricted machine is its own data.
#' @param ... `steps` and `chains`.
#' @return `gpu_log_partition()` returns a list of the `value` and its standard error `se`, which is
#'   0 for the exact method. `logLik()` returns a `logLik` object, the sum over rows, with the
#'   attribute `se` too.
#' @seealso [predict.gpu_rbm()]
#' @examples
#' set.seed(1)
#' bars <- t(replicate(500, rep(rbinom(4, 1, 0.5), each = 4)))
#' fit <- gpu_rbm(bars, hidden = 6, epochs = 30)
#' gpu_log_partition(fit, "exact")$value
#' unlist(gpu_log_partition(fit, steps = 500))
#' logLik(fit) / nrow(bars)
#' @export
gpu_log_partition <- function(fit, method = c("ais", "exact"), steps = 10000, chains = 100) {
  layer <- layer_on_device(whole_machine(fit), "double")
  if (check_choice(method) == "ais") {
    return(annealed_log_partition(layer, check_count(steps), check_count(chains, min = 2)))
  }
  if (units_to_visit(layer) > 25) {
    abort("The exact method takes up to 25 units, not ", units_to_visit(layer), ": use \"ais\".")
  }
  list(value = exact_log_partition(layer), se = 0)
}

whole_machine <- function(fit) {
  if (inherits(fit, "gpu_dbm")) {
    return(join_layers(check_stack(fit)))
  }
  if (!inherits(fit, "gpu_rbm")) refuse(fit, "fit", "a fit from gpu_rbm() or gpu_dbm()")
  unclass(check_rbm(fit))
}

units_to_visit <- function(layer) {
  if (layer$visible == "gaussian") ncol(layer$weights) else min(dim(layer$weights))
}

softplus <- function(x) -plogis(-x, log.p = TRUE)

log_sum_exp <- function(x) {
  top <- max(x)
  top + log(sum(exp(x - top)))
}

# The log of the sum, or the integral, over the values of a visible unit with this input.
summed_out <- function(input, visible) {
  if (visible == "gaussian") input^2 / 2 + log(2 * pi) / 2 else softplus(input)
}

# The binary digits of `numbers`, a column each.
binary_states <- function(units, numbers = seq_len(2^units) - 1) {
  outer(2^(seq_len(units) - 1), numbers, function(place, number) number %/% place %% 2)
}

# The same machine, with the side whose states are to be visited as its hidden one.
smaller_side_hidden <- function(layer) {
  if (units_to_visit(layer) < ncol(layer$weights)) {
    layer[layer_parameters] <- list(t(layer$weights), layer$hidden_bias, layer$visible_bias)
  }
  layer
}

# The first units take all their states at once, and the others one state after another.
exact_log_partition <- function(layer) {
  layer <- smaller_side_hidden(layer)
  units <- ncol(layer$weights)
  first <- max(1, min(units, floor(log2(2^23 / max(32, nrow(layer$weights))))))
  states <- rbind(binary_states(first), matrix(0, units - first, 2^first))
  input <- visible_input(layer, states)
  bias <- c(crossprod(states, layer$hidden_bias))
  count <- 2^(units - first)
  report <- progress_bar("Summing")
  log_sum_exp(vapply(seq_len(count) - 1, function(number) {
    report(number / count)
    others <- binary_states(units, number * 2^first)
    terms <- summed_out(input + c(layer$weights %*% others), layer$visible)
    log_sum_exp(colSums(terms) + bias) + sum(layer$hidden_bias * c(others))
  }, 0))
}

# For each column of `visible`, its log probability plus the log partition function.
log_weights <- function(layer, visible) {
  own <- layer$visible_bias * visible
  if (layer$visible == "gaussian") own <- own - visible^2 / 2 - log(layer$scale)
  colSums(own) + colSums(softplus(hidden_input(layer, visible)))
}

# The same for rows of data; `weigh` takes the layer on the device and states.
data_log_weights <- function(layer, x, weigh = log_weights) {
  on_device <- layer_on_device(layer, "double")
  by_row_blocks(x, sum(dim(layer$weights)), function(block) {
    cbind(as.vector(weigh(on_device, as_states(block, layer, "double"))))
  })
}

most_exact_units <- 12

deep_log_weights <- function(joined, states) {
  rest <- given_data(joined, states)
  own <- colSums(joined$visible_bias[seq_len(nrow(states))] * states)
  units <- nrow(rest$weights)
  if (units > most_exact_units) {
    even <- mean_field_states(rest, sweeps = 30)$even
    entropy <- function(p) if (p > 0 && p < 1) -p * log(p) - (1 - p) * log1p(-p) else 0
    return(own + log_weights(rest, even) + colSums(gpu_map(entropy, even)))
  }
  total <- NULL
  for (number in seq_len(2^units) - 1) {
    term <- log_weights(rest, matrix(binary_states(units, number), units, ncol(states)))
    total <- if (is.null(total)) term else total + softplus(term - total)
  }
  own + total
}

as_log_lik <- function(fit, log_weight, rows, method, df, ...) {
  unknown <- setdiff(...names(), c("", NA, "steps", "chains"))
  if (length(unknown)) abort("Unused argument: `", unknown[1], "`.")
  method <- method %||% if (units_to_visit(whole_machine(fit)) <= 20) "exact" else "ais"
  partition <- gpu_log_partition(fit, method, ...)
  structure(log_weight - rows * partition$value,
    df = df, nobs = rows, se = rows * partition$se, class = "logLik"
  )
}

likelihood_data <- function(object, newdata, layer) {
  newdata <- visible_inputs(object, newdata, layer)
  survey <- check_finite(newdata)
  if (layer$visible == "binary" && (min(survey$min) < 0 || max(survey$max) > 1)) {
    abort("Binary visible units need `newdata` between 0 and 1.")
  }
  newdata
}

#' @rdname gpu_log_partition
#' @export
logLik.gpu_rbm <- function(object, newdata = NULL, method = NULL, ...) {
  layer <- whole_machine(check_model(object, "log_weight"))
  df <- sum(lengths(layer[layer_parameters]))
  if (is.null(newdata)) {
    return(as_log_lik(object, object$log_weight, object$nobs, method, df, ...))
  }
  newdata <- likelihood_data(object, newdata, layer)
  as_log_lik(object, sum(data_log_weights(layer, newdata)), nrow(newdata), method, df, ...)
}

#' @rdname gpu_log_partition
#' @export
logLik.gpu_dbm <- function(object, newdata, method = NULL, ...) {
  joined <- whole_machine(object)
  newdata <- likelihood_data(object, newdata, object$layers[[1]])
  df <- sum(dim(joined$weights), vapply(object$layers, function(layer) length(layer$weights), 0))
  log_weight <- sum(data_log_weights(joined, newdata, deep_log_weights))
  structure(as_log_lik(object, log_weight, nrow(newdata), method, df, ...),
    bound = sum(joined$sides$even > 0) > most_exact_units
  )
}
