// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_AXIS_SOFTMAX_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_AXIS_SOFTMAX_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void AxisSoftmax(const softhalf_axis_args& args, bool is_log, const void* x, void* y);
void AxisSoftmaxBackward(const softhalf_axis_softmax_backward_args& args, bool is_log,
                         const void* y, const void* dy, void* dx);
void axis_cross_entropy(const softhalf_axis_cross_entropy_args& args, const void* logits,
                        const void* targets, float* row_losses, float* loss, void* gradient);

inline constexpr auto axis_softmax = kVariant<AxisSoftmax, false>;
inline constexpr auto axis_log_softmax = kVariant<AxisSoftmax, true>;
inline constexpr auto axis_softmax_backward = kVariant<AxisSoftmaxBackward, false>;
inline constexpr auto axis_log_softmax_backward = kVariant<AxisSoftmaxBackward, true>;

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_AXIS_SOFTMAX_REFERENCE_H_
