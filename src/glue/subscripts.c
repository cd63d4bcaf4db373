#include "glue/subscripts.h"

#include "core/pending.h"
#include "core/scan.h"
#include "core/threads.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/arguments.h"

static bool is_numeric(SEXP i) { return TYPEOF(i) == INTSXP || TYPEOF(i) == REALSXP; }

// R keeps `from:to` as its length, start and step, and writing it out would cost more than a pass.
// Should R change that, this only finds none.
static bool read_compact(SEXP i, double *first, double *step) {
  if (!ALTREP(i) || DATAPTR_OR_NULL(i) || TYPEOF(i) != INTSXP || !INTEGER_NO_NA(i)) return false;
  SEXP state = R_altrep_data1(i);
  if (TYPEOF(state) != REALSXP || ALTREP(state) || Rf_xlength(state) != 3) return false;
  R_xlen_t count = Rf_xlength(i);
  *first = REAL(state)[1], *step = REAL(state)[2];
  return REAL(state)[0] == (double)count && fabs(*step) == 1 && INTEGER_ELT(i, 0) == *first &&
         INTEGER_ELT(i, count - 1) == *first + *step * (double)(count - 1);
}

static double place_at(cs_array index, int64_t k) {
  return index.type == CS_F64 ? index.data.f64[k] : cs_double_of_integer(index.data.i32[k]);
}

// The last element rules out most irregular subscripts, so the loop need not stop early.
static bool read_progression(SEXP i, double *first, double *step) {
  int64_t count = Rf_xlength(i);
  cs_array index = cs_host_array(DATAPTR_RO(i), TYPEOF(i) == REALSXP ? CS_F64 : CS_I32, count, 1);
  double start = *first = trunc(place_at(index, 0));
  double by = *step = count > 1 ? trunc(place_at(index, 1)) - start : 1;
  if (by == 0 || trunc(place_at(index, count - 1)) != start + by * (double)(count - 1))
    return false;
  int uneven = 0;
  CS_OMP_ONLY int threads = cs_threads_for(count, 1 << 17);
  if (index.type == CS_I32) {
    const uint32_t *places = (const uint32_t *)index.data.i32;
    CS_OMP(parallel for simd num_threads(threads) reduction(| : uneven))
    for (int64_t k = 2; k < count; k++)
      uneven |= places[k] - places[k - 1] != places[1] - places[0];
  } else {
    CS_OMP(parallel for num_threads(threads) reduction(| : uneven))
    for (int64_t k = 2; k < count; k++) uneven |= index.data.f64[k] != start + by * (double)k;
  }
  return !uneven;
}

// Negative numbers from `low` to `high` in size that leave out only the ends of the axis: this
// gives how many places remain, from `first` on, or 0.
static double count_between_ends(double low, double high, double count, double extent,
                                 double *first) {
  bool is_run = high - low + 1 == count;
  *first = low > 1 ? 1 : is_run ? high + 1 : 2;
  bool are_ends = is_run ? low == 1 || high == extent : count == 2 && low == 1 && high == extent;
  return are_ends && high <= extent ? extent - count : 0;
}

// If the plain numbers `i`, of which there are some, pick evenly spaced places within 1..extent,
// this makes `axis` strided and moves the origin.
static bool read_strided(SEXP i, int64_t stride, int64_t extent, cs_axis *axis, int64_t *origin) {
  double first, step;
  if (!read_compact(i, &first, &step) && !read_progression(i, &first, &step)) return false;
  double count = (double)Rf_xlength(i), last = first + step * (count - 1);
  if (first < 0 && last < 0) {
    count =
        count_between_ends(-fmax(first, last), -fmin(first, last), count, (double)extent, &first);
    if (count == 0) return false;
    step = 1, last = first + count - 1;
  }
  if (!(first >= 1 && first <= (double)extent && last >= 1 && last <= (double)extent)) return false;
  *axis = (cs_axis){.count = (int64_t)count, .stride = (int64_t)step * stride};
  *origin += ((int64_t)first - 1) * stride;
  return true;
}

static cs_type index_type(SEXP i) { return TYPEOF(i) == REALSXP ? CS_F64 : CS_I32; }

int64_t cs_count_selected(SEXP axes) {
  double count = 1;
  for (int i = 0; i < Rf_length(axes); i++) count *= cs_arg_double(VECTOR_ELT(axes, i), "count");
  if (!(count <= 0x1p52)) cs_abort(CS_ERROR_MEMORY, "Cannot allocate %.3g elements.", count);
  return (int64_t)count;
}

static cs_axis read_axis(SEXP given, cs_device *worker, int64_t stride, int64_t *origin) {
  SEXP i = cs_arg(given, "index");
  cs_axis axis = {.count = cs_arg_count(given, "count")};
  if (i == R_NilValue) {
    *origin += (cs_arg_count(given, "first") - 1) * stride;
    axis.stride = (int64_t)cs_arg_double(given, "step") * stride;
    return axis;
  }
  int64_t extent = cs_arg_count(given, "extent");
  bool is_plain = !Rf_isObject(i) && !cs_value_held(i) && Rf_asReal(i) >= 1;
  if (is_plain && read_strided(i, stride, extent, &axis, origin)) return axis;
  cs_array index =
      (worker == cs_current() ? cs_arg_on_device : cs_arg_on_host)(given, "index", index_type(i));
  axis = cs_indexed_axis(index, stride, extent);
  axis.distinct = cs_arg_flag(given, "distinct");
  return axis;
}

cs_selection cs_arg_selection(SEXP args, cs_device *worker, int64_t length) {
  SEXP axes = cs_arg(args, "axes");
  cs_array strides = cs_arg_on_host(args, "strides", CS_F64);
  int rank = Rf_length(axes);
  if (rank < 1 || rank > CS_MAX_AXES || cs_length(strides) != rank)
    cs_abort(CS_ERROR_INTERNAL, "A selection has the wrong number of axes.");
  cs_selection selection = {0};
  int64_t below = 0, above = 0;
  for (int i = 0; i < rank; i++) {
    cs_axis axis =
        read_axis(VECTOR_ELT(axes, i), worker, (int64_t)strides.data.f64[i], &selection.origin);
    int64_t reach = ((cs_is_indexed(axis) ? axis.extent : axis.count) - 1) * axis.stride;
    *(reach < 0 ? &below : &above) += reach;
    cs_append_axis(&selection, axis);
  }
  if (length > 0 && (selection.origin + below < 0 || selection.origin + above >= length))
    cs_abort(CS_ERROR_INTERNAL, "A selection reaches outside its array.");
  return selection;
}

// The value of a subscript of several numbers on the device in use, with its range, or NULL.
static cs_value *device_subscript(SEXP i) {
  cs_value *value = cs_value_held(i);
  if (!value || value->device != cs_current() || !is_numeric(i) || Rf_xlength(i) < 2) return NULL;
  if (Rf_isObject(i) && !Rf_inherits(i, "gpu_array")) return NULL;
  if (value->range.is_known) return value;
  cs_total total;
  cs_check(cs_value_force(value));
  cs_check(cs_value_reduce(value, CS_RANGE, &total));
  value->range.low = total.first, value->range.high = total.second;
  value->range.has_missing = total.missing > 0;
  value->range.is_known = true;
  return value;
}

static bool is_in_bounds(SEXP i, int64_t extent) {
  if (cs_value_held(i)) {
    const cs_value *value = device_subscript(i);
    return value && !value->range.has_missing && value->range.low >= 1 &&
           value->range.high <= (double)extent;
  }
  cs_array index = cs_array_of(i);
  for (int64_t k = 0; k < cs_length(index); k++)
    if (!(place_at(index, k) >= 1 && place_at(index, k) <= (double)extent)) return false;
  return true;
}

static bool read_subscript(SEXP i, int64_t stride, int64_t extent, cs_subscripts *out) {
  cs_axis axis = {.count = extent, .stride = stride};
  if (TYPEOF(i) != SYMSXP) {
    bool held = cs_value_held(i);
    if (!is_numeric(i) || Rf_xlength(i) == 0 || (!held && Rf_isObject(i))) return false;
    if (held || !read_strided(i, stride, extent, &axis, &out->selection.origin)) {
      if (!is_in_bounds(i, extent)) return false;
      cs_array index = cs_array_of(i);
      cs_check(cs_fetch(cs_current(), index, index_type(i), NULL, &index));
      axis = cs_indexed_axis(index, stride, extent);
      out->has_index = true;
    }
  }
  out->counts[out->rank++] = axis.count;
  cs_append_axis(&out->selection, axis);
  return true;
}

// Is it one subscript of the elements, and not a matrix with a column for each dimension?
static bool is_flat(SEXP x, SEXP subscripts) {
  if (Rf_length(subscripts) != 1) return false;
  SEXP i = VECTOR_ELT(subscripts, 0);
  int rank = Rf_length(Rf_getAttrib(x, R_DimSymbol));
  return rank != 1 && is_numeric(i) && !(Rf_isMatrix(i) && Rf_ncols(i) == rank);
}

bool cs_read_subscripts(SEXP x, SEXP subscripts, cs_subscripts *out) {
  *out = (cs_subscripts){0};
  if (Rf_xlength(x) == 0) return false;
  if (is_flat(x, subscripts))
    return read_subscript(VECTOR_ELT(subscripts, 0), 1, Rf_xlength(x), out);
  SEXP dim = Rf_getAttrib(x, R_DimSymbol);
  int rank = Rf_length(subscripts);
  if (rank < 2 || rank > CS_MAX_AXES || rank != Rf_length(dim)) return false;
  double stride = 1, count = 1;
  for (int k = 0; k < rank; stride *= INTEGER(dim)[k++]) {
    SEXP i = VECTOR_ELT(subscripts, k);
    int64_t extent = INTEGER(dim)[k];
    if (extent < 1 || stride * (double)extent > (double)Rf_xlength(x)) return false;
    if (Rf_xlength(i) > INT32_MAX || !read_subscript(i, (int64_t)stride, extent, out)) return false;
    count *= (double)out->counts[k];
  }
  return count <= 0x1p52;
}

cs_value *cs_lookup_index(SEXP x, SEXP subscripts) {
  if (Rf_xlength(x) == 0 || !is_flat(x, subscripts)) return NULL;
  cs_value *index = device_subscript(VECTOR_ELT(subscripts, 0));
  return index && index->range.low >= 1 ? index : NULL;
}

cs_value *cs_places_of_mask(SEXP x, SEXP subscripts) {
  SEXP mask = Rf_length(subscripts) == 1 ? VECTOR_ELT(subscripts, 0) : R_NilValue;
  cs_value *held = TYPEOF(mask) == LGLSXP ? cs_value_held(mask) : NULL, *places;
  if (!held || held->device != cs_current() || Rf_xlength(mask) != Rf_xlength(x) ||
      Rf_length(Rf_getAttrib(x, R_DimSymbol)) == 1)
    return NULL;
  cs_check(cs_value_force(held));
  cs_check(cs_which(held->device, held->array, true, &places));
  return places;
}
