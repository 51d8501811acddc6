#include "api/call.h"
#include "ops/layers.h"

using namespace softhalf;

namespace {

softhalf_status Forward(const softhalf_context* context, const softhalf_norm_args* args,
                        NormKind kind, const NormBuffers& buffers) {
  Call call;
  check::Operand operands[7];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Norm(args, operands));
  if (buffers.statistics == nullptr) operands[6].bytes = 0;
  SOFTHALF_TRY(check::Buffers(call.context(), operands,
                              {buffers.x, buffers.residual, buffers.weight, buffers.bias,
                               buffers.sum, buffers.y, buffers.statistics}));
  if (!check::IsEmpty(args->y)) SOFTHALF_AT_LEVEL(call, Norm)(call.context(), *args, kind, buffers);
  return kOk;
}

softhalf_status Backward(const softhalf_context* context, const softhalf_norm_backward_args* args,
                         NormKind kind, const NormBackwardBuffers& buffers) {
  Call call;
  check::Operand operands[8];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::NormBackward(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands,
                              {buffers.x, buffers.statistics, buffers.weight, buffers.dy,
                               buffers.dsum, buffers.dx, buffers.dweight, buffers.dbias}));
  // Without rows, there are still dweight and dbias to write.
  if (args->x.cols > 0) SOFTHALF_AT_LEVEL(call, NormBackward)(call.context(), *args, kind, buffers);
  return kOk;
}

}  // namespace

softhalf_status softhalf_rms_norm(const softhalf_context* context, const softhalf_norm_args* args,
                                  const void* x, const void* residual, const void* weight,
                                  const void* bias, void* sum, void* y, float* statistics) {
  return Forward(context, args, NormKind::kRms, {x, residual, weight, bias, sum, y, statistics});
}

softhalf_status softhalf_layer_norm(const softhalf_context* context, const softhalf_norm_args* args,
                                    const void* x, const void* residual, const void* weight,
                                    const void* bias, void* sum, void* y, float* statistics) {
  return Forward(context, args, NormKind::kLayer, {x, residual, weight, bias, sum, y, statistics});
}

softhalf_status softhalf_rms_norm_backward(const softhalf_context* context,
                                           const softhalf_norm_backward_args* args, const void* x,
                                           const float* statistics, const void* weight,
                                           const void* dy, const void* dsum, void* dx,
                                           void* dweight, void* dbias) {
  return Backward(context, args, NormKind::kRms,
                  {x, statistics, weight, dy, dsum, dx, dweight, dbias});
}

softhalf_status softhalf_layer_norm_backward(const softhalf_context* context,
                                             const softhalf_norm_backward_args* args, const void* x,
                                             const float* statistics, const void* weight,
                                             const void* dy, const void* dsum, void* dx,
                                             void* dweight, void* dbias) {
  return Backward(context, args, NormKind::kLayer,
                  {x, statistics, weight, dy, dsum, dx, dweight, dbias});
}
