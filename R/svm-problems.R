# The quadratic programs of a support vector machine, in the form of inst/maths/svm.h.
#
# A `task` has its rows sorted by class: the `type`, the `counts` of rows in each class, and for
# each row its `weights`, `folds` and any numeric `y`; also `nu`, `epsilon` and `tolerance`. A
# problem is a pair of classes, or else all rows, in one `variant`: a `cost`, and a `fold` to leave
# out, or 0. Regression has each row on both sides, and one-class has no second side.

is_svm_regression <- function(type) endsWith(type, "regression")
is_svm_classification <- function(type) type %in% c("C-classification", "nu-classification")

# Does each side keep its own sum?
is_by_side <- function(task) startsWith(task$type, "nu")

# A column for each pair, in the order 1/2, 1/3, ..., 2/3, ...
class_pairs <- function(classes) {
  later <- rev(seq_len(classes - 1))
  rbind(rep(seq_len(classes - 1), later), sequence(later, seq_len(classes - 1) + 1L))
}

# Matrices with a row for each side and a column for each problem: the side's `class`, its `count`
# of rows from `first`, and the `place` in the results where they start. The problems of one `pair`
# are adjacent.
svm_problems <- function(task, variants) {
  n <- sum(task$counts)
  classifies <- is_svm_classification(task$type)
  classes <- if (classifies) class_pairs(length(task$counts)) else rbind(1L, 1L)
  slots <- if (classifies) rbind(classes[2, ] - 1L, classes[1, ]) else rbind(1L, 2L)
  shape <- c(n, max(slots), length(variants$cost))
  if (prod(shape) > 2^30) abort("The rows, classes, folds and costs make over 2^30 coefficients.")
  pair <- rep(seq_len(ncol(classes)), each = length(variants$cost))
  variant <- rep(seq_len(length(variants$cost)), ncol(classes))
  class <- classes[, pair, drop = FALSE]
  count <- matrix(task$counts[class], 2)
  if (task$type == "one-classification") count[2, ] <- 0L
  first <- matrix((cumsum(task$counts) - task$counts + 1L)[class], 2)
  place <- first + n * (slots[, pair] - 1L + shape[2] * rep(variant - 1L, each = 2))
  structure(shape = shape, list(
    number = seq_along(pair), pair = pair, cost = variants$cost[variant],
    fold = variants$fold[variant], class = class, count = count, first = first, place = place,
    size = count[1, ] + count[2, ]
  ))
}

take_problems <- function(problems, which) {
  lapply(problems, function(part) if (is.matrix(part)) part[, which, drop = FALSE] else part[which])
}

# The variables of all `problems`, end to end, at a feasible start that lacks its kernel's term.
svm_variables <- function(task, problems) {
  count <- problems$count
  row <- sequence(count, problems$first)
  sign <- rep(rep(c(1, -1), ncol(count)), count)
  bound <- task$weights[row] * rep(c(1, -1) * rep(problems$cost, each = 2), count)
  if (any(problems$fold > 0)) bound[task$folds[row] == rep(problems$fold, problems$size)] <- 0
  linear <- switch(task$type,
    "C-classification" = -sign,
    "eps-regression" = task$epsilon * sign - task$y[row],
    "nu-regression" = -task$y[row],
    numeric(length(row))
  )
  beta <- if (is.null(task$nu)) numeric(length(row)) else sign * nu_start(task, abs(bound), count)
  list(row = row, bound = bound, linear = linear, beta = beta, gradient = linear)
}

# Fills each side from its start, until it holds the share `nu` of the rows' total bound.
nu_start <- function(task, room, count) {
  ends <- cumsum(count)
  sides <- Map(function(end, size) room[end - size + seq_len(size)], ends, count)
  totals <- matrix(vapply(sides, sum, 0), 2)
  # What a fold leaves of a class may be too little for its share.
  quota <- switch(task$type,
    "nu-classification" = pmin(task$nu * colSums(totals) / 2, totals[1, ], totals[2, ]),
    "nu-regression" = task$nu * totals[1, ] / 2,
    task$nu * totals[1, ]
  )
  fill <- function(side, quota) pmin(side, pmax(quota - (cumsum(side) - side), 0))
  unlist(Map(fill, sides, rep(quota, each = 2)))
}

# The unit in which a problem's gap meets the tolerance. The margin of nu-classification comes out
# of its solution, and is then scaled to 1.
svm_margin <- function(task, standing) {
  if (task$type != "nu-classification") {
    return(rep(1, ncol(standing)))
  }
  pmax((standing["first", ] - standing["second", ]) / 2, least_svm_margin)
}

least_svm_margin <- 1e-4

# For each variant, the `coefs` in e1071's layout, and with a column for each variant each pair's
# `rho`, `objective` and `gap`. `held_out` is like `coefs`: the decision values of rows left out.
solve_svm <- function(task, points, variants) {
  problems <- svm_problems(task, variants)
  shape <- attr(problems, "shape")
  coefs <- array(0, shape)
  held_out <- if (any(variants$fold > 0)) matrix(0, shape[1], shape[2])
  report <- matrix(0, 5, length(problems$pair), dimnames = list(
    c("rho", "objective", "gap", "margin", "converged"), NULL
  ))
  record <- function(done, variables, standing, converged) {
    margin <- svm_margin(task, standing)
    rho <- (standing["first", ] + standing["second", ]) / 2
    place <- sequence(done$count, done$place)
    unit <- if (all(margin == 1)) 1 else rep(margin, done$size)
    coefs[place] <<- variables$beta / unit
    if (!is.null(held_out)) {
      is_left_out <- task$folds[variables$row] == rep(done$fold, done$size)
      decision <- (variables$gradient - variables$linear - rep(rho, done$size)) / unit
      held_out[(place[is_left_out] - 1) %% length(held_out) + 1] <<- decision[is_left_out]
    }
    report[, done$number] <<- rbind(
      rho / margin, standing["objective", ] / margin^2, standing["gap", ] / margin, margin,
      converged
    )
  }
  descend_in_batches(task, points, problems, record)
  one_variant <- function(variant) {
    own <- matrix(coefs[, , variant], shape[1])
    if (is_svm_classification(task$type)) own else cbind(rowSums(own))
  }
  c(
    list(coefs = lapply(seq_len(shape[3]), one_variant), held_out = held_out),
    lapply(setNames(nm = rownames(report)), function(name) t(matrix(report[name, ], shape[3])))
  )
}
