#include "cuda/fit.h"
#include "cuda/launch.h"

// A member keeps three numbers in registers for each of its rows, and more shared memory than this
// for each thread would leave too few threads on a multiprocessor.
enum { THREADS = 64, MOST_ROWS_EACH = 11, MOST_STAGED_BYTES_EACH = 512, WARP = 32 };

typedef struct {
  int team;
  int pitch; // reals from one spot to the next in shared memory; 0 if they do not go there
} mapping;

// The smallest team whose spots fit in shared memory, as every member repeats the solving.
static mapping choose_mapping(cs_spot_form form, int64_t pixel_bytes) {
  int pixels = form.rows * form.cols, team = 1;
  while (cs_ceil_div(form.rows, team) > MOST_ROWS_EACH) team *= 2;
  for (;; team *= 2) {
    // An odd multiple of the team, which spreads the teams of a warp over the banks.
    int pitch = (int)(cs_ceil_div(pixels, team) | 1) * team;
    if (pitch * pixel_bytes <= MOST_STAGED_BYTES_EACH * team) return (mapping){team, pitch};
    if (team == WARP || 2 * team > form.rows) return (mapping){team, 0};
  }
}

static cs_status launch(cs_device *device, const cs_fit_options *options, cs_spot_form form,
                        const cs_spots *spots, cs_array table, bool again) {
  int64_t pixel_bytes = cs_type_size(options->type) * (spots->extras.data.raw ? 2 : 1);
  mapping map = choose_mapping(form, pixel_bytes);
  cs_function function;
  CS_TRY(cs_cuda_function(device, &function, "fit_gauss.cu", "fit_gauss",
                          CS_FIT_FORMAT " -DMODEL=%d -DROWS=%d -DCOLS=%d -DINTEGRATE=%d -DFOLD=%d "
                                        "-DAGAIN=%d -DTEAM=%d -DTHREADS=%d -DPITCH=%d",
                          CS_FIT_ARGUMENTS(options), (int)form.model, form.rows, form.cols,
                          form.integrate, form.fold, again, map.team, THREADS, map.pitch));
  int fits = THREADS / map.team;
  int64_t extra_stride = cs_fit_stride(spots->extras);
  cs_grid grid = cs_grid_of(cs_ceil_div(table.rows, fits), THREADS, fits * map.pitch * pixel_bytes);
  return CS_LAUNCH(device, function, grid, &spots->pixels.data, &spots->extras.data, &extra_stride,
                   &spots->starts.data, &spots->starts.stride, &table.data, &table.stride,
                   &table.rows, &options->control);
}

static cs_status fit(cs_device *device, const cs_fit_options *options, cs_spot_form form,
                     const cs_spots *spots, cs_array table) {
  CS_TRY(launch(device, options, form, spots, table, false));
  return options->method.restarts ? launch(device, options, form, spots, table, true) : CS_OK;
}

const cs_spot_ops cs_cuda_spot = {.fit = fit};
