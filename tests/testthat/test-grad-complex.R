test_on_devices("transforms and complex arithmetic have gradients", {
  parts <- function(z) c(Re(z), Im(z))
  spectrum <- fft(gpu_array(matrix(rnorm(6), 2)))
  expect_gradients(
    matrix(c(0.5, -1, 2, 0.3, 1.2, -0.4), 2),
    parts(fft(x)), parts(mvfft(fft(x) * spectrum, inverse = TRUE)), Mod(fft(x)), Arg(x + 1i * x^2),
    parts(exp(1i * x) / (x[1] - 2i)), parts(Conj(fft(x)) * x - fft(x)[2]), parts(-t(fft(x))),
    convolve(c(x), x[1, ], type = "open")
  )
})
