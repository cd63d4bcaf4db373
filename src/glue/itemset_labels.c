// Labels of itemsets, such as "{bread,milk}". R takes far longer to make a million strings than the
// search takes to find them, so they are made when first read, and a subset stays unmade.
// data1 is the list of the fields below, until data2 has the strings.
#include "glue/itemset_labels.h"

#include "glue/arguments.h"

#include <R_ext/Altrep.h>

// TREE is a list of levels, as in methods/apriori.h. NODES are places in all of its levels, one
// after another. NAMES are in UTF-8 and in the labels' order, in which RANKS has each item's place.
enum { TREE, NODES, NAMES, RANKS, FIELDS };

static R_altrep_class_t labels_class;

typedef struct {
  const int *parents, *items;
  R_xlen_t before; // nodes in the levels above
} tree_level;

static tree_level *read_levels(SEXP tree) {
  tree_level *levels = (tree_level *)R_alloc((size_t)Rf_length(tree) + 1, sizeof *levels);
  levels[0].before = 0;
  for (int k = 0; k < Rf_length(tree); k++) {
    SEXP items = cs_arg(VECTOR_ELT(tree, k), "item");
    levels[k].items = INTEGER_RO(items);
    levels[k].parents = INTEGER_RO(cs_arg(VECTOR_ELT(tree, k), "parent"));
    levels[k + 1].before = levels[k].before + Rf_xlength(items);
  }
  return levels;
}

// Writes the ranks of a node's items in ascending order, and returns how many there are.
static int sorted_ranks(const tree_level *levels, const int *ranks, R_xlen_t node, int *out) {
  int size = 1;
  while (node > levels[size].before) size++;
  node -= levels[size - 1].before;
  for (int done = 0; done < size; done++) {
    tree_level level = levels[size - 1 - done];
    int rank = ranks[level.items[node - 1] - 1], j = done;
    for (; j > 0 && out[j - 1] > rank; j--) out[j] = out[j - 1];
    out[j] = rank;
    node = level.parents[node - 1];
  }
  return size;
}

static SEXP make_labels(SEXP fields) {
  const void *mark = vmaxget();
  const tree_level *levels = read_levels(VECTOR_ELT(fields, TREE));
  const int *nodes = INTEGER_RO(VECTOR_ELT(fields, NODES));
  const int *ranks = INTEGER_RO(VECTOR_ELT(fields, RANKS));
  SEXP names = VECTOR_ELT(fields, NAMES);
  size_t room = 2;
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) room += (size_t)LENGTH(STRING_ELT(names, i)) + 1;
  char *text = R_alloc(room, 1);
  int *members = (int *)R_alloc((size_t)Rf_length(VECTOR_ELT(fields, TREE)) + 1, sizeof(int));
  R_xlen_t count = Rf_xlength(VECTOR_ELT(fields, NODES));
  SEXP labels = PROTECT(Rf_allocVector(STRSXP, count));
  for (R_xlen_t i = 0; i < count; i++) {
    int size = sorted_ranks(levels, ranks, nodes[i], members), length = 0;
    for (int j = 0; j < size; j++) {
      SEXP name = STRING_ELT(names, members[j] - 1);
      text[length++] = j == 0 ? '{' : ',';
      memcpy(text + length, CHAR(name), (size_t)LENGTH(name));
      length += LENGTH(name);
    }
    text[length++] = '}';
    SET_STRING_ELT(labels, i, Rf_mkCharLenCE(text, length, CE_UTF8));
  }
  vmaxset(mark);
  UNPROTECT(1);
  return labels;
}

static bool is_made(SEXP x) { return R_altrep_data2(x) != R_NilValue; }

static SEXP made(SEXP x) {
  if (!is_made(x)) {
    R_set_altrep_data2(x, make_labels(R_altrep_data1(PROTECT(x))));
    R_set_altrep_data1(x, R_NilValue);
    UNPROTECT(1);
  }
  return R_altrep_data2(x);
}

static R_xlen_t length_method(SEXP x) {
  return Rf_xlength(is_made(x) ? R_altrep_data2(x) : VECTOR_ELT(R_altrep_data1(x), NODES));
}

static SEXP duplicate_method(SEXP x, Rboolean deep) {
  (void)deep;
  return is_made(x) ? Rf_duplicate(made(x))
                    : R_new_altrep(labels_class, R_altrep_data1(x), R_NilValue);
}

// NULL leaves the subset to R.
static SEXP subset_method(SEXP x, SEXP index, SEXP call) {
  (void)call;
  if (is_made(x) || TYPEOF(index) != INTSXP) return NULL;
  const int *places = INTEGER_RO(index);
  R_xlen_t count = Rf_xlength(index), length = length_method(x);
  for (R_xlen_t i = 0; i < count; i++)
    if (places[i] < 1 || places[i] > length) return NULL;
  SEXP fields = PROTECT(Rf_shallow_duplicate(R_altrep_data1(x)));
  SEXP chosen = PROTECT(Rf_allocVector(INTSXP, count));
  const int *nodes = INTEGER_RO(VECTOR_ELT(fields, NODES));
  for (R_xlen_t i = 0; i < count; i++) INTEGER(chosen)[i] = nodes[places[i] - 1];
  SET_VECTOR_ELT(fields, NODES, chosen);
  SEXP result = R_new_altrep(labels_class, fields, R_NilValue);
  UNPROTECT(2);
  return result;
}

static void *dataptr_method(SEXP x, Rboolean writeable) {
  (void)writeable;
  return (void *)STRING_PTR_RO(made(x));
}

static SEXP elt_method(SEXP x, R_xlen_t i) { return STRING_ELT(made(x), i); }

static void set_elt_method(SEXP x, R_xlen_t i, SEXP label) {
  PROTECT(label);
  SET_STRING_ELT(made(x), i, label);
  UNPROTECT(1);
}

void cs_itemset_labels_init(DllInfo *dll) {
  labels_class = R_make_altstring_class("gpu_itemset_labels", "cudastat", dll);
  R_set_altrep_Length_method(labels_class, length_method);
  R_set_altrep_Duplicate_method(labels_class, duplicate_method);
  R_set_altvec_Extract_subset_method(labels_class, subset_method);
  R_set_altvec_Dataptr_method(labels_class, dataptr_method);
  R_set_altstring_Elt_method(labels_class, elt_method);
  R_set_altstring_Set_elt_method(labels_class, set_elt_method);
}

CS_ENTRY(itemset_labels) {
  static const char *const names[] = {"tree", "nodes", "names", "ranks"};
  static const int types[] = {VECSXP, INTSXP, STRSXP, INTSXP};
  SEXP fields = PROTECT(Rf_allocVector(VECSXP, FIELDS));
  for (int i = 0; i < FIELDS; i++) {
    SET_VECTOR_ELT(fields, i, cs_arg(args, names[i]));
    cs_require_agreement((int)TYPEOF(VECTOR_ELT(fields, i)) == types[i]);
  }
  SEXP x = R_new_altrep(labels_class, fields, R_NilValue);
  UNPROTECT(1);
  return x;
}
