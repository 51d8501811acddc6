#include "core/run.h"
#include "ops/pooling/op.h"

using namespace softhalf;

softhalf_status softhalf_pooling(const softhalf_context* context, const softhalf_pooling_args* args,
                                 const void* x, void* y, void* indices) {
  return Run(context, args, op::Pooling{{x, y, indices}});
}

softhalf_status softhalf_pooling_backward(const softhalf_context* context,
                                          const softhalf_pooling_args* args, const void* dy,
                                          const void* indices, void* dx) {
  return Run(context, args, op::PoolingBackward{{dy, indices, dx}});
}

softhalf_status softhalf_resize(const softhalf_context* context, const softhalf_resize_args* args,
                                const void* x, void* y) {
  return Run(context, args, op::Resize{{x, y}});
}

softhalf_status softhalf_resize_backward(const softhalf_context* context,
                                         const softhalf_resize_args* args, const void* dy,
                                         void* dx) {
  return Run(context, args, op::ResizeBackward{{dy, dx}});
}
