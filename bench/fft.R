# Fourier transforms of even, odd and prime sizes, beside PyTorch on the GPU and base R on the CPU.
#   CUDASTAT_DEVICE=cuda Rscript bench/fft.R [case ...]
source("bench/common.R")

work <- alist(
  fft = fft(x), complex = fft(z), single = fft(narrow), mvfft = mvfft(x),
  periodogram = Mod(fft(x - mean(x)))^2 / length(x),
  correlation = Re(fft(fft(x) * Conj(fft(y)), inverse = TRUE))
)

# A case is the name of its work, and its shape. R's transform would take hours at a large prime.
cases <- if (on_gpu) {
  c(
    "fft:2048x2048", "complex:2048x2048", "single:2048x2048", "fft:2047x2049", "fft:16777216",
    "fft:14348907", "fft:1000003", "complex:1000003", "fft:255x256x257", "fft:45x46x47x48",
    "mvfft:1000x10001", "mvfft:7x1000003", "mvfft:1000003x3", "periodogram:10000000",
    "correlation:4782969"
  )
} else {
  c("fft:512x512", "fft:511x513", "mvfft:1000x301", "periodogram:300000", "correlation:177147")
}
cases <- cases[wanted(cases)]

peer <- if (with_peers) run_peer("fft.py", cases)
for (case in cases) {
  parts <- strsplit(case, ":")[[1]]
  shape <- as.numeric(strsplit(parts[2], "x")[[1]])
  draw <- function() gpu_rnorm(prod(shape), dim = if (length(shape) > 1) shape)
  data <- within(list(x = draw(), y = draw()), {
    z <- x + y * 1i
    narrow <- gpu_array(x, "single")
  })
  back <- Re(fft(fft(data$x), inverse = TRUE)) / prod(shape)
  stopifnot(max(abs(back - data$x)) < 1e-11)

  timed <- call("median_time", work[[parts[1]]], 5)
  seconds <- eval(timed, data)
  theirs <- if (with_peers) peer[case] else NA
  if (!on_gpu) theirs <- eval(timed, lapply(data, cudastat:::as_plain))
  target <- if (!on_gpu) NA else if (endsWith(case, "2048x2048")) 0.8 else 0.5
  label <- paste0(deparse1(work[[parts[1]]]), ", ", paste(sprintf("%.0f", shape), collapse = " x "))
  report(label, seconds, if (on_gpu) "PyTorch" else "base R", theirs, target)
  if (case == "fft:2048x2048") report_limit(label, seconds, 0.37e-3)
}
