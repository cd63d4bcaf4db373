#include "core/integrate.h"

#include "core/convert.h"
#include "core/scope.h"
#include "core/threads.h"
#include "cpu/random.h"

// The points that a thread takes at once fill this many bytes of each input and register.
enum { RUN_BYTES = 16 * CS_PHILOX_RUN };

static cs_pointer run_at(cs_array workspace, int run) { return cs_cols(workspace, run, 1).data; }

static void fill(cs_pointer run, cs_type type, double value) {
  if (type == CS_F64)
    for (int i = 0; i < RUN_BYTES / 8; i++) run.f64[i] = value;
  else
    for (int i = 0; i < RUN_BYTES / 4; i++) run.f32[i] = (float)value;
}

// `now` holds the registers and `next` is as many spare runs; they change places at each step.
static void run_stage(const cs_integrand *integrand, int s, uint64_t key, uint64_t group,
                      cs_array inputs, cs_pointer *now, cs_pointer *next) {
  const cs_stage *stage = &integrand->stages[s];
  const cs_stage_data *data = &integrand->data[s];
  int registers = stage->expression.output_count,
      height = stage->expression.input_count - registers;
  for (int r = 0; r < registers; r++)
    if (!isnan(data->start[r])) fill(now[r], inputs.type, data->start[r]);

  cs_pointer in[CS_MAX_NODES];
  for (int64_t step = 0; step < data->steps; step++) {
    const double *column = data->table + step * height;
    for (int i = 0; i < height; i++) {
      in[i] = run_at(inputs, i);
      if (i < stage->uniforms)
        CS_PICK(cs_random, inputs.type)->uniforms(key, group, (uint64_t)column[i], in[i]);
      else
        fill(in[i], inputs.type, column[i]);
    }
    memcpy(in + height, now, (size_t)registers * sizeof *now);
    cs_evaluate(&stage->expression, inputs.type, in, next, inputs.rows);
    memcpy(now, next, (size_t)registers * sizeof *now);
    memcpy(next, in + height, (size_t)registers * sizeof *now);
  }
}

// Adds the points from `first` on, as many as a column of `workspace` holds, to `totals`.
static void add_run(const cs_integrand *integrand, cs_sample_points points, int64_t first,
                    cs_array workspace, double totals[2]) {
  int registers = integrand->stages[0].expression.output_count;
  cs_pointer now[CS_MAX_REGISTERS] = {{0}}, next[CS_MAX_REGISTERS];
  for (int r = 0; r < registers; r++) {
    now[r] = run_at(workspace, r);
    next[r] = run_at(workspace, registers + r);
  }
  cs_array inputs = cs_cols(workspace, 2 * registers, workspace.cols - 2 * registers);
  uint64_t group = (uint64_t)(first / (workspace.rows / CS_PHILOX_RUN));
  for (int s = 0; s < integrand->stage_count; s++)
    run_stage(integrand, s, points.key, group, inputs, now, next);

  int64_t count = cs_min(workspace.rows, points.end - first);
  double buffer[RUN_BYTES / 4], sum = 0, squares = 0;
  const double *values =
      cs_widen(cs_host_array(now[0].raw, workspace.type, count, 1), count, buffer);
  CS_OMP(simd simdlen(8) reduction(+ : sum, squares))
  for (int64_t i = 0; i < count; i++) {
    double difference = values[i] - points.origin;
    sum += difference;
    squares += difference * difference;
  }
  totals[0] += sum;
  totals[1] += squares;
}

static cs_status sum(cs_device *device, const cs_integrand *integrand, cs_sample_points points,
                     cs_array sums) {
  int64_t run = RUN_BYTES / cs_type_size(integrand->type), runs = 0;
  for (int s = 0; s < integrand->stage_count; s++) {
    const cs_expression *expression = &integrand->stages[s].expression;
    runs = cs_max(runs, expression->input_count + expression->output_count);
  }
  int threads = cs_threads_for(sums.cols, 1);
  cs_array workspaces;
  CS_TRY(cs_scratch_zeros(device, integrand->type, run, runs * threads, &workspaces));

  CS_OMP(parallel for num_threads(threads) schedule(static, 1))
  for (int64_t part = 0; part < sums.cols; part++) {
    cs_array workspace = cs_cols(workspaces, runs * cs_thread_index(), runs);
    double totals[2] = {0, 0};
    for (int64_t first = points.first + part * run; first < points.end; first += sums.cols * run)
      add_run(integrand, points, first, workspace, totals);
    memcpy(sums.data.f64 + 2 * part, totals, sizeof totals);
  }
  return CS_OK;
}

const cs_integrate_ops cs_cpu_integrate = {.sum = sum};
