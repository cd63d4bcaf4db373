# arules on a file of baskets, from transactions that are ready: FILE MIN_COUNT MINER.
suppressMessages(library(arules))
given <- commandArgs(trailingOnly = TRUE)
x <- as(strsplit(trimws(readLines(given[1])), " ", fixed = TRUE), "transactions")
settings <- list(
  support = (as.numeric(given[2]) - 0.5) / length(x), maxlen = 40, target = "frequent itemsets"
)
if (given[3] == "apriori") settings$maxtime <- 0
seconds <- numeric(3)
for (i in seq_along(seconds)) {
  time <- system.time(found <- get(given[3])(x, settings, control = list(verbose = FALSE)))
  seconds[i] <- time[["user.self"]] + time[["sys.self"]]
}
cat("seconds ", median(seconds), "\nitemsets ", length(found), "\n", sep = "")
