// Tells from the exponents of two operands whether a fast loop gives their exact sums of products.
#ifndef SOFTHALF_SIMD_EXPONENTS_H_
#define SOFTHALF_SIMD_EXPONENTS_H_

#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {

// Bounds on the biased fp32 exponents of some values, zeros apart.
struct Exponents {
  // Adds `count` adjacent elements of each of `rows` rows, which are `stride` elements apart.
  void Add(softhalf_dtype dtype, const void* first, size_t count, size_t rows = 1,
           size_t stride = 0);

  int least = 255, most = 0;
};

// Whether no product overflows or underflows, so that fusing changes nothing. For a loop that
// `may_flush`, products must also be multiples of 2^-126, so that no sum of them is subnormal.
constexpr bool ProductsAreInRange(Exponents a, Exponents b, bool may_flush) {
  constexpr int kBias = 2 * 127;
  if (a.most + b.most - kBias > 126) return false;
  if (a.least == 0 || b.least == 0) return false;
  return a.least + b.least - kBias >= (may_flush ? -126 + 23 : -126);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_EXPONENTS_H_
