#include "dispatch/tensor.h"

#include <utility>

#include "error.h"
#include "unaligned_gemm.h"

namespace softhalf::python::dispatch {
namespace {

using aten::GetAbi;

// PyTorch's kernel then meets the same trouble, and reports it in its own words.
void Try(int32_t status) { Require(status == 0, "PyTorch", "could not provide a tensor's memory"); }

aten::Handle Adopt(const AtTensor& result) {
  // An undefined tensor holds no reference, so it can simply be overwritten.
  aten::Handle handle = nullptr;
  if (GetAbi().aoti_torch_new_uninitialized_tensor(&handle) != 0) throw std::bad_alloc();
  reinterpret_cast<AtTensor*>(handle)->implementation = result.implementation;
  return handle;
}

// Stands in for c10::SymIntArrayRef. A SymInt that holds a plain size has the bits of that size.
struct Sizes {
  const int64_t* data;
  size_t count;
};

AtTensor (*reshape)(const AtTensor&, Sizes) = nullptr;
AtTensor (*expand)(const AtTensor&, Sizes, bool) = nullptr;
AtTensor (*unsafe_view)(const AtTensor&, Sizes) = nullptr;
const void* (*python_dispatcher)() = nullptr;

template <class Function>
void Load(Function*& function, const char* symbol) {
  function = reinterpret_cast<Function*>(aten::Find(symbol));
}

}  // namespace

void LoadTensorOperators() {
  Load(reshape, "_ZN2at4_ops7reshape4callERKNS_6TensorEN3c108ArrayRefINS5_6SymIntEEE");
  Load(expand, "_ZN2at4_ops6expand4callERKNS_6TensorEN3c108ArrayRefINS5_6SymIntEEEb");
  Load(unsafe_view, "_ZN2at4_ops12_unsafe_view4callERKNS_6TensorEN3c108ArrayRefINS5_6SymIntEEE");
  Load(python_dispatcher, "_ZN3c104impl19PythonDispatcherTLS9get_stateEv");
}

// Symbolic sizes work only under PyTorch's Python dispatcher.
bool MayHaveSymbolicSizes() { return python_dispatcher() != nullptr; }

Tensor::Tensor(const AtTensor& result) : handle_(Adopt(result)) {}

Tensor::Tensor(aten::Handle handle, Access access) : handle_(handle) {
  if (access == kPassOn) return;
  const aten::Abi& abi = GetAbi();
  int32_t type = -1;
  abi.aoti_torch_get_dtype(handle, &type);
  if (type != abi.bf16 && type != abi.fp16 && type != abi.fp32) return;
  int64_t rank = 0;
  if (abi.aoti_torch_get_dim(handle, &rank) != 0 ||
      abi.aoti_torch_get_sizes(handle, &sizes_) != 0 ||
      abi.aoti_torch_get_strides(handle, &strides_) != 0) {
    return;
  }
  rank_ = static_cast<size_t>(rank);
  dtype_ = type == abi.bf16 ? SOFTHALF_BF16 : type == abi.fp16 ? SOFTHALF_FP16 : SOFTHALF_FP32;
}

Tensor Tensor::Empty(softhalf_dtype dtype, size_t rank, const int64_t* sizes, const Axes& order) {
  Axes strides = {};
  int64_t step = 1;
  for (size_t i = rank; i-- > 0;) {
    const int64_t axis = order[i];
    strides[axis] = step;
    Require(!__builtin_mul_overflow(step, sizes[axis] > 1 ? sizes[axis] : 1, &step), "the result",
            "is too large");
  }
  const aten::Abi& abi = GetAbi();
  const int32_t type = dtype == SOFTHALF_BF16   ? abi.bf16
                       : dtype == SOFTHALF_FP16 ? abi.fp16
                                                : abi.fp32;
  aten::Handle handle = nullptr;
  Try(abi.aoti_torch_empty_strided(static_cast<int64_t>(rank), sizes, strides.data(), type, abi.cpu,
                                   0, &handle));
  return Tensor(handle);
}

bool Tensor::IsDefined() const {
  bool is_defined = true;
  GetAbi().aoti_torch_is_defined(handle_.get(), &is_defined);
  return is_defined;
}

bool Tensor::IsStrided() const {
  int32_t layout = -1;
  GetAbi().aoti_torch_get_layout(handle_.get(), &layout);
  return layout == GetAbi().strided;
}

size_t Tensor::count() const {
  size_t count = 1;
  for (size_t axis = 0; axis < rank_; ++axis) count *= size(axis);
  return count;
}

const void* Tensor::data() const {
  const void* data = nullptr;
  Try(GetAbi().torch_get_const_data_ptr(handle_.get(), &data));
  return data;
}

void* Tensor::mutable_data() const {
  void* data = nullptr;
  Try(GetAbi().torch_get_mutable_data_ptr(handle_.get(), &data));
  return data;
}

Tensor::Axes Tensor::Order() const {
  Require(rank_ <= kMostAxes, "an operand", "has too many axes");
  if (IsDense(kRowMajor)) return kRowMajor;
  // An insertion sort, in which an axis that is broadcast keeps its place.
  Axes order = kRowMajor;
  for (size_t next = 1; next < rank_; ++next) {
    for (size_t moving = next, other = next; other-- > 0;) {
      const int64_t own = strides_[order[moving]], slower = strides_[order[other]];
      if (own == 0 || slower == 0) continue;
      if (slower >= own) break;
      std::swap(order[other], order[moving]);
      moving = other;
    }
  }
  return order;
}

bool Tensor::IsDense(const Axes& order) const {
  int64_t step = 1;
  for (size_t i = rank_; i-- > 0; step *= sizes_[order[i]]) {
    if (sizes_[order[i]] != 1 && strides_[order[i]] != step) return false;
  }
  return true;
}

void Tensor::MakeDense(const Axes& order) {
  if (IsDense(order) && IsAligned(data(), dtype_)) return;
  Tensor copy = EmptyLike(order);
  Try(GetAbi().aoti_torch_copy_(copy.handle_.get(), handle_.get(), 0));
  *this = std::move(copy);
}

void Tensor::MakeAligned() {
  if (!IsAligned(data(), dtype_)) MakeDense(Order());
}

Tensor Tensor::Reshape(size_t rank, const int64_t* sizes) const {
  return Tensor(reshape(at(), {sizes, rank}));
}

Tensor Tensor::Expand(size_t rank, const int64_t* sizes) const {
  return Tensor(expand(at(), {sizes, rank}, false));
}

Tensor Tensor::UnsafeView(size_t rank, const int64_t* sizes) const {
  return Tensor(unsafe_view(at(), {sizes, rank}));
}

}  // namespace softhalf::python::dispatch
