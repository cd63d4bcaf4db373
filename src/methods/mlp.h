// Multilayer perceptrons: the network on a device (mlp.c), and its training (mlp_train.c).
#ifndef CS_METHODS_MLP_H
#define CS_METHODS_MLP_H

#include "core/mlp.h"

// A network as R has it. The first `depth` layers are the main network; any more are the gate,
// whose last layer has a unit for each hidden unit of the main one.
typedef struct {
  int inputs, depth, count;
  const int32_t *units, *activations; // for each layer, as is `dropout`
  const double *dropout;
  bool classify;
  // On the host. A column holds each layer's units x (inputs + 1) matrix in turn, biases last. The
  // first is the weights, and two more may hold the optimiser's state.
  cs_array parameters;
  // On the device: a column of MLP_SCALING for each input and, to train, each target and the
  // weight.
  cs_array scaling;
} cs_mlp_model;

typedef struct {
  cs_mlp_engine engine;
  const cs_mlp_ops *ops;
  const cs_mlp_model *model;
  mlp_layer *layers;
  cs_array parameters; // padded, with a column for each plane
  int capacity;        // the most rows that a microbatch can take
} cs_mlp_network;

// Observations, on either side.
typedef struct {
  cs_array x, y, weights;
} cs_mlp_data;

typedef struct {
  cs_mlp_data data[2]; // their rows are numbered in one sequence from 1; the second may have none
  cs_array members, held_out; // on the device: the rows to train on, and to validate on
  int64_t batch_size;
  int64_t epochs_done, steps_done; // by the fit that this one resumes
  int64_t epochs, patience;
  bool cosine;         // the rate falls to zero along half a cosine, step by step
  const double *rates; // for each epoch, before that
  mlp_step settings;   // its key, optimiser, momentum and weight decay
} cs_mlp_plan;

// The arrays are the caller's, on the host.
typedef struct {
  cs_array parameters;
  cs_array history;     // epochs x 3: mean training loss, mean validation loss, first rate
  cs_array predictions; // for all rows
  int64_t epochs, best_epoch, steps;
} cs_mlp_fit;

cs_status cs_mlp_train(cs_mlp_engine engine, const cs_mlp_model *model, const cs_mlp_plan *plan,
                       cs_mlp_fit *fit);

// Probabilities, or standardised responses; unless a value of `x` is not finite, and it is
// `refused`.
cs_status cs_mlp_predict(cs_mlp_engine engine, const cs_mlp_model *model, cs_array x,
                         cs_array predictions, bool *refused);

// The rest is shared by the two files.

static inline mlp_matrix cs_mlp_matrix(cs_array x, int64_t row, int64_t col) {
  return (mlp_matrix){{.f32 = cs_block(x, row, col, 0, 0).data.f32}, x.stride};
}

// How many rows make a slice of work that is short and small enough.
int64_t cs_mlp_slice_rows(cs_mlp_engine engine, const cs_mlp_model *model);

// The network's memory is scratch.
cs_status cs_mlp_open(cs_mlp_engine engine, const cs_mlp_model *model, int planes, int capacity,
                      cs_mlp_network *network);
cs_status cs_mlp_save(const cs_mlp_network *network, cs_array parameters);

// Runs the network on step->rows records, and describes how to score them against their targets.
cs_status cs_mlp_forward(const cs_mlp_network *network, cs_array records, const mlp_step *step,
                         mlp_score *score);

// Writes 1 to one row of `x`.
cs_status cs_mlp_fill_ones(const cs_mlp_network *network, cs_array x, int64_t row);

// Predicts for at most `capacity` records; `predictions` are doubles on the device.
cs_status cs_mlp_predict_records(const cs_mlp_network *network, cs_array records,
                                 cs_array predictions);

#endif
