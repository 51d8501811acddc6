// A row's saved statistics, which the sum for dweight needs too.
#ifndef SOFTHALF_OPS_NORM_DEVICE_STATISTICS_H_
#define SOFTHALF_OPS_NORM_DEVICE_STATISTICS_H_

#include "gpu/device/octet.h"
#include "spec/norm.h"

SPEC_FUNCTION spec_norm gpu_saved_norm(gpu_line statistics, spec_u32 row) {
  const gpu_octet saved = gpu_load_some(gpu_skip(statistics, row * 4), 0, 4, 4);
  const spec_norm norm = {saved.at[0], saved.at[1], saved.at[2], saved.at[3]};
  return norm;
}

SPEC_FUNCTION gpu_octet gpu_normalised(spec_norm norm, gpu_octet x) {
  GPU_FOR_LANES (i, GPU_OCTET) x.at[i] = spec_norm_deviation(norm, x.at[i]) * norm.inverse;
  return x;
}

#endif  // SOFTHALF_OPS_NORM_DEVICE_STATISTICS_H_
