# Pictures of curves.

#' @rdname gpu_fits
#' @export
plot.gpu_nls <- function(x, ...) {
  model <- curve_model(x)
  check_data_kept(model)
  shown <- x[seq_len(min(nrow(x), 12)), ]
  if (nrow(shown) == 0) abort("`x` has no rows to plot.")
  if (nrow(shown) > 1) {
    panels <- grDevices::n2mfrow(nrow(shown))
    wide <- diff(graphics::par("din")) <= 0
    old <- graphics::par(mfrow = if (wide) rev(panels) else panels, mar = c(4, 4, 2, 1))
    on.exit(graphics::par(old))
  }
  for (i in seq_len(nrow(shown))) plot_curve(shown[i, ], model, ...)
  invisible(x)
}

# Against the variable if there is just one, and else against the fitted values.
plot_curve <- function(fit, model, ...) {
  layout <- model$layout
  grouped <- !is.null(layout$group)
  rows <- if (grouped) which(layout$group == fit$curve) else seq_len(layout$points)
  y <- if (grouped) model$response[rows] else as.matrix(model$response)[, fit$curve]
  variables <- own_variables(model$variables, fit$curve)
  simple <- length(variables) == 1 && is.numeric(variables[[1]]) && NROW(variables[[1]]) > 1
  x <- c(if (simple) variables[[1]] else fitted(fit))[rows]
  title <- if (grouped) format_key(layout$keys, fit$curve) else paste("Curve", fit$curve)
  if (fit$status != "converged") title <- paste0(title, " (", fit$status, ")")
  seen <- is.finite(x) & is.finite(y)
  draw_with(graphics::plot, list(...), list(
    x = x, y = y, main = title, xlab = if (simple) names(variables) else "fitted",
    ylab = if (length(model$formula) == 3) deparse1(model$formula[[2]]) else "0",
    xlim = if (!any(seen)) 0:1, ylim = if (!any(seen)) 0:1
  ))
  if (!simple) {
    graphics::abline(0, 1, col = 2)
  } else if (any(seen)) {
    grid <- sort(graphics::grconvertX(seq(0, 1, length.out = 200), "npc"))
    grid <- c(min(x[seen]), grid[grid > min(x[seen]) & grid < max(x[seen])], max(x[seen]))
    # A function of the whole column, such as mean(), would change on a finer grid.
    if (!all(vapply(model$terms, is_elementwise, NA))) grid <- sort(x)
    graphics::lines(grid, predict(fit, setNames(list(grid), names(variables))), col = 2)
  }
}
