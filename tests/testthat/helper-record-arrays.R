# Tables of code that is run plainly and recorded, on arguments of several kinds.

# The variables that the code of a table may use. A `kind` is a storage type, or "missing" for
# doubles with an NA; after "plain" it is not on the device.
table_arguments <- function(kind) {
  placed <- function(x) {
    if (startsWith(kind, "plain")) x else gpu_array(x, if (kind == "single" && is.double(x)) kind)
  }
  of_kind <- function(x) {
    if (endsWith(kind, "integer")) storage.mode(x) <- "integer"
    if (endsWith(kind, "logical")) x <- x > 0
    if (endsWith(kind, "missing")) x[3] <- NA
    placed(x)
  }
  draw <- function(n) 4 * rnorm(n)
  list(
    v = of_kind(draw(12)), w = of_kind(draw(12)), named = of_kind(setNames(draw(9), letters[1:9])),
    m = of_kind(matrix(draw(28), 7, dimnames = list(NULL, LETTERS[1:4]))),
    a = of_kind(array(draw(24), 2:4)), s = placed(crossprod(matrix(draw(80), 20))),
    p = placed(runif(12, 0.1, 0.9)), i = placed(sample(4, 12, TRUE)), plain = rnorm(12)
  )
}

# A function of those arguments, as one list, so that none can be fixed to its value.
table_function <- function(code, env) {
  used <- intersect(all.vars(code), c("v", "w", "named", "m", "a", "s", "p", "i", "plain"))
  lines <- lapply(used, function(name) bquote(.(as.name(name)) <- arguments[[.(name)]]))
  as.function(c(formals(function(arguments) NULL), as.call(c(as.name("{"), lines, code))), env)
}

# What differs between two results, or NULL.
result_difference <- function(actual, expected, tolerance) {
  kind <- function(x) c(typeof(x), length(x), sort(names(attributes(x))), isS4(x))
  if (!identical(kind(actual), kind(expected))) {
    return(paste("is", toString(kind(actual)), "and not", toString(kind(expected))))
  }
  parts <- function(x) c(attributes(x)[sort(names(attributes(x)))], if (is.list(x)) unclass(x))
  inner <- unlist(Map(result_difference, parts(actual), parts(expected), tolerance))
  if (length(inner) || is.list(expected)) {
    return(inner[1])
  }
  actual <- as.vector(actual)
  expected <- as.vector(expected)
  is_same <- if (is.double(expected) || is.complex(expected)) {
    allowed <- tolerance * max(1, abs(expected[is.finite(expected)]))
    is_near <- actual == expected | abs(actual - expected) <= allowed
    identical(is.na(actual), is.na(expected)) && all(is_near, na.rm = TRUE)
  } else {
    identical(actual, expected)
  }
  if (!is_same) paste("has", toString(actual, 40), "and not", toString(expected, 40))
}

# The same between the plain and the recorded code, at the recording and at a replay on other data.
recording_difference <- function(code, kind, env) {
  f <- table_function(code, env)
  compiled <- gpu_compile(f)
  unlist(lapply(1:2, function(seed) {
    arguments <- withr::with_seed(seed, table_arguments(kind))
    run <- function(f) withr::with_seed(seed, list(f(arguments), runif(1)))
    expected <- suppressWarnings(run(f))
    tolerance <- if (kind == "single") 2e-5 else 1e-11
    tryCatch(result_difference(run(compiled), expected, tolerance), error = conditionMessage)
  }))[1]
}

expect_table_records <- function(table, kinds = c("plain", "double")) {
  for (code in table) {
    for (kind in kinds) {
      difference <- recording_difference(code, kind, parent.frame())
      testthat::expect(is.null(difference), paste0(deparse1(code), ", ", kind, ": ", difference))
    }
  }
}

expect_table_fails <- function(table, kinds = "double", message = NULL, kind = "recording") {
  for (code in table) {
    for (arguments in lapply(kinds, table_arguments)) {
      testthat::expect_error(
        gpu_compile(table_function(code, parent.frame()))(arguments), message,
        class = paste0("cudastat_error_", kind), label = deparse1(code)
      )
    }
  }
}
