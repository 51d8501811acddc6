// Copies B into groups of 32 columns, each row after row, with the last group padded by zeros.
#include "loops/tasks.h"
#include "ops/gemm/op.h"
#include "simd/panels.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

template <size_t kSize>
void PackGroup(const softhalf_layout& layout, const char* first, size_t cols, char* group) {
  const size_t row_bytes = layout.row_stride * kSize;
  const size_t col_bytes = layout.col_stride * kSize;
  const size_t rows = layout.rows;
  if (cols < kGroupLines) __builtin_memset(group, 0, rows * kGroupLines * kSize);
  if (col_bytes == kSize) {
    for (size_t k = 0; k < rows; ++k) {
      __builtin_memcpy(group + k * kGroupLines * kSize, first + k * row_bytes, cols * kSize);
    }
    return;
  }
  // In slabs, so that the lines being written stay in the first-level cache.
  constexpr size_t kSlab = 128;
  for (size_t begin = 0; begin < rows; begin += kSlab) {
    for (size_t j = 0; j < cols; ++j) {
      for (size_t k = begin; k < Min(begin + kSlab, rows); ++k) {
        __builtin_memcpy(group + (k * kGroupLines + j) * kSize,
                         first + k * row_bytes + j * col_bytes, kSize);
      }
    }
  }
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const op::PackArgs& args, const op::Pack& call) {
  const softhalf_layout& layout = *args.layout;
  const op::PackedHeader header = op::HeaderFor(layout);
  __builtin_memset(call.packed, 0, op::kPackedHeaderBytes);
  __builtin_memcpy(call.packed, &header, sizeof header);
  if (IsEmpty(layout)) return;
  void* const groups = static_cast<char*>(call.packed) + op::kPackedHeaderBytes;
  const size_t per_matrix = DivideUp(layout.cols, kGroupLines);
  const size_t count = layout.batch * per_matrix;
  const size_t group_size = layout.rows * kGroupLines;
  const size_t tasks = TaskCount(context.threads, count, DivideUp(kElementsPerTask, group_size));
  const auto pack = layout.dtype == SOFTHALF_FP32 ? PackGroup<4> : PackGroup<2>;
  RunTasks(context, tasks, [&](size_t task) {
    const Range range = Partition(count, tasks, task);
    for (size_t i = range.begin; i < range.end; ++i) {
      const size_t col = i % per_matrix * kGroupLines;
      const size_t offset = i / per_matrix * layout.batch_stride + col * layout.col_stride;
      pack(layout, At(layout.dtype, call.b, offset), Min(layout.cols - col, kGroupLines),
           At(layout.dtype, groups, i * group_size));
    }
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
