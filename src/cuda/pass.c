#include "cuda/pass.h"

#include "core/scope.h"

#include <stdio.h>

enum { INPUT_TEXT = 32, MOST_TOTALS = 2048 };

static cs_status generate(const cs_pass *pass, const char **text) {
  const char *function;
  CS_TRY(cs_expression_source(&pass->expression, "expression", &function));
  cs_array buffer;
  int64_t size = (int64_t)strlen(function) + INPUT_TEXT * (pass->expression.input_count + 2);
  CS_TRY(cs_host_scratch(CS_U8, size, 1, &buffer));
  char *end = buffer.data.raw;
  *text = end;
  end += snprintf(end, (size_t)size, "%s#define INPUTS(X)", function);
  for (int i = 0; i < pass->expression.input_count; i++)
    end += snprintf(end, INPUT_TEXT, " X(%d, %s, %d)", i, cs_type_name(pass->inputs[i].array.type),
                    (int)cs_access_of(pass, i));
  snprintf(end, INPUT_TEXT, "\n");
  return CS_OK;
}

// Elements that a thread takes at once: enough to have 32 bytes in flight, unless the expression is
// so long that arithmetic bounds it and more copies would only slow the compiler.
static int unroll_of(const cs_pass *pass) {
  int cost = cs_expression_cost(&pass->expression), bytes = 0;
  for (int i = 0; i < pass->expression.input_count; i++)
    if (cs_access_of(pass, i) == CS_ACCESS_DIRECT)
      bytes += (int)cs_type_size(pass->inputs[i].array.type);
  if (cost > 200 || bytes > 32) return 1;
  if (cost > 100 || bytes > 16) return 2;
  return bytes == 4 && cost <= 50 ? 8 : 4;
}

// Without fused multiply-adds, a result is R's to the bit and does not depend on what was fused.
cs_status cs_prepare_pass(cs_device *device, const cs_pass *pass, int64_t count, const char *file,
                          const char *name, const char *option, cs_pass_launch *out) {
  const char *text;
  CS_TRY(generate(pass, &text));
  int unroll = unroll_of(pass);
  CS_TRY(cs_cuda_generated_function(
      device, &out->function, file, name, text,
      "--fmad=false -DCS_BITS=%d -DUNROLL=%d -Dindex_t=%s %s "
      "-DCS_MAX_NUMBERS=%d -DCS_MAX_PASS_INPUTS=%d",
      cs_type_bits(pass->type), unroll, pass->length < 1 << 30 ? "uint32_t" : "int64_t", option,
      (int)cs_max(1, pass->expression.number_count), (int)cs_max(1, pass->expression.input_count)));
  out->tiles = cs_ceil_div(count, unroll * CS_PASS_THREADS);
  out->numbers = cs_expression_numbers(&pass->expression, pass->type);
  for (int i = 0; i < pass->expression.input_count; i++) {
    const cs_pass_input *x = &pass->inputs[i];
    out->sources.inputs[i] = (cs_pass_source){
        x->array.data.raw, cs_min(x->array.rows, pass->length), cs_min(x->each, pass->length)};
  }
  return CS_OK;
}

static cs_status store(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                       cs_array to) {
  cs_scope scope = cs_scope_open();
  char option[32];
  snprintf(option, sizeof option, "-Dstored_t=%s", cs_type_name(to.type));
  cs_pass_launch work = {0};
  CS_TRY(cs_prepare_pass(device, pass, end - first, "pass.cu", "store", option, &work));
  CS_TRY(CS_LAUNCH(device, work.function, cs_grid_of(work.tiles, CS_PASS_THREADS, 0), &work.sources,
                   &work.numbers, &first, &end, &to.data));
  cs_scope_close(scope);
  return CS_OK;
}

// Blocks write their totals straight into pinned host memory, which spares a small sum an
// allocation and a copy. All cards share it, since a reduction ends before the next one starts.
static cs_status find_totals(cs_device *device, cs_total **out) {
  static cs_pointer pinned;
  if (!pinned.raw)
    CS_CUDA(device, cudaHostAlloc(&pinned.raw, MOST_TOTALS * sizeof(cs_total),
                                  cudaHostAllocPortable | cudaHostAllocMapped));
  *out = pinned.raw;
  return CS_OK;
}

static cs_status reduce(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                        cs_reduction kind, cs_total *total) {
  cs_scope scope = cs_scope_open();
  char option[32];
  snprintf(option, sizeof option, "-DREDUCTION=%d", (int)kind);
  cs_pass_launch work = {0};
  CS_TRY(cs_prepare_pass(device, pass, end - first, "pass.cu", "reduce", option, &work));
  int64_t blocks = 1;
  if (work.tiles > 1)
    CS_TRY(cs_resident_blocks(device, work.function, CS_PASS_THREADS, 0, &blocks));
  blocks = cs_min(cs_min(blocks, work.tiles), MOST_TOTALS);

  cs_total *totals;
  CS_TRY(find_totals(device, &totals));
  CS_TRY(CS_LAUNCH(device, work.function, cs_grid_of(blocks, CS_PASS_THREADS, 0), &work.sources,
                   &work.numbers, &first, &end, &totals));
  CS_CUDA(device, cudaStreamSynchronize(cs_stream(device)));
  for (int64_t i = 0; i < blocks; i++) *total = cs_total_merge(kind, *total, totals[i]);
  cs_scope_close(scope);
  return CS_OK;
}

const cs_pass_ops cs_cuda_pass = {(int64_t)1 << 36, store, reduce};
