// Entries for a round of training a support vector machine. Each takes plain vectors that hold the
// variables of several problems end to end, and those problems' `size` and `split`.
#include "methods/svm.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/results.h"

typedef struct {
  int64_t count, variables;
  const int32_t *size, *split;
  int sides;
} problem_list;

static cs_pointer host_vector(SEXP args, const char *name, cs_type type, int64_t length) {
  cs_array x = cs_arg_on_host(args, name, type);
  cs_require_agreement(cs_length(x) == length);
  return x.data;
}

static problem_list problems_of(SEXP args) {
  problem_list list = {.count = Rf_xlength(cs_arg(args, "size")),
                       .sides = cs_arg_flag(args, "by_side") ? 2 : 1};
  list.size = host_vector(args, "size", CS_I32, list.count).i32;
  list.split = host_vector(args, "split", CS_I32, list.count).i32;
  for (int64_t i = 0; i < list.count; list.variables += list.size[i++])
    cs_require_agreement(list.size[i] > 0 && list.split[i] >= 0 && list.split[i] <= list.size[i]);
  return list;
}

// Before the first problem: see next_state().
static cs_svm_state state_of(SEXP args, problem_list list) {
  return (cs_svm_state){.bound = host_vector(args, "bound", CS_F64, list.variables).f64,
                        .coefficients = host_vector(args, "beta", CS_F64, list.variables).f64,
                        .gradient = host_vector(args, "gradient", CS_F64, list.variables).f64,
                        .linear = host_vector(args, "linear", CS_F64, list.variables).f64,
                        .sides = list.sides};
}

static void next_state(cs_svm_state *state, problem_list list, int64_t problem) {
  state->bound += state->size, state->coefficients += state->size;
  state->gradient += state->size, state->linear += state->size;
  state->size = list.size[problem];
  state->split = list.split[problem];
}

// A column for each problem, with the fields of cs_svm_standing.
CS_ENTRY(svm_assess) {
  problem_list list = problems_of(args);
  cs_svm_state state = state_of(args, list);
  cs_array out;
  SEXP result = cs_new_matrix(REALSXP, sizeof(cs_svm_standing) / sizeof(double), list.count, &out);
  cs_svm_standing *standings = out.data.raw;
  for (int64_t i = 0; i < list.count; i++) {
    next_state(&state, list, i);
    standings[i] = cs_svm_assess(state);
  }
  return result;
}

// `chosen` has, for each problem, its variables from 1.
CS_ENTRY(svm_choose) {
  problem_list list = problems_of(args);
  cs_svm_state state = state_of(args, list);
  int64_t most = cs_arg_count(args, "most");
  cs_require_agreement(most >= 8 && most <= CS_SVM_MOST);
  cs_array ages, chosen, out;
  SEXP result = PROTECT(CS_NEW_LIST("chosen", "ages"));
  SEXP sets = SET_VECTOR_ELT(result, 0, Rf_allocVector(VECSXP, (R_xlen_t)list.count));
  SET_VECTOR_ELT(result, 1, cs_new_vector(INTSXP, list.variables, &ages));
  memcpy(ages.data.raw, host_vector(args, "ages", CS_I32, ages.rows).raw, (size_t)cs_bytes(ages));
  cs_check(cs_host_scratch(CS_I32, most, 1, &chosen));
  for (int64_t i = 0, first = 0, count; i < list.count; first += list.size[i++]) {
    next_state(&state, list, i);
    cs_check(cs_svm_choose(state, ages.data.i32 + first, most, chosen.data.i32, &count));
    SET_VECTOR_ELT(sets, i, cs_new_vector(INTSXP, count, &out));
    for (int64_t j = 0; j < count; j++) out.data.i32[j] = chosen.data.i32[j] + 1;
  }
  UNPROTECT(1);
  return result;
}

// `kernels` is a list of one matrix for all problems, or one for each. `rows` has a column for each
// problem: where its sides start, from 0.
static void describe_subproblems(SEXP args, problem_list list, cs_type type, cs_svm_job *job) {
  SEXP kernels = cs_arg(args, "kernels");
  bool is_shared = Rf_xlength(kernels) == 1;
  cs_require_agreement(TYPEOF(kernels) == VECSXP &&
                       (is_shared || Rf_xlength(kernels) == list.count));
  const int32_t *rows = host_vector(args, "rows", CS_I32, 2 * list.count).i32;
  const double *target = host_vector(args, "target", CS_F64, list.count).f64;
  cs_array room;
  cs_check(cs_host_scratch(CS_U8, sizeof(cs_subproblem), list.count, &room));
  cs_subproblem *problems = room.data.raw;
  for (int64_t i = 0, first = 0; i < list.count; first += list.size[i++], rows += 2) {
    cs_array kernel = cs_array_of(VECTOR_ELT(kernels, is_shared ? 0 : i));
    int32_t size = list.size[i], split = list.split[i];
    cs_require_agreement(kernel.type == type && cs_is_reachable(cs_current(), kernel) &&
                         kernel.rows == kernel.cols && size <= CS_SVM_MOST && rows[0] >= 0 &&
                         rows[1] >= 0 && rows[0] <= kernel.rows - split &&
                         rows[1] <= kernel.rows - (size - split));
    problems[i] = (cs_subproblem){kernel.data.raw, kernel.stride,      first,    size,
                                  split,           {rows[0], rows[1]}, target[i]};
    if (size > job->largest) job->largest = size;
  }
  job->problems = problems;
}

static cs_array writable_copy(SEXP args, const char *name, cs_type type, int64_t length) {
  cs_array x = cs_host_array(host_vector(args, name, CS_F64, length).raw, CS_F64, length, 1);
  cs_check(cs_clone(cs_current(), x, type, &x));
  return x;
}

static SEXP plain_copy(cs_array x) {
  cs_array out;
  SEXP result = PROTECT(cs_new_vector(REALSXP, x.rows, &out));
  cs_check(cs_copy(cs_current(), out, x));
  UNPROTECT(1);
  return result;
}

CS_ENTRY(svm_descend) {
  cs_device *device = cs_current();
  problem_list list = problems_of(args);
  cs_type type = cs_arg_precision(args, "precision");
  cs_svm_job job = {.count = list.count,
                    .sides = list.sides,
                    .most_steps = (int32_t)cs_min(cs_arg_count(args, "steps"), INT32_MAX),
                    .bound = cs_arg_on_device(args, "bound", CS_F64),
                    .coefficients = writable_copy(args, "beta", CS_F64, list.variables),
                    .gradient = writable_copy(args, "gradient", type, list.variables)};
  cs_require_agreement(list.count > 0 && cs_length(job.bound) == list.variables);
  describe_subproblems(args, list, type, &job);
  cs_check(CS_OPS(device, svm)->descend(device, &job));
  SEXP result = PROTECT(CS_NEW_LIST("beta", "gradient"));
  SET_VECTOR_ELT(result, 0, plain_copy(job.coefficients));
  SET_VECTOR_ELT(result, 1, plain_copy(job.gradient));
  UNPROTECT(1);
  return result;
}
