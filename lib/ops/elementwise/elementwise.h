// What other families use of elementwise arithmetic.
#ifndef SOFTHALF_OPS_ELEMENTWISE_ELEMENTWISE_H_
#define SOFTHALF_OPS_ELEMENTWISE_ELEMENTWISE_H_

#include "loops/spans.h"
#include "ops/elementwise/op.h"

namespace softhalf::SOFTHALF_LEVEL {

// y = a op b. With `repeat`, the first element of b serves all.
void CombineSpan(op::Operator op, Source a, Source b, bool repeat, Target y, size_t count);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_ELEMENTWISE_ELEMENTWISE_H_
