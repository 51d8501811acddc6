// The backward pass of attention: which task sums what, and where the unfinished sums wait.
//
// dq is summed over keys, and dk and dv over queries, all in fp32. If a task can hold dk and dv for
// every key of a head, one pass finds all three. Otherwise, or if there are too few heads for the
// threads, one pass finds dk and dv for a span of keys at a time, and another finds dq. That takes
// seven matrix products instead of five. Either way no two tasks add to the same sum.
#include "ops/attention/gradients.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace attention {
namespace {

constexpr size_t kBlockQueries = 128;

struct Plan {
  BlockSize block;
  size_t span;  // the keys whose totals a task holds
  bool one_pass;
};

// Which gradients a pass sums.
struct Wanted {
  bool queries, keys;
};

size_t FloatsPerKey(const Problem& problem) {
  return RoundUp(problem.k.cols, kPanelWidth) + RoundUp(problem.v.cols, kPanelWidth);
}

// The gradient of the bias needs at least a vector for each query.
size_t TotalsFloats(const Problem& problem, const Plan& plan) {
  return Max(plan.span * FloatsPerKey(problem), plan.block.queries * kLanes);
}

struct Arrays {
  Arrays(const Problem& problem, const Plan& plan, Arena& arena)
      : block(problem, plan.block, arena), totals(arena.Take(TotalsFloats(problem, plan))) {}

  BlockArrays block;
  float* totals;
};

constexpr Plan kLeastPlan = {{kPanelWidth, 1}, 1, false};

Plan MakePlan(const Problem& problem, size_t tasks, size_t floats) {
  const size_t keys = Max(problem.k.rows, 1);
  BlockSize block = {BlockQueries(problem, kBlockQueries, tasks), Min(keys, kChunkKeys)};
  // Short spans are slow, since each loads every query again.
  const auto fits = [&](size_t span) {
    return FloatsFor<Arrays>(problem, Plan{block, span, false}) <= floats;
  };
  while (block.queries > kPanelWidth && !fits(Min(keys, 4 * block.chunk)))
    block.queries -= kPanelWidth;
  while (block.chunk > 1 && !fits(block.chunk)) block.chunk /= 2;
  const size_t left = floats - FloatsFor<BlockArrays>(problem, block);
  const size_t span = Max(RoundDown(left, kLineFloats) / FloatsPerKey(problem), 1);
  const size_t heads = Max(problem.KeyHeads(), 1);
  const bool balanced = 5 * (RoundUp(heads, tasks) - heads) <= 2 * heads;
  if (span >= keys && balanced) return {block, keys, true};
  // Two spans for each task, from either end, balance a causal mask.
  const size_t spans = Max(DivideUp(keys, span), DivideUp(2 * tasks, heads));
  return {block, DivideUp(keys, spans), false};
}

// The part of the gradients that one pass finds, in one head or one matrix of the bias.
struct Part {
  enum Kind { kKeys, kKeysAndQueries, kQueries, kBias } kind;
  size_t head;
  Range rows, keys;
};

class BackwardPass {
 public:
  BackwardPass(const BackwardCall& call, const Plan& plan, const Arrays& arrays)
      : call_(call), problem_(call.problem), plan_(plan), arrays_(arrays) {}

  void Run(const Part& part) const {
    if (part.kind == Part::kQueries) return PassForQueries(part.head, part.rows);
    if (part.kind != Part::kBias)
      return PassForKeys(part.head, part.keys, part.kind == Part::kKeysAndQueries);
    const size_t heads = call_.args.dbias.heads;
    PassForBias({part.head / heads, part.head % heads}, part.rows, part.keys);
  }

 private:
  // Calls add(block, chunk) for each chunk of `keys` that each block of `queries` sees.
  template <class Add>
  void Pass(HeadIndex index, Range queries, Range keys, Wanted wanted, const Add& add) const {
    const Head head(problem_, index);
    ForEachPiece(queries, plan_.block.queries, [&](Range piece) {
      const Range seen = Intersection(keys, head.KeysFor(piece.end - 1));
      if (Count(seen) == 0 && !wanted.queries) return;
      GradientBlock block(call_, arrays_.block, head, index, piece, wanted.keys);
      ForEachPiece(seen, plan_.block.chunk, [&](Range chunk) {
        block.Differentiate(chunk, !wanted.queries && !wanted.keys);
        if (wanted.queries) block.AddToQueries();
        add(block, chunk);
      });
      if (wanted.queries) block.StoreQueries();
    });
  }

  void PassForQueries(size_t head, Range queries) const {
    Pass(problem_.QueryHead(head), queries, {0, problem_.k.rows}, {true, false},
         [](const GradientBlock&, Range) {});
  }

  void PassForKeys(size_t key_head, Range keys, bool with_queries) const {
    const Panel dk = {arrays_.totals, RoundUp(problem_.k.cols, kPanelWidth)};
    const Panel dv = {dk.Row(Count(keys)), RoundUp(problem_.v.cols, kPanelWidth)};
    FillFloats(arrays_.totals, Count(keys) * FloatsPerKey(problem_), 0);
    for (size_t member = 0; member < problem_.group; ++member) {
      Pass(problem_.QueryHead(key_head * problem_.group + member), {0, problem_.q.rows}, keys,
           {with_queries, true},
           [&](const GradientBlock& block, Range) { block.AddToKeys({dk, dv, keys}); });
    }
    const HeadIndex index = problem_.KeyHead(key_head);
    StoreTotals(dk, problem_.scale, RowsOf(call_.args.dk, call_.buffers.dk, index), keys,
                {0, problem_.k.cols});
    StoreTotals(dv, problem_.options.keep_factor, RowsOf(call_.args.dv, call_.buffers.dv, index),
                keys, {0, problem_.v.cols});
  }

  // A piece of one matrix of the bias, summed over all that share it.
  void PassForBias(HeadIndex index, Range rows, Range keys) const {
    const softhalf_heads &dbias = call_.args.dbias, &q = problem_.q;
    const Range sequences =
        dbias.sequences == 1 ? Range{0, q.sequences} : Range{index.sequence, index.sequence + 1};
    const Range heads = dbias.heads == 1 ? Range{0, q.heads} : Range{index.head, index.head + 1};
    const Range queries = dbias.rows == 1 ? Range{0, q.rows} : rows;
    const size_t width = RoundUp(Count(keys), kLanes);
    const Panel totals = {arrays_.totals, dbias.rows == 1 ? 0 : width};
    FillFloats(totals.data, Count(rows) * width, 0);
    for (size_t sequence = sequences.begin; sequence < sequences.end; ++sequence) {
      for (size_t head = heads.begin; head < heads.end; ++head) {
        Pass({sequence, head}, queries, keys, {false, false},
             [&](const GradientBlock& block, Range chunk) {
               block.AddToBias({totals.data + (chunk.begin - keys.begin), totals.stride});
             });
      }
    }
    StoreTotals(totals, 1, RowsOf(dbias, call_.buffers.dbias, index), rows, keys);
  }

  void StoreTotals(Panel totals, float factor, const OutputRows& to, Range rows, Range cols) const {
    const auto store = [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
      for (size_t i = 0; i < Count(rows); ++i) {
        StoreEach(dtype, At(dtype, to.Row(rows.begin + i), cols.begin), Count(cols),
                  problem_.flush_tiny, [&](size_t col, size_t) SOFTHALF_INLINE_LAMBDA {
                    return ScaleGradient(LoadFloats(totals.Row(i) + col), factor);
                  });
      }
    };
    WithDtypes(store, to.dtype);
  }

  const BackwardCall& call_;
  const Problem& problem_;
  const Plan& plan_;
  const Arrays& arrays_;
};

bool FindGradients(const BackwardCall& call, const Plan& plan, const Part& part) {
  Arena arena(call.scratch.data);
  const Arrays arrays(call.problem, plan, arena);
  BackwardPass(call, plan, arrays).Run(part);
  return true;
}

}  // namespace
}  // namespace attention

using attention::FindGradients;
SOFTHALF_TWIN(FindGradients);

namespace attention {
namespace {

void RunTask(const BackwardCall& call, size_t tasks, size_t task) {
  const Problem& problem = call.problem;
  const Plan plan = MakePlan(problem, tasks, call.scratch.floats);
  const auto run = [&](const Part& part) { RunExactly<FindGradients>(call, plan, part); };
  const bool with_queries = plan.one_pass && problem.k.rows > 0;
  SharePieces(problem.KeyHeads(), problem.k.rows, plan.span, tasks, task,
              [&](size_t head, Range keys) {
                run({with_queries ? Part::kKeysAndQueries : Part::kKeys, head, {}, keys});
              });
  if (!with_queries) {
    SharePieces(problem.QueryHeads(), problem.q.rows, plan.block.queries, tasks, task,
                [&](size_t head, Range queries) { run({Part::kQueries, head, queries, {}}); });
  }
  const softhalf_heads& dbias = call.args.dbias;
  if (dbias.dtype == SOFTHALF_NONE || dbias.cols == 0) return;
  SharePieces(dbias.sequences * dbias.heads, dbias.rows, plan.block.queries, tasks, task,
              [&](size_t head, Range rows) {
                const size_t span =
                    RoundDown(TotalsFloats(problem, plan) / Max(Count(rows), 1), kLanes);
                ForEachPiece({0, dbias.cols}, span,
                             [&](Range keys) { run({Part::kBias, head, rows, keys}); });
              });
}

}  // namespace
}  // namespace attention

template <>
void Compute(const softhalf_context& context, const softhalf_attention_backward_args& args,
             const op::AttentionBackward& call) {
  using namespace attention;
  const Problem problem(args, call);
  RunWithScratch(context, problem, FloatsFor<Arrays>(problem, kLeastPlan),
                 [&](size_t tasks, size_t task, Scratch scratch) {
                   RunTask({problem, args, call, scratch}, tasks, task);
                 });
}

template <>
softhalf_workspace_size Workspace<op::AttentionBackward>(
    const softhalf_attention_backward_args& args, size_t threads) {
  using namespace attention;
  const Problem problem(args, op::Attention{});
  const size_t tasks = problem.Tasks(threads);
  Plan best = MakePlan(problem, tasks, kMaxScratchFloats);
  best.span = Max(best.span, Min(problem.k.rows, 4 * best.block.chunk));
  return {WorkspaceBytes(1, FloatsFor<Arrays>(problem, kLeastPlan)),
          WorkspaceBytes(tasks, FloatsFor<Arrays>(problem, best) + kLineFloats)};
}

}  // namespace softhalf::SOFTHALF_LEVEL
