#include "gpu/buffers.h"

#include "gpu/handle.h"

namespace softhalf::gpu {
namespace {

bool IsOutput(const Operand& operand) { return (operand.role->traits & kOutput) != 0; }

bool IsIndexable(const Operand& operand) {
  if (operand.bytes > uint64_t{kMostElements} * softhalf_dtype_size(operand.dtype)) return false;
  const softhalf_layout* layout = operand.layout;
  return layout == nullptr || layout->batch <= kMostElements / (layout->rows * layout->cols);
}

softhalf_status CheckRegion(const Operand& operand, const DeviceTexts& texts, uint64_t offset,
                            const Region& region) {
  if (region.space == nullptr) return {SOFTHALF_BAD_VALUE, texts.foreign};
  if (IsOutput(operand) ? region.forbids_writes : region.forbids_reads)
    return {SOFTHALF_BAD_VALUE, texts.forbidden};
  if (!IsIndexable(operand)) return {SOFTHALF_TOO_LARGE, texts.too_large};
  if (offset > region.bytes || operand.bytes > region.bytes - offset ||
      offset > UINTPTR_MAX - region.start) {
    return {SOFTHALF_TOO_LARGE, texts.too_short};
  }
  return kOk;
}

// The CPU's rules, for those operands that lie in one space.
softhalf_status CheckSpace(const void* space, const Operand* operands, const Region* regions,
                           size_t count) {
  Operand inside[kMostOperands];
  const void* addresses[kMostOperands] = {};
  for (size_t i = 0; i < count; ++i) {
    inside[i] = operands[i];
    if (regions[i].space == space) {
      addresses[i] = reinterpret_cast<const void*>(regions[i].start);  // NOLINT(*-no-int-to-ptr)
    } else {
      inside[i].bytes = 0;
    }
  }
  return CheckBuffers(softhalf_context_defaults(), inside, addresses, count);
}

// OpenCL leaves it undefined to write a buffer while one that overlaps it is in use, whichever
// bytes of them are touched.
bool SharesItsBuffer(const softhalf_gpu_buffer* buffers, const Region* regions, size_t count,
                     size_t output) {
  const auto start = [&](size_t i) { return regions[i].start - buffers[i].offset; };
  for (size_t i = 0; i < count; ++i) {
    if (regions[i].space == regions[output].space && buffers[i].memory != buffers[output].memory &&
        (regions[i].is_part || regions[output].is_part) &&
        start(i) < start(output) + regions[output].bytes &&
        start(output) < start(i) + regions[i].bytes) {
      return true;
    }
  }
  return false;
}

Tensor TensorOf(const Operand& operand, const softhalf_gpu_buffer& buffer) {
  if (operand.bytes == 0) return {};
  Tensor tensor = {buffer.memory, {0, 0, static_cast<uint16_t>(operand.dtype), 0, 0, 1}};
  if (const softhalf_layout* layout = operand.layout) {
    const auto stride = [](size_t size, size_t given) { return size == 1 ? 0 : Narrow(given); };
    tensor.layout.batch_stride = stride(layout->batch, layout->batch_stride);
    tensor.layout.row_stride = stride(layout->rows, layout->row_stride);
    tensor.layout.col_stride = stride(layout->cols, layout->col_stride);
  }
  return tensor.At(buffer.offset);
}

}  // namespace

softhalf_status Bind(softhalf_gpu* gpu, Operand* operands, const DeviceTexts* texts,
                     const softhalf_gpu_buffer* buffers, Tensor* tensors, size_t count) {
  SOFTHALF_REQUIRE_HANDLE(gpu);
  // Null and unused buffers share the null space, where all that matters is which are null.
  Region regions[kMostOperands] = {};
  for (size_t i = 0; i < count; ++i) {
    const softhalf_gpu_buffer& buffer = buffers[i];
    if (buffer.memory == nullptr && (operands[i].role->traits & kNullable) != 0)
      operands[i].bytes = 0;
    regions[i].start = reinterpret_cast<uintptr_t>(buffer.memory);
    if (buffer.memory == nullptr || operands[i].bytes == 0) continue;
    regions[i] = gpu->driver->Locate(buffer.memory);
    SOFTHALF_TRY(CheckRegion(operands[i], texts[i], buffer.offset, regions[i]));
    regions[i].start += static_cast<uintptr_t>(buffer.offset);
  }
  for (size_t i = 0; i < count; ++i) {
    SOFTHALF_TRY(CheckSpace(regions[i].space, operands, regions, count));
    tensors[i] = TensorOf(operands[i], buffers[i]);
    tensors[i].is_aligned = regions[i].start % 16 == 0;
  }
  for (size_t i = 0; i < count; ++i) {
    if (IsOutput(operands[i]) && SharesItsBuffer(buffers, regions, count, i))
      return {SOFTHALF_OVERLAP, texts[i].shared};
  }
  return kOk;
}

}  // namespace softhalf::gpu
