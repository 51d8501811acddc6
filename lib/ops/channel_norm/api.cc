#include "core/run.h"
#include "ops/channel_norm/op.h"

using namespace softhalf;

softhalf_status softhalf_batch_norm(const softhalf_context* context,
                                    const softhalf_channel_norm_args* args, const void* x,
                                    const void* weight, const void* bias, const void* mean,
                                    const void* variance, void* y) {
  return Run(context, args, op::BatchNorm{{x, weight, bias, mean, variance, y, nullptr}});
}

softhalf_status softhalf_batch_norm_training(const softhalf_context* context,
                                             const softhalf_channel_norm_args* args, const void* x,
                                             const void* weight, const void* bias, void* mean,
                                             void* variance, void* y, float* statistics) {
  return Run(context, args,
             op::BatchNormTraining{{x, weight, bias, mean, variance, y, statistics}});
}

softhalf_status softhalf_group_norm(const softhalf_context* context,
                                    const softhalf_channel_norm_args* args, const void* x,
                                    const void* weight, const void* bias, void* y,
                                    float* statistics) {
  return Run(context, args, op::GroupNorm{{x, weight, bias, nullptr, nullptr, y, statistics}});
}

softhalf_status softhalf_batch_norm_backward(const softhalf_context* context,
                                             const softhalf_channel_norm_backward_args* args,
                                             const void* x, const void* weight, const void* mean,
                                             const void* variance, const float* statistics,
                                             const void* dy, void* dx, void* dweight, void* dbias) {
  return Run(
      context, args,
      op::BatchNormBackward{{x, weight, mean, variance, statistics, dy, dx, dweight, dbias}});
}

softhalf_status softhalf_group_norm_backward(const softhalf_context* context,
                                             const softhalf_channel_norm_backward_args* args,
                                             const void* x, const void* weight,
                                             const float* statistics, const void* dy, void* dx,
                                             void* dweight, void* dbias) {
  return Run(
      context, args,
      op::GroupNormBackward{{x, weight, nullptr, nullptr, statistics, dy, dx, dweight, dbias}});
}

softhalf_status softhalf_fold_batch_norm(const softhalf_context* context,
                                         const softhalf_fold_batch_norm_args* args,
                                         const void* weights, const void* bias,
                                         const void* norm_weight, const void* norm_bias,
                                         const void* mean, const void* variance,
                                         void* folded_weights, void* folded_bias) {
  return Run(context, args,
             op::FoldBatchNorm{{weights, bias, norm_weight, norm_bias, mean, variance,
                                folded_weights, folded_bias}});
}
