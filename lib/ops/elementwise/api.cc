#include "core/run.h"
#include "ops/elementwise/op.h"

using namespace softhalf;

softhalf_status softhalf_add(const softhalf_context* context, const softhalf_binary_args* args,
                             const void* a, const void* b, void* y) {
  return Run(context, args, op::Binary{a, b, y, op::Operator::kAdd});
}

softhalf_status softhalf_multiply(const softhalf_context* context, const softhalf_binary_args* args,
                                  const void* a, const void* b, void* y) {
  return Run(context, args, op::Binary{a, b, y, op::Operator::kMultiply});
}

softhalf_status softhalf_scale(const softhalf_context* context, const softhalf_scale_args* args,
                               const void* x, void* y) {
  return Run(context, args, op::Scale{x, y});
}
