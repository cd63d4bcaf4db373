# A small valid call of every exported routine, for the tests that put them all under faults.
routine_calls <- function() {
  x <- cbind(u = runif(40), v = runif(40), w = runif(40))
  y <- as.vector(x %*% 1:3) + rnorm(40, sd = 0.1)
  frame <- data.frame(x, y = y)
  spot <- 5 + 90 * outer(dnorm(1:15, 8.2, 1.2), dnorm(1:15, 7.7, 1.2)) * 9
  curves <- list(t = 1:6, y = outer(exp(-(1:6) / 3), 1:2) + rnorm(12, sd = 0.01))
  tree <- gpu_vocabulary_tree(x, 2, 2)
  sites <- data.frame(x = runif(30, 3, 30), y = runif(30, 3, 30))
  spots <- data.frame(frame = rep(1:40, each = 30), sites[rep(1:30, 40), ] + rnorm(2400, sd = 0.05))
  depths <- seq(-300, 300, by = 60)
  keypoints <- list(points = 400 * x[, 1:2], descriptors = x)
  list(
    gpu_array = list(x = x),
    gpu_map = list(f = function(a) exp(a) + 1, x),
    gpu_fuse = list(f = function(a) a + 1),
    gpu_compile = list(f = function(a) a + 1),
    gpu_grad = list(f = function(a) sum(a^2)),
    gpu_iterate = list(step = function(a) a, state = x, n = 3),
    gpu_logsumexp = list(x = x, margin = 1),
    gpu_shift = list(x = x, by = c(1, -1), boundary = "wrap"),
    gpu_conv2d = list(x = array(1:120, c(2, 5, 4, 3)), filters = array(1:36, c(2, 2, 3, 3))),
    gpu_pool2d = list(x = array(1:120, c(2, 5, 4, 3))),
    gpu_convolve = list(x = x, filter = diag(2)),
    gpu_blur = list(x = x, sigma = 0.5),
    gpu_pyramid = list(x = x, levels = 2, type = "laplacian"),
    gpu_collapse = list(pyramid = list(x, x[1:20, 1:2])),
    gpu_csdd = list(image = x, sigma = 1),
    gpu_keypoints = list(image = volcano[1:20, 1:20]),
    gpu_match = list(a = keypoints, b = keypoints),
    gpu_pose = list(pixels = 700 * x[, 1:2] / (x[, 3] + 2), points = x, K = diag(c(700, 700, 1))),
    gpu_scene = list(points = x, descriptors = x),
    gpu_sparse = list(x = Matrix::Matrix(diag(3) + 1, sparse = TRUE)),
    gpu_cg = list(a = diag(3) + 1, b = 1:3),
    gpu_lm = list(formula = y ~ u + v, data = frame),
    gpu_lm_fit = list(x = x, y = y),
    gpu_glm = list(formula = y ~ u + v, data = frame),
    gpu_glm_fit = list(x = x, y = y),
    gpu_kernel_matrix = list(x = x),
    gpu_gp = list(x = x, y = y, noise_var = 0.01, optimize = FALSE),
    gpu_kde = list(x = x),
    gpu_ksmooth = list(x = x, y = y, bandwidth = 0.3),
    gpu_meanshift = list(x = x, bandwidth = 2),
    gpu_kpca = list(x = x),
    gpu_svm = list(x = x, y = y),
    gpu_evolve = list(x = x, y = y, population = 4, generations = 1, max_size = 3),
    gpu_knn = list(x = x, k = 2),
    gpu_kmeans = list(x = x, centers = 2),
    gpu_gmm = list(x = x, k = 2, nstart = 2, tol = 0.1),
    gpu_som = list(x = x, grid = c(4, 2), epochs = 2, mending = 1),
    gpu_vocabulary_tree = list(x = x, branching = 2, depth = 2),
    gpu_index_documents = list(tree = tree, x = x, document = rep(1:4, 10)),
    gpu_baskets = list(x = round(x)),
    gpu_apriori = list(x = round(x), confidence = 0.3),
    gpu_maxflow = list(cost = spot - 20, shape = wulff_box(1)),
    gpu_denoise = list(x = spot, lambda = 1, tol = 0.01),
    gpu_mrf = list(cost = array(x, c(5, 8, 3)), lambda = 0.01),
    gpu_stereo = list(left = spot, right = spot[, c(2:15, 15)], disparities = 3),
    gpu_fit_gauss2d = list(spots = spot[5:11, 5:11]),
    gpu_localize = list(movie = array(rpois(450, spot), c(15, 15, 2))),
    gpu_calibrate_z = list(stack = astigmatic_frames(depths, 30000), z = depths),
    gpu_drift = list(spots = spots),
    gpu_link = list(spots = spots),
    gpu_render = list(spots = spots, zoom = 2),
    gpu_nls = list(formula = y ~ a * exp(-t / b), data = curves, start = c(a = 1, b = 2)),
    gpu_mlp = list(x = x, y = y, hidden = 3, epochs = 2),
    gpu_cnn = list(x = array(x, c(5, 4, 6)), y = y[1:6], filters = 2, hidden = 2, epochs = 1),
    gpu_rbf = list(x = x, y = y, centers = 3),
    gpu_ran = list(x = x, y = y, max_units = 3),
    gpu_rbm = list(x = round(x), hidden = 2, epochs = 1),
    gpu_dbn = list(x = round(x), hidden = c(2, 2), epochs = 1),
    gpu_dbm = list(x = round(x), hidden = c(2, 2), epochs = 1, steps = 1, mean_field = 1),
    gpu_log_partition = list(fit = gpu_rbm(round(x), 2, epochs = 1), steps = 3, chains = 4),
    gpu_nmf = list(x = x, rank = 2, tol = 0.5),
    gpu_sparse_coding = list(x = x, atoms = 2, tol = 0.5),
    gpu_runif = list(n = 5),
    gpu_rnorm = list(n = 5, mean = 1:5),
    gpu_rexp = list(n = 5),
    gpu_rgamma = list(n = 5, shape = 2),
    gpu_rbeta = list(n = 5, shape1 = 2, shape2 = 0.5),
    gpu_rt = list(n = 5, df = 3),
    gpu_rmvnorm = list(n = 5, mean = 1:2, sigma = diag(2) + 1),
    gpu_rpois = list(n = 5, lambda = 3),
    gpu_rbinom = list(n = 5, size = 4, prob = 0.5),
    gpu_rtruncnorm = list(n = 5, lower = 1),
    gpu_sample = list(x = 9, size = 3),
    gpu_integrate = list(f = function(a) a^2, lower = 0, upper = 1, n = 100),
    gpu_boot = list(x = y, R = 10),
    gpu_chunks = list(read = identity, n = 2),
    gpu_memory = list(),
    kernel_gaussian = list(),
    kernel_matern = list(),
    kernel_periodic = list(),
    kernel_epanechnikov = list(),
    kernel_polynomial = list(),
    kernel_formula = list(formula = ~ 1 / (1 + d^2))
  )
}

# The names of `calls` to put under faults: all, or those that match CUDASTAT_TEST_ROUTINES.
tried_routines <- function(calls) {
  grep(Sys.getenv("CUDASTAT_TEST_ROUTINES"), names(calls), value = TRUE)
}

# What a call comes to: "value", or the kind of a cudastat error, or any other error's message.
outcome_of <- function(code) {
  tryCatch(
    {
      suppressMessages(suppressWarnings(utils::capture.output(gpu_time(code))))
      "value"
    },
    cudastat_error = function(e) sub("^cudastat_error_", "", class(e)[1]),
    error = function(e) paste("unclassed:", conditionMessage(e))
  )
}

# Names each of `outcomes` that is neither a value nor a refusal of the user's input.
expect_handled <- function(outcomes) {
  bad <- outcomes[!outcomes %in% c("value", "argument", "numeric", "memory")]
  testthat::expect(length(bad) == 0, paste(names(bad), bad, sep = ": ", collapse = "\n"))
}
