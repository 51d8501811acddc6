// Whether two operands touch the same memory.
#ifndef SOFTHALF_CORE_OVERLAP_H_
#define SOFTHALF_CORE_OVERLAP_H_

#include "core/operands.h"

namespace softhalf {

static inline bool Intersect(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes) {
  return a < b ? b - a < a_bytes : a - b < b_bytes;
}

// For an output whose range of addresses meets that of another operand: whether they work in place,
// or take turns without touching.
bool MayShare(const Operand& output, uintptr_t output_start, const Operand& other,
              uintptr_t other_start);

}  // namespace softhalf

#endif  // SOFTHALF_CORE_OVERLAP_H_
