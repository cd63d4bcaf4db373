// Registers every CS_ENTRY of src/glue, from the list that configure writes.
#include "glue/altrep.h"
#include "glue/complex_altrep.h"
#include "glue/lazy_strings.h"
#include "glue/mask.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#define ENTRY(name) SEXP ffi_##name(SEXP args);
#include "generated/entries.h"
#undef ENTRY

#define ENTRY(name) {"ffi_" #name, (DL_FUNC)(void (*)(void))ffi_##name, 1},
static const R_CallMethodDef entries[] = {
#include "generated/entries.h"
    {NULL, NULL, 0}};

static const R_ExternalMethodDef frame_entries[] = {
    {"ffi_run_body", (DL_FUNC)(void (*)(void))ffi_run_body, 1},
    {"ffi_has_class", (DL_FUNC)(void (*)(void))ffi_has_class, 2},
    {NULL, NULL, 0}};

attribute_visible void R_init_cudastat(DllInfo *dll) {
  R_registerRoutines(dll, NULL, entries, NULL, frame_entries);
  R_useDynamicSymbols(dll, FALSE);
  R_forceSymbols(dll, TRUE);
  cs_glue_init();
  cs_altrep_init(dll);
  cs_complex_altrep_init(dll);
  cs_lazy_strings_init(dll);
}
