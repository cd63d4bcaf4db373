# For bench/all: rewrites the device's section of docs/performance.md, and its chart. The argument
# is a folder with a file of results for each benchmark, as report() writes them, and `machine`.

read_results <- function(folder) {
  do.call(rbind, lapply(list.files(folder, "[.]R$"), function(script) {
    columns <- c("case", "seconds", "peer", "ratio", "target")
    cbind(script, read.table(file.path(folder, script), sep = "\t", col.names = columns))
  }))
}

markdown_table <- function(...) {
  cells <- data.frame(..., check.names = FALSE)
  lines <- c(paste(names(cells), collapse = " | "), do.call(paste, c(unname(cells), sep = " | ")))
  append(paste("|", lines, "|"), paste0("|", strrep("---|", ncol(cells))), 1)
}

figure <- function(x) trimws(formatC(signif(x, 3), 3, format = "fg", big.mark = ","))
is_missed <- function(rows) !is.na(rows$target) & rows$ratio < rows$target

draw_chart <- function(rows, path) {
  png(path, 1000, 90 + 18 * nrow(rows), res = 90)
  on.exit(dev.off())
  labels <- paste0(sub("[.]R$", "", rows$script), ": ", rows$case, " / ", rows$peer)
  par(cex = 0.8)
  par(mai = c(0.7, max(strwidth(labels, "inches")) + 0.3, 0.1, 0.2))
  at <- rev(seq_len(nrow(rows)))
  plot(rows$ratio, at,
    log = "x", xlim = range(1, rows$ratio, rows$target, na.rm = TRUE), ylab = "", yaxt = "n",
    xlab = "Speed-up; a bar is the target, and red misses it", pch = 19,
    col = ifelse(is_missed(rows), "firebrick", "steelblue"),
    panel.first = abline(h = at, v = 1, col = "grey85")
  )
  points(rows$target, at, pch = "|")
  axis(2, at, labels, las = 1, tick = FALSE)
}

speed_table <- function(rows) {
  verdicts <- paste0(rows$target, "×, ", ifelse(is_missed(rows), "**missed**", "met"))
  c(paste0("### `", rows$script[1], "`"), "", markdown_table(
    Case = gsub("*", "\\*", rows$case, fixed = TRUE), ms = figure(1000 * rows$seconds),
    Peer = rows$peer, `Peer, ms` = figure(1000 * rows$seconds * rows$ratio),
    `Speed-up` = paste0(figure(rows$ratio), "×"), Target = ifelse(is.na(rows$target), "", verdicts)
  ), "")
}

folder <- commandArgs(trailingOnly = TRUE)
machine <- readLines(file.path(folder, "machine"))
side <- machine[1]
results <- read_results(folder)
sizes <- results[results$script == "crossover.R", ]
speeds <- results[results$script != "crossover.R", ]
chart <- paste0("performance-", side, ".png")
# The GPU has too many cases for one chart, so it shows those with a target.
draw_chart(speeds[side == "cpu" | !is.na(speeds$target), ], file.path("docs", chart))

section <- c(
  machine[2], "", paste0("![Speed-ups over the peers](", chart, ")"), "",
  unlist(lapply(split(speeds, speeds$script), speed_table)),
  "### `crossover.R`", "",
  markdown_table(
    `Faster than base R from` = sizes$case, ms = figure(1000 * sizes$seconds),
    `Base R, ms` = figure(1000 * sizes$seconds * sizes$ratio)
  )
)

page <- readLines("docs/performance.md", encoding = "UTF-8")
marks <- match(sprintf(c("<!-- bench/all: %s -->", "<!-- end: %s -->"), side), page)
writeLines(c(page[1:marks[1]], "", section, "", page[marks[2]:length(page)]), "docs/performance.md")
