// Operations on each element of a tensor.
#include "nodes/nodes.h"

namespace softhalf::ggml {
namespace {

// A call whose `a` is the node's first source, and whose y is the node.
struct Call {
  Call(Stream& owner, const ggml_tensor& node, softhalf_operator op)
      : stream(owner),
        y(View::Of(&node)),
        a(stream.InPlaceOrApartFrom(y, View::Of(node.src[0]))),
        args(softhalf_pointwise_defaults(op, a.Tensor())) {
    args.y = y.Tensor();
  }

  void Run(const void* b = nullptr, const void* c = nullptr) const {
    Check(softhalf_pointwise(stream.Context(), &args, a.data, b, c, y.data));
  }

  Stream& stream;
  View y, a;
  softhalf_pointwise_args args;
};

softhalf_tensor Number() { return softhalf_dense(SOFTHALF_FP32, 0, nullptr); }

}  // namespace

void Unary(Pass& pass, const ggml_tensor& node, softhalf_operator op, softhalf_function function) {
  Call call(pass.stream, node, op);
  call.args.function = function;
  call.Run();
}

void Binary(Pass& pass, const ggml_tensor& node, softhalf_operator op) {
  Call call(pass.stream, node, op);
  const View b = pass.stream.InPlaceOrApartFrom(call.y, View::Of(node.src[1]));
  call.args.a = Tiled(call.a, call.y.sizes, b.sizes);
  call.args.b = Tiled(b, call.y.sizes, b.sizes);
  call.args.y = Tiled(call.y, call.y.sizes, b.sizes);
  call.Run(b.data);
}

void Square(Pass& pass, const ggml_tensor& node) {
  Call call(pass.stream, node, SOFTHALF_MULTIPLY);
  call.args.b = call.args.a;
  call.Run(call.a.data);
}

void Clamp(Pass& pass, const ggml_tensor& node) {
  const float low = FloatParameter(node, 0), high = FloatParameter(node, 1);
  Call call(pass.stream, node, SOFTHALF_CLAMP);
  call.args.b = call.args.c = Number();
  call.Run(&low, &high);
}

// y = factor * x + offset. Leaving out an offset of 0 keeps the sign of a zero.
void Scale(Pass& pass, const ggml_tensor& node) {
  const float factor = FloatParameter(node, 0), offset = FloatParameter(node, 1);
  Call call(pass.stream, node, SOFTHALF_MULTIPLY);
  call.args.b = Number();
  call.Run(&factor);
  if (offset == 0) return;
  call.a = call.y;
  call.args.a = call.args.y;
  call.args.op = SOFTHALF_ADD;
  call.Run(&offset);
}

}  // namespace softhalf::ggml
