// The host must learn how many spots a batch of frames has before it can fit them, so this has a
// loop of its own and not the chunk loop. Only a bit for each pixel comes back with the fits.
#include "core/localize.h"

#include "core/crowd.h"
#include "core/host.h"
#include "core/memory.h"
#include "core/scope.h"
#include "core/threads.h"
#include "core/transfer.h"
#include "methods/fit_table.h"

// A batch fills a card, or stays in the processor's cache.
enum { PIXELS_AT_ONCE = 1 << 23, PIXELS_PER_THREAD = 1 << 17, MOST_FRAMES_AT_ONCE = 65535 };
// A crowd's tiles take unequal times, and so many of them even that out.
enum { CROWD_PIXELS_AT_ONCE = 1 << 26 };

typedef struct {
  cs_device *device;
  cs_fit_options options;
  cs_spot_form form;
  cs_frames frames; // with room for the largest batch
  cs_array host_marks;
  cs_crowd crowd;
  cs_found *latest;     // the batch that is yet to be put in order, or NULL
  int64_t latest_first; // its first frame
  int64_t piece, used;  // the next frame is number `used` of that piece
} search;

// Integers go to the device as they are.
static cs_type streamed_type(const cs_movie *movie, cs_type working) {
  cs_type type = movie->pieces[0].type;
  for (int64_t i = 1; i < movie->piece_count; i++)
    if (movie->pieces[i].type != type) return working;
  return type == CS_F64 || type == CS_F32 ? working : type;
}

static cs_status fetch_terms(search *s, const cs_camera *given) {
  cs_type type = s->options.type;
  cs_camera *camera = &s->frames.camera;
  CS_TRY(cs_fetch(s->device, given->baseline, type, NULL, &camera->baseline));
  CS_TRY(cs_fetch(s->device, given->gain, type, NULL, &camera->gain));
  CS_TRY(cs_fetch(s->device, given->read_variance, type, NULL, &camera->read_variance));
  // A window holds three widths either side of its spot.
  int size = s->frames.finder.size;
  double profile[CS_SPOT_MOST_SIDE];
  for (int i = 0; i < size; i++)
    profile[i] = exp(-0.5 * pow((i - cs_window_margin(size)) * 6.0 / size, 2));
  return cs_clone(s->device, cs_host_array(profile, CS_F64, size, 1), type, &s->frames.profile);
}

static cs_status make_room(search *s, const cs_movie *movie, int64_t total) {
  cs_type streamed = streamed_type(movie, s->options.type);
  cs_frames *f = &s->frames;
  int64_t pixels = (int64_t)f->finder.rows * f->finder.cols;
  int64_t words = (int64_t)cs_words_per_col(f->finder) * f->finder.cols;
  int64_t bytes = pixels * (cs_type_size(streamed) + 2 * cs_type_size(s->options.type)) + 4 * words;
  if (movie->crowd) bytes += cs_crowd_frame_bytes(movie->crowd, s->options.type);
  int64_t at_once = cs_is_cpu(s->device) ? (int64_t)PIXELS_PER_THREAD * cs_threads()
                    : movie->crowd       ? CROWD_PIXELS_AT_ONCE
                                         : PIXELS_AT_ONCE;
  int64_t count = cs_min(at_once / pixels, cs_memory_available(s->device) / 2 / bytes);
  count = cs_max(1, cs_min(cs_min(count, total), cs_min(MOST_FRAMES_AT_ONCE, cs_host.chunk_items)));
  CS_TRY(cs_scratch(s->device, streamed, pixels, count, &f->counts));
  CS_TRY(cs_scratch(s->device, s->options.type, pixels, count, &f->photons));
  CS_TRY(cs_scratch(s->device, s->options.type, pixels, count, &f->smoothed));
  CS_TRY(cs_scratch_zeros(s->device, CS_F32, 2 * cs_tile_count(f->finder), count, &f->tiles));
  if (movie->crowd) return cs_crowd_open(s->device, movie, s->options.type, count, &s->crowd);
  CS_TRY(cs_scratch(s->device, CS_I32, words, count, &f->marks));
  return cs_host_scratch(CS_I32, words, count, &s->host_marks);
}

static cs_status copy_frames(search *s, const cs_movie *movie, cs_array counts) {
  for (int64_t filled = 0; filled < counts.cols;) {
    cs_array piece = movie->pieces[s->piece];
    int64_t count = cs_min(counts.cols - filled, piece.cols - s->used);
    CS_TRY(cs_copy_on(s->device, cs_cols(counts, filled, count), cs_cols(piece, s->used, count),
                      NULL, piece.on_host ? CS_QUEUE_UPLOAD : CS_QUEUE_MAIN));
    filled += count;
    s->used += count;
    if (s->used == piece.cols) s->piece++, s->used = 0;
  }
  return CS_OK;
}

// Brings the next batch of the `left` frames, while the device does what it was given after the
// upload's queue last followed it.
static cs_status load_frames(search *s, const cs_movie *movie, int64_t left) {
  cs_array counts = s->frames.counts;
  cs_status status = copy_frames(s, movie, cs_cols(counts, 0, cs_min(counts.cols, left)));
  CS_TRY(cs_follow(s->device, CS_QUEUE_MAIN, CS_QUEUE_UPLOAD));
  return status;
}

static cs_status list_places(cs_finder finder, cs_array marks, cs_array *places) {
  const uint32_t *words = marks.data.raw;
  int64_t count = 0, words_per_col = cs_words_per_col(finder);
  for (int64_t i = 0; i < cs_length(marks); i++)
    if (words[i]) count += __builtin_popcount(words[i]);
  CS_TRY(cs_host_scratch(CS_I32, CS_PLACE_WORDS, count, places));
  cs_place *place = places->data.raw;
  for (int64_t i = 0; i < cs_length(marks); i++)
    for (uint32_t bits = words[i]; bits; bits &= bits - 1)
      *place++ = (cs_place){(int32_t)(i % words_per_col * CS_MARKS_PER_WORD) + __builtin_ctz(bits),
                            (int32_t)(i % marks.rows / words_per_col), (int32_t)(i / marks.rows)};
  return CS_OK;
}

static cs_status fit_some(const search *s, cs_array places, cs_array table) {
  cs_device *device = s->device;
  cs_type type = s->options.type;
  int64_t area = (int64_t)s->form.rows * s->form.cols;
  cs_scope scope = cs_scope_open();
  cs_spots spots = {0};
  cs_array fits;
  CS_TRY(cs_fetch(device, places, CS_I32, NULL, &places));
  CS_TRY(cs_scratch(device, type, area, places.cols, &spots.pixels));
  if (s->options.method.extra != CS_EXTRA_NONE)
    CS_TRY(cs_scratch(device, type, area, places.cols, &spots.extras));
  CS_TRY(cs_scratch(device, type, table.rows, table.cols, &fits));
  CS_TRY(CS_OPS(device, localize)
             ->cut(device, &s->frames, places, s->options.method.estimator == CS_POISSON, &spots));
  CS_TRY(CS_OPS(device, spot)->fit(device, &s->options, s->form, &spots, fits));
  CS_TRY(cs_copy(device, table, fits));
  cs_scope_close(scope);
  return cs_poll();
}

static cs_status fit_all(const search *s, cs_found *found) {
  int64_t count = found->places.cols, columns = cs_fit_columns(s->options.method);
  int64_t bytes =
      (2 * s->form.rows * s->form.cols + columns + CS_PLACE_WORDS) * cs_type_size(s->options.type);
  int64_t most = cs_min(cs_fits_at_once(s->device, &s->options, cs_spot_work(s->form)),
                        cs_max(1, cs_memory_available(s->device) / 2 / bytes));
  CS_TRY(cs_host_scratch(s->options.type, count, columns, &found->table));
  for (int64_t first = 0; first < count; first += most) {
    int64_t some = cs_min(most, count - first);
    CS_TRY(fit_some(s, cs_cols(found->places, first, some), cs_rows(found->table, first, some)));
  }
  return CS_OK;
}

static cs_status settle_latest(const search *s, const cs_movie *movie) {
  if (!s->latest) return CS_OK;
  if (movie->crowd) CS_TRY(cs_crowd_sort(&s->crowd, s->frames.counts.cols, s->latest));
  cs_place *places = s->latest->places.data.raw;
  for (int64_t i = 0; i < s->latest->places.cols; i++) places[i].frame += (int32_t)s->latest_first;
  return CS_OK;
}

// Searches the first batch of the `left` frames, which has been loaded, and loads the next.
static cs_status search_batch(search *s, const cs_movie *movie, int64_t left, cs_found **out) {
  const int64_t count = cs_min(s->frames.counts.cols, left);
  cs_frames batch = s->frames;
  batch.counts.cols = batch.marks.cols = count;
  cs_array node;
  CS_TRY(CS_OPS(s->device, localize)->find(s->device, &batch));
  CS_TRY(cs_follow(s->device, CS_QUEUE_UPLOAD, CS_QUEUE_MAIN));
  if (movie->crowd) CS_TRY(cs_crowd_start(s->device, &batch, &s->crowd));
  CS_TRY(load_frames(s, movie, left - count));
  CS_TRY(settle_latest(s, movie));
  CS_TRY(cs_host_scratch(CS_U8, sizeof(cs_found), 1, &node));
  cs_found *found = *out = node.data.raw;
  *found = (cs_found){0};
  if (movie->crowd) return cs_crowd_finish(s->device, &batch, &s->crowd, found);
  cs_array marks = cs_cols(s->host_marks, 0, count);
  CS_TRY(cs_copy(s->device, marks, batch.marks));
  CS_TRY(list_places(batch.finder, marks, &found->places));
  return fit_all(s, found);
}

cs_status cs_localize(cs_device *device, cs_fit_options options, cs_spot_form form,
                      const cs_movie *movie, cs_found **found) {
  *found = NULL;
  int64_t total = 0;
  for (int64_t i = 0; i < movie->piece_count; i++) total += movie->pieces[i].cols;
  if (total == 0) return CS_OK;
  options.method.extra = options.method.estimator == CS_POISSON ? CS_EXTRA_VARIANCE
                         : movie->finder.per_pixel              ? CS_EXTRA_WEIGHT
                                                                : CS_EXTRA_NONE;
  search s = {.device = device, .options = options, .form = form, .frames.finder = movie->finder};
  CS_TRY(fetch_terms(&s, &movie->camera));
  CS_TRY(make_room(&s, movie, total));
  CS_TRY(cs_follow(device, CS_QUEUE_UPLOAD, CS_QUEUE_MAIN));
  CS_TRY(load_frames(&s, movie, total));
  for (int64_t first = 0; first < total; first += s.frames.counts.cols) {
    int64_t count = cs_min(s.frames.counts.cols, total - first);
    CS_TRY(search_batch(&s, movie, total - first, found));
    s.latest = *found;
    s.latest_first = first;
    found = &(*found)->next;
    CS_TRY(cs_progress((double)(first + count) / (double)total));
  }
  return settle_latest(&s, movie);
}
