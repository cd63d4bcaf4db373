# What a step reads from outside, so that a recording is not replayed once that has changed. R
# cannot report a lookup, so this reads the code: of the step, and of all that it can reach.

# What these give can change while every variable stays the same. A step that names one is recorded
# anew at each call.
volatile_names <- paste0(
  "^(m?get0?|dynGet|exists|eval.*|parent[.](frame|env)|sys[.].*|globalenv|[.]GlobalEnv|topenv|",
  "environment|as[.]environment|getOption|options|Sys[.].*|date|proc[.]time|read[.A-Z].*|",
  "scan|source|load|dget|file.*|[.](Call|C|Fortran|External2?)|standardGeneric|getFromNamespace|",
  "as[.]formula|reformulate|rm|remove)$"
)

# A longer search would cost more than recording again.
most_watched_functions <- 300

# The `values` and `functions` that `code` may look up in `env`, given the variables that are
# `local` already; and whether it `computes` a function's name.
free_names <- function(code, env, local = character()) {
  found <- list(values = character(), functions = character(), computes = FALSE)
  pastes <- any(c("paste", "paste0", "sprintf") %in% all.names(code))
  read <- function(kind, name) {
    if (nzchar(name) && !name %in% local) found[[kind]] <<- c(found[[kind]], name)
  }
  visit_maybe <- function(parts, defined = NULL) {
    before <- local
    for (i in seq_along(parts)) {
      local <<- c(before, defined)
      visit(parts[[i]])
    }
    local <<- before
  }
  # A variable outside that is only ever updated, such as a counter, cannot change the result.
  visit_statement <- function(code) {
    root <- if (is_call_to(code, c("<-", "=", "<<-"))) assigned_name(code[[2]])
    is_outside <- length(root) && (is_call_to(code, "<<-") ||
      is.call(code[[2]]) && !root %in% local && is.environment(get0(root, env)))
    if (is_outside) visit_maybe(as.list(code)[-1], root) else visit(code)
  }
  visit_call <- function(code, name) {
    parts <- as.list(code)[-1]
    switch(name,
      "{" = for (i in seq_along(parts)) {
        if (i < length(parts)) visit_statement(parts[[i]]) else visit(parts[[i]])
      },
      "<-" = ,
      "=" = {
        visit(parts[[2]])
        if (is.call(parts[[1]])) visit_target(parts[[1]])
        local <<- c(local, assigned_name(parts[[1]]))
      },
      "for" = {
        visit(parts[[2]])
        visit_maybe(parts[3], as.character(parts[[1]]))
      },
      "function" = visit_maybe(c(as.list(parts[[1]]), parts[2]), names(parts[[1]])),
      "$" = ,
      "@" = visit(parts[[1]]),
      "::" = ,
      ":::" = found$qualified <<- c(found$qualified, code),
      visit_maybe(parts)
    )
    if (name %in% c("do.call", "match.fun") && length(parts)) {
      found$computes <<- found$computes || is.call(parts[[1]]) || is.name(parts[[1]]) && pastes
    }
  }
  visit_target <- function(code) {
    visit(code)
    while (is.call(code) && length(code) > 1) {
      read("functions", paste0(deparse1(code[[1]]), "<-"))
      code <- code[[2]]
    }
  }
  visit <- function(code) {
    if (missing(code)) {
      return()
    } else if (is.name(code)) {
      read("values", as.character(code))
    } else if (is.character(code) && length(code) == 1 && !is.na(code)) {
      read("functions", strtrim(code, 256))
    } else if (is.call(code)) {
      name <- if (is.name(code[[1]])) as.character(code[[1]]) else ""
      # R skips a local variable of that name unless it is a function.
      if (nzchar(name)) found$functions <<- c(found$functions, name) else visit(code[[1]])
      visit_call(code, name)
    }
  }
  visit(code)
  dots <- "^[.][.]([.]|[0-9]+)$"
  found$has_dots <- any(grepl(dots, found$values))
  found[1:2] <- lapply(found[1:2], function(names) unique(names[!grepl(dots, names)]))
  found
}

assigned_name <- function(target) {
  while (is.call(target) && length(target) > 1) target <- target[[2]]
  if (is.name(target) || is.character(target)) as.character(target)
}

function_code <- function(f) call("function", formals(f), body(f))

function_attributes <- function(f) attributes(f)[names(attributes(f)) != "srcref"]

# R's own functions and this package's depend on their arguments alone, but for `volatile_names`.
is_trusted <- function(f) {
  home <- environment(f)
  r_itself <- c("base", "stats", "utils", "methods", "graphics", "grDevices", "splines", "cudastat")
  is.null(home) || isNamespace(home) && environmentName(home) %in% r_itself ||
    isS4(f) && isTRUE(attr(f, "package") %in% r_itself)
}

# The environments from `env` to the top that is nearest.
own_environments <- function(env) {
  if (identical(env, emptyenv()) || isNamespace(env) || identical(env, baseenv())) {
    return(list())
  }
  c(env, if (!identical(env, globalenv())) own_environments(parent.env(env)))
}

# The user's S3 methods for any of `generics`, or for a group.
method_names <- function(generics, env) {
  names <- unlist(lapply(own_environments(env), names))
  names <- names[grepl(".", names, fixed = TRUE)]
  prefixes <- paste0(c(generics, "Ops", "Math", "Summary"), ".")
  Filter(function(name) any(startsWith(name, prefixes)), names)
}

# What code that has `named` these depends on beside its variables: the options that R's
# model functions read, and for a generic the methods that there are.
hidden_places <- function(named, env) {
  asks <- c(
    if (any(c("model.matrix", "model.frame", "contrasts", "lm", "glm") %in% named)) {
      function() options("contrasts", "na.action")
    },
    if ("UseMethod" %in% named) function() list(methods = sort(method_names(named, env)))
  )
  lapply(asks, function(ask) list(env = env, ask = ask))
}

# A place is some `names` in an `env`, all of an `env`, or a function to `ask` for a named list.
look_up <- function(place) {
  if (!is.null(place$ask)) {
    return(place$ask())
  }
  if (is.null(place$names)) {
    values <- as.list.environment(place$env, all.names = TRUE, sorted = TRUE)
    return(c(values, list(names(values))))
  }
  mget(place$names, place$env, place$modes, ifnotfound = list(NULL), inherits = TRUE)
}

# The variables that the objects in the list `roots` can reach, with their present values.
watch_outside <- function(roots) {
  watch <- list(places = list(), is_volatile = FALSE)
  seen <- list()
  add_place <- function(place) {
    # An argument of an enclosing function may fail when it is evaluated, and never be needed.
    place$values <- tryCatch(look_up(place), error = function(e) NULL)
    watch$is_volatile <<- watch$is_volatile || is.null(place$values)
    watch$places <<- c(watch$places, list(place))
    for (i in seq_along(place$values)) visit(place$values[[i]], place$env)
  }
  visit_code <- function(code, env) {
    free <- free_names(code, env)
    qualified <- vapply(free$qualified, function(name) as.character(name[[3]]), "")
    is_volatile <- function(name) {
      grepl(volatile_names, name) && is.function(f <- get0(name, env)) && is_trusted(f)
    }
    named <- c(free$values, free$functions)
    watch$is_volatile <<- watch$is_volatile || free$computes ||
      any(grepl(volatile_names, qualified)) ||
      any(vapply(named[grepl(volatile_names, named)], is_volatile, NA))
    # Syntax is not worth looking up at each call.
    functions <- setdiff(c(free$functions, method_names(named, env)), syntax_names)
    modes <- rep(c("any", "function"), c(length(free$values), length(functions)))
    if (length(modes)) add_place(list(env = env, names = c(free$values, functions), modes = modes))
    for (place in hidden_places(named, env)) add_place(place)
    for (other in c(free$qualified, if (free$has_dots) quote(list(...)))) {
      visit(tryCatch(eval(other, env), error = function(e) NULL), env)
    }
  }
  is_new <- function(x) {
    watch$is_volatile <<- watch$is_volatile || length(seen) > most_watched_functions
    new <- !watch$is_volatile && !any(vapply(seen, identical, NA, x))
    if (new) seen <<- c(seen, x)
    new
  }
  # A string may name a function. One of R's, such as "date", is more likely a label.
  visit_name <- function(name, env) {
    f <- if (!is.na(name) && nchar(name, "bytes") %in% 1:256) get0(name, env, "function")
    if (!is.null(f) && !is_trusted(f)) visit_code(name, env)
  }
  visit <- function(x, env) {
    if (missing(x) || is.null(x) || is_gpu_array(x)) {
      return()
    } else if (is.function(x)) {
      x <- recorded_source(x)
      if (!is_trusted(x) && is_new(x)) {
        visit_code(function_code(x), environment(x))
        visit(function_attributes(x), env)
      }
    } else if (is.environment(x)) {
      x <- as.environment(x)
      is_top <- nzchar(environmentName(x)) && is.null(attr(x, "name"))
      watch$is_volatile <<- watch$is_volatile || identical(x, globalenv())
      if (!is_top && is_new(x)) add_place(list(env = x))
    } else if (inherits(x, "formula")) {
      visit_code(x[[length(x)]], environment(x) %||% env)
    } else if (typeof(x) == "externalptr") {
      watch$is_volatile <<- TRUE # as in a data.table, which changes in place
    } else if (is.character(x)) {
      if (length(x) <= 32) for (name in x) visit_name(name, env)
    } else {
      # Such as model.matrix() evaluate a fit's call again, if it has not kept its data.
      if (inherits(x, "lm") && is.null(x[["model"]])) {
        visit_code(x$call, environment(x$terms) %||% env)
      }
      parts <- c(if (is.list(x)) unclass(x), Filter(Negate(is.character), attributes(x)))
      for (i in seq_along(parts)) visit(parts[[i]], env)
    }
  }
  for (i in seq_along(roots)) visit(roots[[i]], globalenv())
  watch
}

syntax_names <- c(
  "{", "(", "<-", "=", "<<-", "if", "for", "while", "repeat", "function", "return", "$", "$<-", "[",
  "[<-", "[[", "[[<-", "::", ":", "+", "-", "*", "/", "^", "<", ">", "<=", ">=", "==", "!=", "!"
)

is_unchanged <- function(watch) !watch$is_volatile && is.null(first_change(watch))

# The name of a watched variable that has changed, or NULL.
first_change <- function(watch) {
  for (place in watch$places) {
    now <- if (!is.null(place$values)) look_up(place)
    if (is.null(now) || are_same_objects(now, place$values)) next
    is_same <- function(i) are_same_objects(now[i], place$values[i])
    return(names(now)[Position(Negate(is_same), seq_along(now), nomatch = 1)])
  }
}
