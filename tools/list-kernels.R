# Rewrites inst/cuda/kernel-lists.rds: the kernels that typical calls of each routine compile, in
# both precisions. It needs a card, and the package installed from this source.
#   Rscript tools/list-kernels.R

prepare <- quote({
  set.seed(1)
  blobs <- function(n, d) matrix(rnorm(n * d), n) + 3 * (seq_len(n) %% 4)
  table_of <- function(n) {
    x <- data.frame(matrix(rnorm(4 * n), n), group = gl(3, 1, n))
    cbind(x, y = sin(x$X1) + x$X2 + rnorm(n, sd = 0.2), class = factor(x$X1 + rnorm(n) > 0))
  }
  wave <- function(n, d) {
    x <- matrix(runif(n * d), n)
    data.frame(x, y = sin(6 * x[, 1]) + rnorm(n, sd = 0.1))
  }
  bits <- t(replicate(600, rep(rbinom(6, 1, 0.5), each = 4)))
  hills <- outer(sin(1:200 / 7), cos(1:260 / 9)) + rnorm(200 * 260, sd = 0.1)
  texture <- matrix(runif(200 * 260), 200)
  images <- array(rnorm(16 * 16 * 300), c(16, 16, 300))
  on_card <- function(...) gpu_array(blobs(...))
})

# Each is listed under the function that it calls. In a list of two, the first gives `fit`.
cases <- c(
  lapply(1:6, function(d) bquote(gpu_gp(y ~ ., wave(2600, .(d))))),
  lapply(c(2, 4, 24, 40, 64), function(d) bquote(gpu_kmeans(blobs(2e4, .(d)), 8))),
  alist(
    gpu_gp(y ~ ., wave(400, 1)), gpu_gp(y ~ ., wave(400, 2), kernel = kernel_matern()),
    gpu_gmm(blobs(300, 4), 3), gpu_gmm(blobs(2e4, 10), 4),
    gpu_gmm(blobs(2e4, 10), 4, covariance = "diagonal"),
    gpu_mlp(class ~ X1 + X2, table_of(200)), gpu_mlp(y ~ ., table_of(2e4), epochs = 3),
    gpu_cnn(images, gl(2, 1, 300), epochs = 2), gpu_cnn(images, rnorm(300), epochs = 2),
    gpu_rbm(bits, hidden = 8, epochs = 3), gpu_dbm(bits, hidden = c(8, 4), epochs = 3),
    gpu_rbm(blobs(600, 5), hidden = 8, visible = "gaussian", epochs = 3),
    gpu_dbn(bits, hidden = c(12, 6), epochs = 3),
    gpu_dbn(blobs(600, 5), hidden = c(12, 6), visible = "gaussian", epochs = 3),
    list(gpu_rbm(bits, hidden = 8, epochs = 3), gpu_log_partition(fit, "exact")),
    list(gpu_rbm(bits, hidden = 8, epochs = 3), gpu_log_partition(fit, steps = 50)),
    list(gpu_dbm(bits, hidden = c(8, 4), epochs = 3), logLik.gpu_dbm(fit, bits)),
    gpu_lm(y ~ ., table_of(2e4)), gpu_glm(class ~ ., binomial, table_of(2e4)),
    gpu_glm(rpois(2e4, 3) ~ ., poisson, table_of(2e4)),
    gpu_glm_fit(on_card(2e4, 5), rbinom(2e4, 1, 0.5), family = binomial()),
    gpu_svm(class ~ ., table_of(2000)), gpu_svm(y ~ ., table_of(2000)),
    gpu_rbf(y ~ ., table_of(2000), centers = 20), gpu_ran(y ~ X1 + X2, table_of(300)),
    gpu_som(blobs(2000, 6), grid = c(8, 6)), gpu_vocabulary_tree(blobs(5000, 16), 4, 3),
    gpu_nmf(abs(blobs(500, 40)), rank = 4), gpu_sparse_coding(blobs(500, 16), 8, lambda = 0.5),
    gpu_kpca(blobs(2000, 3), k = 2), gpu_meanshift(blobs(2000, 2)), gpu_kde(blobs(2000, 2)),
    gpu_ksmooth(runif(2000), rnorm(2000)), gpu_knn(blobs(2e4, 20), k = 5),
    gpu_boot(rnorm(2000), "median", R = 200),
    gpu_denoise(hills, lambda = 0.2), gpu_maxflow(hills, wulff_disc(1)),
    gpu_mrf(outer(hills, -1:1, `-`)^2, lambda = 1, prior = "potts"),
    gpu_stereo(texture[, c(1, 1, 1:258)], texture, disparities = 8),
    gpu_keypoints(hills), gpu_csdd(hills, 5), gpu_csdd(hills[1:60, 1:80], 7),
    prcomp.gpu_array(on_card(2e4, 8), scale. = TRUE), scale.gpu_array(on_card(2e4, 8)),
    cor(on_card(2e4, 8)), summary.gpu_array(gpu_array(rnorm(2e4)))
  )
)

steps_of <- function(case) if (case[[1]] == "list") as.list(case[-1]) else list(NULL, case)

in_each_precision <- function(case) {
  steps <- steps_of(case)
  name <- paste0(steps[[2]][[1]], c("", ".default"))
  functions <- lapply(name, get0, asNamespace("cudastat"), ifnotfound = identity)
  if (!"precision" %in% unlist(lapply(functions, formalArgs))) {
    return(list(steps))
  }
  lapply(c("double", "single"), function(precision) {
    steps[[2]]$precision <- precision
    steps
  })
}

# In a new process with an empty cache, so that the engine reports every kernel.
kernels_of <- function(steps) {
  files <- tempfile(fileext = c(".R", ".rds"))
  writeLines(con = files[1], deparse(bquote({
    suppressMessages(library(cudastat))
    gpu_use("cuda")
    missed <- NULL
    note <- function(kernel, architecture) missed <<- rbind(missed, unlist(kernel))
    assignInNamespace("foresee_kernels", note, "cudastat")
    scope <- new.env(parent = asNamespace("cudastat"))
    eval(quote(.(prepare)), scope)
    scope$fit <- eval(quote(.(steps[[1]])), scope)
    missed <- NULL
    gpu_time(eval(quote(.(steps[[2]])), scope))
    saveRDS(unique(missed), .(files[2]))
  })))
  cache <- paste0("R_USER_CACHE_DIR=", tempfile())
  system2(file.path(R.home("bin"), "Rscript"), files[1], env = c(cache, "OMP_NUM_THREADS=2"))
  if (!file.exists(files[2])) stop(deparse1(steps[[2]]), " failed.")
  readRDS(files[2])
}

runs <- unlist(lapply(cases, in_each_precision), recursive = FALSE)
cores <- parallel::detectCores()
found <- parallel::mclapply(runs, kernels_of, mc.preschedule = FALSE, mc.cores = cores)
failed <- vapply(found, inherits, NA, "try-error")
errors <- unlist(found[failed])
names(found) <- vapply(runs, function(steps) deparse(steps[[2]][[1]]), "")
found <- Filter(function(kernels) NROW(kernels) > 2, found[!failed])
kernels <- unique(do.call(rbind, found))
key_of <- function(rows) apply(rows, 1, paste, collapse = "\n")
lists <- lapply(found, function(rows) match(key_of(rows), key_of(kernels)))
lists <- lists[!duplicated(paste(names(lists), lists))]
saveRDS(
  list(kernels = as.data.frame(kernels), lists = lists), "inst/cuda/kernel-lists.rds",
  compress = "xz"
)
cat(nrow(kernels), "kernels in", length(lists), "lists\n")
if (length(errors) > 0) stop(errors)
