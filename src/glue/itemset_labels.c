// Labels of itemsets, such as "{bread,milk}". R takes far longer to make a million strings than the
// search takes to find them, so they are made when first read, and a subset stays unmade.
#include "glue/arguments.h"
#include "glue/lazy_strings.h"

// TREE is a list of levels, as in methods/apriori.h. NODES are places in all of its levels, one
// after another. NAMES are in UTF-8 and in the labels' order, in which RANKS has each item's place.
enum { TREE, NODES, NAMES, RANKS, FIELDS };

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

CS_ENTRY(itemset_labels) {
  static const cs_string_maker maker = {make_labels, NODES, .is_selectable = true};
  static const char *const names[] = {"tree", "nodes", "names", "ranks"};
  static const int types[] = {VECSXP, INTSXP, STRSXP, INTSXP};
  SEXP fields = PROTECT(Rf_allocVector(VECSXP, FIELDS));
  for (int i = 0; i < FIELDS; i++) {
    SET_VECTOR_ELT(fields, i, cs_arg(args, names[i]));
    cs_require_agreement((int)TYPEOF(VECTOR_ELT(fields, i)) == types[i]);
  }
  SEXP x = cs_lazy_strings(&maker, fields);
  UNPROTECT(1);
  return x;
}
