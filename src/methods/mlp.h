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
  mlp_step settings; // its key, optimiser, momentum and weight decay
} cs_mlp_plan;

// A network with its data, on a device. R's trainer decides which epochs it runs.
typedef struct cs_mlp_trainer cs_mlp_trainer;

// Its memory is scratch. Once it is open, it must be closed.
cs_status cs_mlp_open_trainer(cs_mlp_engine engine, const cs_mlp_model *model,
                              const cs_mlp_plan *plan, cs_mlp_trainer **trainer);
void cs_mlp_close_trainer(cs_mlp_trainer *trainer);

typedef struct {
  cs_mlp_trainer *trainer;
  int64_t number, steps_done; // both count from the start of the first fit
  cs_array rates;             // on the host, for each step
} cs_mlp_epoch;

enum { CS_MLP_MOST_TOGETHER = 16 };

// These two give the mean loss, of the members and of the rows that are held out. The epochs are of
// different trainers, and run side by side.
cs_status cs_mlp_run_epochs(const cs_mlp_epoch *epochs, int count, double *losses);
cs_status cs_mlp_validate(const cs_mlp_trainer *trainer, double *loss);

// If rows are held out, the parameters that were remembered last are the result.
cs_status cs_mlp_remember(const cs_mlp_trainer *trainer);

// Fills the caller's arrays on the host. There are predictions for all rows.
cs_status cs_mlp_finish(const cs_mlp_trainer *trainer, cs_array parameters, cs_array predictions);

// The places from 1 in the order in which an epoch visits them, on the host.
void cs_epoch_order(uint64_t key, int64_t epoch, cs_array order);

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
