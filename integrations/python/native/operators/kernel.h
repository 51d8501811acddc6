// How a kernel is written: as a function of a Call and of its ATen operator's arguments, in their
// order and without any `out`. So one kernel serves the plain, the in-place and the out= form.
//
// Unless sure that PyTorch would accept the call, a kernel throws Error before it writes to an
// argument. PyTorch's kernel then gives its own result or error.
#ifndef SOFTHALF_PYTHON_OPERATORS_KERNEL_H_
#define SOFTHALF_PYTHON_OPERATORS_KERNEL_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "operators/call.h"

namespace softhalf::python::operators {

// The types of parameters, beside numbers, std::optional and std::string_view. A plain Tensor is
// aligned and has elements: a call with an empty one is passed to PyTorch.
struct OptionalTensor : Tensor {};
// Aligned, and perhaps without samples.
struct Images : Tensor {};
// As it lies, and perhaps empty.
struct RawTensor : Tensor {};
// A tensor, or a number in its place.
struct Operand : Tensor {
  bool is_number = false;
};
// SOFTHALF_NONE for None.
struct Dtype {
  softhalf_dtype Or(const Tensor& x) const { return value != SOFTHALF_NONE ? value : x.dtype; }
  softhalf_dtype value;
};
// Empty for None.
struct Integers {
  // For one of `axes` axes, which a single entry serves all of. It must be at least `least`.
  size_t ForAxis(size_t axis, size_t axes, int64_t least) const {
    Require(count == 1 || count == axes, "a list", "has the wrong length");
    const int64_t value = of[count == 1 ? 0 : axis];
    Require(value >= least && value <= INT32_MAX, "a list", "has an entry out of range");
    return static_cast<size_t>(value);
  }
  const int64_t* of;
  size_t count;
};
struct Ignored {};

class Unpacker {
 public:
  explicit Unpacker(Call& call) : call_(call) {}

  template <class T>
  T Next() {
    return Take(next_++, static_cast<T*>(nullptr));
  }
  bool met_empty_tensor() const { return met_empty_tensor_; }

 private:
  using Argument = host::Argument;

  bool Is(size_t i, Argument::Kind kind) const { return call_.argument(i).kind == kind; }
  const Argument& Expect(size_t i, Argument::Kind kind) const {
    Require(Is(i, kind), "an argument", "is of a kind that softhalf does not take");
    return call_.argument(i);
  }

  Tensor Take(size_t i, Tensor*) {
    const Tensor x = call_.Read(i);
    met_empty_tensor_ |= x.count() == 0;
    return call_.Aligned(x);
  }
  OptionalTensor Take(size_t i, OptionalTensor*) {
    return {Is(i, Argument::kNone) ? Tensor() : Take(i, static_cast<Tensor*>(nullptr))};
  }
  Images Take(size_t i, Images*) { return {call_.Aligned(call_.Read(i))}; }
  RawTensor Take(size_t i, RawTensor*) { return {call_.Read(i)}; }
  Operand Take(size_t i, Operand*) {
    if (Is(i, Argument::kTensor)) return {Take(i, static_cast<Tensor*>(nullptr))};
    return {call_.Number(Take(i, static_cast<double*>(nullptr))), true};
  }
  int64_t Take(size_t i, int64_t*) const { return Expect(i, Argument::kInteger).integer; }
  bool Take(size_t i, bool*) const { return Expect(i, Argument::kInteger).integer != 0; }
  double Take(size_t i, double*) const {
    if (Is(i, Argument::kInteger)) return static_cast<double>(call_.argument(i).integer);
    return Expect(i, Argument::kReal).real;
  }
  template <class T>
  std::optional<T> Take(size_t i, std::optional<T>*) const {
    if (Is(i, Argument::kNone)) return std::nullopt;
    return Take(i, static_cast<T*>(nullptr));
  }
  std::string_view Take(size_t i, std::string_view*) const {
    const Argument& text = Expect(i, Argument::kText);
    return {static_cast<const char*>(text.data), text.rank};
  }
  Dtype Take(size_t i, Dtype*) const {
    if (Is(i, Argument::kNone)) return {SOFTHALF_NONE};
    const host::Dtype dtype = Expect(i, Argument::kDtype).dtype;
    Require(dtype >= host::kBf16 && dtype <= host::kFp32, "dtype", "is another type");
    return {dtype};
  }
  Integers Take(size_t i, Integers*) const {
    if (Is(i, Argument::kNone)) return {nullptr, 0};
    const Argument& list = Expect(i, Argument::kIntegers);
    return {list.sizes, list.rank};
  }
  static Ignored Take(size_t /*i*/, Ignored*) { return {}; }

  Call& call_;
  size_t next_ = 0;
  bool met_empty_tensor_ = false;
};

// A kernel that returns nothing is done.
template <class Returned, class... Parameters>
Outcome Invoke(Returned (*kernel)(Call&, Parameters...), Call& call) {
  Unpacker unpacker(call);
  std::tuple<Call&, std::decay_t<Parameters>...> arguments{
      call, unpacker.Next<std::decay_t<Parameters>>()...};
  if (unpacker.met_empty_tensor()) return kPassed;
  if constexpr (std::is_void_v<Returned>) {
    std::apply(kernel, arguments);
    return kDone;
  } else {
    return std::apply(kernel, arguments);
  }
}

template <class Returned, class... Parameters>
constexpr size_t Arity(Returned (* /*kernel*/)(Call&, Parameters...)) {
  static_assert(sizeof...(Parameters) <= host::kMostArguments);
  return sizeof...(Parameters);
}

struct Kernel {
  Outcome (*forward)(Call&);
  size_t arity;
  Outcome (*backward)(Call&) = nullptr;
  host::Saves saves = host::kOperands;
};

// Below autograd, which has PyTorch's formula for the gradient.
template <auto kForward>
inline constexpr Kernel kKernel = {[](Call& call) { return Invoke(kForward, call); },
                                   Arity(kForward)};

// Above autograd, for an operator whose backward pass needs more than PyTorch would save.
template <auto kForward, auto kBackward, host::Saves kSaves = host::kOperands>
inline constexpr Kernel kDifferentiable = {kKernel<kForward>.forward, Arity(kForward),
                                           kKernel<kBackward>.forward, kSaves};

// By the name that table.py knows them by, which is mostly that of their operator.
using Kernels = std::map<std::string, Kernel>;

Kernels AttentionKernels();
Kernels ConvolutionKernels();
Kernels LossKernels();
Kernels NormKernels();
Kernels PointwiseKernels();
Kernels PoolingKernels();
Kernels ProductKernels();
Kernels RandomKernels();
Kernels RecurrentKernels();
Kernels ReductionKernels();
Kernels ResizeKernels();
Kernels ScatterKernels();
Kernels SoftmaxKernels();

}  // namespace softhalf::python::operators

#endif  // SOFTHALF_PYTHON_OPERATORS_KERNEL_H_
