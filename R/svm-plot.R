#' @rdname predict.gpu_svm
#' @export
plot.gpu_svm <- function(x, which = if (NROW(x$tuning) > 1) "tuning" else "fit", ...) {
  check_svm(x)
  draw_fit <- function() {
    if (is_svm_regression(x$type)) {
      plot_regression(x, NULL, ...)
    } else if (ncol(x$x) == 2) {
      plot_svm_regions(without_formula(x), ...)
    } else {
      plot_svm_margins(without_formula(x), ...)
    }
  }
  plot_panels(which, list(fit = draw_fit, tuning = function() plot_svm_tuning(x, ...)))
  invisible(x)
}

# A line for each gamma, against the cost; or against gamma, if there is one cost.
plot_svm_tuning <- function(fit, ...) {
  tuning <- fit$tuning
  if (NROW(tuning) < 2) abort("The fit did not search over `cost` or `gamma`.")
  along <- if (length(unique(tuning$cost)) > 1) "cost" else "gamma"
  steps <- unique(tuning[[along]])
  errors <- matrix(tuning$error, length(steps))
  colours <- grDevices::hcl.colors(ncol(errors), "Dark 3")
  # The legend gets this share of the height, above the lines.
  lines <- if (ncol(errors) > 1) ceiling(ncol(errors) / 3) + 2 else 0
  share <- min(0.6, lines * graphics::par("csi") / graphics::par("pin")[2])
  draw_with(graphics::matplot, list(...), list(
    x = steps, y = errors, type = "o", log = "x", pch = 20, lty = 1, col = colours, xlab = along,
    ylab = paste("cross-validated", svm_error_name(fit)),
    ylim = min(errors) + c(0, diff(range(errors)) / (1 - share))
  ))
  graphics::points(fit[[along]], min(errors), cex = 2.5)
  if (ncol(errors) > 1) {
    gammas <- signif(unique(tuning$gamma), 3)
    graphics::legend("top",
      legend = gammas, col = colours, pch = 19, ncol = min(3, ncol(errors)), title = "gamma",
      bty = "n"
    )
  }
}

plot_svm_regions <- function(fit, ...) {
  x <- fit$x
  steps <- lapply(1:2, function(j) axis_steps(x[, j], 150, diff(range(x[, j])) / 20))
  codes <- function(classes) if (is.logical(classes)) 2L - classes else as.integer(classes)
  regions <- matrix(codes(predict(fit, unname(as.matrix(expand.grid(steps))))), 150)
  names <- fit$levels %||% c("usual", "novel")
  colours <- grDevices::hcl.colors(length(names), "Dark 3")
  draw_with(graphics::image, list(...), c(axis_labels(x), list(
    x = steps[[1]], y = steps[[2]], z = quote(regions), zlim = c(1, length(names)),
    col = grDevices::hcl.colors(length(names), "Pastel 1"), useRaster = can_draw_raster(regions)
  )))
  shown <- plotted_rows(x)
  classes <- codes(fit$y[shown] %||% predict(fit, x[shown, , drop = FALSE]))
  graphics::points(x[shown, , drop = FALSE], pch = 20, col = colours[classes])
  graphics::points(x[intersect(shown, fit$index), , drop = FALSE], cex = 1.2, col = "grey20")
  graphics::legend("topleft", legend = names, col = colours, pch = 20, bg = "white")
}

plot_svm_margins <- function(fit, ...) {
  shown <- plotted_rows(fit$x)
  margins <- predict(fit, fit$x[shown, , drop = FALSE], type = "decision")
  if (is.null(fit$y)) {
    defaults <- list(x = quote(margins), xlab = "decision value", main = "")
    draw_with(graphics::hist, list(...), defaults)
    return(graphics::abline(v = 0, lty = 2))
  }
  least <- over_classes(margins, length(fit$labels), function(own) apply(own, 1, min))
  own <- least[cbind(seq_along(shown), match(as.integer(fit$y[shown]), fit$labels))]
  margins <- split(own, fit$y[shown])
  draw_with(graphics::boxplot, list(...), list(x = quote(margins), xlab = "class", ylab = "margin"))
  graphics::abline(h = 0:1, lty = 2:3)
}
