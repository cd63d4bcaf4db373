// The sweeps over the data that a self-organising map is made of. The training is in R/som.R.
// `codes` are doubles on the device, a column for each unit, less the data's `shift`.
#ifndef CS_METHODS_SOM_H
#define CS_METHODS_SOM_H

#include "methods/kmeans_data.h"

// Gives each row to its nearest unit. `means` gets the mean of each unit's rows, or its code if it
// has none, and `weights` their weight; both are on the device. With held data it does not wait.
cs_status cs_unit_means(const cs_cluster_data *data, cs_array codes, cs_array means,
                        cs_array weights);

// An element for each row, on either side.
typedef struct {
  cs_array nearest, second; // units, from 0; they are the same if there is only one
  cs_array squares;         // of the distance to the nearest
} cs_placed_rows;

cs_status cs_place_rows(const cs_cluster_data *data, cs_array codes, cs_placed_rows placed);

#endif
