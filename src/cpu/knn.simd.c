#include "cpu/knn.h"

#include "cpu/kmeans_scorer.h"

#if CS_BITS == 32
enum { PANEL = CS_SKETCH_PANEL, TILE = CS_CENTRE_TILE };
_Static_assert((int)TILE == (int)CS_KNN_RANGE_GROUPS, "each place of a tile is a group");

static void find_minima(const cs_knn_job *job, int64_t top, const float *panel,
                        const cs_sketched_centres *points) {
  for (int64_t range = 0; range < job->ranges; range++) {
    float least[TILE][PANEL];
    for (int i = 0; i < TILE * PANEL; i++) least[i / PANEL][i % PANEL] = INFINITY;
    for (int64_t first = 0; first < job->range_length; first += TILE)
      for (int row = 0; row < PANEL; row += 2 * LANES) {
        lanes sums[TILE][2];
        score_tile(panel + row, job->dim, points, range * job->range_length + first, sums);
        CS_UNROLL
        for (int i = 0; i < 2 * TILE; i++) {
          float *kept = &least[i / 2][row + i % 2 * LANES];
          lanes_store(kept, lanes_min(lanes_load(kept), sums[i / 2][i % 2]));
        }
      }
    for (int64_t row = 0; row < cs_min(PANEL, job->count - top); row++)
      for (int c = 0; c < TILE; c++)
        job->minima[(top + row) * cs_knn_groups(job) + range * TILE + c] = least[c][row];
  }
}

// A query whose list overflows takes no more.
static void add_candidate(const cs_knn_job *job, int64_t top, int64_t point, const float *scores,
                          float *limits) {
  for (int64_t i = 0; i < cs_min(LANES, job->count - top); i++) {
    if (!(scores[i] <= limits[i])) continue;
    int32_t place = job->listed[top + i]++;
    if (place < job->capacity)
      job->candidates[(top + i) * job->capacity + place] = (int32_t)point;
    else
      limits[i] = -INFINITY;
  }
}

static void list_candidates(const cs_knn_job *job, int64_t top, const float *panel,
                            const cs_sketched_centres *points) {
  float limits[PANEL], scores[LANES];
  for (int row = 0; row < PANEL; row++)
    limits[row] = top + row < job->count ? job->limits[top + row] : -INFINITY;
  for (int64_t first = 0; first < points->tiles * TILE; first += TILE)
    for (int row = 0; row < PANEL; row += 2 * LANES) {
      lanes sums[TILE][2];
      score_tile(panel + row, job->dim, points, first, sums);
      CS_UNROLL
      for (int i = 0; i < 2 * TILE; i++) {
        int at = row + i % 2 * LANES;
        if (!lanes_any(sums[i / 2][i % 2] <= lanes_load(limits + at))) continue;
        lanes_store(scores, sums[i / 2][i % 2]);
        add_candidate(job, top + at, first + i / 2, scores, limits + at);
      }
    }
}

const cs_knn_loops CS_VARIANT(cs_knn) = {.find_minima = find_minima,
                                         .list_candidates = list_candidates};
#else
const cs_knn_loops CS_VARIANT(cs_knn) = {0};
#endif
