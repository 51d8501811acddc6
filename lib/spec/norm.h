// The statistics of a row for RMSNorm and LayerNorm.
//
// A row is first measured as it is. Only if that fails spec_norm_in_range is it measured again,
// times spec_norm_rescale. LayerNorm sums the distances from the row's first element, so that a
// constant row has exactly its mean, and a large mean costs no accuracy.
#ifndef SOFTHALF_SPEC_NORM_H_
#define SOFTHALF_SPEC_NORM_H_

#include "spec/sums.h"

// A norm folds each block of 4 * SPEC_NORM_FOLD terms to a quarter, as (t[i] + t[i + 32]) +
// (t[i + 64] + t[i + 96]) with +0 past the end, and takes the row sum of sums.h over the results.
// That needs under half the additions, and gives up only indifference to padding, which a mean
// does not have anyway.
#define SPEC_NORM_FOLD 32

// In the order of a caller's `statistics`. All but `scale` are those of the row times `scale`.
typedef struct {
  float scale;
  float mean, mean_error;  // +0 for RMSNorm
  float inverse;           // of the root
} spec_norm;

SPEC_FUNCTION float spec_norm_deviation(spec_norm norm, float x) {
  return (x * norm.scale - norm.mean) - norm.mean_error;
}

// `first` is the scaled first element, and `distances` the sum of each scaled element minus it.
SPEC_FUNCTION spec_norm spec_norm_centre(float scale, float first, float distances, float count) {
  const spec_sum start = {first, 0.0f};
  const spec_sum mean = spec_sum_add(start, spec_divide(distances, count));
  const spec_norm norm = {scale, mean.value, mean.error, 0.0f};
  return norm;
}

// What is under the root, from the sum of the squared deviations.
SPEC_FUNCTION float spec_norm_variance_plus_epsilon(float scale, float squares, float count,
                                                    float epsilon) {
  return spec_divide(squares, count) + (epsilon * scale) * scale;
}

// Whether nothing has overflowed, and the squares that underflowed are too small to matter.
SPEC_FUNCTION int spec_norm_in_range(float variance) {
  return variance >= 0x1p-64f && variance <= spec_float(SPEC_FP32_MAX);
}

// The power of two that takes the larger of sqrt(epsilon) and the row's largest deviation to about
// 2^24. `max_deviation` is the pattern of the largest |x|, or for LayerNorm of the largest |x -
// first|.
//
// The inverse is then below 1, so an element that underflows when scaled has a result that does
// too.
SPEC_FUNCTION float spec_norm_rescale(spec_u32 max_deviation, float epsilon) {
  if (max_deviation == 0) return 1.0f;
  const spec_u32 root = spec_bits(spec_sqrt(epsilon)) & SPEC_MAGNITUDE;
  const spec_u32 exponent = (max_deviation > root ? max_deviation : root) >> 23;
  return spec_float((exponent < 24 ? 254 : 254 + 24 - exponent) << 23);
}

SPEC_FUNCTION float spec_norm_inverse(float variance) {
  if ((spec_bits(variance) & SPEC_MAGNITUDE) >= SPEC_INFINITY) return spec_float(SPEC_NAN);
  return variance == 0.0f ? 0.0f : spec_divide(1.0f, spec_sqrt(variance));
}

// From a batch norm's running variance, which the caller may have made negative.
SPEC_FUNCTION float spec_running_inverse(float variance, float epsilon) {
  return spec_norm_inverse(variance + epsilon < 0.0f ? spec_float(SPEC_NAN) : variance + epsilon);
}

// dx without dsum, for g = dy * weight and the normalised value n. RMSNorm has a `mean_g` of +0.
SPEC_FUNCTION float spec_norm_gradient(spec_norm norm, float g, float n, float mean_g,
                                       float mean_gn) {
  return (((g - mean_g) - n * mean_gn) * norm.inverse) * norm.scale;
}

#endif  // SOFTHALF_SPEC_NORM_H_
