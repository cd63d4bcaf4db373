// Entries for self-organising maps. hold_rows() opens the data and calls R, which may make any
// number of sweeps over them until it returns. R has `codes` as rows, in the data's coordinates.
#include "methods/som.h"

#include "core/host.h"
#include "core/scope.h"
#include "core/select.h"
#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/kmeans.h"
#include "glue/results.h"

typedef struct {
  cs_cluster_data data;
  int64_t spare; // bytes, once the data were open
} held_rows;

// Returns `f(held)`.
CS_ENTRY(hold_rows) {
  held_rows held;
  cs_arg_cluster_data(args, CS_FOR_KMEANS, &held.data);
  held.spare = cs_spare_bytes(&held.data);
  SEXP pointer = PROTECT(R_MakeExternalPtr(&held, R_NilValue, R_NilValue)), result;
  cs_status status = cs_callback(Rf_lang2(cs_arg(args, "f"), pointer), &result);
  R_ClearExternalPtr(pointer);
  UNPROTECT(1);
  cs_check(status);
  return result;
}

static const held_rows *arg_held(SEXP args) {
  SEXP pointer = cs_arg(args, "held");
  const held_rows *held = TYPEOF(pointer) == EXTPTRSXP ? R_ExternalPtrAddr(pointer) : NULL;
  if (!held || held->data.device != cs_current())
    cs_abort(CS_ERROR_INTERNAL, "The rows of a map are no longer on the device in use.");
  // A sweep cuts its slices to the spare memory, which R's garbage would use up.
  if (cs_spare_bytes(&held->data) < held->spare / 2) cs_check(cs_host.collect(true));
  return held;
}

static cs_array arg_codes(SEXP args, const cs_cluster_data *data) {
  cs_array rows = cs_arg_array(args, "codes"), codes;
  cs_require_agreement(rows.cols == data->dim);
  cs_check(cs_fetch(data->device, rows, CS_F64, data->shifted ? data->shift : NULL, &rows));
  cs_check(cs_scratch(data->device, CS_F64, rows.cols, rows.rows, &codes));
  cs_check(cs_transpose(data->device, codes, rows));
  return codes;
}

static SEXP codes_to_r(const cs_cluster_data *data, cs_array codes) {
  cs_array rows, result, back;
  cs_check(cs_host_scratch(CS_F64, data->dim, 1, &back));
  for (int64_t col = 0; col < data->dim; col++) back.data.f64[col] = -data->shift[col];
  cs_check(cs_scratch(data->device, CS_F64, codes.cols, codes.rows, &rows));
  cs_check(cs_transpose(data->device, rows, codes));
  SEXP matrix = PROTECT(cs_new_gpu_matrix(CS_F64, rows.rows, rows.cols, &result));
  cs_check(cs_copy_centred(data->device, result, rows, data->shifted ? back.data.f64 : NULL));
  UNPROTECT(1);
  return matrix;
}

CS_ENTRY(unit_means) {
  const cs_cluster_data *data = &arg_held(args)->data;
  cs_array codes = arg_codes(args, data), means, weights;
  cs_check(cs_scratch(data->device, CS_F64, codes.rows, codes.cols, &means));
  SEXP result = PROTECT(CS_NEW_LIST("weights", "means"));
  SET_VECTOR_ELT(result, 0, cs_new_gpu_vector(CS_F64, codes.cols, &weights));
  cs_check(cs_unit_means(data, codes, means, weights));
  SET_VECTOR_ELT(result, 1, codes_to_r(data, means));
  UNPROTECT(1);
  return result;
}

// On the device if it has ample room for these, and for what R makes of them.
static SEXP new_row_vector(const held_rows *held, cs_type type, cs_array *view) {
  int64_t rows = held->data.rows;
  if (!held->data.streamed && held->spare > 128 * rows) return cs_new_gpu_vector(type, rows, view);
  return cs_new_vector(type == CS_I32 ? INTSXP : REALSXP, rows, view);
}

// Units count from 0.
CS_ENTRY(place_rows) {
  const held_rows *held = arg_held(args);
  cs_array codes = arg_codes(args, &held->data);
  cs_placed_rows placed;
  SEXP result = PROTECT(CS_NEW_LIST("nearest", "second", "squares"));
  SET_VECTOR_ELT(result, 0, new_row_vector(held, CS_I32, &placed.nearest));
  SET_VECTOR_ELT(result, 1, new_row_vector(held, CS_I32, &placed.second));
  SET_VECTOR_ELT(result, 2, new_row_vector(held, CS_F64, &placed.squares));
  cs_check(cs_place_rows(&held->data, codes, placed));
  UNPROTECT(1);
  return result;
}
