#include "nodes/mask.h"

#include <algorithm>

namespace softhalf::ggml {
namespace {

// Each block widens its keys and values anew, which fewer queries than this would not repay.
constexpr size_t kFewestQueries = 32;
// A general block's range is the union of its queries' ranges, so a tall one wastes work.
constexpr size_t kMostGeneralQueries = 96;

// From the first key that a query sees to the last. It is plain if the mask is all 0 there.
struct Span {
  Range keys;
  bool is_plain;
};

template <class Bits>
Span SpanOf(const void* row, size_t keys, Bits minus_infinity) {
  const auto* const mask = static_cast<const Bits*>(row);
  size_t begin = 0, end = keys;
  while (end > 0 && mask[end - 1] == minus_infinity) --end;
  while (begin < end && mask[begin] == minus_infinity) ++begin;
  Bits set = 0;
  for (size_t key = begin; key < end; ++key) set |= mask[key];
  return {{begin, end}, set == 0};
}

Span SpanOf(const View& mask, size_t query) {
  const void* const row = mask.At(0, query);
  if (mask.dtype == SOFTHALF_FP32) return SpanOf<uint32_t>(row, mask.sizes[0], 0xff800000);
  return SpanOf<uint16_t>(row, mask.sizes[0], mask.dtype == SOFTHALF_FP16 ? 0xfc00 : 0xff80);
}

// How many plain spans, from `first` on, share their start and end `growth` later each.
size_t PlainRun(const std::vector<Span>& spans, size_t first, size_t growth) {
  const Range start = spans[first].keys;
  size_t count = 0;
  for (; first + count < spans.size(); ++count) {
    const Span& span = spans[first + count];
    if (!span.is_plain || span.keys.begin != start.begin) break;
    if (span.keys.end != start.end + count * growth) break;
  }
  return count;
}

MaskBlock BlockFrom(const std::vector<Span>& spans, size_t first) {
  const size_t full = PlainRun(spans, first, 0), causal = PlainRun(spans, first, 1);
  const size_t plain = std::max(full, causal), left = spans.size() - first;
  const bool is_plain = plain >= std::min(kFewestQueries, left);
  const size_t end = first + (is_plain ? plain : std::min(kMostGeneralQueries, left));
  Range keys = {0, 0};
  for (size_t query = first; query < end; ++query) keys = Hull(keys, spans[query].keys);
  const MaskBlock::Kind kind = causal > full ? MaskBlock::kCausal : MaskBlock::kFull;
  return {is_plain ? kind : MaskBlock::kGeneral, {first, end}, keys};
}

}  // namespace

const std::vector<MaskBlock>& MaskBlocks::Of(const ggml_tensor* mask, const View& matrix) {
  for (const Known& known : known_) {
    if (known.mask == mask && known.matrix.IsInPlaceOn(matrix)) return known.blocks;
  }
  std::vector<Span> spans(matrix.sizes[1]);
  for (size_t query = 0; query < spans.size(); ++query) spans[query] = SpanOf(matrix, query);
  std::vector<MaskBlock> blocks;
  for (size_t first = 0; first < spans.size(); first = blocks.back().queries.end)
    blocks.push_back(BlockFrom(spans, first));
  known_.push_back({mask, matrix, std::move(blocks)});
  return known_.back().blocks;
}

}  // namespace softhalf::ggml
