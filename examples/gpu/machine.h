// A GPU or the CPU. Their functions take the same arguments, so one model can run on both.
#ifndef SOFTHALF_EXAMPLES_GPU_MACHINE_H_
#define SOFTHALF_EXAMPLES_GPU_MACHINE_H_

#include <memory>
#include <vector>

#include "devices.h"

struct Tensor {
  size_t count() const { return layout.batch * layout.rows * layout.cols; }
  size_t bytes() const { return count() * softhalf_dtype_size(layout.dtype); }
  Tensor transposed() const { return {softhalf_transposed(layout), buffer}; }
  // Of a row-major matrix.
  Tensor columns(size_t first, size_t cols) const {
    Tensor part = {layout,
                   {buffer.memory, buffer.offset + first * softhalf_dtype_size(layout.dtype)}};
    part.layout.cols = cols;
    return part;
  }
  void* address() const { return static_cast<char*>(buffer.memory) + buffer.offset; }

  // What the functions of a GPU take, and what those of the CPU do.
  operator softhalf_gpu_buffer() const { return buffer; }
  operator void*() const { return address(); }
  operator float*() const { return static_cast<float*>(address()); }

  softhalf_layout layout;
  softhalf_gpu_buffer buffer;
};

constexpr Tensor kNone = {};

// Calls softhalf_gpu_OPERATION or softhalf_OPERATION, with an argument struct and tensors.
#define RUN_ON(machine, operation, ...) \
  (machine).Run(softhalf_gpu_##operation, softhalf_##operation, __VA_ARGS__)

// Owns the memory of its tensors. Failures throw.
class Machine {
 public:
  // Null is the CPU.
  explicit Machine(softhalf_gpu* gpu) : gpu_(gpu) {}

  Tensor Zeros(const softhalf_layout& layout) {
    Tensor tensor = {layout, {}};
    if (gpu_ == nullptr) {
      memory_.emplace_back(operator new(tensor.bytes()),
                           [](void* block) { operator delete(block); });
    } else {
      devices::Require(softhalf_gpu_allocate(gpu_, tensor.bytes(), &tensor.buffer), gpu_);
      memory_.emplace_back(tensor.buffer.memory,
                           [gpu = gpu_](void* block) { softhalf_gpu_free(gpu, {block, 0}); });
    }
    tensor.buffer.memory = memory_.back().get();
    Write(tensor, std::vector<char>(tensor.bytes()));
    return tensor;
  }

  template <class T>
  void Write(const Tensor& tensor, const std::vector<T>& values) const {
    if (gpu_ == nullptr) {
      memcpy(tensor.address(), values.data(), tensor.bytes());
    } else {
      devices::Require(softhalf_gpu_upload(gpu_, values.data(), tensor.bytes(), tensor), gpu_);
    }
  }

  template <class T>
  std::vector<T> Read(const Tensor& tensor) const {
    std::vector<T> values(tensor.count());
    bytes_read_ += tensor.bytes();
    if (gpu_ == nullptr) {
      memcpy(values.data(), tensor.address(), tensor.bytes());
    } else {
      devices::Require(softhalf_gpu_finish(gpu_), gpu_);
      devices::Require(softhalf_gpu_download(gpu_, tensor, tensor.bytes(), values.data()), gpu_);
    }
    return values;
  }

  size_t bytes_read() const { return bytes_read_; }

  // Adds to a double.
  void AddSquares(const Tensor& values, const Tensor& sum) const {
    const softhalf_dtype dtype = values.layout.dtype;
    devices::Require(gpu_ != nullptr
                         ? softhalf_gpu_sum_squares(gpu_, dtype, values.count(), values, sum)
                         : softhalf_sum_squares(nullptr, dtype, values.count(), values,
                                                static_cast<double*>(sum.address())),
                     gpu_);
  }

  template <class OnGpu, class OnCpu, class Args, class... Tensors>
  void Run(OnGpu on_gpu, OnCpu on_cpu, const Args& args, const Tensors&... tensors) const {
    devices::Require(
        gpu_ != nullptr ? on_gpu(gpu_, &args, tensors...) : on_cpu(nullptr, &args, tensors...),
        gpu_);
  }

 private:
  softhalf_gpu* gpu_;
  mutable size_t bytes_read_ = 0;
  std::vector<std::shared_ptr<void>> memory_;
};

#endif  // SOFTHALF_EXAMPLES_GPU_MACHINE_H_
