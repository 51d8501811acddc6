// Each moves the axis to the end, and calls the reference of the row function.
#include "ops/axis_softmax/reference.h"

#include <algorithm>

#include "ops/softmax/reference.h"
#include "reference/tensors.h"

namespace reference {
namespace {

softhalf_tensor AxisLast(softhalf_tensor tensor, size_t axis) {
  std::rotate(tensor.sizes + axis, tensor.sizes + axis + 1, tensor.sizes + tensor.rank);
  std::rotate(tensor.strides + axis, tensor.strides + axis + 1, tensor.strides + tensor.rank);
  return tensor;
}

softhalf_layout AsRows(const softhalf_tensor& tensor, size_t axis) {
  return softhalf_matrix(SOFTHALF_FP32, CountOf(Only(tensor, ~(1U << axis))), tensor.sizes[axis]);
}

}  // namespace

void AxisSoftmax(const softhalf_axis_args& args, bool is_log, const void* x, void* y) {
  const std::vector<float> rows = Values(AxisLast(args.x, args.axis), x);
  std::vector<float> results(rows.size());
  softhalf_softmax_args plain = softhalf_softmax_defaults(AsRows(args.x, args.axis));
  plain.flags = args.flags;
  Softmax(plain, is_log, rows.data(), nullptr, results.data());
  WriteValues(AxisLast(args.y, args.axis), y, 0, results);
}

void AxisSoftmaxBackward(const softhalf_axis_softmax_backward_args& args, bool is_log,
                         const void* y, const void* dy, void* dx) {
  const std::vector<float> rows = Values(AxisLast(args.y, args.axis), y);
  std::vector<float> results(rows.size());
  SoftmaxBackward(softhalf_softmax_backward_defaults(AsRows(args.y, args.axis)), is_log,
                  rows.data(), Values(AxisLast(args.dy, args.axis), dy).data(), nullptr,
                  results.data());
  WriteValues(AxisLast(args.dx, args.axis), dx, args.flags, results);
}

void axis_cross_entropy(const softhalf_axis_cross_entropy_args& args, const void* logits,
                        const void* targets, float* row_losses, float* loss, void* gradient) {
  const std::vector<float> rows = Values(AxisLast(args.logits, args.axis), logits);
  std::vector<float> results(rows.size());
  const softhalf_layout layout = AsRows(args.logits, args.axis);
  cross_entropy({0, args.target_dtype, args.reduction, args.gradient_scale, args.flags,
                 args.ignore_index, layout, layout},
                rows.data(), targets, row_losses, loss, results.data());
  if (Has(args.gradient)) WriteValues(AxisLast(args.gradient, args.axis), gradient, 0, results);
}

}  // namespace reference
