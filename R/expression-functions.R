# The functions that the expression compiler knows.

unary_math <- c(
  "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "exp", "expm1", "log1p", "log2", "log10",
  "cos", "sin", "tan", "cospi", "sinpi", "tanpi", "acos", "asin", "atan", "cosh", "sinh", "tanh",
  "acosh", "asinh", "atanh", "gamma", "lgamma", "digamma", "trigamma"
)
unary_tests <- c("!", "is.na", "is.nan", "is.finite", "is.infinite")
binary_operators <- c(
  "+", "-", "*", "/", "^", "%%", "%/%", "<", "<=", ">", ">=", "==", "!=", "&", "|"
)

# The operations of inst/maths/operations.h, each as the R function that says what it
# means. That function folds constants and gives the type of the result. Users cannot call those
# whose names start with a dot.
primitives <- c(
  mget(c(unary_math, unary_tests, binary_operators), baseenv()),
  distribution_primitives,
  list(
    atan2 = function(y, x) base::atan2(y, x),
    .log = function(x) log(x),
    .negate = function(x) -x,
    .integer = function(x) as.integer(x),
    # A product in which zero beats Inf and NaN.
    .times = function(a, b) if (isTRUE(a == 0) || isTRUE(b == 0)) 0 else as.double(a) * b,
    .select = function(test, yes, no) c(yes, no)[2L - as.logical(test)],
    .minimum = function(a, b) base::pmin(a, b),
    .maximum = function(a, b) base::pmax(a, b),
    .rint = function(x) round(x),
    .round = function(x, digits) round(x, digits),
    .signif = function(x, digits) signif(x, digits),
    .pnorm = function(z) stats::pnorm(z),
    .log_pnorm = function(z) stats::pnorm(z, log.p = TRUE),
    .qnorm = function(p) stats::qnorm(p),
    .qnorm_of_log = function(p) stats::qnorm(p, log.p = TRUE)
  )
)

# Functions that the compiler inlines as it would a user's own. R never runs them. A test of a
# constant, such as a default `sd`, leaves no trace in the program.
# nolint start: object_usage_linter.
composites <- c(distribution_composites, list(
  "(" = function(x) x,
  I = function(x) x,
  identity = function(x) x,
  "&&" = function(x, y) x & y,
  "||" = function(x, y) x | y,
  xor = function(x, y) (x | y) & !(x & y),
  as.double = function(x) x * 1,
  as.numeric = function(x) x * 1,
  as.integer = function(x) .integer(trunc(x)),
  as.logical = function(x) x != 0,
  ifelse = function(test, yes, no) .select(test, yes, no),
  round = function(x, digits = 0) .round(x, digits),
  signif = function(x, digits = 6) .signif(x, digits),
  log = function(x, base = exp(1)) {
    if (base == 10) log10(x) else if (base == 2) log2(x) else .log(x) / .log(base)
  },
  factorial = function(x) gamma(x + 1),
  lfactorial = function(x) lgamma(x + 1),
  beta = function(a, b) exp(lbeta(a, b)),
  .finite = function(x) if (is.finite(x)) x else NA
))
# nolint end

known_names <- c(names(primitives), names(composites), "pmin", "pmax")

is_known <- function(name, internal = FALSE) {
  name %in% known_names && (internal || !startsWith(name, "."))
}

# The name under which the compiler knows `f` itself, as in gpu_map(exp, x), or NULL.
known_function_name <- function(f) {
  f <- unprepared(f)
  if (is_users_function(f)) {
    return(NULL)
  }
  for (name in known_names[!startsWith(known_names, ".")]) {
    if (identical(f, get(name, topenv())) || identical(f, get(name, asNamespace("stats")))) {
      return(name)
    }
  }
}

apply_known <- function(name, terms, scope) {
  graph <- scope$graph
  if (name %in% c("pmin", "pmax")) {
    return(apply_extreme(name, terms, scope))
  }
  if (name == "log" && length(terms) == 1) name <- ".log"
  if (name %in% names(distribution_composites) && !startsWith(name, ".")) {
    return(apply_distribution(name, terms, scope))
  }
  if (name %in% names(composites)) {
    return(inline(composites[[name]], name, terms, scope, env = NULL))
  }
  if (name == "-" && length(terms) == 1) name <- ".negate"
  if (name == "+" && length(terms) == 1) {
    return(apply_primitive(graph, "*", c(terms, list(constant_term(graph, 1L)))))
  }
  signature <- args(primitives[[name]])
  if (name %in% c("trunc", "!")) signature <- function(x) NULL
  if (!is.null(names(terms))) terms <- match_terms(signature, name, terms, graph)
  arity <- length(formals(signature))
  if (sum(lengths(terms) > 0) != arity) {
    cannot_compile(graph, "`", name, "` takes ", count_of(arity, "argument"))
  }
  apply_primitive(graph, name, terms)
}

apply_extreme <- function(name, terms, scope) {
  graph <- scope$graph
  is_flag <- seq_along(terms) %in% which(names(terms) == "na.rm")
  na_rm <- if (any(is_flag)) constant_of(graph, terms[is_flag][[1]]) else FALSE
  if (length(na_rm) == 0 || is.na(na_rm)) cannot_compile(graph, "`na.rm` must be TRUE or FALSE")
  if (all(is_flag)) cannot_compile(graph, "`", name, "` has no arguments")
  op <- if (name == "pmin") ".minimum" else ".maximum"
  Reduce(x = terms[!is_flag], function(a, b) {
    extreme <- apply_primitive(graph, op, list(a, b))
    if (!na_rm) {
      return(extreme)
    }
    skipping <- quote(.select(is.na(a), b, .select(is.na(b), a, extreme)))
    walk(skipping, new_scope(graph, list(a = a, b = b, extreme = extreme), NULL))
  })
}
