// The arithmetic of k-means that both back ends share.
#ifndef CUDASTAT_KMEANS_H
#define CUDASTAT_KMEANS_H

#include "cudastat/philox.h"
#include "tally.h"

// A run of rows of the data. Each row's `dim` values lie together, as do each centre's.
typedef struct {
  int64_t first, count; // `first` counts from the start of the whole data set
  int64_t dim;
  const double *weights; // at most 1; NULL for all 1
} cs_row_run;

CS_INLINE double cs_weight_at(cs_row_run run, int64_t row) {
  return run.weights ? run.weights[row] : 1;
}

// What a sweep over squared distances does with each: see cs_kmeans_ops.
typedef enum { CS_MEASURE_SET, CS_MEASURE_LOWER, CS_MEASURE_GAIN } cs_measure_mode;

// Weighted sampling by exponential keys (Efraimidis and Spirakis), which needs no order among the
// rows. Each row bids in one bucket, and has the largest bid there with a chance in proportion to
// weight * (squared distance + floor).
typedef struct {
  uint64_t key, stream;
  double floor;
  int64_t buckets;
} cs_sampling;

// A bid holds the random key above the row's number, and is 0 for a row that has no chance.
// `bucket` gets a random one.
CS_INLINE uint64_t cs_bid_of(cs_sampling sampling, cs_row_run run, int64_t row, double distance,
                             int64_t *bucket) {
  double chance = cs_weight_at(run, row) * (distance + sampling.floor);
  cs_random_bits bits = cs_philox(sampling.key, (uint64_t)(run.first + row), sampling.stream);
  *bucket = (int64_t)((uint64_t)bits.word[2] * (uint64_t)sampling.buckets >> 32);
  if (!(chance > 0)) return 0;
  double priority = chance / -log(cs_uniform_double(bits.word[0], bits.word[1]));
  return cs_bits_of_double(priority) >> 32 << 32 | (uint64_t)(run.first + row + 1);
}

// The first row stands in for a bucket without bids.
CS_INLINE int64_t cs_bid_row(uint64_t bid) { return bid ? (uint32_t)bid - 1 : 0; }

// What is recorded of a row that was drawn. Priorities compare between pieces of one data set.
enum { CS_DETAIL_WEIGHT, CS_DETAIL_DISTANCE, CS_DETAIL_PRIORITY, CS_DETAILS };

CS_INLINE void cs_record_draw(double *details, uint64_t bid, double weight, double distance) {
  details[CS_DETAIL_WEIGHT] = bid ? weight : 0;
  details[CS_DETAIL_DISTANCE] = distance;
  details[CS_DETAIL_PRIORITY] = bid ? (double)(bid >> 32) + 1 : 0;
}

// A sketch is the data less their mean, scaled to lengths of at most CS_SKETCH_RADIUS, in a short
// type. It gives each centre's score, |c|^2 / 2 - x.c, to within a known error, so only centres
// that score within a margin of the best can be the nearest.
#define CS_SKETCH_RADIUS 4096.0
#define CS_SKETCH_LIMIT 32768.0f // a centre's values are cut off here
#define CS_SKETCH_FAR 1e30f      // and its score here

typedef struct {
  float shortest, longest; // of the centres
  float rounding;          // the most that rounding moved a centre, over its length
} cs_sketch_bounds;

// A centre that is plainly farther than the shortest one may still be the second nearest.
CS_INLINE cs_sketch_bounds cs_bounds_for_two(cs_sketch_bounds centres) {
  centres.shortest = centres.longest;
  return centres;
}

// The two nearest of the centres that were offered, in any order; of several as near, the first.
typedef struct {
  double least, next;
  int32_t nearest, second;
} cs_nearest_two;

// `absent` stands for both until others are offered.
CS_INLINE cs_nearest_two cs_no_centres(int32_t absent) {
  cs_nearest_two none = {INFINITY, INFINITY, absent, absent};
  return none;
}

CS_INLINE void cs_offer_centre(cs_nearest_two *two, double distance, int32_t centre) {
  if (distance < two->least || (distance == two->least && centre < two->nearest)) {
    cs_nearest_two pushed = {distance, two->least, centre, two->nearest};
    *two = pushed;
  } else if (distance < two->next || (distance == two->next && centre < two->second)) {
    two->next = distance;
    two->second = centre;
  }
}

// `length` is the row's, and `rounding` how far rounding moved it.
CS_INLINE float cs_sketch_margin(cs_sketch_bounds centres, float length, float rounding,
                                 int64_t dim) {
  // A centre beyond this is plainly farther than the shortest one.
  float reach = fminf(centres.longest, 1.1f * (2 * length + centres.shortest));
  if (reach >= CS_SKETCH_LIMIT) return INFINITY;
  float summing = (float)(dim + 32) * 1.2e-7f * (length + reach / 2);
  float underflow = 3e-8f * sqrtf((float)dim) * length + 1e-15f;
  return 2.02f * ((rounding + centres.rounding * length + summing) * reach + underflow);
}

#endif
