// Included first by all device code.
#pragma once

#include "cudastat/portable.h"

#define KERNEL extern "C" __global__ void
// The compiler writes this over KERNEL where a kernel is not wanted, and so makes no code for it.
#define UNUSED template <int> __global__ void
#define FULL_WARP 0xffffffffu

// Hopper's own instructions (wgmma, setmaxnreg) exist only for the sm_90a target.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define CS_HOPPER 1
#else
#define CS_HOPPER 0
#endif

CS_INLINE int64_t grid_index() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }
CS_INLINE int64_t grid_size() { return (int64_t)gridDim.x * blockDim.x; }

// Any stored type as a double; an integer NA stays NA.
template <typename T> CS_INLINE double widen(T x) { return (double)x; }
CS_INLINE double widen(int32_t x) { return cs_double_of_integer(x); }

struct plus_op {
  template <typename T> __device__ T operator()(T a, T b) const { return a + b; }
};
struct min_op {
  template <typename T> __device__ T operator()(T a, T b) const { return b < a ? b : a; }
};
struct max_op {
  template <typename T> __device__ T operator()(T a, T b) const { return b > a ? b : a; }
};

// Every lane gets the result, combined in a fixed order.
template <typename T, typename Op> CS_INLINE T warp_reduce(T value, Op op) {
  CS_UNROLL
  for (int step = 16; step > 0; step /= 2)
    value = op(value, __shfl_xor_sync(FULL_WARP, value, step));
  return value;
}

// Every thread of a one-dimensional block of whole warps gets the result.
template <typename T, typename Op> CS_INLINE T block_reduce(T value, Op op) {
  __shared__ T of_warp[32];
  value = warp_reduce(value, op);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / 32; warp++) value = op(value, of_warp[warp]);
  __syncthreads();
  return value;
}
