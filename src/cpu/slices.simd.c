// cs_total_merge() for a vector of totals at a time.
#include "cpu/slices.h"

#if CS_BITS == 64

static void clear(cs_statistic statistic, cs_total_row *row, int64_t width) {
  cs_total empty = cs_total_empty(cs_reduction_of(statistic));
  for (int64_t i = 0; i < width; i += LANES) {
    lanes_store(row->first + i, lanes_of(empty.first));
    lanes_store(row->second + i, lanes_of(empty.second));
    lanes_store(row->missing + i, lanes_of(0));
    lanes_store(row->has_na + i, lanes_of(0));
  }
}

static void note_missing(cs_total_row *row, int64_t i, lanes x) {
  for (int lane = 0; lane < LANES; lane++) {
    row->missing[i + lane] += x[lane] != x[lane];
    row->has_na[i + lane] += cs_is_na_real(x[lane]);
  }
}

// Takes the exponent out only when the running product nears the end of double's range.
static void multiply(double *mantissa, double *exponent, double x) {
  cs_total total = {*mantissa * x, *exponent, 0, 0};
  if (!(fabs(total.first) > 0x1p-500 && fabs(total.first) < 0x1p500)) {
    total.first = *mantissa;
    total = cs_total_merge(CS_PRODUCT, total, cs_total_of(CS_PRODUCT, x));
  }
  *mantissa = total.first;
  *exponent = total.second;
}

CS_INLINE void add_vector(cs_statistic statistic, cs_total_row *row, int64_t i, lanes x,
                          lanes place) {
  cs_reduction kind = cs_reduction_of(statistic);
  lanes_mask is_missing = x != x;
  if (__builtin_expect(lanes_any(is_missing), 0)) note_missing(row, i, x);
  if (kind == CS_PRODUCT) {
    for (int k = 0; k < LANES; k++) multiply(row->first + i + k, row->second + i + k, x[k]);
    return;
  }
  lanes first = lanes_load(row->first + i), second = lanes_load(row->second + i);
  if (kind == CS_SUM) {
    x = lanes_select(is_missing, lanes_of(0), x);
    lanes sum = first + x, from_x = sum - first;
    second += (first - (sum - from_x)) + (x - from_x);
    first = sum;
  } else if (kind == CS_RANGE) {
    first = lanes_min(x, first);
    second = lanes_max(x, second);
  } else if (kind == CS_PLACE) {
    x *= cs_value_sign(statistic);
    second = lanes_select(x == first, lanes_min(place, second), second);
    second = lanes_select(x > first, place, second);
    first = lanes_max(x, first);
  } else {
    lanes ratio = lanes_select(x == first, lanes_of(1), lanes_exp(-lanes_abs(x - first)));
    lanes sum = lanes_select(x > first, second * ratio + 1, second + ratio);
    second = lanes_select(is_missing, second, sum);
    first = lanes_max(x, first);
  }
  lanes_store(row->first + i, first);
  lanes_store(row->second + i, second);
}

// The totals past `width` are in use if a row ends short, so they are put back.
CS_INLINE void add_as(cs_statistic statistic, cs_total_row *row, const double *x, int64_t width,
                      int64_t place) {
  lanes signed_place = lanes_of(cs_place_sign(statistic) * (double)place), rest = lanes_of(0);
  int64_t i = 0;
  for (; i + LANES <= width; i += LANES)
    add_vector(statistic, row, i, lanes_load(x + i), signed_place);
  if (i == width) return;
  lanes first = lanes_load(row->first + i), second = lanes_load(row->second + i);
  for (int k = 0; i + k < width; k++) rest[k] = x[i + k];
  add_vector(statistic, row, i, rest, signed_place);
  for (int64_t k = width - i; k < LANES; k++)
    row->first[i + k] = first[k], row->second[i + k] = second[k];
}

static void add(cs_statistic statistic, cs_total_row *row, const double *x, int64_t width,
                int64_t place) {
#define X(name, r_name, reduction)                                                                 \
  if (statistic == CS_STAT_##name) add_as(CS_STAT_##name, row, x, width, place);
  CS_STATISTICS(X)
#undef X
}

CS_INLINE void put_as(cs_statistic statistic, const cs_total_row *row, int64_t width,
                      int64_t length, cs_results to, int64_t first) {
  int64_t i = 0;
  // Short slices spend much of their time here, so plain sums go a vector at a time.
  for (; statistic == CS_STAT_SUM && to.f64 && i + LANES <= width; i += LANES) {
    lanes sum = lanes_load(row->first + i) + lanes_load(row->second + i);
    if (lanes_any((sum != sum) | (lanes_load(row->missing + i) > 0))) break;
    lanes_store(to.f64 + first + i, sum);
  }
  for (; i < width; i++) {
    cs_total total = cs_total_at(row, i);
    cs_put_result(statistic, to, first + i, total, length - total.missing);
  }
}

static void put(cs_statistic statistic, const cs_total_row *row, int64_t width, int64_t length,
                cs_results to, int64_t first) {
#define X(name, r_name, reduction)                                                                 \
  if (statistic == CS_STAT_##name) put_as(CS_STAT_##name, row, width, length, to, first);
  CS_STATISTICS(X)
#undef X
}

const cs_slice_loops CS_VARIANT(cs_slice_rows) = {clear, add, put};

#else

const cs_slice_loops CS_VARIANT(cs_slice_rows) = {NULL, NULL, NULL};

#endif
