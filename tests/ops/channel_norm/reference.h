// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_CHANNEL_NORM_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_CHANNEL_NORM_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void batch_norm(const softhalf_channel_norm_args& args, const void* x, const void* weight,
                const void* bias, const void* mean, const void* variance, void* y);
void batch_norm_training(const softhalf_channel_norm_args& args, const void* x, const void* weight,
                         const void* bias, void* mean, void* variance, void* y, float* statistics);
void group_norm(const softhalf_channel_norm_args& args, const void* x, const void* weight,
                const void* bias, void* y, float* statistics);
void batch_norm_backward(const softhalf_channel_norm_backward_args& args, const void* x,
                         const void* weight, const void* mean, const void* variance,
                         const float* statistics, const void* dy, void* dx, void* dweight,
                         void* dbias);
void group_norm_backward(const softhalf_channel_norm_backward_args& args, const void* x,
                         const void* weight, const float* statistics, const void* dy, void* dx,
                         void* dweight, void* dbias);
void fold_batch_norm(const softhalf_fold_batch_norm_args& args, const void* weights,
                     const void* bias, const void* norm_weight, const void* norm_bias,
                     const void* mean, const void* variance, void* folded_weights,
                     void* folded_bias);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_CHANNEL_NORM_REFERENCE_H_
