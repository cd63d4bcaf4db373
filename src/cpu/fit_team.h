// How fits lie in a vector, for the *.simd.c files: each lane holds a fit of its own, or, where
// curves are few and long, all lanes share one.
#ifndef CS_CPU_FIT_TEAM_H
#define CS_CPU_FIT_TEAM_H

#include "core/host.h"
#include "maths/lanes.h"

#define TEAM 1

typedef struct {
  int fits; // the lanes past these repeat the last
  bool shared;
  cs_status *polled; // given on the main thread alone, to a fit that may be long
} fit_team;

CS_INLINE int team_member(void) { return 0; }
CS_INLINE bool team_any(lanes_mask mask) { return lanes_any(mask); }

CS_INLINE bool team_is_cancelled(fit_team team) {
  return team.polled && (*team.polled != CS_OK || (*team.polled = cs_poll()) != CS_OK);
}

CS_INLINE lanes team_sum(fit_team team, lanes x) {
  return team.shared ? lanes_of(lanes_sum(x)) : x;
}

CS_INLINE lanes team_max(fit_team team, lanes x) {
  for (int i = 0; team.shared && i < LANES; i++) x = lanes_max(x, lanes_of(x[i]));
  return x;
}

CS_INLINE lanes team_load(fit_team team, const real *from) {
  if (team.fits == LANES) return lanes_load(from);
  lanes x = lanes_of(from[team.fits - 1]);
  memcpy(&x, from, (size_t)team.fits * sizeof(real));
  return x;
}

CS_INLINE void team_store(fit_team team, lanes_mask where, real *to, lanes x) {
  if (lanes_any(lanes_not(where))) x = lanes_select(where, x, team_load(team, to));
  if (team.fits == LANES) {
    lanes_store(to, x);
  } else {
    memcpy(to, &x, (size_t)team.fits * sizeof(real));
  }
}

#endif
