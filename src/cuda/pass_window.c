// Stores a pass that is a stencil through tiles in shared memory: see inst/cuda/pass_window.cu.
#include "cuda/pass.h"

#include "maths/window.h"

#include <stdio.h>

// Each pattern of places is compiled anew, which only a large array repays. Below FEWEST_VIEWS the
// cache serves as well, and past MOST_COST arithmetic bounds the pass anyway.
enum { SHORTEST = 1 << 21, FEWEST_VIEWS = 8, MOST_COST = 256, MOST_OUTPUTS = 2 };

typedef struct {
  const cs_pass_input *lead; // the first view
  int64_t moves[CS_MAX_PASS_INPUTS][2], least[2], most[2];
} stencil;

// How far the view `x` lies from `lead`, down and across; or false if it is no neighbour of that.
static bool find_move(const cs_pass_input *x, const cs_pass_input *lead, int64_t *move) {
  const cs_view *a = &x->view, *b = &lead->view;
  if (x->array.data.raw != lead->array.data.raw || x->array.rows != lead->array.rows ||
      a->is_shifted != b->is_shifted || !cs_have_same_layout(a, b))
    return false;
  if (!a->is_shifted) {
    move[1] = llround((double)(a->origin - b->origin) / (double)a->axes[1].stride);
    move[0] = a->origin - b->origin - move[1] * a->axes[1].stride;
    return true;
  }
  for (int k = 0; k < 2; k++) move[k] = a->axes[k].shift;
  return a->origin == b->origin && a->boundary == b->boundary &&
         cs_bits_of_double(a->fill) == cs_bits_of_double(b->fill) &&
         (a->rank == 2 || a->axes[2].shift == 0);
}

static bool find_stencil(const cs_pass *pass, stencil *out) {
  *out = (stencil){.least = {INT64_MAX, INT64_MAX}, .most = {INT64_MIN, INT64_MIN}};
  int views = 0;
  for (int i = 0; i < pass->expression.input_count; i++) {
    const cs_pass_input *x = &pass->inputs[i];
    if (x->is_drawn) return false;
    if (x->view.rank == 0) continue;
    if (views++ == 0) out->lead = x;
    if (x->view.rank < 2 || x->view.rank > 3 || x->view.axes[0].stride != 1 ||
        x->view.axes[1].stride <= 0 || !find_move(x, out->lead, out->moves[i]))
      return false;
    for (int k = 0; k < 2; k++) {
      out->least[k] = cs_min(out->least[k], out->moves[i][k]);
      out->most[k] = cs_max(out->most[k], out->moves[i][k]);
    }
  }
  return views >= FEWEST_VIEWS && out->most[0] - out->least[0] <= CS_WIDEST_SPAN &&
         out->most[1] - out->least[1] <= CS_WIDEST_SPAN;
}

// Gives false if more than half of the tiles' area would lie off the array.
static bool find_window(const cs_pass *pass, const stencil *found, cs_window *out) {
  const cs_view *view = &found->lead->view;
  int64_t span = found->most[0] - found->least[0], covered = 1;
  int64_t sides[2] = {32 * CS_PATCH_DOWN(span, cs_type_size(pass->type)),
                      (int64_t)CS_PASS_THREADS / 32 * CS_PATCH_ACROSS(span)};
  *out = (cs_window){.fill = view->fill,
                     .origin = (int32_t)view->origin,
                     .length = (int32_t)found->lead->array.rows,
                     .counts = {1, 1, 1}};
  for (int k = 0; k < view->rank; k++) {
    out->counts[k] = (int32_t)view->axes[k].count;
    out->strides[k] = (int32_t)view->axes[k].stride;
  }
  for (int k = 0; k < 2; k++) {
    out->first[k] = (int32_t)found->least[k];
    out->tiles[k] = (int32_t)cs_ceil_div(out->counts[k], sides[k]);
    covered *= out->tiles[k] * sides[k];
  }
  return covered * out->counts[2] <= 2 * pass->length;
}

cs_status cs_store_stencil(cs_device *device, const cs_pass *pass, const char *option,
                           const cs_pass_targets *targets, bool *is_done) {
  stencil found;
  cs_window window;
  *is_done = pass->length >= SHORTEST && !pass->steps && cs_pass_fits_32_bits(pass) &&
             pass->expression.output_count <= MOST_OUTPUTS && find_stencil(pass, &found) &&
             cs_expression_cost(&pass->expression) <= MOST_COST &&
             find_window(pass, &found, &window);
  if (!*is_done) return CS_OK;

  const cs_pass_input *lead = found.lead;
  char options[160 + 6 * CS_MAX_PASS_INPUTS];
  int used = snprintf(
      options, sizeof options,
      "%s -Dfrom_t=%s -DBOUNDARY=%d -DSPAN_DOWN=%d -DSPAN_ACROSS=%d -DPLACES=", option,
      cs_type_name(lead->array.type), lead->view.is_shifted ? (int)lead->view.boundary : -1,
      (int)(found.most[0] - found.least[0]), (int)(found.most[1] - found.least[1]));
  for (int i = 0; i < pass->expression.input_count; i++) {
    int64_t place = found.moves[i][0] - found.least[0] + 64 * (found.moves[i][1] - found.least[1]);
    used += snprintf(options + used, sizeof options - (size_t)used, "%d,",
                     pass->inputs[i].view.rank > 0 ? (int)place : -1);
  }
  cs_pass_launch work = {0};
  CS_TRY(cs_prepare_pass(device, pass, 0, "pass_window.cu", "store_tiles", options, &work));
  int64_t blocks = (int64_t)window.tiles[0] * window.tiles[1] * window.counts[2];
  return CS_LAUNCH(device, work.function, cs_grid_of(blocks, CS_PASS_THREADS, 0), &work.sources,
                   &work.numbers, &lead->array.data, &window, targets);
}
