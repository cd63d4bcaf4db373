# What a mask adds to a call on plain data. The limit is a microsecond for dnorm() and ifelse().
source("bench/common.R")

cases <- list(
  dnorm = list(0.3), pnorm = list(0.3), ifelse = list(TRUE, 1, 2), pmax = list(1, 2),
  which = list(TRUE), rowSums = list(diag(2)), order = list(c(2, 1, 3))
)
for (name in names(cases)) {
  each_call <- function(f) {
    call <- as.call(c(quote(f), cases[[name]]))
    loop <- eval(bquote(function() for (i in 1:1e5) .(call)))
    1e6 * median_time(loop()) / 1e5
  }
  ours <- getExportedValue("cudastat", name)
  theirs <- get(name, asNamespace("stats"))
  stopifnot(identical(do.call(ours, cases[[name]]), do.call(theirs, cases[[name]])))
  cat(sprintf("%-8s %5.2f microseconds; R's own %5.2f\n", name, each_call(ours), each_call(theirs)))
}
