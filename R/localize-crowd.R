# The settings of the joint fit of overlapping spots.

# What the joint fit takes from the `settings` of a lone one, or NULL if spots are to be fitted
# alone. `overlap` is NULL if the user has not said.
joint_settings <- function(overlap, settings, options, given) {
  limited <- options$fixed | is.finite(options$lower) | is.finite(options$upper)
  widths <- startsWith(names(options$start), "sigma")
  started <- !is.na(options$start) & !options$fixed & !widths
  obstacles <- c(
    if (settings$model == "rotated") "`model = \"rotated\"`",
    if (any(limited[c("x", "y")])) "a bound or a fixed value for `x` or `y`",
    sprintf("a start for `%s`", names(which(started)))
  )
  if (length(obstacles) && isTRUE(overlap)) {
    abort("Overlapping spots cannot be fitted together with ", obstacles[1], ".")
  }
  if (length(obstacles) || isFALSE(overlap)) {
    return(NULL)
  }
  # The engine has two widths, whichever the model.
  terms <- c(1:3, range(which(widths)), length(widths))
  bound <- function(values) unname(ifelse(options$fixed, options$start, values)[terms])
  list(
    lower = bound(options$lower), upper = bound(options$upper),
    width = if (!anyNA(options$start[widths])) max(mean(abs(options$start[widths])), 0.3),
    unweighted = "estimator" %in% given && settings$estimator == "ls"
  )
}

# The engine's cs_crowd_plan.
crowd_plan <- function(search, optics, learning = FALSE) {
  joint <- search$joint
  widths <- 4:5
  width <- min(max(optics$width, joint$lower[widths], 0.5), joint$upper[widths], spot_sides[2] / 4)
  widest <- max(3 * width, search$form$rows / 2, 1.1 * joint$lower[widths])
  lower <- replace(joint$lower, widths, pmin(pmax(joint$lower[widths], 0.25), joint$upper[widths]))
  lower[1] <- min(max(lower[1], 1e-15), joint$upper[1])
  # Depth changes the two widths of an elliptic spot by far more than the first frames may show.
  spread <- if (search$form$model == "elliptic") 0.5 * width else optics$spread
  side <- max(search$rows, search$cols)
  halo <- ceiling(max(7 * width, search$form$rows / 2 + 1))
  c(optics[c("growth", "trusted", "misfit")], list(
    width = width, spread = spread, widest = widest, lower = lower,
    upper = replace(joint$upper, widths, pmin(joint$upper[widths], widest)),
    price = crowd_threshold(search, optics)^2,
    core = ceiling(side / ceiling(side / max(96, 4 * halo))), halo = halo,
    unweighted = joint$unweighted && !learning, learning = learning
  ))
}

# Amplified noise has a longer tail than that of counted photons, and in the dark a longer one than
# its skewness says. Two free widths give noise more shapes to match.
crowd_threshold <- function(search, optics) {
  if (!is.na(search$threshold)) {
    return(search$threshold)
  }
  darkness <- min(optics$growth / (optics$noise + .Machine$double.xmin), 4)
  tail <- if (!optics$trusted) 0.25 + 0.2 * darkness else if (search$excess_noise > 1) 0.35 else 0
  5.25 + tail + if (search$form$model == "elliptic") 0.75 else 0
}

# A user who has described the camera should hear if the movie says otherwise.
warn_of_camera <- function(optics, search) {
  ratio <- optics$noise_ratio
  if (is.na(ratio) || abs(log(ratio)) < log(1.3) || ratio < 0.02) {
    return()
  }
  size <- if (ratio > 100) "far above" else paste(signif(ratio, 2), "times")
  warn(
    "The variance of the movie's noise is ", size, " what `gain`, `baseline`, `read_variance` and ",
    "`excess_noise` imply, so one of them is wrong. The positions and their errors allow for the ",
    "noise as it is; `photons` depends on `gain`, and `background` on `baseline` too.",
    kind = "camera"
  )
}
