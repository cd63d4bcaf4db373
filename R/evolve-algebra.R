# From a tuned tree to short R code in the data's own units.
#
# A sum has a `constant` and `terms`. A term has a `coefficient`, and `factors` with their whole
# `powers`. A factor is a column's number, or a list of a function's `name` and its `argument`, a
# sum. Terms and factors are named by keys, so that like ones can be collected.

new_sum <- function(constant, terms = list()) list(constant = constant, terms = terms)

new_term <- function(coefficient, factors = list(), powers = numeric()) {
  list(coefficient = coefficient, factors = factors, powers = powers)
}

sum_of_term <- function(term) {
  if (length(term$factors) == 0 || term$coefficient %in% 0) {
    return(new_sum(term$coefficient))
  }
  key <- paste(sort(paste0(names(term$factors), "^", term$powers), method = "radix"), collapse = "")
  new_sum(0, setNames(list(term), key))
}

coefficients_of <- function(sum) vapply(sum$terms, `[[`, 0, "coefficient")

function_term <- function(name, argument, coefficient = 1) {
  parts <- c(argument$constant, paste(coefficients_of(argument), names(argument$terms)))
  key <- paste0(name, "(", toString(parts), ")")
  new_term(coefficient, setNames(list(list(name = name, argument = argument)), key), 1)
}

scale_sum <- function(sum, by) {
  if (by == 0) {
    return(new_sum(0))
  }
  new_sum(by * sum$constant, lapply(sum$terms, function(term) {
    replace(term, "coefficient", by * term$coefficient)
  }))
}

# The first coefficient becomes exactly 1 or -1, which is not written.
divide_by_leader <- function(sum, leader) {
  sum <- scale_sum(sum, 1 / leader)
  sum$terms[[1]]$coefficient <- sign(sum$terms[[1]]$coefficient)
  sum
}

sum_of_sums <- function(a, b) {
  for (key in names(b$terms)) {
    term <- b$terms[[key]]
    term$coefficient <- term$coefficient + (a$terms[[key]]$coefficient %||% 0)
    a$terms[[key]] <- if (term$coefficient != 0) term
  }
  new_sum(a$constant + b$constant, a$terms)
}

term_of_sum <- function(sum) {
  if (length(sum$terms) == 0) {
    return(new_term(sum$constant))
  }
  if (length(sum$terms) == 1 && sum$constant == 0) {
    return(sum$terms[[1]])
  }
  leader <- sum$terms[[1]]$coefficient
  function_term("(", divide_by_leader(sum, leader), leader)
}

# `a` times `b` to a whole `power`.
multiply_sums <- function(a, b, power = 1) {
  if (length(b$terms) == 0) {
    return(scale_sum(a, b$constant^power))
  }
  if (length(a$terms) == 0 && power == 1) {
    return(scale_sum(b, a$constant))
  }
  a <- term_of_sum(a)
  b <- term_of_sum(b)
  factors <- c(a$factors, b$factors)
  keys <- unique(names(factors))
  powers <- as.vector(rowsum(c(a$powers, power * b$powers), match(names(factors), keys)))
  coefficient <- a$coefficient * b$coefficient^power
  sum_of_term(new_term(coefficient, factors[keys][powers != 0], powers[powers != 0]))
}

apply_to_sum <- function(name, sum) {
  if (name == "square") {
    return(multiply_sums(new_sum(1), sum, 2))
  }
  if (length(sum$terms) == 0) {
    return(new_sum(get(name, baseenv())(sum$constant)))
  }
  if (name == "exp" && abs(sum$constant) < 50) {
    return(sum_of_term(function_term(name, new_sum(0, sum$terms), exp(sum$constant))))
  }
  if (!name %in% c("sqrt", "abs", "log")) {
    return(sum_of_term(function_term(name, sum)))
  }
  leader <- abs(sum$terms[[1]]$coefficient)
  result <- sum_of_term(function_term(name, divide_by_leader(sum, leader)))
  switch(name,
    log = sum_of_sums(result, new_sum(log(leader))),
    sqrt = scale_sum(result, sqrt(leader)),
    abs = scale_sum(result, leader)
  )
}

# The one tree of `forest`, as a sum that gives the response; or NULL if, in the data's units, a
# coefficient overflows.
tree_sum <- function(forest, scaling) {
  stack <- list()
  for (i in seq_along(forest$kind)) {
    name <- names(node_arities)[forest$kind[i]]
    depth <- length(stack) + 1 - node_arities[[name]]
    operands <- stack[seq_along(stack) >= depth]
    column <- forest$column[i]
    value <- switch(name,
      one = new_sum(1),
      column = sum_of_term(new_term(1 / scaling$unit[column], setNames(list(column), column), 1)),
      "+" = sum_of_sums(operands[[1]], operands[[2]]),
      "*" = multiply_sums(operands[[1]], operands[[2]]),
      "/" = multiply_sums(operands[[1]], operands[[2]], -1),
      apply_to_sum(name, operands[[1]])
    )
    value <- scale_sum(value, forest$number[i])
    if (!isTRUE(all(abs(c(value$constant, coefficients_of(value))) < 1e200))) {
      return(NULL)
    }
    stack <- c(stack[seq_len(depth - 1)], list(value))
  }
  offset <- new_sum(scaling$center + scaling$scale * forest$offset)
  sum_of_sums(scale_sum(stack[[1]], scaling$scale), offset)
}

# `code` plus `value` times what `code_of(abs(value))` gives, with no sign after another.
add_code <- function(code, value, code_of = identity) {
  operator <- if (value < 0) "-" else "+"
  if (is.null(code)) code_of(value) else call(operator, code, code_of(abs(value)))
}

signed_code <- function(value) if (value < 0) call("-", -value) else value

# `exp(k * log(x))` is written as a power.
applied_code <- function(name, argument) {
  is_power <- name == "exp" && is_call_to(argument, "*") && is_call_to(argument[[3]], "log") &&
    length(all.vars(argument[[2]])) == 0
  if (!is_power) {
    return(call(name, argument))
  }
  call("^", bracketed_code(argument[[3]][[2]]), argument[[2]])
}

factor_code <- function(factor, power, scaling, digits) {
  code <- if (is.list(factor)) {
    applied_code(factor$name, sum_code(factor$argument, scaling, digits))
  } else if (scaling$origin[factor] == 0) {
    column_symbol(factor)
  } else {
    call("(", add_code(column_symbol(factor), -scaling$origin[factor]))
  }
  if (abs(power) == 1) code else call("^", bracketed_code(code), abs(power))
}

# R's integers overflow, so a large product that may be of them keeps a coefficient of 1.
may_overflow <- function(term, scaling) {
  largest <- function(factor) {
    if (is.list(factor)) {
      return(if (factor$name %in% c("(", "abs")) Inf else NA_real_)
    }
    4 * scaling$largest_integer[factor]
  }
  products <- cumprod(vapply(term$factors[term$powers > 0], largest, 0))
  any(products[-1] > .Machine$integer.max, na.rm = TRUE)
}

term_code <- function(term, coefficient, scaling, digits) {
  codes <- Map(factor_code, term$factors, term$powers, list(scaling), digits)
  above <- unname(codes[term$powers > 0])
  if (length(above) > 0 && abs(coefficient) == 1 && !may_overflow(term, scaling)) {
    if (coefficient < 0) above[[1]] <- call("-", above[[1]])
  } else {
    above <- c(list(signed_code(coefficient)), above)
  }
  product <- Reduce(function(a, b) call("*", a, b), above)
  Reduce(function(a, b) call("/", a, b), codes[term$powers < 0], product)
}

sum_code <- function(sum, scaling, digits = 15) {
  rounded <- function(value) as.numeric(sprintf("%.*e", digits - 1L, value))
  code <- NULL
  for (term in sum$terms) {
    code <- add_code(code, rounded(term$coefficient), function(coefficient) {
      term_code(term, coefficient, scaling, digits)
    })
  }
  if (sum$constant == 0) code %||% 0 else add_code(code, rounded(sum$constant), signed_code)
}

# The code of a sum, with as few digits as leave its loss on `rows` all but the same, and without a
# constant that is only rounding error.
rounded_code <- function(sum, problem, rows) {
  scaling <- problem$scaling
  rows <- utils::head(rows, 2000)
  columns <- column_variables(problem$x[rows, , drop = FALSE])
  values <- eval(sum_code(sum, scaling), columns)
  allowed <- max(1e-4 * mean((values - problem$y[rows])^2), (1e-12 * scaling$scale)^2)
  if (problem$precision == "single") allowed <- max(allowed, (1e-6 * scaling$scale)^2)
  if (isTRUE(sum$constant^2 < allowed / 4)) sum$constant <- 0
  for (digits in c(4L, 5L, 7L, 10L, 15L)) {
    code <- sum_code(sum, scaling, digits)
    if (isTRUE(mean((suppressWarnings(eval(code, columns)) - values)^2) <= allowed)) break
  }
  code
}
