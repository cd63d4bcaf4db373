#include "cuda/context.h"

#include "cuda/compiler.h"
#include "cuda/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_CARDS = 64 };

static cs_cuda_context contexts[MAX_CARDS];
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

static void versions(int *runtime, int *driver) {
  *runtime = CUDART_VERSION;
  if (cudaDriverGetVersion(driver) != cudaSuccess) *driver = 0;
}

static cs_status count_cards(int *count) {
  CS_TRY(check_process());
  int runtime, driver;
  versions(&runtime, &driver);
  if (driver == 0) return cs_fail(CS_ERROR_DEVICE, "No NVIDIA driver was found.");
  if (driver / 1000 < runtime / 1000)
    return cs_fail(CS_ERROR_DEVICE,
                   "The NVIDIA driver supports CUDA %d, and cudastat was built with CUDA %d.",
                   driver / 1000, runtime / 1000);
  CS_CUDA(NULL, cudaGetDeviceCount(count));
  *count = (int)cs_min(*count, MAX_CARDS);
  return *count ? CS_OK : cs_fail(CS_ERROR_DEVICE, "No CUDA card was found.");
}

static cs_status describe_card(int card, bool find_free, cs_card *out) {
  struct cudaDeviceProp properties;
  CS_CUDA(NULL, cudaGetDeviceProperties(&properties, card));
  *out = (cs_card){.major = properties.major,
                   .minor = properties.minor,
                   .total = (int64_t)properties.totalGlobalMem,
                   .free = -1};
  snprintf(out->name, sizeof out->name, "%s", properties.name);

  cs_device *device = &contexts[card].device;
  if (device->ops) {
    if (enter(device) == CS_OK) out->free = cs_cuda_free_bytes(device);
  } else if (find_free) {
    CS_TRY(cs_driver_load());
    out->free = cs_driver_free_bytes(card);
  }
  return CS_OK;
}

static cs_status read_speed(cs_cuda_context *context) {
  cs_device *device = &context->device;
  int kilohertz, ratio;
  CS_CUDA(NULL, cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, device->card));
  CS_CUDA(NULL, cudaDeviceGetAttribute(&ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio,
                                       device->card));
  // Each of a multiprocessor's cores does a multiplication and an addition in each cycle.
  int cores = context->multiprocessors * (context->capability <= 80 ? 64 : 128);
  double work = 2e3 * kilohertz * cores / 16;
  device->single_slice_work = exp2(round(log2(work)));
  device->double_slice_work = exp2(round(log2(work / ratio)));
  return CS_OK;
}

static cs_status read_properties(cs_cuda_context *context, int card) {
  struct cudaDeviceProp properties;
  CS_CUDA(NULL, cudaGetDeviceProperties(&properties, card));
  context->capability = 10 * properties.major + properties.minor;
  if (context->capability < 75)
    return cs_fail(CS_ERROR_DEVICE, "%s has compute capability %d.%d, and cudastat needs 7.5.",
                   properties.name, properties.major, properties.minor);
  context->hopper = context->capability == 90 && !getenv("CUDASTAT_PORTABLE");
  context->multiprocessors = properties.multiProcessorCount;
  context->shared_per_block = (int)properties.sharedMemPerBlockOptin;
  context->device.capacity = (int64_t)properties.totalGlobalMem;
  context->device.card = card;
  return read_speed(context);
}

static cs_status open_card(int card, cs_device **out) {
  int count;
  CS_TRY(count_cards(&count));
  if (card >= count)
    return cs_fail(CS_ERROR_DEVICE, "There is no \"cuda:%d\": the last card is \"cuda:%d\".", card,
                   count - 1);
  cs_cuda_context *context = &contexts[card];
  cs_device *device = *out = &context->device;
  if (device->ops) return enter(device);

  CS_TRY(cs_driver_load());
  CS_TRY(read_properties(context, card));
  CS_TRY(enter(device));
  for (int queue = 0; queue < CS_QUEUE_HOST; queue++)
    CS_CUDA(device, cudaStreamCreateWithFlags(&context->streams[queue], cudaStreamNonBlocking));
  for (int event = 0; event < CS_EVENTS; event++)
    CS_CUDA(device, cudaEventCreateWithFlags(&context->events[event], cudaEventDisableTiming));
  CS_TRY(cs_cuda_open_pool(device));
  device->ops = &ops;
  return CS_OK;
}

const cs_gpu_ops cs_cuda_gpu = {.versions = versions,
                                .count = count_cards,
                                .describe = describe_card,
                                .open = open_card,
                                .architecture = cs_architecture_of,
                                .compile_program = cs_compile_cached,
                                .compile_module = cs_compile_module,
                                .launch_module = cs_launch_module};
