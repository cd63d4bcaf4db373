// The messages between an iteration on the host and its sweeps on a card, as flat rows of numbers.
// Each function copies to `flat` if it `packs`, and otherwise from it.
#ifndef CUDASTAT_FIT_SWEEP_H
#define CUDASTAT_FIT_SWEEP_H

#include "fit_estimator.h"

CS_INLINE lanes *fit_carry(bool packs, lanes *flat, lanes *field) {
  if (packs) {
    *flat = *field;
  } else {
    *field = *flat;
  }
  return flat + 1;
}

// It has CS_QUESTION_SIZE(count) numbers.
CS_INLINE void fit_carry_question(int count, bool packs, lanes *flat, lanes *parameters, lanes *cut,
                                  fit_noise *noise) {
  flat = fit_carry(packs, flat, cut);
  flat = fit_carry(packs, flat, &noise->per_unit);
  flat = fit_carry(packs, flat, &noise->constant);
  flat = fit_carry(packs, flat, &noise->growth);
  flat = fit_carry(packs, flat, &noise->low);
  flat = fit_carry(packs, flat, &noise->per_signal);
  FIT_EACH(j, 0, count) flat = fit_carry(packs, flat, &parameters[j]);
  FIT_EACH(i, 0, fit_entries(count)) {
    flat = fit_carry(packs, flat, &noise->of_constant.at[i]);
    flat = fit_carry(packs, flat, &noise->of_growth.at[i]);
  }
}

// It has CS_ANSWER_SIZE(count) numbers: a minimum, then maxima up to CS_ANSWER_EXTREMES, then sums.
CS_INLINE void fit_carry_answer(int count, bool packs, lanes *flat, fit_totals *totals) {
  flat = fit_carry(packs, flat, &totals->survey.low);
  flat = fit_carry(packs, flat, &totals->survey.high);
  flat = fit_carry(packs, flat, &totals->survey.largest);
  flat = fit_carry(packs, flat, &totals->highest_signal);
  flat = fit_carry(packs, flat, &totals->survey.points);
  flat = fit_carry(packs, flat, &totals->survey.faults);
  flat = fit_carry(packs, flat, &totals->survey.sum);
  flat = fit_carry(packs, flat, &totals->survey.size);
  flat = fit_carry(packs, flat, &totals->survey.squares);
  flat = fit_carry(packs, flat, &totals->sums.deviance);
  FIT_EACH(i, 0, FIT_MOMENTS) flat = fit_carry(packs, flat, &totals->moments[i]);
  FIT_EACH(j, 0, count) flat = fit_carry(packs, flat, &totals->sums.gradient[j]);
  FIT_EACH(i, 0, fit_entries(count)) flat = fit_carry(packs, flat, &totals->sums.information.at[i]);
}

#endif
