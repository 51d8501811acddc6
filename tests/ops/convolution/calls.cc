// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/convolution/reference.h"

namespace calls {
namespace {

struct ConvolutionShapes {
  Extents x, weights, y;
};

// A layer as models have them, which has kernels of its own.
template <class Args>
ConvolutionShapes UsualConvolution(Trial& t, Args& args) {
  const bool is_depthwise = t.OneIn(2), transposed = (args.flags & SOFTHALF_TRANSPOSED) != 0;
  const size_t kernel = t.choices.Pick<size_t>({is_depthwise ? 3U : 1U, 3, 5});
  const size_t stride = t.OneIn(3) ? 2 : 1, padding = t.choices.Below(kernel / 2 + 1);
  const size_t outputs = 8 * t.choices.Between(1, 3);
  const size_t inputs = is_depthwise ? outputs : t.choices.Pick<size_t>({1, 3, 8});
  args.groups = is_depthwise ? outputs : 1;
  args.window = softhalf_even_window(stride, padding);
  const Extents narrow = {t.choices.Between(1, t.settings.small ? 2 : 5),
                          t.choices.Between(1, t.settings.small ? 4 : 40)};
  const auto widened = [&](size_t count) { return (count - 1) * stride + kernel - 2 * padding; };
  const Extents wide = {widened(narrow[0]), widened(narrow[1])};
  const Extents &x = transposed ? narrow : wide, &y = transposed ? wide : narrow;
  const size_t samples = t.OrOne(2);
  return {{samples, inputs, x[0], x[1]},
          {transposed ? inputs : outputs, (transposed ? outputs : inputs) / args.groups, kernel,
           kernel},
          {samples, outputs, y[0], y[1]}};
}

// Sets the fields that both passes have.
template <class Args>
ConvolutionShapes AnyConvolution(Trial& t, Args& args, softhalf_flags flags) {
  args.flags = t.Flags(flags | kFlush) | (t.OneIn(3) ? softhalf_flags{SOFTHALF_TRANSPOSED} : 0);
  if (!t.settings.large && t.OneIn(3)) return UsualConvolution(t, args);
  const size_t axes = t.choices.Pick<size_t>({1, 2, 2, 2, 3}),
               samples = t.MayBeEmpty(20) ? 0 : t.OrOne(2);
  Extents kernel, narrow = {samples, 0}, wide = narrow;
  size_t taps = 1, channels = 1, cols = 1, pixels = 1;
  const bool is_pointwise = t.OneIn(6), is_depthwise = t.OneIn(3);
  for (size_t i = 0; i < axes; ++i) {
    kernel.push_back(is_pointwise
                         ? 1
                         : t.choices.Between(1, axes == 1 && t.OneIn(4) && !t.settings.small ? 140
                                                : axes == 3                                  ? 3
                                                            : t.OrOne(2) + 3));
    taps *= kernel[i];
  }
  args.groups = is_depthwise ? t.choices.Between(2, t.settings.small ? 4
                                                    : t.OneIn(3)     ? 150
                                                                     : 20)
                : t.OneIn(4) ? t.choices.Between(2, 3)
                             : 1;
  const size_t work = taps * args.groups * (samples + 1);
  if (is_depthwise) {
    cols = t.OneIn(5) ? 2 : 1;
    t.Sizes({&pixels}, (t.settings.small ? 1000 : 40000) / work + 1, kProducts / 4 / work + 1);
  } else {
    t.Sizes({&channels, &cols, &pixels}, (t.settings.small ? 2000 : 150000) / work + 1,
            kProducts / 2 / work + 1);
    channels = std::clamp<size_t>(channels, 1, 1000);
    cols = std::clamp<size_t>(cols, 1, 600);
  }
  pixels = std::clamp<size_t>(pixels, 1, 20000);
  softhalf_window& window = args.window;
  for (size_t i = 0; i < axes; ++i) {
    const size_t count =
        i + 1 == axes ? pixels : t.choices.Between(1, std::min<size_t>(pixels, 12));
    pixels = (pixels + count - 1) / count;
    window.stride[i] =
        t.OneIn(2) ? 1 : t.choices.Between(1, axes == 1 ? 4 : 2 + t.choices.Below(2));
    window.dilation[i] = t.OneIn(4) ? t.choices.Between(2, 3) : 1;
    const size_t span = (count - 1) * window.stride[i] + (kernel[i] - 1) * window.dilation[i] + 1;
    window.pad_before[i] =
        is_pointwise && !t.OneIn(4) ? 0 : t.choices.Below(std::min<size_t>(span, 4));
    window.pad_after[i] =
        is_pointwise ? 0 : t.choices.Below(std::min<size_t>(span - window.pad_before[i], 4));
    const bool transposed = (args.flags & SOFTHALF_TRANSPOSED) != 0;
    const size_t spare =
        t.choices.Below(std::max(window.stride[i], transposed ? window.dilation[i] : 1));
    narrow.push_back(count);
    wide.push_back(span - window.pad_before[i] - window.pad_after[i] + spare);
  }
  const bool transposed = (args.flags & SOFTHALF_TRANSPOSED) != 0;
  ConvolutionShapes shapes = {transposed ? narrow : wide, kernel, transposed ? wide : narrow};
  shapes.x[1] = args.groups * channels;
  shapes.y[1] = args.groups * cols;
  shapes.weights.insert(shapes.weights.begin(),
                        {transposed ? shapes.x[1] : shapes.y[1], transposed ? cols : channels});
  return shapes;
}

template <class Op>
void Convolution(Trial& t, Op op) {
  auto args = Blank<softhalf_convolution_args>();
  const ConvolutionShapes shapes = AnyConvolution(t, args, 0);
  args.function = t.OneIn(2) ? t.choices.Pick<softhalf_function>({0, SOFTHALF_RELU, SOFTHALF_RELU6})
                             : AnyFunction(t);
  args.negative_slope = t.Factor(0.01f);
  t.Tensor(args.x, shapes.x);
  t.Tensor(args.weights, shapes.weights);
  t.Tensor(args.y, shapes.y);
  if (t.OneIn(2)) t.Tensor(args.bias, {shapes.y[1]});
  if (t.OneIn(3)) t.Like(args.residual, args.y);
  t.Settle(args);
  size_t packed_bytes = 0;
  if (t.OneIn(3) && !t.settings.far && !t.settings.mistake && t.settings.gpu == nullptr)
    softhalf_convolution_packed_size(&args, &packed_bytes);
  Operand& x = t.Input("x", Of(args.x));
  Operand& weights = t.Input("weights", Of(args.weights));
  Operand& given =
      packed_bytes == 0
          ? weights
          : t.Input("weights", Array(SOFTHALF_FP32, (packed_bytes + 3) / 4), {Content::kZeros});
  Operand& bias = t.Input("bias", Of(args.bias));
  Operand& residual = t.Input("residual", Of(args.residual));
  Operand& y = t.OutputOver("y", Of(args.y), {&residual});
  softhalf_convolution_args packed = args;
  packed.weights = softhalf_packed_weights(args.weights);
  const softhalf_convolution_args& passed = packed_bytes == 0 ? args : packed;
  weights.is_passed = packed_bytes == 0;
  if (packed_bytes > 0) {
    t.prepare = [&] {
      return softhalf_convolution_pack(nullptr, &args, weights.actual, given.actual, packed_bytes)
                 .code == SOFTHALF_OK;
    };
  }
  t.query = Query(t, softhalf_convolution_workspace, passed);
  t.Run(
      [&](const softhalf_context* context) {
        return op.function(context, t.Pass(passed), x.actual, given.actual, bias.actual,
                           residual.actual, y.actual);
      },
      [&] {
        op.reference(args, x.expected, weights.expected, bias.expected, residual.expected,
                     y.expected);
      });
}

// The packed form is private, so the reference is a plain call. Convolution shows that it is right.
template <class Op>
void ConvolutionPack(Trial& t, Op op) {
  auto args = Blank<softhalf_convolution_args>();
  ConvolutionShapes shapes = AnyConvolution(t, args, 0);
  if (t.settings.large) shapes.weights = {args.groups * (300 / args.groups + 1), 100, 3};
  t.Tensor(args.weights, shapes.weights);
  t.Settle(args);
  size_t bytes = 0;
  softhalf_convolution_packed_size(&args, &bytes);
  if (t.settings.spoil && bytes > 0 && t.OneIn(8)) bytes -= 4;
  const size_t size = args.weights.dtype == SOFTHALF_FP32 ? 4 : 2;
  Operand& weights = t.Input("weights", Of(args.weights));
  Operand& packed =
      t.Output("packed", Array(size == 4 ? SOFTHALF_INT32 : SOFTHALF_INT16, bytes / size));
  t.Run(
      [&](const softhalf_context* context) {
        return op.function(context, t.Pass(args), weights.actual, packed.actual, bytes);
      },
      [&] { softhalf_convolution_pack(nullptr, &args, weights.expected, packed.expected, bytes); });
}

template <class Op>
void ConvolutionBackward(Trial& t, Op op) {
  auto args = Blank<softhalf_convolution_backward_args>();
  const ConvolutionShapes shapes = AnyConvolution(t, args, SOFTHALF_ACCUMULATE);
  t.Tensor(args.x, shapes.x);
  t.Tensor(args.weights, shapes.weights);
  t.Tensor(args.dy, shapes.y);
  const size_t wanted = t.settings.far || t.settings.mistake ? 7 : t.choices.Between(1, 7);
  if ((wanted & 1) != 0) t.Tensor(args.dx, shapes.x);
  if ((wanted & 2) != 0) t.Tensor(args.dweights, shapes.weights);
  if ((wanted & 4) != 0) t.Tensor(args.dbias, {shapes.y[1]});
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  Operand& weights = t.Input("weights", Of(args.weights));
  Operand& dy = t.Input("dy", Of(args.dy));
  Operand& dx = t.Output("dx", Of(args.dx));
  Operand& dweights = t.Output("dweights", Of(args.dweights));
  t.query = Query(t, softhalf_convolution_backward_workspace, args);
  t.Check(op, args, x, weights, dy, dx, dweights, t.Output("dbias", Of(args.dbias)));
}

SOFTHALF_DESCRIBE(convolution, Convolution, 600);
SOFTHALF_DESCRIBE_ON_CPU(convolution_pack, ConvolutionPack, 30);
SOFTHALF_DESCRIBE(convolution_backward, ConvolutionBackward, 400);

}  // namespace
}  // namespace calls
