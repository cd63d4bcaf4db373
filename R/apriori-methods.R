# The table that gpu_apriori() returns. Its attribute `mining` is the model.

mined_columns <- function(target) {
  rules <- c("lhs", "rhs", "count", "support", "confidence", "lift")
  if (identical(target, "rules")) rules else c("items", "count", "support")
}

is_mined_table <- function(x, record = attr(x, "mining")) {
  is.data.frame(x) && is.list(record) && all(mined_columns(record$target) %in% names(x))
}

# What a table keeps of its search, which this checks.
mining_of <- function(object) {
  record <- attr(object, "mining")
  check_model(record, c("target", "support", "confidence", "nobs", "stopped", "design"), "object")
  for (name in mined_columns(record$target)) {
    is_text <- is.character(object[[name]]) || is.factor(object[[name]])
    if (!(if (name %in% c("items", "lhs", "rhs")) is_text else is.numeric(object[[name]]))) {
      abort_damaged("object", "its column `", name, "` is lost or of another kind")
    }
  }
  record
}

plain_table <- function(x) `class<-`(`attr<-`(x, "mining", NULL), "data.frame")

# Without one of its own columns, the table is a plain data frame.
#' @export
`[.gpu_apriori` <- function(x, ...) {
  part <- NextMethod()
  if (is_mined_table(part, attr(x, "mining"))) {
    `attr<-`(part, "mining", attr(x, "mining"))
  } else if (is.data.frame(part)) {
    plain_table(part)
  } else {
    part
  }
}

#' @export
print.gpu_apriori <- function(x, digits = 4, ...) {
  if (is_mined_table(x)) {
    return(model_print(x, digits, ...))
  }
  print(plain_table(x), digits = digits, ...)
  invisible(x)
}

#' @export
getCall.gpu_apriori <- function(x, ...) {
  check_dots_empty(...)
  mining_of(x)$call
}

#' @export
formula.gpu_apriori <- function(x, ...) model_formula(mining_of(x))

facts_of.gpu_apriori <- function(object, digits = 4) {
  record <- mining_of(object)
  is_rules <- record$target == "rules"
  noun <- switch(record$target,
    rules = "rule",
    itemsets = "frequent itemset",
    paste(record$target, "itemset")
  )
  least <- unlist(record[c("support", if (is_rules) "confidence", if (record$lift > 0) "lift")])
  table <- plain_table(object)
  delayedAssign("summary", mined_summary(table, is_rules))
  rows <- count_of(nrow(object), noun)
  # Rows that were taken from a table no longer have automatic names.
  if (.row_names_info(object) > 0) rows <- paste0(sub(" .*", " of the ", rows), noun, "s")
  model_facts(
    heading = c(
      paste0(
        rows, " from ", count_of(record$nobs, "basket"), "; ",
        paste(names(least), "at least", vapply(least, format, "", digits = digits), collapse = ", ")
      ),
      if (record$stopped) paste("A callback stopped the search at", count_of(record$maxlen, "item"))
    ),
    nobs = record$nobs,
    preview = if (nrow(table) > 0) table,
    glance = c(record["target"], rows = nrow(table), as.list(least)),
    summary = summary,
    shown = lapply(summary, as.array), # so that a lone count keeps its name
    tidy = function() table,
    keeps_rows = FALSE,
    augment = function(newdata) {
      require_newdata(newdata)
      if (length(dim(newdata)) != 2) refuse(newdata, "newdata", "a data frame or a matrix")
      fired <- predict(object, newdata, top = 1)
      columns <- if (is_rules) c("rule", "rhs", "confidence") else "itemset"
      first <- lapply(fired[columns], `[`, match(seq_len(nrow(newdata)), fired$basket))
      setNames(first, paste0(".", columns))
    }
  )
}

mined_summary <- function(table, is_rules) {
  if (nrow(table) == 0) {
    return(list())
  }
  sizes <- itemset_sizes(table[[if (is_rules) "lhs" else "items"]]) + is_rules
  measures <- table[c("support", if (is_rules) c("confidence", "lift"))]
  list(
    rows_by_number_of_items = c(table(sizes)),
    measures = t(vapply(measures, quantile, numeric(5), na.rm = TRUE))
  )
}

itemset_sizes <- function(labels) {
  bare <- gsub("\"[^\"]*\"|[^,\"]+", "", labels, perl = TRUE, useBytes = TRUE)
  nchar(bare, "bytes") + 1L
}
