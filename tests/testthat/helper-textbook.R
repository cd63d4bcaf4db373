# Scripts as a textbook writes them, which know nothing of the package. Each has `data`, which makes
# a list of about `n` rows of plain inputs, and `run`, which takes them plain or on the device.
textbook <- list()

regression_inputs <- function(n, draw) {
  x <- cbind(1, matrix(rnorm(n * 7), n))
  list(x = x, y = draw(drop(x %*% seq(-0.4, 0.4, length.out = 8))))
}

textbook$mixture <- list(
  data = function(n) list(x = rnorm(n, sample(c(-2, 1, 5), n, TRUE))),
  run = function(x) {
    mu <- quantile(x, c(0.2, 0.5, 0.8), names = FALSE)
    sigma <- rep(sd(x), 3)
    weight <- rep(1 / 3, 3)
    for (iteration in 1:20) {
      joint <- cbind(
        log(weight[1]) + dnorm(x, mu[1], sigma[1], log = TRUE),
        log(weight[2]) + dnorm(x, mu[2], sigma[2], log = TRUE),
        log(weight[3]) + dnorm(x, mu[3], sigma[3], log = TRUE)
      )
      top <- apply(joint, 1, max)
      share <- exp(joint - top)
      likelihood <- sum(top + log(rowSums(share)))
      share <- share / rowSums(share)
      size <- colSums(share)
      weight <- size / length(x)
      mu <- colSums(share * x) / size
      sigma <- sqrt(colSums(share * outer(x, mu, "-")^2) / size)
    }
    list(mu, sigma, likelihood, table(max.col(share, "first")))
  }
)

textbook$irls <- list(
  data = function(n) regression_inputs(n, function(eta) rbinom(n, 1, plogis(eta))),
  run = function(x, y) {
    beta <- rep(0, ncol(x))
    repeat {
      eta <- drop(x %*% beta)
      p <- plogis(eta)
      w <- p * (1 - p)
      information <- t(x) %*% (w * x)
      updated <- solve(information, t(x) %*% (w * eta + y - p))
      if (max(abs(updated - beta)) < 1e-8) break
      beta <- updated
    }
    list(beta, sqrt(diag(solve(information))), -2 * sum(dbinom(y, 1, p, log = TRUE)))
  }
)

textbook$pca <- list(
  data = function(n) list(x = matrix(rnorm(n * 12), n) %*% matrix(runif(144), 12)),
  run = function(x) {
    z <- scale(x)
    axes <- eigen(cov(z))
    scores <- z %*% axes$vectors[, 1:3]
    distances <- mahalanobis(x, colMeans(x), cov(x))
    list(
      cumsum(axes$values) / sum(axes$values), apply(scores, 2, var), which.max(distances),
      prcomp(x, scale. = TRUE)$sdev, mean(pchisq(distances, 12) > 0.99)
    )
  }
)

# Normal observations in groups, whose means are normal too.
textbook$gibbs <- list(
  data = function(n) {
    group <- sample(rep_len(1:20, n))
    list(y = rnorm(n, rnorm(20)[group]), group = group)
  },
  run = function(y, group) {
    counts <- tabulate(group)
    sigma2 <- tau2 <- 1
    mu <- 0
    draws <- matrix(NA, 20, 3)
    for (s in 1:20) {
      precision <- counts / sigma2 + 1 / tau2
      centre <- (rowsum(y, group)[, 1] / sigma2 + mu / tau2) / precision
      theta <- centre + rnorm(20) / sqrt(precision)
      mu <- rnorm(1, mean(theta), sqrt(tau2 / 20))
      tau2 <- 1 / rgamma(1, 10, sum((theta - mu)^2) / 2)
      sigma2 <- 1 / rgamma(1, length(y) / 2, sum((y - theta[group])^2) / 2)
      draws[s, ] <- c(mu, tau2, sigma2)
    }
    list(draws)
  }
)

textbook$metropolis <- list(
  data = function(n) list(theta = runif(n, 1, 5)),
  run = function(theta) {
    posterior <- function(rate) dgamma(rate, 2, 1, log = TRUE) + dpois(7, 2 * rate, log = TRUE)
    current <- posterior(theta)
    accepted <- 0
    for (step in 1:20) {
      proposal <- abs(theta + rnorm(length(theta)))
      proposed <- posterior(proposal)
      accept <- log(runif(length(theta))) < proposed - current
      theta[accept] <- proposal[accept]
      current <- ifelse(accept, proposed, current)
      accepted <- accepted + mean(accept)
    }
    list(accepted / 20, quantile(theta, c(0.025, 0.5, 0.975)), var(theta))
  }
)

# Stochastic volatility, with systematic resampling.
textbook$particles <- list(
  data = function(n) list(state = rnorm(n)),
  run = function(state) {
    n <- length(state)
    observed <- sin(1:20) * 2
    filtered <- numeric(20)
    likelihood <- 0
    for (t in 1:20) {
      state <- 0.9 * state + rnorm(n, sd = 0.4)
      weight <- dt(observed[t] / exp(state / 2), df = 5) / exp(state / 2)
      likelihood <- likelihood + log(mean(weight))
      weight <- weight / sum(weight)
      filtered[t] <- sum(weight * state)
      state <- state[findInterval((runif(1) + 0:(n - 1)) / n, cumsum(weight)) + 1]
    }
    list(filtered, likelihood)
  }
)

textbook$optim <- list(
  data = function(n) regression_inputs(n, function(eta) rpois(n, exp(eta))),
  run = function(x, y) {
    loss <- function(beta) -mean(dpois(y, exp(x %*% beta), log = TRUE))
    gradient <- function(beta) -colMeans(x * drop(y - exp(x %*% beta)))
    optim(rep(0, ncol(x)), loss, gradient, method = "BFGS")[c("par", "value")]
  }
)

textbook$permutation <- list(
  data = function(n) list(y = rexp(n), treated = runif(n) < 0.3),
  run = function(y, treated) {
    difference <- function(label) median(y[label]) - median(y[!label])
    observed <- difference(treated)
    null <- replicate(20, difference(sample(treated)))
    ranks <- rank(y)
    list(observed, mean(abs(null) >= abs(observed)), sum(ranks[treated]))
  }
)

textbook$periodogram <- list(
  data = function(n) list(x = sin(1:n / 5) + rnorm(n)),
  run = function(x) {
    n <- length(x)
    taper <- 0.5 - 0.5 * cos(2 * pi * (1:n) / n)
    power <- Mod(fft((x - mean(x)) * taper))^2 / n
    power <- power[2:(n / 2)]
    covariances <- Re(fft(Mod(fft(c(x - mean(x), rep(0, n))))^2, inverse = TRUE)) / (2 * n^2)
    list(which.max(power) / n, max(power) / sum(power), covariances[1:10] / covariances[1])
  }
)

textbook$groups <- list(
  data = function(n) list(income = rlnorm(n), age = runif(n, 18, 80), region = sample(9, n, TRUE)),
  run = function(income, age, region) {
    band <- findInterval(age, c(30, 45, 65))
    means <- tapply(income, region, mean)
    list(
      summary(income), means, tapply(income, list(region, band), sd), table(region, band),
      tapply(age, region, max), rowsum(cbind(income, age), region),
      sum((income - means[region])^2)
    )
  }
)

# A script's results as plain data, from its `inputs` and the same draws each time.
run_script <- function(script, inputs) {
  set.seed(1)
  lapply(do.call(script$run, inputs), cudastat:::on_host)
}
