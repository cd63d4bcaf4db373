# Words and numbers for messages and print methods.

count_of <- function(n, noun) {
  paste0(format(n, big.mark = ",", scientific = FALSE), " ", noun, if (n != 1) "s")
}

column_labels <- function(x) colnames(x) %||% paste0("x", if (ncol(x) > 1) seq_len(ncol(x)))

describe_convergence <- function(x) {
  paste(if (x$converged) "converged in" else "not converged after", count_of(x$iter, "iteration"))
}

format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "IEC")
}
