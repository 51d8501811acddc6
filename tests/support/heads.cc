#include "support/heads.h"

#include <algorithm>

namespace test {
namespace {

Heads RandomHeads(Random& random, softhalf_dtype dtype, const softhalf_heads& shape,
                  double spread) {
  return Heads(Dense(dtype, shape)).Fill([&](const Place&) {
    return random.Uniform(-spread, spread);
  });
}

// A bias or a mask, often broadcast. It hides scattered keys, padding, or nothing.
Heads RandomScores(Random& random, softhalf_dtype dtype, softhalf_heads shape) {
  if (random.OneIn(2)) shape.sequences = 1;
  if (random.OneIn(2)) shape.heads = 1;
  if (random.OneIn(2)) shape.rows = 1;
  const size_t odds = random.Pick<size_t>({2, 10, SIZE_MAX - 1});
  const size_t padding = random.OneIn(2) ? 0 : random.Between(0, shape.cols);
  return Heads(Dense(dtype, shape)).Fill([&](const Place& at) {
    const bool hidden = at.col < padding / (1 + at.sequence + at.head) || random.OneIn(odds);
    if (dtype == SOFTHALF_BOOL) return hidden ? 0 : random.Pick({1.0, 128.0, 255.0});
    return hidden ? -oracle::kInf : random.Uniform(-3, 3);
  });
}

// Calls `function` with up to 7 threads, whose tasks run backwards, and any workspace that will do.
template <class Function, class Query, class Args, class... Buffers>
void CallWithAnyContext(Random& random, Function function, Query query, const Args& args,
                        Buffers... buffers) {
  softhalf_context context = softhalf_context_defaults();
  context.threads = random.OneIn(2) ? 1 : random.Between(2, 7);
  context.parallel_for = [](void* /*pool*/, size_t count, softhalf_task task, void* job) {
    while (count > 0) task(job, --count);
  };
  softhalf_workspace_size size = {};
  ASSERT_TRUE(Ok(query(&args, context.threads, &size)));
  std::vector<char> workspace(
      random.Pick({size.least, size.best, random.Between(size.least, size.best)}));
  context.workspace = workspace.data();
  context.workspace_bytes = workspace.size();
  ASSERT_TRUE(Ok(function(&context, &args, buffers...)));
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

Heads::Heads(const softhalf_heads& layout)
    : layout_(layout),
      flat_(Flat(layout.dtype, layout.sequences * layout.heads * layout.rows * layout.cols)) {}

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
  for (const auto heads : {&AttentionResults::y, &AttentionResults::dq, &AttentionResults::dk,
                           &AttentionResults::dv, &AttentionResults::dbias}) {
    if (auto same = (this->*heads).SameAs(expected.*heads); !same) return same;
  }
  return statistics.SameAs(expected.statistics);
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

AttentionResults AttentionProblem::Run(Random& random) const {
  AttentionResults r = Unwritten();
  auto* const statistics = static_cast<float*>(r.statistics.data());
  CallWithAnyContext(random, softhalf_attention, softhalf_attention_workspace, Args(), q.data(),
                     k.data(), v.data(), bias.data(), mask.data(), r.y.data(), statistics);
  if (!dy.present()) return r;
  CallWithAnyContext(random, softhalf_attention_backward, softhalf_attention_backward_workspace,
                     BackwardArgs(), q.data(), k.data(), v.data(), bias.data(), mask.data(),
                     r.y.data(), statistics, dy.data(), r.dq.data(), r.dk.data(), r.dv.data(),
                     r.dbias.data());
  return r;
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
    return Dense(random.OneIn(2) ? SOFTHALF_FP32 : dtype(), like);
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
