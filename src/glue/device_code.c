#include "glue/device_code.h"

#include "glue/arguments.h"
#include "glue/call.h"
#include "glue/device.h"

static cs_status tell(const char *function, const cs_device_code *programs, int count,
                      const char *architecture) {
  const char *names[] = {"file", "name", "options", "generated", ""};
  SEXP columns = PROTECT(Rf_mkNamed(VECSXP, names));
  for (int j = 0; j < 4; j++) SET_VECTOR_ELT(columns, j, Rf_allocVector(STRSXP, count));
  for (int i = 0; i < count; i++) {
    const cs_device_code *p = &programs[i];
    const char *fields[] = {p->file, p->name, p->options, p->generated ? p->generated : ""};
    for (int j = 0; j < 4; j++) SET_STRING_ELT(VECTOR_ELT(columns, j), i, Rf_mkChar(fields[j]));
  }
  SEXP target = PROTECT(Rf_mkString(architecture));
  cs_status status = cs_callback(Rf_lang3(Rf_install(function), columns, target), NULL);
  UNPROTECT(2);
  return status;
}

cs_status cs_foresee(cs_device_code missed, const char *architecture) {
  return tell("foresee_kernels", &missed, 1, architecture);
}

cs_status cs_find_help(const cs_device_code *missing, int count, const char *architecture) {
  return tell("start_compilers", missing, count, architecture);
}

CS_ENTRY(compile_together) {
  const char **files = cs_strings_of(cs_arg(args, "file")),
             **names = cs_strings_of(cs_arg(args, "name")),
             **options = cs_strings_of(cs_arg(args, "options")),
             **generated = cs_strings_of(cs_arg(args, "generated"));
  int count = Rf_length(cs_arg(args, "file"));
  cs_device_code *programs = (cs_device_code *)R_alloc((size_t)count, sizeof *programs);
  for (int i = 0; i < count; i++)
    programs[i] =
        (cs_device_code){files[i], options[i], *generated[i] ? generated[i] : NULL, names[i]};
  cs_check(cs_require_compiler()->compile_together(programs, count,
                                                   cs_arg_string(args, "architecture")));
  return R_NilValue;
}
