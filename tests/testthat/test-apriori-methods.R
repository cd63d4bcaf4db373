test_on_devices("predict() gives the rules that fire, for the rows that the table has", {
  x <- random_baskets(200, 9)
  rules <- gpu_apriori(x, 0.05, 0.6)
  rules <- subset(rules[sample(nrow(rules), 300), ], lift > 0.9)
  new <- rbind(random_baskets(40, 9), FALSE)
  holds <- function(labels) {
    t(vapply(split_itemsets(labels), function(set) {
      rowSums(new[, set, drop = FALSE]) == length(set)
    }, logical(nrow(new))))
  }
  places <- function(fired) cbind(fired[[2]], fired$basket)
  fired <- predict(rules, new)
  expect_identical(places(fired), unname(which(holds(rules$lhs), arr.ind = TRUE)))
  expect_same_rows(fired[-(1:2)], rules[fired$rule, ])
  novel <- predict(rules, new, novel = TRUE)
  expect_identical(places(novel), unname(which(holds(rules$lhs) & !holds(rules$rhs), TRUE)))
  expect_same_rows(predict(rules, new, top = 2), fired[sequence(rle(fired$basket)$lengths) <= 2, ])

  untidy <- lapply(as_basket_list(new), function(basket) c("unseen", rev(basket), NA, basket))
  expect_identical(predict(rules, untidy), fired)
  expect_identical(predict(rules, gpu_chunks(function(i) untidy[list(1:7, 8:41)[[i]]], 2)), fired)
  expect_identical(predict(unserialize(serialize(rules, NULL)), new), fired)
  expect_identical(predict(rules, list()), fired[0, ])
  expect_identical(predict(rules[0, ], new, novel = TRUE), fired[0, ])

  sets <- gpu_apriori(x, target = "closed")
  expect_identical(places(predict(sets, new)), unname(which(holds(sets$items), arr.ind = TRUE)))
  expect_refused(predict(sets, new, novel = TRUE), "only for rules")
  expect_refused(predict(sets), "Give `newdata`")
  expect_refused(predict(sets, unname(new)), "column names")
  expect_refused(predict(sets, data.frame(a = "TRUE")), "`a` of `newdata` must be logical")
  expect_refused(predict(gpu_apriori(titanic_people()), data.frame(Sex = 1)), "a factor or text")
})

test_on_devices("each itemset is found in as many of its own baskets as its count", {
  x <- random_baskets(3000, 12) | runif(3000) < 0.6
  sets <- gpu_apriori(x, 0.5, minlen = 10, target = "itemsets")
  expect_identical(tabulate(predict(sets, x)$itemset, nrow(sets)), sets$count)
})

test_on_devices("a formula picks columns and a right side, and can be updated", {
  people <- titanic_people()
  fit <- gpu_apriori(Survived ~ ., people, 0.005)
  expect_same_rows(fit, gpu_apriori(people, 0.005, rhs = "Survived"))
  expect_identical(fit$lhs[1], "{Age=Child,Class=2nd}")
  expect_identical(fit$count[1], 24L)
  expect_equal(formula(fit), Survived ~ Class + Sex + Age)
  expect_identical(nobs(fit), 2201L)
  expect_identical(predict(fit, people[1:99, 3:1]), predict(fit, people[1:99, ]))
  expect_refused(predict(fit, people[-1]), "no column `Class`")

  adults <- update(fit, . ~ . - Age, support = 0.05, subset = Age == "Adult")
  expect_same_rows(adults, gpu_apriori(people[people$Age == "Adult", -3], 0.05, rhs = "Survived"))
  expect_same_rows(update(gpu_apriori(people), support = 0.3), gpu_apriori(people, 0.3))
  heavy <- mtcars |> gpu_apriori(formula = ~ factor(cyl) + I(wt > 3), support = 0.4)
  expect_identical(predict(heavy, data.frame(cyl = 8, wt = 1))$rhs, "{I(wt > 3)}")

  expect_refused(gpu_apriori(Survived ~ ., people, rhs = "Sex"), "takes the place")
  expect_refused(gpu_apriori(Survived ~ ., people, target = "closed"), "response")
  expect_refused(gpu_apriori(~ Sex * Age, people), "interactions")
  expect_refused(formula(gpu_apriori(people)), "not fitted from a formula")
})

test_on_devices("results print, plot and tidy", {
  withr::local_pdf(NULL)
  people <- titanic_people()
  rules <- gpu_apriori(people, 0.01)
  expect_output(print(rules), "rules from 2,201 baskets; support at least 0.01, confidence")
  for (fit in list(rules, rules[1, ], gpu_apriori(people, target = "maximal"))) {
    expect_output(print(summary(fit)), "Rows by number of items")
    expect_silent(plot(fit))
    expect_silent(plot(fit, "graph", strongest = 30, main = "Titanic"))
  }
  expect_output(print(summary(rules[0, ])), "0 rules")
  expect_refused(plot(rules[0, ]), "no rules")
  expect_identical(class(rules[c("lhs", "lift")]), "data.frame")
  expect_identical(class(as.data.frame(rules)), "data.frame")

  skip_if_not_installed("generics")
  expect_same_rows(generics::tidy(rules), rules)
  expect_identical(generics::glance(rules)$rows, nrow(rules))
  fit <- gpu_apriori(Survived ~ ., people)
  augmented <- generics::augment(fit, people)
  first <- predict(fit, people, top = 1)
  expect_identical(which(!is.na(augmented$.rule)), first$basket)
  expect_identical(augmented$.rhs[first$basket], first$rhs)
})

test_on_devices("a damaged result is refused", {
  people <- titanic_people()
  rules <- gpu_apriori(people)
  expect_refused(predict(replace(rules, "lhs", "Sex=Male"), people), "is not a set")
  expect_refused(predict(replace(rules, "lift", "a"), people), "`lift` is lost or of another kind")
  renamed <- setNames(rules, toupper(names(rules)))
  expect_refused(summary(renamed), "damaged")
  expect_output(print(renamed), "LIFT")
  expect_refused(predict(structure(rules, mining = NULL), people), "damaged")
  attr(rules, "mining")$format_version <- 1e6
  expect_refused(predict(rules, people), "newer release")
})

test_on_devices("some rows do not print as the whole result, and one size keeps its name", {
  rules <- gpu_apriori(list(1:2, 1:2))
  expect_output(print(rules), "^2 rules from")
  expect_output(print(head(rules, 1)), "^1 of the rules from")
  expect_output(print(head(gpu_apriori(Titanic), 4)), "^4 of the rules from")
  expect_output(print(summary(rules)), "number of items:\n2 \n2 ")
})
