#include "cuda/compiler.h"

#include "core/host.h"
#include "core/scope.h"
#include "core/threads.h"
#include "cuda/cache.h"
#include "cuda/nvidia.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_PATH_TEXT = 4200, MAX_OPTIONS = 64, MAX_INCLUDE_DEPTH = 12 };

// NVRTC's stages take locks, so more threads than these in one process only wait.
enum { MOST_THREADS = 3 };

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

// Does the declaration at `kernel`, up to its body, have this name?
static bool is_named(const char *kernel, const char *name) {
  size_t length = strlen(name);
  for (const char *at = kernel; *at && *at != '{'; at++)
    if (isspace((unsigned char)*at) && strncmp(at + 1, name, length) == 0 && at[length + 1] == '(')
      return true;
  return false;
}

static cs_status read_program(cs_device_code program, const char **source) {
  static const char wanted[] = "\nKERNEL ", unused[] = "\nUNUSED ";
  cs_array text;
  if (!read_source(program.file, (int)strlen(program.file), &text))
    return cs_fail(CS_ERROR_COMPILE, "Cannot read %s/cuda/%s: reinstall cudastat.",
                   cs_host.package_dir, program.file);
  *source = text.data.raw;
  for (char *at = text.data.raw; program.name && (at = strstr(at, wanted)); at++)
    if (!is_named(at, program.name)) memcpy(at, unused, sizeof unused - 1);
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

// One compilation, between its start and its end. Only build() may run on another thread.
typedef struct {
  cs_device_code program;
  const char *source;
  uint64_t key; // in the cache
  nvrtcProgram handle;
  nvrtcResult result;
} compilation;

static cs_status identify(cs_device_code program, const char *architecture, compilation *out) {
  int version[2];
  *out = (compilation){.program = program};
  CS_TRY(read_program(program, &out->source));
  CS_TRY(nvrtc_status(nvrtcVersion(&version[0], &version[1])));
  uint64_t key = cs_hash(CS_HASH_START, cs_host_array(version, CS_I32, 2, 1));
  key = cs_hash_text(cs_hash_text(key, architecture), program.options);
  key = hash_source(key, out->source, 0);
  out->key = hash_source(key, program.generated ? program.generated : "", 0);
  return CS_OK;
}

static cs_status begin(compilation *c) {
  const char *header = "generated.cuh";
  CS_TRY(nvrtc_status(nvrtcCreateProgram(&c->handle, c->source, c->program.file,
                                         c->program.generated ? 1 : 0, &c->program.generated,
                                         &header)));
  return cs_defer(destroy, c->handle);
}

static void build(compilation *c, const char *architecture) {
  char words[CS_MAX_OPTIONS_TEXT], *rest;
  const char *options[CS_MAX_OPTIONS_TEXT / 2 + 1];
  int count = 0;
  snprintf(words, sizeof words, "%s", c->program.options);
  for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
    options[count++] = word;
  // From 12.9 NVRTC has a cache of its own, for which it starts the driver.
  if (cs_compiler_version() >= 12090) options[count++] = "--no-cache";
  c->result = run_nvrtc(c->handle, architecture, options, count);
}

static cs_status finish(const compilation *c, const char *architecture, cs_array *cubin) {
  if (c->result != NVRTC_SUCCESS) {
    cs_array log;
    CS_TRY(read_output(c->handle, nvrtcGetProgramLogSize, nvrtcGetProgramLog, &log));
    return cs_fail(CS_ERROR_COMPILE, "Cannot compile %s with \"%s\" (%s):\n%s", c->program.file,
                   c->program.options, nvrtcGetErrorString(c->result), (const char *)log.data.raw);
  }
  CS_TRY(read_image(c->handle, architecture, cubin));
  cs_cache_write(c->key, *cubin);
  return CS_OK;
}

cs_status cs_read_cached(cs_device_code program, const char *architecture, cs_array *cubin) {
  compilation c;
  CS_TRY(identify(program, architecture, &c));
  if (!cs_cache_read(c.key, cubin)) *cubin = (cs_array){0};
  return CS_OK;
}

cs_status cs_compile_cached(cs_device_code program, const char *architecture, cs_array *cubin) {
  compilation c;
  CS_TRY(identify(program, architecture, &c));
  if (cs_cache_read(c.key, cubin)) return CS_OK;
  CS_TRY(begin(&c));
  build(&c, architecture);
  return finish(&c, architecture, cubin);
}

// Threads take compilations in turn for a short time, and the result is how many they made.
static int build_some(compilation *all, int count, const char *architecture) {
  const double deadline = cs_seconds() + 0.3;
  int next = 0;
  CS_OMP(parallel num_threads(cs_threads_for(cs_min(count, MOST_THREADS), 1)))
  do {
    int i;
    CS_OMP(atomic capture)
    i = next++;
    if (i >= count) break;
    build(&all[i], architecture);
  } while (cs_seconds() < deadline);
  return (int)cs_min(next, count);
}

// Moves those that are not in the cache to the front, and counts them.
static int keep_missing(compilation *all, int count) {
  int missing = 0;
  for (int i = 0; i < count; i++) {
    cs_scope scope = cs_scope_open();
    cs_array cubin;
    if (!cs_cache_read(all[i].key, &cubin)) all[missing++] = all[i];
    cs_scope_close(scope);
  }
  return missing;
}

static cs_status find_help(const compilation *all, int count, const char *architecture) {
  cs_array memory;
  CS_TRY(cs_host_scratch(CS_U8, sizeof(cs_device_code), count, &memory));
  cs_device_code *programs = memory.data.raw;
  for (int i = 0; i < count; i++) programs[i] = all[i].program;
  return cs_host.find_help(programs, count, architecture);
}

// It waits for no other process, and only passes over what they have finished. It would gain
// nothing on one thread, or where the results cannot be kept.
cs_status cs_compile_together(const cs_device_code *programs, int count, const char *architecture) {
  if (cs_threads() == 1 || access(cs_host.cache_dir, W_OK) != 0) return CS_OK;
  cs_scope scope = cs_scope_open();
  cs_array memory, cubin;
  CS_TRY(cs_host_scratch(CS_U8, sizeof(compilation), count, &memory));
  compilation *left = memory.data.raw;
  for (int i = 0; i < count; i++) CS_TRY(identify(programs[i], architecture, &left[i]));
  count = keep_missing(left, count);
  if (cs_threads() > MOST_THREADS) CS_TRY(find_help(left, count, architecture));
  for (int i = 0; i < count; i++) CS_TRY(begin(&left[i]));
  while (count > 0) {
    int built = build_some(left, count, architecture);
    for (int i = 0; i < built; i++)
      if (left[i].result == NVRTC_SUCCESS) CS_TRY(finish(&left[i], architecture, &cubin));
    left += built;
    count = keep_missing(left, count - built);
    if (count > 0) CS_TRY(cs_poll());
  }
  cs_scope_close(scope);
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
