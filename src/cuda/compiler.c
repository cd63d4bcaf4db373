#include "cuda/compiler.h"

#include "core/host.h"
#include "core/scope.h"
#include "cuda/cache.h"
#include "cuda/nvidia.h"

#include <stdio.h>

enum { MAX_PATH_TEXT = 4200, MAX_OPTIONS = 64, MAX_INCLUDE_DEPTH = 12 };

// Where a quoted #include is looked for, under the installed package.
static const char *const folders[] = {"cuda", "include", "include/cudastat", ".", "maths"};
enum { FOLDERS = sizeof folders / sizeof *folders };

static bool read_source(const char *name, int length, cs_array *text) {
  for (int i = 0; i < FOLDERS; i++) {
    char path[MAX_PATH_TEXT];
    snprintf(path, sizeof path, "%s/%s/%.*s", cs_host.package_dir, folders[i], length, name);
    if (cs_read_file(path, text)) return true;
  }
  return false;
}

static cs_status read_program(cs_program program, const char **source) {
  cs_array text;
  if (!read_source(program.file, (int)strlen(program.file), &text))
    return cs_fail(CS_ERROR_COMPILE, "Cannot read %s/cuda/%s: reinstall cudastat.",
                   cs_host.package_dir, program.file);
  *source = text.data.raw;
  return CS_OK;
}

// Hashes a text and, in turn, the package's files that it includes.
static uint64_t hash_source(uint64_t hash, const char *text, int depth) {
  static const char directive[] = "#include \"";
  hash = cs_hash_text(hash, text);
  while (depth < MAX_INCLUDE_DEPTH && (text = strstr(text, directive))) {
    text += sizeof directive - 1;
    cs_scope scope = cs_scope_open();
    cs_array included;
    if (read_source(text, (int)strcspn(text, "\""), &included))
      hash = hash_source(hash, included.data.raw, depth + 1);
    cs_scope_close(scope);
  }
  return hash;
}

static cs_status nvrtc_status(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return CS_OK;
  return cs_fail(CS_ERROR_COMPILE, "NVRTC reports %s.", nvrtcGetErrorString(result));
}

int cs_compiler_version(void) {
  int major, minor;
  if (!cs_cuda_is_loaded(CS_CUDA_COMPILER) || nvrtcVersion(&major, &minor) != NVRTC_SUCCESS)
    return 0;
  return 1000 * major + 10 * minor;
}

cs_status cs_choose_architecture(int capability, bool needs_ptx, cs_architecture *out) {
  int count, newest = 0;
  cs_array known;
  CS_TRY(nvrtc_status(nvrtcGetNumSupportedArchs(&count)));
  CS_TRY(cs_host_scratch(CS_I32, count, 1, &known));
  CS_TRY(nvrtc_status(nvrtcGetSupportedArchs(known.data.i32)));
  for (int i = 0; i < count; i++)
    if (known.data.i32[i] <= capability && known.data.i32[i] > newest) newest = known.data.i32[i];
  if (newest == 0) return cs_fail(CS_ERROR_DEVICE, "This NVRTC cannot compile for so old a card.");
  snprintf(out->name, sizeof out->name, "%s_%d",
           needs_ptx || newest < capability ? "compute" : "sm", newest % 1000);
  return CS_OK;
}

static void destroy(void *resource) {
  nvrtcProgram handle = resource;
  nvrtcDestroyProgram(&handle);
}

static cs_status read_output(nvrtcProgram handle, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                             nvrtcResult (*get)(nvrtcProgram, char *), cs_array *bytes) {
  size_t size;
  CS_TRY(nvrtc_status(get_size(handle, &size)));
  CS_TRY(cs_host_scratch(CS_U8, (int64_t)size, 1, bytes));
  return nvrtc_status(get(handle, bytes->data.raw));
}

// What the driver loads.
static cs_status read_image(nvrtcProgram handle, const char *architecture, cs_array *image) {
  if (strncmp(architecture, "compute_", strlen("compute_")) == 0)
    return read_output(handle, nvrtcGetPTXSize, nvrtcGetPTX, image);
  return read_output(handle, nvrtcGetCUBINSize, nvrtcGetCUBIN, image);
}

// Compiles with the package's own options and then at most MAX_OPTIONS more.
static nvrtcResult run_nvrtc(nvrtcProgram handle, const char *architecture, const char *const *more,
                             int more_count) {
  char target[48], includes[FOLDERS][MAX_PATH_TEXT];
  const char *options[2 + FOLDERS + MAX_OPTIONS] = {target, "--std=c++17"};
  int count = 2;
  if (more_count > MAX_OPTIONS) return NVRTC_ERROR_INVALID_OPTION;
  snprintf(target, sizeof target, "--gpu-architecture=%s", architecture);
  for (int i = 0; i < FOLDERS; i++) {
    snprintf(includes[i], MAX_PATH_TEXT, "--include-path=%s/%s", cs_host.package_dir, folders[i]);
    options[count++] = includes[i];
  }
  for (int i = 0; i < more_count; i++) options[count++] = more[i];
  return nvrtcCompileProgram(handle, count, options);
}

static cs_status build_program(nvrtcProgram handle, cs_program program, const char *architecture) {
  char words[CS_MAX_OPTIONS_TEXT], *rest;
  const char *options[CS_MAX_OPTIONS_TEXT / 2];
  int count = 0;
  snprintf(words, sizeof words, "%s", program.options);
  for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
    options[count++] = word;
  nvrtcResult result = run_nvrtc(handle, architecture, options, count);
  if (result == NVRTC_SUCCESS) return CS_OK;
  cs_array log;
  CS_TRY(read_output(handle, nvrtcGetProgramLogSize, nvrtcGetProgramLog, &log));
  return cs_fail(CS_ERROR_COMPILE, "Cannot compile %s with \"%s\" (%s):\n%s", program.file,
                 program.options, nvrtcGetErrorString(result), (const char *)log.data.raw);
}

static cs_status compile(cs_program program, const char *architecture, cs_array *cubin) {
  const char *source, *header = "generated.cuh";
  CS_TRY(read_program(program, &source));
  nvrtcProgram handle;
  CS_TRY(nvrtc_status(nvrtcCreateProgram(&handle, source, program.file, program.generated ? 1 : 0,
                                         &program.generated, &header)));
  CS_TRY(cs_defer(destroy, handle));
  CS_TRY(build_program(handle, program, architecture));
  return read_image(handle, architecture, cubin);
}

cs_status cs_compile_cached(cs_program program, const char *architecture, cs_array *cubin) {
  const char *source;
  int version[2];
  CS_TRY(read_program(program, &source));
  CS_TRY(nvrtc_status(nvrtcVersion(&version[0], &version[1])));
  uint64_t key = cs_hash(CS_HASH_START, cs_host_array(version, CS_I32, 2, 1));
  key = cs_hash_text(cs_hash_text(key, architecture), program.options);
  key = hash_source(hash_source(key, source, 0), program.generated ? program.generated : "", 0);
  if (cs_cache_read(key, cubin)) return CS_OK;
  CS_TRY(compile(program, architecture, cubin));
  cs_cache_write(key, *cubin);
  return CS_OK;
}

// NVRTC has none of the headers that textbook code includes, and device code needs nothing from
// them beyond what is built in or in module.cuh. So each stands for an empty text.
static cs_status create_module(const cs_module_source *source, nvrtcProgram *handle) {
  static const char *const names[] = {"assert.h",       "cassert",
                                      "float.h",        "cfloat",
                                      "limits.h",       "climits",
                                      "math.h",         "cmath",
                                      "stddef.h",       "cstddef",
                                      "stdint.h",       "cstdint",
                                      "stdio.h",        "cstdio",
                                      "stdlib.h",       "cstdlib",
                                      "string.h",       "cstring",
                                      "stdbool.h",      "cuda.h",
                                      "cuda_runtime.h", "device_launch_parameters.h"};
  enum { HEADERS = sizeof names / sizeof *names };
  const char *texts[HEADERS];
  for (int i = 0; i < HEADERS; i++) texts[i] = "";
  CS_TRY(
      nvrtc_status(nvrtcCreateProgram(handle, source->text, source->name, HEADERS, texts, names)));
  return cs_defer(destroy, *handle);
}

cs_status cs_compile_module(const cs_module_source *source, const char *architecture,
                            cs_compiled_module *out) {
  nvrtcProgram handle;
  CS_TRY(create_module(source, &handle));
  for (int i = 0; i < source->expression_count; i++)
    CS_TRY(nvrtc_status(nvrtcAddNameExpression(handle, source->expressions[i])));
  nvrtcResult result = run_nvrtc(handle, architecture, source->options, source->option_count);

  cs_array text;
  CS_TRY(read_output(handle, nvrtcGetProgramLogSize, nvrtcGetProgramLog, &text));
  out->log = text.data.raw;
  out->ptx = NULL;
  if (result != NVRTC_SUCCESS) return *out->log ? CS_OK : nvrtc_status(result);

  CS_TRY(read_image(handle, architecture, &out->cubin));
  if (out->cubin.rows <= 1)
    return cs_fail(CS_ERROR_ARGUMENT, "With these `options` the compiler makes no machine code.");
  CS_TRY(read_output(handle, nvrtcGetPTXSize, nvrtcGetPTX, &text));
  out->ptx = text.data.raw;
  for (int i = 0; i < source->expression_count; i++)
    CS_TRY(nvrtc_status(nvrtcGetLoweredName(handle, source->expressions[i], &out->mangled[i])));
  return CS_OK;
}
