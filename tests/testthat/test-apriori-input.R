test_on_devices("every form of baskets gives the same rows, in the same order", {
  skip_if_not_installed("Matrix")
  x <- rbind(random_baskets(60, 7), FALSE, FALSE)
  listed <- as_basket_list(x)
  sparse <- Matrix::Matrix(x * 2, sparse = TRUE)
  with_zeros <- Matrix::sparseMatrix(c(row(x)), c(col(x)), x = c(x + 0), dimnames = dimnames(x))
  untidy <- lapply(listed, function(basket) if (length(basket)) sample(rep(basket, 2)))
  untidy[1:20] <- lapply(untidy[1:20], factor, rev(letters))
  # As arules defines its class, less the slots that are not read.
  transactions <- setClass("basket_transactions", where = environment(), slots = c(
    data = "ANY", itemInfo = "data.frame"
  ))
  forms <- list(
    listed, untidy, x[62:1, 7:1], cbind(x, x), x * 3, as.data.frame(x), as.data.frame(x + 0),
    gpu_array(x), sparse, sparse > 0, with_zeros, as(sparse, "nMatrix"),
    as(sparse, "TsparseMatrix"), Matrix::Matrix(x, sparse = FALSE),
    table(factor(row(x)[x], 1:62), colnames(x)[col(x)[x]]),
    transactions(
      data = Matrix::t(as(sparse, "nMatrix")), itemInfo = data.frame(labels = colnames(x))
    )
  )
  expected <- gpu_apriori(x)
  expect_same_rows(expected, brute_force_rules(x, 7, 0.8), sorted = TRUE)
  for (form in forms) expect_same_rows(gpu_apriori(form), expected)
  expect_identical(gpu_apriori(Matrix::Diagonal(2), target = "closed")$items, c("{1}", "{2}"))
})

test_on_devices("item names stay text", {
  items <- function(x) gpu_apriori(x, 1, target = "maximal")$items
  expect_identical(items(list(c("007", "7", "7.0", "1e3", "NA"))), "{007,7,7.0,1e3,NA}")
  expect_identical(items(list(c(100000, 2), c(2L, 100000L), c("2", "100000"))), "{2,100000}")
  expect_identical(items(list(c(2^53, 0.5, -0), c(0, 0.5, 2^53))), "{0,0.5,9007199254740992}")
  expect_identical(items(list(as.Date("2020-01-02"))), "{2020-01-02}")
  expect_identical(items(list("caf\u00e9", iconv("caf\u00e9", "UTF-8", "latin1"))), "{caf\u00e9}")

  odd <- c("", " ", "a,b", "{c}", "say \"d\"", "\"", "e\\", "f\n", "\u725b\u4e73")
  rules <- gpu_apriori(list(odd, "other"), 0.5, maxlen = 3)
  expect_setequal(unlist(split_itemsets(rules$rhs)), odd)
  expect_setequal(split_itemsets(items(list(odd)))[[1]], odd)
  expect_identical(nrow(predict(rules, list(odd[3:5], c("a", "b", "c")))), 3L * 8L + 3L * 7L)
  expect_identical(summary(rules)$rows_by_number_of_items, c(`2` = 72L, `3` = 252L))
  for (label in list("a", "{}", "{a,}", "{\"a}", NA_character_)) {
    expect_refused(split_itemsets(label), "is not a set")
  }
  expect_identical(split_itemsets(character()), list())

  skip_if_not_installed("bit64")
  expect_identical(items(list(bit64::as.integer64("9007199254740993"))), "{9007199254740993}")
})

test_on_devices("labels are right however they are taken", {
  x <- random_baskets(50, 7)
  fresh <- function() gpu_apriori(x, target = "itemsets")$items
  plain <- vapply(fresh(), identity, "", USE.NAMES = FALSE)
  for (rows in list(5:1, c(2, NA, 1e6), -1, c(TRUE, FALSE), integer())) {
    expect_identical(fresh()[rows], plain[rows])
  }
  labels <- copy <- fresh()
  copy[2] <- "changed"
  expect_identical(list(labels, copy), list(plain, replace(plain, 2, "changed")))
  expect_identical(unserialize(serialize(fresh(), NULL)), plain)
})

test_on_devices("a data frame gives an item for each level", {
  d <- data.frame(
    size = factor(c("s", "s", "l", "s"), c("s", "unused", "l")), colour = c("r", "r", "r", "g"),
    sale = c(TRUE, TRUE, FALSE, FALSE)
  )
  expect_identical(gpu_apriori(d, 0.5, target = "maximal")$items, "{colour=r,sale,size=s}")
  expect_setequal(gpu_apriori(d, 0.25, rhs = "colour")$rhs, "{colour=r}")
  expect_identical(nrow(gpu_apriori(d, rhs = "size=unused")), 0L)
  expect_refused(gpu_apriori(iris), "Column `Sepal.Length` of `x` must be a factor")
})

test_on_devices("missing values follow na.action", {
  skip_if_not_installed("Matrix")
  x <- random_baskets(40, 5)
  x[c(3, 9), 2] <- FALSE
  holed <- x
  holed[c(3, 9), 2] <- NA
  forms <- list(
    holed, as_basket_list(holed), as.data.frame(holed), Matrix::Matrix(holed, sparse = TRUE),
    gpu_chunks(function(i) holed[1:20 + 20 * (i - 1), ], 2)
  )
  for (form in forms) {
    expect_refused(gpu_apriori(form), "NA in basket 3")
    expect_same_rows(gpu_apriori(form, na.action = na.pass), gpu_apriori(x))
    omitting <- gpu_apriori(form, na.action = "na.omit")
    expect_same_rows(omitting, gpu_apriori(x[-c(3, 9), ]))
    expect_identical(nobs(omitting), 38L)
  }
})

test_on_devices("empty baskets count, and what is not baskets is refused", {
  expect_identical(gpu_apriori(list("a", NULL, character(), "a"), target = "closed")$support, 0.5)
  for (x in list(list(NULL, NULL), matrix(FALSE, 3, 2), matrix(NA, 3, 0), data.frame(a = 1:2)[0])) {
    for (target in c("rules", "itemsets", "closed", "maximal")) {
      expect_output(print(gpu_apriori(x, target = target)), "^0 ")
    }
  }
  expect_refused(gpu_apriori(list()), "no baskets")
  expect_refused(gpu_apriori(matrix(TRUE, 0, 3)), "no baskets")
  expect_refused(gpu_apriori(c("a", "b")), "a list of baskets")
  expect_refused(gpu_apriori(matrix("a")), "a list of baskets")
  expect_refused(gpu_apriori(matrix(-1)), "negative")
  for (basket in list(list("a"), sum, data.frame(a = 1), 1i, TRUE, quote(a))) {
    expect_refused(gpu_apriori(list(basket)), "Each basket")
  }
  expect_refused(gpu_apriori(list(`Encoding<-`("\xff", "UTF-8"))), "not valid text")
})

test_on_devices("a contingency table stands for the rows that it counts", {
  cells <- as.data.frame(Titanic)
  people <- cells[rep(seq_len(nrow(cells)), cells$Freq), 1:4]
  mined <- function(...) plain_table(gpu_apriori(..., support = 0.01, confidence = 0.6))
  expect_equal(mined(Titanic), mined(people))
  expect_equal(mined(Survived ~ ., table(people[c(2, 4)])), mined(Survived ~ Sex, people))
  for (factor in c(0.5, -1, NA, 1e4)) expect_refused(gpu_apriori(Titanic * factor), "counts of `x`")
})
