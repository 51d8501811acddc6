// What passes between the kernels of softhalf._native and a host, which takes calls from PyTorch's
// dispatcher. There are two hosts: bridge.cc, and one on Python objects.
//
// The two sides may come from different compilers, so no container crosses here.
#ifndef SOFTHALF_TORCH_BRIDGE_HOST_H_
#define SOFTHALF_TORCH_BRIDGE_HOST_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace softhalf::host {

inline constexpr size_t kMostAxes = 8, kMostArguments = 16;

// Numbered as softhalf_dtype is.
enum Dtype : int32_t { kOtherDtype, kBf16, kFp16, kFp32, kFp64, kBool, kInt32, kInt64 };

// One argument of an operator. Only the members that its kind names are set.
struct Argument {
  enum Kind : int32_t {
    kNone,     // also an undefined tensor
    kTensor,   // strided, on the CPU, with memory: dtype, rank, sizes, strides, data, requires_grad
    kInteger,  // or a bool: integer
    kReal,     // real
    kIntegers,  // or bools: rank, sizes
    kText,      // data, and its length in rank
    kDtype,     // dtype
    kUnreadable
  };

  Kind kind;
  Dtype dtype;
  bool requires_grad;
  int64_t integer;
  double real;
  const void* data;
  size_t rank;
  int64_t sizes[kMostAxes], strides[kMostAxes];
};

// One call. What a method throws passes through the kernel.
class Host {
 public:
  // Allocates result number `slot`. Those beyond the operator's own are kept for its backward pass.
  virtual void* NewResult(size_t slot, Dtype dtype, size_t rank, const int64_t* sizes,
                          const int64_t* strides) = 0;
  // The memory of a tensor argument, to be written.
  virtual void* Writable(size_t argument) = 0;
  // The same, after an empty one has been made row-major with these sizes.
  virtual void* Resize(size_t argument, size_t rank, const int64_t* sizes) = 0;
  // 63 bits from the call's generator, or from PyTorch's default one.
  virtual uint64_t DrawSeed() = 0;

  const Argument* arguments = nullptr;
  // Bit i is set if argument i of the forward pass needs a gradient.
  uint32_t needs = 0;

 protected:
  ~Host() = default;
};

// The types among a call's tensors and dtype arguments, as bits. Every call has kAnyType.
enum Types : uint32_t { kAnyType = 1, kHalf = 2, kSingle = 4, kOtherFloat = 8, kComplex = 16 };
inline constexpr uint32_t kReal = kAnyType | kHalf | kSingle | kOtherFloat;

// Unless it is kDone, a kernel has written to no argument.
enum Outcome : int32_t {
  kDone,
  kPassed,  // PyTorch's kernel has no work, or only calls other operators
  kExact,   // PyTorch's kernel is exact for these arguments
  kRefused  // on to the route's Python function if it has one, and otherwise to PyTorch's kernel
};

// What a backward pass gets of the tensor arguments. It follows PyTorch's own, so that a program
// may overwrite what it could before.
enum Saves : int32_t { kOperands, kCopies, kNoOperands };

// The way of one overload at one dispatch key.
struct Route {
  // Counts a call that PyTorch's kernel ran.
  void CountLeft(uint32_t types, Outcome outcome) {
    if (outcome == kPassed) return;
    const bool is_taken = (types & takes) != 0;
    const bool has_reason = is_taken && outcome == kRefused && !has_function;  // and is counted
    if ((types & kHalf) != 0 && !has_reason) Count(half);
    if (!is_taken) Count(other_types);
    if ((types & ~(outcome == kExact ? kReal : exact_types)) != 0) Count(inexact);
  }
  static void Count(std::atomic<uint64_t>& calls) { calls.fetch_add(1, std::memory_order_relaxed); }

  // Each may be null. The arguments of `backward` are the gradients of the results, what `forward`
  // kept, and those of `forward`. Its result i is the gradient of argument i of `forward`.
  Outcome (*forward)(Route&, Host&) = nullptr;
  Outcome (*backward)(Route&, Host&) = nullptr;
  uint32_t takes = 0;  // the types that lead to the kernel or the function
  bool has_function = false;
  bool is_above_autograd = false;
  uint32_t exact_types = kAnyType;  // for which PyTorch's kernel has the same bits everywhere
  Saves saves = kOperands;
  int32_t first_output = -1;  // the argument that takes result 0, in place or as out=

  std::atomic<uint64_t> routed = 0, half = 0, other_types = 0, inexact = 0;
};

}  // namespace softhalf::host

#endif  // SOFTHALF_TORCH_BRIDGE_HOST_H_
