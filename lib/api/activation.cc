#include "api/call.h"
#include "ops/layers.h"

using namespace softhalf;

softhalf_status softhalf_activation(const softhalf_context* context,
                                    const softhalf_activation_args* args, const void* x,
                                    const void* up, void* y) {
  Call call;
  check::Operand operands[3];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Activation(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {x, up, y}));
  if (check::IsEmpty(args->y)) return kOk;
  SOFTHALF_AT_LEVEL(call, Activation)(call.context(), *args, {x, up, y});
  return kOk;
}

softhalf_status softhalf_activation_backward(const softhalf_context* context,
                                             const softhalf_activation_backward_args* args,
                                             const void* x, const void* up, const void* dy,
                                             void* dx, void* dup) {
  Call call;
  check::Operand operands[5];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::ActivationBackward(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {x, up, dy, dx, dup}));
  if (check::IsEmpty(args->dx)) return kOk;
  SOFTHALF_AT_LEVEL(call, ActivationBackward)(call.context(), *args, {x, up, dy, dx, dup});
  return kOk;
}
