// What a survey records of one block of a column. Sums are of differences from the column's first
// value, so that a large offset costs no digits.
#ifndef CUDASTAT_SURVEY_H
#define CUDASTAT_SURVEY_H

#define CS_SURVEY_BLOCK 16384

typedef struct {
  double origin, sum, squares, min, max;
  double first_bad; // the row of the first value that is not finite, or infinity
} cs_block_summary;

#endif
