#ifndef CS_GLUE_ITEMSET_LABELS_H
#define CS_GLUE_ITEMSET_LABELS_H

#include "glue/call.h"

#include <R_ext/Rdynload.h>

void cs_itemset_labels_init(DllInfo *dll);

#endif
