// The arrays that a fused pass reads and writes, as its device functions take them.
#ifndef CUDASTAT_PASS_H
#define CUDASTAT_PASS_H

#include "view.h"

// Device code may declare fewer, as for CS_MAX_NUMBERS.
#ifndef CS_MAX_PASS_INPUTS
#define CS_MAX_PASS_INPUTS 32
#endif

// A kernel's arguments must fit in 4 KiB.
#define CS_MAX_PASS_LAYOUTS 6
#define CS_MAX_PASS_OUTPUTS 8

#define CS_PASS_THREADS 256

// How element i of a pass finds its element of an input.
typedef enum {
  CS_ACCESS_DIRECT,   // i
  CS_ACCESS_SINGLE,   // 0
  CS_ACCESS_RECYCLED, // i % length
  CS_ACCESS_REPEATED, // i / each % length
  CS_ACCESS_STRIDED,  // by a layout
  CS_ACCESS_SHIFTED,  // the same, shifted along each axis
  CS_ACCESS_LOOKUP,   // index[i] - 1
  CS_ACCESS_DRAWN     // plus a direct cs_family: draw i from the key that the input holds
} cs_access;

// No shift of any input moves a step from `inner_first` up to `inner_end` off the axis.
typedef struct {
  int64_t count, stride, inner_first, inner_end;
  cs_divisor divisor; // by `count`
} cs_layout_axis;

// What views that differ only in origin and shifts share, so that one offset serves them all.
typedef struct {
  cs_layout_axis axes[CS_MAX_VIEW_AXES];
} cs_layout;

typedef struct {
  int64_t length, each;
  const void *index;
} cs_plain_source;

typedef struct {
  const void *data; // moved by the shifts
  double fill;
  int64_t shifts[CS_MAX_VIEW_AXES];
} cs_shifted_source;

// The pointers are of the types that the generated code names. Early releases of NVRTC 12 allow no
// types to be declared in the union.
typedef struct {
  const void *data;
  union {
    cs_plain_source plain;
    cs_shifted_source shifted;
  };
} cs_pass_source;

typedef struct {
  cs_layout layouts[CS_MAX_PASS_LAYOUTS];
  cs_pass_source inputs[CS_MAX_PASS_INPUTS];
} cs_pass_sources;

typedef struct {
  void *outputs[CS_MAX_PASS_OUTPUTS];
} cs_pass_targets;

#endif
