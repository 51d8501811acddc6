// mm and silu.
#include "dispatch/kernel.h"
#include "softhalf/gemm.h"

namespace softhalf::python::dispatch {
namespace {

softhalf_layout AsMatrix(Tensor& x) {
  const auto has_lines = [&](size_t along, size_t across) {
    return (x.size(along) == 1 || x.stride(along) == 1) &&
           (x.size(across) == 1 || x.stride(across) >= x.size(along));
  };
  if (!has_lines(1, 0) && !has_lines(0, 1)) x.MakeDense(Tensor::kRowMajor);
  return {x.dtype(), 1, x.size(0), x.size(1), 0, x.stride(0), x.stride(1)};
}

void Mm(aten::Slot* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  Tensor a = TakeTensor(stack[0]), b = TakeTensor(stack[1]);
  const auto ours = [&](const softhalf_context* context) {
    Require(b.dtype() == a.dtype(), "mat2", "has another type");
    Require(a.rank() == 2 && b.rank() == 2, "an operand", "is not a matrix");
    const int64_t sizes[] = {a.sizes()[0], b.sizes()[1]};
    Tensor c = Tensor::Empty(a.dtype(), 2, sizes, Tensor::kRowMajor);
    const softhalf_gemm_args args = softhalf_gemm_defaults(AsMatrix(a), AsMatrix(b), AsMatrix(c));
    Check(softhalf_gemm(context, &args, a.data(), b.data(), nullptr, c.mutable_data()));
    stack[0] = c.Release();
  };
  if (mm.Try(a, ours)) return;
  stack[0] =
      Tensor(mm.CallStock<AtTensor, const AtTensor&, const AtTensor&>(a.at(), b.at())).Release();
}

void Silu(aten::Slot* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  Tensor x = TakeTensor(stack[0]);
  const auto ours = [&](const softhalf_context* context) {
    const Tensor::Axes order = x.Order();
    x.MakeDense(order);
    Tensor y = x.EmptyLike(order);
    const auto args =
        softhalf_activation_defaults(SOFTHALF_SILU, softhalf_matrix(x.dtype(), 1, x.count()));
    Check(softhalf_activation(context, &args, x.data(), nullptr, y.mutable_data()));
    stack[0] = y.Release();
  };
  if (silu.Try(x, ours)) return;
  stack[0] = Tensor(silu.CallStock<AtTensor, const AtTensor&>(x.at())).Release();
}

}  // namespace

Kernel mm = {"mm", Mm, "_ZN2at3cpu2mmERKNS_6TensorES3_"};
Kernel silu = {"silu", Silu, "_ZN2at3cpu4siluERKNS_6TensorE"};

}  // namespace softhalf::python::dispatch
