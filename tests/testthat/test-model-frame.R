skip_if_not_installed("tibble")

test_that("every model in the frame is in the table", {
  framed <- grep("^facts_of[.]", ls(asNamespace("cudastat")), value = TRUE)
  tabled <- unlist(Map(function(name, row) c(row$fit, name)[1], names(frame_models), frame_models))
  # Images have no formula, and test-cnn.R holds their model to the rest. Rules are a data frame,
  # with tests in test-apriori-methods.R.
  expect_setequal(sub("^facts_of[.]", "", framed), c(tabled, "gpu_cnn", "gpu_apriori"))
})

for (name in tried_routines(frame_models)) {
  model <- frame_models[[name]]
  if (is.null(model$fit)) model$fit <- name
  response <- model$response
  formula_of <- function(...) reformulate(c(...), response, env = globalenv())
  plain <- formula_of("u", "v")
  rich <- formula_of("sqrt(u)", "v", "group")
  fit_columns <- function(d, action = na.fail) {
    model$arguments$na.action <- action
    x <- d[c("u", "v")]
    if (is.null(response)) fit_model(model, x) else fit_model(model, x, d[[response]])
  }

  test_on_devices(paste(name, "fits a formula as it fits its columns"), {
    d <- frame_data()
    expected <- predicted(fit_columns(d), d[5:1])
    expect_equal(predicted(fit_model(model, plain, d), d), expected)
    tibble <- tibble::as_tibble(d[c(response, "u", "v")])
    dotted <- fit_model(model, tibble, formula = formula_of("."))
    expect_equal(predicted(dotted, tibble::as_tibble(d[5:1])), expected)
    expect_equal(formula(dotted), plain)

    fit <- fit_model(model, rich, d)
    coded <- cbind(sqrt(d$u), d$v, outer(d$group, levels(d$group), "=="))
    by_hand <- if (is.null(response)) {
      fit_model(model, coded)
    } else {
      fit_model(model, coded, d[[response]])
    }
    expect_equal(predicted(fit, d), predicted(by_hand, coded))
    one <- data.frame(group = "c", v = d$v[2], u = d$u[2])
    expect_equal(predicted(fit, one), predicted(by_hand, coded[2, , drop = FALSE]))

    expect_refused(predict(fit, d[-1]), "no column `u`")
    expect_refused(predict(fit, transform(one, group = "z")), "new level: \"z\"")
    other_side <- reformulate("u", if (is.null(response)) "y")
    if (!isTRUE(model$either_side)) expect_refused(fit_model(model, other_side, d), "response")
    expect_refused(fit_model(model, plain, d, nonsense = 1), "nonsense")
    expect_damage_noticed(fit, d, "design")
  })

  test_on_devices(paste(name, "takes a subset, and can be updated"), {
    d <- frame_data()
    part <- fit_model(model, rich, d, subset = group != "b")
    rest <- d[d$group != "b", ]
    expect_equal(nobs(part), nrow(rest))
    expect_equal(predicted(part, rest), predicted(fit_model(model, rich, rest), rest))
    expect_refused(predict(part, d), "new level: \"b\"")

    smaller <- quietly_seeded(update(part, ~ . - sqrt(u) - group + u, subset = NULL))
    expect_equal(predicted(smaller, d), predicted(fit_model(model, formula_of("v", "u"), d), d))
    x <- d[c("u", "v")]
    y <- if (!is.null(response)) d[[response]]
    fit <- if (is.null(y)) fit_model(model, x) else fit_model(model, x, y)
    x <- x^2
    expected <- predicted(fit_columns(cbind(x, d[3:5])), d)
    expect_equal(predicted(quietly_seeded(update(fit)), d), expected)
  })

  test_on_devices(paste(name, "leaves out incomplete rows when asked to"), {
    skip_if_not_installed("generics")
    d <- frame_data()
    holed <- d
    holed$u[3] <- holed$group[7] <- NA
    expect_refused(fit_model(model, rich, holed), "^`data` has NA in row 3.*na.omit", fixed = FALSE)
    if (!is.null(response)) {
      gap <- transform(d, outcome = replace(d[[response]], 5, NA))
      expect_refused(fit_model(model, outcome ~ u, gap), "`outcome` has NA in row 5.")
    }
    expected <- predicted(fit_model(model, rich, d[-c(3, 7), ]), holed)
    expect_identical(which(is.na(expected[, 1])), c(3L, 7L))
    for (action in c("na.omit", "na.exclude")) {
      fit <- fit_model(model, rich, holed, na.action = action)
      expect_equal(predicted(fit, holed), expected)
      expect_equal(nobs(fit), nrow(d) - 2)
      augmented <- generics::augment(fit, holed)
      expect_identical(which(is.na(augmented[[ncol(augmented)]])), c(3L, 7L))
    }
    augmented <- generics::augment(fit_columns(holed, na.exclude), holed)
    expect_identical(which(is.na(augmented[[ncol(augmented)]])), 3L)
    augmented <- generics::augment(fit_columns(holed, na.omit), holed)
    complete <- !is.na(augmented[[ncol(augmented)]])
    expect_identical(augmented$v[complete], d$v[-3])
  })

  test_on_devices(paste(name, "prints, plots and tidies"), {
    skip_if_not_installed("generics")
    d <- frame_data()
    withr::local_pdf(NULL)
    for (fit in list(fit_columns(d), fit_model(model, formula_of("sqrt(u)", "v"), d))) {
      expect_output(print(fit))
      expect_output(print(summary(fit)))
      expect_silent(plot(fit))
      expect_gt(nrow(generics::tidy(fit)), 0)
      expect_identical(nrow(generics::glance(fit)), 1L)
      own <- generics::augment(fit, d)
      expect_identical(as.data.frame(own[names(d)]), d)
      expect_match(names(own)[-seq_along(d)], "^[.]")
      new <- generics::augment(fit, newdata = d[9:7, ])
      expect_equal(new, own[9:7, names(new)], tolerance = 0.02)
      expect_identical(nrow(generics::augment(fit, newdata = d[0, ])), 0L)
      if (identical(response, "y")) expect_equal(own$.resid, d$y - own$.fitted, tolerance = 1e-6)
      for (generic in c(generics::tidy, generics::glance, summary, nobs)) {
        expect_refused(generic(fit, nonsense = 1), "nonsense")
      }
      expect_refused(generics::augment(fit, d, nonsense = 1), "nonsense")
    }
  })

  if (!identical(response, "y")) next
  test_on_devices(paste(name, "draws its curve in geom_smooth()"), {
    skip_if_not_installed("ggplot2")
    d <- frame_data()
    smooth <- ggplot2::geom_smooth(
      method = model$fit, formula = y ~ x, method.args = as.list(model$arguments), n = 7
    )
    picture <- ggplot2::ggplot(d, ggplot2::aes(u, y)) + smooth
    drawn <- withr::with_seed(1, ggplot2::layer_data(picture))
    fit <- fit_model(model, y ~ u, d)
    expect_equal(drawn$y, c(predicted(fit, data.frame(u = drawn$x))), tolerance = 1e-6)
    has_band <- "interval" %in% names(formals(getS3method("predict", model$fit)))
    expect_identical(!is.null(drawn$ymin) && all(drawn$ymin < drawn$y), has_band)
  })
}

test_on_devices("weights come from the data, the caller or the formula's home", {
  d <- frame_data()
  expected <- gpu_kde(d$u, weights = d$v)$weights
  formula <- local({
    far <- d$v
    ~u
  })
  wrapper <- function(weights) gpu_kde(formula, d, weights = weights)
  expect_identical(gpu_kde(formula, d, weights = v)$weights, expected)
  expect_identical(wrapper(d$v)$weights, expected)
  expect_identical(gpu_kde(formula, d, weights = far)$weights, expected)
  expect_identical(nobs(wrapper(rep(0:1, 18))), 18L)
  expect_refused(wrapper(1:3), "lengths differ")
})

test_on_devices("update() replaces an argument that was given by position", {
  fit <- cudastat::gpu_kmeans(~., faithful, 3, 50)
  expect_identical(
    update(fit, centers = 2, evaluate = FALSE),
    quote(cudastat::gpu_kmeans(formula = ~., data = faithful, centers = 2, iter.max = 50))
  )
})

test_on_devices("queries and documents go through the formula", {
  d <- frame_data()
  found <- gpu_knn(~ log(u) + v, d, d[4:6, 2:1], k = 2)
  expect_identical(unname(found$index[, 1]), 4:6)
  expect_identical(predict(found)$index, found$index)
  tree <- gpu_vocabulary_tree(~ . - group, d[1:3], 2, 4, document = group, subset = u > 0.1)
  query <- d[d$group == "c" & d$u > 0.1, 1:2]
  expect_identical(as.character(predict(tree, query, "documents")$document[1]), "c")
})

test_on_devices("augment() knows the rows of a fit to a matrix by position", {
  skip_if_not_installed("generics")
  fit <- gpu_kmeans(scale(mtcars), 2)
  augmented <- generics::augment(fit, mtcars)
  expect_identical(as.integer(augmented$.cluster), unname(fit$cluster))
  expect_identical(augmented$.rownames, rownames(mtcars))
  expect_refused(generics::augment(fit, mtcars[1:5, ]), "Give others as `newdata`")
  smooth <- gpu_ksmooth(cars$speed, cars$dist)
  expect_named(generics::augment(smooth, newdata = 10), c("x", ".fitted"))
  expect_equal(generics::augment(smooth)$.resid, residuals(smooth))
})

test_on_devices("a fit does not carry the data that do.call() put in its call", {
  d <- data.frame(u = runif(1e4), v = runif(1e4))
  fits <- list(
    do.call(gpu_kmeans, list(gpu_array(as.matrix(d)), 2)),
    do.call(gpu_kmeans, list(~., d, 2, weights = d$u)),
    do.call(gpu_nls, list(v ~ a * u, d, list(a = 1)))
  )
  for (fit in fits) {
    expect_lt(nchar(deparse1(getCall(fit))), 300)
    expect_error(update(fit), "too large to keep: give it again")
  }
  expect_length(update(fits[[1]], x = d, centers = 3)$size, 3)
  expect_length(update(do.call(gpu_kmeans, list(faithful, 2)), centers = 3)$size, 3)
})

test_on_devices("a lost formula is noticed, and tidy() repeats no name", {
  skip_if_not_installed("generics")
  fit <- gpu_kmeans(~., data.frame(size = 1:9, u = 9:1), 2)
  expect_named(generics::tidy(fit), c("size", "u", "size.1", "withinss", "cluster"))
  fit$design <- NULL
  expect_refused(predict(fit, data.frame(size = 1, u = 2)), "damaged")
})

test_on_devices("a curve's axis has the name of the response", {
  path <- withr::local_tempfile()
  for (name in c("gpu_gp", "gpu_ksmooth", "gpu_svm")) {
    fit <- fit_model(c(frame_models[[name]], fit = name), dist ~ speed, cars)
    withr::with_pdf(path, plot(fit), compress = FALSE, useKerning = FALSE)
    expect_true(any(grepl("(dist)", readLines(path), fixed = TRUE, useBytes = TRUE)))
  }
})

test_on_devices("an unused argument is shown as it was typed", {
  fit <- gpu_ksmooth(dist ~ speed, cars, 2)
  expect_refused(fitted(fit, cars), "Unused argument: `cars`. For new data, use `predict()`.")
  expect_refused(residuals(fit, type = "response", cars[1:2, ]), "argument: `cars[1:2, ]`.")
  expect_refused(print(fit, 4, cars), "argument: `cars`.")
  expect_refused(summary(fit, 2, level = 3), "argument: `level`.")
  expect_refused(do.call(summary, list(fit, 1:9)), "argument: a numeric vector of length 9.")
})
