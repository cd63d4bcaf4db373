#include "methods/mlp.h"

#include "core/chunks.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/transfer.h"

static int64_t padded(int64_t units) { return cs_round_up(units, MLP_PADDING); }

static bool reads_records(const cs_mlp_model *model, int layer) {
  return layer == 0 || layer == model->depth;
}

int64_t cs_mlp_slice_rows(cs_mlp_engine engine, const cs_mlp_model *model) {
  int64_t numbers = padded(model->inputs + MLP_RECORD_TARGETS + model->units[model->depth - 1]);
  for (int i = 0; i < model->count; i++) numbers += 2 * padded(model->units[i] + 1);
  int64_t bytes = cs_min((int64_t)256 << 20, cs_memory_available(engine.device) / 4);
  enum { WEIGHT_COST = 32 }; // for one row: forward, backward and update
  int64_t work = (int64_t)cs_slice_work(engine.device, engine.type);
  int64_t rows = cs_max(work / (WEIGHT_COST * model->parameters.rows), 32);
  rows = cs_min(rows, bytes / (numbers * cs_type_size(engine.type)));
  return cs_max(cs_min(rows, 16384), 8);
}

cs_status cs_mlp_fill_ones(const cs_mlp_network *network, cs_array x, int64_t row) {
  cs_array nothing = {.rows = x.cols, .cols = 1};
  return network->ops->pack(network->engine, cs_mlp_matrix(x, row, 0), nothing, NULL);
}

// Copies between R's parameters and the padded ones, both on the host.
static cs_status exchange(const cs_mlp_network *network, cs_array plain, cs_array spaced,
                          bool saving) {
  for (int64_t plane = 0; plane < cs_min(plain.cols, spaced.cols); plane++) {
    int64_t plain_at = 0, spaced_at = 0;
    for (int i = 0; i < network->model->count; i++) {
      int64_t rows = network->layers[i].units, cols = network->layers[i].inputs + 1;
      cs_array a = cs_reshape(cs_block(plain, plain_at, plane, 0, 0), rows, cols);
      cs_array b = cs_reshape(cs_block(spaced, spaced_at, plane, 0, 0), padded(rows), cols);
      b = cs_rows(b, 0, rows);
      CS_TRY(cs_copy(network->engine.device, saving ? a : b, saving ? b : a));
      plain_at += rows * cols;
      spaced_at += padded(rows) * cols;
    }
  }
  return CS_OK;
}

static cs_status load(const cs_mlp_network *network) {
  cs_scope scope = cs_scope_open();
  cs_array plain = network->model->parameters, spaced;
  int64_t planes = cs_min(plain.cols, network->parameters.cols);
  CS_TRY(cs_host_scratch(network->engine.type, network->parameters.rows, planes, &spaced));
  memset(spaced.data.raw, 0, (size_t)cs_bytes(spaced));
  CS_TRY(exchange(network, plain, spaced, false));
  CS_TRY(cs_copy(network->engine.device, cs_cols(network->parameters, 0, planes), spaced));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_mlp_save(const cs_mlp_network *network, cs_array parameters) {
  cs_scope scope = cs_scope_open();
  cs_array kept = cs_cols(network->parameters, 0, parameters.cols), spaced;
  CS_TRY(cs_host_scratch(kept.type, kept.rows, kept.cols, &spaced));
  CS_TRY(cs_copy(network->engine.device, spaced, kept));
  CS_TRY(exchange(network, parameters, spaced, true));
  cs_scope_close(scope);
  return CS_OK;
}

// Sizes the layers, and returns the length of a plane of parameters.
static int64_t describe_layers(const cs_mlp_model *model, mlp_layer *layers) {
  int64_t length = 0, first_unit = 0;
  for (int i = 0; i < model->count; i++) {
    layers[i] = (mlp_layer){.inputs = reads_records(model, i) ? model->inputs : model->units[i - 1],
                            .units = model->units[i],
                            .first_unit = (int)first_unit,
                            .activation = (mlp_activation)model->activations[i],
                            .dropout = model->dropout[i]};
    first_unit += padded(layers[i].units);
    length += padded(layers[i].units) * (layers[i].inputs + 1);
  }
  return length;
}

// From the last layer down, so that the gate's outputs are there for the layers that they scale.
static cs_status connect_layers(const cs_mlp_network *network, bool training) {
  const cs_mlp_model *model = network->model;
  cs_mlp_engine engine = network->engine;
  cs_array gate_value = {0}, gate_delta = {0};
  int64_t end = network->parameters.rows, gated = model->units[model->count - 1];
  for (int i = model->count; i-- > 0;) {
    mlp_layer *layer = &network->layers[i];
    end -= padded(layer->units) * (layer->inputs + 1);
    layer->weights = cs_mlp_matrix(network->parameters, end, 0);
    layer->weights.stride = padded(layer->units);

    cs_array value, delta;
    int64_t height = padded(layer->units + 1);
    CS_TRY(cs_scratch_zeros(engine.device, engine.type, height, network->capacity, &value));
    CS_TRY(cs_mlp_fill_ones(network, value, layer->units));
    delta = value; // never touched unless training
    if (training)
      CS_TRY(cs_scratch_zeros(engine.device, engine.type, height, network->capacity, &delta));
    layer->value = cs_mlp_matrix(value, 0, 0);
    layer->delta = cs_mlp_matrix(delta, 0, 0);
    if (i + 1 < model->count) layer[1].input = layer->value;

    if (i == model->count - 1) gate_value = value, gate_delta = delta;
    if (model->count > model->depth && i < model->depth - 1) {
      gated -= layer->units;
      layer->gate_value = cs_mlp_matrix(gate_value, gated, 0);
      layer->gate_delta = cs_mlp_matrix(gate_delta, gated, 0);
    }
  }
  return CS_OK;
}

cs_status cs_mlp_open(cs_mlp_engine engine, const cs_mlp_model *model, int planes, int capacity,
                      cs_mlp_network *network) {
  cs_array layers;
  CS_TRY(cs_host_scratch(CS_U8, sizeof(mlp_layer), model->count, &layers));
  *network = (cs_mlp_network){.engine = engine,
                              .ops = CS_OPS(engine.device, mlp),
                              .model = model,
                              .layers = layers.data.raw,
                              .capacity = capacity};
  int64_t length = describe_layers(model, network->layers);
  CS_TRY(cs_scratch_zeros(engine.device, engine.type, length, planes, &network->parameters));
  CS_TRY(load(network));
  return connect_layers(network, planes > 1);
}

cs_status cs_mlp_forward(const cs_mlp_network *network, cs_array records, const mlp_step *step,
                         mlp_score *score) {
  const cs_mlp_model *model = network->model;
  for (int turn = 0; turn < model->count; turn++) {
    int i = (turn + model->depth) % model->count; // the gate comes first
    if (reads_records(model, i)) network->layers[i].input = cs_mlp_matrix(records, 0, 0);
    CS_TRY(network->ops->forward(network->engine, &network->layers[i], step));
  }
  const mlp_layer *last = &network->layers[model->depth - 1];
  *score = (mlp_score){.value = last->value,
                       .delta = step->microbatch ? last->delta : (mlp_matrix){.stride = 0},
                       .tail = cs_mlp_matrix(records, model->inputs, 0),
                       .rows = step->rows,
                       .units = last->units,
                       .classify = model->classify};
  return CS_OK;
}

cs_status cs_mlp_predict_records(const cs_mlp_network *network, cs_array records,
                                 cs_array predictions) {
  mlp_score score;
  CS_TRY(cs_mlp_forward(network, records, &(mlp_step){.rows = (int)records.cols}, &score));
  score.tail = (mlp_matrix){.stride = 0};
  score.predictions = predictions.data.f64;
  score.prediction_stride = predictions.stride;
  return network->ops->score(network->engine, &score);
}

typedef struct {
  cs_mlp_network network;
  cs_array records;
} predictor;

static cs_status predict_chunk(cs_device *device, const cs_chunk *chunk, void *state) {
  (void)device;
  const predictor *p = state;
  const cs_mlp_network *network = &p->network;
  CS_TRY(network->ops->pack(network->engine, cs_mlp_matrix(p->records, 0, 0), chunk->in[0],
                            network->model->scaling.data.f64));
  return cs_mlp_predict_records(network, cs_cols(p->records, 0, chunk->count), chunk->out[0]);
}

cs_status cs_mlp_predict(cs_mlp_engine engine, const cs_mlp_model *model, cs_array x,
                         cs_array predictions, bool *refused) {
  if (x.rows == 0) return CS_OK;
  predictor p;
  int capacity = (int)cs_min(x.rows, cs_mlp_slice_rows(engine, model));
  CS_TRY(cs_mlp_open(engine, model, 1, capacity, &p.network));
  CS_TRY(cs_scratch_zeros(engine.device, engine.type, padded(x.cols + 1), capacity, &p.records));
  CS_TRY(cs_mlp_fill_ones(&p.network, p.records, x.cols));
  return cs_run_chunks(engine.device,
                       &(cs_chunk_job){.items = x.rows,
                                       .most_items = capacity,
                                       .checks = true,
                                       .refused = refused,
                                       .in = {{.array = x, .type = CS_F64}},
                                       .out = {{.array = predictions, .type = CS_F64}},
                                       .work = predict_chunk,
                                       .state = &p});
}
