#ifndef CS_GLUE_SELECTED_NAMES_H
#define CS_GLUE_SELECTED_NAMES_H

#include "glue/call.h"

#include <R_ext/Rdynload.h>

void cs_selected_names_init(DllInfo *dll);

#endif
