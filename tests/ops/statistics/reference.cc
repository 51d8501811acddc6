#include "ops/statistics/reference.h"

#include "reference/elements.h"
#include "support/oracle.h"

namespace reference {
namespace {

double SumSquares(softhalf_dtype dtype, size_t count, const void* values) {
  double total = 0;
  for (size_t first = 0; first < count; first += SPEC_SQUARES_BLOCK) {
    const size_t end = count - first < SPEC_SQUARES_BLOCK ? count : first + SPEC_SQUARES_BLOCK;
    spec_u32 largest = 0;
    for (size_t i = first; i < end; ++i) {
      if (Magnitude(Get(dtype, values, i)) > largest) largest = Magnitude(Get(dtype, values, i));
    }
    const float scale = spec_squares_scale(largest);
    float sums[SPEC_ROW_LANES] = {};
    for (size_t i = first; i < end; ++i) {
      const float scaled = Get(dtype, values, i) * scale;
      sums[i % SPEC_ROW_LANES] += scaled * scaled;
    }
    for (size_t width = SPEC_ROW_LANES / 2; width > 0; width /= 2) {
      for (size_t j = 0; j < width; ++j) sums[j] += sums[j + width];
    }
    total += static_cast<double>(sums[0]) / scale / scale;
  }
  return total;
}

softhalf_fp16_range Fp16Range(softhalf_dtype dtype, size_t count, const void* values) {
  softhalf_fp16_range range = {};
  for (size_t i = 0; i < count; ++i) {
    const spec_u32 magnitude = Magnitude(Get(dtype, values, i));
    const spec_u32 half = spec_narrow_fp16(spec_float(magnitude));
    if (magnitude >= SPEC_INFINITY) {
      ++range.non_finite;
      continue;
    }
    if (spec_float(magnitude) > range.largest) range.largest = spec_float(magnitude);
    if (half == 0) {
      ++(magnitude == 0 ? range.zero : range.vanishing);
    } else if (half < 0x7C00) {
      ++(half < 0x0400 ? range.subnormal : range.normal);
    } else {
      ++range.overflowing;
    }
  }
  return range;
}

}  // namespace

void sum_squares(softhalf_dtype dtype, size_t count, const void* values, double* sum) {
  *sum = SumSquares(dtype, count, values);
}

void scan_fp16_range(softhalf_dtype dtype, size_t count, const void* values,
                     softhalf_fp16_range* range) {
  *range = Fp16Range(dtype, count, values);
}

void count_non_finite(softhalf_dtype dtype, size_t count, const void* values,
                      uint64_t* non_finite) {
  *non_finite = Fp16Range(dtype, count, values).non_finite;
}

}  // namespace reference
