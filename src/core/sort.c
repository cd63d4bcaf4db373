#include "core/sort.h"

#include "core/host.h"
#include "core/recorder.h"
#include "core/scope.h"
#include "core/transfer.h"

static cs_type key_type(cs_array x) { return x.type == CS_F64 ? CS_I64 : CS_I32; }

// Sorts sides[0] to and fro, and says on which `side` it ends.
static cs_status sort_keys(cs_device *device, const cs_keyed *sides, uint64_t varying, int *side) {
  *side = 0;
  for (int shift = 0; shift < cs_type_bits(sides->keys.type); shift += CS_DIGIT_BITS) {
    if ((varying >> shift) % CS_DIGITS == 0) continue;
    CS_TRY(CS_OPS(device, sort)->pass(device, sides[1 - *side], sides[*side], shift));
    *side = 1 - *side;
    if (!device->is_capturing) CS_TRY(cs_poll());
  }
  return CS_OK;
}

static cs_status run_order(cs_device *device, const cs_command *command) {
  return cs_order(device, command->arrays[0], command->arrays[1], command->options[0] != 0);
}

// A graph cannot skip the digits in which no keys differ, which only a long sort gains from.
static cs_status record_order(cs_array places, cs_array x, bool decreasing) {
  bool waits = cs_length(x) > 1 << 20;
  return cs_record(
      &(cs_command){run_order, {places, x}, .writes = 1, .waits = waits, .options = {decreasing}});
}

cs_status cs_order(cs_device *device, cs_array places, cs_array x, bool decreasing) {
  int64_t length = cs_length(x);
  if (length == 0) return CS_OK;
  if (cs_is_recorder(device)) return record_order(places, x, decreasing);
  cs_scope scope = cs_scope_open();
  cs_keyed sides[2] = {{.places = places}};
  for (int i = 0; i < 2; i++) CS_TRY(cs_scratch(device, key_type(x), length, 1, &sides[i].keys));
  CS_TRY(cs_scratch(device, places.type, length, 1, &sides[1].places));

  cs_key_facts facts;
  int side;
  CS_TRY(CS_OPS(device, sort)->make_keys(device, sides[0], x, decreasing, &facts));
  CS_TRY(sort_keys(device, sides, facts.varying, &side));
  if (side == 1) CS_TRY(cs_copy(device, places, sides[1].places));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_sort(cs_device *device, cs_array to, cs_array x, bool decreasing, bool *done) {
  *done = true;
  if (cs_length(x) == 0) return CS_OK;
  const cs_sort_ops *ops = CS_OPS(device, sort);
  cs_scope scope = cs_scope_open();
  cs_keyed sides[2] = {{.keys = to}};
  sides[0].keys.type = key_type(x);
  cs_key_facts facts;
  CS_TRY(ops->make_keys(device, sides[0], x, decreasing, &facts));
  *done = !facts.lossy;
  if (*done) {
    int side;
    CS_TRY(cs_scratch(device, key_type(x), to.rows, 1, &sides[1].keys));
    CS_TRY(sort_keys(device, sides, facts.varying, &side));
    CS_TRY(ops->read_keys(device, to, sides[side], decreasing));
  }
  cs_scope_close(scope);
  return CS_OK;
}
