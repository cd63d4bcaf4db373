# Frequent itemsets. Arguments pick cases: quick and dense, which are ten million sparse and dense
# baskets on the GPU against the CPU back end; sweep; and one-core, beside arules. If another R has
# arules, give its Rscript in CUDASTAT_ARULES_RSCRIPT.
source("bench/common.R")

# `n` distinct baskets, as a column of item numbers each. A basket takes one of the `choices` in
# each of `slots` groups of items: with chance `loyalty` the favourite of its kind of customer, and
# otherwise any, the first more often.
generate_baskets <- function(n, slots, choices, kinds, loyalty) {
  drawn <- ceiling(1.05 * n)
  uniform <- function() gpu_runif(drawn, precision = "single")
  kind <- floor(kinds * uniform()^2 * 0.9999) + 1
  items <- list()
  hash <- 0
  for (slot in seq_len(slots)) {
    favourite <- gpu_array(sample(choices, kinds, TRUE) - 1, "single")[kind]
    choice <- ifelse(uniform() < loyalty, favourite, floor(choices * uniform()^1.5 * 0.9999))
    hash <- hash + gpu_array(sample(2^46, choices))[choice + 1]
    items[[slot]] <- gpu_array(as.integer((slot - 1) * choices + 1:choices - 1))[choice + 1]
  }
  distinct <- which(!duplicated(as.vector(hash)))
  stopifnot(length(distinct) >= n)
  as.matrix(t(do.call(cbind, items)[distinct[seq_len(n)], ]))
}

shapes <- list(
  dense = list(slots = 16, choices = 6, kinds = 30, loyalty = 0.35, support = 0.002),
  sparse = list(slots = 10, choices = 100, kinds = 300, loyalty = 0.45, support = 0.0002),
  wide = list(slots = 10, choices = 1000, kinds = 2000, loyalty = 0.45, support = 0.0001)
)

compare_devices <- function(n, name, target = NA) {
  shape <- shapes[[name]]
  x <- do.call(generate_baskets, c(n, shape[names(shape) != "support"]))
  sparse <- new(methods::getClass("ngRMatrix", where = asNamespace("Matrix")))
  sparse@Dim <- as.integer(c(n, shape$slots * shape$choices))
  sparse@p <- (0:n) * nrow(x)
  sparse@j <- as.vector(x)
  support <- max(shape$support, 20 / n)
  packing <- gpu_time(packed <- gpu_baskets(sparse, support))
  mine <- function() gpu_apriori(packed, support, target = "itemsets")
  seconds <- median_time(found <- mine(), 3)

  for (row in c(nrow(found) %/% 2, nrow(found))) {
    holders <- seq_len(n)
    for (item in as.integer(split_itemsets(found$items[row])[[1]]) - 1L) {
      holders <- holders[x[item %/% shape$choices + 1, holders] == item]
    }
    stopifnot(length(holders) == found$count[row])
  }
  on_cpu <- NA
  if (on_gpu) {
    gpu_with("cpu", {
      packed <- gpu_baskets(packed, support)
      gc(full = FALSE)
      on_cpu <- gpu_time(expected <- mine())
      if (on_cpu < 2) on_cpu <- min(on_cpu, gpu_time(mine()))
    })
    stopifnot(identical(c(found), c(expected)))
  }
  report(
    sprintf("itemsets, %.0e %s baskets, packed", n, name), seconds,
    paste("CPU back end,", gpu_info()$threads, "threads"), on_cpu, target,
    sprintf("%d items, %d itemsets; packed in %.2f s", length(packed$names), nrow(found), packing)
  )
}

set.seed(1)
if (on_gpu && wanted("quick")) compare_devices(1e7, "sparse", 10)
if (on_gpu && wanted("dense")) compare_devices(1e7, "dense", 10)

if (wanted("sweep")) {
  for (n in c(1e4, 1e5, if (on_gpu) 1e6)) for (name in names(shapes)) compare_devices(n, name)
}

if (wanted("one-core")) {
  gpu_use("cpu")
  options(cudastat.threads = 1)
  reference <- read.csv(data_file("learning", "apriori", "reference.csv"))
  rscript <- Sys.getenv("CUDASTAT_ARULES_RSCRIPT")
  if (!nzchar(rscript) && nzchar(system.file(package = "arules"))) rscript <- "Rscript"
  # Each is beside the faster of arules' two miners.
  for (case in list(list("chess", 1598, "eclat"), list("retail", 9, "apriori"))) {
    file <- data_file("learning", "apriori", paste0(case[[1]], ".dat.gz"))
    x <- strsplit(trimws(readLines(file)), " ", fixed = TRUE)
    mine <- function() gpu_apriori(x, case[[2]] / length(x), target = "itemsets")
    found <- mine()
    expected <- reference[reference$data == case[[1]] & reference$min_count == case[[2]], ]
    stopifnot(nrow(found) == expected$itemsets, sum(found$count + 0) == expected$sum_of_counts)
    processor_time <- function(code) sum(system.time(code)[c("user.self", "sys.self")])
    seconds <- median(replicate(5, processor_time(mine())))
    peer <- NA
    if (nzchar(rscript)) {
      lines <- system2(rscript, c("bench/peers/apriori.R", file, case[[2]], case[[3]]), TRUE)
      peer <- as.numeric(sub(".* ", "", utils::tail(lines, 2)))
      stopifnot(peer[2] == nrow(found))
    }
    report(
      sprintf("itemsets, %s at %d: one core", case[[1]], case[[2]]), seconds,
      paste0("arules' ", case[[3]]), peer[1], 3,
      sprintf("reading every label takes %.2f s more", processor_time(found$items[[1]]))
    )
  }
}
