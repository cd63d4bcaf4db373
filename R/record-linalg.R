# Linear algebra on stand-ins. The checks that the engine would make on the host become flags.

leading_diagonal <- function(r, size) gather(r, list(run_axis(size, step = nrow(r) + 1)))

check_recorded_factor <- function(r) {
  diagonal <- leading_diagonal(r, nrow(r))
  record_check(
    is.finite(diagonal) & diagonal > 0,
    "A leading minor is not positive definite, or the matrix has a value that is not finite.",
    kind = "numeric"
  )
  note_fact(r, "invertible", nrow(r))
}

check_recorded_triangle <- function(r, size) {
  if (!identical(known_fact(r, "invertible"), nrow(r))) {
    ok <- leading_diagonal(r, size) != 0
    record_check(ok, "The matrix is singular: a diagonal element is zero.", kind = "numeric")
  }
}

# See frobenius_norm(). A power of two scales exactly, and has no gradient.
recorded_frobenius_norm <- function(x) {
  largest <- max(abs(x))
  unit <- ifelse(largest > 0 & largest < Inf, 2^floor(log2(largest)), 1)
  unit <- ifelse(is.na(unit), 1, unit)
  unit * sqrt(sum((x / unit)^2))
}
