# Classes whose centres lie on a circle, with uneven sizes and in no order.
svm_classes <- function(n, classes = 2, columns = 3, apart = 1.5) {
  drawn <- sample(classes, n - classes, TRUE, 3 + seq_len(classes))
  y <- factor(letters[c(seq_len(classes), drawn)])
  angle <- 2 * pi * as.integer(y) / classes
  x <- matrix(rnorm(n * columns), n)
  x[, 1:2] <- x[, 1:2] + apart * cbind(cos(angle), sin(angle))
  list(x = x, y = y)
}

radial_matrix <- function(x, gamma) exp(-gamma * as.matrix(stats::dist(x))^2)

# From the kernel matrix `k` of the data alone: the objective of a C-classifier, and the worst
# breach of its constraints and of its optimality conditions. `bound` has a number for each row.
svm_certificate <- function(fit, k, y, bound) {
  coefs <- matrix(0, length(y), nlevels(y) - 1)
  coefs[fit$index, ] <- fit$coefs
  bound <- rep_len(bound, length(y))
  pairs <- utils::combn(nlevels(y), 2)
  each <- vapply(seq_len(ncol(pairs)), function(i) {
    rows <- which(as.integer(y) %in% pairs[, i])
    sign <- ifelse(as.integer(y)[rows] == pairs[1, i], 1, -1)
    beta <- coefs[cbind(rows, ifelse(sign > 0, pairs[2, i] - 1, pairs[1, i]))]
    sums <- c(k[rows, rows] %*% beta)
    alpha <- sign * beta
    margin <- sign * (sums - fit$rho[i]) - 1
    c(
      sum(beta * sums) / 2 - sum(alpha), max(abs(sum(beta)), -alpha, alpha - bound[rows]),
      max(0, margin[alpha > 0], -margin[alpha < bound[rows]])
    )
  }, numeric(3))
  list(objective = sum(each[1, ]), infeasible = max(each[2, ]), breach = max(each[3, ]))
}

# Runs `code` with working sets of at most `size`.
with_working_sets <- function(size, code) {
  before <- asNamespace("cudastat")$most_svm_variables
  utils::assignInNamespace("most_svm_variables", size, "cudastat")
  on.exit(utils::assignInNamespace("most_svm_variables", before, "cudastat"))
  code
}

read_libsvm <- function(path, columns) {
  fields <- strsplit(readLines(path), "[ :]+")
  numbers <- matrix(as.numeric(unlist(lapply(fields, `[`, -1))), 2)
  x <- matrix(0, length(fields), columns)
  x[cbind(rep(seq_along(fields), lengths(fields) %/% 2), numbers[1, ])] <- numbers[2, ]
  list(x = x, y = factor(as.numeric(vapply(fields, `[`, "", 1))))
}

# The `train` and `test` parts of a set that learning/svm/reference.csv names. `find` gives the path
# of a file of the outside data.
svm_reference_data <- function(name, find) {
  if (name %in% c("heart_scale", "a9a")) {
    files <- if (name == "a9a") c(train = "a9a", test = "a9a.t") else c(train = name, test = name)
    return(lapply(files, function(file) {
      read_libsvm(find("learning", "svm", paste0(file, ".gz")), if (name == "a9a") 123 else 13)
    }))
  }
  if (startsWith(name, "mlbench::")) {
    set <- utils::data(list = sub(".*:", "", name), package = "mlbench", envir = environment())
    table <- get(set)
    is_training <- seq_len(nrow(table)) <= if (endsWith(name, "Satellite")) 4435 else 16000
    response <- which(vapply(table, is.factor, NA))
  } else {
    table <- utils::read.csv(find("learning", paste0(name, ".csv.gz")))
    is_training <- seq_len(nrow(table)) %% 4 != 0
    response <- ncol(table)
  }
  table[] <- lapply(table, function(column) {
    own <- column[is_training]
    if (is.factor(column)) column else (column - mean(own)) / stats::sd(own)
  })
  lapply(list(train = is_training, test = !is_training), function(rows) {
    list(x = unname(as.matrix(table[rows, -response])), y = table[rows, response])
  })
}

svm_test_figure <- function(fit, test, metric) {
  switch(metric,
    test_accuracy = mean(predict(fit, test$x) == test$y),
    test_rmse = sqrt(mean((predict(fit, test$x) - test$y)^2)),
    test_logloss = -mean(log(predict(fit, test$x, type = "prob")[cbind(seq_along(test$y), test$y)]))
  )
}
