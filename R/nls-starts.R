#' Self-starting models
#'
#' [gpu_nls()] needs no `start` when the right side of its formula is one call of a self-starting
#' model, with a name for each parameter. Values that are given in `start` or `fixed` are used, and
#' only the others are found.
#'
#' The ten models of stats find their starts for all curves at once: [SSasymp()], [SSasympOff()],
#' [SSasympOrig()], [SSbiexp()], [SSfol()], [SSfpl()], [SSgompertz()], [SSlogis()], [SSmicmen()] and
#' [SSweibull()]. Where two sets of parameters give the same curve, the result has `lrc1 > lrc2` for
#' `SSbiexp` and `lKa > lKe` for `SSfol`, unless starts or bounds say otherwise. `iterations` does
#' not count the steps of the search for a start.
#'
#' A model of your own is made by [selfStart()], from a formula or a function. Its value may use the
#' functions that [gpu_map()] knows; code for its gradient is ignored. Its `initial` function is
#' called in R for each curve, on that curve's complete rows, so it limits the speed. Where it
#' fails, that fit is `"unusable"`, and one warning says how many failed and why.
#'
#' @return [gpu_nls()] returns its usual table, whose parameters have the names given in the model's
#'   call.
#' @seealso [gpu_nls()]
#' @examples
#' gpu_nls(conc ~ SSfol(Dose, Time, lKe, lKa, lCl), Theoph, by = "Subject")
#'
#' power <- selfStart(~ a * x^b, parameters = c("a", "b"), function(mCall, data, LHS, ...) {
#'   line <- coef(lm(log(y) ~ log(x), sortedXyData(mCall[["x"]], LHS, data)))
#'   setNames(c(exp(line[[1]]), line[[2]]), mCall[c("a", "b")])
#' })
#' gpu_nls(circumference ~ power(age, size, exponent), Orange, by = "Tree")
#' @name gpu_nls_starts
NULL

# The engine starts these by itself, within the launch that fits them.
engine_guesses <- c("SSlogis", "SSfpl", "SSmicmen")

# The plan, with the starts that it lacked.
with_self_starts <- function(plan, model, curves) {
  if (is.null(model$self_start) || model$guess != "none") {
    return(plan)
  }
  starts <- plan_starts(plan, model$layout$fits)
  fits <- which(rowSums(is.na(starts)) > 0)
  given <- starts[fits, , drop = FALSE]
  starts[fits, ] <- if (is.null(model$self_start$name)) {
    ifelse(is.na(given), users_starts(model, curves, fits), given)
  } else {
    by_curve_blocks(curves, model$layout, fits, ncol(starts), cells = 2^22, function(some, at) {
      own <- plan_of_fits(plan, fits[at])
      search_starts(model, some, curve_batch(model, some), own, tries = 3)
    })
  }
  with_starts(plan, starts)
}

# Calls the `initial` function of the user's model on each of the `fits`, as nls() would.
users_starts <- function(model, curves, fits) {
  guess <- model$self_start
  parameters <- setNames(lapply(guess$parameters, as.name), guess$roles)
  call <- c(list(quote(model)), c(guess$inputs, parameters))
  data_of <- curve_frames(model, curves)
  failures <- character(length(fits))
  starts <- vapply(seq_along(fits), FUN.VALUE = numeric(length(parameters)), function(i) {
    tryCatch(
      initial_values(guess, suppressWarnings(
        getInitial(guess$model, data_of(fits[i]), mCall = call, LHS = model$response)
      )),
      error = function(e) {
        failures[i] <<- paste0(conditionMessage(e), " ")
        rep(NA_real_, length(parameters))
      }
    )
  })
  failures <- failures[nzchar(failures)]
  if (length(failures)) {
    warn(
      "The model's `initial` function failed for ", length(failures), " of ", length(fits),
      " curves, first with: ", trimws(failures[1]),
      kind = "convergence"
    )
  }
  matrix(starts, length(fits), length(parameters), byrow = TRUE)
}

initial_values <- function(guess, values) {
  values <- if (is.list(values)) unlist(lapply(values, unname)) else c(values)
  names <- Find(function(names) all(names %in% names(values)), guess[c("parameters", "roles")])
  if (!is.null(names)) values <- values[names]
  if (!is.numeric(values) || length(values) != length(guess$roles) || !all(is.finite(values))) {
    stop("it did not give a finite number for each of ", toString(guess$parameters))
  }
  as.double(values)
}

# A function that gives one fit's complete rows as a data frame, with the constants of its call.
curve_frames <- function(model, curves) {
  layout <- model$layout
  named <- unlist(lapply(c(model$response, model$self_start$inputs), all.vars))
  constants <- mget(setdiff(named, names(model$variables)), model$env, "numeric", list(NULL), TRUE)
  variables <- c(lapply(model$variables, on_host), constants[lengths(constants) == 1])
  variables <- lapply(variables, fill_points, layout$points)
  curves$weights <- weights_by_point(curves$weights, layout$points)
  present <- present_points(curves)
  groups <- if (!is.null(layout$group)) {
    split(which(present), factor(layout$group[present], seq_len(layout$fits)))
  }
  function(fit) {
    rows <- if (is.null(groups)) which(present[, fit]) else groups[[fit]]
    list2DF(lapply(variables, function(x) if (NCOL(x) == 1) x[rows] else x[rows, fit]))
  }
}

# Looks again at the fits of the engine's `table`, a list of columns or a device matrix, that did
# not converge.
review_unconverged <- function(table, plan, model, curves) {
  status <- if (is.list(table)) table[[length(table)]] else table[, ncol(table)]
  fits <- unname(which(unclass(on_host(status)) != 1L))
  if (length(fits) == 0 || plan$options$maxit == 0) {
    return(table)
  }
  rows <- if (is.list(table)) {
    do.call(cbind, lapply(table, `[`, fits))
  } else {
    as_plain(table[fits, , drop = FALSE])
  }
  colnames(rows) <- fit_column_names(plan$options, "nobs")
  plan <- plan_of_fits(plan, fits)
  reviewed <- without_unmoved(rows, plan)
  if (model$guess != "none") reviewed <- fit_again(reviewed, plan, model, curves, fits)
  if (identical(reviewed, rows)) table else replace_fits(table, fits, reviewed)
}

replace_fits <- function(table, fits, rows) {
  if (!is.list(table)) {
    table[fits, ] <- unname(rows)
    return(table)
  }
  for (j in seq_along(table)) {
    column <- table[[j]]
    values <- as.vector(rows[, j], typeof(column))
    table[[j]][fits] <- if (is.factor(column)) levels(column)[values] else values
  }
  table
}

# A parameter that is still at its start is no estimate, and a fit with no other has no deviance.
without_unmoved <- function(rows, plan) {
  bounds <- plan_bounds(plan, nrow(rows))
  starts <- pmin(pmax(plan_starts(plan, nrow(rows)), bounds$lower), bounds$upper)
  free <- free_parameters(plan, seq_len(nrow(rows)))
  moves <- abs(rows[, colnames(starts), drop = FALSE] - starts)
  unmoved <- free & !is.na(moves) & moves <= 1e-7 * abs(starts)
  idle <- rowSums(unmoved) > 0 & rowSums(free & !unmoved) == 0
  # One that rests on a bound while the others move is where it should be.
  unmoved <- unmoved & (idle | (starts > bounds$lower & starts < bounds$upper))
  rows[, colnames(starts)][unmoved] <- NA
  if (plan$options$se != "none") rows[, paste0("se_", colnames(starts))][unmoved] <- NA
  rows[idle, "deviance"] <- NA
  rows
}

# The engine's own guess is quick and coarse. Where it led nowhere, a fit starts again from the
# search, and keeps that result if it is no worse.
fit_again <- function(rows, plan, model, curves, fits) {
  again <- by_curve_blocks(curves, model$layout, fits, ncol(rows), function(some, at) {
    batch <- replace(curve_batch(model, some), "guess", "none")
    own <- plan_of_fits(plan, at)
    starts <- search_starts(model, some, batch, own, tries = 0)
    do.call(cbind, run_curves(batch, with_starts(own, starts)))
  })
  colnames(again) <- colnames(rows)
  worse <- again[, "deviance"] > rows[, "deviance"] * (1 + 1e-6)
  better <- again[, "status"] == 1 & !worse %in% TRUE
  rows[better, ] <- again[better, ]
  rows
}
