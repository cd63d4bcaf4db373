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

// Marks a variable that only a CS_OMP() line reads.
#define CS_OMP_ONLY __attribute__((unused))

// Notes the process and the default count; call it once, at load.
void cs_threads_init(void);

// One in a forked child, where a pool that any package's OpenMP left behind would hang.
int cs_threads(void);

// As many threads as leave each at least `grain` of `work`.
int cs_threads_for(int64_t work, int64_t grain);

// Sets the threads of R's BLAS, and returns how many it had; or `count`, if it has no such setting.
int cs_set_blas_threads(int count);

#endif
