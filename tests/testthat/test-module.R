skip_if_not(has_toolkit(), "no CUDA toolkit")

code <- "
#include <math.h>
#include <stdint.h>
#include <cudastat/random.h>
#define T 3
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
typedef float scalar;

__global__ void density(const double *__restrict__ x, // where, (to) evaluate
                        double out[], int n, double mean /* , centre */) {
  int i = INDEX;
  if (i < n) out[i] = exp(-(x[i] - mean) * (x[i] - mean) / 2) / sqrt(2 * M_PI);
}
extern \"C\" __global__ void axpy(scalar a, const scalar *x, scalar *y, size_t n) {
  if (INDEX < n) y[INDEX] += a * x[INDEX];
}
namespace kinds {
__global__ void scalars(double *out, bool a, signed char b, unsigned short c, long long d,
                        uint64_t e) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e;
}
}
static __global__ void arrays(int *a, unsigned *b, int64_t *c, bool *d, const unsigned char *e) {
  int i = threadIdx.x;
  a[i] += e[i], b[i] += 1, c[i] *= 2, d[i] = !d[i];
}
__global__ void places(int *out, int rows, int cols) {
  int i = INDEX, j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < rows && j < cols) out[j * rows + i] = 100 * i + j;
}
__global__ void reverse(double *x) {
  extern __shared__ double held[];
  held[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = held[blockDim.x - 1 - threadIdx.x];
}
__global__ void gammas(double *out, uint64_t seed, int n) {
  cs_rng rng = cs_rng_of(seed, INDEX);
  if (INDEX < n) out[INDEX] = cs_rgamma(&rng, T);
}
__global__ void unguarded(double *out) { out[INDEX] = 1; }
__global__ void vectors(float4 *x) {}
__global__ void nothing() {}
"
module <- gpu_module(code)

# A launch on each card under test.
test_on_gpu <- function(description, code) {
  eval.parent(bquote(test_on_devices(.(description), {
    skip_if(device == "cpu", "modules run only on a GPU")
    .(substitute(code))
  })))
}

ptx <- "
// Written by hand.
.version 7.0
.target sm_75
.address_size 64
.visible .entry fill(.param .u64 out, .param .f32 value) {
  .reg .b64 %a<3>; .reg .f32 %f; .reg .b32 %i;
  ld.param.u64 %a0, [out];
  ld.param.f32 %f, [value];
  cvta.to.global.u64 %a0, %a0;
  mov.u32 %i, %tid.x;
  mul.wide.u32 %a1, %i, 4;
  add.s64 %a2, %a0, %a1;
  st.global.f32 [%a2], %f;
  ret;
}"

test_that("a module knows its functions and their types, without a GPU", {
  expect_s3_class(module$density, "function")
  expect_identical(unname(vapply(module[c("density", "axpy", "nothing")], format, "")), c(
    "density(const double *x, double *out, int n, double mean)",
    "axpy(float a, const float *x, float *y, unsigned long long n)",
    "nothing()"
  ))
  expect_output(print(module), "kinds::scalars(double *out, bool a, char b, ", fixed = TRUE)
  expect_refused(module$dens, "no function `dens`")
})

test_that("a compile error is shown at the user's own line", {
  lines <- c("__global__ void f(double *x) {", "  x[0] = 1;", "  x[1] = oops % 2;", "}")
  expect_error(gpu_module(lines), "code\\(3\\).*oops", class = "cudastat_error_compile")
  file <- file.path(withr::local_tempdir(), "my file.cu")
  writeLines(lines, file)
  expect_error(gpu_module(file = file), "my file.cu(3)", fixed = TRUE)
  expect_s3_class(gpu_module(file = file, options = "-Doops=7"), "gpu_module")
  expect_error(gpu_module(lines, options = "--nonsense"), "nonsense", class = "cudastat_error")
  expect_warning(gpu_module("__global__ void f(int *x) { *x = 1 / 0; }"), "division by zero")
})

test_that("a file finds its headers, and sees them change", {
  folder <- withr::local_tempdir()
  file <- file.path(folder, "a.cu")
  writeLines(c("#include \"mine.h\"", "__global__ void f(number x) {}"), file)
  for (type in c("int", "float")) {
    writeLines(sprintf("typedef %s number;", type), file.path(folder, "mine.h"))
    expect_identical(format(gpu_module(file = file)$f), sprintf("f(%s x)", type))
  }
})

test_that("overloads and templates are left out, and hidden names stay unknown", {
  expect_warning(kept <- gpu_module(c(
    "__global__ void f(int x) {}", "__global__ void f(float x) {}",
    "template <typename T> __global__ void g(T x) {}", "template __global__ void g(int);",
    "#define LIST int a, int b", "namespace { __global__ void h(LIST) {} }"
  )), "overloaded")
  expect_identical(vapply(kept, format, ""), c(h = "h(int, int)"))
})

test_that("what is not a module is refused", {
  expect_refused(gpu_module(), "either")
  expect_refused(gpu_module(NA), "`code`")
  expect_refused(gpu_module("kernel.cu"), "`file =`")
  expect_refused(gpu_module(file = tempfile()), "Cannot read")
  expect_refused(gpu_module(file = tempdir()), "Cannot read")
  expect_refused(gpu_module(""), "no `__global__`")
  expect_refused(gpu_module(code, options = 1), "`options`")
})

test_that("wrong arguments are refused before a launch", {
  expect_refused(gpu_launch(sum, n = 1), "`fun`")
  expect_refused(
    module$density(1, n = 1),
    "takes 4 arguments, not 1.*const double \\*x", fixed = FALSE
  )
  expect_refused(module$density(1, 1, 1, 1, 1, n = 1), "not 5")
  expect_refused(module$density(1, 1, mu = 0, n = 1), "no parameter `mu`")
  expect_refused(module$density(x = 1, x = 1, 0, n = 1), "twice")
  expect_refused(module$density("a", 1, 0, n = 1), "argument 1.*numeric vector", fixed = FALSE)
  expect_refused(module$density(1, NULL, 0, n = 1), "argument 2")
  expect_refused(module$density(1, 1, 1:2, n = 1), "`double mean`.*one number", fixed = FALSE)
  for (n in list(1.5, NA, 2^31)) {
    expect_refused(module$density(1, 1, n, 0, n = 1), "`int n`.*whole", fixed = FALSE)
  }
  expect_refused(module$places(0.5, 1, 1, n = 1), "0.5 as argument 1")
  expect_refused(module$gammas(1, -1, n = 1), "from 0 to")
  expect_refused(module$vectors(1:4, n = 1), "R cannot give")
  expect_refused(module$nothing(), "`n`")
  for (n in list(-1, NA, 1:4, "a", 1e13)) expect_refused(module$nothing(n = n), "`n`")
  expect_refused(module$nothing(n = 1, block = c(64, 64)), "4096 threads")
  expect_refused(module$nothing(grid = c(1, 7e4)), "`grid`")
  expect_refused(module$nothing(n = 1, shared = -1), "`shared`")
  expect_refused(module$nothing(n = 1, types = "int"), "only for PTX")
  expect_refused(module$density(1, 1, 0, n = 1, outputs = "x"), "`outputs`")
})

test_that("the types of a function from PTX are checked against it", {
  fill <- gpu_module(ptx)$fill
  expect_refused(fill(1, 1, n = 1), "`types`.*2 parameters", fixed = FALSE)
  expect_refused(
    fill(1, 1, n = 1, types = c("float *", "double")),
    "parameter 2.*4 bytes", fixed = FALSE
  )
  expect_refused(fill(1, 1, n = 1, types = c("float *", "int")), "floating-point")
  expect_refused(fill(1, 1, n = 1, types = c("float **", "float")), "C types")
})

test_that("without a GPU a launch says what is missing", {
  expect_error(
    gpu_with("cpu", module$nothing(n = 1)), "only on a GPU. .+",
    class = "cudastat_error_device"
  )
})

test_on_gpu("a launch converts its arguments and works out its grid", {
  for (n in c(0, 1, 255, 257)) {
    x <- seq_len(n) %% 5L
    expect_close(gpu_launch(module$density, x, numeric(n), mean = 1L, n = n), dnorm(x, 1))
    expect_close(module$density(gpu_array(x, "single"), x, n, 0, n = n), dnorm(x))
  }
  expected <- outer(100L * 0:32, 0:16, "+")
  expect_identical(as.matrix(module$places(0 * expected, 33, 17, n = c(33, 17))), expected)
  values <- c(TRUE, -128, 65535, -2^53, 2^63)
  out <- do.call(module$`kinds::scalars`, c(list(numeric(5)), values, n = 1))
  expect_identical(as.vector(out), values)
  expect_null(module$nothing(grid = 2))
})

test_on_gpu("outputs are copies, of the declared type and the argument's shape", {
  y <- gpu_array(matrix(1:4, 2, dimnames = list(NULL, c("a", "b"))), "single")
  out <- module$axpy(y = y, a = 2, x = y, n = 4)
  expect_on_device(out)
  expect_identical(attr(out, "precision"), "single")
  expect_identical(as.matrix(out), 3 * as.matrix(y))
  expect_identical(as.vector(y), c(1, 2, 3, 4))

  arguments <- list(
    1:2, c(0, 2^32 - 2), c(-3, 2^40), c(TRUE, FALSE), c(10, 255),
    grid = 1, block = 2
  )
  expect_identical(
    lapply(do.call(module$arrays, arguments), as.vector),
    list(a = c(11L, 257L), b = c(1, 2^32 - 1), c = c(-6, 2^41), d = c(FALSE, TRUE))
  )
  expect_named(do.call(module$arrays, c(arguments, list(outputs = c(4, 1)))), c("d", "a"))
  expect_survives_failed_allocations(module$axpy(2, 1:4, 1:4, n = 4))
})

test_on_gpu("shared memory is given, within the card's limit", {
  expect_close(module$reverse(1:64, grid = 1, block = 64, shared = 60000), 64:1)
  expect_refused(module$reverse(1:64, grid = 1, block = 64, shared = 1e7), "`shared`")
})

test_on_gpu("the random number header works in users' code", {
  x <- as.vector(module$gammas(numeric(2e4), seed = 42, n = 2e4))
  expect_gt(ks.test(x, "pgamma", 3)$p.value, 1e-4)
  expect_identical(as.vector(module$gammas(numeric(9), seed = 42, n = 9)), x[1:9])
})

test_on_gpu("PTX runs, and so does a module that was saved elsewhere", {
  types <- c(out = "float *", value = "float")
  fill <- gpu_module(ptx)$fill
  expect_close(fill(value = 7, numeric(3), grid = 1, block = 3, types = types), c(7, 7, 7))
  saved <- serialize(gpu_with("cpu", gpu_module(code)), NULL)
  expect_close(unserialize(saved)$density(0, 0, 0, n = 1), dnorm(0))
})

test_on_gpu("a write past the end of an output is caught", {
  expect_error(module$unguarded(numeric(100), n = 100), "past the end of argument 1")
  expect_close(module$unguarded(numeric(256), n = 256), rep(1, 256))
})

test_on_gpu("an illegal address is a clear error, and R lives on", {
  skip_if_sanitized()
  seen <- in_new_process(env = c(CUDASTAT_DEVICE = device), quote({
    library(cudastat)
    wild <- gpu_module("__global__ void wild(double *x) { x[1LL << 40] = 1; }")$wild
    errors <- lapply(1:2, function(i) tryCatch(wild(1, n = 1), error = identity))
    gpu_use("cpu")
    list(errors = errors, after = as.vector(gpu_array(1:3)))
  }))
  expect_s3_class(seen$errors[[1]], "cudastat_error_lost")
  expect_match(conditionMessage(seen$errors[[1]]), "illegal")
  expect_s3_class(seen$errors[[2]], "cudastat_error_lost")
  expect_identical(seen$after, 1:3)
})
