#include "glue/sparse.h"

#include "glue/altrep.h"
#include "glue/linalg.h"

static bool are_valid_indices(cs_array starts, cs_array columns, int64_t cols) {
  bool valid = starts.data.i32[0] == 0 && starts.data.i32[starts.rows - 1] == columns.rows;
  for (int64_t i = 1; i < starts.rows; i++) valid &= starts.data.i32[i - 1] <= starts.data.i32[i];
  for (int64_t k = 0; k < columns.rows; k++)
    valid &= columns.data.i32[k] >= 0 && columns.data.i32[k] < cols;
  return valid;
}

cs_sparse cs_sparse_of(SEXP parts, cs_type type) {
  cs_sparse a = {.cols = cs_arg_count(parts, "cols"),
                 .starts = cs_arg_on_device(parts, "starts", CS_I32),
                 .columns = cs_arg_on_device(parts, "columns", CS_I32),
                 .values = cs_arg_on_device(parts, "values", type)};
  a.rows = a.starts.rows - 1;
  cs_require_shape(a.rows >= 0 && a.starts.cols == 1 && a.columns.cols == 1 && a.values.cols == 1 &&
                   a.columns.rows == a.values.rows);
  if (!cs_value_held(cs_arg(parts, "starts")) || !cs_value_held(cs_arg(parts, "columns")))
    cs_require_shape(are_valid_indices(cs_arg_on_host(parts, "starts", CS_I32),
                                       cs_arg_on_host(parts, "columns", CS_I32), a.cols));
  return a;
}

CS_ENTRY(sparse_product) {
  cs_type type = cs_arg_precision(args, "precision");
  cs_sparse a = cs_sparse_of(cs_arg(args, "a"), type);
  cs_array x = cs_arg_on_device(args, "x", type), y;
  cs_require_shape(x.rows == a.cols);
  SEXP result = PROTECT(cs_new_gpu_matrix(type, a.rows, x.cols, &y));
  cs_check(cs_sparse_multiply(cs_current(), &a, y, x));
  UNPROTECT(1);
  return result;
}
