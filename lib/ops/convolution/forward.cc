// A pass from x to y. A transposed one is cut into phases: the outputs that are a stride apart meet
// the same taps, and so are a plain convolution of their own.
#include "ops/convolution/op.h"
#include "ops/convolution/product.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace convolution {
namespace {

// The outputs of a phase along one axis, and the taps that they meet.
struct Phase {
  size_t output, spacing;
  size_t tap, tap_spacing;
};

// Narrows an axis, whose window leads from its outputs to its inputs, to one phase.
Phase Transpose(Axis& axis, size_t output) {
  const size_t stride = axis.step, dilation = axis.spacing, place = output - axis.first;
  size_t period = 1, tap = 0;
  while (period < axis.taps && period * dilation % stride != 0) ++period;
  while (tap < period && tap * dilation % stride != place % stride) ++tap;
  axis.outputs = DivideUp(axis.outputs - output, stride);
  axis.taps = tap < period ? DivideUp(axis.taps - tap, period) : 0;
  axis.first = (static_cast<ptrdiff_t>(place) - static_cast<ptrdiff_t>(tap * dilation)) / axis.step;
  axis.spacing = -static_cast<ptrdiff_t>(period * dilation / stride);
  axis.step = 1;
  return {output, stride, axis.taps > 0 ? tap : 0, period};
}

// The pixels of a phase in y or the residual. `walk` must outlive the result.
template <class Void>
Sheet<Void> SheetOf(const softhalf_tensor& tensor, Void* data, const Patches& patches,
                    const Phase (&phases)[kAxes], Walk& walk) {
  if (IsAbsent(tensor)) return {};
  size_t offset = 0;
  for (size_t axis = kAxes; axis-- > 0;) {
    walk.Add(patches.axes[axis].outputs, phases[axis].spacing * StrideAlong(tensor, axis));
    offset += phases[axis].output * StrideAlong(tensor, axis);
  }
  walk.Add(patches.samples, StrideOf(tensor, 0));
  return {tensor.dtype, At(tensor.dtype, data, offset), StrideOf(tensor, 1), &walk};
}

// The output channels from `col` on, whose inputs start at `channel`.
struct Part {
  Weights weights;
  size_t channel, col;
};

// Calls body(product) for the phase with this number. Returns false if it was the last.
template <class Body>
bool WithPhase(const Pass& pass, const Part& part, size_t number, const Body& body) {
  const softhalf_convolution_args& args = pass.args;
  Weights weights = part.weights;
  Patches patches(args.x, At(args.x.dtype, pass.x, part.channel * StrideOf(args.x, 1)), args.y,
                  args.weights, args.window, weights.filters.channels);
  Phase phases[kAxes];
  bool is_last = true;
  for (size_t i = 0; i < kAxes; ++i) {
    Axis& axis = patches.axes[i];
    const size_t count = op::IsTransposed(args) ? Min(axis.step, axis.outputs) : 1;
    phases[i] = op::IsTransposed(args) ? Transpose(axis, number % count) : Phase{0, 1, 0, 1};
    is_last &= number % count == count - 1;
    number /= count;
    if (weights.data != nullptr)
      weights.data = At(weights.dtype, weights.data, phases[i].tap * weights.taps[i].stride);
    weights.taps[i] = {axis.taps, weights.taps[i].stride * phases[i].tap_spacing};
  }
  Walk y_rows, residual_rows;
  const Epilogue epilogue = {SheetOf(args.y, pass.y, patches, phases, y_rows),
                             SheetOf(args.residual, pass.residual, patches, phases, residual_rows),
                             {args.bias.dtype, pass.bias, 0, StrideOf(args.bias, 0)},
                             {args.function, args.negative_slope},
                             args.flags & SOFTHALF_FLUSH_TINY};
  body(Product{patches,
               weights.filters.groups,
               weights.filters.cols,
               &weights,
               {},
               epilogue.From(part.col)});
  return !is_last;
}

// What the first phase needs stands for all. Less would only make another one slower.
struct Needs {
  size_t tasks, floats;
};

Needs NeedsOf(const Pass& pass, const Part& part, size_t threads) {
  const op::Filters& filters = part.weights.filters;
  const size_t outputs = CountOf(pass.args.y, ~2U) * filters.groups * filters.cols;
  Needs needs = {TasksFor(outputs, Saturated(filters.taps, filters.channels), threads), 0};
  WithPhase(pass, part, 0, [&](const Product& product) { needs.floats = ScratchFloats(product); });
  return needs;
}

void RunPart(const softhalf_context& context, const Pass& pass, const Part& part) {
  const size_t tasks = NeedsOf(pass, part, context.threads).tasks;
  RunTasks(context, tasks, [&](size_t task) {
    Memory memory;
    const Share share = {tasks, task, memory.Get(context, tasks, task)};
    const auto multiply = [&](const Product& product) { Multiply(product, share); };
    for (size_t number = 0; WithPhase(pass, part, number, multiply);) ++number;
  });
}

Weights WeightsOf(const Pass& pass) {
  const softhalf_convolution_args& args = pass.args;
  const Weights plain =
      Weights::Plain(args.weights, pass.weights, args.groups, op::IsTransposed(args));
  if (!IsMarkedPacked(args.weights)) return plain;
  // A workspace query has no buffers.
  const char* const start = static_cast<const char*>(pass.weights);
  return plain.Packed(start == nullptr ? nullptr : start + sizeof(op::FiltersHeader));
}

// Weights whose taps are contiguous, as PyTorch keeps them, would be gathered one by one for every
// block of pixels. So they are packed in the workspace first, this many columns at a time.
size_t ColumnsToPack(const Weights& weights, size_t bytes) {
  const op::Filters& filters = weights.filters;
  if (SOFTHALF_COMPACT || kLanes == 1 || weights.col_stride == 1 || weights.channel_stride == 1 ||
      filters.taps == 1 || filters.cols < op::kPanelCols || IsDepthwise(filters)) {
    return 0;
  }
  const size_t fitting = bytes / SizeOf(weights.dtype) / filters.taps / filters.channels;
  if (fitting < Min(RoundUp(filters.cols, op::kPanelCols), 4 * op::kPanelCols)) return 0;
  return EvenPart(filters.cols, fitting, op::kPanelCols);
}

size_t PackedBytes(const Weights& weights, size_t cols) {
  return cols * weights.filters.taps * weights.filters.channels * SizeOf(weights.dtype);
}

constexpr size_t kMostPackedBytes = SOFTHALF_MAX_WORKSPACE_PER_THREAD / 5 * 2;

}  // namespace

void Pass::Run(const softhalf_context& context) const {
  if (args.y.sizes[0] == 0) return;
  const Weights all = WeightsOf(*this);
  const size_t cols = ColumnsToPack(all, Min(context.workspace_bytes / 2, kMostPackedBytes));
  if (cols == 0) return RunPart(context, *this, {all, 0, 0});
  char* const start = static_cast<char*>(context.workspace);
  char* const packed = start + (0 - reinterpret_cast<uintptr_t>(start)) % kCacheLine;
  softhalf_context rest = context;
  rest.workspace = packed + PackedBytes(all, cols);
  rest.workspace_bytes -= PackedBytes(all, cols) + (packed - start);
  for (size_t group = 0; group < all.filters.groups; ++group) {
    ForEachPiece({0, all.filters.cols}, cols, [&](Range some) {
      Weights plain = all;
      plain.data = all.Element(group, some.begin);
      plain.filters.groups = 1;
      plain.filters.cols = Count(some);
      plain.Pack(context, packed);
      RunPart(rest, *this,
              {plain.Packed(packed), group * all.filters.channels,
               group * all.filters.cols + some.begin});
    });
  }
}

size_t Pass::WorkspaceFor(size_t threads) const {
  if (args.y.sizes[0] == 0) return 0;
  const Weights all = WeightsOf(*this);
  const Needs needs = NeedsOf(*this, {all, 0, 0}, threads);
  const size_t packed = PackedBytes(all, ColumnsToPack(all, kMostPackedBytes));
  const size_t scratch = WorkspaceBytes(needs.tasks, needs.floats);
  return Min(packed + Max(packed, scratch), threads * SOFTHALF_MAX_WORKSPACE_PER_THREAD);
}

}  // namespace convolution

template <>
void Compute(const softhalf_context& context, const softhalf_convolution_args& args,
             const op::Convolution& call) {
  convolution::Pass{args, call.x, call.weights, call.bias, call.residual, call.y}.Run(context);
}

template <>
softhalf_workspace_size Workspace<op::Convolution>(const softhalf_convolution_args& args,
                                                   size_t threads) {
  return {0, convolution::Pass{args, {}, {}, {}, {}, {}}.WorkspaceFor(threads)};
}

}  // namespace softhalf::SOFTHALF_LEVEL
