#include "cpu/mlp.h"

static const cs_mlp_loops *loops(cs_mlp_engine engine) { return CS_PICK(cs_mlp, engine.type); }

static cs_status pack(cs_mlp_engine engine, mlp_matrix to, cs_array from, const double *scaling) {
  loops(engine)->pack(to, from, scaling);
  return CS_OK;
}

static cs_status gather(cs_mlp_engine engine, const mlp_gather *job) {
  loops(engine)->gather(job);
  return CS_OK;
}

static cs_status forward(cs_mlp_engine engine, const mlp_layer *layer, const mlp_step *step) {
  loops(engine)->forward(layer, step);
  return CS_OK;
}

static cs_status score(cs_mlp_engine engine, const mlp_score *job) {
  loops(engine)->score(job);
  return CS_OK;
}

static cs_status backward(cs_mlp_engine engine, const mlp_layer *layer, const mlp_step *step) {
  loops(engine)->backward(layer, step);
  return CS_OK;
}

static cs_status update(cs_mlp_engine engine, const mlp_layer *layers, int count,
                        const mlp_step *step) {
  for (int i = 0; i < count; i++) loops(engine)->update(&layers[i], step);
  return CS_OK;
}

const cs_mlp_ops cs_cpu_mlp = {pack, gather, forward, score, backward, update};
