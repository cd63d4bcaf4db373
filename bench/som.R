# Self-organising maps beside their peers. Arguments pick cases: large, one-core and quality;
# "alone" leaves out the peer in Python.
source("bench/common.R")

# The errors of a map by a search of its own, with kohonen's distances on the grid.
errors_of <- function(x, codes, grid) {
  found <- gpu_knn(codes, x, 2)
  c(mean(found$distance[, 1]), mean(kohonen::unit.distances(grid)[found$index] > 1.05))
}
errors_in <- function(map) c(map$quantization_error, map$topographic_error)
describe <- function(errors) sprintf("errors %.4g, %.3f", errors[1], errors[2])

numbers_of <- function(name) {
  frame <- get(data(list = name, package = "mlbench", envir = environment()))
  scale(as.matrix(Filter(is.numeric, frame)))
}

# Groups of unlike sizes and spreads, in single.
grouped_rows <- function(n, d, groups) {
  group <- sample.int(groups, n, TRUE, prob = rexp(groups))
  noise <- matrix(rnorm(n * d), n) * runif(groups, 0.3, 1)[group]
  gpu_array(matrix(rnorm(groups * d), groups)[group, ] + noise, "single")
}

set.seed(1)
if (on_gpu && wanted("large")) {
  x <- grouped_rows(480000, 34, 40)
  fit <- function(epochs, topology = "rectangular") gpu_som(x, c(30, 30), topology, epochs = epochs)
  map <- fit(10)
  found <- gpu_knn(map$codes, as.matrix(x), 2)
  gaps <- abs(map$positions[found$index[, 1], ] - map$positions[found$index[, 2], ])
  expected <- c(mean(found$distance[, 1]), mean(rowSums(gaps > 1) > 0))
  stopifnot(map$unit == found$index[, 1], abs(errors_in(map) - expected) < 1e-9)

  peer <- c(seconds = NA)
  note <- describe(errors_in(map))
  if (with_peers) {
    file <- tempfile()
    writeBin(as.vector(x), file, size = 4)
    peer <- run_peer("som.py", file, ncol(x), 30, 10)
    note <- paste0(note, "; the peer's ", describe(peer[c("quantization", "topographic")]))
  }
  seconds <- median_time(fit(10), 11)
  case <- "480000 x 34, 30 x 30: a call of 10 epochs"
  report(case, seconds, "fastersom", peer["seconds"], 2, note)
  report("  the same with hexagons", median_time(fit(10, "hexagonal"), 11))
  report("  a call of one epoch", median_time(fit(1), 11))
  report("  a call of 20 epochs", median_time(map <- fit(20), 11), note = describe(errors_in(map)))
}

if (wanted("quality")) {
  flow <- read.csv(data_file("learning", "som", "flow68983.csv.gz"))
  hexagons <- function(across, up = across, ...) kohonen::somgrid(across, up, "hexagonal", ...)
  compare <- function(name, x, grid, rlen) {
    fit <- function() gpu_som(x, c(grid$xdim, grid$ydim), grid$topo, grid$toroidal)
    seconds <- median_time(map <- fit(), 1)
    stopifnot(abs(errors_in(map) - errors_of(x, map$codes, grid)) < 1e-3)
    peer <- vapply(c("online", "batch"), function(mode) {
      errors_of(x, kohonen::som(x, grid, rlen = rlen, mode = mode)$codes[[1]], grid)
    }, c(0, 0))
    report(sprintf("%s, %d x %d", name, grid$xdim, grid$ydim), seconds, note = sprintf(
      "%s; kohonen online, %s; batch, %s",
      describe(errors_in(map)), describe(peer[, 1]), describe(peer[, 2])
    ))
  }
  compare("flow cytometry", scale(Filter(is.numeric, flow)), hexagons(10), 20)
  compare("Letter", numbers_of("LetterRecognition"), hexagons(20), 10)
  compare("Satellite, squares", numbers_of("Satellite"), kohonen::somgrid(16, 12), 20)
  compare("Pima", numbers_of("PimaIndiansDiabetes"), hexagons(8, 6), 100)
  compare("Vowel, torus", numbers_of("Vowel"), hexagons(10, toroidal = TRUE), 100)
  compare("a cube", matrix(runif(3e4), ncol = 3), hexagons(15), 20)
  compare("groups", as.matrix(grouped_rows(2e4, 20, 12)), hexagons(30), 10)
}

if (wanted("one-core")) {
  x <- numbers_of("LetterRecognition")
  gpu_use("cpu")
  options(cudastat.threads = 1)
  grid <- kohonen::somgrid(20, 20, "hexagonal")
  peer <- system.time(online <- kohonen::som(x, grid, rlen = 10))[["elapsed"]]
  seconds <- median_time(map <- gpu_som(x, c(20, 20)))
  report("Letter, 20 x 20: defaults, one core", seconds, "kohonen", peer, 8, paste0(
    describe(errors_in(map)), "; the peer's ", describe(errors_of(x, online$codes[[1]], grid))
  ))
}
