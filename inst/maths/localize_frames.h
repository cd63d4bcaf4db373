// What the host and localize.h both know of the search for spots.
#ifndef CUDASTAT_LOCALIZE_FRAMES_H
#define CUDASTAT_LOCALIZE_FRAMES_H

#include "cudastat/portable.h"

typedef struct {
  int rows, cols;   // of a frame
  int size;         // of a spot's window
  bool per_pixel;   // the read variance is a map, and not one number
  double excess;    // the camera's excess noise
  double threshold; // NaN to choose one for each tile
} cs_finder;

typedef struct {
  float variance, threshold;
} cs_tile_noise;

// The peak of a spot, from 0.
typedef struct {
  int32_t row, col, frame;
} cs_place;

enum { CS_PLACE_WORDS = sizeof(cs_place) / sizeof(int32_t) };

// The noise is measured in tiles of this side, and peaks are marked by bits, so many rows a word.
enum { CS_TILE = 32, CS_MARKS_PER_WORD = 32 };

CS_INLINE int cs_tiles_along(int pixels) { return pixels < CS_TILE ? 1 : pixels / CS_TILE; }

CS_INLINE int cs_tile_count(cs_finder finder) {
  return cs_tiles_along(finder.rows) * cs_tiles_along(finder.cols);
}

// The pixels of a window that come before its peak.
CS_INLINE int cs_window_margin(int size) { return (size - 1) / 2; }

#endif
