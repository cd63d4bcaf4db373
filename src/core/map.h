// A pass over whole arrays, for engine code that keeps its elementwise formulas in R.
#ifndef CS_MAP_H
#define CS_MAP_H

#include "core/pass.h"

// Fills `to` with `expression` of the `count` `inputs`, recycled. All are packed and on the device.
static inline cs_status cs_map(cs_device *device, cs_array to, cs_expression expression,
                               const cs_array *inputs, int count) {
  if (expression.input_count != count || expression.output_count != 1)
    return cs_fail(CS_ERROR_INTERNAL, "An expression has the wrong number of inputs or outputs.");
  cs_pass pass = {.expression = expression, .type = to.type, .length = cs_length(to)};
  for (int i = 0; i < count; i++)
    pass.inputs[i] =
        (cs_pass_input){.array = cs_reshape(inputs[i], cs_length(inputs[i]), 1), .each = 1};
  to = cs_reshape(to, pass.length, 1);
  return cs_pass_store(device, &pass, &to);
}

#define CS_MAP(device, to, expression, ...)                                                        \
  cs_map(device, to, expression, (cs_array[]){__VA_ARGS__},                                        \
         (int)(sizeof((cs_array[]){__VA_ARGS__}) / sizeof(cs_array)))

#endif
