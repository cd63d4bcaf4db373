# The card poses as others, each in a process of its own. To run all tests so, see
# docs/development.md.
skip_if_not("cuda" %in% sub(":.*", "", test_devices), "no GPU")

real_capability <- min(gpu_info()$cards$capability)

on_card <- function(card, code, no_pools = "") {
  skip_if(nzchar(card) && real_capability * 10 < as.numeric(substring(card, 4)), "an older card")
  env <- c(CUDASTAT_DEVICE = "cuda", CUDASTAT_TEST_CARD = card, CUDASTAT_TEST_NO_POOLS = no_pools)
  in_new_process(env = env, bquote({
    suppressMessages(library(cudastat))
    set.seed(1)
    .(substitute(code))
  }))
}

test_that("a card that poses runs that architecture's code, within its shared memory", {
  for (card in list(list("sm_75", 750L, 64), list("sm_86", 860L, 99))) {
    found <- on_card(card[[1]], {
      module <- gpu_module("__global__ void which(int *out) { *out = __CUDA_ARCH__; }")
      launch <- function(shared) gpu_launch(module$which, 0L, grid = 1, block = 1, shared = shared)
      list(
        architecture = as.vector(launch(64 * 1024)), total = sum(gpu_array(1:100 / 2)^2),
        refusal = tryCatch(launch(100 * 1024), cudastat_error = conditionMessage)
      )
    })
    expect_equal(found$architecture, card[[2]])
    expect_equal(found$total, sum((1:100 / 2)^2))
    expect_match(found$refusal, paste("room for", card[[3]] * 1024))
  }
})

test_that("a card without pools computes, replays graphs, and gives memory back", {
  found <- on_card("", no_pools = "1", {
    x <- matrix(rnorm(4e4), 200)
    product <- as.vector(gpu_array(x) %*% x)
    halved <- as.vector(gpu_iterate(function(v) v / 2 + sum(v) * 0, gpu_array(x), n = 40))
    refusal <- tryCatch(gpu_time(gpu_runif(2^37)), cudastat_error_memory = function(e) "memory")
    gc()
    list(x = x, product = product, halved = halved, refusal = refusal, used = gpu_memory()$used)
  })
  expect_close(found$product, c(found$x %*% found$x))
  expect_close(found$halved, c(found$x) / 2^40)
  expect_identical(found$refusal, "memory")
  expect_lt(found$used, 1e7)
})

test_that("the free memory of a card that is not open is told, and the card opens afterwards", {
  found <- on_card("", {
    list(free = cudastat:::list_cards(find_free = TRUE)[[1]]$free, works = gpu_available())
  })
  expect_gt(found$free, 0)
  expect_true(found$works)
})
