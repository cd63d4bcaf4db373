#include "core/threads.h"

#include "core/array.h"
#include "core/blas.h"
#include "core/host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pid_t threaded_process;
static int default_threads = 1, most_threads = 1;

// Has this process forked, and not run a program since? Linux says so in a bit of the seventh field
// after its name. Other systems' OpenMP survives a fork.
static bool is_forked_child(void) {
  enum { FLAGS_FIELD = 7, FORKED_WITHOUT_EXEC = 0x40 };
  FILE *file = fopen("/proc/self/stat", "r");
  if (!file) return false;
  char line[256];
  const char *at = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  fclose(file);
  for (int field = 0; at && field < FLAGS_FIELD; field++) at = strchr(at + 1, ' ');
  return at && (strtoul(at, NULL, 10) & FORKED_WITHOUT_EXEC);
}

void cs_threads_init(void) {
  threaded_process = is_forked_child() ? 0 : getpid();
#ifdef _OPENMP
  most_threads = (int)cs_min(omp_get_thread_limit(), 4L * omp_get_num_procs());
  default_threads = omp_get_max_threads();
  if (getenv("_R_CHECK_PACKAGE_NAME_")) default_threads = (int)cs_min(default_threads, 2);
#endif
}

int cs_threads(void) {
  if (getpid() != threaded_process) return 1;
  return (int)cs_min(cs_host.threads ? cs_host.threads : default_threads, most_threads);
}

int cs_threads_for(int64_t work, int64_t grain) {
  return work < 2 * grain ? 1 : (int)cs_min(cs_threads(), work / grain);
}

#ifdef __linux__
// These are NULL unless R's BLAS is OpenBLAS.
extern int openblas_get_parallel(void) __attribute__((weak));
extern int openblas_get_num_threads(void) __attribute__((weak));
extern void openblas_set_num_threads(int count) __attribute__((weak));

int cs_set_blas_threads(int count) {
  if (!openblas_get_num_threads || !openblas_set_num_threads) return count;
  int before = openblas_get_num_threads();
  if (count != before) openblas_set_num_threads(count);
  return before;
}

// Other builds share OpenMP's threads, or have none.
static int own_blas_threads(void) {
  enum { PTHREADS_BUILD = 1 };
  bool has_own = openblas_get_parallel && openblas_get_parallel() == PTHREADS_BUILD;
  return has_own ? openblas_get_num_threads() : 1;
}
#else
int cs_set_blas_threads(int count) { return count; }
static int own_blas_threads(void) { return 1; }
#endif

static int64_t serial_nanoseconds; // what is left of them

int cs_begin_blas(double operations) {
  // Where the engine makes its own products, its threads are seldom asleep.
  double worth_a_thread = cs_has_tuned_blas ? 2e6 : 1e7;
  int usual = own_blas_threads(), threads = (int)fmax(1, fmin(usual, operations / worth_a_thread));
  if (threads > 1) serial_nanoseconds = 4000000;
  return threads < usual ? cs_set_blas_threads(threads) : 0;
}

void cs_end_blas(int ticket) {
  if (ticket) cs_set_blas_threads(ticket);
}

int cs_threads_beside_blas(int threads, int64_t nanoseconds) {
  if (threads == 1) return 1;
  serial_nanoseconds = cs_max(0, serial_nanoseconds - nanoseconds);
  return serial_nanoseconds > 0 ? 1 : threads;
}
