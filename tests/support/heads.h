// Operands and problems for the tests of attention.
#ifndef SOFTHALF_TESTS_SUPPORT_HEADS_H_
#define SOFTHALF_TESTS_SUPPORT_HEADS_H_

#include "support/harness.h"

namespace test {

struct Place {
  size_t sequence, head, row, col;
};

std::ostream& operator<<(std::ostream& out, const Place& at);

void ForEachPlace(const softhalf_heads& layout, const std::function<void(const Place&)>& visit);

// A dense Tensor with four dimensions. The default is an absent operand.
class Heads {
 public:
  explicit Heads(const softhalf_heads& layout = {});

  const softhalf_heads& layout() const { return layout_; }
  softhalf_dtype dtype() const { return layout_.dtype; }
  bool present() const { return dtype() != SOFTHALF_NONE; }
  void* data() const { return flat_.data(); }

  // A dimension of size 1 serves every index.
  double At(const Place& at) const { return flat_[Index(at)]; }
  void Set(const Place& at, double value) { flat_.Set({0, 0, Index(at)}, value); }
  Heads& Fill(const std::function<double(const Place&)>& value);

  testing::AssertionResult SameAs(const Heads& expected) const {
    return flat_.SameAs(expected.flat_);
  }

 private:
  size_t Index(const Place& at) const;

  softhalf_heads layout_;
  Tensor flat_;
};

// With the shape of `like`.
inline softhalf_heads Dense(softhalf_dtype dtype, const softhalf_heads& like) {
  return softhalf_heads_stacked(dtype, like.sequences, like.heads, like.rows, like.cols);
}

struct AttentionShape {
  size_t sequences, key_heads, group, queries, keys, width, value_width;
};

// Mostly small, and sometimes long or wide enough for several blocks, chunks and tasks.
AttentionShape RandomAttentionShape(Random& random);

struct AttentionResults {
  testing::AssertionResult SameAs(const AttentionResults& expected) const;

  Heads y;
  Tensor statistics;
  Heads dq, dk, dv, dbias;
};

struct AttentionProblem {
  softhalf_attention_args Args() const;
  softhalf_attention_backward_args BackwardArgs() const;
  // All NaN.
  AttentionResults Unwritten() const;
  // The forward pass, and the backward one if there is a dy, with any threads and workspace.
  AttentionResults Run(Random& random) const;

  bool Hides(const Place& score) const;

  Heads q, k, v, bias, mask, dy;
  softhalf_heads y = {}, dq = {}, dk = {}, dv = {}, dbias = {};
  float scale = 0;
  softhalf_flags flags = 0;
};

// With any types, masks and flags.
AttentionProblem RandomAttention(Random& random, const AttentionShape& shape);

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_HEADS_H_
