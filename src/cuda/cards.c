#include "cuda/cards.h"

#include <stdlib.h>

static cs_status driver_status(CUresult result) {
  if (result == CUDA_SUCCESS) return CS_OK;
  const char *text = NULL;
  cuGetErrorString(result, &text);
  return cs_fail(CS_ERROR_DEVICE,
                 "The NVIDIA driver reports \"%s\": see whether `nvidia-smi` works.",
                 text ? text : "an unknown error");
}

int cs_driver_version(void) {
  int version = 0;
  if (cs_cuda_load(CS_CUDA_DRIVER, (const char *[]){"libcuda.so.1"}, 1) != CS_OK) return 0;
  return cuDriverGetVersion(&version) == CUDA_SUCCESS ? version : 0;
}

cs_status cs_count_cards(int *count) {
  *count = 0;
  if (cs_driver_version() == 0) return cs_fail(CS_ERROR_DEVICE, "No NVIDIA driver was found.");
  CUresult result = cuInit(0);
  if (result == CUDA_SUCCESS) result = cuDeviceGetCount(count);
  if (result != CUDA_ERROR_NO_DEVICE) CS_TRY(driver_status(result));
  *count = (int)cs_min(*count, CS_MAX_CARDS);
  return *count ? CS_OK : cs_fail(CS_ERROR_DEVICE, "No CUDA card was found.");
}

#define READ(value, name)                                                                          \
  CS_TRY(driver_status(cuDeviceGetAttribute(value, CU_DEVICE_ATTRIBUTE_##name, card)))

cs_status cs_identify_card(int card, cs_card *out) {
  size_t total;
  *out = (cs_card){.free = -1};
  CS_TRY(driver_status(cuDeviceGetName(out->name, sizeof out->name, card)));
  CS_TRY(driver_status(cuDeviceTotalMem(&total, card)));
  out->total = (int64_t)total;
  READ(&out->major, COMPUTE_CAPABILITY_MAJOR);
  READ(&out->minor, COMPUTE_CAPABILITY_MINOR);
  return CS_OK;
}

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static cs_status pose_as(const char *name, cs_card_traits *traits) {
  static const cs_card_traits gtx_1650 = {75, 14, 64 << 10, 1665000, 32, true, true, true};
  static const cs_card_traits rtx_3060 = {86, 28, 99 << 10, 1777000, 64, true, true, true};
  const cs_card_traits *other = strcmp(name, "sm_75") == 0   ? &gtx_1650
                                : strcmp(name, "sm_86") == 0 ? &rtx_3060
                                                             : NULL;
  if (!other) return cs_fail(CS_ERROR_DEVICE, "CUDASTAT_TEST_CARD must be sm_75 or sm_86.");
  if (other->capability > traits->capability)
    return cs_fail(CS_ERROR_DEVICE, "A card cannot pose as a newer one, such as %s.", name);
  bool has_pools = traits->has_pools;
  *traits = *other;
  traits->has_pools = has_pools;
  return CS_OK;
}

cs_status cs_read_traits(int card, cs_card_traits *out) {
  cs_card about;
  CS_TRY(cs_identify_card(card, &about));
  *out = (cs_card_traits){.capability = 10 * about.major + about.minor};
  if (out->capability < 75)
    return cs_fail(CS_ERROR_DEVICE, "%s has compute capability %d.%d, and cudastat needs 7.5.",
                   about.name, about.major, about.minor);
  int pools = 0, watchdog;
  READ(&out->multiprocessors, MULTIPROCESSOR_COUNT);
  READ(&out->shared_per_block, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  READ(&out->kilohertz, CLOCK_RATE);
  READ(&out->double_ratio, SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
  READ(&watchdog, KERNEL_EXEC_TIMEOUT);
  out->has_watchdog = watchdog;
  // A driver that is too old to know of pools refuses the question.
  cuDeviceGetAttribute(&pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, card);
  out->has_pools = pools && !setting("CUDASTAT_TEST_NO_POOLS");
  const char *pose = setting("CUDASTAT_TEST_CARD");
  return pose ? pose_as(pose, out) : CS_OK;
}

int64_t cs_closed_free_bytes(int card) {
  CUcontext context;
  if (cuDevicePrimaryCtxRetain(&context, card) != CUDA_SUCCESS) return -1;
  size_t free_bytes = 0, total;
  CUresult result = cuCtxPushCurrent(context);
  if (result == CUDA_SUCCESS) {
    result = cuMemGetInfo(&free_bytes, &total);
    cuCtxPopCurrent(&context);
  }
  cuDevicePrimaryCtxRelease(card);
  return result == CUDA_SUCCESS ? (int64_t)free_bytes : -1;
}
