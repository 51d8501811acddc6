// From a call's buffers and checked operands to the tensors of kernels.
#ifndef SOFTHALF_GPU_BUFFERS_H_
#define SOFTHALF_GPU_BUFFERS_H_

#include "core/op.h"
#include "gpu/driver.h"

namespace softhalf::gpu {

constexpr size_t kMostOperands = 8;

// Applies the CPU's rules for buffers and those of a device, and makes a tensor of each buffer. One
// that is not used is absent.
softhalf_status Bind(softhalf_gpu* gpu, Operand* operands, const DeviceTexts* texts,
                     const softhalf_gpu_buffer* buffers, Tensor* tensors, size_t count);

// For a size or a stride of a bound operand.
constexpr uint32_t Narrow(size_t size) { return static_cast<uint32_t>(size); }

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_BUFFERS_H_
