#include "core/run.h"
#include "ops/norm/op.h"

using namespace softhalf;

softhalf_status softhalf_rms_norm(const softhalf_context* context, const softhalf_norm_args* args,
                                  const void* x, const void* residual, const void* weight,
                                  const void* bias, void* sum, void* y, float* statistics) {
  return Run(context, args,
             op::Norm{x, residual, weight, bias, sum, y, statistics, op::NormKind::kRms});
}

softhalf_status softhalf_layer_norm(const softhalf_context* context, const softhalf_norm_args* args,
                                    const void* x, const void* residual, const void* weight,
                                    const void* bias, void* sum, void* y, float* statistics) {
  return Run(context, args,
             op::Norm{x, residual, weight, bias, sum, y, statistics, op::NormKind::kLayer});
}

softhalf_status softhalf_rms_norm_backward(const softhalf_context* context,
                                           const softhalf_norm_backward_args* args, const void* x,
                                           const float* statistics, const void* weight,
                                           const void* dy, const void* dsum, void* dx,
                                           void* dweight, void* dbias) {
  return Run(
      context, args,
      op::NormBackward{x, statistics, weight, dy, dsum, dx, dweight, dbias, op::NormKind::kRms});
}

softhalf_status softhalf_layer_norm_backward(const softhalf_context* context,
                                             const softhalf_norm_backward_args* args, const void* x,
                                             const float* statistics, const void* weight,
                                             const void* dy, const void* dsum, void* dx,
                                             void* dweight, void* dbias) {
  return Run(
      context, args,
      op::NormBackward{x, statistics, weight, dy, dsum, dx, dweight, dbias, op::NormKind::kLayer});
}
