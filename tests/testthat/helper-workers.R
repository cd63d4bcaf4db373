# The kinds of cluster that can be tested here.
cluster_kinds <- c("parallel", if (nzchar(system.file(package = "mirai"))) "mirai")

# Local workers on `device`, which stop when the calling test ends.
local_cluster <- function(kind, device, workers = 2, frame = parent.frame()) {
  withr::local_envvar(
    child_variables(),
    CUDASTAT_DEVICE = device, OMP_NUM_THREADS = 1
  )
  cl <- if (kind == "mirai") {
    mirai::make_cluster(workers)
  } else {
    # R draws its port from the seed and the clock, which tests that run side by side share.
    parallel::makeCluster(workers, port = 11000 + Sys.getpid() %% 20000)
  }
  withr::defer(if (kind == "mirai") parallel::stopCluster(cl) else stop_each(cl), envir = frame)
  cl
}

# stopCluster() gives up at a worker that has died, and would leave the others running.
stop_each <- function(cl) {
  for (i in seq_along(cl)) {
    tryCatch(parallel::stopCluster(cl[i]), error = function(e) close(cl[[i]]$con))
  }
}

# A source that reads the elements of the list `pieces`, and carries nothing else to a worker.
chunks_of <- function(pieces) {
  read <- function(i) pieces[[i]]
  environment(read) <- list2env(list(pieces = pieces), parent = baseenv())
  gpu_chunks(read, length(pieces))
}
