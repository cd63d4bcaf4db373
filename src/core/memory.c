#include "core/memory.h"

#include "core/host.h"
#include "core/view.h"

#include <stdio.h>

#define MIB ((int64_t)1 << 20)

cs_status cs_check_size(int64_t rows, int64_t cols) {
  if (rows < 0 || cols < 0) return cs_fail(CS_ERROR_INTERNAL, "An array has a negative size.");
  if ((double)rows * (double)cols > 0x1p52)
    return cs_fail(CS_ERROR_MEMORY, "Cannot allocate %.3g elements.", (double)rows * (double)cols);
  return CS_OK;
}

static int64_t held_by_r(const cs_device *device) { return device->used - device->scratch; }

// The clock's times before which no full collection is asked for, short of a failure, and no early
// one: see collect_if_worthwhile().
static double next_full_collection, next_early_collection;

static cs_status collect(cs_device *device, bool full) {
  double started = cs_seconds();
  CS_TRY(cs_host.collect(full));
  CS_TRY(cs_free_parents(device));
  device->settled = held_by_r(device);
  // A second's credit lets through the odd one that R makes a full collection.
  if (!full)
    next_early_collection =
        fmax(next_early_collection, started - 1) + 10 * (cs_seconds() - started);
  if (full) {
    device->live = device->settled;
    next_full_collection = started + 20 * (cs_seconds() - started);
  }
  return CS_OK;
}

// Whatever R has gained since the latest collection may be garbage. An array that was in use at a
// minor collection outlasts the next twenty, so large ones call for a full collection too, which
// gets at most a twentieth of the time. The host collects early, for at most a tenth, since the
// first touch of new pages costs more than most arithmetic on them.
static cs_status collect_if_worthwhile(cs_device *device, int64_t bytes) {
  int64_t slack = cs_min(cs_max(1024 * MIB, 4 * bytes), device->capacity / 16);
  slack = cs_min(slack, cs_host.memory_limit / 4);
  int64_t gained = held_by_r(device) - device->settled;
  bool is_early = cs_is_cpu(device) && gained > 32 * MIB && cs_seconds() > next_early_collection &&
                  cs_host.failing_allocation == 0; // so that a test's count of allocations repeats
  if (gained <= slack && !is_early) return CS_OK;
  CS_TRY(collect(device, false));
  if (device->settled <= 2 * (device->live + slack) || cs_seconds() < next_full_collection)
    return CS_OK;
  return collect(device, true);
}

static cs_status out_of_memory(cs_device *device, int64_t bytes) {
  double wanted = (double)bytes / MIB, used = (double)device->used / MIB;
  if (device->used + bytes > cs_host.memory_limit)
    return cs_fail(CS_ERROR_MEMORY,
                   "Cannot allocate %.1f MiB: %.1f MiB are in use, and the memory limit "
                   "(`cudastat.memory_limit`) is %.1f MiB.",
                   wanted, used, (double)cs_host.memory_limit / MIB);
  return cs_fail(CS_ERROR_MEMORY,
                 "Cannot allocate %.1f MiB on the %s: this process holds %.1f MiB, and %.1f MiB "
                 "are free.",
                 wanted, cs_is_cpu(device) ? "CPU" : "GPU", used,
                 (double)device->ops->free_bytes(device) / MIB);
}

static cs_status try_allocate(cs_device *device, int64_t bytes, cs_pointer *data) {
  if (device->used + bytes > cs_min(cs_host.memory_limit, device->capacity)) return CS_ERROR_MEMORY;
  return device->ops->allocate(device, bytes, data);
}

cs_status cs_allocate(cs_device *device, int64_t bytes, cs_pointer *data) {
  if (cs_is_recorder(device)) return device->ops->allocate(device, bytes, data);
  if (cs_host.failing_allocation > 0 && --cs_host.failing_allocation == 0)
    return out_of_memory(device, bytes);
  CS_TRY(collect_if_worthwhile(device, bytes));

  // A minor collection takes a millisecond, and a full one a hundred times that.
  cs_status status = try_allocate(device, bytes, data);
  for (int full = 0; status == CS_ERROR_MEMORY && full <= 1; full++) {
    CS_TRY(collect(device, full));
    status = try_allocate(device, bytes, data);
  }
  if (status == CS_ERROR_MEMORY) return out_of_memory(device, bytes);
  CS_TRY(status);

  device->used += bytes;
  device->peak = cs_max(device->peak, device->used);
  return CS_OK;
}

void cs_release(cs_device *device, cs_pointer data, int64_t bytes) {
  if (cs_is_recorder(device)) return;
  device->used -= bytes;
  device->settled = cs_min(device->settled, held_by_r(device));
  device->live = cs_min(device->live, device->settled);
  device->ops->release(device, data, bytes);
}

int64_t cs_memory_available(cs_device *device) {
  return cs_max(0, cs_min(cs_host.memory_limit - device->used, device->ops->free_bytes(device)));
}
