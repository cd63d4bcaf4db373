# Spreads a job over a cluster from parallel or mirai, which does all scheduling and transport.

count_workers <- function(cl) {
  if (is.null(cl)) {
    return(1)
  }
  if (!inherits(cl, "cluster") || length(cl) == 0) {
    refuse(cl, "cl", "a cluster from `parallel::makeCluster()` or `mirai::make_cluster()`")
  }
  length(cl)
}

# Hands each worker one of `shares`, a list each, to hold until `frame` ends. Without a cluster this
# process is the one worker. A worker holds its share as an environment, so that what it is asked to
# do can keep things there, such as the data on its device.
start_workers <- function(cl, shares, frame = parent.frame()) {
  if (is.null(cl) || length(shares) == 0) {
    return(list(shares = lapply(shares, list2env, parent = emptyenv())))
  }
  workers <- list2env(list(cl = cl, count = length(shares), job = new_ticket(), broken = FALSE))
  check_installed_on(workers)
  processes <- unique(unlist(call_workers(workers, seq_along(cl), worker_process)))
  hosts <- sub(" [0-9]+$", "", processes)
  turns <- setNames(ave(seq_along(hosts), hosts, FUN = seq_along), processes)
  do.call(on.exit, list(as.call(list(stop_workers, workers)), TRUE), envir = frame)
  parcels <- Map(list, share = shares, number = seq_along(shares))
  call_workers(workers, parcels, worker_hold, workers$job, turns)
  workers
}

# The list of `fun(share, ...)` from each worker, in order. `fun` is a function of the package, and
# returns plain R data.
ask_workers <- function(workers, fun, ...) {
  if (is.null(workers$cl)) {
    return(lapply(workers$shares, fun, ...))
  }
  # mirai gives a task to any idle worker, so nobody is addressed: whoever is asked answers, once,
  # for the shares that it holds, and the question goes round until all have been answered for.
  question <- new_ticket()
  answers <- list()
  for (round in 1:100) {
    answers <- c(answers, unlist(recursive = FALSE, call_workers(
      workers, seq_along(workers$cl), worker_run, workers$job, question, fun, list(...)
    )))
    if (length(answers) == workers$count) {
      return(unname(answers[as.character(seq_len(workers$count))]))
    }
  }
  abort_workers("A worker of `cl` has died with its share of the data.")
}

new_ticket <- function() {
  the$tickets <- (the$tickets %||% 0) + 1
  paste(Sys.getpid(), the$tickets)
}

stop_workers <- function(workers) {
  if (!workers$broken) try(call_workers(workers, seq_along(workers$cl), worker_drop), silent = TRUE)
}

abort_workers <- function(...) {
  abort(..., " No result is given: stop the cluster and make a new one.", kind = "worker")
}

abort_death <- function(e) abort_workers("A worker of `cl` has died (", conditionMessage(e), ").")

check_installed_on <- function(workers) {
  found <- tryCatch(
    parallel::clusterCall(workers$cl, "requireNamespace", "cudastat", quietly = TRUE),
    error = abort_death
  )
  absent <- which(vapply(found, isFALSE, NA))
  if (length(absent)) abort("Worker ", absent[1], " of `cl` cannot load cudastat.", kind = "worker")
}

# Runs `task(item, ...)` for each of `items`. After an interrupt or a death, a cluster can hold
# replies to an earlier call, so each reply carries the ticket of the call that it answers.
call_workers <- function(workers, items, task, ...) {
  ticket <- new_ticket()
  workers$broken <- TRUE
  replies <- tryCatch(
    parallel::clusterApply(workers$cl, items, worker_reply, ticket, task, list(...)),
    error = abort_death
  )
  answered <- vapply(replies, function(reply) is.list(reply) && identical(reply$ticket, ticket), NA)
  if (!all(answered)) {
    abort_workers("Worker ", which(!answered)[1], " of `cl` has died, or is still on an old job.")
  }
  workers$broken <- FALSE
  for (i in seq_along(replies)) {
    reply <- replies[[i]]
    if (!is.null(reply$error)) abort("On worker ", i, ": ", reply$error, kind = reply$kind)
  }
  for (text in unique(unlist(lapply(replies, `[[`, "warnings")))) warn(text)
  lapply(replies, `[[`, "value")
}

# The rest runs on the workers.

worker_reply <- function(item, ticket, task, arguments) {
  warnings <- character()
  keep <- function(warning) {
    warnings <<- c(warnings, conditionMessage(warning))
    invokeRestart("muffleWarning")
  }
  reply <- tryCatch(
    list(value = withCallingHandlers(do.call(task, c(list(item), arguments)), warning = keep)),
    error = function(e) list(error = conditionMessage(e), kind = error_kind(e, "worker"))
  )
  c(reply, list(ticket = ticket, warnings = warnings))
}

worker_process <- function(...) paste(Sys.info()[["nodename"]], Sys.getpid())

worker_hold <- function(parcel, job, turns) {
  chosen <- !is.null(.Call(ffi_current_card, list()))
  cards <- if (!chosen && default_device() %in% c("auto", "cuda")) length(find_cards()) else 0
  if (cards > 0) {
    # If that card does not work, the worker chooses a device as any other process does.
    card <- card_in_turn(max(1, turns[worker_process()], na.rm = TRUE), cards)
    tryCatch(use_card(card), cudastat_error = function(e) NULL)
  }
  if (!identical(the$held$job, job)) the$held <- list(job = job, shares = list())
  the$held$shares[[as.character(parcel$number)]] <- list2env(parcel$share, parent = emptyenv())
  NULL
}

card_in_turn <- function(turn, cards) (turn - 1) %% cards

worker_run <- function(item, job, question, fun, arguments) {
  if (!identical(the$held$job, job) || identical(the$held$answered, question)) {
    return(list())
  }
  the$held$answered <- question
  lapply(the$held$shares, function(share) do.call(fun, c(list(share), arguments)))
}

worker_drop <- function(...) {
  the$held <- NULL
  collect_garbage(full = TRUE)
  NULL
}
