test_on_devices("itemsets of each kind are those of brute force", {
  for (trial in 1:30) {
    n <- sample(c(1, 2, 7, 63, 64, 65, 300, 4096, 4097, 9000), 1)
    x <- random_baskets(n, sample(9, 1))
    least <- ceiling(n * runif(1)^3)
    minlen <- sample(c(1, 1, 2, 3), 1)
    maxlen <- minlen + sample(c(0, 1, Inf, Inf), 1)
    for (target in c("itemsets", "closed", "maximal")) {
      found <- with_direct_pairs(trial %% 2 == 0, {
        gpu_apriori(x, least / n, minlen = minlen, maxlen = maxlen, target = target)
      })
      expect_same_rows(found, brute_force_itemsets(x, least, target, minlen, maxlen), sorted = TRUE)
    }
  }
})

test_on_devices("rules are those of brute force, under any restrictions", {
  for (trial in 1:40) {
    n <- sample(c(5, 20, 100, 5000), 1)
    x <- random_baskets(n, sample(2:8, 1))
    least <- ceiling(n * runif(1)^3)
    some <- function() sample(colnames(x), sample(ncol(x), 1))
    limits <- list(lhs = some(), rhs = some(), lift = 1, minlen = 3, maxlen = 3)[runif(5) < 0.35]
    confidence <- sample(c(0, 0.5, 0.8, 1), 1)
    found <- with_direct_pairs(trial %% 2 == 0, {
      do.call(gpu_apriori, c(list(x, least / n, confidence), limits))
    })
    expected <- do.call(brute_force_rules, c(list(x, least, confidence), limits))
    expect_same_rows(found, expected, sorted = TRUE)
    expect_false(is.unsorted(-found$confidence))
  }
})

test_on_devices("counts are right among many items, dense and sparse, on any threads", {
  skip_if_not_installed("Matrix")
  for (shape in list(c(9000, 150, 0.1, 25), c(20000, 2300, 0.002, 3))) {
    entries <- prod(shape[1:3])
    x <- Matrix::sparseMatrix(
      sample(shape[1], entries, TRUE), sample(shape[2], entries, TRUE, 1 / sqrt(seq_len(shape[2]))),
      dims = shape[1:2]
    ) * 1
    mine <- function() gpu_apriori(x, shape[4] / shape[1], maxlen = 3, target = "itemsets")
    found <- withr::with_options(list(cudastat.threads = 1), with_direct_pairs(FALSE, mine()))
    withr::with_options(list(cudastat.threads = 3), {
      expect_same_rows(with_direct_pairs(TRUE, mine()), found)
    })
    sets <- lapply(split_itemsets(found$items), as.integer)
    pairs <- Matrix::triu(Matrix::crossprod(x), 1)
    expect_identical(sum(lengths(sets) == 2), sum(pairs@x >= shape[4]))
    for (item in c(1, 9, 70)) {
      with_item <- Matrix::triu(Matrix::crossprod(x[x[, item] > 0, -item]), 1)@x
      has_item <- lengths(sets) == 3 & grepl(sprintf("[{,]%d[,}]", item), found$items)
      expect_equal(sort(found$count[has_item]), sort(with_item[with_item >= shape[4]]))
    }
  }
})

test_that("each SIMD level counts the same", {
  x <- random_baskets(9000, 9)
  for (level in c("baseline", "avx2")) {
    withr::local_envvar(CUDASTAT_SIMD = level)
    found <- gpu_with("cpu", gpu_apriori(x, 1 / 9000, target = "itemsets"))
    expect_same_rows(found, brute_force_itemsets(x, 1), sorted = TRUE)
  }
})

test_on_devices("the counts of the FIMI data are those of arules", {
  skip_if_sanitized()
  reference <- read.csv(outside_data("learning", "apriori", "reference.csv"))
  for (cases in split(reference, reference$data)) {
    lines <- readLines(outside_data("learning", "apriori", paste0(cases$data[1], ".dat.gz")))
    x <- strsplit(trimws(lines), " ", fixed = TRUE)
    for (case in split(cases, cases$min_count)) {
      support <- case$min_count / case$transactions
      sizes <- integer()
      note <- function(step) sizes[step$level] <<- nrow(step$itemsets)
      found <- gpu_apriori(x, support, target = "itemsets", callback = note)
      expect_identical(nrow(found), case$itemsets)
      expect_equal(sum(as.double(found$count)), as.double(case$sum_of_counts), tolerance = 0)
      expect_identical(paste(sizes, collapse = " "), case$by_size)
      if (!is.na(case$rules)) {
        expect_identical(nrow(gpu_apriori(x, support, case$confidence)), case$rules)
      }
    }
  }
})

test_on_devices("rounding drops nothing at a threshold, and an item in every basket counts", {
  x <- c(rep(list(c("A", "B")), 7), rep(list("C"), 93))
  expect_identical(gpu_apriori(x, 0.07, target = "itemsets")$items, c("{C}", "{A}", "{B}", "{A,B}"))
  expect_identical(gpu_apriori(x, 0.0700001, target = "itemsets")$items, "{C}")
  with_bag <- lapply(x, c, "bag")
  expect_identical(gpu_apriori(with_bag, 1, target = "itemsets")$items, "{bag}")
  expect_identical(nrow(gpu_apriori(with_bag, 0.07, target = "itemsets")), 9L)
  expect_identical(gpu_apriori(with_bag, 0.07, 0.07, lhs = "bag", rhs = "A")$confidence, 0.07)
})

test_on_devices("streamed baskets give the same rows", {
  x <- random_baskets(30000, 12)
  x[1:20000, 1] <- FALSE
  ends <- c(0, 5, 5, 20000, 30000)
  pieces <- gpu_chunks(function(i) {
    piece <- x[ends[i] + seq_len(ends[i + 1] - ends[i]), sample(12), drop = FALSE]
    if (i == 1) as_basket_list(piece) else piece
  }, 4)
  for (target in c("rules", "closed")) {
    expected <- gpu_apriori(x, 0.05, target = target)
    for (direct in c(TRUE, FALSE)) {
      found <- with_direct_pairs(direct, gpu_apriori(pieces, 0.05, target = target))
      expect_same_rows(found, expected)
    }
  }
  limit <- settled_memory() + 40000 # the bitmaps take 49,152 bytes
  withr::with_options(list(cudastat.memory_limit = limit), {
    expect_output(print(gpu_baskets(x)), "streamed")
    found <- gpu_apriori(x, 0.3, target = "itemsets")
  })
  expect_same_rows(found, gpu_apriori(x, 0.3, target = "itemsets"))

  reads <- 0
  growing <- gpu_chunks(function(i) x[seq_len(100 + (reads <<- reads + 1)), ], 1)
  expect_refused(gpu_apriori(growing), "Piece 1 has changed")
  expect_refused(gpu_apriori(gpu_chunks(function(i) if (i == 1) x else "a", 2)), "In piece 2")
})

test_on_devices("packed baskets are mined as they were given, and need no upload", {
  x <- random_baskets(2e5, 6)
  packed <- gpu_baskets(x, 0.2)
  expect_output(print(packed), "200,000 baskets of . items that are in at least 40,000, packed")
  before <- gpu_memory()$uploaded
  found <- gpu_apriori(packed, 0.3)
  expect_lt(gpu_memory()$uploaded - before, 2e4)
  expect_same_rows(found, gpu_apriori(x, 0.3))
  expect_same_rows(gpu_apriori(unserialize(serialize(packed, NULL)), 0.3), found)
  expect_same_rows(gpu_with("cpu", gpu_apriori(packed, 0.3)), found)
  expect_refused(gpu_apriori(packed, 0.1), "packed for a higher `support`")

  for (field in c("n", "names", "counts", "rows")) {
    for (damage in damages) {
      broken <- replace(packed, field, list(damage(packed[[field]])))
      expect_refused(gpu_apriori(broken, 0.3), "damaged")
    }
  }
  packed$rows$items[5] <- 99L
  expect_refused(with_direct_pairs(TRUE, gpu_apriori(packed, 0.3)), "damaged")
})

suggested_support <- function(code) {
  error <- expect_refused(code, "more than the `limit`")
  as.numeric(sub(".*A support of ([0-9.]+) would do.*", "\\1", conditionMessage(error)))
}

test_on_devices("a result past the limit is refused, with the lowest support that would do", {
  x <- random_baskets(100, 12)
  for (target in c("rules", "itemsets", "closed", "maximal")) {
    for (direct in c(TRUE, FALSE)) {
      mine <- function(support) {
        with_direct_pairs(direct, gpu_apriori(x, support, target = target, limit = 150))
      }
      support <- suggested_support(mine(0.01))
      expect_same_rows(mine(support), gpu_apriori(x, support, target = target))
      expect_identical(suggested_support(mine(support - 0.01)), support)
    }
  }
  all <- nrow(gpu_apriori(x, 0.1, target = "itemsets"))
  expect_identical(nrow(gpu_apriori(x, 0.1, target = "itemsets", limit = all)), all)
  expect_refused(gpu_apriori(x, 0.1, target = "itemsets", limit = all - 1), "frequent itemsets")
  expect_refused(gpu_apriori(x, 0.1, 0, limit = all), "rules")

  mine <- function(support) with_direct_pairs(TRUE, gpu_apriori(x, support, limit = 20))
  expect_lte(nrow(mine(suggested_support(mine(0.01)))), 20)
})

test_on_devices("an explosion is refused before it comes, and its closed itemsets are found", {
  x <- c(rep(list(1:100), 3), rep(list(c(1, 2, 200)), 7))
  levels <- 0
  expect_equal(suggested_support(gpu_apriori(x, 0.3, callback = function(step) {
    levels <<- step$level
  })), 0.4)
  expect_identical(levels, 2L)
  expect_identical(nrow(gpu_apriori(x, 0.3, maxlen = 2, target = "itemsets")), 101L + 4950L + 2L)
  closed <- gpu_apriori(x, 0.3, target = "closed")
  expect_identical(closed$count, c(10L, 7L, 3L))
  expect_identical(split_itemsets(closed$items), lapply(list(1:2, x[[4]], 1:100), as.character))
  expect_refused(gpu_apriori(x[1:3], target = "itemsets", limit = 1000), "No support would do")
})

test_on_devices("a callback sees each level, and may stop the search", {
  x <- random_baskets(200, 8)
  steps <- list()
  note <- function(step) steps[[step$level]] <<- step
  whole <- gpu_apriori(x, target = "itemsets", callback = note)
  expect_same_rows(do.call(rbind, lapply(steps, `[[`, "itemsets")), whole)
  expect_equal(steps[[length(steps)]]$total, nrow(whole))
  for (target in c("rules", "itemsets", "closed", "maximal")) {
    for (last in if (target == "rules") 2:3 else 1:3) {
      stopped <- gpu_apriori(x, 0.3, target = target, callback = function(step) step$level < last)
      expect_same_rows(stopped, gpu_apriori(x, 0.3, maxlen = last, target = target))
      expect_output(print(stopped), paste("stopped the search at", last))
    }
  }
  expect_error(gpu_apriori(x, callback = function(step) stop("mine")), "mine")
})

test_on_devices("settings that cannot hold are refused", {
  x <- random_baskets(20, 4)
  expect_refused(gpu_apriori(x, 0), "`support` must be")
  expect_refused(gpu_apriori(x, 10), "`support` must be")
  expect_refused(gpu_apriori(x, confidence = 80), "`confidence` must be")
  expect_refused(gpu_apriori(x, minlen = 3, maxlen = 2), "`minlen`")
  expect_refused(gpu_apriori(x, maxlen = 1), "A rule needs")
  expect_refused(gpu_apriori(x, rhs = "z"), "`rhs` has \"z\"")
  expect_refused(gpu_apriori(x, lhs = character()), "`lhs` must be")
  for (setting in list(list(confidence = 0.5), list(lift = 2), list(lhs = "a"), list(rhs = "a"))) {
    expect_refused(do.call(gpu_apriori, c(list(x, target = "closed"), setting)), names(setting))
  }
  expect_refused(gpu_apriori(x, supprt = 1), "supprt")
})
