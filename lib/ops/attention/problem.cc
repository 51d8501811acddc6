#include "ops/attention/problem.h"

namespace softhalf::SOFTHALF_LEVEL::attention {
namespace {

template <class Byte>
Rows<Byte> Select(const softhalf_heads& layout, Byte* data, HeadIndex index) {
  if (data == nullptr || layout.rows == 0 || layout.cols == 0) {
    return {nullptr, layout.dtype, layout.cols, 0};
  }
  const size_t size = softhalf_dtype_size(layout.dtype);
  const size_t offset = (layout.sequences == 1 ? 0 : index.sequence * layout.sequence_stride) +
                        (layout.heads == 1 ? 0 : index.head * layout.head_stride);
  return {data + offset * size, layout.dtype, layout.cols,
          layout.rows == 1 ? 0 : layout.row_stride * size};
}

// Drops the keys at either end that a mask hides from all queries alike.
Range WithoutPadding(const InputRows& mask, size_t keys) {
  Range range = {0, keys};
  if (mask.data == nullptr || mask.pitch != 0) return range;
  while (range.begin < range.end && mask.data[range.begin] == 0) ++range.begin;
  while (range.begin < range.end && mask.data[range.end - 1] == 0) --range.end;
  return range;
}

}  // namespace

InputRows RowsOf(const softhalf_heads& layout, const void* data, HeadIndex index) {
  return Select(layout, static_cast<const char*>(data), index);
}

OutputRows RowsOf(const softhalf_heads& layout, void* data, HeadIndex index) {
  return Select(layout, static_cast<char*>(data), index);
}

size_t Problem::Tasks(size_t threads) const {
  // Fewer multiply-adds than this do not repay waking a thread.
  constexpr size_t kProductsPerTask = size_t{1} << 18;
  const size_t per_query = (Min(k.rows, kProductsPerTask) + 1) * (q.cols + v.cols);
  return TaskCount(threads, QueryHeads() * q.rows, DivideUp(kProductsPerTask, per_query));
}

Head::Head(const Problem& problem, HeadIndex index)
    : q(RowsOf(problem.q, problem.inputs.q, index)),
      k(RowsOf(problem.k, problem.inputs.k, {index.sequence, index.head / problem.group})),
      v(RowsOf(problem.v, problem.inputs.v, {index.sequence, index.head / problem.group})),
      bias(RowsOf(problem.bias, problem.inputs.bias, index)),
      mask(RowsOf(problem.mask, problem.inputs.mask, index)),
      number(index.sequence * problem.q.heads + index.head),
      queries(problem.q.rows),
      keys(problem.k.rows),
      unpadded(WithoutPadding(mask, keys)),
      options(&problem.options),
      scale(problem.scale),
      causal(problem.causal),
      top_left(problem.top_left) {}

void Head::Hide(size_t query, Range range, float* logits, size_t stride) const {
  const char* const visible = mask.Row(query) + range.begin;
  ForEachVector(Count(range), [&](size_t first, size_t lanes) SOFTHALF_INLINE_LAMBDA {
    if (lanes == kLanes && hn::AllTrue(FloatTag(), LoadBooleans(visible, first, lanes))) return;
    for (size_t j = first; j < first + lanes; ++j) {
      float& logit = logits[j * stride];
      const uint32_t kept = 0 - uint32_t{visible[j] != 0};  // a branch would be unpredictable
      logit = spec_float((spec_bits(logit) & kept) | (SPEC_HIDDEN & ~kept));
    }
  });
}

void FillFloats(float* array, size_t count, uint32_t pattern) {
  for (size_t i = 0; i < count; i += kLanes) StoreFloats(Pattern(pattern), array + i);
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
