#include "core/routine.h"

#include "cuda/context.h"
#include "cuda/rehearsal.h"

static cs_status capture(cs_device *device, cs_routine *routine) {
  CS_CUDA(device, cudaStreamBeginCapture(cs_stream(device), cudaStreamCaptureModeThreadLocal));
  device->is_capturing = true;
  cs_status status = routine->work(routine->state);
  device->is_capturing = false;
  cudaGraph_t graph = NULL;
  cudaError_t error = cudaStreamEndCapture(cs_stream(device), &graph);
  if (status == CS_OK && error == cudaSuccess)
    error = cudaGraphInstantiateWithFlags(&routine->graph, graph, 0);
  if (graph) cudaGraphDestroy(graph);
  CS_TRY(status);
  return cs_cuda_status(device, error, "cudaGraphInstantiateWithFlags()");
}

static cs_status launch(cs_device *device, cs_routine *routine, cs_queue queue) {
  if (!routine->is_warm) {
    CS_TRY(routine->work(routine->state));
    routine->is_warm = true;
    return CS_OK;
  }
  if (!routine->graph) CS_TRY(capture(device, routine));
  CS_CUDA(device, cudaGraphLaunch(routine->graph, cs_cuda(device)->streams[queue]));
  return CS_OK;
}

// The main queue follows the others even after a failure, as memory is freed in its order.
static cs_status replay(cs_device *device, cs_routine *const *routines, int count) {
  int queues = (int)cs_min(count, CS_QUEUE_HOST);
  for (int queue = 1; queue < queues; queue++) CS_TRY(cs_follow(device, queue, CS_QUEUE_MAIN));
  cs_status status = CS_OK;
  for (int i = 0; i < count && status == CS_OK; i++)
    status = launch(device, routines[i], i % queues);
  for (int queue = 1; queue < queues; queue++) CS_TRY(cs_follow(device, CS_QUEUE_MAIN, queue));
  return status;
}

// A graph that is still running is freed when it ends.
static void release(cs_device *device, cs_routine *routine) {
  if (routine->graph && cs_cuda_is_alive(device)) cudaGraphExecDestroy(routine->graph);
  routine->graph = NULL;
}

const cs_routine_ops cs_cuda_routine = {replay, release, cs_cuda_rehearse};
