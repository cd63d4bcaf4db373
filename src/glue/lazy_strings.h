// Character vectors that are made when first read, from a list of fields.
#ifndef CS_GLUE_LAZY_STRINGS_H
#define CS_GLUE_LAZY_STRINGS_H

#include "glue/call.h"

#include <R_ext/Rdynload.h>

typedef struct {
  SEXP (*make)(SEXP fields);
  // The field that has an element for each string. If it holds plain integers, and the others do
  // not depend on it, `is_selectable` lets a subset of the strings stay unmade.
  int index;
  bool is_selectable;
} cs_string_maker;

void cs_lazy_strings_init(DllInfo *dll);

// `maker` must last, and `fields` must not change.
SEXP cs_lazy_strings(const cs_string_maker *maker, SEXP fields);

#endif
