// Entries for mining itemsets. Only bitmaps are on the device.
#include "methods/apriori.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/results.h"
#include "methods/baskets.h"

static int32_t *integers(SEXP list, const char *name, int64_t length) {
  cs_array x = cs_arg_on_host(list, name, CS_I32);
  cs_require_agreement(cs_length(x) == length);
  return x.data.i32;
}

static int32_t *spare_integers(int64_t length) {
  cs_array x;
  cs_check(cs_host_scratch(CS_I32, length, 1, &x));
  return x.data.i32;
}

static SEXP integers_to_r(const int32_t *x, int64_t length) {
  cs_array out;
  SEXP result = cs_new_vector(INTSXP, length, &out);
  if (length > 0) memcpy(out.data.raw, x, (size_t)cs_bytes(out));
  return result;
}

// Users hold baskets, in sparse matrices and in gpu_baskets(), so these may be damaged.
static cs_baskets arg_baskets(SEXP args, int64_t highest, bool is_tidy) {
  cs_array starts = cs_arg_on_host(args, "starts", CS_I32);
  cs_array items = cs_arg_on_host(args, "items", CS_I32);
  cs_baskets x = {cs_length(starts) - 1, starts.data.i32, items.data.i32};
  int faults = x.count < 0 || x.starts[0] < 0 || x.starts[x.count] > cs_length(items);
  for (int64_t b = 0; b < x.count; b++) faults |= x.starts[b] > x.starts[b + 1];
  int64_t checked = faults ? 0 : x.count;
  CS_OMP(parallel for num_threads(cs_threads_for(checked, 1 << 14)) reduction(| : faults))
  for (int64_t b = 0; b < checked; b++) {
    for (int32_t i = x.starts[b], floor = 0; i < x.starts[b + 1]; i++) {
      faults |= x.items[i] <= floor || x.items[i] > highest;
      if (is_tidy) floor = x.items[i];
    }
  }
  if (faults) cs_abort(CS_ERROR_ARGUMENT, "The baskets are damaged: their parts do not agree.");
  return x;
}

CS_ENTRY(tidy_baskets) {
  cs_array codes = cs_arg_on_host(args, "codes", CS_I32), starts;
  cs_baskets x = arg_baskets(args, cs_length(codes), false);
  SEXP result = PROTECT(CS_NEW_LIST("starts", "items"));
  SET_VECTOR_ELT(result, 0, cs_new_vector(INTSXP, x.count + 1, &starts));
  cs_baskets tidy = {x.count, starts.data.i32, spare_integers(x.starts[x.count])};
  cs_tidy_baskets(x, codes.data.i32, tidy);
  SET_VECTOR_ELT(result, 1, integers_to_r(tidy.items, tidy.starts[x.count]));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(pack_baskets) {
  int64_t highest = cs_arg_count(args, "highest"), rows = highest * CS_SLAB_INTS;
  cs_baskets x = arg_baskets(args, highest, true);
  cs_device *device = cs_current();
  cs_array bits, block;
  SEXP result =
      PROTECT(cs_new_gpu_matrix(CS_I32, rows, cs_ceil_div(x.count, CS_SLAB_BASKETS), &bits));
  int64_t step = cs_min(bits.cols, 1 + (1 << 24) / (rows + 1));
  if (!cs_is_cpu(device)) cs_check(cs_host_scratch(CS_I32, rows, step, &block));
  for (int64_t slab = 0; slab < bits.cols; slab += step) {
    cs_array part = cs_cols(bits, slab, cs_min(step, bits.cols - slab));
    cs_array filled = cs_is_cpu(device) ? part : cs_cols(block, 0, part.cols);
    int64_t first = slab * CS_SLAB_BASKETS;
    cs_pack_baskets((cs_baskets){x.count - first, x.starts + first, x.items}, filled);
    if (!cs_is_cpu(device)) cs_check(cs_copy(device, part, filled));
    cs_check(cs_poll());
  }
  UNPROTECT(1);
  return result;
}

// Three numbers for each pair, or NULL if there are more than `most`.
CS_ENTRY(frequent_pairs) {
  int64_t lowest = cs_arg_count(args, "lowest"), highest = cs_arg_count(args, "highest"), found;
  int64_t min_count = cs_arg_count(args, "min_count"), most = cs_arg_count(args, "most");
  cs_require_agreement(lowest >= 1 && lowest <= highest && min_count >= 1);
  cs_array pairs = cs_host_array(spare_integers(3 * most), CS_I32, 3, most);
  cs_wanted_pairs wanted = {(int32_t)lowest, (int32_t)highest, (int32_t)min_count,
                            integers(args, "costs", highest)};
  cs_check(cs_frequent_pairs(arg_baskets(args, highest, true), wanted, pairs, &found));
  return found > most ? R_NilValue : integers_to_r(pairs.data.i32, 3 * found);
}

// The sets whose counts are unknown, grouped by their parents in the last level of `tree`.
static cs_itemsets group_sets(SEXP tree, cs_level sets) {
  int size = Rf_length(tree);
  cs_require_agreement(size >= 1 && size <= CS_LONGEST_PREFIX && sets.length < 1 << 30);
  int32_t *starts = spare_integers(sets.length + 1), *places = spare_integers(sets.length);
  int32_t *last = spare_integers(sets.length), total = 0;
  int64_t groups = 0;
  for (int64_t i = 0; i < sets.length; i++) {
    if (sets.counts && sets.counts[i] != CS_NA_INTEGER) continue;
    if (groups == 0 || sets.parents[i] != places[groups - 1]) {
      places[groups] = sets.parents[i];
      starts[groups++] = total;
    }
    last[total++] = sets.items[i] - 1;
  }
  starts[groups] = total;
  int32_t *prefixes = spare_integers(groups * size);
  for (int depth = size; depth-- > 0;) {
    const int32_t *parents = cs_arg_on_host(VECTOR_ELT(tree, depth), "parent", CS_I32).data.i32;
    const int32_t *items = cs_arg_on_host(VECTOR_ELT(tree, depth), "item", CS_I32).data.i32;
    for (int64_t g = 0; g < groups; g++) {
      prefixes[g * size + depth] = items[places[g] - 1] - 1;
      places[g] = parents[places[g] - 1];
    }
  }
  return (cs_itemsets){groups, size, prefixes, starts, last};
}

// Their counts in `bits`.
static int32_t *count_sets(SEXP args, cs_level sets) {
  cs_array bits = cs_arg_on_device(args, "bits", CS_I32);
  cs_require_agreement(bits.rows == cs_arg_count(args, "highest") * CS_SLAB_INTS);
  cs_itemsets grouped = group_sets(cs_arg(args, "tree"), sets);
  int64_t total = grouped.starts[grouped.groups];
  int32_t *counts = memset(spare_integers(total), 0, 4 * (size_t)total);
  cs_device *device = cs_current();
  if (total > 0 && cs_length(bits) > 0)
    cs_check(CS_OPS(device, apriori)->count(device, bits, grouped, counts));
  return counts;
}

CS_ENTRY(count_itemsets) {
  int64_t length = Rf_xlength(cs_arg(args, "item"));
  cs_level sets = {.length = length,
                   .parents = integers(args, "parent", length),
                   .items = integers(args, "item", length)};
  return integers_to_r(count_sets(args, sets), length);
}

// Given `bits`, it counts the candidates too, so that R never holds those that are not frequent.
CS_ENTRY(join_itemsets) {
  SEXP from = cs_arg(args, "level");
  cs_array subsets = cs_arg_on_host(from, "subsets", CS_I32);
  int64_t length = subsets.cols, size = subsets.rows + 1;
  cs_level level = {(int)subsets.rows,
                    length,
                    integers(from, "parent", length),
                    integers(from, "item", length),
                    integers(from, "count", length),
                    subsets.data.i32,
                    integers(from, "bound", length)};
  const int32_t *ends = cs_arg_on_host(args, "ends", CS_I32).data.i32;
  int64_t first = cs_arg_count(args, "first") - 1, end = cs_arg_count(args, "last"), room = 0;
  cs_require_agreement(level.size <= CS_LONGEST_PREFIX && first >= 0 && end <= length);
  for (int64_t i = first; i < end; i++) room += ends[level.parents[i]] - i - 1;
  cs_level out = {(int)size,
                  room,
                  spare_integers(room),
                  spare_integers(room),
                  spare_integers(room),
                  spare_integers(room * size),
                  spare_integers(room)};
  int32_t min_count = (int32_t)cs_arg_count(args, "min_count");
  cs_join_itemsets(level, ends, first, end, min_count, &out);
  if (cs_arg(args, "bits") != R_NilValue) cs_keep_frequent(&out, count_sets(args, out), min_count);

  SEXP result = PROTECT(CS_NEW_LIST("parent", "item", "count", "bound", "subsets"));
  const int32_t *fields[] = {out.parents, out.items, out.counts, out.bounds};
  for (int i = 0; i < 4; i++) SET_VECTOR_ELT(result, i, integers_to_r(fields[i], out.length));
  SET_VECTOR_ELT(result, 4, integers_to_r(out.subsets, size * out.length));
  Rf_setAttrib(VECTOR_ELT(result, 4), R_DimSymbol, PROTECT(cs_new_dim(size, out.length)));
  UNPROTECT(2);
  return result;
}
