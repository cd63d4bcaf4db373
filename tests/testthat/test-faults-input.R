skip_if_not_installed("Matrix")
set.seed(1)
calls <- routine_calls()

test_that("every exported routine is among those tried here, or has tests of its own", {
  apart <- c(
    "gpu_available", "gpu_info", "gpu_use", "gpu_with", "gpu_time", "gpu_module", "gpu_launch",
    "kernel_linear"
  )
  exported <- grep("^(gpu|kernel)_", getNamespaceExports("cudastat"), value = TRUE)
  expect_setequal(exported, c(names(calls), apart))
})

bad_values <- list(
  null = NULL, missing = NA, nan = NaN, empty = numeric(), text = "a", list = list(1, "a"),
  negative = -1, cube = array(1, c(2, 2, 2)), absurd = 1e18, closure = function(...) 1
)

for (name in tried_routines(calls)) {
  test_on_devices(paste(name, "answers a bad value of any argument with a classed error"), {
    routine <- get0(paste0(name, ".default"), asNamespace("cudastat"), ifnotfound = get(name))
    cases <- expand.grid(
      argument = setdiff(names(formals(routine)), "..."), value = names(bad_values),
      stringsAsFactors = FALSE
    )
    outcomes <- unlist(Map(function(argument, value) {
      arguments <- calls[[name]]
      arguments[argument] <- bad_values[value]
      outcome_of(do.call(name, arguments))
    }, cases$argument, cases$value))
    expect_handled(setNames(outcomes, paste(cases$argument, "=", cases$value)))
  })
}

for (name in tried_routines(calls)) {
  has_rows <- !name %in% c("gpu_nls", "gpu_scene", "gpu_apriori")
  if (is.null(getS3method("predict", name, optional = TRUE)) || !has_rows) next
  test_on_devices(paste("a saved", name, "predicts the same, and a damaged one is refused"), {
    expect_damage_noticed(do.call(name, calls[[name]]), calls[[name]]$x)
  })
}

for (name in tried_routines(calls)) {
  generics <- c(
    "coef", "confint", "fitted", "logLik", "nobs", "predict", "residuals", "simulate", "summary",
    "vcov"
  )
  generics <- Filter(function(generic) !is.null(getS3method(generic, name, TRUE)), generics)
  if (length(generics) == 0 || name == "gpu_array") next
  test_on_devices(paste("no method of", name, "ignores an argument"), {
    fit <- do.call(name, calls[[name]])
    for (generic in generics) {
      needs_data <- "newdata" %in% names(formals(getS3method(generic, name)))
      given <- c(list(fit, nonsense = 1), if (needs_data) list(newdata = calls[[name]]$x))
      expect_refused(do.call(generic, given), "nonsense")
    }
  })
}
