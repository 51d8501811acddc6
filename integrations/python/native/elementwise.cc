// Conversions, activations, add and multiply, and sums.
#include <algorithm>

#include "bindings.h"

namespace softhalf::python {
namespace {

// Layouts for operands of one shape. Dense ones become one row, since short rows are slow.
void LayOutAlike(std::initializer_list<std::pair<Operand&, softhalf_layout&>> operands) {
  const bool flat = std::all_of(operands.begin(), operands.end(),
                                [](const auto& each) { return each.first.IsDense(); });
  for (const auto& [operand, layout] : operands) {
    operand.RequireShape(operands.begin()->first.shape());
    layout = flat ? operand.Flat() : operand.Matrices();
  }
}

Array Convert(const Array& x_array, nb::handle dtype, std::string_view rounding, bool saturate,
              uint64_t seed, uint64_t step, uint64_t tensor, uint64_t first_index,
              const OptionalArray& out) {
  Call call;
  Operand& x = call.Input("x", x_array);
  Operand& y = call.Result("out", {out, dtype}, x.shape(), x);
  auto args = softhalf_convert_defaults(x.Flat().dtype, y.Flat().dtype, x.count());
  args.rounding = Choose("rounding", rounding,
                         {{"nearest", SOFTHALF_ROUND_NEAREST},
                          {"toward_zero", SOFTHALF_ROUND_TOWARD_ZERO},
                          {"stochastic", SOFTHALF_ROUND_STOCHASTIC}});
  args.flags = saturate ? SOFTHALF_SATURATE : 0;
  args.seed = seed;
  args.step = step;
  args.tensor = tensor;
  args.first_index = first_index;
  call.Run<softhalf_convert>(&args, x.data(), y.data());
  return Returned(y);
}

Array Activation(std::string_view function, const Array& x_array, const OptionalArray& up_array,
                 const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& x = call.Input("x", x_array);
  Operand& up = call.Input("up", up_array);
  Operand& y = call.Result("out", {out, dtype}, x.shape(), x);
  auto args = softhalf_activation_defaults(ParseFunction("function", function), {});
  LayOutAlike({{x, args.x}, {up, args.up}, {y, args.y}});
  call.Run<softhalf_activation>(&args, x.data(), up.data(), y.data());
  return Returned(y);
}

Array ActivationBackward(std::string_view function, const Array& x_array, const Array& dy_array,
                         const OptionalArray& up_array, const OptionalArray& dup_array,
                         const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& x = call.Input("x", x_array);
  Operand& dy = call.Input("dy", dy_array);
  Operand& up = call.Input("up", up_array);
  Operand& dup = call.Output("dup", dup_array, x.shape());
  Operand& dx = call.Result("out", {out, dtype}, x.shape(), x);
  auto args = softhalf_activation_backward_defaults(ParseFunction("function", function), {});
  LayOutAlike({{x, args.x}, {dy, args.dy}, {up, args.up}, {dup, args.dup}, {dx, args.dx}});
  call.Run<softhalf_activation_backward>(&args, x.data(), up.data(), dy.data(), dx.data(),
                                         dup.data());
  return Returned(dx);
}

template <auto kKernel>
Array Binary(const Array& a_array, const Array& b_array, const OptionalArray& out,
             nb::handle dtype) {
  Call call;
  Operand& a = call.Input("a", a_array);
  Operand& b = call.Input("b", b_array);
  Operand& y = call.Result("out", {out, dtype}, a.shape(), a);
  auto args = softhalf_binary_defaults(
      a.Matrices(), b.Matrices(y.shape(), kOneRowServesAll | kOneColumnServesAll));
  args.y = y.Matrices();
  call.Run<kKernel>(&args, a.data(), b.data(), y.data());
  return Returned(y);
}

// Sums along the axis that is kAxis from the end, and keeps it with a size of 1.
template <auto kKernel, size_t kAxis>
Array Sums(const Array& x_array, const OptionalArray& out, nb::handle dtype) {
  Call call;
  Operand& x = call.Input("x", x_array);
  Shape shape = x.shape();
  Require(shape.size() > kAxis, "x", "has too few axes");
  shape.rbegin()[kAxis] = 1;
  Operand& y = call.Result("out", {out, dtype}, shape, x);
  const auto args = softhalf_sums_defaults(x.Matrices(), y.Matrices());
  call.Run<kKernel>(&args, x.data(), y.data());
  return Returned(y);
}

}  // namespace

softhalf_function ParseFunction(const char* argument, std::string_view name) {
  return Choose(argument, name,
                {{"relu", SOFTHALF_RELU},
                 {"gelu", SOFTHALF_GELU},
                 {"gelu_tanh", SOFTHALF_GELU_TANH},
                 {"silu", SOFTHALF_SILU},
                 {"sigmoid", SOFTHALF_SIGMOID},
                 {"tanh", SOFTHALF_TANH},
                 {"relu6", SOFTHALF_RELU6},
                 {"leaky_relu", SOFTHALF_LEAKY_RELU},
                 {"hardsigmoid", SOFTHALF_HARDSIGMOID},
                 {"hardswish", SOFTHALF_HARDSWISH}});
}

void BindElementwise(nb::module_& module) {
  module.def("convert", Convert, "x"_a, SOFTHALF_OPTIONAL("dtype"), nb::kw_only(),
             "rounding"_a = "nearest", "saturate"_a = false, "seed"_a = 0, "step"_a = 0,
             "tensor"_a = 0, "first_index"_a = 0, SOFTHALF_OPTIONAL("out"),
             "x, rounded once: 'nearest', 'toward_zero' or 'stochastic'.\n\n"
             "Stochastic rounding of element i depends only on seed, step, tensor and\n"
             "first_index + i.");
  module.def("activation", Activation, "function"_a, "x"_a, nb::kw_only(), SOFTHALF_OPTIONAL("up"),
             SOFTHALF_DESTINATION,
             "f(x), or f(x) * up, for 'relu', 'gelu', 'gelu_tanh', 'silu', 'sigmoid' or 'tanh'.");
  module.def("activation_backward", ActivationBackward, "function"_a, "x"_a, "dy"_a, nb::kw_only(),
             SOFTHALF_OPTIONAL("up"), SOFTHALF_OPTIONAL("dup"), SOFTHALF_DESTINATION,
             "Returns dx. A gated form needs both `up` and `dup`, which it fills.");
  module.def("add", Binary<softhalf_add>, "a"_a, "b"_a, nb::kw_only(), SOFTHALF_DESTINATION,
             "a + b, where b broadcasts to a.");
  module.def("multiply", Binary<softhalf_multiply>, "a"_a, "b"_a, nb::kw_only(),
             SOFTHALF_DESTINATION, "a * b, where b broadcasts to a.");
  module.def("row_sums", Sums<softhalf_row_sums, 0>, "x"_a, nb::kw_only(), SOFTHALF_DESTINATION,
             "Sums along the last axis, which stays with a size of 1.");
  module.def("column_sums", Sums<softhalf_column_sums, 1>, "x"_a, nb::kw_only(),
             SOFTHALF_DESTINATION,
             "Sums along the last axis but one, which stays with a size of 1.");
}

}  // namespace softhalf::python
