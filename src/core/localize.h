// From a movie to a table of spots: the interface of the back ends, and the method.
#ifndef CS_LOCALIZE_H
#define CS_LOCALIZE_H

#include "core/fit.h"
#include "maths/crowd_plan.h"
#include "maths/localize_frames.h"

// Each is one number, or one for each pixel. The read variance is in photons squared.
typedef struct {
  cs_array baseline, gain, read_variance;
} cs_camera;

// A batch of frames on the device, a column each. All but `counts`, `tiles` and `marks` are of the
// fit's type.
typedef struct {
  cs_finder finder;
  cs_camera camera;
  cs_array profile; // see frame_view in maths/localize.h
  cs_array counts, photons, smoothed;
  cs_array tiles; // of cs_tile_noise
  cs_array marks; // CS_I32: each column of a frame starts a new word; its data may be NULL
} cs_frames;

static inline int cs_words_per_col(cs_finder finder) {
  return (int)cs_ceil_div(finder.rows, CS_MARKS_PER_WORD);
}

typedef struct {
  // From `counts`, fills the arrays that follow it.
  cs_status (*find)(cs_device *device, const cs_frames *frames);
  // Fills the pixels of `spots`, and their extras unless the data of those are NULL. `places` holds
  // a cs_place for each.
  cs_status (*cut)(cs_device *device, const cs_frames *frames, cs_array places, bool poisson,
                   const cs_spots *spots);
} cs_localize_ops;

extern const cs_localize_ops cs_cpu_localize, cs_cuda_localize;

// A movie is a run of pieces on either side, each with a column for each of its frames.
typedef struct {
  cs_finder finder;
  cs_camera camera;
  const cs_array *pieces;
  int64_t piece_count;
  const cs_crowd_plan *crowd; // NULL to fit each spot alone
  bool wants_noise;
} cs_movie;

// Some spots, in host scratch. Frames are counted through the movie, and centres in the window.
typedef struct cs_found {
  struct cs_found *next;
  cs_array table;  // of the fit's type; a crowd's has the extras of its records too
  cs_array noise;  // as in cs_crowd, if it is wanted
  cs_array places; // CS_I32: a column for each spot, which is its cs_place
} cs_found;

// Lists the spots in the order of their frames, columns and rows.
cs_status cs_localize(cs_device *device, cs_fit_options options, cs_spot_form form,
                      const cs_movie *movie, cs_found **found);

#endif
