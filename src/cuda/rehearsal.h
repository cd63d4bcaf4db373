// A rehearsal goes through some work on a copy of the card's context, which launches and copies
// nothing, to learn which kernels it needs. Those that are missing are then compiled side by side.
#ifndef CS_CUDA_REHEARSAL_H
#define CS_CUDA_REHEARSAL_H

#include "core/routine.h"

enum { CS_MOST_NOTED = 128 };

typedef struct cs_rehearsal {
  cs_device *device; // the real one
  int count;
  uint64_t keys[CS_MOST_NOTED];
  cs_device_code programs[CS_MOST_NOTED];
  char *texts[CS_MOST_NOTED]; // that hold each program's options and generated code
} cs_rehearsal;

bool cs_is_noted(const cs_rehearsal *rehearsal, uint64_t key);

// A program that finds no room is compiled later, when it is used.
void cs_note(cs_rehearsal *rehearsal, uint64_t key, cs_device_code program);

cs_status cs_cuda_rehearse(cs_device *device, cs_rehearsed work, const void *state);

#endif
