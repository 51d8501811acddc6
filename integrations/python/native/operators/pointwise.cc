// Activations, functions, and the arithmetic that PyTorch fuses on some CPUs and not on others.
#include "operators/activation_tables.h"
#include "operators/kernel.h"
#include "operators/map.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// With the broadcast shape and the layout that PyTorch gives it. Tensors must have one type.
template <class... Operands>
Tensor ResultOf(Call& call, const Operands&... operands) {
  softhalf_dtype dtype = SOFTHALF_NONE;
  Sizes shape;
  for (const Operand& each : {Operand{operands}...}) {
    if (each.is_number) continue;
    Require(dtype == SOFTHALF_NONE || dtype == each.dtype, "the operands", "have different types");
    dtype = each.dtype;
    Broadcast(shape, each.shape());
  }
  Require(dtype != SOFTHALF_NONE && dtype <= SOFTHALF_FP32, "an operand", "has another type");
  return call.Result(dtype, shape, OrderOf(shape, {&operands...}));
}

Tensor ResultOf(Call& call, const Tensor& x) {
  Require(x.dtype <= SOFTHALF_FP32, "the input", "has another type");
  return call.ResultLike(x, OrderOf(x));
}

template <softhalf_operator kOperator>
void Function(Call& call, const Tensor& x) {
  Pointwise(call, Operator(kOperator), ResultOf(call, x), x);
}

// With a dy, the gradient.
void Activate(Call& call, softhalf_function function, const Tensor& x, const Tensor& dy = {},
              double slope = 1) {
  const Tensor y = dy ? ResultOf(call, dy, x) : ResultOf(call, x);
  if (ActivateByTable(call, function, x, dy, y)) return;
  if (!dy && function != SOFTHALF_LEAKY_RELU && x.IsDense() && y.IsDense()) {
    // As one row, which is quicker to describe.
    const auto args =
        softhalf_activation_defaults(function, softhalf_matrix(x.dtype, 1, x.count()));
    return Check(softhalf_activation(call.ContextFor(x), &args, x.data, nullptr, y.data));
  }
  softhalf_pointwise_args args = Operator(dy ? SOFTHALF_ACTIVATE_BACKWARD : SOFTHALF_ACTIVATE);
  args.function = function;
  args.alpha = ToFloat(slope);
  Pointwise(call, args, y, x, dy);
}

template <softhalf_function kFunction>
void Activation(Call& call, const Tensor& x) {
  Activate(call, kFunction, x);
}

template <softhalf_function kFunction>
void ActivationBackward(Call& call, const Tensor& dy, const Tensor& x) {
  Activate(call, kFunction, x, dy);
}

softhalf_function GeluOf(std::string_view approximate) {
  return Choose("approximate", approximate,
                {{"none", SOFTHALF_GELU}, {"tanh", SOFTHALF_GELU_TANH}});
}

void Gelu(Call& call, const Tensor& x, std::string_view approximate) {
  Activate(call, GeluOf(approximate), x);
}

void GeluBackward(Call& call, const Tensor& dy, const Tensor& x, std::string_view approximate) {
  Activate(call, GeluOf(approximate), x, dy);
}

void LeakyRelu(Call& call, const Tensor& x, double slope) {
  Activate(call, SOFTHALF_LEAKY_RELU, x, {}, slope);
}

void LeakyReluBackward(Call& call, const Tensor& dy, const Tensor& x, double slope,
                       bool x_is_result) {
  Require(!x_is_result || slope >= 0, "negative_slope", "hides the sign of the input");
  Activate(call, SOFTHALF_LEAKY_RELU, x, dy, slope);
}

void SigmoidBackward(Call& call, const Tensor& gradient, const Tensor& result) {
  const auto formula = [](float dy, float y) { return dy * (1 - y) * y; };
  Map(call, ResultOf(call, gradient, result), formula, gradient, result);
}

void TanhBackward(Call& call, const Tensor& gradient, const Tensor& result) {
  const auto formula = [](float dy, float y) { return dy * (1 - y * y); };
  Map(call, ResultOf(call, gradient, result), formula, gradient, result);
}

// a + sign * alpha * b. Most calls have an alpha of 1, so their operands are not even looked at.
template <int kSign>
Outcome Add(Call& call, Ignored /*a*/, Ignored /*b*/, double alpha) {
  if (alpha == 1 || alpha == -1) return kExact;
  Unpacker unpacker(call);
  const auto a = unpacker.Next<Operand>(), b = unpacker.Next<Operand>();
  if (unpacker.met_empty_tensor()) return kPassed;
  softhalf_pointwise_args args = Operator(SOFTHALF_ADD_SCALED);
  args.alpha = ToFloat(kSign * alpha);
  Pointwise(call, args, ResultOf(call, a, b), a, b);
  return kDone;
}

void Lerp(Call& call, const Operand& a, const Operand& b, const Operand& weight) {
  Pointwise(call, Operator(SOFTHALF_LERP), ResultOf(call, a, b, weight), a, b, weight);
}

template <bool kDivides>
void AddCombined(Call& call, const Tensor& addend, const Tensor& left, const Tensor& right,
                 double value) {
  const auto formula = [factor = ToFloat(value)](float a, float b, float c) {
    return a + (kDivides ? factor * b / c : factor * b * c);
  };
  Map(call, ResultOf(call, addend, left, right), formula, addend, left, right);
}

// The exponents of norms, of GELU and of their gradients are much quicker as plain arithmetic.
void Pow(Call& call, const Operand& base, const Operand& exponent) {
  const Tensor y = base.is_number ? call.ResultLike(exponent) : ResultOf(call, base, exponent);
  const auto is = [&](float value) { return exponent.is_number && *exponent.As<float>() == value; };
  if (is(1)) return call.Copy(base, y);
  if (is(2)) return Pointwise(call, Operator(SOFTHALF_MULTIPLY), y, base, base);
  if (is(3)) return Map(call, y, [](float x) { return x * x * x; }, base);
  if (is(-1)) return Pointwise(call, Operator(SOFTHALF_DIVIDE), y, call.Number(1), base);
  if (is(0.5f)) return Pointwise(call, Operator(SOFTHALF_SQRT), y, base);
  if (is(-0.5f)) return Pointwise(call, Operator(SOFTHALF_RSQRT), y, base);
  Pointwise(call, Operator(SOFTHALF_POW), y, base, exponent);
}

}  // namespace

Kernels PointwiseKernels() {
  return {{"gelu", kKernel<Gelu>},
          {"gelu_backward", kKernel<GeluBackward>},
          {"silu", kKernel<Activation<SOFTHALF_SILU>>},
          {"silu_backward", kKernel<ActivationBackward<SOFTHALF_SILU>>},
          {"hardswish", kKernel<Activation<SOFTHALF_HARDSWISH>>},
          {"hardswish_backward", kKernel<ActivationBackward<SOFTHALF_HARDSWISH>>},
          {"hardsigmoid", kKernel<Activation<SOFTHALF_HARDSIGMOID>>},
          {"hardsigmoid_backward", kKernel<ActivationBackward<SOFTHALF_HARDSIGMOID>>},
          {"leaky_relu", kKernel<LeakyRelu>},
          {"leaky_relu_backward", kKernel<LeakyReluBackward>},
          {"sigmoid", kKernel<Activation<SOFTHALF_SIGMOID>>},
          {"sigmoid_backward", kKernel<SigmoidBackward>},
          {"tanh", kKernel<Activation<SOFTHALF_TANH>>},
          {"tanh_backward", kKernel<TanhBackward>},
          {"exp", kKernel<Function<SOFTHALF_EXP>>},
          {"log", kKernel<Function<SOFTHALF_LOG>>},
          {"sin", kKernel<Function<SOFTHALF_SIN>>},
          {"cos", kKernel<Function<SOFTHALF_COS>>},
          {"sqrt", kKernel<Function<SOFTHALF_SQRT>>},
          {"rsqrt", kKernel<Function<SOFTHALF_RSQRT>>},
          {"pow.Tensor_Tensor", kKernel<Pow>},
          {"pow.Tensor_Scalar", kKernel<Pow>},
          {"pow.Scalar", kKernel<Pow>},
          {"add.Tensor", kKernel<Add<1>>},
          {"sub.Tensor", kKernel<Add<-1>>},
          {"lerp.Scalar", kKernel<Lerp>},
          {"lerp.Tensor", kKernel<Lerp>},
          {"addcmul", kKernel<AddCombined<false>>},
          {"addcdiv", kKernel<AddCombined<true>>}};
}

}  // namespace softhalf::python::operators
