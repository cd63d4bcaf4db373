// The card's cuBLAS handle, which works on the main queue.
#ifndef CS_CUDA_BLAS_H
#define CS_CUDA_BLAS_H

#include "cuda/context.h"

// The first call allocates, so make it before capturing a graph.
cs_status cs_cublas(cs_device *device, cublasHandle_t *handle);

cs_status cs_cublas_status(cs_device *device, cublasStatus_t status, const char *call);

#define CS_CUBLAS(device, call) CS_TRY(cs_cublas_status(device, call, #call))

#endif
