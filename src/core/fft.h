// Discrete Fourier transforms, unscaled as R's are. Arrays are as in complex.h.
#ifndef CS_FFT_H
#define CS_FFT_H

#include "core/complex.h"

typedef struct {
  // `from` is real if it is half as long as `to`. Every extent within the rank is above 1.
  cs_status (*transform)(cs_device *device, cs_array to, cs_array from, cs_fft_shape shape,
                         bool inverse);
} cs_fft_ops;

extern const cs_fft_ops cs_cpu_fft, cs_cuda_fft;

#endif
