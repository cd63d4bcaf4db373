// What the driver tells of the cards. None of it needs the other libraries, or an open card.
#ifndef CS_CUDA_CARDS_H
#define CS_CUDA_CARDS_H

#include "cuda/nvidia.h"

enum { CS_MAX_CARDS = 64 };

// All that the back end's choices may depend on.
typedef struct {
  int capability; // 10 major + minor
  int multiprocessors;
  int shared_per_block; // bytes, at most
  int kilohertz;
  int double_ratio; // how many times slower doubles are than singles
  bool has_pools, has_watchdog;
  bool is_posing; // these are another card's: see CUDASTAT_TEST_CARD in docs/development.md
} cs_card_traits;

// As 1000 major + 10 minor, or 0 if there is no driver.
int cs_driver_version(void);
cs_status cs_count_cards(int *count);
// All but the free memory.
cs_status cs_identify_card(int card, cs_card *out);
cs_status cs_read_traits(int card, cs_card_traits *out);

// The free memory of a card that is not open, leaving no context on it; -1 if it cannot be had.
int64_t cs_closed_free_bytes(int card);

#endif
