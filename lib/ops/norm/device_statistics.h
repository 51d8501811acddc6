// A row's saved statistics, which the sum for dweight needs too.
#ifndef SOFTHALF_OPS_NORM_DEVICE_STATISTICS_H_
#define SOFTHALF_OPS_NORM_DEVICE_STATISTICS_H_

#include "spec/norm.h"

SPEC_FUNCTION spec_norm gpu_saved_norm(GPU_GLOBAL const float* statistics, spec_u32 row) {
  GPU_GLOBAL const float* saved = statistics + (size_t)row * 4;
  const spec_norm norm = {saved[0], saved[1], saved[2], saved[3]};
  return norm;
}

SPEC_FUNCTION float gpu_normalised(spec_norm norm, float x) {
  return spec_norm_deviation(norm, x) * norm.inverse;
}

#endif  // SOFTHALF_OPS_NORM_DEVICE_STATISTICS_H_
