# A multilayer perceptron in plain R, on weights as coef() gives them.

reference_activations <- list(
  relu = function(z) pmax(z, 0), tanh = tanh, logistic = plogis,
  gelu = function(z) z * (1 + tanh(sqrt(2 / pi) * (z + 0.044715 * z^3))) / 2
)

# Logits or responses.
reference_outputs <- function(layers, x, activation) {
  f <- reference_activations[[activation]]
  depth <- match("output", names(layers))
  gate <- x
  for (name in names(layers)[-seq_len(depth)]) {
    gate <- (if (name == "gate_output") plogis else f)(cbind(1, gate) %*% layers[[name]])
  }
  for (layer in layers[seq_len(depth - 1)]) {
    x <- f(cbind(1, x) %*% layer)
    if (length(layers) > depth) {
      x <- x * gate[, seq_len(ncol(x))]
      gate <- gate[, -seq_len(ncol(x)), drop = FALSE]
    }
  }
  unname(cbind(1, x) %*% layers$output)
}

reference_softmax <- function(logits) proportions(exp(logits - apply(logits, 1, max)), 1)

reference_loss <- function(layers, x, y, activation, weights = rep(1, nrow(x))) {
  outputs <- reference_outputs(layers, x, activation)
  weighted.mean(w = weights, if (is.factor(y)) {
    -log(reference_softmax(outputs)[cbind(seq_along(y), y)])
  } else {
    rowSums((outputs - y)^2) / 2
  })
}

# Standardised already, so that weights mean the same inside the fit and outside it.
random_problem <- function(rows, inputs, outputs, classify = TRUE) {
  standard <- function(cols) matrix(scale(matrix(rnorm(rows * cols), rows)), rows)
  classes <- factor(sample(rep_len(seq_len(outputs), rows)), seq_len(outputs))
  list(x = standard(inputs), y = if (classify) classes else standard(outputs))
}

random_weights <- function(data, ...) {
  coef(gpu_with("cpu", gpu_mlp(data$x, data$y, ..., epochs = 1, precision = "double")))
}

# What one plain step of size 1 on all rows takes from `start`.
engine_gradient <- function(data, start, ..., precision = "double", weight_decay = 0) {
  fit <- gpu_mlp(
    data$x, data$y, ...,
    start = start, optimizer = "sgd", learning_rate = 1, epochs = 1, batch_size = nrow(data$x),
    weight_decay = weight_decay, precision = precision
  )
  unlist(start, use.names = FALSE) - unlist(coef(fit), use.names = FALSE)
}

numeric_gradient <- function(layers, loss, step = 1e-6) {
  flat <- unlist(layers)
  at <- function(i, change) loss(relist(replace(flat, i, flat[i] + change), layers))
  vapply(seq_along(flat), function(i) (at(i, step) - at(i, -step)) / (2 * step), 0)
}

# Evaluates `code` with every network on the trainer's recorded step, or else on its fused path.
with_path <- function(path, code) {
  the <- cudastat:::the
  on.exit(the$most_fused_work <- NULL)
  the$most_fused_work <- c(recorded = 0, fused = Inf)[[path]]
  code
}

# Images of noise with a bar that lies or stands anywhere, as [row, column, case].
bar_images <- function(count, rows = 10, cols = 12) {
  y <- factor(rep_len(c("lying", "standing"), count))
  x <- array(rnorm(rows * cols * count, sd = 0.2), c(rows, cols, count))
  for (i in seq_len(count)) {
    long <- sample(4, 1) + 0:4
    if (y[i] == "lying") x[sample(rows, 1), long, i] <- 1 else x[long, sample(cols, 1), i] <- 1
  }
  list(x = x, y = y)
}

# One plain step of size 1 from `fit`, in double, takes the gradient from its parameters.
expect_network_gradient <- function(fit, x, y) {
  stepped <- get(class(fit))(
    x, y,
    start = fit, optimizer = "sgd", learning_rate = 1, epochs = 1, batch_size = NROW(y),
    weight_decay = 0, schedule = "constant"
  )
  loss_at <- function(change) {
    fit$network$parameters[, 1] <- fit$network$parameters[, 1] + change
    outputs <- as.matrix(predict(fit, x, type = "response"))
    if (is.factor(y)) {
      return(-mean(log(outputs[cbind(seq_along(y), y)])))
    }
    sum((t(outputs - y) / fit$network$y_scale)^2) / 2 / NROW(y)
  }
  gradient <- fit$network$parameters[, 1] - stepped$network$parameters[, 1]
  layer <- rep(seq_along(coef(fit)), cudastat:::mlp_layer_lengths(fit$network))
  for (i in unique(layer)) {
    direction <- rnorm(length(gradient)) * (layer == i)
    slope <- (loss_at(1e-6 * direction) - loss_at(-1e-6 * direction)) / 2e-6
    expect_close(sum(gradient * direction), slope, 1e-5)
  }
}
