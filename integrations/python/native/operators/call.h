// One call of a kernel from PyTorch: its results, its scratch memory and its threads.
#ifndef SOFTHALF_PYTHON_OPERATORS_CALL_H_
#define SOFTHALF_PYTHON_OPERATORS_CALL_H_

#include <memory>
#include <utility>
#include <vector>

#include "host.h"
#include "operators/tensor.h"
#include "softhalf/softhalf.h"

namespace softhalf::python::operators {

using host::kDone, host::kExact, host::kPassed, host::kRefused;
using host::Outcome;

class Call {
 public:
  // A `first_output` of -1 makes new results.
  Call(host::Host& host, int32_t first_output) : host_(host), first_output_(first_output) {}

  const host::Argument& argument(size_t index) const { return host_.arguments[index]; }
  // A tensor argument as it lies, which may be at an odd address.
  Tensor Read(size_t index) const;
  // The same, for the kernel to update.
  Tensor Update(size_t index);
  // An argument that is a number, as an fp32 tensor of rank 0.
  Tensor Number(double value);

  // The operator's next result: a new tensor, or else the caller's, in its own layout.
  Tensor Result(softhalf_dtype dtype, const Sizes& shape, const Order& order = kRowMajor);
  Tensor ResultLike(const Tensor& x, const Order& order = kRowMajor) {
    return Result(x.dtype, x.shape(), order);
  }
  bool MakesNewResults() const { return first_output_ < 0; }
  void SkipResult() { ++results_; }

  // Whether a backward pass will follow. It gets all results beyond the operator's own.
  bool IsRecorded() const { return host_.needs != 0; }
  // In that pass, the gradient of x, which was argument `index`. Absent if nobody needs it.
  Tensor Gradient(size_t index, const Tensor& x, const Order& order = kRowMajor);

  // Each of these lives as long as the call.
  char* Allocate(size_t bytes);
  Tensor Scratch(softhalf_dtype dtype, const Sizes& shape, const Order& order = kRowMajor);
  // Each gives x itself if that will do, and otherwise a copy.
  Tensor Aligned(const Tensor& x);
  Tensor Dense(const Tensor& x, const Order& order = kRowMajor);
  Tensor Merged(const Tensor& x, size_t first, size_t end);
  // A dense tensor to write in place of `result`. Finish() copies it there.
  Tensor Staged(const Tensor& result, const Order& order = kRowMajor);

  void Copy(const Tensor& from, const Tensor& to);
  // A new key for the generator, from PyTorch's.
  softhalf_counter Draw() { return {host_.DrawSeed(), 0, 0, 0}; }
  const softhalf_context& context();
  // The same, or null for work that is too small to gain from threads or a workspace.
  const softhalf_context* ContextFor(const Tensor& x) {
    constexpr size_t kSmall = 1024;
    return x.count() > kSmall ? &context() : nullptr;
  }
  template <class Function, class Args, class... Buffers>
  void Run(Function* function, const Args& args, Buffers... buffers) {
    Check(function(&context(), &args, buffers...));
  }
  void Finish();

 private:
  Tensor New(size_t slot, Tensor x);
  Tensor WrittenInPlace(const Tensor& x);

  host::Host& host_;
  const int32_t first_output_;
  size_t results_ = 0, numbers_ = 0;
  float number_[host::kMostArguments];
  softhalf_context context_ = {};
  std::vector<std::unique_ptr<char[]>> memory_;
  std::vector<std::pair<Tensor, Tensor>> staged_;
};

// A Scalar that PyTorch would convert to fp32 without complaint.
float ToFloat(double value);

}  // namespace softhalf::python::operators

#endif  // SOFTHALF_PYTHON_OPERATORS_CALL_H_
