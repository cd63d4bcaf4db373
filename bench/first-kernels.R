# How long a first call on a GPU waits for its kernels: its time in a new process with an empty
# cache, less its time in another that finds them there. The data are not those of
# tools/list-kernels.R. Arguments pick cases by name.
source("bench/common.R")

cases <- alist(
  kmeans = gpu_kmeans(iris[1:4], 3),
  gmm = gpu_gmm(iris[1:4], 3),
  mlp = gpu_mlp(Species ~ ., iris),
  gp = gpu_gp(depth ~ lat + long, quakes[1:500, ]),
  gp_wide = gpu_gp(medv ~ ., MASS::Boston),
  gmm_single = gpu_gmm(matrix(rnorm(1.7e6) + 1:1e5 %% 6 * 4, 1e5), 6, precision = "single"),
  glm = gpu_glm(case ~ age + education, binomial, infert),
  svm = gpu_svm(Species ~ ., iris),
  som = gpu_som(scale(quakes), grid = c(10, 10)),
  dbn = gpu_dbn(scale(quakes), hidden = c(20, 10, 5), visible = "gaussian", epochs = 2),
  cnn = gpu_cnn(array(runif(28^2 * 200), c(28, 28, 200)), gl(10, 20), filters = 6, epochs = 2),
  keypoints = gpu_keypoints(volcano),
  stereo = gpu_stereo(volcano[, 1:57], volcano[, 4:60], disparities = 12),
  denoise = gpu_denoise(volcano, lambda = 10),
  nls = gpu_nls(rate ~ top * conc / (half + conc), Puromycin, c(top = 200, half = 0.1)),
  spots = gpu_fit_gauss2d(array(rpois(4900, 9 + 900 * dnorm(-3:3) %o% dnorm(-3:3)), c(7, 7, 100)))
)

# The driver keeps a cache too.
env <- c("CUDA_CACHE_DISABLE=1", "CUDASTAT_DEVICE=cuda")
open_card <- quote(stopifnot(gpu_available()))

for (name in if (on_gpu) names(cases)[wanted(names(cases))]) {
  cache <- tempfile()
  case <- call("suppressWarnings", cases[[name]])
  seconds <- replicate(2, time_in_new_process(case, cache, open_card, env = env))
  count <- length(list.files(cache, recursive = TRUE))
  note <- sprintf("%d kernels; the whole call takes %.2f s", count, seconds[1])
  report_limit(paste("first kernels of", name), seconds[1] - seconds[2], 1.5, note)
}
