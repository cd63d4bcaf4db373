// The counted owner of a vector on a device. R's arrays hold one each, and its elements never
// change once R has it.
#ifndef CS_VALUE_H
#define CS_VALUE_H

#include "core/device.h"

typedef struct cs_pending cs_pending;
typedef struct cs_undo cs_undo;
typedef struct cs_viewer cs_viewer;

typedef struct {
  int64_t references;
  int64_t id; // later values have greater ones
  cs_device *device;
  cs_array array;      // one packed column, which has no data while either of the next two is set
  cs_pending *pending; // how to compute it (see pending.h), or NULL
  cs_undo *undo;       // how to rebuild it after an assignment (see undo.h), or NULL
  int64_t history;     // the weight of the undo records that have led to it, in bytes
  struct {
    cs_viewer *first;
    int64_t count;
    double length; // of all together
  } views;         // of this value (see view.h)
  double bound;    // no integer in it is larger in size; NaN until someone has looked
  struct {
    bool is_known, has_missing;
    double low, high;
  } range;       // noted when it first serves as a subscript
  bool is_plain; // a stand-in for what would be a plain R vector, were the step not recorded
  int buffer;    // where the latest recording to read it keeps it, if one has
} cs_value;

// The id of the next value to be made.
int64_t cs_next_value_id(void);

// The caller owns the one reference.
cs_status cs_value_new(cs_device *device, cs_type type, int64_t length, cs_value **out);
cs_value *cs_value_retain(cs_value *value);
void cs_value_release(cs_value *value);

// Retains a value until the scope closes.
cs_status cs_hold(cs_value *value);

// A value without memory, in the scope, for the caller to complete.
cs_status cs_value_blank(cs_device *device, cs_type type, int64_t length, cs_value **out);

// Makes sure that `array` holds the elements. Call it before reading `array.data`.
cs_status cs_value_force(cs_value *value);

#endif
