# Symbolic derivatives, in reverse mode: one sweep gives those by all parameters.
#
# The chain rule multiplies with .times(), in which an exact zero wins. So a branch not taken adds
# nothing, and (dose / e)^h at dose 0 has the derivatives of its limit where deriv() has NaN.

# The derivative of each operation by each of its operands `a`, `b` and `c`; `y` is its value. An
# operation that is not here has the derivative 0, but for trigamma, whose derivative is refused.
partials <- c(density_partials, odds_partials, list(
  "+" = alist(1, 1),
  "-" = alist(1, -1),
  "*" = alist(b, a),
  "/" = alist(1 / b, -y / b),
  # This spares a second power, except at 0 and Inf, where a^(b - 1) is 0, 1 or Inf.
  "^" = alist(
    .times(b, if (a != 0 & is.finite(a)) y / a else if (b == 1) 1 else if (b > 1) a else 1 / a),
    .times(y, log(a))
  ),
  "%%" = alist(1, -(a %/% b)),
  .negate = alist(-1),
  .times = alist(b, a),
  .select = alist(0, a != 0, a == 0),
  .minimum = alist(a <= b, a > b),
  .maximum = alist(a >= b, a < b),
  abs = alist(sign(a)),
  sqrt = alist(0.5 / y),
  exp = alist(y),
  expm1 = alist(exp(a)),
  .log = alist(1 / a),
  log1p = alist(1 / (1 + a)),
  log2 = alist(1 / log(2) / a),
  log10 = alist(1 / log(10) / a),
  cos = alist(-sin(a)),
  sin = alist(cos(a)),
  tan = alist(1 + y^2),
  cospi = alist(-pi * sinpi(a)),
  sinpi = alist(pi * cospi(a)),
  tanpi = alist(pi * (1 + y^2)),
  acos = alist(-1 / sqrt(1 - a^2)),
  asin = alist(1 / sqrt(1 - a^2)),
  atan = alist(1 / (1 + a^2)),
  atan2 = alist(b / (a^2 + b^2), -a / (a^2 + b^2)),
  cosh = alist(sinh(a)),
  sinh = alist(cosh(a)),
  tanh = alist(1 / cosh(a)^2),
  acosh = alist(1 / sqrt(a^2 - 1)),
  asinh = alist(1 / sqrt(a^2 + 1)),
  atanh = alist(1 / (1 - a^2)),
  gamma = alist(y * digamma(a)),
  lgamma = alist(digamma(a)),
  digamma = alist(trigamma(a)),
  lbeta = alist(digamma(a) - digamma(a + b), digamma(b) - digamma(a + b)),
  lchoose = alist(
    if (a > round(b) - 1) {
      digamma(a + 1) - digamma(a - round(b) + 1)
    } else {
      digamma(-a) - digamma(round(b) - a)
    },
    0
  ),
  .pnorm = alist(dnorm(a)),
  .log_pnorm = alist(exp(dnorm(a, log = TRUE) - y)),
  .qnorm = alist(1 / dnorm(y)),
  .qnorm_of_log = alist(exp(a - dnorm(y, log = TRUE)))
))

# The derivatives of the term `value` by each of the terms `by`, which are inputs or numbers.
differentiate <- function(graph, value, by) {
  if (length(by) == 0) {
    return(list())
  }
  targets <- vapply(by, `[[`, 0L, "node")
  varies <- seq_along(graph$ops) %in% targets
  for (node in seq_len(value$node)) {
    varies[node] <- varies[node] || any(varies[graph$operands[[node]]])
  }
  adjoints <- vector("list", length(varies))
  adjoints[[value$node]] <- constant_term(graph, 1)
  for (node in rev(seq_len(value$node))) {
    operands <- graph$operands[[node]]
    for (k in which(varies[operands] & !is.null(adjoints[[node]]))) {
      share <- chain_rule(graph, node, k, adjoints[[node]])
      so_far <- adjoints[[operands[k]]]
      if (!is.null(so_far) && !is.null(share)) {
        share <- apply_primitive(graph, "+", list(so_far, share))
      }
      adjoints[operands[k]] <- list(share %||% so_far)
    }
  }
  lapply(adjoints[targets], function(x) x %||% constant_term(graph, 0))
}

# What `node` passes on to its operand `k`, or NULL for nothing.
chain_rule <- function(graph, node, k, adjoint) {
  op <- graph$ops[node]
  if (op == "trigamma") cannot_compile(graph, "the derivative of `trigamma` is not supported")
  partial <- partials[[op]][[k]] %||% 0
  if (identical(partial, 0)) {
    return(NULL)
  }
  operands <- graph$operands[[node]]
  terms <- lapply(c(node, operands), term, "double")
  names(terms) <- c("y", "a", "b", "c")[seq_along(terms)]
  if (op == "^" && k == 1 && !is.null(constant_of(graph, terms$b))) {
    partial <- quote(.times(b, a^(b - 1)))
  }
  slope <- walk(partial, new_scope(graph, terms, NULL))
  apply_primitive(graph, ".times", list(adjoint, slope))
}
