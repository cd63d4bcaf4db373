# What the joint fit learns from a movie's first frames: the spots' `width` and its `spread`, their
# `misfit` by a Gaussian, and the `growth` of the noise with the light. Together they are the
# `optics`. Every form of a movie has the same first frames, and so gives the same table.

# The sample grows from the least pixels towards the most, until it has enough spots.
sample_pixels <- c(least = 2^17, most = 2^22)
enough_spots <- 100

frames_in <- function(pixels, shape) ceiling(pixels / prod(shape[1:2]))

# Some `frames` of a run of `pieces`, each as a plain vector.
frame_vectors <- function(pieces, frames, shape) {
  pixels <- prod(shape[1:2])
  before <- c(0, cumsum(lengths(pieces) / pixels))
  Map(frames, findInterval(frames - 1, before), f = function(frame, k) {
    first <- (frame - 1 - before[k]) * pixels
    as_plain(pieces[[k]][(first + 1):(first + pixels)])
  })
}

learn_optics <- function(search, pieces) {
  shape <- c(search$rows, search$cols)
  most <- min(sum(lengths(pieces)) / prod(shape), frames_in(sample_pixels[["most"]], shape))
  least <- min(most, frames_in(sample_pixels[["least"]], shape))
  frames <- frame_vectors(pieces, seq_len(least), shape)
  optics <- first_optics(search, frames)
  if (most == 0) {
    return(optics)
  }
  seen <- observe_optics(search, optics, frames)
  while (nrow(seen$spots) < enough_spots && length(frames) < most) {
    more <- (length(frames) + 1):min(most, 6 * length(frames))
    frames <- c(frames, frame_vectors(pieces, more, shape))
    seen <- observe_optics(search, optics, frames)
  }
  if (!shows_spots(seen, frames) && is.null(search$joint$width)) {
    # Spots far wider than `size` suggests have passed for background.
    wider <- replace(optics, "width", 3 * optics$width)
    seen_wider <- observe_optics(search, wider, frames)
    if (sum(seen_wider$spots$strength > 400) >= 10) {
      optics <- wider
      seen <- seen_wider
    }
  }
  if (!shows_spots(seen, frames)) {
    camera <- learn_camera(seen$noise, optics, search$excess_noise, has_spots = FALSE)
    return(replace(optics, names(camera), camera))
  }
  frames <- frames[union(seq_len(least), seen$spots$frame)]
  for (pass in 1:6) {
    before <- optics
    optics <- revise_optics(optics, seen, search)
    if (pass == 6 || optics_agree(optics, before)) break
    seen <- observe_optics(search, optics, frames)
  }
  optics
}

# A few faint spots may be the tail of the noise, and must not teach what a spot looks like.
shows_spots <- function(seen, frames) {
  strengths <- seen$spots$strength
  length(strengths) >= sum(lengths(frames)) / 2e4 || isTRUE(mean(strengths > 100) > 0.25)
}

optics_agree <- function(a, b) {
  abs(a$width - b$width) < 0.03 * b$width && abs(a$growth - b$growth) <= 0.15 * b$growth &&
    a$misfit > b$misfit / 3 - 2e-3
}

# Before any spot is known, noise shows its growth only by its skewness. That is held down where
# most pixels are quiet, since bright spots and hot pixels are skewed too.
first_optics <- function(search, frames) {
  counts <- as.double(utils::head(unlist(frames), sample_pixels[["least"]]))
  terms <- lapply(search[c("baseline", "gain")], rep_len, length(counts))
  photons <- (counts - terms$baseline) * terms$gain
  rough <- diff(diff(photons, differences = 2), search$rows, 2) / 6
  rough <- rough[is.finite(rough)]
  photons <- photons[is.finite(photons)]
  above <- photons - min(photons, Inf)
  lit <- above[above > 0]
  is_counted <- length(lit) > 0 && length(lit) < 0.7 * length(above) && min(lit) > max(lit) / 1e3
  quantum <- if (is_counted) min(lit)
  unit <- max(stats::median(abs(rough)) * 1.5, quantum, 0, na.rm = TRUE)
  is_large <- abs(rough) > 8 * unit
  squares <- (rough * !is_large)^2
  bulk <- c(sum(squares), sum(squares * rough))
  skewed <- 0
  for (round in 1:3) {
    tail <- pmin(pmax(rough[is_large], -8 * (unit + skewed)), 8 * (unit + skewed))
    moments <- bulk + c(sum(tail^2), sum(tail^3))
    skewed <- min(max(6 * moments[2] / moments[1], 0, na.rm = TRUE), 4 * unit)
  }
  width <- search$joint$width %||% (search$form$rows / 6)
  list(
    width = width, spread = 0.3 * width, misfit = 0.05, growth = skewed, skewed = skewed,
    noise = unit, trusted = FALSE, noise_ratio = NA
  )
}

# The `spots` and the `noise` of the frames. Widths are left nearly free, so as to measure them.
observe_optics <- function(search, optics, frames) {
  optics$spread <- 0.3 * optics$width
  search$options[c("se", "tol", "maxit")] <- list("model", 0.01, 20)
  search$crowd <- crowd_plan(search, optics, learning = TRUE)
  found <- call_fit_engine(list(pieces = frames), search, "localize")
  table <- setNames(found$table, fit_column_names(search$options, "photons"))
  widths <- grep("^sigma", names(table), value = TRUE)
  spots <- data.frame(
    frame = found$places[3, ] + 1L, width = sqrt(table[[widths[1]]] * table[[rev(widths)[1]]]),
    se = table[[paste0("se_", widths[1])]], strength = found$evidence$extras[, 1],
    excess = found$evidence$extras[, 2]
  )
  noise <- as.data.frame(t(found$evidence$noise))
  names(noise) <- c("weight", "light", "roughness", "read", "light_light", "light_roughness")
  list(
    spots = spots[is.finite(spots$se) & spots$strength > 0, ],
    noise = noise[which(noise$weight > 0), ]
  )
}

revise_optics <- function(optics, seen, search) {
  camera <- learn_camera(seen$noise, optics, search$excess_noise)
  spots <- seen$spots
  if (nrow(spots) > 0) {
    optics[c("width", "spread")] <- learn_width(spots$width, spots$se)
    # Residuals are measured in the noise, so this waits until that is known.
    if (camera$growth <= 1.5 * optics$growth) optics$misfit <- learn_misfit(spots, optics$width)
  }
  optics[names(camera)] <- camera
  optics
}

# The commonest width, and the spread about it that the errors do not explain.
learn_width <- function(widths, errors) {
  width <- stats::median(widths)
  spread <- 0.1 * width
  for (round in 1:10) {
    variances <- spread^2 + errors^2
    width <- stats::weighted.mean(widths, 1 / (variances + (widths - width)^2 / 3))
    unexplained <- ((widths - width) / stats::qnorm(0.75))^2 - errors^2
    spread <- sqrt(max(weighted_middle(unexplained, 1 / variances^2), (0.01 * width)^2))
  }
  list(width, sqrt(spread^2 + (0.3 * width / length(widths))^2))
}

weighted_middle <- function(x, weights) {
  sorted <- order(x)
  x[sorted][which(cumsum(weights[sorted]) >= sum(weights) / 2)[1]]
}

# Twice the usual share, as spots differ. A window's chi-square has some noise of its own.
learn_misfit <- function(spots, width) {
  noise <- sqrt(2) * (6 * width + 1)
  weights <- pmin(spots$strength / noise, 1e3)^2
  share <- weighted_middle(spots$excess / spots$strength, weights)
  min(max(2 * (share - 2 / sqrt(sum((spots$strength / noise)^2))), 3e-4), 0.2)
}

# The camera's settings are `trusted` if the noise is as large as they say, and grows as fast.
learn_camera <- function(noise, optics, excess, has_spots = TRUE) {
  # Neighbouring second differences are correlated: about a quarter as many would say as much.
  error_of <- function(information) sqrt(2 * 3.8 / information)
  slope <- sum(noise$light_roughness) / sum(noise$light_light)
  slope_error <- error_of(sum(noise$light_light))
  seen <- sum(noise$weight * (noise$roughness + noise$read))
  ratio <- seen / sum(noise$weight * (excess * pmax(noise$light, 0) + noise$read))
  ratio_error <- error_of(sum(noise$weight * (noise$roughness + noise$read)^2))
  is_as_large <- isTRUE(abs(log(ratio)) < 0.1 + 3 * ratio_error)
  grows_as_fast <- !has_spots || !isTRUE(abs(slope - excess) > 0.2 * excess + 4 * slope_error)
  is_measured <- has_spots && isTRUE(slope_error < max(slope, optics$skewed) / 4)
  growth <- if (is_measured) max(slope, 0) else optics$skewed
  trusted <- is_as_large && grows_as_fast
  if (trusted || (is_measured && grows_as_fast)) growth <- excess
  list(growth = growth, trusted = trusted, noise_ratio = if (is_as_large) 1 else ratio)
}
