#include "cpu/apriori.h"

// Bits have no precision, so either build serves.
static cs_status count(cs_device *device, cs_array bits, cs_itemsets sets, int32_t *counts) {
  return CS_PICK_ISA(cs_apriori_f64)->count(device, bits, sets, counts);
}

const cs_apriori_ops cs_cpu_apriori = {count};
