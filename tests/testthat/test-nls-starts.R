local_cpu()

test_on_devices("each model of stats reaches nls's fit on the data of its help page", {
  chicks <- ChickWeight[ChickWeight$Chick %in% c(6, 21) & ChickWeight$Time > 0, ]
  cases <- list(
    list(height ~ SSasymp(age, Asym, R0, lrc), Loblolly, "Seed"),
    list(uptake ~ SSasympOff(conc, Asym, lrc, c0), CO2, "Plant"),
    list(height ~ SSasympOrig(age, Asym, lrc), Loblolly[Loblolly$Seed == "329", ], "Seed"),
    list(conc ~ SSbiexp(time, A1, lrc1, A2, lrc2), Indometh, "Subject"),
    list(conc ~ SSfol(Dose, Time, lKe, lKa, lCl), Theoph, "Subject"),
    list(density ~ SSgompertz(log(conc), Asym, b2, b3), DNase, "Run"),
    list(weight ~ SSweibull(Time, Asym, Drop, lrc, pwr), chicks, "Chick")
  )
  for (case in cases) {
    fits <- gpu_nls(case[[1]], case[[2]], by = case[[3]])
    expect_converged(fits)
    own <- case[[2]][case[[2]][[case[[3]]]] == fits[[1]][1], ]
    expect_parameters(fits[1, ], coef(nls(case[[1]], own)), 1e-3)
  }
})

test_that("starts are found for rising and falling curves in any unit", {
  count <- 100
  draw <- function(low, high) runif(count, low, high)
  signed <- function(low, high) draw(low, high) * c(-1, 1)
  for (unit in c(0.1, 1e4)) {
    x <- unit * c(0.25, 0.5, 1, 1.5, 2:8, 10, 12, 15)
    size <- unit^-2
    rate <- function(low, high) draw(low, high) - log(unit)
    growth <- signed(0.25, 1)
    power <- draw(0.8, 4)
    truths <- list(
      SSasymp = list(size * draw(-5, 5), size * signed(7, 12), rate(-2, 0.5)),
      SSasympOff = list(size * signed(2, 9), rate(-2, 0), unit * draw(-2, 2)),
      SSasympOrig = list(size * signed(2, 9), rate(-2.5, 0.5)),
      SSbiexp = list(size * signed(5, 9), rate(0, 0.7), size * draw(2, 5), rate(-3, -1.5)),
      SSfol = list(rate(-3, -1.5), rate(-0.5, 1), rate(-4, -2) - log(size)),
      SSfpl = list(size * draw(-2, 2), size * signed(5, 9), unit * draw(2, 9), unit * draw(0.5, 2)),
      SSgompertz = list(size * draw(2, 9), exp(growth * draw(2, 9)), exp(-growth / unit)),
      SSlogis = list(size * draw(2, 9), unit * draw(2, 10), unit * signed(0.5, 3)),
      SSmicmen = list(size * signed(2, 9), unit * draw(0.4, 12)),
      SSweibull = list(size * draw(5, 9), size * signed(3, 8), power * rate(-2, -0.7), power)
    )
    for (name in names(truths)) {
      truth <- truths[[name]]
      inputs <- c(if (name == "SSfol") 4, quote(x))
      mean <- matrix(do.call(name, c(inputs, lapply(truth, rep, each = 14))), 14)
      y <- mean + rnorm(14 * count, sd = rep(0.05 * apply(mean, 2, sd), each = 14))
      names(truth) <- letters[seq_along(truth)]
      model <- as.call(c(as.name(name), inputs, lapply(names(truth), as.name)))
      formula <- eval(call("~", quote(y), model))
      fits <- gpu_nls(formula)
      expect_converged(fits)
      expect_close(fits$deviance / gpu_nls(formula, start = truth)$deviance, rep(1, count), 1e-6)
    }
  }
})

test_that("given starts, fixed values and missing points leave the rest to be found", {
  data <- Indometh
  data$conc[c(3, 20)] <- NA
  data$time[data$Subject == "6"] <- NA
  formula <- conc ~ SSbiexp(time, A1, lrc1, A2, lrc2)
  fits <- gpu_nls(formula, data, c(A1 = 2), by = "Subject", fixed = c(lrc2 = -1.2))
  expect_identical(fits$status == "unusable", fits$Subject == "6")
  own <- data[data$Subject == "1", ]
  reference <- close_nls(conc ~ SSbiexp(time, A1, lrc1, A2, -1.2), own, c(A1 = 2, lrc1 = 0, A2 = 1))
  expect_parameters(fits[fits$Subject == "1", ], coef(reference), 1e-5)
})

test_on_devices("a user's selfStart model is fitted as nls fits it", {
  initial <- function(mCall, data, LHS, ...) {
    line <- coef(lm(log(y) ~ log(x), sortedXyData(mCall[["x"]], LHS, data)))
    setNames(c(exp(line[[1]]), line[[2]]), mCall[c("a", "b")])
  }
  from_formula <- selfStart(~ a * x^b, initial, c("a", "b"))
  from_function <- selfStart(parameters = c("a", "b"), initial = initial, function(x, a, b) {
    value <- a * x^b
    attr(value, "gradient") <- cbind(a = x^b, b = value * log(x))
    value
  })
  for (power in list(from_formula, from_function)) {
    formula <- circumference ~ power(age, size, exponent)
    fits <- gpu_nls(formula, Orange, by = "Tree")
    reference <- close_nls(formula, Orange[8:14, ], c(size = 1, exponent = 0.7))
    expect_parameters(fits[fits$Tree == "2", ], coef(reference), 1e-4)
  }
  wide <- list(circumference = cbind(Orange$circumference[8:14], -1), age = Orange$age[1:7])
  expect_warning(columns <- gpu_nls(formula, wide), "failed for 1 of 2 curves")
  expect_close(coef(columns)[1, ], coef(fits[fits$Tree == "2", ])[1, ])
  expect_identical(as.character(columns$status), c("converged", "unusable"))
})
