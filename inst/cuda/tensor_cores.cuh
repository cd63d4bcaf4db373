// The instructions of tiled matrix products: a warp's multiply-add on the tensor cores, their
// narrow number formats, and asynchronous copies to shared memory.
//
// Each product adds to a tile of 16 rows by 8 columns. Of that, a lane has columns 2 (lane % 4) and
// the next: in row lane / 4, and then 8 rows lower. Operands are in the order of PTX's `mma.sync`.
#pragma once

#include "prelude.cuh"

CS_INLINE uint16_t half_of_float(float x) {
  uint16_t half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
}

CS_INLINE float float_of_half(uint16_t half) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
}

// 16 terms, in words of two halves. Turing takes them 8 at a time.
CS_INLINE void mma_half(float (&sums)[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3,
                        uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#else
  CS_UNROLL
  for (int second = 0; second < 2; second++)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(second ? a2 : a0), "r"(second ? a3 : a1), "r"(second ? b1 : b0));
#endif
}

// A float as the sum of two TF32 numbers, of which three products have single's accuracy (3xTF32).
struct tf32_parts {
  uint32_t high, low;
};

CS_INLINE uint32_t round_to_tf32(float x) { return (__float_as_uint(x) + 0x1000) & 0xffffe000; }

// The tensor cores ignore the last bits of `low`.
CS_INLINE tf32_parts split_to_tf32(float x) {
  uint32_t high = round_to_tf32(x);
  return {high, __float_as_uint(x - __uint_as_float(high))};
}

// 8 terms. The tensor cores truncate as they add, so a long running sum should stay out of them.
CS_INLINE void mma_tf32(float (&sums)[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3,
                        uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#else
  __trap(); // Turing has no TF32, and the host does not ask it for that
#endif
}

// 4 terms.
CS_INLINE void mma_double(double (&sums)[4], double a0, double a1, double b0) {
#if CS_HOPPER
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a0), "d"(a1), "d"(b0));
#elif __CUDA_ARCH__ >= 800
  CS_UNROLL
  for (int lower = 0; lower < 2; lower++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(sums[2 * lower]), "+d"(sums[2 * lower + 1])
        : "d"(lower ? a1 : a0), "d"(b0));
#else
  __trap(); // Turing has no double tensor cores, and the host does not ask it for them
#endif
}

// 8 terms.
CS_INLINE void mma_double(double (&sums)[4], const double (&a)[4], double b0, double b1) {
#if CS_HOPPER
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b0), "d"(b1));
#else
  __trap(); // the host asks only Hopper for this
#endif
}

// Copies to shared memory, in the background where the card can; zeros if not `present`. Only a
// copy of 16 bytes can skip the L1 cache.
template <bool SKIP_L1 = false, typename T>
CS_INLINE void start_copy(T *to, const T *from, bool present) {
#if __CUDA_ARCH__ >= 800
  unsigned address = (unsigned)__cvta_generic_to_shared(to);
  int bytes = present ? (int)sizeof(T) : 0;
  if (SKIP_L1)
    asm volatile("cp.async.cg.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from),
                 "n"(sizeof(T)), "r"(bytes)
                 : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from),
                 "n"(sizeof(T)), "r"(bytes)
                 : "memory");
#else
  *to = present ? *from : T{};
#endif
}

CS_INLINE void end_copy_group() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// The whole block waits for all but the latest PENDING groups.
template <int PENDING> CS_INLINE void await_copy_groups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
  __syncthreads();
}

// The same for every copy, in a group or not.
CS_INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}
