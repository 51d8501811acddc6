#include "core/run.h"
#include "ops/pointwise/op.h"

using namespace softhalf;

softhalf_status softhalf_pointwise(const softhalf_context* context,
                                   const softhalf_pointwise_args* args, const void* a,
                                   const void* b, const void* c, void* y) {
  return Run(context, args, op::Pointwise{{a, b, c, y}});
}
