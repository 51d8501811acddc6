// The arithmetic of the backward pass, for a block of queries against one chunk of keys at a time.
#ifndef SOFTHALF_OPS_ATTENTION_GRADIENTS_H_
#define SOFTHALF_OPS_ATTENTION_GRADIENTS_H_

#include "ops/attention/panels.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

struct BackwardCall {
  const Problem& problem;
  const softhalf_attention_backward_args& args;
  const op::AttentionBackward& buffers;
  Scratch scratch;
  bool slow = false;  // see slow_path.h
};

struct BlockSize {
  size_t queries;  // whole panels
  size_t chunk;
};

struct BlockArrays {
  BlockArrays(const Problem& problem, const BlockSize& size, Arena& arena);

  // For the block.
  QueryPanels q, dy, dq;
  Panel q_rows, dy_rows;  // padded to whole panels
  float *row_maxima, *inverse_sums, *dy_dot_y;
  // For the chunk, each with a row for each key.
  Panel k, v, p, dz;
  float *spare, *slopes;
};

// Rows of unfinished gradients for some keys, padded to whole panels.
struct KeyTotals {
  Panel dk, dv;
  Range keys;
};

class GradientBlock {
 public:
  // `for_keys` prepares for AddToKeys.
  GradientBlock(const BackwardCall& call, const BlockArrays& arrays, const Head& head,
                HeadIndex index, Range queries, bool for_keys);

  // Moves on to a chunk of keys, of which the block sees the first, and finds their p and dz.
  // The bias is added after the soft cap, so its dz lacks the slope of that.
  void Differentiate(Range chunk, bool for_bias);

  // Each goes on with its chains over the current chunk.
  void AddToQueries() const;
  void AddToKeys(const KeyTotals& totals) const;
  // The dz of query i of the block and key j of the chunk goes to totals.Row(i)[j].
  void AddToBias(Panel totals) const;

  void StoreQueries() const;

 private:
  void LoadStatistics() const;
  void DifferentiateTile(size_t offset, const ScoreTile& tile, bool for_bias) const;

  const BackwardCall& call_;
  const BlockArrays& arrays_;
  const Head& head_;
  const HeadIndex index_;
  const Range queries_;
  bool k_is_finite_, q_is_finite_, dy_is_finite_;
  Range chunk_;
  size_t first_seeing_;  // the panels before this query of the block see nothing of the chunk
};

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_GRADIENTS_H_
