// One pass over arrays that evaluates an expression, and stores its outputs or reduces its one.
#ifndef CS_PASS_H
#define CS_PASS_H

#include "core/device.h"
#include "core/expression.h"
#include "core/view.h"
#include "maths/pass.h"
#include "maths/total.h"

// Element i of the pass takes element i / each % length of the array, which is one packed column;
// unless it has a view or an index (see view.h), which is then as long as the pass.
typedef struct {
  cs_array array;
  int64_t each;
  cs_view view;
  cs_array index;
  bool is_drawn; // on the GPU alone: the array is a key, and the elements are standard draws
  int family;    // of those
} cs_pass_input;

typedef struct {
  cs_expression expression;
  cs_type type; // of the arithmetic; inputs and the result may be CS_F64, CS_F32 or CS_I32
  int64_t length;
  // On the GPU alone, a store whose outputs replace its inputs may run so many times in one launch,
  // with the keys of its draws so far apart. It is 0 for a pass that is never repeated.
  int steps, key_stride;
  cs_pass_input inputs[CS_MAX_PASS_INPUTS]; // with at most CS_MAX_PASS_LAYOUTS layouts
} cs_pass;

// Each works on the elements from `first` up to `end`; `reduce` merges them into `total`.
typedef struct {
  cs_status (*store)(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                     const cs_array *to);
  cs_status (*reduce)(cs_device *device, const cs_pass *pass, int64_t first, int64_t end,
                      cs_reduction kind, cs_total *total);
} cs_pass_ops;

extern const cs_pass_ops cs_cpu_pass, cs_cuda_pass;

static inline cs_access cs_access_of(const cs_pass *pass, int input) {
  const cs_pass_input *x = &pass->inputs[input];
  if (x->is_drawn) return CS_ACCESS_DRAWN;
  if (x->index.data.raw) return CS_ACCESS_LOOKUP;
  if (x->view.rank > 0) return x->view.is_shifted ? CS_ACCESS_SHIFTED : CS_ACCESS_STRIDED;
  if (x->array.rows == 1) return CS_ACCESS_SINGLE;
  if (x->each > 1) return CS_ACCESS_REPEATED;
  return x->array.rows < pass->length ? CS_ACCESS_RECYCLED : CS_ACCESS_DIRECT;
}

// The pass whose elements are those of the packed `x`.
cs_pass cs_pass_over(cs_array x);

// How many elements to take between polls.
int64_t cs_pass_slice(cs_device *device, const cs_pass *pass);

// These poll for interrupts. `to` has an array for each output.
cs_status cs_pass_store(cs_device *device, const cs_pass *pass, const cs_array *to);
cs_status cs_pass_reduce(cs_device *device, const cs_pass *pass, cs_reduction kind,
                         cs_total *total);

#endif
