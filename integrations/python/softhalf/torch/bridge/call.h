// One call from PyTorch's dispatcher, boxed or not, as the kernels see it.
#ifndef SOFTHALF_TORCH_BRIDGE_CALL_H_
#define SOFTHALF_TORCH_BRIDGE_CALL_H_

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include <array>
#include <optional>

#include "host.h"

namespace softhalf::bridge {

using c10::DispatchKey;
using c10::DispatchKeySet;
using c10::IValue;
using host::Argument;
using torch::jit::Stack;
using Values = c10::ArrayRef<IValue>;

// A route, and the kernels behind it. The graphs of autograd point to it, so it is never freed.
struct Entry {
  Entry(host::Route& own_route, const c10::OperatorHandle& own_handle, DispatchKey own_key)
      : route(own_route),
        handle(own_handle),
        key(own_key),
        arguments(handle.schema().arguments().size()),
        results(handle.schema().returns().size()) {
    for (size_t i = 0; i < arguments; ++i) {
      c10::TypePtr type = handle.schema().arguments()[i].real_type();
      if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
      if (type->kind() == c10::TypeKind::ScalarTypeType) dtypes |= uint64_t{1} << i;
    }
  }

  // From when the route is chosen.
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  const c10::SafeKernelFunction& Stock() const { return *stock; }

  host::Route& route;
  c10::OperatorHandle handle;
  DispatchKey key;
  size_t arguments, results;
  uint64_t dtypes = 0;
  std::optional<c10::SafeKernelFunction> stock, in_python;
  std::optional<c10::RegistrationHandleRAII> registration;
};

// PyTorch wraps the 2.0 of `x * 2.0` in a tensor, but it remains a number.
inline bool IsNumber(const at::Tensor& x) { return x.unsafeGetTensorImpl()->is_wrapped_number(); }

// The host::Types of an argument.
template <class Other>
uint32_t TypesOf(const Other& /*value*/) {
  return 0;
}

inline uint32_t TypesOf(at::ScalarType type) {
  if (type == at::kFloat) return host::kSingle;
  if (type == at::kBFloat16 || type == at::kHalf) return host::kHalf;
  if (at::isComplexType(type)) return host::kComplex;
  return at::isFloatingType(type) ? uint32_t{host::kOtherFloat} : 0;
}

inline uint32_t TypesOf(const at::Tensor& x) {
  return x.defined() && !IsNumber(x) ? TypesOf(x.scalar_type()) : 0;
}

template <class T>
uint32_t TypesOf(const std::optional<T>& value) {
  return value ? TypesOf(*value) : 0;
}

// Bit i of `dtypes` is set if value i is a dtype, which the stack holds as an integer.
inline uint32_t TypesOfBoxed(Values values, uint64_t dtypes = 0) {
  uint32_t types = host::kAnyType;
  for (const IValue& value : values) {
    if (value.isTensor()) {
      types |= TypesOf(value.toTensor());
    } else if (value.isList()) {
      types |= TypesOfBoxed(value.toListRef());
    } else if ((dtypes & 1) != 0 && value.isInt()) {
      types |= TypesOf(value.toScalarType());
    }
    dtypes >>= 1;
  }
  return types;
}

// The arguments must outlive it.
class Call final : public host::Host {
 public:
  template <class... Unboxed>
  explicit Call(std::in_place_t /*tag*/, const Unboxed&... each) {
    arguments = described_;
    (Add(each), ...);
  }

  Call(Values values, uint64_t dtypes) {
    arguments = described_;
    for (const IValue& value : values) {
      (dtypes >> count_ & 1) != 0 && value.isInt() ? Add(value.toScalarType()) : Add(value);
    }
  }

  // False if a tracer, a transform or a subclass must see each operation.
  bool IsPlain() const {
    if (c10::impl::TorchDispatchModeTLS::stack_len() > 0 ||
        c10::impl::tls_is_dispatch_key_included(DispatchKey::FuncTorchDynamicLayerBackMode)) {
      return false;
    }
    return std::all_of(tensors_, tensors_ + count_, [](const at::Tensor* x) {
      return x == nullptr || (IsReadable(*x) && !x->_fw_grad(0).defined());
    });
  }

  // The arguments that require a gradient, as bits.
  uint32_t Differentiated() const {
    uint32_t bits = 0;
    for (size_t i = 0; i < count_; ++i) {
      bits |= uint32_t{described_[i].kind == Argument::kTensor && described_[i].requires_grad} << i;
    }
    return bits;
  }

  void* NewResult(size_t slot, host::Dtype dtype, size_t rank, const int64_t* sizes,
                  const int64_t* strides) override {
    if (results.size() <= slot) results.resize(slot + 1);
    results[slot] =
        at::detail::empty_strided_cpu({sizes, rank}, {strides, rank}, kScalarTypes[dtype]);
    return results[slot].mutable_data_ptr();
  }

  void* Writable(size_t argument) override { return tensors_[argument]->mutable_data_ptr(); }

  void* Resize(size_t argument, size_t rank, const int64_t* sizes) override {
    return tensors_[argument]->resize_({sizes, rank}).mutable_data_ptr();
  }

  // As `random_` draws an int64, which is what the other host does.
  uint64_t DrawSeed() override {
    auto* const generator = at::get_generator_or_default<at::CPUGeneratorImpl>(
        generator_, at::detail::getDefaultCPUGenerator());
    const std::lock_guard lock(generator->mutex_);
    return generator->random64() & INT64_MAX;
  }

  c10::SmallVector<at::Tensor, 4> results;

 private:
  // By host::Dtype.
  static constexpr std::array kScalarTypes = {at::ScalarType::Undefined,
                                              at::kBFloat16,
                                              at::kHalf,
                                              at::kFloat,
                                              at::kDouble,
                                              at::kBool,
                                              at::kInt,
                                              at::kLong};

  static host::Dtype DtypeOf(at::ScalarType type) {
    const auto* const found = std::find(kScalarTypes.begin(), kScalarTypes.end(), type);
    return static_cast<host::Dtype>((found - kScalarTypes.begin()) % kScalarTypes.size());
  }

  // Whether its memory holds its values, and no subclass or transform wraps it.
  static bool IsReadable(const at::Tensor& x) {
    constexpr DispatchKeySet kUsual({DispatchKey::CPU, DispatchKey::AutogradCPU,
                                     DispatchKey::AutocastCPU, DispatchKey::ADInplaceOrView});
    return (x.key_set() | kUsual) == kUsual && x.has_storage();
  }

  Argument& Next(Argument::Kind kind, const at::Tensor* tensor = nullptr) {
    tensors_[count_] = tensor;
    described_[count_].kind = kind;
    return described_[count_++];
  }

  void Add(Argument::Kind kind, const at::Tensor* tensor = nullptr) { Next(kind, tensor); }
  void Add(bool value) { Add(int64_t{value}); }
  void Add(int64_t value) { Next(Argument::kInteger).integer = value; }
  void Add(double value) { Next(Argument::kReal).real = value; }
  void Add(at::ScalarType type) { Next(Argument::kDtype).dtype = DtypeOf(type); }

  void Add(std::string_view text) {
    Argument& to = Next(Argument::kText);
    to.data = text.data();
    to.rank = text.size();
  }

  void Add(const c10::SymInt& value) {
    const std::optional<int64_t> known = value.maybe_as_int();
    known ? Add(*known) : Add(Argument::kUnreadable);
  }

  void Add(const at::Scalar& value) {
    if (value.isComplex() || value.isSymbolic()) return Add(Argument::kUnreadable);
    Add(value.toDouble());
  }

  void Add(at::IntArrayRef list) {
    if (list.size() > host::kMostAxes) return Add(Argument::kUnreadable);
    Argument& to = Next(Argument::kIntegers);
    to.rank = list.size();
    std::copy(list.begin(), list.end(), to.sizes);
  }

  void Add(c10::SymIntArrayRef list) {
    Add(c10::asIntArrayRefSlowOpt(list), Argument::kUnreadable);
  }
  void Add(at::OptionalIntArrayRef list) { list ? Add(*list) : Add(Argument::kNone); }

  template <class T>
  void Add(const std::optional<T>& value, Argument::Kind otherwise = Argument::kNone) {
    value ? Add(*value) : Add(otherwise);
  }

  void Add(const at::Tensor& x) {
    if (!x.defined()) return Add(Argument::kNone);
    if (!IsReadable(x) || x.sizes().size() > host::kMostAxes) return Add(Argument::kUnreadable, &x);
    if (IsNumber(x)) return Add(x.item());
    Argument& to = Next(Argument::kTensor, &x);
    to.dtype = DtypeOf(x.scalar_type());
    to.requires_grad = x.requires_grad();
    to.data = x.const_data_ptr();
    const at::IntArrayRef sizes = x.sizes(), strides = x.strides();
    to.rank = sizes.size();
    for (size_t i = 0; i < to.rank; ++i) {
      to.sizes[i] = sizes[i];
      to.strides[i] = strides[i];
    }
  }

  void Add(const IValue& value) {
    if (value.isTensor()) return Add(value.toTensor());
    if (value.isNone()) return Add(Argument::kNone);
    if (value.isInt()) return Add(value.toInt());
    if (value.isBool()) return Add(value.toBool());
    if (value.isDouble()) return Add(value.toDouble());
    if (value.isString()) return Add(std::string_view(value.toStringRef()));
    if (value.isGenerator() && value.toGenerator().defined()) generator_ = value.toGenerator();
    if (!value.isList()) return Add(Argument::kUnreadable);
    c10::SmallVector<int64_t, host::kMostAxes> list;
    for (const IValue& each : value.toListRef()) {
      if (!each.isInt() && !each.isBool()) return Add(Argument::kUnreadable);
      list.push_back(each.isInt() ? each.toInt() : int64_t{each.toBool()});
    }
    Add(at::IntArrayRef(list));
  }

  size_t count_ = 0;
  Argument described_[host::kMostArguments];
  const at::Tensor* tensors_[host::kMostArguments];
  std::optional<at::Generator> generator_;
};

}  // namespace softhalf::bridge

#endif  // SOFTHALF_TORCH_BRIDGE_CALL_H_
