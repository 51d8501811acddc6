// A CPU tensor as the dispatcher hands it to a native kernel. Nothing here needs the GIL.
#ifndef SOFTHALF_PYTHON_DISPATCH_TENSOR_H_
#define SOFTHALF_PYTHON_DISPATCH_TENSOR_H_

#include <array>
#include <memory>

#include "aten.h"
#include "softhalf/layout.h"

namespace softhalf::python::dispatch {

// Stands in for at::Tensor in calls of PyTorch's own kernels. That is one pointer, in a class whose
// destructor makes the C++ ABI pass it through memory. This one does not own what it points to.
struct AtTensor {
  void* implementation;
  ~AtTensor() {}  // NOLINT(modernize-use-equals-default): must not be trivial
};

// Finds the C++ functions of PyTorch that this file calls. It needs the GIL.
void LoadTensorOperators();

// Whether a tracer may have given tensors symbolic sizes. To inspect one would fix its sizes.
bool MayHaveSymbolicSizes();

class Tensor {
 public:
  // Kernels leave tensors of a higher rank to PyTorch.
  static constexpr size_t kMostAxes = 8;
  using Axes = std::array<int64_t, kMostAxes>;

  // A tensor that is being traced may have no sizes to ask for, and can only be passed on.
  enum Access { kInspect, kPassOn };

  // Each takes ownership.
  explicit Tensor(aten::Handle handle, Access access = kInspect);
  explicit Tensor(const AtTensor& result);
  // Dense. `order` lists the axes from the slowest to the fastest.
  static Tensor Empty(softhalf_dtype dtype, size_t rank, const int64_t* sizes, const Axes& order);
  static constexpr Axes kRowMajor = {0, 1, 2, 3, 4, 5, 6, 7};

  bool IsDefined() const;
  bool IsStrided() const;
  // SOFTHALF_NONE for all but bf16, fp16 and fp32.
  softhalf_dtype dtype() const { return dtype_; }
  bool Has16Bits() const { return dtype_ == SOFTHALF_BF16 || dtype_ == SOFTHALF_FP16; }
  size_t rank() const { return rank_; }
  const int64_t* sizes() const { return sizes_; }
  size_t size(size_t axis) const { return static_cast<size_t>(sizes_[axis]); }
  size_t stride(size_t axis) const { return static_cast<size_t>(strides_[axis]); }
  size_t count() const;
  const void* data() const;
  void* mutable_data() const;
  const AtTensor& at() const { return *reinterpret_cast<const AtTensor*>(handle_.get()); }
  aten::Slot Release() { return reinterpret_cast<aten::Slot>(handle_.release()); }

  // The order of the axes in memory, which PyTorch's results inherit.
  Axes Order() const;
  bool IsDense(const Axes& order) const;
  Tensor EmptyLike(const Axes& order) const { return Empty(dtype_, rank_, sizes_, order); }
  // Replaces the tensor with a dense copy, unless it is aligned, and dense in that order.
  void MakeDense(const Axes& order);
  // The same, unless it is aligned to its element size.
  void MakeAligned();

  // PyTorch's operators of these names, through the dispatcher, so that autograd records them.
  Tensor Reshape(size_t rank, const int64_t* sizes) const;
  Tensor Expand(size_t rank, const int64_t* sizes) const;
  // Autograd does not take the result for a view, so this tensor must have no other use.
  Tensor UnsafeView(size_t rank, const int64_t* sizes) const;

 private:
  struct Deleter {
    void operator()(aten::Handle handle) const {
      aten::GetAbi().aoti_torch_delete_tensor_object(handle);
    }
  };

  std::unique_ptr<aten::OpaqueTensor, Deleter> handle_;
  softhalf_dtype dtype_ = SOFTHALF_NONE;
  size_t rank_ = 0;
  const int64_t *sizes_ = nullptr, *strides_ = nullptr;
};

}  // namespace softhalf::python::dispatch

#endif  // SOFTHALF_PYTHON_DISPATCH_TENSOR_H_
