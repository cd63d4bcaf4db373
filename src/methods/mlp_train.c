// An epoch is a sequence of microbatches, run a slice at a time: the slice's table of them goes to
// the device, its records are gathered in their shuffled order, and a routine whose arguments never
// change trains on them. Nothing comes back until the epoch ends.
#include "methods/mlp.h"

#include "core/chunks.h"
#include "core/host.h"
#include "core/routine.h"
#include "core/scope.h"
#include "core/transfer.h"
#include "cudastat/philox.h"

// Longer graphs cost more to build than they save. A slice's records should stay in the L2 cache.
enum { MOST_MICROBATCHES = 32, MOST_LAYER_RUNS = 256, SLICE_BYTES = 16 << 20 };
enum { MICROBATCH_FIELDS = sizeof(mlp_microbatch) / sizeof(double) };

typedef cs_mlp_trainer trainer;

typedef struct {
  cs_routine routine;
  const trainer *trainer;
  int microbatches;
} slice;

struct cs_mlp_trainer {
  cs_mlp_network network;
  const cs_mlp_plan *plan;
  cs_array records, batches, microbatches, losses, host_losses;
  cs_array best;        // the parameters that were remembered, if rows are held out
  int64_t steps, parts; // batches in an epoch, and microbatches in a batch
  int rows;             // of a microbatch
  slice whole, last;    // of an epoch's slices, only the last may be shorter
};

// Batches are as even as they can be, since a very short one would give a wild step.
static void divide_epoch(trainer *t, int64_t slice_rows, int64_t record_bytes, int layers) {
  int64_t members = cs_length(t->plan->members);
  t->steps = cs_ceil_div(members, t->plan->batch_size);
  int64_t batch = cs_ceil_div(members, t->steps);
  t->parts = cs_ceil_div(batch, slice_rows);
  t->rows = (int)cs_ceil_div(batch, t->parts);

  int64_t all = t->steps * t->parts;
  int64_t microbatches = cs_min(slice_rows, SLICE_BYTES / record_bytes) / t->rows;
  microbatches = cs_min(microbatches, cs_min(MOST_MICROBATCHES, MOST_LAYER_RUNS / layers));
  t->whole.microbatches = (int)cs_min(cs_max(microbatches, 1), all);
  t->last.microbatches = (int)(all % t->whole.microbatches);
}

static mlp_microbatch describe_microbatch(const cs_mlp_epoch *epoch, int64_t index) {
  const trainer *t = epoch->trainer;
  const cs_mlp_plan *plan = t->plan;
  int64_t members = cs_length(plan->members), step = index / t->parts, part = index % t->parts;
  int64_t begin = step * members / t->steps, end = (step + 1) * members / t->steps;
  int64_t first = begin + part * t->rows;
  double number = (double)(epoch->steps_done + step + 1);
  double rate = epoch->rates.data.f64[step];
  if (plan->settings.optimizer == MLP_ADAM) rate /= 1 - pow(plan->settings.momentum, number);
  return (mlp_microbatch){.epoch = (double)epoch->number,
                          .first = (double)first,
                          .count = (double)cs_min(t->rows, end - first),
                          .is_first_of_batch = part == 0,
                          .is_last_of_batch = part == t->parts - 1,
                          .share = 1 / (double)(end - begin),
                          .rate = rate,
                          .second_correction = 1 / (1 - pow(MLP_ADAM_SECOND_DECAY, number))};
}

static cs_status run_microbatch(const trainer *t, int index) {
  const cs_mlp_network *network = &t->network;
  const cs_mlp_model *model = network->model;
  mlp_step step = t->plan->settings;
  step.microbatch = (const mlp_microbatch *)t->microbatches.data.raw + index;
  step.plane = network->parameters.stride;
  step.rows = t->rows;

  mlp_score score;
  CS_TRY(cs_mlp_forward(network, cs_cols(t->batches, index * t->rows, t->rows), &step, &score));
  score.losses = t->losses.data.f64;
  CS_TRY(network->ops->score(network->engine, &score));
  for (int i = model->depth - 2; i >= 0; i--)
    CS_TRY(network->ops->backward(network->engine, &network->layers[i], &step));
  for (int i = model->count - 2; i >= model->depth; i--)
    CS_TRY(network->ops->backward(network->engine, &network->layers[i], &step));
  for (int i = 0; i < model->count; i += MLP_GROUP)
    CS_TRY(network->ops->update(network->engine, &network->layers[i],
                                (int)cs_min(MLP_GROUP, model->count - i), &step));
  return CS_OK;
}

static cs_status run_slice(const void *state) {
  const slice *s = state;
  for (int i = 0; i < s->microbatches; i++) CS_TRY(run_microbatch(s->trainer, i));
  return CS_OK;
}

// Fills `batches` with some microbatches over `members`, each of `rows` places.
static cs_status gather(const trainer *t, cs_array members, const mlp_microbatch *microbatches,
                        int count, int rows) {
  CS_TRY(cs_copy(t->network.engine.device, cs_cols(t->microbatches, 0, count),
                 cs_host_array(microbatches, CS_F64, MICROBATCH_FIELDS, count)));
  mlp_gather job = {.records = cs_mlp_matrix(t->records, 0, 0),
                    .batches = cs_mlp_matrix(t->batches, 0, 0),
                    .members = members.data.i32,
                    .microbatches = t->microbatches.data.raw,
                    .key = t->plan->settings.key,
                    .member_count = cs_length(members),
                    .pass_count = count,
                    .rows = rows};
  return t->network.ops->gather(t->network.engine, &job);
}

// The host stays one slice ahead of the device and no more, so that Ctrl-C has little to wait for.
static cs_status await_previous_slice(cs_device *device, int64_t turn) {
  CS_TRY(device->ops->signal(device, CS_QUEUE_MAIN, (int)(turn % 2)));
  return turn ? device->ops->await(device, CS_QUEUE_HOST, (int)((turn - 1) % 2)) : CS_OK;
}

// Also clears the losses for their next use.
static cs_status mean_loss(const trainer *t, int64_t rows, double *mean) {
  cs_device *device = t->network.engine.device;
  CS_TRY(cs_copy(device, t->host_losses, t->losses));
  double sum = 0;
  for (int64_t i = 0; i < t->losses.rows; i++) sum += t->host_losses.data.f64[i];
  *mean = sum / (double)rows;
  return device->ops->zero(device, t->losses);
}

// Gathers the records of an epoch's slice, and adds its routine to those that are `ready`; unless
// the epoch has ended before this `turn`.
static cs_status prepare_slice(const cs_mlp_epoch *epoch, int64_t turn, cs_routine **ready,
                               int *count) {
  trainer *t = epoch->trainer;
  int64_t all = t->steps * t->parts, first = turn * t->whole.microbatches;
  if (cs_length(epoch->rates) != t->steps)
    return cs_fail(CS_ERROR_INTERNAL, "An epoch needs a rate for each step.");
  if (first >= all) return CS_OK;
  slice *s = first + t->whole.microbatches <= all ? &t->whole : &t->last;
  mlp_microbatch microbatches[MOST_MICROBATCHES];
  for (int i = 0; i < s->microbatches; i++) microbatches[i] = describe_microbatch(epoch, first + i);
  ready[(*count)++] = &s->routine;
  return gather(t, t->plan->members, microbatches, s->microbatches, t->rows);
}

cs_status cs_mlp_run_epochs(const cs_mlp_epoch *epochs, int count, double *losses) {
  cs_device *device = epochs->trainer->network.engine.device;
  for (int64_t turn = 0;; turn++) {
    cs_routine *ready[CS_MLP_MOST_TOGETHER];
    int ready_count = 0;
    for (int i = 0; i < count; i++) CS_TRY(prepare_slice(&epochs[i], turn, ready, &ready_count));
    if (ready_count == 0) break;
    CS_TRY(cs_replay_together(device, ready, ready_count));
    CS_TRY(await_previous_slice(device, turn));
    CS_TRY(cs_poll());
  }
  for (int i = 0; i < count; i++) {
    const trainer *t = epochs[i].trainer;
    CS_TRY(mean_loss(t, cs_length(t->plan->members), &losses[i]));
  }
  return CS_OK;
}

cs_status cs_mlp_validate(const trainer *t, double *loss) {
  const cs_mlp_network *network = &t->network;
  int64_t count = cs_length(t->plan->held_out);
  for (int64_t first = 0; first < count; first += network->capacity) {
    mlp_step step = {.rows = (int)cs_min(network->capacity, count - first)};
    mlp_score score;
    mlp_microbatch microbatch = {.first = (double)first, .count = step.rows};
    CS_TRY(gather(t, t->plan->held_out, &microbatch, 1, step.rows));
    CS_TRY(cs_mlp_forward(network, t->batches, &step, &score));
    score.losses = t->losses.data.f64;
    CS_TRY(network->ops->score(network->engine, &score));
    CS_TRY(await_previous_slice(network->engine.device, first / network->capacity));
    CS_TRY(cs_poll());
  }
  return mean_loss(t, count, loss);
}

// The weights and the optimiser's state.
static cs_array lasting_planes(const trainer *t) {
  return cs_cols(t->network.parameters, 0, MLP_GRADIENT);
}

cs_status cs_mlp_remember(const trainer *t) {
  return t->best.data.raw ? cs_copy(t->network.engine.device, t->best, lasting_planes(t)) : CS_OK;
}

void cs_epoch_order(uint64_t key, int64_t epoch, cs_array order) {
  cs_random_bits keys = cs_philox(key, 0, (uint64_t)epoch << 32); // as in mlp_gather_row()
  CS_OMP(parallel for num_threads(cs_threads_for(order.rows, 4096)))
  for (int64_t place = 0; place < order.rows; place++)
    order.data.i32[place] = (int32_t)mlp_shuffle(keys.word, order.rows, place) + 1;
}

typedef struct {
  const cs_mlp_network *network;
  cs_array records;
} record_range;

static cs_status pack_chunk(cs_device *device, const cs_chunk *chunk, void *state) {
  (void)device;
  const record_range *range = state;
  const cs_mlp_network *network = range->network;
  int64_t inputs = network->model->inputs;
  const double *scaling = network->model->scaling.data.f64;
  // The places of the inputs, the targets and the weight in a record, and of their scaling.
  int64_t rows[] = {0, inputs + MLP_RECORD_TARGETS, inputs + MLP_RECORD_WEIGHT};
  int64_t scales[] = {0, inputs, inputs + chunk->in[1].cols};
  for (int i = 0; i < 3; i++)
    CS_TRY(network->ops->pack(network->engine, cs_mlp_matrix(range->records, rows[i], chunk->first),
                              chunk->in[i], scaling + MLP_SCALING * scales[i]));
  return CS_OK;
}

static cs_status pack_records(const trainer *t, const cs_mlp_data *data, int64_t first) {
  record_range range = {&t->network, cs_cols(t->records, first, data->x.rows)};
  cs_chunk_job job = {.items = data->x.rows,
                      .most_items = 1 + (1 << 25) / t->records.rows,
                      .quiet = true,
                      .in = {{.array = data->x, .type = CS_F64},
                             {.array = data->y, .type = CS_F64},
                             {.array = data->weights, .type = CS_F64}},
                      .work = pack_chunk,
                      .state = &range};
  return cs_run_chunks(t->network.engine.device, &job);
}

static cs_status predict_chunk(cs_device *device, const cs_chunk *chunk, void *state) {
  (void)device;
  const record_range *range = state;
  return cs_mlp_predict_records(range->network, cs_cols(range->records, chunk->first, chunk->count),
                                chunk->out[0]);
}

cs_status cs_mlp_open_trainer(cs_mlp_engine engine, const cs_mlp_model *model,
                              const cs_mlp_plan *plan, trainer **opened) {
  cs_array memory;
  CS_TRY(cs_host_scratch(CS_U8, sizeof(trainer), 1, &memory));
  trainer *t = *opened = memory.data.raw;
  *t = (trainer){.plan = plan,
                 .whole = {.routine = {.work = run_slice, .state = &t->whole}, .trainer = t},
                 .last = {.routine = {.work = run_slice, .state = &t->last}, .trainer = t}};
  cs_device *device = engine.device;
  int64_t height =
      cs_round_up(model->inputs + MLP_RECORD_TARGETS + plan->data[0].y.cols, MLP_PADDING);
  int64_t count = plan->data[0].x.rows + plan->data[1].x.rows;
  CS_TRY(cs_scratch_zeros(device, engine.type, height, count, &t->records));

  int64_t slice_rows = cs_mlp_slice_rows(engine, model);
  divide_epoch(t, slice_rows, height * cs_type_size(engine.type), model->count);
  int capacity = (int)cs_min(slice_rows, count);
  CS_TRY(
      cs_mlp_open(engine, model, t->parts > 1 ? MLP_PLANES : MLP_GRADIENT, capacity, &t->network));
  int64_t places =
      cs_max(t->whole.microbatches * t->rows, cs_min(capacity, cs_length(plan->held_out)));
  CS_TRY(cs_scratch(device, engine.type, height, places, &t->batches));
  CS_TRY(cs_scratch(device, CS_F64, MICROBATCH_FIELDS, t->whole.microbatches, &t->microbatches));
  CS_TRY(cs_scratch_zeros(device, CS_F64, capacity, 1, &t->losses));
  CS_TRY(cs_host_scratch(CS_F64, capacity, 1, &t->host_losses));
  if (cs_length(plan->held_out) > 0)
    CS_TRY(cs_clone(device, lasting_planes(t), engine.type, &t->best));

  CS_TRY(cs_mlp_fill_ones(&t->network, t->records, model->inputs + MLP_RECORD_ONE));
  CS_TRY(pack_records(t, &plan->data[0], 0));
  return pack_records(t, &plan->data[1], plan->data[0].x.rows);
}

void cs_mlp_close_trainer(trainer *t) {
  cs_routine_release(t->network.engine.device, &t->whole.routine);
  cs_routine_release(t->network.engine.device, &t->last.routine);
}

cs_status cs_mlp_finish(const trainer *t, cs_array parameters, cs_array predictions) {
  cs_device *device = t->network.engine.device;
  if (t->best.data.raw) CS_TRY(cs_copy(device, lasting_planes(t), t->best));
  CS_TRY(cs_mlp_save(&t->network, parameters));
  record_range all = {&t->network, t->records};
  cs_chunk_job job = {.items = t->records.cols,
                      .most_items = t->network.capacity,
                      .quiet = true,
                      .out = {{.array = predictions, .type = CS_F64}},
                      .work = predict_chunk,
                      .state = &all};
  return cs_run_chunks(device, &job);
}
