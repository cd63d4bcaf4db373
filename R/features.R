# What NMF and sparse coding share.

# What the reconstruction from `basis`, with a row for each part or atom, leaves of `newdata`.
reconstruction_errors <- function(object, newdata, basis, ...) {
  require_newdata(newdata)
  newdata <- model_inputs(object, newdata, colnames(basis), ncol(basis))
  as_plain(newdata) - predict(without_formula(object), newdata, type = "reconstruction", ...)
}

# model_facts(), where `table` has a row for each `kind` of thing: a part or an atom.
basis_facts <- function(object, scores, kind, table, ...) {
  model_facts(
    ...,
    nobs = nrow(scores), summary = list(table = table),
    shown = setNames(list(table), paste0(kind, "s")),
    tidy = function() cbind(setNames(list(seq_len(nrow(table))), kind), table),
    glance = object[c("objective", "iter", "converged")],
    augment = function(newdata) setNames(list(predict(object, newdata)), paste0(".", kind))
  )
}
