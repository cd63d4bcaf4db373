# Class probabilities for gpu_rbf(): a softmax of its least-squares outputs, with one slope and a
# bias for each class. They are fitted to what each row's outputs would be if it were left out.

# An output far past 0 or 1 is wild, not sure. No class is ruled out: the odds stop at the precision
# of a double.
rbf_probabilities <- function(outputs, calibration) {
  scores <- sweep(pmin(pmax(outputs, -1), 2) * calibration[1], 2, calibration[-1], "+")
  top <- scores[cbind(seq_len(nrow(scores)), max.col(scores, "first"))]
  odds <- pmax(exp(scores - top), .Machine$double.eps)
  odds / rowSums(odds)
}

# Some thousands of `rows`, with enough of each class, and the `share` that each stands for.
calibration_sample <- function(y, weights) {
  classes <- split(which(weights > 0), y[weights > 0], drop = TRUE)
  rows <- lapply(classes, function(own) {
    own[scattered_rows(length(own), max(100, ceiling(4000 * length(own) / sum(weights > 0))))]
  })
  share <- Map(function(some, own) proportions(weights[some]) * sum(weights[own]), rows, classes)
  list(rows = unname(unlist(rows)), share = proportions(unname(unlist(share))))
}

# `decomposition` is the QR of the weighted features and the penalty.
left_out_outputs <- function(fit, decomposition, x, targets, weights) {
  kept <- seq_len(decomposition$rank)
  triangle <- qr.R(decomposition)[kept, kept, drop = FALSE]
  leverage <- weights * c(by_row_blocks(x, sum(dim(fit$centers)), function(block) {
    features <- rbf_features(fit, block)[, decomposition$pivot[kept], drop = FALSE]
    cbind(as.vector(colSums(backsolve(triangle, t(features), transpose = TRUE)^2)))
  }, most_rbf_features))
  targets - (targets - rbf_sums(fit, x)) / pmax(1 - leverage, 1e-6)
}

calibrate_rbf <- function(fit, decomposition, data, weights) {
  sample <- calibration_sample(data$y, weights)
  targets <- network_targets(data$y[sample$rows])
  outputs <- left_out_outputs(
    fit, decomposition, take_rows(data$x, sample$rows), targets, weights[sample$rows]
  )
  fit_softmax(outputs, targets, sample$share, sum(weights > 0))
}

# The slope, and then the biases. Each row of `outputs` stands for a `share` of so many `rows`.
fit_softmax <- function(outputs, targets, share, rows) {
  outputs <- pmin(pmax(outputs, -1), 2)
  # Half a row of each class is spread over all, so that classes that never mix leave some doubt.
  doubt <- 0.5 / rows
  targets <- share * (targets + doubt) / (1 + ncol(targets) * doubt)
  loss <- function(calibration) -sum(targets * log(rbf_probabilities(outputs, calibration)))
  gradient <- function(calibration) {
    excess <- share * rbf_probabilities(outputs, calibration) - targets
    c(sum(excess * outputs), colSums(excess))
  }
  start <- c(0, log(colSums(targets)))
  lower <- c(0, rep(-Inf, ncol(targets)))
  stats::optim(start, loss, gradient, method = "L-BFGS-B", lower = lower)$par
}
