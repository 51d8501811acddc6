// Kernels that the dispatcher calls without Python, for the operators that a decoder calls hundreds
// of times for each token. There, a trip through Python costs 5% of the time, in fp32 models too.
#ifndef SOFTHALF_PYTHON_DISPATCH_KERNEL_H_
#define SOFTHALF_PYTHON_DISPATCH_KERNEL_H_

#include <atomic>
#include <map>
#include <mutex>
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
  // PyTorch's own kernel is called as the C++ function at::cpu::<name>. That goes round the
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
    if (first.dtype() != SOFTHALF_BF16 && first.dtype() != SOFTHALF_FP16) {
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

extern Kernel mm, silu, attention, attention_backward;

inline Tensor TakeTensor(aten::Slot slot) {
  return Tensor(reinterpret_cast<aten::Handle>(slot));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace softhalf::python::dispatch

#endif  // SOFTHALF_PYTHON_DISPATCH_KERNEL_H_
