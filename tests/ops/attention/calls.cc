// Describes the calls of this family: see harness/describe.h.
#include <vector>

#include "harness/describe.h"
#include "ops/attention/reference.h"

namespace calls {
namespace {

// The fields that both passes have.
template <class Args>
void AnyAttention(Trial& t, Args& args) {
  const size_t sequences = t.MayBeEmpty(16) ? t.choices.Below(4) : t.OrOne(2);
  // Decoding takes several heads at a time, and such a bundle may start or end within a group.
  const bool has_many_heads = !t.settings.large && t.OneIn(6);
  const size_t groups = has_many_heads ? t.choices.Between(3, 7) : t.OrOne(2);
  const size_t heads = groups * t.OrOne(t.choices.Between(2, has_many_heads ? 9 : 3));
  size_t m = 0, n = 0, d = 0;
  if (t.settings.large) {
    m = t.choices.Between(3, 70);
    d = t.choices.Between(20, 70);
    n = kProducts / 3 / (sequences * heads * m * d + 1) % 4000 + 1;
  } else if (t.settings.thorough && !has_many_heads && t.OneIn(3)) {
    for (size_t* size : {&m, &n, &d}) *size = t.choices.Between(1, size == &n ? 110 : 45);
  } else {
    t.Sizes({&m, &n, &d}, 12000 / heads, 0);
  }
  d = d == 0 ? 1 : d < SOFTHALF_ATTENTION_MAX_WIDTH ? d : SOFTHALF_ATTENTION_MAX_WIDTH;
  const size_t e = t.settings.large || t.OneIn(2) ? d : t.choices.Between(1, d < 40 ? 40 : d);
  args.scale = t.Factor(0);
  args.flags = t.Flags((t.OneIn(3) ? SOFTHALF_CAUSAL_TOP_LEFT : SOFTHALF_CAUSAL) | kFlush);
  args.soft_cap = t.OneIn(4) ? t.choices.Pick({50.0f, 1.5f, 0x1p-60f}) : 0;
  args.dropout = t.OneIn(4) ? static_cast<float>(t.Fraction(0.3)) : 0;
  args.counter = AnyCounter(t);
  t.Heads(args.q, {sequences, heads, m, d});
  t.Heads(args.k, {sequences, groups, n, d});
  t.Heads(args.v, {sequences, groups, n, e});
  t.Heads(args.y, {sequences, heads, m, e});
  if (t.OneIn(3)) t.Heads(args.bias, {t.OrOne(sequences), t.OrOne(heads), t.OrOne(m), n});
  if (t.OneIn(3))
    t.Heads(args.mask, {t.OrOne(sequences), t.OrOne(heads), t.OrOne(m), n}, SOFTHALF_BOOL);
  if (t.OneIn(20)) t.choices.Pick({&args.q, &args.k, &args.v})->sequence_stride = 0;
}

Elements AttentionStatistics(const softhalf_heads& q) {
  return Array(SOFTHALF_FP32, q.sequences, q.heads, q.rows, 2);
}

template <class Op>
void Attention(Trial& t, Op op) {
  auto args = Blank<softhalf_attention_args>();
  AnyAttention(t, args);
  t.Settle(args);
  Operand& q = t.Input("q", Of(args.q));
  Operand& k = t.Input("k", Of(args.k));
  Operand& v = t.Input("v", Of(args.v));
  Operand& bias = t.Input("bias", Of(args.bias), {Content::kMask});
  Operand& mask = t.Input("mask", Of(args.mask));
  Operand& y = t.Output("y", Of(args.y));
  t.query = Query(t, softhalf_attention_workspace, args);
  t.Check(op, args, q, k, v, bias, mask, y,
          t.OrNull(t.Output("statistics", AttentionStatistics(args.q))));
}

template <class Op>
void AttentionBackward(Trial& t, Op op) {
  auto args = Blank<softhalf_attention_backward_args>();
  AnyAttention(t, args);
  const auto like = [&](softhalf_heads& gradient, const softhalf_heads& of) {
    t.Heads(gradient, {of.sequences, of.heads, of.rows, of.cols});
  };
  like(args.dy, args.y);
  like(args.dq, args.q);
  like(args.dk, args.k);
  like(args.dv, args.v);
  if (args.bias.dtype != SOFTHALF_NONE && t.OneIn(2)) like(args.dbias, args.bias);
  t.Settle(args);
  Operand& q = t.Input("q", Of(args.q));
  Operand& k = t.Input("k", Of(args.k));
  Operand& v = t.Input("v", Of(args.v));
  Operand& bias = t.Input("bias", Of(args.bias), {Content::kMask});
  Operand& mask = t.Input("mask", Of(args.mask));
  Operand& y = t.Input("y", Of(args.y));
  Operand& statistics = t.Input("statistics", AttentionStatistics(args.q));
  Operand& dy = t.Input("dy", Of(args.dy));
  Operand& dq = t.Output("dq", Of(args.dq));
  Operand& dk = t.Output("dk", Of(args.dk));
  Operand& dv = t.Output("dv", Of(args.dv));
  t.prepare = [&] {
    const softhalf_attention_args pass = {sizeof pass, args.scale,    args.flags,   args.q,
                                          args.k,      args.v,        args.y,       args.bias,
                                          args.mask,   args.soft_cap, args.dropout, args.counter};
    softhalf_workspace_size size = {};
    softhalf_attention_workspace(&pass, 1, &size);
    std::vector<char> workspace(size.least);
    softhalf_context context = softhalf_context_defaults();
    context.workspace = workspace.data();
    context.workspace_bytes = size.least;
    return softhalf_attention(&context, &pass, q.actual, k.actual, v.actual, bias.actual,
                              mask.actual, y.actual, statistics.actual)
               .code == SOFTHALF_OK;
  };
  t.query = Query(t, softhalf_attention_backward_workspace, args);
  t.Check(op, args, q, k, v, bias, mask, y, statistics, dy, dq, dk, dv,
          t.Output("dbias", Of(args.dbias)));
}

SOFTHALF_DESCRIBE(attention, Attention, 200);
SOFTHALF_DESCRIBE(attention_backward, AttentionBackward, 150);

}  // namespace
}  // namespace calls
