# Versions of R's functions for a recorded step, where R would not dispatch on a stand-in. As R's
# own read the host copy of a device array, these give plain results.

any_recorded <- function(values) any(vapply(values, is_recorded, NA))

# R dispatches `name` on its first argument alone.
dispatching_on_any <- function(name) {
  force(name)
  function(...) {
    original <- get(name, topenv())
    if (!...length() || is_device_operand(..1) || !is.null(..1) && !is_complex_operand(..1)) {
      return(original(...))
    }
    arguments <- setNames(subscripts_of(...), ...names())
    if (!any_recorded(arguments)) {
      return(original(...))
    }
    is_given <- !vapply(arguments, is_empty_argument, NA)
    arguments[is_given] <- lapply(arguments[is_given], on_host)
    if (!is_recorded(arguments[[1]])) arguments[[1]] <- as_recorded(..1 %||% logical())
    symbols <- sprintf("x%d", which(is_given))
    values <- setNames(arguments[is_given], symbols)
    arguments[is_given] <- lapply(symbols, as.name)
    placed_like(eval(as.call(c(as.name(name), arguments)), values, topenv()))
  }
}

recorded_unlist <- function(x, recursive = TRUE, use.names = TRUE) {
  if (!is.list(x) || !has_recorded(x) || !recursive) {
    return(unlist(x, recursive, use.names))
  }
  names <- names(unlist(map_items(x, function(item) `names<-`(raw(length(item)), names(item)))))
  items <- items_of(x)
  if (!can_bind(items)) refuse_read(x)
  joined <- do.call(c.gpu_array, items)
  with_shape(joined, names = if (use.names) names)
}

# `f` joins the elements of the list `values` in their order, and gives them a shape. It is asked
# for that shape with zeros in their place.
joined_as <- function(values, f) {
  if (!has_recorded(values)) {
    return(f(values))
  }
  if (all(vapply(values, is.list, NA)) && is.list(f(map_items(values, length)))) {
    return(f(values))
  }
  blank <- function(item) if (is_bare_numbers(item)) plain_blank(item) else item
  like <- f(map_items(values, blank))
  if (is.list(like) && identical(lengths(like), lengths(values))) {
    return(values)
  }
  if (!is_numbers(like)) refuse_read(values)
  joined <- with_shape(recorded_unlist(map_items(values, on_host), use.names = FALSE))
  if (typeof(joined) != typeof(like)) joined <- as.vector(joined, typeof(like))
  as_plain_result(with_attributes(joined, like))
}

simplified_list <- function(values, simplify) {
  if (isFALSE(simplify) || length(values) == 0) {
    return(values)
  }
  joined_as(values, function(values) simplify2array(values, higher = identical(simplify, "array")))
}

# `f` arranges the places of the elements of `data`.
rearranging <- function(f) {
  function(data = NA, ...) {
    if (!is_recorded(data)) {
      return(f(data, ...))
    }
    if (is.complex(data)) refuse_read(list(data))
    data <- as_plain_result(data)
    places <- f(seq_along(data), ...)
    is_same <- identical(as.vector(places), seq_along(data))
    with_shape(if (is_same) data else with_shape(data)[c(places)], dim(places), dimnames(places))
  }
}

as_r_sees <- function(x) if (is_plain_stand_in(x)) plain_blank(x) else x

recording_versions <- c(
  lapply(setNames(nm = c(
    "c", "[", "[[", "[<-", "[[<-", "sum", "prod", "min", "max", "range", "any", "all", "diag<-",
    "replace", "append", "sweep", "scale", "mahalanobis"
  )), dispatching_on_any),
  lapply(setNames(nm = c(
    "set.seed", "sample", "sample.int", "runif", "rnorm", "rexp", "rbinom", "rpois", "rgamma"
  )), function(name) function(...) refuse_r_generator()),
  list(
    matrix = rearranging(base::matrix),
    array = rearranging(base::array),
    toeplitz = function(x, ...) {
      if (...length() || is.array(x)) stats::toeplitz(x, ...) else rearranging(stats::toeplitz)(x)
    },
    tapply = recorded_tapply,
    "::" = function(package, name) {
      name <- as.character(substitute(name))
      f <- getExportedValue(as.character(substitute(package)), name)
      (if (is.function(f) && is_trusted(f)) version_of(name, f)) %||% prepared(f)
    },
    environment = function(fun = NULL) {
      if (is.null(fun)) {
        return(parent.frame())
      }
      fun <- unprepared(fun)
      if (isTRUE(attr(fun, "is_prepared"))) parent.env(environment(fun)) else environment(fun)
    },
    log = function(x, base) {
      if (missing(base)) log(x) else if (is_recorded(base)) log(x) / log(base) else log(x, base)
    },
    beta = function(a, b) {
      if (any_recorded(list(a, b))) as_plain_result(exp(lbeta(a, b))) else beta(a, b)
    },
    dcauchy = function(x, location = 0, scale = 1, log = FALSE) {
      operands <- list(x, location, scale)
      if (!any_recorded(operands)) {
        return(stats::dcauchy(x, location, scale, log))
      }
      as_plain_result(elementwise("dcauchy", operands, list(log = log)))
    },
    cov2cor = function(V) { # nolint: object_name_linter.
      if (!is_recorded(V)) {
        return(stats::cov2cor(V))
      }
      sds <- sqrt(unname(diag(V)))
      as_plain_result(`diag<-`(V / outer(sds, sds), 1))
    },
    unlist = function(x, recursive = TRUE, use.names = TRUE) {
      is_nested <- is.list(x) && !recursive && any(vapply(x, is.list, NA))
      flatten <- function(x) unlist(x, recursive, use.names)
      if (is.list(x) && !is_nested) joined_as(x, flatten) else flatten(x)
    },
    simplify2array = function(x, ...) joined_as(x, function(x) simplify2array(x, ...)),
    # nolint start: object_name_linter.
    sapply = function(X, FUN, ..., simplify = TRUE, USE.NAMES = TRUE) {
      f <- match.fun(FUN)
      simplified_list(sapply(X, f, ..., simplify = FALSE, USE.NAMES = USE.NAMES), simplify)
    },
    vapply = function(X, FUN, FUN.VALUE, ..., USE.NAMES = TRUE) {
      f <- match.fun(FUN)
      values <- sapply(X, f, ..., simplify = FALSE, USE.NAMES = USE.NAMES)
      joined_as(values, function(values) vapply(values, identity, FUN.VALUE, USE.NAMES = USE.NAMES))
    },
    mapply = function(FUN, ..., SIMPLIFY = TRUE) {
      f <- match.fun(FUN)
      simplified_list(mapply(f, ..., SIMPLIFY = FALSE), SIMPLIFY)
    },
    # nolint end
    replicate = function(n, expr, simplify = "array") {
      simplified_list(lapply(integer(n), eval.parent(substitute(function(...) expr))), simplify)
    },
    Reduce = function(f, x, init, right = FALSE, accumulate = FALSE, simplify = TRUE) {
      f <- match.fun(f)
      if (!accumulate) {
        return(Reduce(f, x, init, right))
      }
      # Each partial result is in a list, which R then leaves as it is.
      boxed <- function(a, b) list(f(a[[1]], b[[1]]))
      x <- lapply(x, list)
      if (!missing(init)) x <- append(x, list(list(init)), if (right) length(x) else 0)
      values <- Reduce(boxed, x, right = right, accumulate = TRUE)
      simplified_list(values, simplify && all(lengths(values) == 1))
    },
    ifelse = function(test, yes, no) {
      is_choice <- is.logical(test) && length(test) == 1 && !is.object(test) && !is.na(test)
      chosen <- if (is_choice) if (test) yes else no
      if (!is_recorded(chosen)) {
        return(ifelse(test, yes, no))
      }
      with_attributes(chosen[[1]], like = test)
    },
    is.vector = function(x, mode = "any") is.vector(as_r_sees(x), mode),
    class = function(x) class(as_r_sees(x)),
    attributes = function(x) attributes(as_r_sees(x)),
    is.object = function(x) is.object(as_r_sees(x)),
    identical = function(x, y, ...) {
      if (has_recorded(list(x, y))) refuse_read(list(x, y))
      identical(x, y, ...)
    }
  )
)
