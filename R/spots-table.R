# What the tools for a table of localizations share: reading its columns, and finding neighbours.

# The columns `needed`, and those of `optional` that are there, as a list of plain doubles.
spot_columns <- function(spots, needed, optional = NULL) {
  if (!is.data.frame(spots)) refuse(spots, "spots", "a data frame, as from `gpu_localize()`")
  absent <- setdiff(needed, names(spots))
  if (length(absent)) abort("`spots` has no column `", absent[1], "`.")
  twice <- intersect(c(needed, optional, "status"), names(spots)[duplicated(names(spots))])
  if (length(twice)) abort("`spots` has two columns named `", twice[1], "`.")
  present <- intersect(c(needed, optional), names(spots))
  lapply(setNames(nm = present), function(name) {
    values <- decoded(spots[[name]])
    is_empty <- is.logical(values) && all(is.na(values))
    if (!(is.numeric(values) || is_empty) || !is.na(unit_of(values)) || NCOL(values) != 1) {
      refuse(values, paste0("spots$", name), "plain numbers")
    }
    values <- as.vector(values, "double")
    if (name == "frame" && any(values != floor(values) | values < 0 | values > 1e8, na.rm = TRUE)) {
      abort("`spots$frame` must hold whole numbers from 0 to 100,000,000.")
    }
    values
  })
}

# The rows whose fit has converged, if the table says, and whose `columns` are finite.
located_rows <- function(spots, columns) {
  good <- Reduce(`&`, lapply(columns, is.finite))
  status <- spots[["status"]]
  if (!is.null(status)) {
    if (!is.factor(status) && !is.character(status)) {
      refuse(status, "spots$status", "text or a factor, such as \"converged\"")
    }
    good <- good & status == "converged"
  }
  which(good)
}

# The middle of the spots and the side of a square that holds them, whatever a few strays do.
spot_field <- function(x, y) {
  some <- even_rows(length(x), 10000)
  ends <- cbind(quantile(x[some], c(0.01, 0.99)), quantile(y[some], c(0.01, 0.99)))
  list(centre = colMeans(ends), side = max(diff(ends)))
}

cells_across <- 2^13

# The number of each spot's cell in a square grid, row by row. Spots within `radius` of each other
# are in the same cell or in touching ones. The outermost cells stay empty.
grid_cells <- function(x, y, radius) {
  field <- spot_field(x, y)
  side <- max(radius * (1 + 1e-9), field$side / (cells_across - 200))
  along <- function(values, centre) {
    pmin(pmax(floor((values - centre) / side) + cells_across / 2, 1), cells_across - 2)
  }
  along(y, field$centre[2]) * cells_across + along(x, field$centre[1])
}

# The runs of the `sorted` cells that are among the nine around each of `cells`: where each starts
# (`first`) and its `count`, for the three rows of the grid in turn. Sorted `cells` are quickest.
touching_runs <- function(cells, sorted) {
  middles <- c(cells - cells_across, cells, cells + cells_across)
  before <- findInterval(middles - 2, sorted)
  list(first = before + 1L, count = findInterval(middles + 1, sorted) - before)
}
