scale_data <- function() {
  curves <- data.frame(id = rep(1:5, 5:9), x = runif(35), w = runif(35, 1, 2))
  curves$y <- curves$id * exp(-curves$x) + rnorm(35, sd = 0.01)
  list(
    spots = with_poisson_noise(draw_spots(scattered_spots(5))), curves = curves,
    movie = with_poisson_noise(draw_spots(scattered_spots(5, 20), 20))
  )
}

in_two <- function(x) chunks_of(list(x[, , 1:2], x[, , 3:5]))

expect_same_fits <- function(actual, expected) {
  expect_identical(class(actual), class(expected))
  expect_identical(as.data.frame(actual), as.data.frame(expected))
}

expect_pieces_agree <- function(data, cl) {
  expect_same_fits(gpu_fit_gauss2d(in_two(data$spots), cl = cl), gpu_fit_gauss2d(data$spots))
  expect_same_fits(gpu_localize(in_two(data$movie), cl = cl), gpu_localize(data$movie))
  unit <- 1
  # nolint start: object_usage_linter. The formula and the data supply these names.
  decay <- function(t) exp(-t * unit)
  fit <- function(x, ...) gpu_nls(y ~ a * decay(k * x), x, c(a = 1, k = 2), "id", weights = w, ...)
  # nolint end
  pieces <- fit(chunks_of(split(data$curves, data$curves$id > 2)), cl = cl)
  whole <- fit(data$curves)
  expect_same_fits(pieces, whole)
  expect_identical(predict(pieces, data$curves), fitted(whole))
  expect_refused(residuals(pieces), "keep none")
}

test_on_devices("data in pieces give the fits of the whole", {
  data <- scale_data()
  expect_pieces_agree(data, NULL)
  expect_identical(
    as.matrix(gpu_fit_gauss2d(in_two(data$spots), collect = FALSE)),
    as.matrix(gpu_fit_gauss2d(data$spots, collect = FALSE))
  )
  expect_refused(gpu_fit_gauss2d(chunks_of(list(data$spots, diag(5)))), "piece 2 differ in size")
  expect_refused(gpu_localize(chunks_of(list(data$movie, "a"))), "In piece 2")
  halves <- chunks_of(split(data$curves, 1:35 > 20))
  expect_refused(gpu_nls(y ~ a * x, halves, c(a = 1), "id"), "group 4 is in more than one piece")
})

test_on_devices("a limit of a tenth of the data changes no result", {
  spots <- with_poisson_noise(draw_spots(scattered_spots(200)))
  movie <- with_poisson_noise(draw_spots(scattered_spots(400, 20), 20))
  y <- matrix(rnorm(12 * 300, 1:12), 12)
  calls <- list(
    list(spots, function() gpu_fit_gauss2d(spots)), list(movie, function() gpu_localize(movie)),
    list(y, function() gpu_nls(y ~ a * x, list(x = 1:12), c(a = 2)))
  )
  for (call in calls) {
    whole <- call[[2]]()
    gc()
    limit <- gpu_memory()$used + as.double(object.size(call[[1]])) / 10
    expect_same_fits(withr::with_options(list(cudastat.memory_limit = limit), call[[2]]()), whole)
  }
})

for (kind in cluster_kinds) {
  test_on_devices(paste("two workers from", kind, "give the same fits"), {
    skip_on_cran()
    cl <- local_cluster(kind, device)
    data <- scale_data()
    expect_pieces_agree(data, cl)
    # A fit keeps its call, so both are made by the same one.
    agree <- function(fit) expect_identical(fit(cl), fit(NULL))
    weights <- array(runif(245, 1, 2), c(7, 7, 5))
    start <- cbind(sigma = 1 + 1:5 / 10)
    agree(function(cl) gpu_fit_gauss2d(data$spots, start = start, weights = weights, cl = cl))
    agree(function(cl) gpu_localize(data$movie, cl = cl))
    formula <- y ~ a * exp(-k * x)
    guess <- list(a = 1:5, k = 2)
    agree(function(cl) gpu_nls(formula, data$curves, guess, "id", weights = w, cl = cl))
  })
}

test_that("something that is not a cluster is refused", {
  expect_refused(gpu_fit_gauss2d(diag(5), cl = 2), "`cl` must be a cluster")
})
