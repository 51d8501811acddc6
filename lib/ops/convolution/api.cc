#include "core/run.h"
#include "ops/convolution/op.h"

using namespace softhalf;

softhalf_status softhalf_convolution(const softhalf_context* context,
                                     const softhalf_convolution_args* args, const void* x,
                                     const void* weights, const void* bias, const void* residual,
                                     void* y) {
  return Run(context, args, op::Convolution{{x, weights, bias, residual, y}});
}

softhalf_status softhalf_convolution_workspace(const softhalf_convolution_args* args,
                                               size_t threads, softhalf_workspace_size* size) {
  return Query<op::Convolution>(args, threads, size);
}

softhalf_status softhalf_convolution_packed_size(const softhalf_convolution_args* args,
                                                 size_t* bytes) {
  SOFTHALF_REQUIRE(bytes != nullptr, SOFTHALF_NULL_POINTER, "bytes: is null");
  SOFTHALF_REQUIRE_STRUCT(args);
  return op::PackedBytes(*args, *bytes);
}

softhalf_status softhalf_convolution_pack(const softhalf_context* context,
                                          const softhalf_convolution_args* args,
                                          const void* weights, void* packed, size_t packed_bytes) {
  return Run(context, args, op::ConvolutionPack{{weights, packed, packed_bytes}});
}

softhalf_status softhalf_convolution_backward(const softhalf_context* context,
                                              const softhalf_convolution_backward_args* args,
                                              const void* x, const void* weights, const void* dy,
                                              void* dx, void* dweights, void* dbias) {
  SOFTHALF_TRY(Run(context, args, op::ConvolutionBackward{{x, weights, dy, dx, dweights, dbias}}));
  if (IsAbsent(args->dbias)) return kOk;
  // Its arguments are checked by now.
  const softhalf_reduce_args sum = {
      sizeof sum, SOFTHALF_SUM, (1U << args->dy.rank) - 3, 0, args->flags & ~SOFTHALF_TRANSPOSED,
      args->dy,   args->dbias};
  return softhalf_reduce(context, &sum, dy, dbias);
}

softhalf_status softhalf_convolution_backward_workspace(
    const softhalf_convolution_backward_args* args, size_t threads, softhalf_workspace_size* size) {
  return Query<op::ConvolutionBackward>(args, threads, size);
}
