# Finding and fitting the spots of a movie, from R's memory.
source("bench/common.R")
set.seed(1)

frames <- if (on_gpu) 1000 else 100
# 1,024 spots a frame, 16 pixels apart, in ten distinct frames.
profile <- exp(-((0:511 %% 16 - 7.3)^2) / (2 * 1.2^2))
movie <- rep(rpois(10 * 512^2, 20 + 300 * outer(profile, profile)), frames / 10)
dim(movie) <- c(512, 512, frames)
spots <- gpu_localize(movie, estimator = "poisson")
stopifnot(abs(nrow(spots) / frames - 1024) < 0.5, abs(median((spots$x - 1) %% 16) - 7.3) < 0.01)
seconds <- median_time(gpu_localize(movie, estimator = "poisson"), 3)
note <- sprintf("%.0f frames/s", frames / seconds)
report(paste("movie of", frames, "frames"), seconds, note = note)
