#' A table for ThunderSTORM
#'
#' Renames and converts the columns of a table of spots, so that
#' `write.csv(table, file, row.names = FALSE)` gives a file for "Import results" in ImageJ's
#' ThunderSTORM.
#'
#' | Column | From |
#' |---|---|
#' | `id` | 1, 2, 3, ... |
#' | `frame`, `detections` | the same |
#' | `x [nm]`, `y [nm]` | `(x - 0.5) * pixel_size`: ThunderSTORM's 0 is the frame's corner |
#' | `z [nm]`, `uncertainty_z [nm]` | `z` and `se_z`, which must be in nanometres |
#' | `sigma [nm]`, `sigma1 [nm]`, `sigma2 [nm]` | `sigma`, `sigma_x` and `sigma_y` |
#' | `angle [rad]` | `angle` |
#' | `intensity [photon]`, `offset [photon]` | `photons` and `background` |
#' | `uncertainty_xy [nm]` | the root mean square of `se_x` and `se_y` |
#'
#' A column is included if its source is in `spots` and is not all `NA`. Release 1.3 of ThunderSTORM
#' imports the same file, but renders by the errors only if their column is named
#' `uncertainty [nm]`.
#'
#' ThunderSTORM skips a line with `NA`, so such rows are left out here. It also reads `1e+05` as 1.
#' Values are therefore rounded to three decimals, and a multiple of 100,000 gains 0.001, so that R
#' writes none with an exponent.
#'
#' @inheritParams gpu_drift
#' @param pixel_size The side of a camera's pixel in the sample, a positive number of nanometres.
#' @return A data frame.
#' @seealso [gpu_localize()], [gpu_drift()], [gpu_link()]
#' @examples
#' spots <- data.frame(frame = 1:2, x = c(10.2, 31), y = c(4.5, 7.25), photons = c(900, 1500))
#' write.csv(as_thunderstorm(spots, pixel_size = 100), row.names = FALSE)
#' @export
as_thunderstorm <- function(spots, pixel_size) {
  needed <- c("frame", "x", "y")
  given <- spot_columns(spots, needed, c(
    "z", "sigma", "sigma_x", "sigma_y", "angle", "photons", "background", "se_x", "se_y", "se_z",
    "detections"
  ))
  if (missing(pixel_size)) abort("`pixel_size` must be given, in nanometres.")
  pixel_size <- check_number(pixel_size, above = 0)
  is_blank <- vapply(given, function(values) length(values) > 0 && all(is.na(values)), NA)
  given <- given[names(given) %in% needed | !is_blank]
  given <- lapply(given, `[`, located_rows(spots, given))
  nm <- function(name, origin = 0) if (name %in% names(given)) (given[[name]] - origin) * pixel_size
  errors <- cbind(nm("se_x"), nm("se_y"))
  measures <- Filter(Negate(is.null), list(
    "x [nm]" = nm("x", 0.5), "y [nm]" = nm("y", 0.5), "z [nm]" = given[["z"]],
    "sigma [nm]" = nm("sigma"), "sigma1 [nm]" = nm("sigma_x"), "sigma2 [nm]" = nm("sigma_y"),
    "angle [rad]" = given[["angle"]], "intensity [photon]" = given[["photons"]],
    "offset [photon]" = given[["background"]],
    "uncertainty_xy [nm]" = if (!is.null(errors)) sqrt(rowMeans(errors^2)),
    "uncertainty_z [nm]" = given[["se_z"]]
  ))
  list2DF(c(
    list(id = seq_along(given$frame), frame = as.integer(given$frame)),
    lapply(measures, without_exponents), lapply(given[names(given) == "detections"], as.integer)
  ))
}

# R writes a number with an exponent only if that is shorter.
without_exponents <- function(values) {
  values <- round(values * 1000) / 1000
  values + 0.001 * (values != 0 & values / 1e5 == floor(values / 1e5))
}
