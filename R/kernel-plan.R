# Turns a kernel into what the engine takes. Points become features, in groups; each group gives a
# pair of points one measure, a squared distance or a dot product; and the kernel is a function of
# the measures, built in or compiled.

# One less than the engine takes, which leaves a group for derivatives.
most_kernel_groups <- 7

# A column for each feature, with the fields of cs_feature.
feature_recipe <- function(columns, centre, scale, period = 0, phase = 0) {
  rbind(columns - 1, centre, scale, period, phase, deparse.level = 0)
}

# A parameter with a value for each column. Names, where both sides have them, decide the order.
per_column <- function(values, centre, arg) {
  if (!length(values) %in% c(1, length(centre))) {
    abort("`", arg, "` has ", length(values), " values, for ", length(centre), " columns.")
  }
  order <- match(names(centre), names(values))
  by_name <- length(order) == length(values) && !anyNA(order) && !anyDuplicated(order)
  if (by_name) values[order] else rep_len(values, length(centre))
}

# The features whose squared distance, times `factor`, a stationary kernel is a function of. A
# periodic kernel is a Gaussian one on points that are wrapped around a circle.
leaf_recipe <- function(leaf, centre, factor = 1, columns = seq_along(centre)) {
  scale <- sqrt(factor) / per_column(leaf$lengthscale, centre, "lengthscale")[columns]
  if (leaf$family != "periodic") {
    return(feature_recipe(columns, centre[columns], scale))
  }
  period <- per_column(leaf$period, centre, "period")[columns]
  wrapped <- function(phase) feature_recipe(columns, centre[columns], scale, period, phase)
  cbind(wrapped(0), wrapped(0.25))
}

one_group_plan <- function(shape, features, scale = 1) {
  list(shape = shape, scale = scale, features = features, ends = ncol(features), dots = FALSE)
}

# The built-in shapes work in powers of two.
built_in_plan <- function(kernel, centre) {
  if (kernel$family == "matern") {
    features <- leaf_recipe(kernel, centre, 2 * kernel$nu / log(2)^2)
    one_group_plan(paste0("matern", 2 * kernel$nu), features, kernel$variance)
  } else {
    one_group_plan("gaussian", leaf_recipe(kernel, centre, 1 / (2 * log(2))), kernel$variance)
  }
}

# `centre` is a point amid the data. With `wrt`, a row of kernel_parameters() and for a period also
# a `column`, the plan is for the derivative by that parameter's logarithm. `programs` is an
# environment that keeps compiled expressions while only this kernel's parameters change.
kernel_plan <- function(kernel, centre, wrt = NULL, programs = new.env()) {
  if (is.null(wrt) && kernel$family %in% c("gaussian", "matern", "periodic")) {
    return(built_in_plan(kernel, centre))
  }
  draft <- list2env(list(
    centre = centre, wrt = wrt, leaves = 0, groups = list(), dots = logical(),
    numbers = c(nudge = 0), functions = new.env(parent = baseenv())
  ))
  code <- kernel_code(kernel, draft)
  groups <- length(draft$groups)
  if (groups > most_kernel_groups + !is.null(wrt)) {
    abort("`kernel` uses ", groups, " different distances; the most is ", most_kernel_groups, ".")
  }
  key <- deparse1(code)
  program <- programs[[key]] <- programs[[key]] %||% compile_expression(
    code, sprintf("g%d", seq_len(groups)), draft$numbers,
    wrt = if (!is.null(wrt)) "nudge" else character(), env = draft$functions, arg = "kernel"
  )
  program$numbers[seq_along(draft$numbers)] <- draft$numbers
  list(
    shape = "formula", scale = 1, features = do.call(cbind, draft$groups),
    ends = cumsum(vapply(draft$groups, ncol, 1L)), dots = draft$dots, program = program
  )
}

kernel_code <- function(kernel, draft) {
  if (is.null(kernel$parts)) {
    draft$leaves <- draft$leaves + 1
    return(leaf_code(kernel, draft))
  }
  operator <- if (kernel$family == "sum") "+" else "*"
  Reduce(function(a, b) call(operator, a, b), lapply(kernel$parts, kernel_code, draft))
}

leaf_code <- function(leaf, draft) {
  value <- function(field) parameter_code(leaf, field, 1, draft)
  square <- if (!is.null(leaf$lengthscale)) square_code(leaf, draft)
  switch(leaf$family,
    constant = value("variance"),
    gaussian = ,
    periodic = bquote(.(value("variance")) * exp(-0.5 * .(square))),
    matern = bquote(.(value("variance")) * .(matern_code(leaf$nu, square))),
    epanechnikov = bquote(pmax(0, 1 - .(square))),
    polynomial = bquote(
      (.(value("scale")) * .(dot_code(draft)) + .(value("offset")))^.(leaf$degree)
    ),
    linear = dot_code(draft),
    formula = formula_code(leaf, draft),
    abort_damaged("kernel", "its family is not known")
  )
}

matern_code <- function(nu, square) {
  r <- bquote(sqrt(.(2 * nu) * .(square)))
  factor <- list(1, bquote(1 + .(r)), bquote(1 + .(r) + 5 / 3 * .(square)))[[nu + 0.5]]
  bquote(.(factor) * exp(-.(r)))
}

# The formula becomes a function, which keeps its names and its environment apart from the others'.
formula_code <- function(leaf, draft) {
  used <- all.vars(leaf$formula)
  centred <- feature_recipe(seq_along(draft$centre), draft$centre, 1)
  arguments <- c(
    d = if ("d" %in% used) call("sqrt", group_code(centred, draft)),
    dot = if ("dot" %in% used) dot_code(draft),
    lapply(
      setNames(seq_along(leaf$parameters), names(leaf$parameters)),
      function(place) parameter_code(leaf, "parameters", place, draft)
    )
  )
  name <- paste0("formula", draft$leaves)
  formals <- lapply(arguments, function(argument) 0)
  draft$functions[[name]] <- as.function(c(formals, leaf$formula[[2]]), environment(leaf$formula))
  as.call(c(as.name(name), arguments))
}

group_code <- function(recipe, draft, dot = FALSE, share = TRUE) {
  same <- share & draft$dots == dot & vapply(draft$groups, identical, NA, recipe)
  if (!any(same)) {
    draft$groups <- c(draft$groups, list(recipe))
    draft$dots <- c(draft$dots, dot)
  }
  as.name(paste0("g", which(c(same, TRUE))[1]))
}

dot_code <- function(draft) group_code(feature_recipe(seq_along(draft$centre), 0, 1), draft, TRUE)

number_code <- function(value, draft) {
  name <- paste0("p", length(draft$numbers))
  draft$numbers[[name]] <- value
  as.name(name)
}

# A derivative is the one by `nudge`, at 0, of code in which `nudge` moves a parameter's logarithm.
is_nudged <- function(draft, field) {
  !is.null(draft$wrt) && draft$wrt$leaf == draft$leaves && draft$wrt$field == field
}

parameter_code <- function(leaf, field, place, draft) {
  code <- number_code(leaf[[field]][[place]], draft)
  if (is_nudged(draft, field) && draft$wrt$place == place) bquote(.(code) * (1 + nudge)) else code
}

square_code <- function(leaf, draft) {
  centre <- draft$centre
  square <- group_code(leaf_recipe(leaf, centre), draft)
  if (is_nudged(draft, "period")) {
    column <- draft$wrt$column
    scale <- 1 / per_column(leaf$period, centre, "period")[column]
    recipe <- feature_recipe(column, centre[column], scale)
    turns <- call("sqrt", group_code(recipe, draft, share = FALSE))
    factor <- number_code(4 * pi / per_column(leaf$lengthscale, centre)[[column]]^2, draft)
    return(bquote(.(square) - nudge * .(factor) * .(turns) * sin(2 * pi * .(turns))))
  }
  if (!is_nudged(draft, "lengthscale")) {
    return(square)
  }
  part <- square
  if (length(leaf$lengthscale) > 1) {
    part <- group_code(leaf_recipe(leaf, centre, columns = draft$wrt$place), draft, share = FALSE)
  }
  bquote(.(square) - nudge * 2 * .(part))
}

kernel_features <- function(x, plan, precision) {
  .Call(ffi_kernel_features, list(x = x, features = plan$features, precision = precision))
}

# The plan for `kernel` on points such as `x`, which has this `survey` unless it has no rows.
plan_for_points <- function(kernel, x, survey, names = colnames(x)) {
  plan_at <- function(centre) kernel_plan(kernel, setNames(centre, names))
  if (is.null(survey)) {
    return(plan_at(numeric(ncol(x))))
  }
  # Points within a few lengthscales of their mean lose nothing to it, and need no closer look.
  if (kernel$family %in% c("gaussian", "matern")) {
    plan <- plan_at(survey$mean)
    if (isTRUE(all(survey$sd * plan$features[3, ] < 10))) {
      return(plan)
    }
  }
  plan_at(central_point(x, survey))
}

# Refuses points whose features, or their squared distances, would overflow. `survey` may be NULL.
check_feature_range <- function(plan, x, survey, precision, arg, omitted = NULL) {
  if (is.null(survey)) {
    return()
  }
  recipe <- plan$features
  columns <- recipe[1, ] + 1
  reach <- pmax(abs(survey$min[columns] - recipe[2, ]), abs(survey$max[columns] - recipe[2, ]))
  reach[recipe[4, ] != 0] <- 1
  if (!isTRUE(sum((reach * recipe[3, ])^2) < if (precision == "single") 1e37 else 1e307)) {
    widest <- columns[which.max(reach * recipe[3, ])]
    abort(
      "`", arg, "` spreads too far, beside the kernel's scale, for ", precision, " precision: ",
      describe_far_value(x, survey, arg, widest, omitted), ".",
      kind = "numeric"
    )
  }
}

# The kernel between each row of `x` and itself, as a plain vector.
kernel_diagonal <- function(x, plan) {
  if (plan$shape != "formula") {
    return(rep(plan$scale, nrow(x)))
  }
  measures <- matrix(0, nrow(x), length(plan$dots))
  if (any(plan$dots)) measures[, plan$dots] <- rowSums(as_plain(x)^2)
  values <- evaluate_expression(plan$program, measures)
  values[, ncol(values)]
}
