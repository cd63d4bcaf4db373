#include "cuda/context.h"

#include "cuda/cards.h"
#include "cuda/launch.h"

#include <stdlib.h>
#include <unistd.h>

static cs_cuda_context contexts[CS_MAX_CARDS];
static pid_t owner; // the process that first called CUDA

static cs_status check_process(void) {
  if (!owner) owner = getpid();
  if (owner == getpid()) return CS_OK;
  return cs_fail(CS_ERROR_FORK,
                 "CUDA cannot be used after a fork (as in `mclapply()`) from a process that has "
                 "used it. Use `parallel::makeCluster()` instead, or call `gpu_use(\"cpu\")` in "
                 "the child and give it plain R data.");
}

static cs_status lost(const char *cause) {
  return cs_fail(CS_ERROR_LOST,
                 "The GPU context was lost (%s), and with it every array on that card. Plain R "
                 "objects are unharmed: go on with `gpu_use(\"cpu\")`, or restart R for the GPU.",
                 cause);
}

static bool kills_context(cudaError_t error) {
  return error == cudaErrorIllegalAddress || error == cudaErrorLaunchTimeout ||
         error == cudaErrorAssert || error == cudaErrorECCUncorrectable ||
         (error >= cudaErrorHardwareStackError && error <= cudaErrorLaunchFailure);
}

cs_status cs_cuda_status(cs_device *device, cudaError_t error, const char *call) {
  if (error == cudaSuccess) return CS_OK;
  cudaGetLastError();
  if (device && kills_context(error)) {
    cs_cuda(device)->lost = true;
    return lost(cudaGetErrorString(error));
  }
  return cs_fail(error == cudaErrorMemoryAllocation ? CS_ERROR_MEMORY : CS_ERROR_DEVICE,
                 "CUDA reports \"%s\" in %.*s().", cudaGetErrorString(error),
                 (int)strcspn(call, "("), call);
}

bool cs_cuda_is_alive(cs_device *device) { return owner == getpid() && !cs_cuda(device)->lost; }

static cs_status enter(cs_device *device) {
  CS_TRY(check_process());
  if (cs_cuda(device)->lost) return lost("after an earlier fault");
  CS_CUDA(device, cudaSetDevice(device->card));
  if (cs_cuda(device)->abandoned && cudaStreamQuery(cs_stream(device)) == cudaErrorNotReady)
    return cs_fail(CS_ERROR_DEVICE,
                   "The GPU is still running the launch that was interrupted. Wait "
                   "for it, go on with `gpu_use(\"cpu\")`, or restart R.");
  cs_cuda(device)->abandoned = false;
  return CS_OK;
}

// The main queue follows whatever the later ones are given.
static cs_status synchronize(cs_device *device) {
  for (int queue = 0; queue <= CS_QUEUE_DOWNLOAD; queue++)
    CS_CUDA(device, cudaStreamSynchronize(cs_cuda(device)->streams[queue]));
  return CS_OK;
}

static cs_status signal_event(cs_device *device, cs_queue queue, int event) {
  cs_cuda_context *context = cs_cuda(device);
  CS_CUDA(device, cudaEventRecord(context->events[event], context->streams[queue]));
  return CS_OK;
}

static cs_status await_event(cs_device *device, cs_queue queue, int event) {
  cs_cuda_context *context = cs_cuda(device);
  if (queue == CS_QUEUE_HOST)
    CS_CUDA(device, cudaEventSynchronize(context->events[event]));
  else
    CS_CUDA(device, cudaStreamWaitEvent(context->streams[queue], context->events[event], 0));
  return CS_OK;
}

static const cs_device_ops ops = {.enter = enter,
                                  .synchronize = synchronize,
                                  .allocate = cs_cuda_allocate,
                                  .release = cs_cuda_release,
                                  .free_bytes = cs_cuda_free_bytes,
                                  .trim = cs_cuda_trim,
                                  .zero = cs_cuda_zero,
                                  .copy = cs_cuda_copy,
                                  .signal = signal_event,
                                  .await = await_event};

static cs_status count_cards(int *count) {
  CS_TRY(check_process());
  return cs_count_cards(count);
}

static cs_status describe_card(int card, bool find_free, cs_card *out) {
  CS_TRY(cs_identify_card(card, out));
  cs_device *device = &contexts[card].device;
  if (device->ops) {
    if (enter(device) == CS_OK) out->free = cs_cuda_free_bytes(device);
  } else if (find_free) {
    out->free = cs_closed_free_bytes(card);
  }
  return CS_OK;
}

static cs_status check_card(int card) {
  int count;
  CS_TRY(count_cards(&count));
  if (card >= count)
    return cs_fail(CS_ERROR_DEVICE, "There is no \"cuda:%d\": the last card is \"cuda:%d\".", card,
                   count - 1);
  cs_card_traits traits;
  return contexts[card].device.ops ? CS_OK : cs_read_traits(card, &traits);
}

static void set_slice_work(cs_device *device, const cs_card_traits *traits) {
  // Each of a multiprocessor's cores does a multiplication and an addition in each cycle.
  int cores = traits->multiprocessors * (traits->capability <= 80 ? 64 : 128);
  double work = 2e3 * traits->kilohertz * cores / 16;
  device->single_slice_work = exp2(round(log2(work)));
  device->double_slice_work = exp2(round(log2(work / traits->double_ratio)));
}

static cs_status adopt_traits(cs_cuda_context *context, int card, const cs_card_traits *traits) {
  cs_card about;
  CS_TRY(cs_identify_card(card, &about));
  context->device.capacity = about.total;
  context->device.card = card;
  context->has_watchdog = traits->has_watchdog;
  context->capability = traits->capability;
  context->is_posing = traits->is_posing;
  context->multiprocessors = traits->multiprocessors;
  context->shared_per_block = traits->shared_per_block;
  context->hopper = traits->capability == 90 && !getenv("CUDASTAT_PORTABLE");
  set_slice_work(&context->device, traits);
  if (!context->hopper)
    return cs_choose_architecture(traits->capability, traits->is_posing, &context->architecture);
  context->architecture = (cs_architecture){"sm_90a"};
  return CS_OK;
}

// An attempt that failed may have made some of them.
static cs_status create_queues(cs_device *device) {
  cs_cuda_context *context = cs_cuda(device);
  for (int queue = 0; queue < CS_QUEUE_HOST; queue++)
    if (!context->streams[queue])
      CS_CUDA(device, cudaStreamCreateWithFlags(&context->streams[queue], cudaStreamNonBlocking));
  for (int event = 0; event < CS_EVENTS; event++)
    if (!context->events[event])
      CS_CUDA(device, cudaEventCreateWithFlags(&context->events[event], cudaEventDisableTiming));
  return CS_OK;
}

static cs_status run_probe(cs_device *device) {
  cs_function probe;
  CS_TRY(cs_cuda_function(device, &probe, "probe.cu", "probe", "%s", ""));
  CS_TRY(cs_launch(device, probe, cs_grid_of(1, 1, 0), NULL));
  return synchronize(device);
}

static cs_status open_card(int card, cs_device **out) {
  cs_cuda_context *context = &contexts[card];
  cs_device *device = *out = &context->device;
  if (device->ops) return enter(device);

  cs_card_traits traits;
  CS_TRY(cs_read_traits(card, &traits));
  CS_TRY(adopt_traits(context, card, &traits));
  CS_TRY(enter(device));
  CS_TRY(create_queues(device));
  CS_TRY(run_probe(device));
  if (traits.has_pools) cs_cuda_open_pool(device);
  device->ops = &ops;
  return CS_OK;
}

static cs_watchdog watchdog_of(cs_device *device) {
  return (cs_watchdog){cs_cuda(device)->has_watchdog, cs_cuda(device)->multiprocessors};
}

static cs_architecture architecture_of(cs_device *device) { return cs_cuda(device)->architecture; }

const cs_gpu_ops cs_cuda_gpu = {.is_loaded = cs_cuda_is_loaded,
                                .load = cs_cuda_load,
                                .driver_version = cs_driver_version,
                                .compiler_version = cs_compiler_version,
                                .count = count_cards,
                                .describe = describe_card,
                                .check = check_card,
                                .open = open_card,
                                .watchdog = watchdog_of,
                                .choose_architecture = cs_choose_architecture,
                                .architecture = architecture_of,
                                .compile_program = cs_compile_cached,
                                .compile_together = cs_compile_together,
                                .compile_module = cs_compile_module,
                                .launch_module = cs_launch_module};
