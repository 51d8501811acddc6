// Whether two operands touch the same memory.
#ifndef SOFTHALF_CHECK_OVERLAP_H_
#define SOFTHALF_CHECK_OVERLAP_H_

#include "check/operands.h"

namespace softhalf::check {

inline bool Intersect(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes) {
  return a < b ? b - a < a_bytes : a - b < b_bytes;
}

// For an output whose range of addresses meets that of another operand: whether they work in place,
// or take turns without touching.
bool MayShare(const Operand& output, uintptr_t output_start, const Operand& other,
              uintptr_t other_start);

}  // namespace softhalf::check

#endif  // SOFTHALF_CHECK_OVERLAP_H_
