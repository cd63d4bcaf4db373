# The one loop over epochs, for every network that learns from batches: its schedule, its early
# stopping and its history. See "One trainer" in docs/architecture.md.

# The share of the learning rate that is left when a share of the steps is `done`.
schedules <- list(
  cosine = function(done) (1 + cos(pi * done)) / 2,
  one_cycle = function(done) {
    rise <- 0.2
    pmin(0.04 + 0.96 * done / rise, (1 + cos(pi * pmax(done - rise, 0) / (1 - rise))) / 2)
  },
  linear = function(done) 1 - done,
  constant = function(done) rep(1, length(done))
)

count_batches <- function(rows, batch_size) ceiling(rows / batch_size)

# The rate of each step of an epoch.
epoch_rates <- function(settings, epoch, batches) {
  done <- (epoch - 1 + (seq_len(batches) - 1) / batches) / settings$epochs
  rates <- settings$learning_rate
  rates[(epoch - 1) %% length(rates) + 1] * schedules[[settings$schedule]](done)
}

# A `learner` is a list of functions:
#   train(epoch)  takes a step at each of the epoch_rates(), and gives the epoch's loss
#   validate()    gives the loss of the rows that are held out; NULL if there are none
#   remember()    keeps the present parameters as the result; needed only with `validate`
# `settings` has `epochs`, `learning_rate` and `schedule`, and with `validate` the `patience`.
# The result has the `history`, a matrix of each epoch's loss, validation loss and first rate; and
# the `best_epoch`. A loss that is not finite ends it, for the caller to find.
train_epochs <- function(learner, settings) {
  epochs <- settings$epochs
  validates <- !is.null(learner$validate)
  history <- matrix(NA_real_, epochs, 3)
  best <- 0L
  report <- progress_bar("Training")
  for (epoch in seq_len(epochs)) {
    loss <- learner$train(epoch)
    held_out <- if (validates) learner$validate() else NA
    history[epoch, ] <- c(loss, held_out, epoch_rates(settings, epoch, 1))
    if (!is.finite(loss) || validates && !is.finite(held_out)) break
    if (!validates || best == 0 || held_out < history[best, 2]) {
      best <- epoch
      if (validates) learner$remember()
    } else if (epoch - best >= settings$patience) {
      break
    }
    report(epoch / epochs)
  }
  list(history = history[seq_len(epoch), , drop = FALSE], best_epoch = best)
}

# An epoch's order is a function of such a key and of the epochs before it, so the fused perceptron
# can compute it in its kernels, and a fit that resumes goes on with new orders.
new_order_key <- function() sample.int(2^48, 1)

epoch_order <- function(count, key, epochs_done) {
  .Call(ffi_epoch_order, list(count = count, key = key, epochs_done = epochs_done))
}
