// An epoch is a sequence of microbatches, run a slice at a time: the slice's table of them goes to
// the device, its records are gathered in their shuffled order, and a routine whose arguments never
// change trains on them. Nothing comes back until the epoch ends.
#include "methods/mlp.h"

#include "core/chunks.h"
#include "core/host.h"
#include "core/routine.h"
#include "core/scope.h"
#include "core/transfer.h"

// Longer graphs cost more to build than they save. A slice's records should stay in the L2 cache.
enum { MOST_MICROBATCHES = 32, MOST_LAYER_RUNS = 256, SLICE_BYTES = 16 << 20 };
enum { MICROBATCH_FIELDS = sizeof(mlp_microbatch) / sizeof(double) };

typedef struct trainer trainer;

typedef struct {
  cs_routine routine;
  const trainer *trainer;
  int microbatches;
} slice;

struct trainer {
  cs_mlp_network network;
  const cs_mlp_plan *plan;
  cs_array records, batches, microbatches, losses, host_losses;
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

static double rate_at(const trainer *t, int64_t epoch, int64_t step) {
  double done = ((double)epoch + (double)step / (double)t->steps) / (double)t->plan->epochs;
  return t->plan->rates[epoch] * (t->plan->cosine ? (1 + cos(CS_PI * done)) / 2 : 1);
}

static mlp_microbatch describe_microbatch(const trainer *t, int64_t epoch, int64_t index) {
  const cs_mlp_plan *plan = t->plan;
  int64_t members = cs_length(plan->members), step = index / t->parts, part = index % t->parts;
  int64_t begin = step * members / t->steps, end = (step + 1) * members / t->steps;
  int64_t first = begin + part * t->rows;
  double number = (double)(plan->steps_done + epoch * t->steps + step + 1);
  double rate = rate_at(t, epoch, step);
  if (plan->settings.optimizer == MLP_ADAM) rate /= 1 - pow(plan->settings.momentum, number);
  return (mlp_microbatch){.epoch = (double)(plan->epochs_done + epoch),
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

static cs_status run_epoch(trainer *t, int64_t epoch, double *loss) {
  cs_device *device = t->network.engine.device;
  int64_t all = t->steps * t->parts;
  for (int64_t first = 0; first < all; first += t->whole.microbatches) {
    slice *s = first + t->whole.microbatches <= all ? &t->whole : &t->last;
    mlp_microbatch microbatches[MOST_MICROBATCHES];
    for (int i = 0; i < s->microbatches; i++)
      microbatches[i] = describe_microbatch(t, epoch, first + i);
    CS_TRY(gather(t, t->plan->members, microbatches, s->microbatches, t->rows));
    CS_TRY(cs_replay(device, &s->routine));
    CS_TRY(await_previous_slice(device, first / t->whole.microbatches));
    CS_TRY(cs_progress(((double)epoch + (double)first / (double)all) / (double)t->plan->epochs));
  }
  return mean_loss(t, cs_length(t->plan->members), loss);
}

static cs_status validate(const trainer *t, double *loss) {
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

// Stops at a loss that is not finite, which the caller finds in the history.
static cs_status run_epochs(trainer *t, cs_mlp_fit *fit) {
  const cs_mlp_plan *plan = t->plan;
  cs_device *device = t->network.engine.device;
  cs_array current = cs_cols(t->network.parameters, 0, MLP_GRADIENT), best = {0};
  bool validating = cs_length(plan->held_out) > 0;
  if (validating) CS_TRY(cs_clone(device, current, current.type, &best));
  double *losses = fit->history.data.f64, *held_out = losses + plan->epochs;
  double *rates = held_out + plan->epochs, least = INFINITY;
  while (fit->epochs < plan->epochs && fit->epochs - fit->best_epoch < plan->patience) {
    int64_t epoch = fit->epochs++;
    rates[epoch] = rate_at(t, epoch, 0);
    held_out[epoch] = 0;
    CS_TRY(run_epoch(t, epoch, &losses[epoch]));
    if (validating) CS_TRY(validate(t, &held_out[epoch]));
    if (!isfinite(losses[epoch] + held_out[epoch])) break;
    if (validating && held_out[epoch] >= least) continue;
    least = held_out[epoch];
    fit->best_epoch = fit->epochs;
    if (validating) CS_TRY(cs_copy(device, best, current));
  }
  fit->steps = fit->best_epoch * t->steps;
  return validating ? cs_copy(device, current, best) : CS_OK;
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

static cs_status open_trainer(cs_mlp_engine engine, const cs_mlp_model *model, trainer *t) {
  const cs_mlp_plan *plan = t->plan;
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

  CS_TRY(cs_mlp_fill_ones(&t->network, t->records, model->inputs + MLP_RECORD_ONE));
  CS_TRY(pack_records(t, &plan->data[0], 0));
  return pack_records(t, &plan->data[1], plan->data[0].x.rows);
}

cs_status cs_mlp_train(cs_mlp_engine engine, const cs_mlp_model *model, const cs_mlp_plan *plan,
                       cs_mlp_fit *fit) {
  trainer t = {.plan = plan,
               .whole = {.routine = {.work = run_slice, .state = &t.whole}, .trainer = &t},
               .last = {.routine = {.work = run_slice, .state = &t.last}, .trainer = &t}};
  CS_TRY(open_trainer(engine, model, &t));
  cs_status status = run_epochs(&t, fit);
  cs_routine_release(engine.device, &t.whole.routine);
  cs_routine_release(engine.device, &t.last.routine);
  CS_TRY(status);
  CS_TRY(cs_mlp_save(&t.network, fit->parameters));
  record_range all = {&t.network, t.records};
  cs_chunk_job job = {.items = t.records.cols,
                      .most_items = t.network.capacity,
                      .quiet = true,
                      .out = {{.array = fit->predictions, .type = CS_F64}},
                      .work = predict_chunk,
                      .state = &all};
  return cs_run_chunks(engine.device, &job);
}
