// A local search by splits and merges, in the manner of Fritzke's breathing k-means.
//
// Lloyd's iterations never carry a centre from one group of rows to another, so a start can leave
// two centres in one group and one between two others. A move splits the clusters with the largest
// sums of squares, lets all settle, merges the pairs that cost least, and lets all settle again. It
// is kept if it helps; if not, the next is smaller.
#include "methods/kmeans.h"

#include "core/host.h"
#include "core/scope.h"
#include "core/threads.h"

enum { SETTLING_ITERATIONS = 20, FIRST_SIZE = 5 };
#define SETTLED 1e-4 // as a share of the objective, both for iterations and for moves

typedef struct {
  cs_cluster_data *data;
  const cs_lloyd *run;
  int64_t iterations;
  cs_array centres;         // with room for more
  double *weights, *within; // of each cluster
  double objective;
} search;

static cs_status settle(search *state) {
  cs_lloyd run = {.centres = state->centres,
                  .maxit = SETTLING_ITERATIONS,
                  .tol = SETTLED,
                  .total = state->run->total,
                  .progress_step = state->run->progress_step,
                  .weights = state->weights};
  CS_TRY(cs_run_lloyd(state->data, &run));
  state->iterations += run.iterations;
  return cs_sum_of_squares(state->data, state->centres, state->within, &state->objective);
}

// Adds a row of each of the `size` worst clusters as a centre.
static cs_status split(search *state, int64_t size) {
  int64_t k = state->centres.cols;
  cs_array drawn, found;
  cs_ranked *ranked;
  CS_TRY(cs_host_scratch(CS_F64, state->centres.rows, k, &drawn));
  CS_TRY(cs_host_scratch(CS_U8, k, 1, &found));
  CS_TRY(cs_draw_centres(state->data, CS_DRAW_BY_LABEL, false, drawn, found.data.u8));
  CS_TRY(cs_rank_values(state->within, k, &ranked));
  for (int64_t i = k - size; i < k; i++)
    if (found.data.u8[ranked[i].index])
      cs_copy_centre(state->centres, state->centres.cols++, drawn, ranked[i].index);
  return CS_OK;
}

// How much the objective would rise if the two clusters were one.
static double merging_cost(const search *state, int64_t a, int64_t b) {
  const double *from = cs_cols(state->centres, a, 1).data.f64;
  const double *to = cs_cols(state->centres, b, 1).data.f64;
  double squares = 0, product = state->weights[a] * state->weights[b];
  CS_OMP(simd reduction(+ : squares))
  for (int64_t col = 0; col < state->centres.rows; col++)
    squares += (from[col] - to[col]) * (from[col] - to[col]);
  return product > 0 ? product / (state->weights[a] + state->weights[b]) * squares : 0;
}

// The cheapest partner of each of the first `count` clusters in `order`.
static cs_status find_partners(const search *state, const cs_ranked *order, int64_t count,
                               int64_t *partners, double *costs) {
  int64_t work = cs_length(state->centres), slice = cs_threads() * (1 + (1 << 26) / (work + 1));
  for (int64_t first = 0; first < count; first += slice) {
    CS_OMP(parallel for num_threads(cs_threads_for(count * work, 1 << 16)))
    for (int64_t i = first; i < cs_min(first + slice, count); i++) {
      costs[i] = INFINITY;
      partners[i] = order[i].index == 0;
      for (int64_t other = 0; other < state->centres.cols; other++) {
        double cost = merging_cost(state, order[i].index, other);
        if (other == order[i].index || cost >= costs[i]) continue;
        costs[i] = cost;
        partners[i] = other;
      }
    }
    CS_TRY(cs_poll());
  }
  return CS_OK;
}

static void join(const search *state, int64_t gone, int64_t kept) {
  double weight = state->weights[gone];
  double share = weight > 0 ? weight / (weight + state->weights[kept]) : 0;
  const double *from = cs_cols(state->centres, gone, 1).data.f64;
  double *to = cs_cols(state->centres, kept, 1).data.f64;
  for (int64_t col = 0; col < state->centres.rows; col++) to[col] += share * (from[col] - to[col]);
  state->weights[kept] += weight;
  state->within[kept] += state->within[gone];
}

// Among very many centres, only those with the least sums of squares look for a partner.
static int64_t most_merge_candidates(cs_array centres) {
  return ((int64_t)1 << 27) / (cs_length(centres) + 1);
}

// Merges cheap pairs that have no cluster in common, until `k` are left or no such pair is.
static cs_status merge_pairs(search *state, int64_t k) {
  enum { FREE, KEPT, GONE };
  int64_t now = state->centres.cols, surplus = now - k;
  int64_t count = cs_min(now, cs_max(most_merge_candidates(state->centres), 4 * surplus));
  cs_array partners, costs, fates;
  cs_ranked *order, *cheapest;
  CS_TRY(cs_host_scratch(CS_I64, count, 1, &partners));
  CS_TRY(cs_host_scratch(CS_F64, count, 1, &costs));
  CS_TRY(cs_host_scratch(CS_U8, now, 1, &fates));
  CS_TRY(cs_rank_values(state->within, now, &order));
  CS_TRY(find_partners(state, order, count, partners.data.i64, costs.data.f64));
  CS_TRY(cs_rank_values(costs.data.f64, count, &cheapest));

  uint8_t *fate = memset(fates.data.u8, FREE, (size_t)now);
  for (int64_t i = 0; i < count && surplus > 0; i++) {
    int64_t gone = order[cheapest[i].index].index, kept = partners.data.i64[cheapest[i].index];
    if (fate[gone] != FREE || fate[kept] != FREE) continue;
    join(state, gone, kept);
    fate[gone] = GONE;
    fate[kept] = KEPT;
    surplus--;
  }
  state->centres.cols = 0;
  for (int64_t j = 0; j < now; j++) {
    if (fate[j] == GONE) continue;
    state->weights[state->centres.cols] = state->weights[j];
    state->within[state->centres.cols] = state->within[j];
    cs_copy_centre(state->centres, state->centres.cols++, state->centres, j);
  }
  return CS_OK;
}

static cs_status make_move(search *state, int64_t size) {
  cs_scope scope = cs_scope_open();
  int64_t k = state->centres.cols;
  CS_TRY(split(state, size));
  CS_TRY(settle(state));
  while (state->centres.cols > k) CS_TRY(merge_pairs(state, k));
  cs_scope_close(scope);
  return settle(state);
}

cs_status cs_move_centres(cs_cluster_data *data, const cs_lloyd *run) {
  cs_array centres = run->centres;
  int64_t k = centres.cols;
  int64_t size = cs_min(k, cs_max(FIRST_SIZE, cs_min(k / 20, most_merge_candidates(centres) / 4)));
  cs_scope scope = cs_scope_open();
  cs_array room, figures;
  CS_TRY(cs_host_scratch(CS_F64, data->dim, k + size, &room));
  CS_TRY(cs_host_scratch(CS_F64, k + size, 2, &figures));
  search state = {.data = data,
                  .run = run,
                  .centres = cs_cols(room, 0, k),
                  .weights = figures.data.f64,
                  .within = figures.data.f64 + k + size};
  memcpy(room.data.raw, centres.data.raw, (size_t)cs_bytes(centres));
  CS_TRY(settle(&state));

  // The search goes on from a move that failed, which costs nothing and varies the next.
  double best = INFINITY;
  for (;;) {
    if (state.objective >= best * (1 - SETTLED)) size = size > FIRST_SIZE ? size / 2 : size * 2 / 3;
    if (state.objective < best) {
      best = state.objective;
      memcpy(centres.data.raw, room.data.raw, (size_t)cs_bytes(centres));
    }
    if (size == 0 || best == 0 || state.iterations >= CS_MOVE_BUDGET * run->maxit) break;
    CS_TRY(make_move(&state, size));
  }
  cs_scope_close(scope);
  return CS_OK;
}
