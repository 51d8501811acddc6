#include "ops/convolution/op.h"
#include "ops/convolution/product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace convolution {
namespace {

// The convolution that leads from dy to dx.
softhalf_convolution_args Reversed(const softhalf_convolution_backward_args& args) {
  const softhalf_flags flags = (args.flags & ~SOFTHALF_ACCUMULATE) ^ SOFTHALF_TRANSPOSED;
  return {0, flags, 0, 0, args.groups, args.window, args.dy, args.weights, {}, {}, args.dx};
}

// Calls body(product) for the gradient of the weights. The image that the window moves over gives
// the patches, and the other one the columns.
template <class Body>
void WithWeightsProduct(const softhalf_convolution_backward_args& args,
                        const op::ConvolutionBackward& call, const Body& body) {
  const bool transposed = op::IsTransposed(args);
  const softhalf_tensor &image = transposed ? args.dy : args.x,
                        &other = transposed ? args.x : args.dy;
  const softhalf_tensor& dweights = args.dweights;
  const Walk pixels(other, AxisOrder::RowMajor(other, ~2U));
  Walk rows;
  rows.Add(dweights.sizes[1], dweights.strides[1]);
  for (size_t axis = dweights.rank; axis-- > 2;)
    rows.Add(dweights.sizes[axis], dweights.strides[axis]);
  Epilogue epilogue = {{dweights.dtype, call.dweights, StrideOf(dweights, 0), &rows},
                       {},
                       {},
                       {0},
                       args.flags & SOFTHALF_FLUSH_TINY};
  if ((args.flags & SOFTHALF_ACCUMULATE) != 0)
    epilogue.residual = {dweights.dtype, call.dweights, epilogue.y.col_stride, &rows};
  body(Product{
      {image, transposed ? call.dy : call.x, other, dweights, args.window, dweights.sizes[1]},
      args.groups,
      dweights.sizes[0] / args.groups,
      nullptr,
      {other.dtype, transposed ? call.x : call.dy, StrideOf(other, 1), &pixels},
      epilogue});
}

}  // namespace
}  // namespace convolution

template <>
void Compute(const softhalf_context& context, const softhalf_convolution_backward_args& args,
             const op::ConvolutionBackward& call) {
  using namespace convolution;
  if (!IsAbsent(args.dx)) Pass{Reversed(args), call.dy, call.weights, {}, {}, call.dx}.Run(context);
  if (!IsAbsent(args.dweights)) {
    WithWeightsProduct(args, call, [&](const Product& product) {
      const size_t tasks = TasksFor(CountOf(args.dweights), product.Depth(), context.threads);
      RunTasks(context, tasks, [&](size_t task) {
        Memory memory;
        Multiply(product, {tasks, task, memory.Get(context, tasks, task)});
      });
    });
  }
}

template <>
softhalf_workspace_size Workspace<op::ConvolutionBackward>(
    const softhalf_convolution_backward_args& args, size_t threads) {
  using namespace convolution;
  size_t best =
      IsAbsent(args.dx) ? 0 : Pass{Reversed(args), {}, {}, {}, {}, {}}.WorkspaceFor(threads);
  if (IsAbsent(args.dweights)) return {0, best};
  WithWeightsProduct(args, {}, [&](const Product& product) {
    const size_t tasks = TasksFor(CountOf(args.dweights), product.Depth(), threads);
    best = Max(best, WorkspaceBytes(tasks, ScratchFloats(product)));
  });
  return {0, best};
}

}  // namespace softhalf::SOFTHALF_LEVEL
