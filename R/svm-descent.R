# Solves the problems of R/svm-problems.R by decomposition. In each round the engine optimises a
# working set of every unfinished problem of a batch, and a kernel product updates the gradients. A
# small problem is its own working set, and all those of a batch share one stored kernel matrix.

most_svm_variables <- 4096 # CS_SVM_MOST
svm_steps_per_round <- 2e4

# Throughout, `points` has the `features` of the task's rows, their `plan` and the `precision`.
kernel_block <- function(points, features) {
  .Call(ffi_kernel_store, c(list(x = features, y = features, ridge = 0), points))
}

kernel_sums <- function(points, x, y, v) {
  as_plain(.Call(ffi_kernel_multiply, c(list(x = x, y = y, v = v), points)))
}

features_of <- function(points, rows) {
  is_all <- length(rows) == nrow(points$features) && !is.unsorted(rows, strictly = TRUE)
  if (is_all) points$features else points$features[rows, , drop = FALSE]
}

# The rows of the largest matrix to store, the variables of the largest working set, and the numbers
# that a batch may hold.
svm_limits <- function() {
  numbers <- min(gpu_memory()$limit / 4, 2.5 * 2^30) / 8
  stored <- floor(sqrt(numbers))
  set <- max(16, min(most_svm_variables, stored %/% 4))
  list(stored = stored, set = set, numbers = numbers)
}

# Lists of problems' numbers. Small problems go by the two groups of classes that they join.
svm_batches <- function(task, problems, limits, width) {
  is_small <- problems$size <= limits$set
  counts <- task$counts * (task$counts <= limits$set)
  group <- (cumsum(counts) - counts) %/% (limits$stored / 4) * (sum(counts) > limits$stored)
  tile <- is_small * (1 + colSums(matrix(group[problems$class], 2) * c(max(group) + 1, 1)))
  load <- ifelse(is_small, 0, width * problems$size + limits$set^2) / limits$numbers +
    problems$size / min(2^22, limits$numbers / 4)
  in_parts <- function(numbers) {
    unname(split(numbers, as.integer(cumsum(load[numbers]) - load[numbers])))
  }
  do.call(c, lapply(unname(split(problems$number, match(tile, unique(tile)))), in_parts))
}

# Calls `record` on problems as they finish.
descend_in_batches <- function(task, points, problems, record) {
  limits <- svm_limits()
  progress <- progress_bar("Training")
  done <- 0
  for (numbers in svm_batches(task, problems, limits, ncol(points$features))) {
    batch <- take_problems(problems, numbers)
    is_small <- batch$size[1] <= limits$set
    round <- if (is_small) whole_round(task, points, batch) else set_round(task, points, limits$set)
    descend_batch(task, points, batch, round, record, function(share) {
      progress((done + share * length(numbers)) / length(problems$number))
    })
    done <- done + length(numbers)
  }
}

engine_problems <- function(task, problems, variables) {
  c(variables, list(size = problems$size, split = problems$count[1, ], by_side = is_by_side(task)))
}

assess_problems <- function(task, problems, variables) {
  standing <- .Call(ffi_svm_assess, engine_problems(task, problems, variables))
  rownames(standing) <- c("gap", "first", "second", "objective", "free")
  if (anyNA(standing["gap", ])) {
    abort("`kernel` gives values that are not finite on these data.", kind = "numeric")
  }
  standing
}

descend_batch <- function(task, points, problems, round, record, progress) {
  variables <- svm_variables(task, problems)
  sums_of <- gradient_updater(task, points)
  if (!is.null(task$nu)) {
    moved <- which(variables$beta != 0)
    variables$gradient <- variables$linear + sums_of(problems, moved, variables$beta[moved])
  }
  most_rounds <- 500 + max(problems$size) %/% 20
  for (rounds in 0:most_rounds) {
    standing <- assess_problems(task, problems, variables)
    rounding <- 64 * .Machine$double.eps * (abs(standing["first", ]) + abs(standing["second", ]))
    wanted <- pmax(task$tolerance * pmin(svm_margin(task, standing), 1), rounding)
    converged <- standing["gap", ] <= wanted
    if (all(converged) || rounds == most_rounds) break
    if (any(converged)) {
      is_done <- rep(converged, problems$size)
      record(
        take_problems(problems, converged), lapply(variables, `[`, is_done),
        standing[, converged, drop = FALSE], TRUE
      )
      problems <- take_problems(problems, !converged)
      variables <- lapply(variables, `[`, !is_done)
      standing <- standing[, !converged, drop = FALSE]
      wanted <- wanted[!converged]
    }
    distance <- max(log(standing["gap", ] / wanted))
    if (rounds == 0) start <- distance
    progress(max(0, 1 - distance / start))
    variables <- round(problems, variables, standing, wanted, sums_of)
  }
  record(problems, variables, standing, converged)
}

# The new `beta` and `gradient` of subproblems. A gradient goes less its side's level, which changes
# no step and keeps single precision for what matters.
descend_subproblems <- function(task, points, count, variables, standing, ...) {
  level <- rep(standing[c("first", "second"), ], count)
  moved <- .Call(ffi_svm_descend, list(
    size = count[1, ] + count[2, ], split = count[1, ], by_side = is_by_side(task),
    bound = variables$bound, beta = variables$beta, gradient = variables$gradient - level,
    precision = points$precision, steps = svm_steps_per_round, ...
  ))
  list(beta = moved$beta, gradient = moved$gradient + level)
}

whole_round <- function(task, points, batch) {
  is_used <- seq_along(task$counts) %in% batch$class
  kernel <- kernel_block(points, features_of(points, which(rep(is_used, task$counts))))
  starts <- cumsum(task$counts * is_used) - task$counts
  reach <- if (points$precision == "single") 1e-5 else 1e-13
  function(problems, variables, standing, wanted, sums_of) {
    variables[c("beta", "gradient")] <- descend_subproblems(
      task, points, problems$count, variables, standing,
      kernels = list(kernel), rows = starts[problems$class],
      target = pmax(0.99 * wanted, reach * standing["gap", ])
    )
    variables
  }
}

# A set of the full size pays only once the free variables crowd one of half that. It is not worth
# solving much further than the whole problem's gap.
set_round <- function(task, points, most) {
  function(problems, variables, standing, wanted, sums_of) {
    size <- if (max(standing["free", ]) > 0.4 * most) most else most %/% 2
    variables$ages <- variables$ages %||% integer(length(variables$row))
    sets <- .Call(ffi_svm_choose, c(engine_problems(task, problems, variables), most = size))
    split <- vapply(Map(`<=`, sets$chosen, problems$count[1, ]), sum, 0L)
    chosen <- Map(`+`, sets$chosen, cumsum(problems$size) - problems$size)
    kernels <- lapply(chosen, function(set) {
      kernel_block(points, features_of(points, variables$row[set]))
    })
    count <- rbind(split, lengths(chosen) - split)
    chosen <- unlist(chosen)
    before <- lapply(variables[c("bound", "beta", "gradient")], `[`, chosen)
    beta <- descend_subproblems(
      task, points, count, before, standing,
      kernels = kernels, rows = rbind(0L, split),
      target = pmax(0.9 * wanted, 0.1 * standing["gap", ])
    )$beta
    moved <- beta != before$beta
    sums <- sums_of(problems, chosen[moved], (beta - before$beta)[moved])
    variables$beta[chosen] <- beta
    variables$gradient <- variables$gradient + sums
    variables$ages <- sets$ages
    variables
  }
}

# A function that gives the change in all gradients when the variables `moved`, which are in order,
# change by `steps`. It takes one product for each pair of classes.
gradient_updater <- function(task, points) {
  kept <- list()
  is_doubled <- is_svm_regression(task$type)
  function(problems, moved, steps) {
    firsts <- which(!duplicated(problems$pair))
    widths <- diff(c(firsts, length(problems$pair) + 1))
    starts <- c(cumsum(problems$size) - problems$size)[firsts]
    cuts <- c(findInterval(starts, moved), length(moved))
    sums <- lapply(seq_along(firsts), function(i) {
      problem <- firsts[i]
      size <- problems$size[problem]
      own <- cuts[i] + seq_len(cuts[i + 1] - cuts[i])
      key <- as.character(problems$pair[problem])
      x <- kept[[key]] %||% pair_features(points, problems, problem, is_doubled)
      if (size > most_svm_variables) kept[[key]] <<- x
      place <- as.integer(moved[own] - starts[i] - 1)
      product <- sparse_kernel_sums(points, x, place %% size, place %/% size, steps[own], widths[i])
      if (is_doubled) product <- rbind(product, product)
      dim(product) <- NULL
      product
    })
    if (length(sums) == 1) sums[[1]] else unlist(sums)
  }
}

pair_features <- function(points, problems, problem, is_doubled) {
  sides <- if (is_doubled) 1 else 1:2
  features_of(points, sequence(problems$count[sides, problem], problems$first[sides, problem]))
}

# The kernel matrix of `x` times the matrix of `width` columns that has `values` at these places,
# from 0. Places past the last row wrap round, and add.
sparse_kernel_sums <- function(points, x, row, column, values, width) {
  is_wrapped <- row >= nrow(x)
  row <- row %% nrow(x) + 1L
  rows <- unique(row)
  # Each width is compiled anew on the GPU, so there are few.
  v <- matrix(0, length(rows), if (width > 32) width else 2^ceiling(log2(width)))
  cell <- match(row, rows) + column * length(rows)
  v[cell[!is_wrapped]] <- values[!is_wrapped]
  v[cell[is_wrapped]] <- v[cell[is_wrapped]] + values[is_wrapped]
  product <- kernel_sums(points, x, x[rows, , drop = FALSE], v)
  if (ncol(v) == width) product else product[, seq_len(width), drop = FALSE]
}
