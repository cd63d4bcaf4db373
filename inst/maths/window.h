// The window of a fused pass: the neighbours of each element in one array, which its views read.
#ifndef CUDASTAT_WINDOW_H
#define CUDASTAT_WINDOW_H

#include "view.h"

// How far the last place of a window may lie from its first, along each of its two axes.
#define CS_WIDEST_SPAN 32

// The elements that a thread takes down the columns, and across them. It reads 16 bytes at once
// where neighbours down a column share what they read.
#define CS_PATCH_DOWN(span_down, bytes) ((span_down) > 0 ? 16 / (bytes) : 1)
#define CS_PATCH_ACROSS(span_down) ((span_down) > 0 ? 4 : 16)

// Each array is by axis: down, across, and over planes.
typedef struct {
  double fill;
  int32_t origin, length; // of the unmoved window in the array, and of that array
  int32_t counts[3], strides[3];
  int32_t first[2]; // the window's first place, from the element that it serves
  int32_t tiles[2];
} cs_window;

#endif
