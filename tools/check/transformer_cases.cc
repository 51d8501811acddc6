// Attention and the other layers, forward and backward. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

constexpr size_t kRows = 5;
constexpr size_t kCols = 38;

softhalf_layout Rows(softhalf_dtype dtype) { return softhalf_matrix(dtype, kRows, kCols); }

// Runs body(dtype, result dtype): each type alone, and 16 bits into fp32, which hides nothing.
template <class Body>
void ForEachTypePair(Trial& trial, const Body& body) {
  for (size_t i = 0; i < 5 && trial.Reserve(kSmallestMemory); ++i) {
    body(kFloats[i % 3], kFloats[i < 3 ? i : 2]);
  }
}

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
  trial.Expect(softhalf_attention(trial.roomy_context(), &args, q.data, k.data, v.data, bias.data,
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
  trial.Expect(softhalf_attention_backward(trial.roomy_context(), &backward, q.data, k.data, v.data,
                                           bias.data, mask.data, y.data, statistics.floats(),
                                           dy.data, dq.data, dk.data, dv.data, dbias.data));
  trial.AbsorbEach(y, statistics, dq, dk, dv, dbias);
}

template <size_t kHeads, size_t kQueries, size_t kKeys, size_t kWidth>
void Attention(Trial& trial) {
  for (unsigned variant = 0; variant < 3; ++variant) {
    for (const softhalf_dtype dtype : kFloats)
      AttentionOfShape<kHeads, kQueries, kKeys, kWidth>(trial, dtype, variant);
  }
}

template <bool kIsLayer>
void Norms(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    // The squares of the bf16 values overflow fp32.
    const int top = dtype == SOFTHALF_BF16 && result == dtype ? 70 : 10;
    const Tensor x = trial.Random(Rows(dtype), top - 5, top), residual = trial.Random(Rows(result));
    const Tensor weight = trial.Random(Flat(dtype, kCols)), bias = trial.Random(weight.layout);
    const Tensor sum = trial.Zeros(Rows(result)), y = trial.Zeros(Rows(result));
    const Tensor statistics = trial.Zeros(Flat(SOFTHALF_FP32, kRows * SOFTHALF_NORM_STATISTICS));
    softhalf_norm_args args = softhalf_norm_defaults(x.layout);
    args.y = args.residual = args.sum = Rows(result);
    args.weight = args.bias = weight.layout;
    trial.Expect((kIsLayer ? trial.ops().layer_norm : trial.ops().rms_norm)(
        trial.context(), &args, x.data, residual.data, weight.data, bias.data, sum.data, y.data,
        statistics.floats()));

    const Tensor dy = trial.Random(Rows(dtype)), dx = trial.Zeros(Rows(result));
    const Tensor dweight = trial.Zeros(Flat(result, kCols)), dbias = trial.Zeros(dweight.layout);
    softhalf_norm_backward_args backward = softhalf_norm_backward_defaults(sum.layout);
    backward.dy = dy.layout;
    backward.weight = weight.layout;
    backward.dweight = backward.dbias = dweight.layout;
    trial.Expect((kIsLayer ? trial.ops().layer_norm_backward : trial.ops().rms_norm_backward)(
        trial.context(), &backward, sum.data, statistics.floats(), weight.data, dy.data, nullptr,
        dx.data, dweight.data, dbias.data));
    trial.AbsorbEach(sum, y, dx, dweight, dbias);
  });
}

void Activations(Trial& trial) {
  for (softhalf_function function = SOFTHALF_RELU; function <= SOFTHALF_TANH; ++function) {
    ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
      const bool gated = dtype == result;
      const Tensor x = trial.Random(Rows(dtype), -4, 4), y = trial.Zeros(Rows(result));
      const Tensor up = trial.Random(Rows(gated ? dtype : softhalf_dtype{SOFTHALF_NONE}));
      softhalf_activation_args args = softhalf_activation_defaults(function, x.layout);
      args.y = y.layout;
      args.up = up.layout;
      args.flags = SOFTHALF_FLUSH_TINY;
      trial.Expect(trial.ops().activation(trial.context(), &args, x.data, up.data, y.data));

      const Tensor dy = trial.Random(x.layout), dx = trial.Zeros(y.layout),
                   dup = trial.Zeros(up.layout);
      softhalf_activation_backward_args backward =
          softhalf_activation_backward_defaults(function, x.layout);
      backward.dx = dx.layout;
      backward.up = backward.dup = up.layout;
      backward.flags = SOFTHALF_FLUSH_TINY;
      trial.Expect(trial.ops().activation_backward(trial.context(), &backward, x.data, up.data,
                                                   dy.data, dx.data, dup.data));
      trial.AbsorbEach(y, dx, dup);
    });
  }
}

void GemmActivation(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    const Tensor a = trial.Random(softhalf_matrix(dtype, kRows, 9)),
                 b = trial.Random(softhalf_matrix(dtype, 9, kCols));
    const Tensor c = trial.Random(Rows(result));
    softhalf_gemm_args args = softhalf_gemm_defaults(a.layout, b.layout, c.layout);
    args.beta = dtype == result ? 0 : 0.5f;
    trial.Expect(trial.ops().gemm_activation(trial.context(), &args, SOFTHALF_GELU, a.data, b.data,
                                             nullptr, c.data));
    trial.Absorb(c);
  });
}

void Rotary(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    softhalf_rotary_table_args fill = softhalf_rotary_table_defaults(7, 18);
    fill.first_position = trial.Next() % 100000;
    const Tensor table = trial.Zeros(fill.table);
    trial.Expect(softhalf_rotary_table(trial.context(), &fill, nullptr, table.floats()));

    const Tensor x = trial.Random(Rows(dtype)),
                 positions = trial.Random(Flat(SOFTHALF_INT32, kRows), 0, 7);
    const Tensor y = trial.Zeros(Rows(result)), dx = trial.Zeros(y.layout);
    softhalf_rotary_args args = softhalf_rotary_defaults(x.layout, table.layout);
    args.y = y.layout;
    args.head_width = kCols / 2;
    args.position_dtype = SOFTHALF_INT32;
    args.pairing = dtype == result ? SOFTHALF_PAIR_HALVES : SOFTHALF_PAIR_NEIGHBOURS;
    trial.Expect(
        softhalf_rotary(trial.context(), &args, x.data, table.floats(), positions.data, y.data));
    trial.Expect(softhalf_rotary_backward(trial.context(), &args, x.data, table.floats(),
                                          positions.data, dx.data));
    trial.AbsorbEach(table, y, dx);
  });
}

void Embedding(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    constexpr size_t kTokens = 17;
    const Tensor table = trial.Random(Rows(result)),
                 indices = trial.Random(Flat(SOFTHALF_INT32, kTokens), 0, kRows);
    const Tensor y = trial.Zeros(softhalf_matrix(dtype, kTokens, kCols)),
                 dy = trial.Random(y.layout);
    softhalf_embedding_args args = softhalf_embedding_defaults(table.layout, y.layout);
    args.ignore_index = 2;
    trial.Expect(trial.ops().embedding(trial.context(), &args, table.data, indices.data, y.data));
    trial.Expect(
        trial.ops().embedding_backward(trial.context(), &args, dy.data, indices.data, table.data));
    trial.AbsorbEach(y, table);
  });
}

void Elementwise(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    const Tensor a = trial.Random(Rows(dtype)), b = trial.Random(Flat(dtype, kCols));
    const Tensor sum = trial.Zeros(Rows(result)), product = trial.Zeros(sum.layout),
                 scaled = trial.Zeros(sum.layout);
    softhalf_binary_args binary = softhalf_binary_defaults(a.layout, b.layout);
    softhalf_scale_args scale = softhalf_scale_defaults(a.layout, 0.3f);
    binary.y = scale.y = sum.layout;
    trial.Expect(trial.ops().add(trial.context(), &binary, a.data, b.data, sum.data));
    trial.Expect(trial.ops().multiply(trial.context(), &binary, a.data, b.data, product.data));
    trial.Expect(trial.ops().scale(trial.context(), &scale, a.data, scaled.data));

    const Tensor across = trial.Zeros(softhalf_matrix(result, kRows, 1)),
                 down = trial.Zeros(Flat(result, kCols));
    const softhalf_sums_args rows = softhalf_sums_defaults(a.layout, across.layout);
    const softhalf_sums_args columns = softhalf_sums_defaults(a.layout, down.layout);
    trial.Expect(trial.ops().row_sums(trial.context(), &rows, a.data, across.data));
    trial.Expect(trial.ops().column_sums(trial.context(), &columns, a.data, down.data));
    trial.AbsorbEach(sum, product, scaled, across, down);
  });
}

}  // namespace

const Case kTransformerCases[] = {
    {"attention", Attention<2, 5, 13, 11>, kCpuOnly},
    {"attention/one-query", Attention<2, 1, 37, 11>, kCpuOnly},
    {"attention/tiles", Attention<2, 27, 70, 20>, kCpuOnly},
    {"rms-norm", Norms<false>},
    {"layer-norm", Norms<true>},
    {"activations", Activations},
    {"gemm/activation", GemmActivation},
    {"rotary", Rotary, kCpuOnly},
    {"embedding", Embedding},
    {"elementwise", Elementwise},
    {nullptr, nullptr},
};

}  // namespace check
