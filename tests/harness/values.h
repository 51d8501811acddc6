// Bit patterns for the elements of an operand.
#ifndef SOFTHALF_TESTS_HARNESS_VALUES_H_
#define SOFTHALF_TESTS_HARNESS_VALUES_H_

#include "harness/choices.h"
#include "softhalf/layout.h"

namespace calls {

struct Content {
  enum Kind { kNumbers, kMagnitudes, kFractions, kMask, kZeros, kIndices };

  Kind kind = kNumbers;
  size_t limit = 0;          // indices lie below it
  const int64_t* ignored{};  // or are this, if it is given
};

// Each has all that the one before it has.
enum class Style { kPlain, kInfinities, kSubnormals, kAnyBits };

// `shift` is added to the exponent of ordinary values, as far as the type has room.
uint64_t AnyElement(softhalf_dtype dtype, const Content& content, Style style, int shift,
                    uint64_t random);

bool IsNaN(softhalf_dtype dtype, uint64_t bits);

}  // namespace calls

#endif  // SOFTHALF_TESTS_HARNESS_VALUES_H_
