# The settings of gpu_mlp(): their checks, their defaults, and what a resumed fit inherits.

# These two are in the order of the engine's enumerations.
mlp_activations <- c("relu", "tanh", "logistic", "gelu", "linear")
mlp_optimizers <- c("adam", "sgd", "rprop")

mlp_fixed_settings <- c("hidden", "activation", "gate", "standardize", "missing")
training_setting_names <- c(
  "epochs", "batch_size", "optimizer", "learning_rate", "weight_decay", "dropout", "schedule",
  "momentum", "patience", "precision"
)

# One checked value for each hidden layer.
check_for_layers <- function(values, layers, check, arg, ..., each = "hidden layer") {
  values <- decoded(values)
  if (!is.atomic(values) || !length(values) %in% c(1, layers)) {
    refuse(values, arg, paste("one value, or one for each", each))
  }
  rep_len(unlist(lapply(values, check, ..., arg = arg), use.names = FALSE) %||% values, layers)
}

check_activations <- function(activation, layers) {
  choices <- setdiff(mlp_activations, "linear")
  check_for_layers(activation %||% NA, layers, check_choice, "activation", choices)
}

check_mlp_layers <- function(s) {
  s$hidden <- check_layer_sizes(s$hidden, "hidden")
  depth <- length(s$hidden)
  s$activation <- check_activations(s$activation, depth)
  s$gate <- if (is.logical(s$gate %||% FALSE)) {
    check_flag(s$gate %||% FALSE, "gate")
  } else {
    check_layer_sizes(s$gate, "gate")
  }
  if (length(s$gate) == 0) s$gate <- TRUE
  if (!isFALSE(s$gate) && depth == 0) abort("`gate` needs a hidden layer to scale.")
  s$standardize <- check_flag(s$standardize, "standardize")
  s$missing <- check_choice(s$missing %||% "na.action", c("na.action", "select"), "missing")
  s
}

# `s` has been through check_mlp_layers() or its like, so it has an activation for each layer.
check_training_settings <- function(s, x) {
  s$dropout <- check_for_layers(
    s$dropout %||% NA, length(s$activation), check_number, "dropout",
    min = 0, below = 1
  )
  s$optimizer <- check_choice(s$optimizer, mlp_optimizers, "optimizer")
  # Each model lists the schedules with its own default first.
  choices <- c("cosine", "constant", "one_cycle")
  is_default <- length(s$schedule) == 3 && setequal(s$schedule, choices)
  s$schedule <- check_choice(if (is_default) s$schedule[1] else s$schedule, choices, "schedule")
  s$momentum <- check_number(s$momentum, min = 0, below = 1, arg = "momentum")
  if (!identical(s$patience, Inf)) s$patience <- check_count(s$patience, arg = "patience")
  if (!is.null(s$epochs)) s$epochs <- check_count(s$epochs, max = 1e6, arg = "epochs")
  if (!is.null(s$batch_size)) s$batch_size <- check_count(s$batch_size, arg = "batch_size")
  if (!is.null(s$weight_decay)) {
    s$weight_decay <- check_number(s$weight_decay, min = 0, arg = "weight_decay")
  }
  s$precision <- check_choice(
    s$precision %||% precision_of(x) %||% "single", c("single", "double", "tf32"), "precision"
  )
  check_mlp_rates(s)
}

check_mlp_rates <- function(s) {
  rates <- decoded(s$learning_rate)
  if (is.numeric(rates) && length(rates) > 1) {
    s$epochs <- s$epochs %||% check_count(length(rates), max = 1e6, arg = "epochs")
    if (length(rates) != s$epochs) refuse(rates, "learning_rate", "one number, or one each epoch")
    s$learning_rate <- vapply(as.vector(rates), check_number, 0, above = 0, arg = "learning_rate")
  } else if (!is.null(rates)) {
    s$learning_rate <- check_number(rates, above = 0, arg = "learning_rate")
  }
  if (length(rates) > 1 || s$optimizer == "rprop") s$schedule <- "constant"
  s
}

held_to <- function(x, low, high) max(low, min(x, high))

default_mlp_settings <- function(s, rows, inputs) {
  usual_batch <- if (s$optimizer == "rprop") rows else 2^held_to(round(log2(rows / 200)), 5, 10)
  s$batch_size <- as.integer(min(s$batch_size %||% usual_batch, rows))
  steps <- count_batches(rows, s$batch_size)
  s$epochs <- s$epochs %||% as.integer(held_to(ceiling(6000 / steps), 20, 500))
  # Adam moves each weight about as far, so a unit with more inputs moves further.
  narrowness <- held_to(min(sqrt(128 / inputs), 128 / s$hidden), 0.1, 1)
  s$learning_rate <- s$learning_rate %||%
    switch(s$optimizer, adam = 0.01 * narrowness, sgd = 0.02, rprop = 0.01)
  # A standard normal prior, widened where a few inputs leave room for a wiggly function.
  s$weight_decay <- s$weight_decay %||% (min(1, (inputs / 4)^3) / rows)
  s
}

# `given` names the arguments of the call; the rest come from the settings `before`. Those that are
# `fixed` must not change, once they have been through `check_layers`.
resume_settings <- function(s, given, before, check_layers, fixed = mlp_fixed_settings) {
  before <- check_layers(before)
  kept <- setdiff(names(s), given)
  optimizer <- if ("optimizer" %in% given) check_choice(s$optimizer, mlp_optimizers, "optimizer")
  if (!is.null(optimizer) && optimizer != before$optimizer) {
    kept <- setdiff(kept, c("epochs", "batch_size", "learning_rate", "schedule"))
  }
  if (before$optimizer == "rprop") kept <- setdiff(kept, "batch_size")
  before$learning_rate <- before$learning_rate[length(before$learning_rate)]
  if (length(s$learning_rate) > 1) kept <- setdiff(kept, "epochs")
  s[kept] <- before[kept]
  if (identical(s$hidden, "auto")) s$hidden <- before$hidden
  for (name in intersect(c("filters", "hidden"), given)) {
    if (!identical(check_layer_sizes(s[[name]], name), before[[name]])) {
      abort("`", name, "` must be that of `start`.")
    }
  }
  same <- mapply(identical, check_layers(s)[fixed], before[fixed])
  if (!all(same)) abort("`", fixed[!same][1], "` must be that of `start`.")
  s
}
