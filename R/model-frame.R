# The frame that every model stands in. R/ksmooth.R is a short example. A model `gpu_thing` writes:
#
# * the generic `gpu_thing()`, which dispatches on dispatch_object();
# * `gpu_thing.default()`, which reads its data with model_data() or network_data(), and returns
#   new_fit(). One that is to serve in ggplot2::geom_smooth() takes `weights`;
# * `gpu_thing.formula()`, in two lines: read_formula() and with_formula();
# * `predict.gpu_thing()`, which reads `newdata` with model_inputs();
# * `facts_of.gpu_thing()`, which checks the fit and returns model_facts();
# * a row in `frame_models`, in tests/testthat/helper-models.R.
#
# update() then works, and roxygen registers the methods of R/model-frame-methods.R for it: print,
# summary, nobs, formula, tidy, glance and augment, except those that the model writes itself.

# A `formula` that is named chooses the formula method wherever it stands, as after a pipe.
dispatch_object <- function(x, ...) {
  if ("formula" %in% ...names()) formula(NULL) else if (!missing(x)) x
}

# A fit of `class` with these `fields`, the `units` and `na.action` of its `data`, and its call.
new_fit <- function(class, fields, data) {
  call <- method_call(class[1], "default")
  new_model(c(fields, list(units = data$units, na.action = data$na.action, call = call)), class)
}

# The call of the innermost running method, as a call of its generic that update() can evaluate.
method_call <- function(generic, method) {
  definition <- get(paste(generic, method, sep = "."))
  is_method <- function(frame) identical(sys.function(frame), definition)
  frame <- Find(is_method, seq_len(sys.nframe()), right = TRUE)
  caller <- do.call(parent.frame, list(), envir = sys.frame(frame))
  call <- match.call(definition, sys.call(frame), envir = caller)
  qualified <- call("::", quote(cudastat), as.name(generic))
  as_written <- frame > 1 && identical(sys.call(frame - 1)[[1]], qualified)
  call[[1]] <- if (as_written) qualified else as.name(generic)
  light_call(call, generic)
}

# do.call() puts values in a call where a user writes names. A fit must not carry large ones, so
# each becomes a name that, when update() fails to find it, tells the user what to do.
light_call <- function(call, name) {
  if (is.function(call[[1]])) call[[1]] <- as.name(name)
  is_heavy <- function(value) {
    is_chunks(value) || is.environment(value) ||
      !is.language(value) && !is.function(value) && utils::object.size(value) > 2^16
  }
  for (i in which(vapply(as.list(call), is_heavy, NA))) {
    call[[i]] <- as.name(paste0("<", names(call)[i], " was too large to keep: give it again>"))
  }
  call
}

# `newdata` as a data matrix with the `count` columns of a fit, which have these `names`.
model_inputs <- function(object, newdata, names, count, arg = "newdata") {
  had_design <- isTRUE(attr(object, "outline")["design"] != "NULL")
  if (!is.null(object[["design"]]) || had_design && !"design" %in% names(object)) {
    newdata <- design_inputs(check_model(object, "design")$design, newdata, arg)
  }
  match_columns(newdata, names, count, arg, object[["units"]])
}

# A fit that takes the columns of its model matrix as `newdata`, as the plots need.
without_formula <- function(object) replace(object, "design", list(NULL))

require_newdata <- function(newdata) {
  if (missing(newdata) || is.null(newdata)) abort("Give `newdata`: the fit does not keep its data.")
}

# Data that are read many times stay on the device if they leave it room to spare.
fits_on_device <- function(x) 8 * length(x) < available_bytes() / 4

keep_on_device <- function(x) {
  if (is_gpu_array(x) || current_device() == "cpu" || !fits_on_device(x)) x else gpu_array(x)
}

facts_of <- function(object, digits = 4) UseMethod("facts_of")

# What the shared methods need to know of a fit. Each is evaluated only when it is used.
#   heading     lines of text, with which print() and summary() begin
#   nobs        the number of rows that were fitted
#   tidy        a function that gives a data frame, with a row for each parameter or component
#   augment     a function of `newdata`, or of NULL for the fit's own rows, that gives a named list
#               of vectors and matrices. Both take any further arguments of their generics
#   glance      a named list of single values, besides `nobs`
#   preview     a table that print() shows under the heading
#   summary     the named fields of summary()
#   shown       what a printed summary shows, by title
#   response    for regression, the response of the fit's own rows
#   keeps_rows  can `augment` do without `newdata`?
model_facts <- function(heading, nobs, tidy, augment, glance = list(), preview = NULL,
                        summary = list(), shown = summary, response = NULL, keeps_rows = TRUE) {
  environment()
}

# As in lm(), a row of no weight is no observation.
count_observations <- function(x, weights) if (is.null(weights)) NROW(x) else sum(weights > 0)
