// Softmax and its kin with one line in each lane. A row function's 16 partial sums become 16
// vectors, so the bits are the same.
#ifndef SOFTHALF_OPS_AXIS_SOFTMAX_COLUMNS_H_
#define SOFTHALF_OPS_AXIS_SOFTMAX_COLUMNS_H_

#include "loops/walk.h"

namespace softhalf::SOFTHALF_LEVEL {

constexpr size_t kMostColumns = kIsFrugal ? 1 : 128;

struct Columns {
  enum Kind { kSoftmax, kLogSoftmax, kCrossEntropy, kBackward, kLogBackward };

  Kind kind;
  Sheet<const void> x, dy;  // backward, x is the forward result
  Sheet<void> y;            // may be in place, and for cross-entropy absent
  size_t count;
  softhalf_flags flags;
  // For cross-entropy: each column's class, or SIZE_MAX to ignore it.
  const size_t* targets;
  float gradient_scale;
  float* losses;
};

// How many columns of this length to take at once.
size_t ColumnsAtOnce(size_t length, bool is_backward);

void Normalise(const Columns& columns);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_AXIS_SOFTMAX_COLUMNS_H_
