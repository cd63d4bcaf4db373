// Walks the nested lists that a recorded step is given, which R is too slow to do at each replay.
#include "glue/arguments.h"
#include "glue/results.h"

typedef struct {
  SEXP nodes, items; // or NULL, to count them only
  double *forms;
  R_xlen_t node_count, item_count;
} walk;

// As is_branch() in R/record-values.R.
static bool is_branch(SEXP x, bool classed) {
  return (TYPEOF(x) == VECSXP || TYPEOF(x) == LISTSXP) &&
         (classed || !Rf_isObject(x) || Rf_inherits(x, "data.frame"));
}

static void visit(walk *w, SEXP x, bool classed) {
  R_CheckStack();
  if (w->nodes) {
    SET_VECTOR_ELT(w->nodes, w->node_count, x);
    w->forms[2 * w->node_count] = TYPEOF(x);
    w->forms[2 * w->node_count + 1] = Rf_isEnvironment(x) ? 0 : (double)Rf_xlength(x);
  }
  w->node_count++;
  if (!is_branch(x, classed)) {
    if (w->items) SET_VECTOR_ELT(w->items, w->item_count, x);
    w->item_count++;
  } else if (TYPEOF(x) == VECSXP) {
    for (R_xlen_t i = 0; i < Rf_xlength(x); i++) visit(w, VECTOR_ELT(x, i), classed);
  } else {
    for (; x != R_NilValue; x = CDR(x)) visit(w, CAR(x), classed);
  }
}

static void visit_arguments(walk *w, SEXP arguments, bool is_state) {
  for (R_xlen_t i = 0; i < Rf_xlength(arguments); i++)
    visit(w, VECTOR_ELT(arguments, i), is_state && i == 0);
}

// The `items` of a list of `arguments`, as split_arguments() has them; their `nodes`, which are the
// branches too; and the `forms` of those, a type and a length for each.
CS_ENTRY(flatten_arguments) {
  SEXP arguments = cs_arg(args, "arguments");
  bool is_state = cs_arg_flag(args, "is_state");
  cs_require_agreement(TYPEOF(arguments) == VECSXP);
  walk counts = {0}, w = {0};
  visit_arguments(&counts, arguments, is_state);
  SEXP result = PROTECT(CS_NEW_LIST("items", "nodes", "forms"));
  w.items = SET_VECTOR_ELT(result, 0, Rf_allocVector(VECSXP, counts.item_count));
  w.nodes = SET_VECTOR_ELT(result, 1, Rf_allocVector(VECSXP, counts.node_count));
  w.forms = REAL(SET_VECTOR_ELT(result, 2, Rf_allocVector(REALSXP, 2 * counts.node_count)));
  visit_arguments(&w, arguments, is_state);
  UNPROTECT(1);
  return result;
}
