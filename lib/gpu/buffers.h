// From a call's buffers and checked operands to the tensors of kernels.
#ifndef SOFTHALF_GPU_BUFFERS_H_
#define SOFTHALF_GPU_BUFFERS_H_

#include "core/op.h"
#include "gpu/driver.h"

namespace softhalf::gpu {

constexpr size_t kMostOperands = 12;

// Kernels index in 32 bits, which old GPUs do much faster than in 64.
constexpr size_t kMostElements = INT32_MAX;
constexpr softhalf_status kTooManyElements = {
    SOFTHALF_TOO_LARGE, SOFTHALF_TEXT("gpu: the call would have to count to 2^31 or beyond")};

// Applies the CPU's rules for buffers and those of a device, and makes a tensor of each buffer. One
// that is not used is absent.
softhalf_status Bind(softhalf_gpu* gpu, Operand* operands, const DeviceTexts* texts,
                     const softhalf_gpu_buffer* buffers, Tensor* tensors, size_t count);

// For a size or a stride of a bound operand.
constexpr uint32_t Narrow(uint64_t size) { return static_cast<uint32_t>(size); }

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_BUFFERS_H_
