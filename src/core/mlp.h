// What a back end does for a multilayer perceptron. Nothing here allocates or polls.
#ifndef CS_MLP_H
#define CS_MLP_H

#include "core/device.h"
#include "maths/mlp.h"

typedef struct {
  cs_device *device;
  cs_type type;
  bool tf32; // products may round their operands to TF32
} cs_mlp_engine;

typedef struct {
  // to[j, i] = mlp_standardise(from[i, j], scaling[, j]), from doubles; 1 if `from` has no data.
  cs_status (*pack)(cs_mlp_engine engine, mlp_matrix to, cs_array from, const double *scaling);
  cs_status (*gather)(cs_mlp_engine engine, const mlp_gather *job);
  cs_status (*forward)(cs_mlp_engine engine, const mlp_layer *layer, const mlp_step *step);
  cs_status (*score)(cs_mlp_engine engine, const mlp_score *job);
  // Brings the slope of the loss down to `layer` from layer[1].
  cs_status (*backward)(cs_mlp_engine engine, const mlp_layer *layer, const mlp_step *step);
  // Takes at most MLP_GROUP layers.
  cs_status (*update)(cs_mlp_engine engine, const mlp_layer *layers, int count,
                      const mlp_step *step);
} cs_mlp_ops;

extern const cs_mlp_ops cs_cpu_mlp, cs_cuda_mlp;

#endif
