// Tensor-core products of 16 rows by 8 columns, at the accuracy of `real`.
#pragma once

#include "prelude.cuh"

#include "maths/real.h"

// A thread's eight bytes of a point for one step. A dot product does not care about the order of
// its terms, so they are simply consecutive, and not where the instruction's manual puts them.
#if CS_BITS == 32
typedef uint2 fragment;
#else
typedef double fragment;
#endif

// One step of the distances. A thread has rows lane / 4 (`upper`) and 8 more (`lower`), gives
// column lane / 4, and gets columns 2 (lane % 4) and the next.
CS_INLINE void multiply(real (&sums)[4], fragment upper, fragment lower, fragment col) {
#if CS_BITS == 32 && __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(col.x), "r"(col.y));
#elif CS_BITS == 32
  CS_UNROLL
  for (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(half ? upper.y : upper.x), "r"(half ? lower.y : lower.x), "r"(half ? col.y : col.x));
#elif CS_HOPPER
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(upper), "d"(lower), "d"(col));
#elif __CUDA_ARCH__ >= 800
  CS_UNROLL
  for (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1])
        : "d"(half ? lower : upper), "d"(col));
#else
  __trap(); // Turing has no double tensor cores, and the host does not ask it for them
#endif
}

#if CS_BITS == 32

// A float as the sum of two TF32 numbers. The tensor cores ignore the last bits of `low`.
struct split_float {
  uint32_t high, low;

  __device__ split_float(float x) {
    high = (__float_as_uint(x) + 0x1000) & 0xffffe000;
    low = __float_as_uint(x - __uint_as_float(high));
  }
};

CS_INLINE void multiply_tf32(float (&sums)[4], uint4 block, uint32_t even, uint32_t odd) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(block.x), "r"(block.z), "r"(block.y), "r"(block.w), "r"(even), "r"(odd));
#else
  __trap(); // Turing has no TF32, and the host does not ask it for that
#endif
}

#endif

// Adds `block`, laid out as multiply() leaves its result, times 8 rows of 8 vectors. A thread gives
// rows 2 (lane % 4) and the next of vector lane / 4, and gets vectors 2 (lane % 4) and the next.
CS_INLINE void multiply_block(real (&sums)[4], const real (&block)[4], real even, real odd) {
#if CS_BITS == 32
  split_float a = block[0], b = block[1], c = block[2], d = block[3], first = even, second = odd;
  uint4 high = {a.high, b.high, c.high, d.high}, low = {a.low, b.low, c.low, d.low};
  // The tensor cores truncate, so the running sums stay out of them.
  float product[4] = {};
  multiply_tf32(product, low, first.high, second.high);
  multiply_tf32(product, high, first.low, second.low);
  multiply_tf32(product, high, first.high, second.high);
  CS_UNROLL
  for (int i = 0; i < 4; i++) sums[i] += product[i];
#else
  multiply(sums, block[0], block[2], even);
  multiply(sums, block[1], block[3], odd);
#endif
}
