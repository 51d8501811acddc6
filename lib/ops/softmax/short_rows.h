// Softmax and its kin on groups of short rows without a mask: see loops/row_groups.h.
#ifndef SOFTHALF_OPS_SOFTMAX_SHORT_ROWS_H_
#define SOFTHALF_OPS_SOFTMAX_SHORT_ROWS_H_

#include "loops/row_groups.h"
#include "ops/softmax/op.h"

namespace softhalf::SOFTHALF_LEVEL {

// Beyond this width, staging a row costs more than grouping saves.
constexpr size_t kMostShortSoftmax = kLanes > 4 ? 256 : 128;

constexpr bool HasShortRows(const softhalf_layout& x, const softhalf_layout& mask) {
  return kGroupsRows && x.cols <= kMostShortSoftmax && x.rows > 1 && mask.dtype == SOFTHALF_NONE;
}

void WriteShortRows(const softhalf_softmax_args& args, const op::Softmax& call, bool is_log,
                    Range rows);
void DifferentiateShortRows(const softhalf_softmax_backward_args& args,
                            const op::SoftmaxBackward& call, Range rows);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_SOFTMAX_SHORT_ROWS_H_
