// A smooth function of many bf16 values, by looking them up. So few of those are common that a
// table of all their results fits the stack, and is soon paid for. The function's own kernel fills
// it.
#ifndef SOFTHALF_OPS_ACTIVATION_TABLE_H_
#define SOFTHALF_OPS_ACTIVATION_TABLE_H_

#include "ops/activation/activation.h"

namespace softhalf::SOFTHALF_LEVEL {

// The fewest elements that repay a table.
constexpr size_t kLeastLookedUp = size_t{1} << 15;

// As ActivateSpan, for an x and a y in bf16. They are the same memory, or do not overlap.
void LookUpSpan(Function function, Source x, Target y, size_t count);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_ACTIVATION_TABLE_H_
