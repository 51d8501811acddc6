#include "core/run.h"
#include "ops/activation/op.h"

using namespace softhalf;

softhalf_status softhalf_activation(const softhalf_context* context,
                                    const softhalf_activation_args* args, const void* x,
                                    const void* up, void* y) {
  return Run(context, args, op::Activation{x, up, y});
}

softhalf_status softhalf_activation_backward(const softhalf_context* context,
                                             const softhalf_activation_backward_args* args,
                                             const void* x, const void* up, const void* dy,
                                             void* dx, void* dup) {
  return Run(context, args, op::ActivationBackward{x, up, dy, dx, dup});
}
