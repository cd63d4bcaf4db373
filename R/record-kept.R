# The package's own steps keep their recordings for the session. Such a step is a function at the
# top level, so it reads only its arguments, and nothing outside need be watched.

# The function called `name`, compiled once.
kept_step <- function(name) {
  if (is.null(the$kept_steps[[name]])) the$kept_steps[[name]] <- gpu_compile(get(name))
  the$kept_steps[[name]]
}

# Frees the memory that they work in. Whatever runs one calls this on its way out.
park_kept_steps <- function() {
  for (step in the$kept_steps) {
    cache <- environment(step)$cache
    lapply(c(cache$recordings, cache$loop$recordings), park_program)
  }
}

# An argument that holds a step's settings. Equal ones share a recording.
step_constants <- function(...) structure(list(...), class = "step_constants")
