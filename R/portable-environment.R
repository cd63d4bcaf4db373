# An environment that can be saved or sent to workers: copies of the user's own functions, and of
# objects under `most` bytes, that `code` names, `except` for some. There, the global environment
# is empty, and `env` itself may hold much else.
portable_environment <- function(code, env, except = character(), most = 2^23,
                                 callers = character()) {
  copy <- new.env(parent = globalenv())
  for (name in setdiff(all.names(code), c("", except, callers))) {
    value <- get0(name, env)
    if (is.function(value)) {
      if (!is_users_function(value)) next
      if (!isNamespace(environment(value))) {
        inside <- as.call(c(quote(list), body(value), formals(value)))
        environment(value) <- portable_environment(
          inside, environment(value), names(formals(value)), most, c(callers, name)
        )
      }
      copy[[name]] <- value
    } else if (!is.null(value) && utils::object.size(value) < most) {
      copy[[name]] <- on_host(value)
    }
  }
  copy
}
