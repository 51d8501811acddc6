// CUDA tensors go to the GPU port's form of the same kernel, on PyTorch's current stream.
#ifndef SOFTHALF_PYTHON_CUDA_H_
#define SOFTHALF_PYTHON_CUDA_H_

#include <map>
#include <type_traits>
#include <utility>

#include "error.h"
#include "softhalf/cuda.h"

namespace softhalf::python::cuda {

// Null if the GPU port lacks that kernel.
template <auto kKernel>
inline constexpr auto kTwin = nullptr;

#define SOFTHALF_TWIN(name) \
  template <>               \
  inline constexpr auto kTwin<softhalf_##name> = softhalf_gpu_##name
#define SOFTHALF_TWINS(name) \
  SOFTHALF_TWIN(name);       \
  SOFTHALF_TWIN(name##_backward)

SOFTHALF_TWIN(add);
SOFTHALF_TWIN(column_sums);
SOFTHALF_TWIN(convert);
SOFTHALF_TWIN(count_non_finite);
SOFTHALF_TWIN(cross_entropy);
SOFTHALF_TWIN(gemm);
SOFTHALF_TWIN(gemm_activation);
SOFTHALF_TWIN(multiply);
SOFTHALF_TWIN(optimizer_step);
SOFTHALF_TWIN(row_sums);
SOFTHALF_TWIN(scan_fp16_range);
SOFTHALF_TWIN(sum_squares);
SOFTHALF_TWINS(activation);
SOFTHALF_TWINS(embedding);
SOFTHALF_TWINS(layer_norm);
SOFTHALF_TWINS(log_softmax);
SOFTHALF_TWINS(rms_norm);
SOFTHALF_TWINS(softmax);

// A handle serves one thread at a time, so its user holds the GIL. Handles are never destroyed:
// PyTorch never destroys its streams, and the driver may be gone when this module is.
inline softhalf_gpu* Handle(int device, void* stream) {
  static std::map<std::pair<int, void*>, softhalf_gpu*> handles;
  softhalf_gpu*& gpu = handles[{device, stream}];
  if (gpu == nullptr) {
    Check(softhalf_cuda_create(device, static_cast<CUstream_st*>(stream), nullptr, &gpu));
  }
  return gpu;
}

template <class Parameter, class Argument>
Parameter As(Argument argument) {
  if constexpr (std::is_same_v<Parameter, softhalf_gpu_buffer>) {
    return softhalf_gpu_at(argument, 0);
  } else {
    return argument;
  }
}

// Takes the arguments of the CPU kernel, with device pointers.
template <class... Parameters, class... Arguments>
void Enqueue(softhalf_status (*twin)(softhalf_gpu*, Parameters...), softhalf_gpu* gpu,
             Arguments... arguments) {
  Check(twin(gpu, As<Parameters>(arguments)...));
}

template <class... Arguments>
void Enqueue(std::nullptr_t /*twin*/, softhalf_gpu* /*gpu*/, Arguments... /*arguments*/) {
  throw Error("device", "this kernel runs on the CPU only");
}

}  // namespace softhalf::python::cuda

#endif  // SOFTHALF_PYTHON_CUDA_H_
