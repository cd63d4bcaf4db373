# What a new user waits: each call is the first of a new R process, with no compiled code in the
# cache. CUDASTAT_DEVICE=auto, the default, is the case that the limits are for.
source("bench/common.R")

first_call <- function(case, prepare, call, is_right) {
  call <- substitute(call)
  prepare <- substitute(prepare)
  is_right <- substitute(is_right)
  seconds <- replicate(5, time_in_new_process(call, tempfile(), prepare, is_right))
  report(case, median(seconds), "time limit", 0.5, 1)
}

first_call("k-means on iris", NULL, gpu_kmeans(iris[1:4], 3), fit$tot.withinss < 79)
first_call(
  "a network on iris", NULL, gpu_mlp(Species ~ ., iris),
  mean(predict(fit, iris) == iris$Species) > 0.9
)
first_call("a mixture on iris", NULL, gpu_gmm(iris[1:4], 3), logLik(fit) > -190)
first_call(
  "Gaussian process, a noisy sine at 500 points", x <- runif(500, 0, 10),
  gpu_gp(x, sin(x) + rnorm(500, sd = 0.2)), abs(fit$noise_var - 0.04) < 0.01
)
first_call(
  "Gaussian process, 500 of quakes", NULL, gpu_gp(depth ~ lat + long, quakes[1:500, ]),
  logLik(fit) > -2876
)
first_call(
  "Gaussian process, 500 x 5 of Boston", homes <- MASS::Boston[1:500, ],
  gpu_gp(medv ~ crim + nox + rm + dis + lstat, homes), logLik(fit) > -1347
)
