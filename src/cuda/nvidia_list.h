// What cudastat uses of NVIDIA's interfaces, which is the same in CUDA 12 and 13. The file that
// includes this one defines three macros. tools/check-cuda compares each line with the real
// headers.
//   TYPE(name, definition)
//   CONSTANT(name, value)
//   FUNCTION(part, result, name, suffix of its symbol, parameters...)
// An enumeration is given as the integer type that holds it.

// The driver
TYPE(CUresult, unsigned)
TYPE(CUdevice, int)
TYPE(CUjit_option, unsigned)
TYPE(CUcontext, struct CUctx_st *)
TYPE(CUmodule, struct CUmod_st *)
TYPE(CUfunction, struct CUfunc_st *)
TYPE(CUstream, struct CUstream_st *)
CONSTANT(CUDA_SUCCESS, 0)
CONSTANT(CUDA_ERROR_NO_DEVICE, 100)
CONSTANT(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13)
CONSTANT(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)
CONSTANT(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 17)
CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)
CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)
CONSTANT(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 87)
CONSTANT(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)
CONSTANT(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115)
CONSTANT(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)
CONSTANT(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)
CONSTANT(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)
CONSTANT(CU_JIT_ERROR_LOG_BUFFER, 5)
CONSTANT(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)
FUNCTION(DRIVER, CUresult, cuInit, "", unsigned)
FUNCTION(DRIVER, CUresult, cuDriverGetVersion, "", int *)
FUNCTION(DRIVER, CUresult, cuGetErrorString, "", CUresult, const char **)
FUNCTION(DRIVER, CUresult, cuDeviceGetCount, "", int *)
FUNCTION(DRIVER, CUresult, cuDeviceGetName, "", char *, int, CUdevice)
FUNCTION(DRIVER, CUresult, cuDeviceTotalMem, "_v2", size_t *, CUdevice)
FUNCTION(DRIVER, CUresult, cuDeviceGetAttribute, "", int *, unsigned, CUdevice)
FUNCTION(DRIVER, CUresult, cuDevicePrimaryCtxRetain, "", CUcontext *, CUdevice)
FUNCTION(DRIVER, CUresult, cuDevicePrimaryCtxRelease, "_v2", CUdevice)
FUNCTION(DRIVER, CUresult, cuCtxPushCurrent, "_v2", CUcontext)
FUNCTION(DRIVER, CUresult, cuCtxPopCurrent, "_v2", CUcontext *)
FUNCTION(DRIVER, CUresult, cuMemGetInfo, "_v2", size_t *, size_t *)
FUNCTION(DRIVER, CUresult, cuModuleLoadDataEx, "", CUmodule *, const void *, unsigned,
         CUjit_option *, void **)
FUNCTION(DRIVER, CUresult, cuModuleGetFunction, "", CUfunction *, CUmodule, const char *)
FUNCTION(DRIVER, CUresult, cuFuncGetAttribute, "", int *, unsigned, CUfunction)
FUNCTION(DRIVER, CUresult, cuFuncSetAttribute, "", CUfunction, unsigned, int)
FUNCTION(DRIVER, CUresult, cuOccupancyMaxActiveBlocksPerMultiprocessor, "", int *, CUfunction, int,
         size_t)
FUNCTION(DRIVER, CUresult, cuLaunchKernel, "", CUfunction, unsigned, unsigned, unsigned, unsigned,
         unsigned, unsigned, unsigned, CUstream, void **, void **)

// NVRTC
TYPE(nvrtcResult, unsigned)
TYPE(nvrtcProgram, struct _nvrtcProgram *) // NOLINT(*-reserved-identifier,cert-dcl*)
CONSTANT(NVRTC_SUCCESS, 0)
CONSTANT(NVRTC_ERROR_INVALID_OPTION, 5)
FUNCTION(COMPILER, const char *, nvrtcGetErrorString, "", nvrtcResult)
FUNCTION(COMPILER, nvrtcResult, nvrtcVersion, "", int *, int *)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetNumSupportedArchs, "", int *)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetSupportedArchs, "", int *)
FUNCTION(COMPILER, nvrtcResult, nvrtcCreateProgram, "", nvrtcProgram *, const char *, const char *,
         int, const char *const *, const char *const *)
FUNCTION(COMPILER, nvrtcResult, nvrtcDestroyProgram, "", nvrtcProgram *)
FUNCTION(COMPILER, nvrtcResult, nvrtcAddNameExpression, "", nvrtcProgram, const char *)
FUNCTION(COMPILER, nvrtcResult, nvrtcCompileProgram, "", nvrtcProgram, int, const char *const *)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetLoweredName, "", nvrtcProgram, const char *, const char **)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetProgramLogSize, "", nvrtcProgram, size_t *)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetProgramLog, "", nvrtcProgram, char *)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetCUBINSize, "", nvrtcProgram, size_t *)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetCUBIN, "", nvrtcProgram, char *)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetPTXSize, "", nvrtcProgram, size_t *)
FUNCTION(COMPILER, nvrtcResult, nvrtcGetPTX, "", nvrtcProgram, char *)

// The runtime
TYPE(cudaError_t, unsigned)
TYPE(cudaDataType, unsigned)
TYPE(cudaStream_t, struct CUstream_st *)
TYPE(cudaEvent_t, struct CUevent_st *)
TYPE(cudaGraph_t, struct CUgraph_st *)
TYPE(cudaGraphExec_t, struct CUgraphExec_st *)
TYPE(cudaMemPool_t, struct CUmemPoolHandle_st *)
CONSTANT(cudaSuccess, 0)
CONSTANT(cudaErrorMemoryAllocation, 2)
CONSTANT(cudaErrorECCUncorrectable, 214)
CONSTANT(cudaErrorNotReady, 600)
CONSTANT(cudaErrorIllegalAddress, 700)
CONSTANT(cudaErrorLaunchTimeout, 702)
CONSTANT(cudaErrorAssert, 710)
CONSTANT(cudaErrorHardwareStackError, 714)
CONSTANT(cudaErrorLaunchFailure, 719)
CONSTANT(CUDA_R_32F, 0)
CONSTANT(CUDA_R_64F, 1)
CONSTANT(CUDA_R_16F, 2)
CONSTANT(cudaStreamNonBlocking, 1)
CONSTANT(cudaStreamCaptureModeThreadLocal, 1)
CONSTANT(cudaEventDisableTiming, 2)
CONSTANT(cudaHostAllocDefault, 0)
CONSTANT(cudaHostAllocPortable, 1)
CONSTANT(cudaHostAllocMapped, 2)
CONSTANT(cudaMemcpyHostToDevice, 1)
CONSTANT(cudaMemcpyDeviceToHost, 2)
CONSTANT(cudaMemcpyDeviceToDevice, 3)
CONSTANT(cudaMemAllocationTypePinned, 1)
CONSTANT(cudaMemLocationTypeDevice, 1)
CONSTANT(cudaMemPoolAttrReleaseThreshold, 4)
CONSTANT(cudaMemPoolAttrReservedMemCurrent, 5)
FUNCTION(LIBRARIES, const char *, cudaGetErrorString, "", cudaError_t)
FUNCTION(LIBRARIES, cudaError_t, cudaGetLastError, "", void)
FUNCTION(LIBRARIES, cudaError_t, cudaSetDevice, "", int)
FUNCTION(LIBRARIES, cudaError_t, cudaStreamCreateWithFlags, "", cudaStream_t *, unsigned)
FUNCTION(LIBRARIES, cudaError_t, cudaStreamQuery, "", cudaStream_t)
FUNCTION(LIBRARIES, cudaError_t, cudaStreamSynchronize, "", cudaStream_t)
FUNCTION(LIBRARIES, cudaError_t, cudaStreamWaitEvent, "", cudaStream_t, cudaEvent_t, unsigned)
FUNCTION(LIBRARIES, cudaError_t, cudaStreamBeginCapture, "", cudaStream_t, unsigned)
FUNCTION(LIBRARIES, cudaError_t, cudaStreamEndCapture, "", cudaStream_t, cudaGraph_t *)
FUNCTION(LIBRARIES, cudaError_t, cudaEventCreateWithFlags, "", cudaEvent_t *, unsigned)
FUNCTION(LIBRARIES, cudaError_t, cudaEventRecord, "", cudaEvent_t, cudaStream_t)
FUNCTION(LIBRARIES, cudaError_t, cudaEventSynchronize, "", cudaEvent_t)
FUNCTION(LIBRARIES, cudaError_t, cudaGraphInstantiateWithFlags, "", cudaGraphExec_t *, cudaGraph_t,
         unsigned long long)
FUNCTION(LIBRARIES, cudaError_t, cudaGraphLaunch, "", cudaGraphExec_t, cudaStream_t)
FUNCTION(LIBRARIES, cudaError_t, cudaGraphDestroy, "", cudaGraph_t)
FUNCTION(LIBRARIES, cudaError_t, cudaGraphExecDestroy, "", cudaGraphExec_t)
FUNCTION(LIBRARIES, cudaError_t, cudaMalloc, "", void **, size_t)
FUNCTION(LIBRARIES, cudaError_t, cudaFree, "", void *)
FUNCTION(LIBRARIES, cudaError_t, cudaHostAlloc, "", void **, size_t, unsigned)
FUNCTION(LIBRARIES, cudaError_t, cudaMemGetInfo, "", size_t *, size_t *)
FUNCTION(LIBRARIES, cudaError_t, cudaMemPoolCreate, "", cudaMemPool_t *,
         const struct cudaMemPoolProps *)
FUNCTION(LIBRARIES, cudaError_t, cudaMemPoolGetAttribute, "", cudaMemPool_t, unsigned, void *)
FUNCTION(LIBRARIES, cudaError_t, cudaMemPoolSetAttribute, "", cudaMemPool_t, unsigned, void *)
FUNCTION(LIBRARIES, cudaError_t, cudaMemPoolTrimTo, "", cudaMemPool_t, size_t)
FUNCTION(LIBRARIES, cudaError_t, cudaMallocFromPoolAsync, "", void **, size_t, cudaMemPool_t,
         cudaStream_t)
FUNCTION(LIBRARIES, cudaError_t, cudaFreeAsync, "", void *, cudaStream_t)
FUNCTION(LIBRARIES, cudaError_t, cudaMemcpy, "", void *, const void *, size_t, unsigned)
FUNCTION(LIBRARIES, cudaError_t, cudaMemcpyAsync, "", void *, const void *, size_t, unsigned,
         cudaStream_t)
FUNCTION(LIBRARIES, cudaError_t, cudaMemsetAsync, "", void *, int, size_t, cudaStream_t)
FUNCTION(LIBRARIES, cudaError_t, cudaMemset2DAsync, "", void *, size_t, int, size_t, size_t,
         cudaStream_t)

// cuBLAS
TYPE(cublasStatus_t, unsigned)
TYPE(cublasOperation_t, unsigned)
TYPE(cublasFillMode_t, unsigned)
TYPE(cublasDiagType_t, unsigned)
TYPE(cublasSideMode_t, unsigned)
TYPE(cublasComputeType_t, unsigned)
TYPE(cublasGemmAlgo_t, int)
TYPE(cublasHandle_t, struct cublasContext *)
CONSTANT(CUBLAS_STATUS_SUCCESS, 0)
CONSTANT(CUBLAS_STATUS_ALLOC_FAILED, 3)
CONSTANT(CUBLAS_OP_N, 0)
CONSTANT(CUBLAS_OP_T, 1)
CONSTANT(CUBLAS_FILL_MODE_LOWER, 0)
CONSTANT(CUBLAS_FILL_MODE_UPPER, 1)
CONSTANT(CUBLAS_DIAG_NON_UNIT, 0)
CONSTANT(CUBLAS_DIAG_UNIT, 1)
CONSTANT(CUBLAS_SIDE_LEFT, 0)
CONSTANT(CUBLAS_SIDE_RIGHT, 1)
CONSTANT(CUBLAS_COMPUTE_32F, 68)
CONSTANT(CUBLAS_COMPUTE_32F_FAST_TF32, 77)
CONSTANT(CUBLAS_GEMM_DEFAULT, -1)
FUNCTION(LIBRARIES, const char *, cublasGetStatusString, "", cublasStatus_t)
FUNCTION(LIBRARIES, cublasStatus_t, cublasCreate, "_v2", cublasHandle_t *)
FUNCTION(LIBRARIES, cublasStatus_t, cublasSetStream, "_v2", cublasHandle_t, cudaStream_t)
FUNCTION(LIBRARIES, cublasStatus_t, cublasSetWorkspace, "_v2", cublasHandle_t, void *, size_t)
FUNCTION(LIBRARIES, cublasStatus_t, cublasGemmEx, "", cublasHandle_t, cublasOperation_t,
         cublasOperation_t, int, int, int, const void *, const void *, cudaDataType, int,
         const void *, cudaDataType, int, const void *, void *, cudaDataType, int,
         cublasComputeType_t, cublasGemmAlgo_t)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define GEMM(T)                                                                                    \
  cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const T *, const T *, int,  \
      const T *, int, const T *, T *, int
#define SYRK(T)                                                                                    \
  cublasHandle_t, cublasFillMode_t, cublasOperation_t, int, int, const T *, const T *, int,        \
      const T *, T *, int
#define TRSM(T)                                                                                    \
  cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t, int,    \
      int, const T *, const T *, int, T *, int
// NOLINTEND(bugprone-macro-parentheses)
FUNCTION(LIBRARIES, cublasStatus_t, cublasSgemm, "_v2", GEMM(float))
FUNCTION(LIBRARIES, cublasStatus_t, cublasDgemm, "_v2", GEMM(double))
FUNCTION(LIBRARIES, cublasStatus_t, cublasSsyrk, "_v2", SYRK(float))
FUNCTION(LIBRARIES, cublasStatus_t, cublasDsyrk, "_v2", SYRK(double))
FUNCTION(LIBRARIES, cublasStatus_t, cublasStrsm, "_v2", TRSM(float))
FUNCTION(LIBRARIES, cublasStatus_t, cublasDtrsm, "_v2", TRSM(double))
#undef GEMM
#undef SYRK
#undef TRSM

// cuSOLVER
TYPE(cusolverStatus_t, unsigned)
TYPE(cusolverEigMode_t, unsigned)
TYPE(cusolverDnHandle_t, struct cusolverDnContext *)
TYPE(cusolverDnParams_t, struct cusolverDnParams *)
CONSTANT(CUSOLVER_STATUS_SUCCESS, 0)
CONSTANT(CUSOLVER_STATUS_ALLOC_FAILED, 2)
CONSTANT(CUSOLVER_EIG_MODE_NOVECTOR, 0)
CONSTANT(CUSOLVER_EIG_MODE_VECTOR, 1)
#define HANDLES cusolverDnHandle_t, cusolverDnParams_t
#define READ cudaDataType, const void *
#define WRITTEN cudaDataType, void *
#define SIZES cudaDataType, size_t *, size_t *
#define WORKSPACES cudaDataType, void *, size_t, void *, size_t, int *
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnCreate, "", cusolverDnHandle_t *)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnSetStream, "", cusolverDnHandle_t, cudaStream_t)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXpotrf_bufferSize, "", HANDLES, cublasFillMode_t,
         int64_t, READ, int64_t, SIZES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXpotrf, "", HANDLES, cublasFillMode_t, int64_t,
         WRITTEN, int64_t, WORKSPACES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXgetrf_bufferSize, "", HANDLES, int64_t, int64_t,
         READ, int64_t, SIZES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXgetrf, "", HANDLES, int64_t, int64_t, WRITTEN,
         int64_t, int64_t *, WORKSPACES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXgeqrf_bufferSize, "", HANDLES, int64_t, int64_t,
         READ, int64_t, READ, SIZES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXgeqrf, "", HANDLES, int64_t, int64_t, WRITTEN,
         int64_t, WRITTEN, WORKSPACES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXsyevd_bufferSize, "", HANDLES, cusolverEigMode_t,
         cublasFillMode_t, int64_t, READ, int64_t, READ, SIZES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXsyevd, "", HANDLES, cusolverEigMode_t,
         cublasFillMode_t, int64_t, WRITTEN, int64_t, WRITTEN, WORKSPACES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXgesvd_bufferSize, "", HANDLES, signed char,
         signed char, int64_t, int64_t, READ, int64_t, READ, READ, int64_t, READ, int64_t, SIZES)
FUNCTION(LIBRARIES, cusolverStatus_t, cusolverDnXgesvd, "", HANDLES, signed char, signed char,
         int64_t, int64_t, WRITTEN, int64_t, WRITTEN, WRITTEN, int64_t, WRITTEN, int64_t,
         WORKSPACES)
#undef HANDLES
#undef READ
#undef WRITTEN
#undef SIZES
#undef WORKSPACES

// cuSPARSE
TYPE(cusparseStatus_t, unsigned)
TYPE(cusparseOperation_t, unsigned)
TYPE(cusparseIndexType_t, unsigned)
TYPE(cusparseHandle_t, struct cusparseContext *)
TYPE(cusparseSpMatDescr_t, struct cusparseSpMatDescr *)
TYPE(cusparseDnVecDescr_t, struct cusparseDnVecDescr *)
TYPE(cusparseDnMatDescr_t, struct cusparseDnMatDescr *)
TYPE(cusparseConstSpMatDescr_t, const struct cusparseSpMatDescr *)
TYPE(cusparseConstDnVecDescr_t, const struct cusparseDnVecDescr *)
TYPE(cusparseConstDnMatDescr_t, const struct cusparseDnMatDescr *)
CONSTANT(CUSPARSE_STATUS_SUCCESS, 0)
CONSTANT(CUSPARSE_STATUS_ALLOC_FAILED, 2)
CONSTANT(CUSPARSE_OPERATION_NON_TRANSPOSE, 0)
CONSTANT(CUSPARSE_INDEX_32I, 2)
CONSTANT(CUSPARSE_INDEX_BASE_ZERO, 0)
CONSTANT(CUSPARSE_ORDER_COL, 1)
CONSTANT(CUSPARSE_SPMV_CSR_ALG2, 3)
CONSTANT(CUSPARSE_SPMM_CSR_ALG3, 12)
#define TIMES_VECTOR                                                                               \
  cusparseHandle_t, cusparseOperation_t, const void *, cusparseConstSpMatDescr_t,                  \
      cusparseConstDnVecDescr_t, const void *, cusparseDnVecDescr_t, cudaDataType, unsigned
#define TIMES_MATRIX                                                                               \
  cusparseHandle_t, cusparseOperation_t, cusparseOperation_t, const void *,                        \
      cusparseConstSpMatDescr_t, cusparseConstDnMatDescr_t, const void *, cusparseDnMatDescr_t,    \
      cudaDataType, unsigned
FUNCTION(LIBRARIES, const char *, cusparseGetErrorString, "", cusparseStatus_t)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseCreate, "", cusparseHandle_t *)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseSetStream, "", cusparseHandle_t, cudaStream_t)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseCreateCsr, "", cusparseSpMatDescr_t *, int64_t,
         int64_t, int64_t, void *, void *, void *, cusparseIndexType_t, cusparseIndexType_t,
         unsigned, cudaDataType)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseCreateDnVec, "", cusparseDnVecDescr_t *, int64_t,
         void *, cudaDataType)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseCreateDnMat, "", cusparseDnMatDescr_t *, int64_t,
         int64_t, int64_t, void *, cudaDataType, unsigned)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseDestroySpMat, "", cusparseConstSpMatDescr_t)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseDestroyDnVec, "", cusparseConstDnVecDescr_t)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseDestroyDnMat, "", cusparseConstDnMatDescr_t)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseSpMV_bufferSize, "", TIMES_VECTOR, size_t *)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseSpMV, "", TIMES_VECTOR, void *)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseSpMM_bufferSize, "", TIMES_MATRIX, size_t *)
FUNCTION(LIBRARIES, cusparseStatus_t, cusparseSpMM, "", TIMES_MATRIX, void *)
#undef TIMES_VECTOR
#undef TIMES_MATRIX

// cuFFT
TYPE(cufftResult, unsigned)
TYPE(cufftType, unsigned)
TYPE(cufftHandle, int)
TYPE(cufftComplex, struct float2)
TYPE(cufftDoubleComplex, struct double2)
CONSTANT(CUFFT_SUCCESS, 0)
CONSTANT(CUFFT_ALLOC_FAILED, 2)
CONSTANT(CUFFT_INVALID_SIZE, 8)
CONSTANT(CUFFT_NOT_SUPPORTED, 16)
CONSTANT(CUFFT_FORWARD, -1)
CONSTANT(CUFFT_INVERSE, 1)
CONSTANT(CUFFT_C2C, 0x29)
CONSTANT(CUFFT_R2C, 0x2a)
CONSTANT(CUFFT_Z2Z, 0x69)
CONSTANT(CUFFT_D2Z, 0x6a)
FUNCTION(LIBRARIES, cufftResult, cufftCreate, "", cufftHandle *)
FUNCTION(LIBRARIES, cufftResult, cufftDestroy, "", cufftHandle)
FUNCTION(LIBRARIES, cufftResult, cufftSetAutoAllocation, "", cufftHandle, int)
FUNCTION(LIBRARIES, cufftResult, cufftSetStream, "", cufftHandle, cudaStream_t)
FUNCTION(LIBRARIES, cufftResult, cufftSetWorkArea, "", cufftHandle, void *)
FUNCTION(LIBRARIES, cufftResult, cufftMakePlanMany64, "", cufftHandle, int, long long *,
         long long *, long long, long long, long long *, long long, long long, cufftType, long long,
         size_t *)
FUNCTION(LIBRARIES, cufftResult, cufftExecC2C, "", cufftHandle, cufftComplex *, cufftComplex *, int)
FUNCTION(LIBRARIES, cufftResult, cufftExecR2C, "", cufftHandle, float *, cufftComplex *)
FUNCTION(LIBRARIES, cufftResult, cufftExecZ2Z, "", cufftHandle, cufftDoubleComplex *,
         cufftDoubleComplex *, int)
FUNCTION(LIBRARIES, cufftResult, cufftExecD2Z, "", cufftHandle, double *, cufftDoubleComplex *)

#undef TYPE
#undef CONSTANT
#undef FUNCTION
