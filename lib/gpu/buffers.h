// From a call's buffers and checked operands to the tensors of kernels.
#ifndef SOFTHALF_GPU_BUFFERS_H_
#define SOFTHALF_GPU_BUFFERS_H_

#include "check/operands.h"
#include "gpu/driver.h"

namespace softhalf::gpu {

// A caller's buffer. It is an absent tensor until it is bound, and stays one if it is not used.
struct Buffer : Tensor {
  Buffer(softhalf_gpu_buffer buffer) : Tensor{buffer.memory, {buffer.offset, GPU_NONE, 0, 0, 0}} {}

  bool is_used() const { return layout.dtype != GPU_NONE; }
};

struct BufferTexts {
  const char *foreign, *too_short, *too_large;
};

struct NamedBuffer {
  Buffer* buffer;
  BufferTexts texts;
};

#define SOFTHALF_BUFFER_TEXTS(name)                         \
  {SOFTHALF_TEXT(name ": is not memory of this device"),    \
   SOFTHALF_TEXT(name ": runs past the end of its buffer"), \
   SOFTHALF_TEXT(name ": must have, and span, fewer than 2^31 elements")}
#define SOFTHALF_NAMED(buffer) {&(buffer), SOFTHALF_BUFFER_TEXTS(#buffer)}

constexpr size_t kMostOperands = 8;

// Applies the CPU's rules for buffers and those of a device, and gives each buffer its layout.
softhalf_status Bind(softhalf_gpu* gpu, const check::Operand* operands, const NamedBuffer* buffers,
                     size_t count);

template <size_t kCount>
softhalf_status Bind(softhalf_gpu* gpu, const check::Operand (&operands)[kCount],
                     const NamedBuffer (&buffers)[kCount]) {
  static_assert(kCount <= kMostOperands);
  return Bind(gpu, operands, buffers, kCount);
}

// For a size or a stride of a bound operand.
constexpr uint32_t Narrow(size_t size) { return static_cast<uint32_t>(size); }

}  // namespace softhalf::gpu

#endif  // SOFTHALF_GPU_BUFFERS_H_
