// Solves many small problems of a support vector machine at once: see maths/svm.h. Written with
// arrays, each of their thousands of steps would cost several launches and a wait for the card.
#ifndef CS_SVM_H
#define CS_SVM_H

#include "core/device.h"
#include "maths/svm.h"

// The arrays are on the device, with an element for each variable of each problem.
typedef struct {
  const cs_subproblem *problems; // on the host; none is empty
  int64_t count;
  int32_t largest;              // of their sizes
  int32_t sides;                // 2 if each side keeps its own sum, else 1
  int32_t most_steps;           // for each
  cs_array bound, coefficients; // double
  cs_array gradient;            // of the kernels' type
} cs_svm_job;

typedef struct {
  // Changes the coefficients and the gradient.
  cs_status (*descend)(cs_device *device, const cs_svm_job *job);
} cs_svm_ops;

extern const cs_svm_ops cs_cpu_svm, cs_cuda_svm;

#endif
