// The engine's own thread count. Every parallel region names it with num_threads().
#ifndef CS_THREADS_H
#define CS_THREADS_H

#include <stdint.h>

#ifdef _OPENMP
#include <omp.h>
#define CS_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define CS_OMP(...) CS_PRAGMA(omp __VA_ARGS__)
static inline int cs_thread_index(void) { return omp_get_thread_num(); }
#else
#define CS_OMP(...)
static inline int cs_thread_index(void) { return 0; }
#endif

// Runs the statement `...` for each `index` below `count`, on `threads` by the schedule `kind`. It
// is for loops that are often tiny. One thread starts no parallel region, which would call the
// system, so cs_thread_index() may then be that of an outer region.
// NOLINTBEGIN(bugprone-macro-parentheses): the index is declared
#define CS_SHARE(index, count, threads, kind, ...)                                                 \
  do {                                                                                             \
    const int64_t shared_count = (count);                                                          \
    const int sharers = (threads);                                                                 \
    if (sharers > 1) {                                                                             \
      CS_OMP(parallel for num_threads(sharers) schedule(kind))                                     \
      for (int64_t index = 0; index < shared_count; index++) __VA_ARGS__;                          \
      break;                                                                                       \
    }                                                                                              \
    for (int64_t index = 0; index < shared_count; index++) __VA_ARGS__;                            \
  } while (0)
// NOLINTEND(bugprone-macro-parentheses)

// Marks a variable that only a CS_OMP() line reads.
#define CS_OMP_ONLY __attribute__((unused))

// Notes the process and the default count; call it once, at load.
void cs_threads_init(void);

// One in a forked child, where a pool that any package's OpenMP left behind would hang.
int cs_threads(void);

// As many threads as leave each at least `grain` of `work`.
int cs_threads_for(int64_t work, int64_t grain);

// OpenMP's idle threads spin for some milliseconds, on the cores that OpenBLAS's own need. So a
// BLAS or LAPACK call that stands between these two gets only as many threads as its `operations`
// repay. The first returns the second's `ticket`.
int cs_begin_blas(double operations);
void cs_end_blas(int ticket);

// After a BLAS call that had threads, the first few milliseconds of short loops are quicker on one.
// This gives `threads`, or 1, for a loop that would take one thread about `nanoseconds`. The answer
// changes from call to call, so the loop's result must not depend on it.
int cs_threads_beside_blas(int threads, int64_t nanoseconds);

// Sets the threads of R's BLAS, and returns how many it had; or `count`, if it has no such setting.
int cs_set_blas_threads(int count);

#endif
