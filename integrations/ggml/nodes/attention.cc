// Attention, whether the graph has it as one node or fusion.cc has found it.
#include <algorithm>
#include <cmath>

#include "nodes/nodes.h"

namespace softhalf::ggml {
namespace {

// The operands of heads that share one matrix of the mask, in one sequence.
struct Heads {
  View q, k, v, y, mask;
};

// Rows `keys` of a cache, as contiguous rows. With `rows`, which has the cache's row for each key
// or a negative number for padding, they are gathered.
View FetchKeys(Stream& stream, const View& cache, const View* rows, Range keys) {
  if (rows == nullptr) return stream.WithRows(cache.Slice(1, keys));
  const View table = stream.WithRows(cache);
  const View fetched =
      stream.Temporary(cache.dtype, {cache.sizes[0], keys.Count(), cache.sizes[2], 1});
  for (size_t key = keys.begin; key < keys.end; ++key) {
    // Padding is masked, so any row serves.
    const size_t row = IntegerAt(*rows, key) < 0 ? 0 : IndexAt(*rows, cache.sizes[1], key);
    for (size_t head = 0; head < cache.sizes[2]; ++head) {
      std::copy_n(table.At(0, row, head), cache.sizes[0] * cache.ElementBytes(),
                  fetched.At(0, key - keys.begin, head));
    }
  }
  return fetched;
}

// The smallest range that holds the keys of all blocks.
Range KeysOf(const std::vector<MaskBlock>& blocks) {
  Range keys = {0, 0};
  for (const MaskBlock& block : blocks) keys = Hull(keys, block.keys);
  return keys;
}

void AttendInBlocks(Pass& pass, const Attention& attention, const Heads& heads, const View* rows) {
  Stream& stream = pass.stream;
  const Stream::Scope scope(stream);
  const size_t key_count = rows != nullptr ? rows->sizes[0] : heads.k.sizes[1];
  const std::vector<MaskBlock> unmasked = {
      {MaskBlock::kFull, {0, heads.q.sizes[1]}, {0, key_count}}};
  const std::vector<MaskBlock>& blocks =
      attention.mask != nullptr ? pass.mask_blocks.Of(attention.mask, heads.mask) : unmasked;
  const Range fetched = KeysOf(blocks);
  const View keys = FetchKeys(stream, heads.k, rows, fetched);
  const View values = FetchKeys(stream, heads.v, rows, fetched);
  for (const MaskBlock& block : blocks) {
    const size_t first = block.keys.Count() > 0 ? block.keys.begin - fetched.begin : 0;
    const Range seen = {first, first + block.keys.Count()};
    const View q = heads.q.Slice(1, block.queries), y = heads.y.Slice(1, block.queries);
    const View k = keys.Slice(1, seen), v = values.Slice(1, seen);
    softhalf_attention_args args =
        softhalf_attention_defaults(q.Heads(), k.Heads(), v.Heads(), y.Heads());
    args.scale = attention.scale;
    args.soft_cap = attention.soft_cap;
    if (block.kind == MaskBlock::kCausal) args.flags = SOFTHALF_CAUSAL;
    View bias = {};
    if (block.kind == MaskBlock::kGeneral) {
      bias = heads.mask.Slice(0, block.keys).Slice(1, block.queries);
      args.bias = bias.Heads();
    }
    Check(softhalf_attention(stream.ContextFor(softhalf_attention_workspace, args), &args, q.data,
                             k.data, v.data, bias.data, nullptr, y.data, nullptr));
  }
}

// Consecutive sequences and heads share those of k and v, but take those of the mask in turn.
void AttendInSequence(Pass& pass, const Attention& attention, size_t sequence) {
  const auto shared = [&](const View& kv, size_t axis, size_t index) {
    return kv.Select(axis, index / (attention.q.sizes[axis] / kv.sizes[axis]));
  };
  Heads all = {attention.q.Select(3, sequence),
               shared(attention.k, 3, sequence),
               shared(attention.v, 3, sequence),
               attention.y.Select(3, sequence),
               {}};
  if (attention.mask != nullptr) {
    const View mask = View::Of(attention.mask);
    all.mask = mask.Select(3, sequence % mask.sizes[3]).Slice(1, {0, all.q.sizes[1]});
  }
  View listed = {};
  if (attention.kv_rows != nullptr) listed = View::Of(attention.kv_rows).Select(1, sequence);
  const View* const rows = attention.kv_rows != nullptr ? &listed : nullptr;
  if (all.mask.sizes[2] <= 1) return AttendInBlocks(pass, attention, all, rows);
  for (size_t head = 0; head < all.q.sizes[2]; ++head) {
    const Heads one = {all.q.Select(2, head), shared(all.k, 2, head), shared(all.v, 2, head),
                       all.y.Select(2, head), all.mask.Select(2, head % all.mask.sizes[2])};
    AttendInBlocks(pass, attention, one, rows);
  }
}

Attention FlashAttentionOf(const ggml_tensor& node) {
  const View k = View::Of(node.src[1]);
  return {View::Of(node.src[0]),         k,           View::Of(node.src[2]),
          View::Of(&node).Swapped(1, 2), k.dtype,     FloatParameter(node, 0),
          FloatParameter(node, 2),       node.src[3], node.src[5]};
}

}  // namespace

Reason WhyAttentionDeclined(const Attention& attention) {
  const View &k = attention.k, &v = attention.v;
  if (std::max(k.sizes[0], v.sizes[0]) > SOFTHALF_ATTENTION_MAX_WIDTH)
    return "its heads are too wide";
  if (k.sizes[2] != v.sizes[2]) return "its keys and values differ in their number of heads";
  if (attention.mask != nullptr && !View::Of(attention.mask).HasRows())
    return "the rows of its mask are not contiguous";
  if (!std::isfinite(attention.scale) || attention.scale == 0)
    return "its scale is 0 or not finite";
  const float cap = attention.soft_cap;
  return cap == 0 || (cap >= 0x1p-60f && cap <= 0x1p60f) ? nullptr : "its soft cap is out of range";
}

void Attend(Pass& pass, const Attention& attention) {
  Stream& stream = pass.stream;
  Attention staged = attention;
  staged.q = stream.Staged(attention.q, attention.query_dtype);
  // After fusing, the result may lie where an input did, which the graph no longer needs by then.
  const View& y = attention.y;
  const bool overlaps = y.Overlaps(attention.k) || y.Overlaps(attention.v) ||
                        (attention.mask != nullptr && y.Overlaps(View::Of(attention.mask)));
  if (overlaps) staged.y = stream.Temporary(y.dtype, y.sizes);
  for (size_t sequence = 0; sequence < y.sizes[3]; ++sequence)
    AttendInSequence(pass, staged, sequence);
  if (overlaps) stream.Copy(staged.y, y);
}

void FlashAttention(Pass& pass, const ggml_tensor& node) { Attend(pass, FlashAttentionOf(node)); }

Reason WhyFlashAttentionDeclined(const ggml_tensor& node) {
  if (FloatParameter(node, 1) != 0) return kLacksAlibi;
  return WhyAttentionDeclined(FlashAttentionOf(node));
}

}  // namespace softhalf::ggml
