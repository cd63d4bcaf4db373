local_cpu()

test_that("formulas are read as nls reads them", {
  own_rate <- function(conc, top, half) top * conc / (half + conc)
  settings <- list(K = 0.06)
  one <- list(Vm = 200, K = 0.1)
  cases <- list(
    list(log(rate) ~ log(own_rate(conc, Vm, K)), one),
    list(~ (rate - Vm * conc / (K + conc)) / sqrt(rate), one),
    list(rate ~ (Vm + more * (state == "treated")) * conc / (K + conc), c(one, more = 0)),
    list(rate ~ Vm[state] * conc / (K + conc), list(Vm = c(200, 150), K = 0.1)),
    list(Puromycin$rate ~ b[1] * conc / (b[2] + Puromycin$conc), list(b = c(200, 0.1))),
    list(rate ~ SSasympOrig(conc, top, lrc), list(top = 200, lrc = 2)),
    list(rate ~ Vm * I(conc) / (settings[["K"]] + conc), one[1])
  )
  for (case in cases) {
    reference <- close_nls(case[[1]], Puromycin, case[[2]])
    fit <- gpu_nls(case[[1]], Puromycin, case[[2]])
    expect_parameters(fit, coef(reference), 1e-5)
    expect_close(residuals(fit), c(residuals(reference)), 1e-5)
  }
})

test_that("a function of a whole column sees one fit's rows", {
  formula <- rate / max(rate) ~ Vm * conc / (K * mean(conc) + conc)
  start <- c(Vm = 1, K = 0.2)
  parts <- lapply(split(Puromycin, Puromycin$state), head, 11)
  expected <- do.call(rbind, lapply(parts, function(part) coef(gpu_nls(formula, part, start))))
  expect_close(coef(gpu_nls(formula, do.call(rbind, parts), start, by = "state")), expected)
  wide <- list(rate = sapply(parts, `[[`, "rate"), conc = sapply(parts, `[[`, "conc"))
  expect_close(coef(gpu_nls(formula, wide, start)), expected)
})

test_that("tibbles, odd names and missing keys are ordinary data", {
  skip_if_not_installed("tibble")
  data <- tibble::tibble(
    `rate */ "` = as.integer(Puromycin$rate), `conc (mM)` = Puromycin$conc,
    key = ifelse(Puromycin$state == "treated", NA, "u")
  )
  fits <- gpu_nls(`rate */ "` ~ SSmicmen(`conc (mM)`, `V max`, K), data, by = "key")
  expect_identical(fits$key, c("u", NA))
  plain <- gpu_nls(rate ~ SSmicmen(conc, Vm, K), Puromycin, by = "state")
  expect_identical(fits$`V max`, rev(plain$Vm))
  expect_identical(predict(fits, data), fitted(plain))
})

test_that("bad formulas and data are refused by name", {
  fit <- function(formula = rate ~ Vm * conc / (K + conc), data = Puromycin,
                  start = c(Vm = 200, K = 1), ...) {
    gpu_nls(formula, data, start, ...)
  }
  expect_refused(fit("rate ~ conc"), "`formula` must be a formula")
  expect_refused(fit(data = 1:3), "`data` must be")
  expect_refused(fit(data = Puromycin[0, ]), "no rows")
  expect_refused(fit(start = NULL), "`start` must name")
  expect_refused(fit(start = "a"), "`start` must be")
  expect_refused(fit(start = c(Vm = 200)), "`K` in `formula` is neither")
  expect_refused(fit(start = c(Vm = 200, K = NA)), "no value for `K`")
  expect_refused(fit(start = c(Vm = 200, K = 1, z = 0)), "`z` is not in `formula`")
  expect_refused(fit(start = setNames(1:21, letters[1:21])), "at most 20 parameters")
  expect_refused(fit(rate ~ Vm * besselJ(conc, K)), "`besselJ` is not supported")
  expect_refused(fit(rate ~ Vm * state + K), "`state` in `formula` must be numbers")
  expect_refused(fit(data = list(rate = 1:5, conc = 1:4)), "`conc` has 4 rows")
  expect_refused(fit(data = list(rate = diag(3), conc = matrix(1, 3, 2))), "`conc` has 2 columns")
  expect_refused(fit(by = "well"), "`by` names `well`")
  expect_refused(fit(weights = 1:3), "`weights` must be")
  expect_refused(fit(algorithm = "port"), "`algorithm`")
  expect_refused(fit(rate ~ status * conc, start = c(status = 1)), "two columns named `status`")
  expect_refused(predict(fit(), data.frame(dose = 1)), "no column `conc`")
})

test_that("the device code of a formula compiles for each architecture", {
  program <- cudastat:::compile_expression(
    quote(a / (1 + exp((m - x) / s)) + z), c("a", "m", "s", "x", "z"),
    wrt = c("a", "m", "s")
  )
  variants <- c(
    "-DCS_BITS=64 -DESTIMATOR=0 -DERRORS=0 -DRESTARTS=1 -DOWN_BOUNDS=0 -DTEAM=256 -DTHREADS=256",
    "-DCS_BITS=32 -DESTIMATOR=2 -DERRORS=0 -DRESTARTS=0 -DOWN_BOUNDS=1 -DTEAM=1 -DTHREADS=64",
    "-DCS_BITS=64 -DESTIMATOR=3 -DERRORS=1 -DRESTARTS=1 -DOWN_BOUNDS=1 -DTEAM=4 -DTHREADS=64"
  )
  for (options in paste(variants, "-DCOUNT=3 -DEXTRA=1 -DSHARED=1 -DGUESS=1")) {
    expect_compiles("fit_formula.cu", options, expression_source(program, "formula"))
    options <- sub("-DTEAM=.* -DTHREADS=[0-9]+", "-DTEAM=256", options)
    expect_compiles("fit_sweep.cu", options, expression_source(program, "formula"))
  }
})
