#include "core/localize.h"

#include "core/scope.h"
#include "core/transfer.h"
#include "glue/arguments.h"
#include "glue/fit.h"
#include "glue/results.h"

static cs_movie read_movie(SEXP args, int size) {
  SEXP list = cs_arg(args, "pieces");
  cs_movie movie = {.camera = {cs_arg_array(args, "baseline"), cs_arg_array(args, "gain"),
                               cs_arg_array(args, "read_variance")},
                    .piece_count = Rf_xlength(list)};
  movie.finder = (cs_finder){.rows = (int)cs_arg_count(args, "rows"),
                             .cols = (int)cs_arg_count(args, "cols"),
                             .size = size,
                             .per_pixel = cs_length(movie.camera.read_variance) > 1,
                             .excess = cs_arg_double(args, "excess_noise"),
                             .threshold = cs_arg_double(args, "threshold")};
  cs_array room;
  cs_check(cs_host_scratch(CS_U8, sizeof(cs_array), movie.piece_count, &room));
  cs_array *pieces = room.data.raw;
  int64_t pixels = (int64_t)movie.finder.rows * movie.finder.cols;
  for (int64_t i = 0; i < movie.piece_count; i++) {
    cs_array piece = cs_array_of(VECTOR_ELT(list, i));
    pieces[i] = cs_reshape(piece, pixels, cs_length(piece) / pixels);
  }
  movie.pieces = pieces;
  return movie;
}

static void read_bounds(SEXP list, const char *name, double *to) {
  cs_array bounds = cs_arg_on_host(list, name, CS_F64);
  if (cs_length(bounds) != CS_CROWD_TERMS + 1) cs_abort(CS_ERROR_INTERNAL, "Bad `%s`.", name);
  memcpy(to, bounds.data.f64, (size_t)cs_bytes(bounds));
}

static cs_crowd_plan read_crowd(SEXP list, cs_finder finder, const cs_fit_options *options,
                                cs_spot_form form) {
  cs_crowd_plan plan = {.rows = finder.rows,
                        .cols = finder.cols,
                        .size = finder.size,
                        .per_pixel = finder.per_pixel,
                        .elliptic = form.model == CS_SPOT_ELLIPTIC,
                        .integrate = form.integrate,
                        .unweighted = cs_arg_flag(list, "unweighted"),
                        .errors = options->method.errors != CS_ERRORS_NONE,
                        .maxit = options->control.maxit,
                        .tol = (float)options->control.tol,
                        .width = (float)cs_arg_double(list, "width"),
                        .spread = (float)cs_arg_double(list, "spread"),
                        .widest = (float)cs_arg_double(list, "widest"),
                        .growth = (float)cs_arg_double(list, "growth"),
                        .trusted = cs_arg_flag(list, "trusted"),
                        .price = (float)cs_arg_double(list, "price"),
                        .misfit = (float)cs_arg_double(list, "misfit"),
                        .core = (int)cs_arg_count(list, "core"),
                        .halo = (int)cs_arg_count(list, "halo")};
  read_bounds(list, "lower", plan.lower);
  read_bounds(list, "upper", plan.upper);
  return plan;
}

// What R learns the spots and the camera from: the `extras` of the records, with a row for each,
// and the `noise`, with a cs_crowd_noise in each column.
static SEXP new_evidence(cs_device *device, const cs_found *found, int64_t count) {
  int64_t tiles = 0;
  for (const cs_found *some = found; some; some = some->next) tiles += some->noise.cols;
  cs_array extras, noise;
  SEXP result = PROTECT(CS_NEW_LIST("extras", "noise"));
  SET_VECTOR_ELT(result, 0, cs_new_matrix(REALSXP, count, CS_RECORD_EXTRAS, &extras));
  SET_VECTOR_ELT(result, 1, cs_new_matrix(REALSXP, CS_CROWD_NOISE_WORDS, tiles, &noise));
  for (int64_t row = 0, tile = 0; found; found = found->next) {
    cs_array own = cs_cols(found->table, found->table.cols - CS_RECORD_EXTRAS, CS_RECORD_EXTRAS);
    cs_check(cs_copy(device, cs_rows(extras, row, own.rows), own));
    cs_check(cs_copy(device, cs_cols(noise, tile, found->noise.cols), found->noise));
    row += own.rows;
    tile += found->noise.cols;
  }
  UNPROTECT(1);
  return result;
}

// Returns the `table`, the `places` of the peaks as a matrix with a cs_place in each column, and
// while a crowd is `learning`, the `evidence`.
CS_ENTRY(localize) {
  cs_fit_options options = cs_arg_fit_options(args);
  cs_spot_form form = cs_arg_spot_form(args);
  cs_movie movie = read_movie(args, form.rows);
  SEXP crowd = cs_arg(args, "crowd");
  cs_crowd_plan plan;
  if (!Rf_isNull(crowd)) {
    plan = read_crowd(crowd, movie.finder, &options, form);
    movie.crowd = &plan;
    movie.wants_noise = cs_arg_flag(crowd, "learning");
  }
  cs_device *device = cs_current();
  cs_found *found;
  cs_check(cs_localize(device, options, form, &movie, &found));

  int64_t count = 0;
  for (const cs_found *some = found; some; some = some->next) count += some->table.rows;
  cs_fit_table table;
  cs_array places;
  SEXP result = PROTECT(CS_NEW_LIST("table", "places", "evidence"));
  if (movie.wants_noise) SET_VECTOR_ELT(result, 2, new_evidence(device, found, count));
  SET_VECTOR_ELT(result, 0, cs_new_fit_table(args, &options, count, false, &table));
  SET_VECTOR_ELT(result, 1, cs_new_matrix(INTSXP, CS_PLACE_WORDS, count, &places));
  for (int64_t first = 0; found; first += found->table.rows, found = found->next) {
    int64_t rows = found->table.rows;
    cs_check(cs_copy(device, cs_cols(places, first, rows), found->places));
    for (int j = 0; j < cs_fit_columns(options.method); j++)
      cs_check(
          cs_copy(device, cs_rows(table.columns[j], first, rows), cs_cols(found->table, j, 1)));
  }
  UNPROTECT(1);
  return result;
}
