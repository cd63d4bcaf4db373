#' Functions of base R that the package masks
#'
#' R cannot dispatch functions such as `rowSums()`, `ifelse()` and `dnorm()` on a [gpu_array()], so
#' the package exports functions of the same names. Unless an operand is a device array, each runs
#' R's own code: its arguments, value, warnings and errors are R's. An object for which a package
#' attached earlier has a generic, such as a matrix of the Matrix package, goes to that generic. For
#' R's own help page, name its package, as in `?base::rowSums`.
#'
#' Inside other packages the names still mean R's functions, which read the array's host copy.
#' `ts()` always works on that copy, and gives a plain result.
#'
#' @return What R's function gives; from device arrays, mostly a `gpu_array`.
#' @seealso [gpu_array()] lists the pages of these functions.
#' @examples
#' identical(dnorm(1), stats::dnorm(1))
#' diff(ts(gpu_array(c(1, 4, 9))))
#' @name cudastat-masks
#' @aliases ts
#' @rawNamespace export(ts)
NULL

# Masks: names of base R and stats that the package exports, where R cannot dispatch on a device
# array. A mask has the formals and the environment of R's function, and unless an operand is on the
# device it runs that function's own body in its frame. So defaults, missing(), match.call() and the
# call in an error are all R's. Forwarding the arguments, or an S4 generic, would change each.

# The defaults of R's svd(), table() and ts() use these, which their bodies define.
utils::globalVariables(c("list.names", "n", "nseries", "p"))

# What mask() was given, by name.
masks <- new.env(parent = emptyenv())

# * `operands`: the names of the arguments that may be on the device, or a condition on them in
#   which `found(argument)` stands for "is on the device".
# * `on_device`: does the work if one inherits from `classes`. It is given those arguments of R's
#   function that it names, with R's defaults; a call that uses another is left to R. Any further
#   argument of its own gets its default, evaluated in the mask's frame, which is where missing()
#   and substitute() see the user's call.
mask <- function(name, operands, on_device, classes = "gpu_array") {
  masks[[name]] <- list(operands = operands, on_device = on_device, classes = classes)
  # crossprod() and tcrossprod() dispatch by themselves from R 4.4.
  if (is.primitive(masked_function(name))) set_mask_methods(name, getGeneric(name), topenv())
  build_mask(name)
}

masked_function <- function(name) get(name, asNamespace("stats"))

# Is `f` the function of R's that the mask `name` stands in for? A primitive has no stand-in.
is_masked <- function(name, f) {
  !is.null(masks[[name]]) && !is.primitive(f) && identical(f, masked_function(name))
}

# Code that finds an object of this package from anywhere. `:::` would double a mask's cost.
own_object <- function(name) call("$", topenv(), as.name(name))

build_mask <- function(name) {
  original <- masked_function(name)
  if (is.primitive(original)) {
    return(original)
  }
  spec <- masks[[name]]
  formal <- names(formals(original))
  optional <- formal[vapply(formals(original), identical, NA, substitute())]
  any_of <- function(operands, classes) operand_test(operands, classes, optional)
  # Another package's generic may want the first argument, too.
  watched <- if (is.call(spec$operands)) spec$operands else union(formal[1], spec$operands)
  unsupported <- lapply(setdiff(formal, names(formals(spec$on_device))), function(argument) {
    call("missing", as.name(argument))
  })
  found <- any_of(spec$operands, spec$classes)
  takes_it <- Reduce(function(a, b) call("&&", a, b), unsupported, found)
  on_device <- device_call(bquote(.(own_object("masks"))[[.(name)]]$on_device), spec, formal)
  in_r <- if (name %in% c("solve", "all.equal")) {
    call("UseMethod", name)
  } else {
    call(".External2", own_object("ffi_run_body"), as.name(name))
  }
  code <- bquote({
    if (.(any_of(watched, NULL))) {
      if (.(takes_it)) {
        return(.(on_device))
      }
      if (.(own_object("hides_generic"))(.(name), .(as.name(name)))) {
        return(.(own_object("call_hidden"))(.(name), environment()))
      }
    }
    .(in_r)
  })
  as.function(c(formals(original), code), environment(original))
}

# Code that asks whether an operand has one of `classes`, or with NULL any class. Those that are
# `optional` may be missing, which R's function is left to find.
operand_test <- function(operands, classes, optional) {
  found <- function(argument) {
    if (identical(argument, quote(...))) {
      return(call(".External2", own_object("ffi_has_class"), quote(list(...)), classes))
    }
    test <- call("inherits", argument, classes)
    if (is.null(classes)) test <- call("is.object", argument)
    if (as.character(argument) %in% optional) bquote(!missing(.(argument)) && .(test)) else test
  }
  expand <- function(code) {
    if (!is.call(code)) {
      return(code)
    }
    if (identical(code[[1]], quote(found))) found(code[[2]]) else as.call(lapply(code, expand))
  }
  if (is.call(operands)) {
    return(expand(operands))
  }
  Reduce(function(a, b) call("||", a, b), lapply(lapply(operands, as.name), found))
}

has_class <- function(values, classes) .External2(ffi_has_class, values, classes)

# A call of `f` that hands on `arguments` by name.
passing_on <- function(f, arguments) {
  as.call(c(f, setNames(lapply(arguments, as.name), sub("^[.]{3}$", "", arguments))))
}

device_call <- function(f, spec, available) {
  wanted <- formals(spec$on_device)
  as.call(c(
    as.list(passing_on(f, intersect(names(wanted), available))),
    wanted[!names(wanted) %in% c(available, "...")]
  ))
}

# A package that was attached earlier, such as Matrix, may have a generic of the same name.
hidden_function <- function(name) get0(name, parent.env(the$attached), "function")

hides_generic <- function(name, original) {
  f <- if (is.null(the$attached)) original else hidden_function(name)
  !identical(f, original) && (isS4(f) || "UseMethod" %in% all.names(body(f)))
}

given_arguments <- function(name, frame) {
  is_given <- function(argument) !eval(call("missing", as.name(argument)), frame)
  formal <- setdiff(names(formals(masked_function(name))), "...")
  c(Filter(is_given, formal), if (exists("...", frame, inherits = FALSE)) "...")
}

# Calls it with the arguments that the mask in `frame` was given.
call_hidden <- function(name, frame) {
  call <- passing_on(as.name(name), given_arguments(name, frame))
  eval(call, setNames(list(hidden_function(name)), name), frame)
}

# Where that generic takes more arguments, as in rowSums(x, sparseResult = TRUE), the attached copy
# of the mask gains dots, and hands on any call that uses them.
widen_attached_masks <- function() {
  has_dots <- function(f) "..." %in% names(formals(args(f)))
  for (name in names(masks)) {
    original <- masked_function(name)
    gains_dots <- hides_generic(name, original) && has_dots(hidden_function(name))
    if (has_dots(original) || !gains_dots) next
    f <- the$attached[[name]]
    hand_on <- bquote(.(own_object("call_hidden"))(.(name), environment()))
    code <- call("if", quote(...length() > 0), hand_on, body(f))
    widened <- c(formals(f), formals(function(...) NULL))
    the$attached[[name]] <- as.function(c(widened, code), environment(f))
  }
}

# Gives an S4 generic of a mask's name the same work on the device.
set_mask_methods <- function(name, generic, where) {
  spec <- masks[[name]]
  method <- mask_method(name, generic)
  operands <- intersect(spec$operands, generic@signature)
  kinds <- c("ANY", spec$classes)
  choices <- expand.grid(rep(list(kinds), length(operands)), stringsAsFactors = FALSE)
  for (i in seq_len(nrow(choices))[-1]) {
    setMethod(generic, setNames(unlist(choices[i, ]), operands), method, where = where)
  }
}

mask_method <- function(name, generic) {
  formal <- formals(generic)
  arguments <- names(formal)
  code <- if (all(names(formals(args(masked_function(name)))) %in% arguments)) {
    device_call(bquote(masks[[.(name)]]$on_device), masks[[name]], arguments)
  } else {
    passing_on(as.name(name), arguments) # the mask sorts out what the generic leaves in its dots
  }
  if ("..." %in% setdiff(arguments, all.names(code))) {
    code <- call("{", quote(check_dots_empty(...)), code)
  }
  as.function(c(formal, code), topenv())
}

# The formals of a mask must be those of the R that runs it.
masks_built_for <- R.version

rebuild_stale_masks <- function() {
  if (identical(masks_built_for, R.version)) {
    return()
  }
  for (name in names(masks)) assign(name, build_mask(name), topenv())
}
