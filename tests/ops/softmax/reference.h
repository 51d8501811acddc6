// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_SOFTMAX_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_SOFTMAX_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void Softmax(const softhalf_softmax_args& args, bool is_log, const void* x, const void* mask,
             void* y);
void SoftmaxBackward(const softhalf_softmax_backward_args& args, bool is_log, const void* y,
                     const void* dy, const void* mask, void* dx);
void cross_entropy(const softhalf_cross_entropy_args& args, const void* logits, const void* targets,
                   float* row_losses, float* loss, void* gradient);

inline constexpr auto softmax = kVariant<Softmax, false>;
inline constexpr auto log_softmax = kVariant<Softmax, true>;
inline constexpr auto softmax_backward = kVariant<SoftmaxBackward, false>;
inline constexpr auto log_softmax_backward = kVariant<SoftmaxBackward, true>;

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_SOFTMAX_REFERENCE_H_
