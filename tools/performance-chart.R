# Draws docs/performance.png from the first table of docs/performance.md.

page <- readLines("docs/performance.md", encoding = "UTF-8")
runs <- rle(startsWith(page, "|"))
first <- which(runs$values)[1]
rows <- page[sum(runs$lengths[seq_len(first - 1)]) + 3:runs$lengths[first]]
cells <- do.call(rbind, strsplit(rows, " *[|] *"))
number <- function(text) as.numeric(gsub(",", "", text))

work <- sub(".*\\[(.*)\\]\\(.*", "\\1", cells[, 2])
peer <- cells[, 4]
speed_up <- number(cells[, 5]) / number(cells[, 3])
at <- rank(speed_up, ties.method = "first")
colour <- ifelse(speed_up < 1, "firebrick", "steelblue")

png("docs/performance.png", 900, 90 + 22 * length(at), res = 100)
par(cex = 0.85)
labels <- paste(gsub("`", "", work), "/", peer)
par(mai = c(0.7, max(strwidth(labels, "inches")) + 0.3, 0.1, 0.2))
ticks <- c(0.1, 0.2, 0.5, 1, 2, 5, 10)
plot(speed_up, at,
  log = "x", xlim = range(ticks, speed_up), axes = FALSE, pch = 19, col = colour, ylab = "",
  xlab = "Speed as a multiple of the peer's", panel.first = abline(v = ticks, col = "grey90")
)
segments(1, at, speed_up, col = colour, lwd = 3)
abline(v = 1)
axis(1, ticks, paste0(ticks, "×"))
axis(2, at, labels, las = 1, tick = FALSE)
invisible(dev.off())
