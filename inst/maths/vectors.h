// The coefficients of some columns of a combination. They travel as a launch argument, which
// spares an upload.
#ifndef CUDASTAT_VECTORS_H
#define CUDASTAT_VECTORS_H

#define CS_COMBINED_COLUMNS 64

typedef struct {
  double of_y[CS_COMBINED_COLUMNS], of_x[CS_COMBINED_COLUMNS];
} cs_coefficients;

#endif
