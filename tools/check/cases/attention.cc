// Attention, forward and backward. Changing a case changes its digest.
#include "arrays.h"

namespace check {
namespace {

template <size_t kHeads, size_t kQueries, size_t kKeys, size_t kWidth>
void AttentionOfShape(Trial& trial, softhalf_dtype dtype, unsigned variant) {
  if (!trial.Reserve(kWidth * (16 * kHeads * kQueries + 16 * kKeys) + 6 * kQueries * kKeys + kKeys +
                     8 * kHeads * kQueries + 128))
    return;
  const auto heads = [](const Tensor& tensor) {
    const softhalf_layout& layout = tensor.layout;
    return softhalf_heads_stacked(layout.dtype, 1, layout.batch, layout.rows, layout.cols);
  };
  const softhalf_dtype result = variant % 2 == 0 ? kFloats[2] : dtype;
  const Tensor q = trial.Random(softhalf_matrices(dtype, kHeads, kQueries, kWidth), -3, 1);
  const Tensor k = trial.Random(softhalf_matrix(dtype, kKeys, kWidth), -3, 1),
               v = trial.Random(k.layout);
  const Tensor bias =
      trial.Random(softhalf_matrix(variant == 1 ? SOFTHALF_BF16 : SOFTHALF_NONE, kQueries, kKeys));
  const Tensor mask = trial.Random(Flat(variant == 2 ? SOFTHALF_BOOL : SOFTHALF_NONE, kKeys));
  const Tensor y = trial.Zeros(softhalf_matrices(result, kHeads, kQueries, kWidth));
  const Tensor statistics = trial.Zeros(Flat(SOFTHALF_FP32, 2 * kHeads * kQueries));
  softhalf_attention_args args =
      softhalf_attention_defaults(heads(q), heads(k), heads(v), heads(y));
  args.bias = heads(bias);
  args.mask = heads(mask);
  args.flags = SOFTHALF_FLUSH_TINY | (variant > 0 ? softhalf_flags{SOFTHALF_CAUSAL} : 0);
  trial.Expect(OPERATION(attention)(trial.roomy_context(), &args, q.data, k.data, v.data, bias.data,
                                    mask.data, y.data, statistics.floats()));

  const Tensor dy = trial.Random(q.layout), dq = trial.Zeros(y.layout);
  const Tensor dk = trial.Zeros(softhalf_matrix(result, kKeys, kWidth)),
               dv = trial.Zeros(dk.layout);
  const Tensor dbias =
      trial.Zeros(softhalf_matrix(variant == 1 ? SOFTHALF_FP32 : SOFTHALF_NONE, kQueries, kKeys));
  softhalf_attention_backward_args backward = softhalf_attention_backward_defaults(&args);
  backward.dy = heads(dy);
  backward.dq = heads(dq);
  backward.dk = backward.dv = heads(dk);
  backward.dbias = heads(dbias);
  trial.Expect(OPERATION(attention_backward)(
      trial.roomy_context(), &backward, q.data, k.data, v.data, bias.data, mask.data, y.data,
      statistics.floats(), dy.data, dq.data, dk.data, dv.data, dbias.data));
  trial.AbsorbEach(y, statistics, dq, dk, dv, dbias);
}

template <size_t kHeads, size_t kQueries, size_t kKeys, size_t kWidth>
void Attention(Trial& trial) {
  for (unsigned variant = 0; variant < 3; ++variant) {
    for (const softhalf_dtype dtype : kFloats)
      AttentionOfShape<kHeads, kQueries, kKeys, kWidth>(trial, dtype, variant);
  }
}

struct Sizes {
  size_t sequences, key_heads, group, queries, keys, width, value_width;
};

// Draws an operand, with its heads stacked or side by side.
Tensor Draw(Trial& trial, softhalf_heads& heads, softhalf_dtype dtype, const size_t (&shape)[4]) {
  const auto [sequences, count, rows, cols] = shape;
  heads = trial.OneIn(2)
              ? softhalf_heads_stacked(dtype, sequences, count, rows, cols)
              : softhalf_heads_side_by_side(dtype, sequences, count, rows, cols, count * cols);
  return trial.Random(Flat(dtype, sequences * count * rows * cols), -3, 1);
}

Tensor DrawLike(Trial& trial, softhalf_heads& heads, softhalf_dtype dtype, softhalf_heads model) {
  return Draw(trial, heads, dtype, {model.sequences, model.heads, model.rows, model.cols});
}

// Both passes, with any types, layouts, masks and flags. `spare` is the workspace beyond the least.
void AnyAttention(Trial& trial, const Sizes& sizes, size_t spare, bool has_options = false) {
  const size_t sequences = sizes.sequences, key_heads = sizes.key_heads;
  const size_t heads = key_heads * sizes.group, m = sizes.queries, n = sizes.keys;
  const size_t d = sizes.width, e = sizes.value_width;
  if (!trial.Reserve(
          sequences * (8 * (d + e) * (heads * m + key_heads * n) + heads * m * (9 * n + 8)) + 192))
    return;
  const softhalf_dtype usual = trial.AnyFloat();
  const bool mixes = trial.OneIn(3);
  const auto dtype = [&] { return mixes ? trial.AnyFloat() : usual; };
  softhalf_attention_args args = softhalf_attention_defaults({}, {}, {}, {});
  args.flags = trial.AnyOf(SOFTHALF_CAUSAL | SOFTHALF_FLUSH_TINY);
  if (has_options) {
    if (trial.OneIn(2)) args.flags = SOFTHALF_CAUSAL_TOP_LEFT;
    args.soft_cap = trial.OneIn(3) ? 0 : 2.5f;
    args.dropout = trial.OneIn(3) ? 0 : 0.3f;
    args.counter = AnyCounter(trial);
  }
  const Tensor q = Draw(trial, args.q, dtype(), {sequences, heads, m, d});
  const Tensor k = Draw(trial, args.k, dtype(), {sequences, key_heads, n, d});
  const Tensor v = Draw(trial, args.v, dtype(), {sequences, key_heads, n, e});
  const Tensor y = Draw(trial, args.y, SOFTHALF_FP32, {sequences, heads, m, e});
  const auto draw_scores = [&](softhalf_heads& scores, softhalf_dtype type) {
    const size_t shape[] = {trial.OrOne(sequences), trial.OrOne(heads), trial.OrOne(m), n};
    return Draw(trial, scores, trial.OneIn(2) ? type : softhalf_dtype{SOFTHALF_NONE}, shape);
  };
  const Tensor bias = draw_scores(args.bias, dtype()), mask = draw_scores(args.mask, SOFTHALF_BOOL);
  const Tensor statistics = trial.Zeros(Flat(SOFTHALF_FP32, 2 * sequences * heads * m));

  softhalf_attention_backward_args backward = softhalf_attention_backward_defaults(&args);
  const Tensor dy = DrawLike(trial, backward.dy, dtype(), args.y);
  const Tensor dq = DrawLike(trial, backward.dq, SOFTHALF_FP32, args.q);
  const Tensor dk = DrawLike(trial, backward.dk, SOFTHALF_FP32, args.k);
  const Tensor dv = DrawLike(trial, backward.dv, SOFTHALF_FP32, args.v);
  const Tensor dbias = DrawLike(trial, backward.dbias, args.bias.dtype, args.bias);
  trial.Sprinkle(bias, 8, {Special::kMinusInfinity});
  // A term whose weight is 0 is left out, whatever its other factor holds.
  for (const Tensor* factor : {&q, &k, &v, &dy}) {
    if (trial.OneIn(8)) trial.Sprinkle(*factor, factor->layout.cols / 2 + 1, {Special::kInfinity});
  }

  softhalf_workspace_size size = {};
  trial.Expect(softhalf_attention_workspace(&args, 1, &size));
  for (float* wanted : {static_cast<float*>(nullptr), statistics.floats()}) {
    trial.Expect(OPERATION(attention)(trial.ConfinedContext(size.least, spare), &args, q.data,
                                      k.data, v.data, bias.data, mask.data, y.data, wanted));
    trial.Absorb(y);
  }
  trial.Expect(softhalf_attention_backward_workspace(&backward, 1, &size));
  trial.Expect(OPERATION(attention_backward)(
      trial.ConfinedContext(size.least, spare), &backward, q.data, k.data, v.data, bias.data,
      mask.data, y.data, statistics.floats(), dy.data, dq.data, dk.data, dv.data, dbias.data));
  trial.AbsorbEach(statistics, dq, dk, dv, dbias);
}

constexpr size_t kAmple = SOFTHALF_MAX_WORKSPACE_PER_THREAD;

void Decode(Trial& trial) {
  for (size_t i = 0; i < 60; ++i) {
    AnyAttention(trial,
                 {trial.OrOne(2), trial.OrOne(2), trial.From1To(7), trial.OrOne(2),
                  trial.From1To(37), trial.From1To(19), trial.From1To(i % 2 == 0 ? 19 : 107)},
                 kAmple);
  }
}

void Prefill(Trial& trial) {
  for (size_t i = 0; i < 30; ++i) {
    AnyAttention(trial,
                 {trial.OrOne(2), trial.OrOne(2), trial.OrOne(2), 8 + trial.From1To(30),
                  trial.From1To(55), trial.From1To(13), trial.From1To(13)},
                 kAmple);
  }
}

// The soft cap, dropout and the other causal mask, on both paths.
void Options(Trial& trial) {
  for (size_t i = 0; i < 16; ++i)
    AnyAttention(
        trial, {trial.OrOne(2), 1, trial.OrOne(2), i % 2 == 0 ? 2U : 21U, trial.From1To(30), 5, 7},
        kAmple, true);
}

// Logits are computed twice, and the backward pass takes two sweeps.
void LittleWorkspace(Trial& trial) {
  AnyAttention(trial, {1, 1, 2, 1, 4200, 3, 5}, 0);
  AnyAttention(trial, {1, 1, 1, 1, 20, 520, 510}, 0);
  AnyAttention(trial, {1, 1, 1, 26, 64, 256, 64}, 0);
  for (size_t i = 0; i < 6; ++i) AnyAttention(trial, {1, 1, 1, 40, 45, 21, 20}, 0);
  for (size_t i = 0; i < 4; ++i) AnyAttention(trial, {1, 1, 1, 64, 300, 7, 9}, 20000 * i);
}

}  // namespace

const Case attention_cases[] = {
    {"attention", Attention<2, 5, 13, 11>},
    {"attention/one-query", Attention<2, 1, 37, 11>},
    {"attention/tiles", Attention<2, 27, 70, 20>},
    {"attention/decode", Decode},
    {"attention/prefill", Prefill},
    {"attention/little-workspace", LittleWorkspace},
    {"attention/options", Options},
    {nullptr, nullptr},
};

}  // namespace check
