# The models that test-model-frame.R holds to the frame. A row has the `arguments` of a quick fit,
# and for a supervised model its `response`: "y", which is numbers, or "kind", a factor. It is named
# after its function, or gives that as `fit`. `either_side = TRUE` lets its formula have a response
# or none. The inputs lie between 0 and 1.
frame_models <- list(
  gpu_dbm = list(arguments = list(c(2, 2), epochs = 1, steps = 1, mean_field = 1)),
  gpu_dbn = list(arguments = list(c(2, 2), epochs = 1)),
  gpu_evolve = list(response = "y", arguments = list(population = 10, generations = 1)),
  evolved_rules = list(
    fit = "gpu_evolve", response = "kind", arguments = list(population = 10, generations = 1)
  ),
  gpu_gmm = list(arguments = list(2, "diagonal", nstart = 1, tol = 0.1)),
  gpu_gp = list(response = "y", arguments = list(optimize = FALSE)),
  gp_trend = list(
    fit = "gpu_gp", response = "y", arguments = list(optimize = FALSE, trend = "linear")
  ),
  gpu_kde = list(),
  gpu_kmeans = list(arguments = list(3, moves = FALSE)),
  gpu_knn = list(arguments = list(k = 2)),
  gpu_kpca = list(),
  gpu_ksmooth = list(response = "y"),
  gpu_meanshift = list(arguments = list(0.3, tol = 0.01)),
  gpu_mlp = list(response = "y", arguments = list(hidden = 3, epochs = 2, weight_decay = 0)),
  mlp_classifier = list(
    fit = "gpu_mlp", response = "kind", arguments = list(hidden = 3, epochs = 2, weight_decay = 0)
  ),
  gpu_nmf = list(arguments = list(1, tol = 0.1)),
  gpu_ran = list(response = "y", arguments = list(tolerance = 0.5)),
  ran_classifier = list(fit = "gpu_ran", response = "kind", arguments = list(max_units = 3)),
  gpu_rbf = list(response = "y", arguments = list(centers = 4)),
  rbf_classifier = list(fit = "gpu_rbf", response = "kind", arguments = list(centers = 4)),
  gpu_rbm = list(arguments = list(2, epochs = 1)),
  gpu_som = list(arguments = list(c(3, 2), epochs = 3)),
  gpu_sparse_coding = list(arguments = list(2, tol = 0.001, maxit = 3)),
  gpu_svm = list(response = "y", either_side = TRUE, arguments = list(scale = FALSE)),
  svm_classifier = list(
    fit = "gpu_svm", response = "kind", either_side = TRUE,
    arguments = list(scale = FALSE, probability = TRUE)
  ),
  gpu_vocabulary_tree = list(arguments = list(2, 2))
)

frame_data <- function(n = 36) {
  d <- data.frame(u = runif(n), v = runif(n), group = factor(rep_len(c("b", "c", "a"), n)))
  d$y <- sin(3 * d$u) + d$v + (d$group == "a") + rnorm(n, sd = 0.1)
  d$kind <- factor(ifelse(d$y > median(d$y), "high", "low"))
  d
}

# Evaluates the call of `model`, a row of the table, with the expressions in `...`, from one seed.
fit_model <- function(model, ...) {
  call <- as.call(c(as.name(model$fit), match.call(expand.dots = FALSE)$..., model$arguments))
  quietly_seeded(eval(call, parent.frame()))
}

quietly_seeded <- function(code) {
  withr::with_seed(1, suppressWarnings(code, classes = "cudastat_warning"))
}

# What predict() gives, as a matrix without names. Of neighbours, it is their distances.
predicted <- function(fit, newdata) {
  values <- predict(fit, newdata)
  if (is.list(values)) values <- values$distance
  unname(as.matrix(values))
}

damages <- list(
  lost = function(field) NULL,
  text = function(field) "a",
  shortened = function(field) if (is.atomic(field)) as.vector(field)[-1] else field[-1],
  emptied = function(field) field[0],
  missing = function(field) if (is.numeric(field)) replace(field, 1, NA) else NA
)

# A saved fit predicts the same, and with any field damaged it does so or is refused.
expect_damage_noticed <- function(fit, newdata, fields = names(fit), ...) {
  saved <- unserialize(serialize(fit, NULL))
  expected <- predict(fit, newdata, ...)
  testthat::expect_equal(predict(saved, newdata, ...), expected)

  fields <- names(Filter(function(field) !is.function(field) && !is.language(field), fit[fields]))
  cases <- expand.grid(field = fields, damage = names(damages), stringsAsFactors = FALSE)
  outcomes <- unlist(Map(function(field, damage) {
    saved[[field]] <- damages[[damage]](saved[[field]])
    found <- NULL
    outcome <- outcome_of(found <- predict(saved, newdata, ...))
    if (outcome == "value" && !isTRUE(all.equal(found, expected))) "other values" else outcome
  }, cases$field, cases$damage))
  expect_handled(setNames(outcomes, paste(cases$field, cases$damage)))

  saved$format_version <- 1e6
  testthat::expect_error(predict(saved, newdata, ...), "newer release")
}
