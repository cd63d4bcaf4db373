# Ten scripts as a textbook writes them, on device arrays and on plain data. Arguments pick them.
# Times include the upload, and the draws that the scripts make with R's own generators.
source("bench/common.R")
source("tests/testthat/helper-textbook.R")
rows <- if (on_gpu) 5e5 else 1e5

for (name in names(textbook)[wanted(names(textbook))]) {
  script <- textbook[[name]]
  set.seed(2)
  inputs <- script$data(rows)
  base_seconds <- system.time(expected <- run_script(script, inputs))[["elapsed"]]
  seconds <- median_time(actual <- run_script(script, lapply(inputs, gpu_array)), 1)
  stopifnot(isTRUE(all.equal(actual, expected, tolerance = 1e-6)))
  report(sprintf("%s, %g rows", name, rows), seconds, "base R", base_seconds)
}
