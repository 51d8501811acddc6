#include "operators/call.h"

#include <cfloat>
#include <cmath>
#include <cstring>

#include "torch_threads.h"
#include "unaligned_gemm.h"
#include "workspace.h"

namespace softhalf::python::operators {

static_assert(host::kMostAxes == SOFTHALF_MAX_RANK);
static_assert(int{host::kBf16} == SOFTHALF_BF16 && int{host::kInt64} == SOFTHALF_INT64);

Tensor Call::Read(size_t index) const {
  const host::Argument& given = argument(index);
  Require(given.kind == host::Argument::kTensor, "an operand",
          "is no strided tensor with at most 8 axes");
  Require(given.dtype != host::kOtherDtype && given.dtype != host::kFp64, "an operand",
          "has another type");
  Tensor x;
  x.dtype = given.dtype;
  x.rank = static_cast<uint32_t>(given.rank);
  for (size_t i = 0; i < given.rank; ++i) {
    x.sizes[i] = static_cast<size_t>(given.sizes[i]);
    x.strides[i] = static_cast<size_t>(given.strides[i]);
  }
  x.data = static_cast<char*>(const_cast<void*>(given.data));
  return x;
}

Tensor Call::WrittenInPlace(const Tensor& x) {
  const Tensor aligned = Aligned(x);
  if (aligned.data != x.data) staged_.emplace_back(aligned, x);
  return aligned;
}

Tensor Call::Update(size_t index) {
  Tensor x = Read(index);
  x.data = static_cast<char*>(host_.Writable(index));
  return WrittenInPlace(x);
}

Tensor Call::Number(double value) {
  Tensor number(SOFTHALF_FP32, {});
  number_[numbers_] = ToFloat(value);
  number.data = reinterpret_cast<char*>(&number_[numbers_++]);
  return number;
}

Tensor Call::New(size_t slot, Tensor x) {
  int64_t sizes[SOFTHALF_MAX_RANK], strides[SOFTHALF_MAX_RANK];
  std::copy(std::begin(x.sizes), std::end(x.sizes), sizes);
  std::copy(std::begin(x.strides), std::end(x.strides), strides);
  x.data = static_cast<char*>(
      host_.NewResult(slot, static_cast<host::Dtype>(x.dtype), x.rank, sizes, strides));
  return x;
}

Tensor Call::Result(softhalf_dtype dtype, const Sizes& shape, const Order& order) {
  const size_t slot = results_++;
  if (first_output_ < 0) return New(slot, Tensor(dtype, shape, order));
  const size_t index = first_output_ + slot;
  const Tensor given = Read(index);
  Require(given.dtype == dtype, "out", "has another type");
  if (given.shape() == shape) return Update(index);
  Require(given.count() == 0 && index > 0, "out", "has another shape");
  Tensor grown(dtype, shape);
  int64_t sizes[SOFTHALF_MAX_RANK];
  std::copy_n(grown.sizes, grown.rank, sizes);
  grown.data = static_cast<char*>(host_.Resize(index, grown.rank, sizes));
  return WrittenInPlace(grown);
}

Tensor Call::Gradient(size_t index, const Tensor& x, const Order& order) {
  return (host_.needs >> index & 1) != 0 ? New(index, Tensor(x.dtype, x.shape(), order)) : Tensor();
}

char* Call::Allocate(size_t bytes) {
  constexpr size_t kCacheLine = 64;
  char* const start = memory_.emplace_back(new char[bytes + kCacheLine]).get();
  return start + -reinterpret_cast<uintptr_t>(start) % kCacheLine;
}

Tensor Call::Scratch(softhalf_dtype dtype, const Sizes& shape, const Order& order) {
  Tensor x(dtype, shape, order);
  x.data = Allocate(x.SpannedBytes());
  return x;
}

Tensor Call::Aligned(const Tensor& x) {
  if (!x || IsAligned(x.data, x.dtype)) return x;
  Tensor copy = x;
  copy.data = Allocate(x.SpannedBytes());
  std::memcpy(copy.data, x.data, x.SpannedBytes());
  return copy;
}

Tensor Call::Dense(const Tensor& x, const Order& order) {
  if (x.IsDense(order)) return x;
  const Tensor copy = Scratch(x.dtype, x.shape(), order);
  Copy(Aligned(x), copy);
  return copy;
}

Tensor Call::Merged(const Tensor& x, size_t first, size_t end) {
  if (!x) return x;
  const Tensor view = x.Merged(first, end);
  return view ? view : Dense(x).Merged(first, end);
}

Tensor Call::Staged(const Tensor& result, const Order& order) {
  return staged_.emplace_back(Scratch(result.dtype, result.shape(), order), result).first;
}

void Call::Copy(const Tensor& from, const Tensor& to) {
  Run(softhalf_copy, softhalf_copy_defaults(from, to), from.data, to.data);
}

const softhalf_context& Call::context() {
  if (context_.struct_size == 0) {
    context_ = softhalf_context_defaults();
    LendTorchThreads(context_);
    LendWorkspace(context_);
  }
  return context_;
}

void Call::Finish() {
  // Backward, since a result may be staged twice: for its layout, and before that for its address.
  for (; !staged_.empty(); staged_.pop_back()) {
    const auto& [from, to] = staged_.back();
    if (IsAligned(to.data, to.dtype)) {
      Copy(from, to);
    } else {
      std::memcpy(to.data, from.data, to.SpannedBytes());  // with the gaps that Aligned() copied
    }
  }
}

float ToFloat(double value) {
  Require(!std::isfinite(value) || std::fabs(value) <= FLT_MAX, "a number", "overflows fp32");
  return static_cast<float>(value);
}

}  // namespace softhalf::python::operators
