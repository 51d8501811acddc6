#include "support/heads.h"

#include <algorithm>

namespace test {
namespace {

size_t Extent(const softhalf_heads& x) {
  if (x.sequences == 0 || x.heads == 0 || x.rows == 0 || x.cols == 0) return 0;
  return (x.sequences - 1) * x.sequence_stride + (x.heads - 1) * x.head_stride +
         (x.rows - 1) * x.row_stride + x.cols;
}

Heads RandomHeads(Random& random, softhalf_dtype dtype, const softhalf_heads& shape,
                  double spread) {
  softhalf_heads layout = AnyStrides(random, dtype, shape);
  if (random.OneIn(20)) layout.sequence_stride = 0;
  Heads heads(layout, AnyGuard(random));
  heads.Fill([&](const Place&) { return random.Uniform(-spread, spread); });
  return heads;
}

// A bias or a mask, often broadcast. It hides scattered keys, padding, or nothing.
Heads RandomScores(Random& random, softhalf_dtype dtype, softhalf_heads shape) {
  if (random.OneIn(2)) shape.sequences = 1;
  if (random.OneIn(2)) shape.heads = 1;
  if (random.OneIn(2)) shape.rows = 1;
  const size_t odds = random.Pick<size_t>({2, 10, SIZE_MAX - 1});
  const size_t padding = random.OneIn(2) ? 0 : random.Between(0, shape.cols);
  Heads scores(AnyStrides(random, dtype, shape), AnyGuard(random));
  scores.Fill([&](const Place& at) {
    const bool hidden = at.col < padding / (1 + at.sequence + at.head) || random.OneIn(odds);
    if (dtype == SOFTHALF_BOOL) return hidden ? 0 : random.Pick({1.0, 128.0, 255.0});
    return hidden ? -oracle::kInf : random.Uniform(-3, 3);
  });
  return scores;
}

// Calls run(context), with a context that has enough workspace for `args`.
template <class Args, class Query, class Run>
void WithAnyContext(Random& random, const Args& args, Query query, const Run& run) {
  for (;;) {
    AnyContext context(random);
    softhalf_workspace_size size = {};
    ASSERT_TRUE(Ok(query(&args, context.threads(), &size)));
    const softhalf_context* chosen = context;
    if (chosen == nullptr && size.least > 0) continue;
    if (chosen != nullptr && (chosen->workspace_bytes < size.least || random.OneIn(2))) {
      context.SetWorkspace(random.OneIn(2) ? size.least : size.best, AnyGuard(random));
    }
    ASSERT_TRUE(Ok(run(chosen)));
    return;
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Place& at) {
  return out << "at (" << at.sequence << ", " << at.head << ", " << at.row << ", " << at.col << ")";
}

void ForEachPlace(const softhalf_heads& layout, const std::function<void(const Place&)>& visit) {
  for (size_t flat = 0; flat < layout.sequences * layout.heads; ++flat) {
    for (size_t row = 0; row < layout.rows; ++row) {
      for (size_t col = 0; col < layout.cols; ++col) {
        visit({flat / layout.heads, flat % layout.heads, row, col});
      }
      if (testing::Test::HasFatalFailure()) return;
    }
  }
}

Heads::Heads(const softhalf_heads& layout, Guard guard)
    : layout_(layout), flat_(Flat(layout.dtype, Extent(layout)), guard) {}

size_t Heads::Index(const Place& at) const {
  const auto step = [](size_t size, size_t i, size_t stride) { return size == 1 ? 0 : i * stride; };
  return step(layout_.sequences, at.sequence, layout_.sequence_stride) +
         step(layout_.heads, at.head, layout_.head_stride) +
         step(layout_.rows, at.row, layout_.row_stride) + at.col;
}

Heads& Heads::Fill(const std::function<double(const Place&)>& value) {
  ForEachPlace(layout_, [&](const Place& at) { Set(at, value(at)); });
  return *this;
}

softhalf_heads AnyStrides(Random& random, softhalf_dtype dtype, const softhalf_heads& like) {
  softhalf_heads layout = like;
  layout.dtype = dtype;
  std::pair<size_t, size_t*> axes[] = {{layout.rows, &layout.row_stride},
                                       {layout.heads, &layout.head_stride},
                                       {layout.sequences, &layout.sequence_stride}};
  for (size_t i = 0; i < 2; ++i) std::swap(axes[i], axes[random.Between(i, 2)]);
  size_t span = layout.cols;
  for (const auto& [size, stride] : axes) {
    if (size == 1) {
      *stride = random.Pick<size_t>({0, 1, 7, SIZE_MAX});
    } else {
      *stride = span + (random.OneIn(2) ? 0 : random.Between(1, 9));
      span = size * *stride;
    }
  }
  return layout;
}

AttentionShape RandomAttentionShape(Random& random) {
  const auto up_to = [&](size_t most) { return random.Between(1, most); };
  switch (random.Between(0, 15)) {
    case 0:
      return {1,         1,        up_to(2), random.Between(100, 200), random.Between(100, 200),
              up_to(12), up_to(12)};
    case 1:
      return {1, up_to(2), up_to(2), up_to(20), up_to(60), up_to(140), up_to(140)};
    case 2:
    case 3:
      return {up_to(2), up_to(2), up_to(6), up_to(2), up_to(200), up_to(40), up_to(70)};
    case 4:
      return {up_to(3) - 1, up_to(2), up_to(2), up_to(3) - 1, up_to(3) - 1, up_to(9), up_to(9)};
    default:
      return {up_to(2), up_to(2), up_to(2), up_to(20), up_to(55), up_to(18), up_to(18)};
  }
}

testing::AssertionResult AttentionResults::SameAs(const AttentionResults& expected) const {
  const std::pair<const char*, testing::AssertionResult> outcomes[] = {
      {"y", y.SameAs(expected.y)},    {"statistics", statistics.SameAs(expected.statistics)},
      {"dq", dq.SameAs(expected.dq)}, {"dk", dk.SameAs(expected.dk)},
      {"dv", dv.SameAs(expected.dv)}, {"dbias", dbias.SameAs(expected.dbias)}};
  for (const auto& [name, outcome] : outcomes) {
    if (!outcome) return testing::AssertionFailure() << name << ": " << outcome.message();
  }
  return testing::AssertionSuccess();
}

softhalf_attention_args AttentionProblem::Args() const {
  softhalf_attention_args args = softhalf_attention_defaults(q.layout(), k.layout(), v.layout(), y);
  args.bias = bias.layout();
  args.mask = mask.layout();
  args.scale = scale;
  args.flags = flags;
  return args;
}

softhalf_attention_backward_args AttentionProblem::BackwardArgs() const {
  const softhalf_attention_args forward = Args();
  softhalf_attention_backward_args args = softhalf_attention_backward_defaults(&forward);
  args.dy = dy.layout();
  args.dq = dq;
  args.dk = dk;
  args.dv = dv;
  args.dbias = dbias;
  return args;
}

AttentionResults AttentionProblem::Unwritten() const {
  const Tensor statistics(Flat(SOFTHALF_FP32, 2 * y.sequences * y.heads * y.rows));
  return {Heads(y), statistics, Heads(dq), Heads(dk), Heads(dv), Heads(dbias)};
}

softhalf_status AttentionProblem::Forward(const softhalf_context* context,
                                          AttentionResults& results) const {
  const softhalf_attention_args args = Args();
  return softhalf_attention(context, &args, q.data(), k.data(), v.data(), bias.data(), mask.data(),
                            results.y.data(), static_cast<float*>(results.statistics.data()));
}

softhalf_status AttentionProblem::Backward(const softhalf_context* context,
                                           AttentionResults& results) const {
  const softhalf_attention_backward_args args = BackwardArgs();
  return softhalf_attention_backward(
      context, &args, q.data(), k.data(), v.data(), bias.data(), mask.data(), results.y.data(),
      static_cast<float*>(results.statistics.data()), dy.data(), results.dq.data(),
      results.dk.data(), results.dv.data(), results.dbias.data());
}

AttentionResults AttentionProblem::Run(Random& random) const {
  AttentionResults results = Unwritten();
  WithAnyContext(random, Args(), softhalf_attention_workspace,
                 [&](const softhalf_context* context) { return Forward(context, results); });
  if (!dy.present()) return results;
  WithAnyContext(random, BackwardArgs(), softhalf_attention_backward_workspace,
                 [&](const softhalf_context* context) { return Backward(context, results); });
  return results;
}

bool AttentionProblem::Hides(const Place& score) const {
  return ((flags & SOFTHALF_CAUSAL) != 0 && score.col + y.rows > score.row + k.layout().rows) ||
         (mask.present() && mask.At(score) == 0) ||
         (bias.present() && bias.At(score) == -oracle::kInf);
}

AttentionProblem RandomAttention(Random& random, const AttentionShape& shape) {
  const softhalf_dtype usual = random.Dtype();
  const bool mixed = random.OneIn(3);
  const auto dtype = [&] { return mixed ? random.Dtype() : usual; };
  const auto sized = [&](size_t group, size_t rows, size_t cols) {
    return softhalf_heads_stacked(usual, shape.sequences, shape.key_heads * group, rows, cols);
  };
  const softhalf_heads y = sized(shape.group, shape.queries, shape.value_width);
  const softhalf_heads scores = sized(shape.group, shape.queries, shape.keys);
  AttentionProblem problem;
  problem.q = RandomHeads(random, dtype(), sized(shape.group, shape.queries, shape.width),
                          random.Pick({0.1, 2.0, 2.0, 40.0}));
  problem.k = RandomHeads(random, dtype(), sized(1, shape.keys, shape.width), 2);
  problem.v = RandomHeads(random, dtype(), sized(1, shape.keys, shape.value_width), 5);
  problem.dy = RandomHeads(random, dtype(), y, random.Pick({1.0, 1e-4}));
  if (random.OneIn(2)) problem.bias = RandomScores(random, random.Dtype(), scores);
  if (random.OneIn(2)) problem.mask = RandomScores(random, SOFTHALF_BOOL, scores);
  // fp32 results show a wrong order of summation, which rounding to 16 bits mostly hides.
  const auto result = [&](const softhalf_heads& like) {
    return AnyStrides(random, random.OneIn(2) ? SOFTHALF_FP32 : dtype(), like);
  };
  problem.y = result(y);
  problem.dq = result(problem.q.layout());
  problem.dk = result(problem.k.layout());
  problem.dv = result(problem.v.layout());
  if (problem.bias.present() && !random.OneIn(3)) problem.dbias = result(problem.bias.layout());
  problem.scale = random.Pick({0.0f, 0.0f, 1.0f, 0.3f, -0.7f});
  problem.flags = random.MaybeFlag(SOFTHALF_FLUSH_TINY);
  if (random.OneIn(2)) problem.flags |= SOFTHALF_CAUSAL;
  return problem;
}

}  // namespace test
