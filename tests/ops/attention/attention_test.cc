// The bits of attention, and what must not change them.
#include "softhalf/attention.hpp"
#include "ops/attention/reference.h"
#include "support/heads.h"

namespace test::attention_test {
namespace {

using oracle::kInf;
using oracle::kNaN;

double Garbage(Random& random) { return random.Pick({kNaN, kInf, -kInf, 1.0}); }

AttentionResults Reference(const AttentionProblem& p) {
  AttentionResults r = p.Unwritten();
  auto* const statistics = static_cast<float*>(r.statistics.data());
  reference::attention(p.Args(), p.q.data(), p.k.data(), p.v.data(), p.bias.data(), p.mask.data(),
                       r.y.data(), statistics);
  reference::attention_backward(p.BackwardArgs(), p.q.data(), p.k.data(), p.v.data(), p.bias.data(),
                                p.mask.data(), r.y.data(), statistics, p.dy.data(), r.dq.data(),
                                r.dk.data(), r.dv.data(), r.dbias.data());
  return r;
}

softhalf_heads WithRows(const softhalf_heads& x, size_t rows) {
  return softhalf_heads_stacked(x.dtype, x.sequences, x.heads, rows, x.cols);
}

// Each row of `part` has the bits of the row `shift` further down in `whole`.
void ExpectRowsOf(const Heads& whole, size_t shift, const Heads& part) {
  ForEachPlace(part.layout(), [&](const Place& at) {
    ASSERT_PRED2(oracle::Same, part.At(at),
                 whole.At({at.sequence, at.head, at.row + shift, at.col}))
        << at;
  });
}

// Too large for the reference, and large enough that logits and totals outgrow small workspaces.
TEST_AT_EACH_LEVEL(Attention, ThreadsAndWorkspaceChangeNoBit) {
  Property(12, [](Random& random) {
    const size_t queries = random.Pick<size_t>({1, 40, 150});
    const AttentionShape shape = {1,
                                  random.Between(1, 3),
                                  random.Between(1, 2),
                                  queries,
                                  random.Between(300, 700) * (queries == 1 ? 10 : 1),
                                  16,
                                  24};
    const AttentionProblem problem = RandomAttention(random, shape);
    const AttentionResults expected = problem.Run(random);
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(problem.Run(random).SameAs(expected));
  });
}

TEST_AT_EACH_LEVEL(Attention, AQueryAgainstACacheGivesItsRowOfTheFullPass) {
  Property(25, [](Random& random) {
    const size_t tokens = random.Between(1, 110);
    AttentionProblem full = RandomAttention(random, {2, random.Between(1, 2), random.Between(1, 5),
                                                     tokens, tokens, random.Between(1, 40), 20});
    full.flags |= SOFTHALF_CAUSAL;
    full.dy = Heads();
    const Heads expected = full.Run(random).y;
    const softhalf::Context context;
    for (size_t first = 0, count = 0; first < tokens; first += count) {
      count = std::min(random.Pick<size_t>({1, 1, 1, 3, 19}), tokens - first);
      softhalf_attention_args args = full.Args();
      const auto rows = [&](const Heads& heads, softhalf_heads& layout) -> const void* {
        if (layout.rows <= 1) return heads.data();
        layout.rows = count;
        return static_cast<char*>(heads.data()) +
               first * layout.row_stride * softhalf_dtype_size(layout.dtype);
      };
      const void *q = rows(full.q, args.q), *bias = rows(full.bias, args.bias),
                 *mask = rows(full.mask, args.mask);
      args.k.rows = args.v.rows = args.bias.cols = args.mask.cols = first + count;
      args.y = WithRows(full.y, count);
      const Heads y(args.y);
      ASSERT_TRUE(Ok(softhalf_attention(context, &args, q, full.k.data(), full.v.data(), bias, mask,
                                        y.data(), nullptr)));
      ExpectRowsOf(expected, first, y);
    }
  });
}

TEST_AT_EACH_LEVEL(Attention, LeftPaddingChangesNoBitWhateverItHolds) {
  Property(30, [](Random& random) {
    const size_t tokens = random.Between(1, 70), padding = random.Between(1, 60),
                 all = padding + tokens;
    AttentionProblem plain =
        RandomAttention(random, {2, 1, random.Between(1, 3), tokens, tokens, 12, 9});
    plain.flags |= SOFTHALF_CAUSAL;
    plain.bias = plain.mask = Heads();
    plain.dbias = {};
    AttentionProblem padded = plain;
    for (Heads* heads : {&padded.q, &padded.k, &padded.v, &padded.dy}) {
      *heads = Heads(WithRows(heads->layout(), all)).Fill([&](Place at) {
        return at.row < padding ? Garbage(random)
                                : heads->At({at.sequence, at.head, at.row - padding, at.col});
      });
    }
    for (softhalf_heads* x : {&padded.y, &padded.dq, &padded.dk, &padded.dv})
      *x = WithRows(*x, all);
    const size_t rows = random.OneIn(2) ? 1 : all;
    if (random.OneIn(2)) {
      padded.mask = Heads(softhalf_heads_stacked(SOFTHALF_BOOL, 2, 1, rows, all));
      padded.mask.Fill([&](const Place& at) { return at.col >= padding; });
    } else {
      padded.bias = Heads(softhalf_heads_stacked(random.Dtype(), 2, 1, rows, all));
      padded.bias.Fill([&](const Place& at) { return at.col < padding ? -kInf : 0; });
    }
    const AttentionResults expected = plain.Run(random), actual = padded.Run(random);
    for (const auto result : {&AttentionResults::y, &AttentionResults::dq, &AttentionResults::dk,
                              &AttentionResults::dv}) {
      ExpectRowsOf(actual.*result, padding, expected.*result);
      ExpectRowsOf(
          actual.*result, 0,
          Heads(WithRows((actual.*result).layout(), padding)).Fill([](Place) { return 0; }));
    }
  });
}

TEST_AT_EACH_LEVEL(Attention, AKeyReachesOnlyTheQueriesThatSeeIt) {
  Property(40, [](Random& random) {
    const size_t keys = random.Between(1, 70), key = random.Between(0, keys - 1);
    AttentionProblem problem =
        RandomAttention(random, {1, 1, 2, random.Between(1, 40), keys, 10, 11});
    const AttentionResults clean = problem.Run(random);
    problem.k.Set({0, 0, key, random.Between(0, 9)}, Garbage(random));
    problem.v.Set({0, 0, key, random.Between(0, 10)}, Garbage(random));
    const AttentionResults spoilt = problem.Run(random);
    for (const auto result : {&AttentionResults::y, &AttentionResults::dq}) {
      ForEachPlace((clean.*result).layout(), [&](const Place& at) {
        if (!problem.Hides({0, at.head, at.row, key})) return;
        ASSERT_PRED2(oracle::Same, (spoilt.*result).At(at), (clean.*result).At(at)) << at;
      });
    }
  });
}

// Queries of ones, against keys and values that each repeat one number. Every y must be `expected`,
// in each path and for a width with a vector body and a tail.
void ExpectEverywhere(softhalf_dtype dtype, const std::vector<double>& keys,
                      const std::vector<double>& values, const std::vector<double>& visible,
                      double expected) {
  Random random(1);
  for (const size_t queries : {1, 37}) {
    const auto stacked = [](softhalf_dtype type, size_t rows, size_t cols,
                            const std::function<double(Place)>& value) {
      return Heads(softhalf_heads_stacked(type, 1, 1, rows, cols)).Fill(value);
    };
    AttentionProblem problem;
    problem.q = stacked(dtype, queries, 11, [](Place) { return 1; });
    problem.k = stacked(dtype, keys.size(), 11, [&](Place at) { return keys[at.row]; });
    problem.v = stacked(dtype, keys.size(), 11, [&](Place at) { return values[at.row]; });
    problem.y = problem.q.layout();
    const Heads y = stacked(dtype, queries, 11, [&](Place) { return expected; });
    problem.bias =
        stacked(dtype, 1, keys.size(), [&](Place at) { return std::log(visible[at.col]); });
    EXPECT_TRUE(problem.Run(random).y.SameAs(y)) << "bias, " << queries;
    problem.bias = Heads();
    problem.mask =
        stacked(SOFTHALF_BOOL, 1, keys.size(), [&](Place at) { return visible[at.col]; });
    EXPECT_TRUE(problem.Run(random).y.SameAs(y)) << "mask, " << queries;
  }
}

TEST_AT_EACH_LEVEL(Attention, AFullyMaskedRowIsZero) {
  for (const softhalf_dtype dtype : kFloats) ExpectEverywhere(dtype, {0, 0}, {2, 4}, {0, 0}, 0);
}

TEST_AT_EACH_LEVEL(Attention, AMaskedNaNIsLeftOut) {
  for (const softhalf_dtype dtype : kFloats) {
    ExpectEverywhere(dtype, {0, kNaN}, {2, 4}, {1, 0}, 2);
    ExpectEverywhere(dtype, {0, 0, 0}, {2, kNaN, 4}, {1, 0, 1}, 3);
  }
}

// Products of weights and values underflow, and the NaN sends prefill down another path.
TEST_AT_EACH_LEVEL(Attention, PrefillAndDecodingAgreeOnTinyValuesBesideAMaskedNaN) {
  Random random(1);
  const auto heads = [](softhalf_dtype dtype, size_t rows) {
    return Heads(softhalf_heads_stacked(dtype, 1, 1, rows, 16));
  };
  AttentionProblem prefill;
  prefill.q = heads(SOFTHALF_BF16, 32).Fill([&](Place) { return random.Spread(-1, 1); });
  prefill.k = heads(SOFTHALF_BF16, 16).Fill([&](Place) { return random.Spread(-1, 1); });
  prefill.v = heads(SOFTHALF_BF16, 16).Fill([&](Place at) {
    return at.row == 5 ? kNaN : random.Spread(-123, -121);
  });
  prefill.mask = heads(SOFTHALF_BOOL, 1).Fill([](Place at) { return at.col != 5; });
  prefill.y = Dense(SOFTHALF_FP32, prefill.q.layout());
  prefill.scale = 0.25f;
  const Heads y = prefill.Run(random).y;
  ForEachPlace(y.layout(), [&](const Place& at) { ASSERT_GT(std::abs(y.At(at)), 0) << at; });
  for (size_t row = 0; row < 32; ++row) {
    AttentionProblem decoding = prefill;
    decoding.q =
        heads(SOFTHALF_BF16, 1).Fill([&](Place at) { return prefill.q.At({0, 0, row, at.col}); });
    decoding.y = WithRows(prefill.y, 1);
    ExpectRowsOf(y, row, decoding.Run(random).y);
  }
}

TEST_AT_EACH_LEVEL(Attention, AVisibleNaNOrInfiniteLogitGivesNaN) {
  for (const softhalf_dtype dtype : kFloats) {
    ExpectEverywhere(dtype, {0, kNaN}, {2, 4}, {1, 1}, kNaN);
    ExpectEverywhere(dtype, {kInf, 0}, {2, 4}, {1, 1}, kNaN);
    ExpectEverywhere(dtype, {0, 0}, {2, kNaN}, {1, 1}, kNaN);
  }
}

TEST_AT_EACH_LEVEL(Attention, SumsAndScoresMayOutgrowFp16) {
  const std::vector<double> ones(4096, 1);
  ExpectEverywhere(SOFTHALF_FP16, ones, std::vector<double>(4096, 32), ones, 32);
  ExpectEverywhere(SOFTHALF_FP16, {60000, 59000}, {2, 4}, {1, 1}, 2);
}

TEST_AT_EACH_LEVEL(Attention, FlushTinyCutsResults) {
  Property(10, [](Random& random) {
    AttentionProblem problem =
        RandomAttention(random, {1, 1, 1, random.Pick<size_t>({1, 20}), 9, 9, 9});
    for (Heads* heads : {&problem.v, &problem.dy}) {
      *heads = Heads(Dense(SOFTHALF_BF16, heads->layout()));
      const double size = heads == &problem.v ? 0x1p-54 : random.Pick({1.0, 0x1p-3});
      heads->Fill([&](Place) { return size * random.Spread(-2, 0); });
    }
    problem.flags |= SOFTHALF_FLUSH_TINY;
    const AttentionResults results = problem.Run(random);
    EXPECT_TRUE(results.SameAs(Reference(problem)));
    for (const Heads* heads : {&results.y, &results.dq, &results.dk, &results.dv}) {
      ForEachPlace(heads->layout(), [&](const Place& at) {
        ASSERT_TRUE(heads->At(at) == 0 || std::abs(heads->At(at)) >= 0x1p-56) << at;
      });
    }
  });
}

TEST_AT_EACH_LEVEL(Attention, TrainsOnColumnBlocksOfFusedMatrices) {
  using softhalf::bf16;
  constexpr size_t kSequences = 2, kTokens = 21, kWidth = 8, kHeads = 4, kKeyHeads = 2;
  constexpr size_t kCols = (kHeads + 2 * kKeyHeads) * kWidth;
  Random random(1);
  const auto noise = [&](size_t cols) {
    return Tensor(softhalf_matrices(SOFTHALF_BF16, kSequences, kTokens, cols)).Fill([&] {
      return random.Uniform(-1, 1);
    });
  };
  const auto block = [&](const Tensor& matrix, size_t first, size_t heads) {
    const softhalf::View<bf16> view(static_cast<bf16*>(matrix.data()), matrix.layout());
    return softhalf::Heads(view.block(0, first * kWidth, kTokens, heads * kWidth), heads);
  };
  const auto copy = [](const softhalf::Heads<bf16>& from) {
    return Heads(WithRows(from.layout(), kTokens)).Fill([&](const Place& at) {
      return static_cast<float>(from(at.sequence, at.head, at.row, at.col));
    });
  };
  const Tensor qkv = noise(kCols), dqkv = noise(kCols), outputs = noise(2 * kHeads * kWidth);
  const auto q = block(qkv, 0, kHeads), k = block(qkv, 4, kKeyHeads), v = block(qkv, 6, kKeyHeads);
  const auto dq = block(dqkv, 0, kHeads), dk = block(dqkv, 4, kKeyHeads),
             dv = block(dqkv, 6, kKeyHeads);
  const auto y = block(outputs, 0, kHeads), dy = block(outputs, kHeads, kHeads);
  std::vector<float> statistics(2 * kSequences * kHeads * kTokens);
  const softhalf::AttentionOptions options = {SOFTHALF_CAUSAL, statistics.data()};
  const softhalf::Context context;
  ASSERT_TRUE(softhalf::attention(context, q, k, v, y, options).ok());
  ASSERT_TRUE(softhalf::attention_backward(context, q, k, v, y, dy, {dq, dk, dv}, options).ok());

  AttentionProblem dense = {copy(q), copy(k), copy(v), Heads(), Heads(), copy(dy)};
  dense.y = dense.dq = dense.q.layout();
  dense.dk = dense.dv = dense.k.layout();
  dense.flags = SOFTHALF_CAUSAL;
  const AttentionResults expected = Reference(dense);
  EXPECT_TRUE(copy(y).SameAs(expected.y));
  EXPECT_TRUE(copy(dq).SameAs(expected.dq));
  EXPECT_TRUE(copy(dk).SameAs(expected.dk));
  EXPECT_TRUE(copy(dv).SameAs(expected.dv));

  ASSERT_TRUE(
      softhalf::attention(context, q.rows(9, 1), k.rows(0, 10), v.rows(0, 10), dy.rows(0, 1)).ok());
  ExpectRowsOf(expected.y, 9,
               Heads(WithRows(dense.y, 1)).Fill([&](Place at) { return copy(dy).At(at); }));
  const auto straddling = block(dqkv, 5, kKeyHeads);
  EXPECT_EQ(
      softhalf::attention_backward(context, q, k, v, y, dy, {dq, dk, straddling}, options).code(),
      SOFTHALF_OVERLAP);
}

}  // namespace
}  // namespace test::attention_test
