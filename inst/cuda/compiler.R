# Compiles a share of some kernels into the cache, for start_compilers(). It loads the engine alone,
# which takes a fifth of the time that the package would.
file <- commandArgs(trailingOnly = TRUE)
job <- readRDS(file)
unlink(file)
options(cudastat.threads = 2)
entries <- getDLLRegisteredRoutines(dyn.load(job$engine))$.Call
for (name in setdiff(names(job), "engine")) {
  result <- .Call(entries[[paste0("ffi_", name)]], job[[name]])
  if (is.character(result)) stop("NVRTC cannot be loaded: ", result)
}
