# What gpu_svm() learns from rows that it leaves out: its cost and gamma, and its probabilities.

# A random fold for each of a task's rows, dealt in turn so that each class is spread evenly.
svm_folds <- function(counts, folds) {
  n <- sum(counts)
  shuffled <- order(rep(seq_along(counts), counts), stats::runif(n))
  replace(integer(n), shuffled, rep_len(seq_len(folds), n))
}

# The places of the `best` cost and gamma, and the `fields` that report the search. Ties go to the
# smoother machine.
search_svm <- function(task, inputs, kernels, gamma, cost, cross, precision) {
  task$folds <- svm_folds(task$counts, cross)
  variants <- list(cost = rep(cost, each = cross), fold = rep(seq_len(cross), length(cost)))
  progress <- progress_bar("Cross-validating")
  losses <- matrix(nrow = cross, vapply(seq_along(kernels), function(i) {
    progress((i - 1) / length(kernels))
    points <- svm_points(task, inputs, kernels[[i]], cost, precision)
    solved <- solve_svm(task, points, variants)
    vapply(seq_along(variants$fold), function(variant) {
      fold_loss(task, points, svm_machine(task, solved, variant), variants$fold[variant])
    }, 0)
  }, variants$cost))
  shares <- proportions(c(rowsum(task$weights, task$folds)))
  tuning <- data.frame(
    cost = cost, gamma = rep(gamma, each = length(cost)), error = colSums(shares * losses),
    se = apply(losses, 2, sd) / sqrt(cross)
  )
  best <- which.min(signif(tuning$error, 12))
  scores <- list(losses[, best], tuning$error[best])
  scores <- if (is_svm_regression(task$type)) {
    setNames(scores, c("MSE", "tot.MSE"))
  } else {
    setNames(lapply(scores, function(error) 100 * (1 - error)), c("accuracies", "tot.accuracy"))
  }
  list(
    best = c(cost = match(tuning$cost[best], cost), gamma = match(tuning$gamma[best], gamma)),
    fields = c(list(tuning = tuning), scores)
  )
}

fold_loss <- function(task, points, machine, fold) {
  rows <- which(task$folds == fold)
  support <- points$features[machine$support, , drop = FALSE]
  decisions <- svm_decisions(machine, points, features_of(points, rows), support)
  loss <- if (is_svm_regression(task$type)) {
    (task$unit * (decisions[, 1] - task$y[rows]))^2
  } else if (is_svm_classification(task$type)) {
    elected_class(decisions, length(task$counts)) != task_classes(task)[rows]
  } else {
    decisions[, 1] < 0
  }
  weighted.mean(loss, task$weights[rows])
}

task_classes <- function(task) rep(seq_along(task$counts), task$counts)

# The fields for probabilities, from the decision values of solve_svm().
calibrate_svm <- function(task, held_out) {
  if (is_svm_regression(task$type)) {
    errors <- abs(held_out[, 1] - task$y)
    # As in LIBSVM, errors past five standard deviations are outliers.
    usual <- errors <= 5 * sqrt(2) * weighted.mean(errors, task$copies)
    return(list(sigma = task$unit * weighted.mean(errors[usual], task$copies[usual])))
  }
  rows <- split(seq_along(task$rows), task_classes(task))
  sigmoids <- apply(class_pairs(length(rows)), 2, function(pair) {
    first <- rows[[pair[1]]]
    second <- rows[[pair[2]]]
    fit_sigmoid(
      c(held_out[first, pair[2] - 1], held_out[second, pair[1]]),
      rep(c(TRUE, FALSE), task$counts[pair]), task$copies[c(first, second)]
    )
  })
  list(probA = -sigmoids[1, ], probB = -sigmoids[2, ])
}

# The slope and intercept of Platt's logistic regression, whose targets stop short of 0 and 1, by
# Newton's method with halved steps. A slope below 0 would turn the machine's votes round.
fit_sigmoid <- function(decisions, is_first, weights) {
  weights <- weights / mean(weights)
  totals <- c(sum(weights[is_first]), sum(weights[!is_first]))
  targets <- ifelse(is_first, (totals[1] + 1) / (totals[1] + 2), 1 / (totals[2] + 2))
  unit <- max(abs(decisions), 1e-300)
  x <- cbind(decisions / unit, 1)
  loss <- function(theta) {
    z <- c(x %*% theta)
    sum(weights * ((1 - targets) * z - stats::plogis(z, log.p = TRUE)))
  }
  theta <- flat <- c(0, stats::qlogis(weighted.mean(targets, weights)))
  least <- loss(theta)
  for (iteration in 1:100) {
    p <- stats::plogis(c(x %*% theta))
    gradient <- c(crossprod(x, weights * (p - targets)))
    step <- solve(crossprod(x, weights * p * (1 - p) * x) + diag(1e-9, 2), gradient, tol = 0)
    if (sum(step * gradient) < 1e-10 * least) break
    while ((reached <- loss(theta - step)) > least) step <- step / 2
    theta <- theta - step
    least <- reached
  }
  if (theta[1] > 0) theta / c(unit, 1) else flat
}

# Class probabilities that best agree with those of the pairs: the second method of Wu, Lin and
# Weng (2004). It minimises p'Qp among those that sum to 1, and adding 1 to Q makes that regular.
coupled_probabilities <- function(decisions, fit) {
  scores <- -(t(decisions) * fit$probA + fit$probB)
  first <- pmin(pmax(stats::plogis(scores), 1e-7), 1 - 1e-7)
  classes <- length(fit$labels)
  if (classes == 2) {
    return(cbind(c(first), 1 - c(first)))
  }
  pairs <- class_pairs(classes)
  cells <- c(pairs[1, ] + classes * (pairs[2, ] - 1), pairs[2, ] + classes * (pairs[1, ] - 1))
  diagonal <- seq(1, classes^2, by = classes + 1)
  empty <- matrix(0, classes, classes)
  ones <- rep(1, classes)
  odds <- vapply(seq_len(nrow(decisions)), function(row) {
    wins <- replace(empty, cells, c(first[, row], 1 - first[, row]))
    q <- -wins * t.default(wins)
    q[diagonal] <- .colSums(wins^2, classes, classes)
    solve.default(q + 1, ones, tol = 0)
  }, ones)
  odds <- pmax(t(odds), .Machine$double.xmin)
  odds / rowSums(odds)
}
