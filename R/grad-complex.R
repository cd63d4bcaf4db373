# The gradients of complex arithmetic and of Fourier transforms. The adjoint of a complex array is
# that of its pairs of reals. Read as complex numbers g, it passes through an analytic function f as
# g * Conj(f').

complex_adjoint <- function(adjoint, z) {
  complex_array(in_full(adjoint, complex_pairs(z)), like = NULL)
}

# The share of `x`, which was recycled to the length of `g`.
share_from_complex <- function(g, x) {
  share <- if (is.complex(x)) complex_pairs(if (is.complex(g)) g else g + 0i) else Re(g)
  sum_of_repeats(share, share, length(x) * (1 + is.complex(x)))
}

complex_shares <- function(adjoint, args, result, wanted) {
  flat <- function(x) {
    if (!is_gpu_array(x)) {
      return(c(x))
    }
    if (is.complex(x)) complex_array(x, like = NULL) else with_shape(x)
  }
  a <- flat(args[["a"]])
  b <- flat(args[["b"]])
  z <- flat(result)
  g <- if (is.complex(z)) complex_adjoint(adjoint, z) else in_full(adjoint, z)
  per_size <- function(power) ifelse(Mod(a) > 0, g / Mod(a)^power, 0)
  of_a <- function() {
    switch(args$operation,
      `*` = g * Conj(b),
      `/` = g / Conj(b),
      negate = -g,
      exp = g * Conj(z),
      Conj = Conj(g),
      Im = g * 1i,
      Mod = a * per_size(1),
      Arg = a * 1i * per_size(2),
      g
    )
  }
  of_b <- function() {
    switch(args$operation,
      `+` = g,
      `-` = -g,
      `*` = g * Conj(a),
      `/` = -g * Conj(z / b),
      join = Im(g)
    )
  }
  list(if (wanted[1]) share_from_complex(of_a(), a), if (wanted[2]) share_from_complex(of_b(), b))
}

# The unscaled inverse is the conjugate transpose.
transform_shares <- function(adjoint, args, result, wanted) {
  g <- transform_blocks(complex_adjoint(adjoint, result), args$extents, !args$inverse)
  list(share_from_complex(g, args$x))
}
