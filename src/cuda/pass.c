#include "cuda/pass.h"

#include "core/scope.h"
#include "cuda/cache.h"

#include <stdio.h>

enum { ITEM_TEXT = 48, MOST_TOTALS = 2048, KNOWN_FUNCTIONS = 4096 };

// The layouts of a pass, each known by the first input that has it.
typedef struct {
  int count;
  const cs_view *views[CS_MAX_PASS_LAYOUTS];
  bool is_shifted[CS_MAX_PASS_LAYOUTS];
  int of_input[CS_MAX_PASS_INPUTS]; // 0 where it has none
} layouts;

static cs_status find_layouts(const cs_pass *pass, layouts *out) {
  *out = (layouts){0};
  for (int i = 0; i < pass->expression.input_count; i++) {
    const cs_view *view = &pass->inputs[i].view;
    if (view->rank == 0) continue;
    int n = 0;
    while (n < out->count && !cs_have_same_layout(out->views[n], view)) n++;
    if (n == CS_MAX_PASS_LAYOUTS) return cs_fail(CS_ERROR_INTERNAL, "A pass has too many layouts.");
    if (n == out->count) out->views[out->count++] = view;
    out->is_shifted[n] |= view->is_shifted;
    out->of_input[i] = n;
  }
  return CS_OK;
}

static bool has_draws(const cs_pass *pass) {
  for (int i = 0; i < pass->expression.input_count; i++)
    if (pass->inputs[i].is_drawn) return true;
  return false;
}

// No size, origin or shift is in the text, so changing them compiles nothing. What is in it
// must be in key_of_text() too.
static cs_status generate(const cs_pass *pass, const layouts *found, const char **text) {
  const char *function;
  CS_TRY(cs_expression_source(&pass->expression, "expression", &function));
  cs_array buffer;
  int items = pass->expression.input_count + found->count + 3;
  int64_t size = (int64_t)strlen(function) + ITEM_TEXT * items;
  CS_TRY(cs_host_scratch(CS_U8, size, 1, &buffer));
  char *end = buffer.data.raw;
  *text = end;
  end += snprintf(end, (size_t)size, "%s#define LAYOUTS(X)", function);
  for (int n = 0; n < found->count; n++)
    end +=
        snprintf(end, ITEM_TEXT, " X(%d, %d, %d)", n, found->views[n]->rank, found->is_shifted[n]);
  end += snprintf(end, ITEM_TEXT, "\n#define INPUTS(X)");
  for (int i = 0; i < pass->expression.input_count; i++) {
    const cs_pass_input *x = &pass->inputs[i];
    end += snprintf(end, ITEM_TEXT, " X(%d, %s, %d, %d, %d, %s)", i, cs_type_name(x->array.type),
                    (int)cs_access_of(pass, i) + x->family, found->of_input[i],
                    (int)x->view.boundary, cs_type_name(x->index.type));
  }
  snprintf(end, ITEM_TEXT, has_draws(pass) ? "\n#define HAS_DRAWS\n" : "\n");
  return CS_OK;
}

static uint64_t mixed(uint64_t key, uint64_t word) {
  key = (key ^ word) * 0x9e3779b97f4a7c15;
  return key ^ key >> 32;
}

// Continues `key` with all that generate() writes.
static uint64_t key_of_text(uint64_t key, const cs_pass *pass, const layouts *found) {
  const cs_expression *expression = &pass->expression;
  int counts[] = {expression->node_count, expression->input_count, expression->output_count,
                  found->count, has_draws(pass)};
  for (int k = 0; k < 5; k++) key = mixed(key, (uint64_t)counts[k]);
  for (int i = 0; i < expression->node_count; i++) {
    const cs_node *node = &expression->nodes[i];
    key = mixed(key, node->op);
    if (node->op == CS_OP_INPUT || node->op == CS_OP_NUMBER)
      key = mixed(key, (uint64_t)node->index);
    if (node->op == CS_OP_CONSTANT) key = mixed(key, (uint64_t)cs_bits_of_double(node->value));
    for (int k = 0; k < cs_op_table[node->op].arity; k++)
      key = mixed(key, (uint64_t)node->operands[k]);
  }
  for (int i = 0; i < expression->output_count; i++)
    key = mixed(key, (uint64_t)expression->outputs[i]);
  for (int n = 0; n < found->count; n++)
    key = mixed(mixed(key, (uint64_t)found->views[n]->rank), found->is_shifted[n]);
  for (int i = 0; i < expression->input_count; i++) {
    const cs_pass_input *x = &pass->inputs[i];
    int facts[] = {(int)x->array.type, (int)cs_access_of(pass, i) + x->family, found->of_input[i],
                   (int)x->view.boundary, (int)x->index.type};
    for (int k = 0; k < 5; k++) key = mixed(key, (uint64_t)facts[k]);
  }
  return key;
}

// The bytes that input i brings from memory for an element. The cache serves recycled inputs, and
// further views of one array.
static int fresh_bytes(const cs_pass *pass, int i) {
  const cs_pass_input *x = &pass->inputs[i];
  if (x->view.rank == 0 && !x->index.data.raw && cs_access_of(pass, i) != CS_ACCESS_DIRECT)
    return 0;
  for (const cs_pass_input *y = pass->inputs; x->view.rank > 0 && y < x; y++)
    if (y->view.rank > 0 && y->array.data.raw == x->array.data.raw) return 0;
  return (int)cs_type_size(x->array.type);
}

// Elements that a thread takes at once: enough to have 32 bytes in flight, unless the expression is
// so long that arithmetic bounds it and more copies would only slow the compiler, or its views
// would fill the registers.
static int unroll_of(const cs_pass *pass) {
  int cost = cs_expression_cost(&pass->expression), bytes = 0, viewed = 0;
  for (int i = 0; i < pass->expression.input_count; i++) {
    bytes += fresh_bytes(pass, i);
    if (pass->inputs[i].view.rank > 0) viewed += (int)cs_type_size(pass->type);
  }
  if (has_draws(pass) || pass->steps || cost > 200 || bytes > 32 || viewed > 112) return 1;
  if (cost > 100 || bytes > 16 || viewed > 40) return 2;
  return bytes == 4 && cost <= 50 && viewed <= 4 ? 8 : 4;
}

bool cs_pass_fits_32_bits(const cs_pass *pass) {
  int64_t longest = pass->length;
  for (int i = 0; i < pass->expression.input_count; i++)
    if (pass->inputs[i].view.rank > 0) longest = cs_max(longest, pass->inputs[i].array.rows);
  return longest < 1 << 30;
}

static cs_layout layout_of(const cs_view *view) {
  cs_layout layout = {0};
  for (int k = 0; k < view->rank; k++) {
    int64_t count = view->axes[k].count;
    layout.axes[k] = (cs_layout_axis){count, view->axes[k].stride, 0, count, cs_divisor_of(count)};
  }
  return layout;
}

// It narrows the inner part of the input's layout.
static cs_pass_source source_of(const cs_pass_input *x, int64_t length, cs_layout *layout) {
  const cs_view *view = &x->view;
  cs_pass_source source = {.data = cs_rows(x->array, view->origin, 1).data.raw};
  if (!view->is_shifted) {
    source.plain.index = x->index.data.raw;
    source.plain.length = source.plain.index ? x->array.rows : cs_min(x->array.rows, length);
    source.plain.each = cs_min(x->each, length);
    return source;
  }
  int64_t moved = view->origin;
  for (int k = 0; k < view->rank; k++) {
    cs_layout_axis *axis = &layout->axes[k];
    int64_t shift = source.shifted.shifts[k] = view->axes[k].shift;
    axis->inner_first = cs_max(axis->inner_first, -shift);
    axis->inner_end = cs_min(axis->inner_end, axis->count - shift);
    moved += shift * axis->stride;
  }
  source.shifted.data = cs_rows(x->array, moved, 1).data.raw;
  source.shifted.fill = view->fill;
  return source;
}

// Writing out a long pass's text takes longer than its launch, so functions are remembered by a key
// that needs no text. Without fused multiply-adds, a result is R's to the bit and does not depend
// on what was fused.
static cs_status find_function(cs_device *device, const cs_pass *pass, const layouts *found,
                               int unroll, const char *file, const char *name, const char *option,
                               cs_function *out) {
  static struct {
    uint64_t key;
    const cs_device *device;
    cs_function function;
  } known[KNOWN_FUNCTIONS];
  int bits = cs_type_bits(pass->type), numbers = (int)cs_max(1, pass->expression.number_count);
  bool is_narrow = cs_pass_fits_32_bits(pass);
  uint64_t key = cs_hash_text(cs_hash_text(cs_hash_text(CS_HASH_START, file), name), option);
  int settings[] = {bits, unroll, is_narrow, numbers};
  for (int k = 0; k < 4; k++) key = mixed(key, (uint64_t)settings[k]);
  key = key_of_text(key, pass, found);
  uint64_t slot = key % KNOWN_FUNCTIONS;
  if (known[slot].key == key && known[slot].device == device) {
    *out = known[slot].function;
    return CS_OK;
  }

  const char *text;
  CS_TRY(generate(pass, found, &text));
  CS_TRY(cs_cuda_generated_function(device, out, file, name, text,
                                    "--fmad=false -DCS_BITS=%d -DUNROLL=%d -Dindex_t=%s %s "
                                    "-DCS_MAX_NUMBERS=%d -DCS_MAX_PASS_INPUTS=%d",
                                    bits, unroll, is_narrow ? "uint32_t" : "int64_t", option,
                                    numbers, (int)cs_max(1, pass->expression.input_count)));
  if (cs_cuda(device)->rehearsal) return CS_OK;
  known[slot].key = key;
  known[slot].device = device;
  known[slot].function = *out;
  return CS_OK;
}

cs_status cs_prepare_pass(cs_device *device, const cs_pass *pass, int64_t count, const char *file,
                          const char *name, const char *option, cs_pass_launch *out) {
  layouts found;
  CS_TRY(find_layouts(pass, &found));
  int unroll = unroll_of(pass);
  CS_TRY(find_function(device, pass, &found, unroll, file, name, option, &out->function));
  out->tiles = cs_ceil_div(count, unroll * CS_PASS_THREADS);
  out->numbers = cs_expression_numbers(&pass->expression, pass->type);
  cs_pass_sources *sources = &out->sources;
  for (int n = 0; n < found.count; n++) sources->layouts[n] = layout_of(found.views[n]);
  for (int i = 0; i < pass->expression.input_count; i++) {
    sources->inputs[i] =
        source_of(&pass->inputs[i], pass->length, &sources->layouts[found.of_input[i]]);
    if (pass->inputs[i].is_drawn) sources->inputs[i].plain.length = pass->key_stride;
  }
  return CS_OK;
}

static cs_status store(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                       const cs_array *to) {
  _Static_assert(CS_F64 == 0 && CS_F32 == 1 && CS_I32 == 2, "pass.cu knows types by these digits");
  cs_scope scope = cs_scope_open();
  cs_pass_targets targets = {{0}};
  unsigned types = 0;
  for (int k = 0; k < pass->expression.output_count; k++) {
    targets.outputs[k] = to[k].data.raw;
    types |= (unsigned)to[k].type << 4 * k;
  }
  char option[32];
  snprintf(option, sizeof option, "-DSTORED=0x%x%s", types, pass->steps ? " -DLOOP" : "");
  bool is_done = false;
  if (end - first == pass->length)
    CS_TRY(cs_store_stencil(device, pass, option, &targets, &is_done));
  if (!is_done) {
    cs_pass_launch work = {0};
    CS_TRY(cs_prepare_pass(device, pass, end - first, "pass.cu", "store", option, &work));
    CS_TRY(CS_LAUNCH(device, work.function, cs_grid_of(work.tiles, CS_PASS_THREADS, 0),
                     &work.sources, &work.numbers, &first, &end, &targets, &pass->steps));
  }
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

const cs_pass_ops cs_cuda_pass = {store, reduce};
