// Entries that put arrays together.
#include "core/scope.h"
#include "core/select.h"
#include "core/transfer.h"
#include "glue/altrep.h"
#include "glue/arguments.h"
#include "glue/array.h"
#include "glue/results.h"

// Fills a block of a matrix with `part`, recycled.
static cs_status fill_block(cs_device *device, cs_array block, cs_array part) {
  if (cs_length(block) == 0) return CS_OK;
  if (cs_is_packed(block) && cs_length(block) == cs_length(part))
    return cs_copy(device, block, part);
  cs_scope scope = cs_scope_open();
  cs_selection all = {0};
  cs_append_axis(&all, (cs_axis){.count = block.rows, .stride = 1});
  cs_append_axis(&all, (cs_axis){.count = block.cols, .stride = block.stride});
  CS_TRY(cs_fetch(device, part, block.type, NULL, &part));
  CS_TRY(cs_scatter(device, block, all, part));
  cs_scope_close(scope);
  return CS_OK;
}

// Each of `parts` fills its number of `sizes` of rows, or of columns, that are `across` long.
static cs_value *bound(SEXP parts, cs_array sizes, int64_t across, bool by_row, cs_type type) {
  int64_t along = 0;
  for (int64_t i = 0; i < sizes.rows; i++) along += sizes.data.i64[i];
  cs_value *value;
  cs_check(cs_scratch_value(cs_current(), type, along * across, &value));
  cs_array to = cs_reshape(value->array, by_row ? along : across, by_row ? across : along);
  for (int64_t i = 0, first = 0; i < sizes.rows; first += sizes.data.i64[i++]) {
    cs_array block = (by_row ? cs_rows : cs_cols)(to, first, sizes.data.i64[i]);
    cs_check(fill_block(value->device, block, cs_array_of(VECTOR_ELT(parts, i))));
  }
  return value;
}

CS_ENTRY(bind) {
  bool logical;
  cs_type type = cs_arg_storage(args, &logical);
  cs_value *value = bound(cs_arg(args, "parts"), cs_arg_on_host(args, "sizes", CS_I64),
                          cs_arg_count(args, "across"), cs_arg_flag(args, "by_row"), type);
  return cs_wrap_shaped(value, logical, args);
}

static bool is_bare_matrix(SEXP x) {
  return cs_value_held(x) && Rf_inherits(x, "gpu_matrix") && Rf_isMatrix(x) && Rf_xlength(x) > 0 &&
         Rf_getAttrib(x, R_DimNamesSymbol) == R_NilValue;
}

// Binds device matrices of one type and without names, for which R's checks would cost as much as
// the work. It gives NULL for anything else.
CS_ENTRY(quick_bind) {
  SEXP parts = cs_arg(args, "parts");
  bool by_row = cs_arg_flag(args, "by_row");
  if (Rf_length(parts) == 0 || !is_bare_matrix(VECTOR_ELT(parts, 0))) return R_NilValue;
  SEXP model = VECTOR_ELT(parts, 0);
  int64_t across = (by_row ? Rf_ncols : Rf_nrows)(model), along = 0;
  cs_array sizes;
  cs_check(cs_host_scratch(CS_I64, Rf_length(parts), 1, &sizes));
  for (int i = 0; i < sizes.rows; i++) {
    SEXP x = VECTOR_ELT(parts, i);
    if (!is_bare_matrix(x) || TYPEOF(x) != TYPEOF(model) || cs_type_of(x) != cs_type_of(model) ||
        (by_row ? Rf_ncols : Rf_nrows)(x) != across)
      return R_NilValue;
    along += sizes.data.i64[i] = Rf_xlength(x) / across;
  }
  if (along > INT32_MAX) return R_NilValue;
  cs_value *value = bound(parts, sizes, across, by_row, cs_type_of(model));
  SEXP dim = by_row ? cs_new_dim(along, across) : cs_new_dim(across, along);
  return cs_wrap(value, TYPEOF(model) == LGLSXP, dim);
}
