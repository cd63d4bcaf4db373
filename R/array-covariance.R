# What var(), sd(), cov() and cor() of R/array-statistics.R compute.

covariance_uses <- c(
  "all.obs", "complete.obs", "pairwise.complete.obs", "everything", "na.or.complete"
)

covariance <- function(x, y, use, method, correlate) {
  use <- check_choice(use, covariance_uses)
  method <- check_choice(method, c("pearson", "kendall", "spearman"))
  from_copy <- function(x, y, use) {
    result <- (if (correlate) stats::cor else stats::cov)(host_copy(x), host_copy(y), use, method)
    if (length(result) == 1) result else gpu_array(result, check_precision(NULL, x, y))
  }
  if (is.null(y) && !is.matrix(x)) abort("supply both 'x' and 'y' or a matrix-like 'x'")
  if (method != "pearson" || use == "pairwise.complete.obs") {
    return(from_copy(x, y, use))
  }
  data <- covariance_data(x, y, use)
  if (nrow(data[[1]]) < 2 || any(lengths(data) == 0)) {
    return(from_copy(x, y, use))
  }
  data <- lapply(data, function(part) part - spread(column_means(part), part, 2))
  products <- crossprod(data[[1]], if (length(data) > 1) data[[2]])
  result <- if (correlate) correlation(products, data) else products / (nrow(data[[1]]) - 1)
  if (is.matrix(x) || is.matrix(y)) placed_like(result, x, y) else as.vector(result)
}

# The columns of `x` and `y` as device matrices of reals, with the rows that `use` keeps.
covariance_data <- function(x, y, use) {
  precision <- check_precision(NULL, x, y)
  upload <- function(part, arg) {
    part <- gpu_array(as_columns(part, arg), precision)
    with_shape(part, dim(part), if (!is.null(colnames(part))) list(NULL, colnames(part)))
  }
  data <- c(list(upload(x, "x")), if (!is.null(y)) list(upload(y, "y")))
  if (nrow(data[[1]]) != nrow(data[[length(data)]])) abort("incompatible dimensions")
  has_na <- function(part) is_rare_case(anyNA(part), "take incomplete rows with this `use`.")
  if (use == "everything" || !any(vapply(data, has_na, NA))) {
    return(data)
  }
  if (use == "all.obs") abort("missing observations in cov/cor")
  complete <- Reduce(`+`, lapply(data, function(part) rowSums(is.na(part)))) == 0
  if (use == "complete.obs" && !any(complete)) abort("no complete element pairs")
  lapply(data, take_rows, complete)
}

# Correlations, from the products of the centred `data`.
correlation <- function(products, data) {
  norms <- lapply(data, column_norms)
  if (any(unlist(Filter(Negate(is_recorded), norms)) == 0, na.rm = TRUE)) {
    warn("the standard deviation is zero")
  }
  norms <- lapply(norms, function(norm) replace(norm, norm == 0, NA))
  left <- gpu_array(norms[[1]], precision_of(data[[1]]))
  result <- pmax(pmin(products / outer(left, norms[[length(norms)]]), 1), -1)
  if (length(data) == 1) diag(result) <- 1
  result
}

# Of all the elements, in fused passes that store nothing.
variance <- function(x, na.rm) {
  if (is_recorded(x)) {
    return(recorded_variance(x, na.rm))
  }
  count <- length(x) - if (na.rm) sum(is.na(x)) else 0
  if (count < 2) {
    return(NA_real_)
  }
  centre <- mean(x, na.rm = na.rm)
  if (!is.finite(centre)) {
    return(if (!na.rm && anyNA(x)) NA_real_ else NaN)
  }
  max(0, centred_squares(x, centre, count, na.rm)) / (count - 1)
}

# The second sum takes out the rounding of the `centre`.
centred_squares <- function(x, centre, count, na.rm) {
  sum((x - centre)^2, na.rm = na.rm) - sum(x - centre, na.rm = na.rm)^2 / count
}
