// What cross-entropy along any axis shares with that of rows.
#ifndef SOFTHALF_OPS_SOFTMAX_CROSS_ENTROPY_H_
#define SOFTHALF_OPS_SOFTMAX_CROSS_ENTROPY_H_

#include "ops/softmax/op.h"

namespace softhalf::SOFTHALF_LEVEL {

// n, for so many rows.
template <class Args>
float DivisorOf(const Args& args, const void* targets, size_t rows) {
  if (args.reduction == SOFTHALF_REDUCE_SUM) return 1;
  size_t counted = 0;
  for (size_t i = 0; i < rows; ++i)
    counted += IndexAt(args.target_dtype, targets, i) != args.ignore_index ? 1 : 0;
  return static_cast<float>(counted);
}

float TotalLoss(const float* row_losses, size_t rows, float divisor, softhalf_flags flags);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_SOFTMAX_CROSS_ENTROPY_H_
