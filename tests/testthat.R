library(testthat)
library(cudastat)

# All the tests take half an hour on two cores. Unless NOT_CRAN asks for them, these stand for the
# engine's parts, the core routines and saved models.
quick <- c(
  "array-index", "array-order", "device", "fit-table", "grad", "iterate", "kernel-products",
  "kmeans", "linalg-product", "linalg-solve", "lm", "masks", "mlp-tiles", "ops", "random",
  "saved-models"
)
wants_all <- identical(Sys.getenv("NOT_CRAN"), "true")
test_check("cudastat", filter = if (!wants_all) paste0("^(", paste(quick, collapse = "|"), ")$"))
