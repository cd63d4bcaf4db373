// What the host tells the device about a network. A column of each matrix is one observation.
#ifndef CUDASTAT_MLP_H
#define CUDASTAT_MLP_H

#include "cudastat/portable.h"

// Columns are padded with zeros to a multiple of MLP_PADDING units, so that they are read and
// written in whole vectors. One launch updates MLP_GROUP layers.
enum { MLP_PADDING = 16, MLP_GROUP = 8 };

// These two are in the order of mlp_activations and mlp_optimizers in R.
typedef enum { MLP_RELU, MLP_TANH, MLP_LOGISTIC, MLP_GELU, MLP_LINEAR } mlp_activation;
typedef enum { MLP_ADAM, MLP_SGD, MLP_RPROP } mlp_optimizer;

// The planes of the array of parameters, all of one layout. The optimiser keeps two numbers for
// each weight, and a batch too large for one microbatch keeps the gradient so far.
enum { MLP_WEIGHTS, MLP_FIRST, MLP_SECOND, MLP_GRADIENT, MLP_PLANES };

#define MLP_ADAM_SECOND_DECAY 0.999

typedef struct {
  union {
    float *f32;
    double *f64;
  } data;
  int64_t stride;
} mlp_matrix;

// `scaling` is a column's centre, its scale, and the least and the greatest value that it keeps.
enum { MLP_SCALING = 4 };
CS_INLINE double mlp_standardise(double x, const double *scaling) {
  x = x < scaling[2] ? scaling[2] : x;
  x = x > scaling[3] ? scaling[3] : x;
  return (x - scaling[0]) / scaling[1];
}

// A constant 1 follows the units of `input` and of `value`, so a bias is one more weight.
typedef struct {
  mlp_matrix weights; // units x (inputs + 1)
  mlp_matrix input, value;
  // Going forward this gets the slope of `value`, which going back becomes that of the loss.
  mlp_matrix delta;
  mlp_matrix gate_value, gate_delta; // the gate's outputs for these units, or NULL
  int inputs, units;
  int first_unit; // among all the network's padded units, to tell their random draws apart
  mlp_activation activation;
  double dropout;
} mlp_layer;

typedef struct {
  mlp_layer layers[MLP_GROUP];
  int first_tile[MLP_GROUP + 1];
} mlp_group;

// The rows that go through the network together: a batch, or a part of a large one. All that
// changes from one replay of a graph to the next is here. It travels as an array of doubles.
typedef struct {
  double epoch, first, count;                 // the places in the epoch's order that it covers
  double is_first_of_batch, is_last_of_batch; // 0 or 1
  double share;                               // one over the rows of the batch
  double rate;                                // with Adam's correction of the first moment
  double second_correction;
} mlp_microbatch;

typedef struct {
  const mlp_microbatch *microbatch; // on the device; NULL when the network is only evaluated
  uint64_t key;
  int64_t plane; // elements from one plane of parameters to the next
  double momentum, weight_decay;
  mlp_optimizer optimizer;
  int rows;
} mlp_step;

// A record is an observation's standardised inputs, a 1, its case weight, and its targets: the
// standardised responses, or the class counted from 0.
enum { MLP_RECORD_ONE, MLP_RECORD_WEIGHT, MLP_RECORD_TARGETS };

// Copies some microbatches' records to `batches`, `rows` places for each; spare places get zeros.
typedef struct {
  mlp_matrix records, batches;
  const int32_t *members; // the records that an epoch visits, counted from 1
  const mlp_microbatch *microbatches;
  uint64_t key;
  int64_t member_count;
  int pass_count, rows;
} mlp_gather;

// Turns the last layer's values into losses, slopes or predictions; each part may be NULL.
typedef struct {
  mlp_matrix value, delta;
  mlp_matrix tail;     // each record from its 1 on
  double *losses;      // each row's weighted loss is added to its element
  double *predictions; // rows x units, as R has it
  int64_t prediction_stride;
  int rows, units;
  bool classify;
} mlp_score;

// Place `place` of a random order of `count` items, with no table: a Feistel network permutes the
// numbers of an even count of bits, and is applied again until the result is in range.
CS_INLINE int64_t mlp_shuffle(const uint32_t keys[4], int64_t count, int64_t place) {
  int half = 2;
  while (((int64_t)1 << 2 * half) < count) half++;
  uint32_t mask = (1u << half) - 1, at = (uint32_t)place;
  do {
    uint32_t left = at >> half, right = at & mask;
    CS_UNROLL
    for (int round = 0; round < 8; round++) {
      uint32_t hash = (right + keys[round % 4] + ((uint32_t)round << 16)) * 0x9E3779B1u;
      hash = (hash ^ hash >> 15) * 0x85EBCA77u;
      uint32_t mixed = left ^ (hash >> 16 & mask);
      left = right;
      right = mixed;
    }
    at = left << half | right;
  } while (at >= count);
  return at;
}

#endif
