#include "core/run.h"
#include "ops/tensor/op.h"

using namespace softhalf;

softhalf_status softhalf_copy(const softhalf_context* context, const softhalf_copy_args* args,
                              const void* x, void* y) {
  return Run(context, args, op::Copy{{x, y}});
}

softhalf_status softhalf_pad(const softhalf_context* context, const softhalf_pad_args* args,
                             const void* x, void* y) {
  return Run(context, args, op::Pad{{x, y}});
}
