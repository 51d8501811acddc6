// mm, linear and silu.
#include <algorithm>
#include <vector>

#include "dispatch/kernel.h"
#include "unaligned_gemm.h"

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
    Check(
        GemmAtAnyAlignment(context, &args, nullptr, a.data(), b.data(), nullptr, c.mutable_data()));
    stack[0] = c.Release();
  };
  if (mm.Try(a, ours)) return;
  stack[0] =
      Tensor(mm.CallStock<AtTensor, const AtTensor&, const AtTensor&>(a.at(), b.at())).Release();
}

Tensor StockLinear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  return Tensor(
      linear.CallStock<AtTensor, const AtTensor&, const AtTensor&, const OptionalAtTensor&>(
          x.at(), weight.at(), ForStock(bias)));
}

struct LinearCall {
  LinearCall(const aten::Slot* stack, Tensor::Access access)
      : x(TakeTensor(stack[0], access)),
        weight(TakeTensor(stack[1], access)),
        bias(TakeOptionalTensor(stack[2], access)) {}

  // Whether PyTorch would make one mm or addmm of it, so that going straight there keeps the bits.
  bool IsOneProduct() const {
    if (!x.Has16Bits() || x.rank() < 2 || x.rank() > Tensor::kMostAxes) return false;
    if (weight.dtype() != x.dtype() || weight.rank() != 2) return false;
    if (bias && (bias->dtype() != x.dtype() || bias->rank() != 1 ||
                 bias->size(0) != weight.size(0) || bias->stride(0) != 1)) {
      return false;
    }
    return x.size(x.rank() - 1) == weight.size(1) && x.count() > 0 && x.IsDense(Tensor::kRowMajor);
  }

  // Whether PyTorch might round the product before it adds the bias. It is sure to make one addmm
  // only of a matrix, or of a contiguous input with a contiguous vector for a bias.
  bool MayRoundTwice() const {
    if (!bias || !x.Has16Bits() || weight.dtype() != x.dtype() || bias->dtype() != x.dtype()) {
      return false;
    }
    if (x.rank() == 0 || x.rank() == 2 || weight.rank() == 0 || weight.rank() > 2) return false;
    if (x.rank() <= Tensor::kMostAxes && x.IsDense(Tensor::kRowMajor) && bias->rank() == 1 &&
        bias->stride(0) == 1) {
      return false;
    }
    return x.size(x.rank() - 1) == weight.size(weight.rank() - 1) && x.count() > 0 &&
           x.IsStrided() && weight.IsStrided() && bias->IsStrided();
  }

  // As one addmm on the rows of x. Nothing without a bias that broadcasts to the product.
  std::optional<Tensor> OnRows() const {
    if (!bias) return std::nullopt;
    std::vector<int64_t> sizes(x.sizes(), x.sizes() + x.rank() - 1);
    if (weight.rank() == 2) sizes.push_back(weight.sizes()[0]);
    const auto serves = [](int64_t own, int64_t size) { return own == size || own == 1; };
    if (bias->rank() > sizes.size() ||
        !std::equal(bias->sizes(), bias->sizes() + bias->rank(),
                    sizes.data() + sizes.size() - bias->rank(), serves)) {
      return std::nullopt;
    }
    const int64_t k = x.sizes()[x.rank() - 1], m = static_cast<int64_t>(x.count()) / k;
    const int64_t n = weight.rank() == 2 ? sizes.back() : 1;
    const int64_t input[] = {m, k}, row[] = {1, k}, output[] = {m, n};
    std::optional<Tensor> matrix, addend;
    if (weight.rank() == 1) matrix = weight.Reshape(2, row);
    if (bias->rank() >= weight.rank()) {
      addend = bias->Expand(sizes.size(), sizes.data()).Reshape(2, output);
    }
    return StockLinear(x.Reshape(2, input), matrix ? *matrix : weight, addend ? addend : bias)
        .UnsafeView(sizes.size(), sizes.data());
  }

  // In PyTorch's operators, which autograd records.
  aten::Slot Decomposed() const {
    std::optional<Tensor> y = MayRoundTwice() ? OnRows() : std::nullopt;
    return y ? y->Release() : StockLinear(x, weight, bias).Release();
  }

  Tensor x, weight;
  std::optional<Tensor> bias;
};

// In inference mode, this saves the views on the way to mm, and with a bias, a trip through Python.
void Linear(aten::Slot* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  LinearCall in(stack, Tensor::kInspect);
  const auto ours = [&](const softhalf_context* context) {
    const size_t rank = in.x.rank(), outputs = in.weight.size(0), inputs = in.weight.size(1);
    const size_t rows = in.x.count() / inputs;
    const softhalf_dtype dtype = in.x.dtype();
    Tensor::Axes sizes = {};
    std::copy_n(in.x.sizes(), rank, sizes.begin());
    sizes[rank - 1] = in.weight.sizes()[0];
    Tensor y = Tensor::Empty(dtype, rank, sizes.data(), Tensor::kRowMajor);
    softhalf_gemm_args args = softhalf_gemm_defaults(softhalf_matrix(dtype, rows, inputs),
                                                     softhalf_transposed(AsMatrix(in.weight)),
                                                     softhalf_matrix(dtype, rows, outputs));
    if (in.bias) {
      in.bias->MakeAligned();
      args.bias = softhalf_matrix(dtype, 1, outputs);
    }
    Check(GemmAtAnyAlignment(context, &args, nullptr, in.x.data(), in.weight.data(),
                             in.bias ? in.bias->data() : nullptr, y.mutable_data()));
    stack[0] = y.Release();
  };
  if (!in.IsOneProduct() || !linear.Try(in.x, ours)) stack[0] = in.Decomposed();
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

void LinearUnderAutograd(aten::Slot* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  const bool inspects = stack[2] != 0 && !MayHaveSymbolicSizes();  // only a bias needs care
  stack[0] = LinearCall(stack, inspects ? Tensor::kInspect : Tensor::kPassOn).Decomposed();
}

Kernel mm = {"mm", Mm, "_ZN2at3cpu2mmERKNS_6TensorES3_"};
Kernel linear = {"linear", Linear,
                 "_ZN2at25compositeimplicitautograd6linearERKNS_6TensorES3_RKSt8optionalIS1_E"};
Kernel silu = {"silu", Silu, "_ZN2at3cpu4siluERKNS_6TensorE"};

}  // namespace softhalf::python::dispatch
