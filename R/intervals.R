# What the confint() and logLik() methods share.

# The probabilities of the two limits, named as confint() names its columns.
interval_tails <- function(level) {
  tails <- (1 + c(-1, 1) * check_number(level, above = 0, below = 1)) / 2
  setNames(tails, paste(format(100 * tails, trim = TRUE, digits = 3), "%"))
}

# The names that `parm` picks, by name or by number; NULL picks all.
check_parm <- function(parm, names) {
  chosen <- if (is.numeric(parm)) names[match(parm, seq_along(names))] else parm %||% names
  if (!is.character(chosen) || !all(chosen %in% names) || (length(names) && !length(chosen))) {
    refuse(parm, "parm", paste("among", toString(names)))
  }
  chosen
}

# The log-likelihood of new data, from the log density of each row.
summed_log_lik <- function(densities, df) {
  if (anyNA(densities)) abort("`newdata` is incomplete in row ", which(is.na(densities))[1], ".")
  structure(sum(densities), df = df, nobs = length(densities), class = "logLik")
}

# For glance().
likelihood_statistics <- function(object) {
  value <- logLik(object)
  list(df = attr(value, "df"), logLik = c(value), AIC = AIC(value), BIC = BIC(value))
}
