#include "bindings.h"

namespace softhalf::python {
namespace {

template <auto kKernel>
Array Softmax(const Array& x_array, const OptionalArray& mask_array, float scale,
              const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& x = call.Input("x", x_array);
  Operand& mask = call.Input("mask", mask_array);
  Operand& y = call.Result("out", {out, dtype}, x.shape(), x);
  softhalf_softmax_args args = softhalf_softmax_defaults(x.Matrices());
  args.scale = scale;
  args.mask = mask.Matrices(x.shape(), kOneRowServesAll);
  args.y = y.Matrices();
  call.Run<kKernel>(&args, x.data(), mask.data(), y.data());
  return Returned(y);
}

template <auto kKernel>
Array SoftmaxBackward(const Array& y_array, const Array& dy_array, const OptionalArray& mask_array,
                      float scale, const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& y = call.Input("y", y_array);
  Operand& dy = call.Input("dy", dy_array);
  Operand& mask = call.Input("mask", mask_array);
  Operand& dx = call.Result("out", {out, dtype}, y.shape(), y);
  dy.RequireShape(y.shape());
  auto args = softhalf_softmax_backward_defaults(y.Matrices());
  args.scale = scale;
  args.mask = mask.Matrices(y.shape(), kOneRowServesAll);
  args.dy = dy.Matrices();
  args.dx = dx.Matrices();
  call.Run<kKernel>(&args, y.data(), dy.data(), mask.data(), dx.data());
  return Returned(dx);
}

}  // namespace

#define SOFTHALF_SOFTMAX_OPTIONS \
  nb::kw_only(), SOFTHALF_OPTIONAL("mask"), "scale"_a = 1.0, SOFTHALF_DESTINATION

void BindSoftmax(nb::module_& module) {
  module.def("softmax", Softmax<softhalf_softmax>, "x"_a, SOFTHALF_SOFTMAX_OPTIONS,
             "The softmax of scale * x + mask along the last axis. A boolean mask is true for "
             "what is visible.");
  module.def("log_softmax", Softmax<softhalf_log_softmax>, "x"_a, SOFTHALF_SOFTMAX_OPTIONS,
             "The logarithm of softmax.");
  module.def("softmax_backward", SoftmaxBackward<softhalf_softmax_backward>, "y"_a, "dy"_a,
             SOFTHALF_SOFTMAX_OPTIONS, "dx, from the result y of softmax.");
  module.def("log_softmax_backward", SoftmaxBackward<softhalf_log_softmax_backward>, "y"_a, "dy"_a,
             SOFTHALF_SOFTMAX_OPTIONS, "dx, from the result y of log_softmax.");
}

}  // namespace softhalf::python
