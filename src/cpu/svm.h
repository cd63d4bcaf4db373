#ifndef CS_CPU_SVM_H
#define CS_CPU_SVM_H

#include "core/svm.h"
#include "cpu/simd.h"

// A thread's work space has so many columns, each as long as a problem in whole SIMD vectors.
enum { CS_SVM_WORK_COLUMNS = 8, CS_SVM_PADDING = 32 };

typedef struct {
  void (*descend)(const cs_svm_job *job, const cs_subproblem *problem, cs_array work);
} cs_svm_loops;

CS_DECLARE_VARIANTS(cs_svm_loops, cs_svm);

#endif
