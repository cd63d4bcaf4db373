set.seed(1)
x <- matrix(runif(240), 60, dimnames = list(NULL, letters[1:4]))
y <- rowSums(x) + rnorm(60, sd = 0.1)
newdata <- matrix(runif(12000), ncol = 4, dimnames = list(paste0("row", 1:3000), letters[1:4]))
newdata[c(2, 2500), 3] <- NA

# A limit of so many bytes beside what is in use.
local_room <- function(bytes, frame = parent.frame()) {
  gc()
  withr::local_options(cudastat.memory_limit = gpu_memory()$used + bytes, .local_envir = frame)
}

models <- alist(
  gpu_gp(x, y, optimize = FALSE), gpu_kde(x), gpu_ksmooth(x, y, 0.3), gpu_meanshift(x, 2),
  gpu_kpca(x), gpu_knn(x, k = 50), gpu_kmeans(x, 3), gpu_gmm(x, 2), gpu_vocabulary_tree(x, 2, 2),
  gpu_svm(x, y),
  gpu_mlp(x, y, hidden = 8, epochs = 2, precision = "double"), gpu_rbf(x, y, 20),
  gpu_rbm(x, 6, epochs = 1, precision = "double"),
  gpu_dbn(x, c(6, 3), epochs = 1, precision = "double"),
  gpu_dbm(x, c(6, 3), epochs = 1, mean_field = 2, precision = "double"), gpu_nmf(x, 2)
)
for (model in models) {
  test_on_devices(paste(model[[1]], "predicts the same for more rows than the limit holds"), {
    fit <- suppressWarnings(eval(model))
    rows <- newdata[rep(1:3000, 12), ]
    expected <- predict(fit, rows)
    local_room(8 * length(rows) / 2)
    expect_equal(predict(fit, rows), expected, tolerance = 1e-6)
  })
}

test_on_devices("standard errors and sparse codes are the same in blocks", {
  process <- gpu_gp(x, y, optimize = FALSE)
  coding <- gpu_sparse_coding(x, 3)
  expected <- list(predict(process, newdata, se.fit = TRUE), predict(coding, newdata))
  local_room(1e6)
  expect_equal(predict(process, newdata, se.fit = TRUE), expected[[1]])
  expect_equal(predict(coding, newdata), expected[[2]], tolerance = 1e-4)
})

test_on_devices("a radial basis network is fitted within the limit", {
  # The features take 20 MB, and cuSOLVER's QR wants 6 for any size.
  points <- newdata[rep(which(complete.cases(newdata)), 20), ]
  expected <- gpu_rbf(points, rowSums(points), points[1:40, ])
  local_room(1.6e7)
  expect_equal(fitted(gpu_rbf(points, rowSums(points), points[1:40, ])), fitted(expected))
})

test_on_devices("blocks cover each row once, and garbage does not shrink them", {
  for (count in c(0, 1, 77, 78, 79, 1000)) {
    local_room(1e5)
    expect_equal(as.integer(unlist(cudastat:::row_blocks(count, 10))), seq_len(count))
  }
  local_room(1e6)
  roomy <- cudastat:::row_blocks(5000, 10)
  gpu_time(gpu_runif(120000))
  expect_identical(cudastat:::row_blocks(5000, 10), roomy)
})

test_on_devices("blocks come in order with their names, and an error in one leaks nothing", {
  blocks <- cudastat:::map_blocks(x, 25, identity)
  expect_identical(vapply(blocks, nrow, 1L), c(25L, 25L, 10L))
  expect_identical(do.call(rbind, lapply(blocks, as.matrix)), x)
  before <- settled_memory()
  fail_late <- function(block) if (nrow(block) < 25) stop("the last block") else 0
  expect_error(cudastat:::map_blocks(x, 25, fail_late), "the last block")
  expect_survives_failed_allocations(cudastat:::map_blocks(x, 25, colSums))
  expect_lte(settled_memory(), before)
})
