# A network's layers and its loss, as R functions of device arrays with a column for each case.
# `weights` is a list with two elements for each layer in turn: its weights, and its biases.

activations <- list(
  relu = function(z) pmax(z, 0),
  tanh = function(z) tanh(z),
  logistic = function(z) plogis(z),
  gelu = function(z) z * plogis(sqrt(8 / pi) * (z + 0.044715 * z^3)),
  linear = function(z) z
)

# `chance` is one number, or one for each row.
dropped_out <- function(x, chance, precision) {
  if (all(chance == 0)) {
    return(x)
  }
  x * (gpu_runif(length(x), precision = precision) >= chance) / (1 - chance)
}

# A unit's slope is 1 plus this times its weight, and its intercept this times its bias. Both decay,
# and so stay near their start unless the data insist: every hidden unit feels a change in them.
select_reach <- 0.1

# Training hides some known values of each input, by putting its mean there, so that the network
# learns from more patterns of gaps than the data have. Their units stay on, as a real gap may mean
# something. These are the chances.
hiding_chances <- function(data) {
  if (is.null(data$incomplete)) 0 else unname(colMeans(is.na(data$incomplete))) / 2
}

select_layer <- function(x, weights, biases) {
  is_known <- !is.na(x)
  x <- ifelse(is_known, x, 0)
  is_known * (3 * tanh((x + select_reach * (with_shape(weights) * x + biases)) / 3))
}

# The value of a convolution, as images. A bias commutes with pooling and a rising activation with
# its maximum, so they come after it where they can, and meet fewer pixels.
convolution_layer <- function(x, weights, biases, layer, pools = TRUE) {
  images <- with_shape(x, c(layer$from, length(x) / prod(layer$from)))
  filters <- with_shape(weights, c(layer$units, layer$from[1], layer$size))
  z <- gpu_conv2d(images, filters, layer$stride, layer$padding)
  activate <- function(z) activations[[layer$activation]](z + biases)
  pool <- function(z) gpu_pool2d(z, layer$pool, type = layer$pool_type)
  if (!pools || all(layer$pool == 1)) {
    activate(z)
  } else if (layer$pool_type == "max" && layer$activation != "gelu") {
    activate(pool(z))
  } else {
    pool(activate(z))
  }
}

# The output of the first `count` layers of the front. `dropout` has a chance for each.
front_values <- function(network, weights, x, count, dropout, precision) {
  cases <- ncol(x)
  for (k in seq_len(count)) {
    layer <- network$front[[k]]
    own <- weights[2 * (length(network$units) + k) - 1:0]
    x <- if (layer$kind == "select") {
      select_layer(x, own[[1]], own[[2]])
    } else {
      dropped_out(convolution_layer(x, own[[1]], own[[2]], layer), dropout[k], precision)
    }
    x <- with_shape(x, c(layer$outputs, cases))
  }
  x
}

# Logits, or standardised responses. `dropout` has a chance for each convolution and then for each
# hidden layer, or is NULL outside training.
network_values <- function(network, weights, x, precision, dropout = NULL) {
  dense <- function(x, i) {
    z <- weights[[2 * i - 1]] %*% x + weights[[2 * i]]
    with_shape(activations[[network$activations[i]]](z), c(network$units[i], ncol(x)))
  }
  hidden <- seq_len(network$depth - 1)
  dropout <- dropout %||% numeric(length(network$front) + length(hidden))
  x <- front_values(network, weights, x, length(network$front), dropout, precision)
  dropout <- utils::tail(dropout, length(hidden))
  gate_layers <- seq_along(network$units)[-seq_len(network$depth)]
  gate <- if (length(gate_layers)) Reduce(dense, gate_layers, x)
  ends <- cumsum(network$units[hidden])
  for (i in hidden) {
    x <- dropped_out(dense(x, i), dropout[i], precision)
    if (!is.null(gate)) x <- x * gate[ends[i] - (network$units[i] - 1):0, , drop = FALSE]
  }
  dense(x, network$depth)
}

# Each case's cross-entropy, or half its squared error. A class in `y` is its number.
case_losses <- function(values, y, classifies) {
  if (!classifies) {
    return(colSums((values - y)^2) / 2)
  }
  is_target <- broadcast(y, nrow(values), dim(values)) == seq_len(nrow(values))
  gpu_logsumexp(values, 2) - colSums(values * is_target)
}
