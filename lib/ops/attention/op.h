// Attention: operands and rules.
#ifndef SOFTHALF_OPS_ATTENTION_OP_H_
#define SOFTHALF_OPS_ATTENTION_OP_H_

#include "core/op.h"
#include "ops/attention/heads.h"

namespace softhalf::op {

#define SOFTHALF_BOOLS Allow(SOFTHALF_BOOL), "bool"

// Gives each operand room for the layout that covers its heads.
template <class Buffers>
struct WithCovers : Buffers {
  struct Operands : Buffers::Operands {
    typename Buffers::template Named<softhalf_layout> covers;
  };
};

#define SOFTHALF_ATTENTION_INPUTS(OPERAND)              \
  OPERAND(const void, q, SOFTHALF_FLOATS, kPlain)       \
  OPERAND(const void, k, SOFTHALF_FLOATS, kPlain)       \
  OPERAND(const void, v, SOFTHALF_FLOATS, kPlain)       \
  OPERAND(const void, bias, SOFTHALF_FLOATS, kOptional) \
  OPERAND(const void, mask, SOFTHALF_BOOLS, kOptional)

#define SOFTHALF_ATTENTION_OPERANDS(OPERAND) \
  SOFTHALF_ATTENTION_INPUTS(OPERAND)         \
  OPERAND(void, y, SOFTHALF_FLOATS, kPlain)  \
  OPERAND(float, statistics, SOFTHALF_FLOATS, kNullable)

struct AttentionBuffers {
  using Args = softhalf_attention_args;
  SOFTHALF_OPERANDS(SOFTHALF_ATTENTION_OPERANDS);
};

using Attention = WithCovers<AttentionBuffers>;
template <>
inline constexpr bool kNeedsWorkspace<Attention> = true;

#define SOFTHALF_ATTENTION_BACKWARD_OPERANDS(OPERAND)       \
  SOFTHALF_ATTENTION_INPUTS(OPERAND)                        \
  OPERAND(const void, y, SOFTHALF_FLOATS, kPlain)           \
  OPERAND(const float, statistics, SOFTHALF_FLOATS, kPlain) \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kPlain)          \
  OPERAND(void, dq, SOFTHALF_FLOATS, kPlain)                \
  OPERAND(void, dk, SOFTHALF_FLOATS, kPlain)                \
  OPERAND(void, dv, SOFTHALF_FLOATS, kPlain)                \
  OPERAND(void, dbias, SOFTHALF_FLOATS, kOptional)

struct AttentionBackwardBuffers {
  using Args = softhalf_attention_backward_args;
  SOFTHALF_OPERANDS(SOFTHALF_ATTENTION_BACKWARD_OPERANDS);
};

using AttentionBackward = WithCovers<AttentionBackwardBuffers>;
template <>
inline constexpr bool kNeedsWorkspace<AttentionBackward> = true;

#define SOFTHALF_DESCRIBE_HEADS(name, shape_is_right, shape)                                      \
  SOFTHALF_TRY(                                                                                   \
      DescribeHeads(args.name, shape_is_right,                                                    \
                    {SOFTHALF_TEXT(#name ": must have " shape),                                   \
                     SOFTHALF_TEXT(#name ": strides make its rows, heads or sequences overlap")}, \
                    operands.covers.name, operands.name()))
#define SOFTHALF_SHAPE_OF_SCORES \
  "a column for each key, and sequences, heads and rows that are 1 or those of q"

// The rules that both passes have.
template <class Args, class Operands>
static softhalf_status CheckAttention(const Args& args, Operands& operands) {
  const softhalf_flags causal =
      (args.flags & SOFTHALF_CAUSAL) != 0 ? SOFTHALF_CAUSAL : SOFTHALF_CAUSAL_TOP_LEFT;
  SOFTHALF_REQUIRE_FLAGS(causal | SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(InRange(args.soft_cap, 0, 0) || InRange(args.soft_cap, 0x1p-60, 0x1p60),
                   SOFTHALF_BAD_VALUE, "soft_cap: must be 0, or from 2^-60 to 2^60");
  SOFTHALF_REQUIRE(InRange(args.dropout, 0, 1), SOFTHALF_BAD_VALUE, "dropout: must be from 0 to 1");
  SOFTHALF_REQUIRE(IsFinite(args.scale), SOFTHALF_BAD_VALUE, "scale: must be finite");
  const softhalf_heads &q = args.q, &k = args.k, &v = args.v;
  const auto fits_scores = [&](const softhalf_heads& x) {
    return x.cols == k.rows && Broadcasts(x.sequences, q.sequences) &&
           Broadcasts(x.heads, q.heads) && Broadcasts(x.rows, q.rows);
  };
  SOFTHALF_DESCRIBE_HEADS(q, q.heads > 0 && q.cols > 0, "at least one head and one column");
  SOFTHALF_DESCRIBE_HEADS(
      k, k.sequences == q.sequences && k.cols == q.cols && k.heads > 0 && q.heads % k.heads == 0,
      "the sequences and columns of q, and a number of heads that divides that of q");
  SOFTHALF_DESCRIBE_HEADS(v, SameRows(v, k) && v.cols > 0,
                          "the sequences, heads and rows of k, and at least one column");
  SOFTHALF_DESCRIBE_HEADS(bias, fits_scores(args.bias), SOFTHALF_SHAPE_OF_SCORES);
  SOFTHALF_DESCRIBE_HEADS(mask, fits_scores(args.mask), SOFTHALF_SHAPE_OF_SCORES);
  SOFTHALF_DESCRIBE_HEADS(y, SameRows(args.y, q) && args.y.cols == v.cols,
                          "the sequences, heads and rows of q, and the columns of v");
  SOFTHALF_REQUIRE(q.cols <= SOFTHALF_ATTENTION_MAX_WIDTH, SOFTHALF_UNSUPPORTED,
                   "q: is wider than SOFTHALF_ATTENTION_MAX_WIDTH");
  SOFTHALF_REQUIRE(v.cols <= SOFTHALF_ATTENTION_MAX_WIDTH, SOFTHALF_UNSUPPORTED,
                   "v: is wider than SOFTHALF_ATTENTION_MAX_WIDTH");
  const size_t queries = Saturated(Saturated(q.sequences, q.heads), q.rows);
  return operands.statistics().Describe(SOFTHALF_FP32, Saturated(queries, 2));
}

static inline softhalf_status Check(const Attention::Args& args, Attention::Operands& operands) {
  return CheckAttention(args, operands);
}

static inline softhalf_status Check(const AttentionBackward::Args& args,
                                    AttentionBackward::Operands& operands) {
  SOFTHALF_TRY(CheckAttention(args, operands));
  SOFTHALF_DESCRIBE_HEADS(dy, SameHeads(args.dy, args.y), "the shape of y");
  SOFTHALF_DESCRIBE_HEADS(dq, SameHeads(args.dq, args.q), "the shape of q");
  SOFTHALF_DESCRIBE_HEADS(dk, SameHeads(args.dk, args.k), "the shape of k");
  SOFTHALF_DESCRIBE_HEADS(dv, SameHeads(args.dv, args.v), "the shape of v");
  SOFTHALF_DESCRIBE_HEADS(dbias,
                          args.bias.dtype != SOFTHALF_NONE && SameHeads(args.dbias, args.bias),
                          "the shape of a bias that is present");
  return kOk;
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_ATTENTION_OP_H_
