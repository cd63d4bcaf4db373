// Transforms for recorded steps, which cannot call R's. They are in double, by Stockham's autosort
// algorithm, with a pass for each prime factor of each extent.
// As in R's own, a factor p costs p operations for each element.
#include "core/fft.h"

#include "core/scope.h"
#include "core/transfer.h"

enum { GRAIN = 1 << 15, BETWEEN_POLLS = 1 << 25 };

typedef struct {
  double re, im;
} pair;

static pair times(pair a, pair b) {
  return (pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// exp(sign 2 pi i k / n), exact at each quarter turn.
static pair root_of_unity(int64_t k, int64_t n, int sign) {
  int64_t quarters = (8 * k + n) / (2 * n);
  double angle = M_PI_2 * (double)(4 * k - quarters * n) / (double)n;
  pair root = {cos(angle), sin(angle)};
  while (quarters-- > 0) root = (pair){-root.im, root.re};
  return (pair){root.re, sign * root.im};
}

// It joins `radix` transforms of `done` points into one, along the middle dimension of an array of
// `inner` by `n` by any number.
typedef struct {
  int64_t inner, n, done, radix;
  const pair *roots; // all n of them
  const pair *from;
  pair *to;
} fft_pass;

// Fills run `index` of the result, which is `width` adjacent elements with the same weights.
static void fill_run(const fft_pass *p, int64_t index, int64_t width) {
  int64_t joined = p->done * p->radix, k = index % joined, step = k * (p->n / joined);
  const pair *from = p->from + (index - k + k % p->done * p->radix) * width;
  pair *to = p->to + index * width;
  for (int64_t i = 0; i < width; i++) to[i] = from[i];
  for (int64_t r = 1, turn = step; r < p->radix; r++) {
    for (int64_t i = 0; i < width; i++) {
      pair term = turn ? times(p->roots[turn], from[r * width + i]) : from[r * width + i];
      to[i] = (pair){to[i].re + term.re, to[i].im + term.im};
    }
    turn += turn + step < p->n ? step : step - p->n;
  }
}

static cs_status run_pass(const fft_pass *p, int64_t length) {
  int64_t width = p->inner * p->n / (p->done * p->radix), runs = length / width;
  int64_t at_once = cs_ceil_div(BETWEEN_POLLS, width * p->radix);
  for (int64_t first = 0; first < runs; first += at_once) {
    int64_t end = cs_min(runs, first + at_once);
    CS_OMP(parallel for num_threads(cs_threads_for((end - first) * width * p->radix, GRAIN)))
    for (int64_t index = first; index < end; index++) fill_run(p, index, width);
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

// The data are in sides[0] before and after.
static cs_status transform_along(cs_device *device, cs_array *sides, int64_t inner, int64_t n,
                                 int sign) {
  cs_array memory;
  CS_TRY(cs_scratch(device, CS_F64, 2 * n, 1, &memory));
  pair *roots = memory.data.raw;
  for (int64_t k = 0; k < n; k++) roots[k] = root_of_unity(k, n, sign);
  for (int64_t done = 1, radix = 2; done < n; done *= radix) {
    while (n / done % radix != 0) radix++;
    cs_array from = sides[0], to = sides[1];
    CS_TRY(run_pass(&(fft_pass){inner, n, done, radix, roots, from.data.raw, to.data.raw},
                    cs_length(to) / 2));
    sides[0] = to, sides[1] = from;
  }
  return CS_OK;
}

static cs_status transform(cs_device *device, cs_array to, cs_array from, cs_fft_shape shape,
                           bool inverse) {
  cs_scope scope = cs_scope_open();
  int64_t length = cs_fft_length(shape), parts = cs_length(from) / length, inner = 1;
  cs_array sides[2];
  for (int i = 0; i < 2; i++) CS_TRY(cs_scratch_zeros(device, CS_F64, 2, length, &sides[i]));
  CS_TRY(cs_copy(device, cs_rows(sides[0], 0, parts), cs_reshape(from, parts, length)));
  for (int i = 0; i < CS_MAX_FFT_RANK; inner *= shape.extents[i++])
    CS_TRY(transform_along(device, sides, inner, shape.extents[i], inverse ? 1 : -1));
  CS_TRY(cs_copy(device, cs_reshape(to, 2, length), sides[0]));
  cs_scope_close(scope);
  return CS_OK;
}

const cs_fft_ops cs_cpu_fft = {transform};
