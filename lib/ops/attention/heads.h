// Describes a softhalf_heads as an operand.
#ifndef SOFTHALF_OPS_ATTENTION_HEADS_H_
#define SOFTHALF_OPS_ATTENTION_HEADS_H_

#include "core/operands.h"
#include "softhalf/attention.h"

namespace softhalf::op {

struct Axis {
  size_t size, stride;
};

// Finds a batch of matrices that covers the heads, so that the rules for those apply. It keeps the
// gaps that let blocks of columns share a matrix. Returns whether no two elements coincide.
static inline bool Cover(const softhalf_heads& heads, softhalf_layout* cover) {
  *cover = softhalf_matrix(heads.dtype, 0, 0);
  if (heads.sequences == 0 || heads.heads == 0 || heads.rows == 0 || heads.cols == 0) return true;
  const Axis given[] = {{heads.rows, heads.row_stride},
                        {heads.heads, heads.head_stride},
                        {heads.sequences, heads.sequence_stride}};
  Axis axes[] = {{1, 0}, {1, 0}, {1, 0}};  // by rising stride
  size_t count = 0;
  bool repeats = false;
  for (const Axis& axis : given) {
    repeats |= axis.size > 1 && axis.stride == 0;
    if (axis.size == 1 || axis.stride == 0) continue;
    size_t i = count++;
    for (; i > 0 && axes[i - 1].stride > axis.stride; --i) axes[i] = axes[i - 1];
    axes[i] = axis;
  }
  size_t span = heads.cols;
  bool nests = true;
  for (size_t i = 0; i < count; ++i) {
    nests &= axes[i].stride >= span;
    span = Saturated(axes[i].size - 1, axes[i].stride, span);
  }
  if (!nests || span == SIZE_MAX) {
    *cover = softhalf_matrix(heads.dtype, 1, span);
  } else if (count < 3 || axes[2].stride == Saturated(axes[1].size, axes[1].stride)) {
    *cover = {heads.dtype,
              axes[1].size * axes[2].size,
              axes[0].size,
              heads.cols,
              axes[1].stride,
              axes[0].stride,
              1};
  } else {
    const size_t cols = (axes[0].size - 1) * axes[0].stride + heads.cols;
    *cover = {heads.dtype, axes[2].size, axes[1].size, cols, axes[2].stride, axes[1].stride, 1};
  }
  return nests && !repeats;
}

struct HeadsRules {
  const char *shape, *strides;  // the messages
};

// The operand then points to `cover`.
static inline softhalf_status DescribeHeads(const softhalf_heads& heads, bool shape_is_right,
                                            HeadsRules rules, softhalf_layout& cover,
                                            Operand& operand) {
  const bool distinct = Cover(heads, &cover);
  SOFTHALF_TRY(operand.Describe(cover));
  if (heads.dtype == SOFTHALF_NONE) return kOk;
  if (!shape_is_right) return {SOFTHALF_BAD_SHAPE, rules.shape};
  if (!distinct && (operand.role->traits & kOutput) != 0)
    return {SOFTHALF_BAD_STRIDE, rules.strides};
  return kOk;
}

static inline bool SameRows(const softhalf_heads& a, const softhalf_heads& b) {
  return a.sequences == b.sequences && a.heads == b.heads && a.rows == b.rows;
}

static inline bool SameHeads(const softhalf_heads& a, const softhalf_heads& b) {
  return SameRows(a, b) && a.cols == b.cols;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_ATTENTION_HEADS_H_
