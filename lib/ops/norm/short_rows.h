// The norms on groups of short rows: see loops/row_groups.h.
#ifndef SOFTHALF_OPS_NORM_SHORT_ROWS_H_
#define SOFTHALF_OPS_NORM_SHORT_ROWS_H_

#include "loops/row_groups.h"
#include "ops/norm/op.h"

namespace softhalf::SOFTHALF_LEVEL {

constexpr size_t kMostShortNorm = 1024;

constexpr bool HasShortRows(const softhalf_layout& x) {
  return kGroupsRows && x.cols - 1 < kMostShortNorm;
}

void NormalizeShortRows(const softhalf_norm_args& args, const op::Norm& call, Range rows);
// Writes dx alone.
void DifferentiateShortRows(const softhalf_norm_backward_args& args, const op::NormBackward& call,
                            Range rows);

// A row of any length and range, whose residual is added already.
void NormalizeRow(const softhalf_norm_args& args, const op::Norm& call, const Span& span);
void AddResidual(const softhalf_norm_args& args, const op::Norm& call, const Span& span);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_NORM_SHORT_ROWS_H_
