#include "ops/activation/reference.h"

#include "reference/elements.h"

namespace reference {

spec_point Activate(softhalf_function function, float negative_slope, float x) {
  constexpr spec_point (*kFunctions[])(float) = {
      spec_relu, spec_gelu,  spec_gelu_tanh, spec_silu,        spec_sigmoid,
      spec_tanh, spec_relu6, nullptr,        spec_hardsigmoid, spec_hardswish};
  return function == SOFTHALF_LEAKY_RELU ? spec_leaky_relu(x, negative_slope)
                                         : kFunctions[function - SOFTHALF_RELU](x);
}

void activation(const softhalf_activation_args& args, const void* x, const void* up, void* y) {
  const Rows ups = {args.up, up};
  ForEachElement(args.x, [&](size_t row, size_t col) {
    const float f = Activate(args.function, SPEC_NEGATIVE_SLOPE, Rows{args.x, x}(row, col)).value;
    Write(args.y, y, args.flags, row, col, ups.present() ? f * ups(row, col) : f);
  });
}

void activation_backward(const softhalf_activation_backward_args& args, const void* x,
                         const void* up, const void* dy, void* dx, void* dup) {
  const Rows ups = {args.up, up};
  ForEachElement(args.x, [&](size_t row, size_t col) {
    const spec_point f = Activate(args.function, SPEC_NEGATIVE_SLOPE, Rows{args.x, x}(row, col));
    const float g = Rows{args.dy, dy}(row, col);
    Write(args.dx, dx, args.flags, row, col, (ups.present() ? g * ups(row, col) : g) * f.slope);
    if (ups.present()) Write(args.dup, dup, args.flags, row, col, g * f.value);
  });
}

}  // namespace reference
