// The operating system's side of memory.h.
#include "core/memory.h"

#include "core/threads.h"

#include <stdlib.h>
#ifdef _WIN32
#include <malloc.h>
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#define PAGE 4096
#define PAGES_EACH ((int64_t)64) // small ones, that are worth a thread
#define HUGE_PAGE ((int64_t)2 << 20)

int64_t cs_host_capacity(void) {
  static int64_t capacity;
  if (capacity) return capacity;
#ifdef _WIN32
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return capacity = (int64_t)status.ullTotalPhys;
#else
  return capacity = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
#endif
}

static void ask_for_huge_pages(cs_pointer data, int64_t bytes) {
#ifdef MADV_HUGEPAGE
  int64_t skipped = (int64_t)(-(uintptr_t)data.raw % PAGE);
  if (bytes >= 2 * HUGE_PAGE) madvise(data.u8 + skipped, (size_t)(bytes - skipped), MADV_HUGEPAGE);
#else
  (void)data, (void)bytes;
#endif
}

cs_status cs_host_allocate(int64_t bytes, cs_pointer *data) {
  size_t size = (size_t)cs_max(bytes, 1);
  data->raw = NULL;
  if (bytes <= cs_host_capacity()) {
#ifdef _WIN32
    data->raw = _aligned_malloc(size, 64);
#else
    if (posix_memalign(&data->raw, 64, size) != 0) data->raw = NULL;
#endif
  }
  if (!data->raw)
    return cs_fail(CS_ERROR_MEMORY, "Cannot allocate %.1f MiB on the host.",
                   (double)bytes / 0x1p20);
  ask_for_huge_pages(*data, bytes);
  return CS_OK;
}

void cs_host_release(cs_pointer data) {
#ifdef _WIN32
  _aligned_free(data.raw);
#else
  free(data.raw);
#endif
}

void cs_host_prefault(cs_pointer data, int64_t bytes) {
  if (bytes < 2 * PAGES_EACH * PAGE) return;
  ask_for_huge_pages(data, bytes);
  CS_OMP_ONLY int64_t grain = bytes < 2 * HUGE_PAGE ? PAGES_EACH * PAGE : HUGE_PAGE;
  CS_OMP(parallel for num_threads(cs_threads_for(bytes, grain)) schedule(static))
  for (int64_t offset = 0; offset < bytes; offset += PAGE) data.u8[offset] = 0;
}
