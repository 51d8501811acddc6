// Kernels that the dispatcher calls without Python, for the operators that a decoder calls hundreds
// of times for each token. There, a trip through Python costs 5% of the time, in fp32 models too.
#ifndef SOFTHALF_PYTHON_DISPATCH_KERNEL_H_
#define SOFTHALF_PYTHON_DISPATCH_KERNEL_H_

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "dispatch/tensor.h"
#include "error.h"
#include "workspace.h"

namespace softhalf::python::dispatch {

// What became of the calls of one operator.
class Tally {
 public:
  void CountRouted() { routed_.fetch_add(1, std::memory_order_relaxed); }
  void CountOtherType() { other_types_.fetch_add(1, std::memory_order_relaxed); }
  void CountRefused(const char* reason) {
    const std::lock_guard lock(mutex_);
    ++refused_[reason];
  }

  size_t routed() const { return routed_; }
  size_t other_types() const { return other_types_; }
  std::map<std::string, size_t> refused() const {
    const std::lock_guard lock(mutex_);
    return refused_;
  }
  void Reset() {
    const std::lock_guard lock(mutex_);
    routed_ = other_types_ = 0;
    refused_.clear();
  }

 private:
  std::atomic<size_t> routed_ = 0, other_types_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, size_t> refused_;
};

struct Kernel {
  const char* name;
  aten::BoxedKernel* boxed;
  // PyTorch's own kernel is called as a C++ function, such as at::cpu::mm. That goes round the
  // dispatcher, and unlike the C ABI, it lets errors through as they are.
  const char* stock_symbol;
  void* stock = nullptr;
  Tally tally = {};

  template <class Result, class... Arguments>
  Result CallStock(Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(stock)(arguments...);
  }

  // Runs `ours` if the first argument has 16 bits. False if the call is left to PyTorch.
  template <class Ours>
  bool Try(const Tensor& first, const Ours& ours) {
    if (!first.Has16Bits()) {
      tally.CountOtherType();
      return false;
    }
    try {
      softhalf_context context = softhalf_context_defaults();
      aten::LendThreads(context);
      LendWorkspace(context);
      ours(&context);
    } catch (const Error& refusal) {
      tally.CountRefused(refusal.what());
      return false;
    }
    tally.CountRouted();
    return true;
  }
};

extern Kernel mm, linear, silu, attention, attention_backward;

// With a CPU kernel for linear, PyTorch would want one for its gradient too. This keeps autograd
// recording the operators that linear is made of.
aten::BoxedKernel LinearUnderAutograd;

inline Tensor TakeTensor(aten::Slot slot, Tensor::Access access = Tensor::kInspect) {
  return Tensor(reinterpret_cast<aten::Handle>(slot), access);  // NOLINT(performance-no-int-to-ptr)
}

inline std::optional<aten::Slot> TakeOptional(aten::Slot slot) {
  if (slot == 0) return std::nullopt;
  auto* const box = reinterpret_cast<aten::Slot*>(slot);  // NOLINT(performance-no-int-to-ptr)
  const aten::Slot value = *box;
  aten::GetAbi().torch_delete_stable_ivalue(box);
  return value;
}

inline std::optional<Tensor> TakeOptionalTensor(aten::Slot slot,
                                                Tensor::Access access = Tensor::kInspect) {
  const std::optional<aten::Slot> content = TakeOptional(slot);
  if (!content) return std::nullopt;
  Tensor tensor = TakeTensor(*content, access);
  if (!tensor.IsDefined()) return std::nullopt;  // as autograd saves None
  return tensor;
}

using OptionalAtTensor = std::optional<AtTensor>;

inline OptionalAtTensor ForStock(const std::optional<Tensor>& tensor) {
  return tensor ? OptionalAtTensor(tensor->at()) : std::nullopt;
}

}  // namespace softhalf::python::dispatch

#endif  // SOFTHALF_PYTHON_DISPATCH_KERNEL_H_
